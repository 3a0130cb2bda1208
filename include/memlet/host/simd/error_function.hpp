#pragma once

// erf on vectors.

#include <memlet/host/simd/pack.hpp>
#include <memlet/host/simd/polynomial.hpp>
#include <memlet/host/simd/real.hpp>
#include <memlet/ops/registry.hpp>

namespace memlet::detail::host::inline MEMLET_ISA::simd {

template <class T> struct erf_fit;

template <> struct erf_fit<float> {
    /// From here on, erf rounds to 1.
    static constexpr float reach = 4;
    /// erf(x) / x - 1 in powers of x^2, for |x| <= 1.
    static constexpr float inner[] = {0.12837917F,  -0.37612626F,   0.11283579F,  -0.026853347F,
                                      0.005187162F, -0.0007997853F, 7.806904e-05F};
    /// The fourth root of erfc(x) in powers of x - 1, from 1 to `reach`. It falls so gently that no exp is needed.
    static constexpr float outer[] = {0.6297695F,    -0.41548556F,  0.0043269433F, 0.05079349F,    -0.0036832283F,
                                      -0.005556806F, 0.0013766402F, 3.663575e-06F, -2.2353348e-05F};
};

template <> struct erf_fit<double> {
    static constexpr double reach = 6;
    static constexpr double inner[] = {0.12837916709551256,     -0.37612638903183343,    0.11283791670936949,
                                       -0.026866170641958616,   0.005223977596728703,    -0.000854832548450088,
                                       0.00012055280476720491,  -1.4924465157974062e-05, 1.6444143346263821e-06,
                                       -1.6183925867559492e-07, 1.3616373417518958e-08,  -7.607123585797585e-10};
    static constexpr double outer[] = {0.6297695139034098,     -0.41548532216164086,   0.004315721727279082,
                                       0.050890549415313346,   -0.00403097937943006,   -0.004930830494596184,
                                       0.0007767980531199429,  0.00029610679463749326, -7.338559331460346e-05,
                                       -9.528106891018232e-06, 3.6552610071113167e-06, 2.3825133055178038e-07,
                                       -1.214144025791325e-07, -1.680838377384381e-08, 6.107213454586708e-09,
                                       1.1268236307435662e-09, -6.986435946936121e-10, 1.3239527101026512e-10,
                                       -1.306718319977104e-11, 6.74981311738361e-13,   -1.4183186774512527e-14};
};

template <std::floating_point T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::erf, pack<T, Lanes> a) {
    using real = pack<T, Lanes>;
    using fit = erf_fit<T>;
    const real size = pick(lesser_or_second{}, broadcast<Lanes>(fit::reach), vectorised(ops::fabs{}, a));
    const real near_zero = multiply_add(size, careful_polynomial(fit::inner, real{size.lanes * size.lanes}), size);
    const real fourth_root = careful_polynomial(fit::outer, real{size.lanes - 1});
    const real root{fourth_root.lanes * fourth_root.lanes};
    const real further = multiply_add(real{-root.lanes}, root, broadcast<Lanes>(T{1}));
    return vectorised(ops::copysign{}, real{size.lanes < 1 ? near_zero.lanes : further.lanes}, a);
}

} // namespace memlet::detail::host::inline MEMLET_ISA::simd
