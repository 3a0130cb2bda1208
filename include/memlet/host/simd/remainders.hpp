#pragma once

// Remainders of reals on vectors. While the quotient is small enough to be exact, one fused multiply-add gives the
// exact remainder. Other arguments, and processors without that instruction, go to the C library.

#include <memlet/host/simd/each_lane.hpp>
#include <memlet/host/simd/real.hpp>
#include <memlet/ops/registry.hpp>

#include <concepts>

namespace memlet::detail::host::inline MEMLET_ISA::simd {

template <class T, int Lanes>
concept divides_exactly =
    std::floating_point<T> && has_native<ops::fma, pack<T, Lanes>, pack<T, Lanes>, pack<T, Lanes>>;

/// |a| = quotient |b| + rest, with 0 <= rest < |b|, in the lanes that are not `doubtful`.
template <class T, int Lanes> struct long_division {
    using real = pack<T, Lanes>;
    real quotient, rest, divisor;
    pack<bool, Lanes> doubtful, signs_differ;

    MEMLET_INLINE long_division(real a, real b) {
        // By their bits, so that a NaN raises no exception.
        using bits = signed_like<T>;
        constexpr bits unit = bits{1} << format<T>::fraction_bits, one = format<T>::bias * unit;
        const auto x = bits_as<bits>(vectorised(ops::fabs{}, a)).lanes,
                   y = bits_as<bits>(vectorised(ops::fabs{}, b)).lanes;
        const auto is_usual = (y > one - (48 * unit)) & (y < one + (48 * unit)) &
                              (x - y < (format<T>::fraction_bits - 1) * unit) & ((x > one - (64 * unit)) | (x == 0));
        doubtful = MEMLET_SIMD_TEST(T, Lanes, ~is_usual);
        signs_differ = MEMLET_SIMD_TEST(T, Lanes, (bits_as<bits>(a).lanes ^ bits_as<bits>(b).lanes) < 0);
        const real dividend = bits_as<T>(pack<bits, Lanes>{x & is_usual});
        divisor = bits_as<T>(pack<bits, Lanes>{is_usual ? y : broadcast<Lanes>(one).lanes});
        quotient = whole_number<ops::trunc>(quotient_of(dividend, divisor));
        rest = native(ops::fma{}, real{-quotient.lanes}, divisor, dividend);
        // The quotient may have been rounded up to a whole number.
        quotient.lanes = rest.lanes < 0 ? quotient.lanes - 1 : quotient.lanes;
        rest = as_rounded(real{rest.lanes < 0 ? rest.lanes + divisor.lanes : rest.lanes});
    }

    /// `wrapped` where Python's quotient, which is rounded down, is not C's; else `plain`.
    MEMLET_INLINE real if_wrapped(real wrapped, real plain) const {
        return {(mask_for<T>(signs_differ).lanes & (rest.lanes != 0)) ? wrapped.lanes : plain.lanes};
    }
};

template <class T, int Lanes>
    requires divides_exactly<T, Lanes>
MEMLET_INLINE pack<T, Lanes> vectorised(ops::fmod, pack<T, Lanes> a, pack<T, Lanes> b) {
    const long_division found(a, b);
    return redone_where<ops::fmod, T>(found.doubtful, vectorised(ops::copysign{}, found.rest, a), a, b);
}

template <class T, int Lanes>
    requires divides_exactly<T, Lanes>
MEMLET_INLINE pack<T, Lanes> vectorised(ops::mod, pack<T, Lanes> a, pack<T, Lanes> b) {
    const long_division found(a, b);
    const pack<T, Lanes> size = found.if_wrapped({found.divisor.lanes - found.rest.lanes}, found.rest);
    return redone_where<ops::mod, T>(found.doubtful, vectorised(ops::copysign{}, size, b), a, b);
}

template <class T, int Lanes>
    requires divides_exactly<T, Lanes>
MEMLET_INLINE pack<T, Lanes> vectorised(ops::floor_div, pack<T, Lanes> a, pack<T, Lanes> b) {
    const long_division found(a, b);
    const pack<T, Lanes> size = found.if_wrapped({found.quotient.lanes + 1}, found.quotient);
    const pack<T, Lanes> sign = bits_as<T>(pack<unsigned_like<T>, Lanes>{bits_of(a).lanes ^ bits_of(b).lanes});
    return redone_where<ops::floor_div, T>(found.doubtful, vectorised(ops::copysign{}, size, sign), a, b);
}

} // namespace memlet::detail::host::inline MEMLET_ISA::simd
