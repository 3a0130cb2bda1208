#pragma once

// Routines run many small problems at once, one in each lane. This lets their code read as if it were for one.

#include <memlet/host/simd/simd.hpp>

#include <complex>
#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA::routines {

using simd::pack;

template <class T> using real_of = type_of<ops::real_part(dtype_of<T>)>;
template <class T> inline constexpr int lanes_of = vector_bytes == 0 ? 1 : vector_bytes / simd::lane_bytes<T>;
template <class T> using lanes = pack<T, lanes_of<T>>;
template <class T> using mask_of = pack<bool, lanes_of<T>>;

template <class T> MEMLET_INLINE lanes<T> all(T value) { return simd::broadcast<lanes_of<T>>(value); }

#define MEMLET_LANE_OPERATOR(symbol, operation, Result)                                                                \
    template <class T, int Lanes>                                                                                      \
    MEMLET_INLINE pack<Result, Lanes> operator symbol(pack<T, Lanes> a, pack<T, Lanes> b) {                            \
        return simd::apply<ops::operation, Result>(a, b);                                                              \
    }
MEMLET_LANE_OPERATOR(+, add, T)
MEMLET_LANE_OPERATOR(-, subtract, T)
MEMLET_LANE_OPERATOR(*, multiply, T)
MEMLET_LANE_OPERATOR(/, divide, T)
MEMLET_LANE_OPERATOR(<, less, bool)
MEMLET_LANE_OPERATOR(<=, less_equal, bool)
MEMLET_LANE_OPERATOR(==, equal, bool)
MEMLET_LANE_OPERATOR(&, logical_and, bool)
MEMLET_LANE_OPERATOR(|, logical_or, bool)
#undef MEMLET_LANE_OPERATOR

template <class T, int Lanes> MEMLET_INLINE pack<T, Lanes> operator-(pack<T, Lanes> a) {
    return simd::apply<ops::negate, T>(a);
}
template <int Lanes> MEMLET_INLINE pack<bool, Lanes> operator!(pack<bool, Lanes> a) {
    return simd::apply<ops::logical_not, bool>(a);
}

template <class T, int Lanes>
MEMLET_INLINE pack<T, Lanes> choose(pack<bool, Lanes> condition, pack<T, Lanes> a, pack<T, Lanes> b) {
    return simd::apply<ops::where, T>(condition, a, b);
}

template <class T, int Lanes>
MEMLET_INLINE void swap_where(pack<bool, Lanes> condition, pack<T, Lanes>& a, pack<T, Lanes>& b) {
    const pack<T, Lanes> first = a, second = b;
    a = choose(condition, second, first), b = choose(condition, first, second);
}

template <class T, int Lanes> MEMLET_INLINE pack<T, Lanes> root(pack<T, Lanes> a) {
    return simd::apply<ops::sqrt, T>(a);
}
template <class T, int Lanes> MEMLET_INLINE pack<T, Lanes> larger(pack<T, Lanes> a, pack<T, Lanes> b) {
    return choose(a < b, b, a);
}
template <class T, int Lanes> MEMLET_INLINE pack<real_of<T>, Lanes> magnitude(pack<T, Lanes> a) {
    return simd::apply<ops::abs, real_of<T>>(a);
}

/// Applies a function of reals to each part.
template <class T, int Lanes, class Function>
MEMLET_INLINE pack<T, Lanes> by_parts(pack<T, Lanes> a, const Function& function) {
    if constexpr (complex_number<T>)
        return {function(a.real), function(a.imaginary)};
    else
        return function(a);
}

template <class T, int Lanes> MEMLET_INLINE pack<T, Lanes> times(pack<T, Lanes> a, pack<real_of<T>, Lanes> factor) {
    return by_parts(a, [factor](auto part) MEMLET_INLINE_LAMBDA { return part * factor; });
}
template <class T, int Lanes> MEMLET_INLINE pack<T, Lanes> over(pack<T, Lanes> a, pack<real_of<T>, Lanes> divisor) {
    return by_parts(a, [divisor](auto part) MEMLET_INLINE_LAMBDA { return part / divisor; });
}

template <class T, int Lanes> MEMLET_INLINE pack<T, Lanes> conjugate(pack<T, Lanes> a) {
    if constexpr (complex_number<T>) a.imaginary = -a.imaginary;
    return a;
}

template <class T, int Lanes> MEMLET_INLINE pack<real_of<T>, Lanes> real_part(pack<T, Lanes> a) {
    if constexpr (complex_number<T>)
        return a.real;
    else
        return a;
}

template <class T> MEMLET_INLINE lanes<T> from_real(lanes<real_of<T>> a) {
    if constexpr (complex_number<T>)
        return {a, lanes<real_of<T>>{}};
    else
        return a;
}

/// The sum of the magnitudes of the parts, by which LAPACK too picks its pivots.
template <class T, int Lanes> MEMLET_INLINE pack<real_of<T>, Lanes> rough_size(pack<T, Lanes> a) {
    if constexpr (complex_number<T>)
        return magnitude(a.real) + magnitude(a.imaginary);
    else
        return magnitude(a);
}

template <class T, int Lanes> MEMLET_INLINE pack<real_of<T>, Lanes> squared_size(pack<T, Lanes> a) {
    if constexpr (complex_number<T>)
        return (a.real * a.real) + (a.imaginary * a.imaginary);
    else
        return a * a;
}

template <class T, int Lanes> MEMLET_INLINE pack<bool, Lanes> is_finite(pack<T, Lanes> a) {
    if constexpr (complex_number<T>)
        return is_finite(a.real) & is_finite(a.imaginary);
    else
        return simd::apply<ops::isfinite, bool>(a);
}

} // namespace memlet::detail::host::inline MEMLET_ISA::routines
