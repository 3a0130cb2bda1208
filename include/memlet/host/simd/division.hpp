#pragma once

// Division of integers on vectors. No instruction set has it, but a quotient of doubles has the right whole part as
// long as the operands are below 2^53.

#include <memlet/host/simd/arithmetic.hpp>
#include <memlet/host/simd/convert.hpp>
#include <memlet/host/simd/lane_bits.hpp>
#include <memlet/host/simd/pack.hpp>
#include <memlet/host/simd/real.hpp>
#include <memlet/ops/registry.hpp>

#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA::simd {

/// Replaces by 1 the divisors that can trap. A constant divisor stays constant, and so becomes a multiplication.
template <integer T, int Lanes> MEMLET_INLINE pack<T, Lanes> safe_divisor(pack<T, Lanes> b) {
    if constexpr (std::is_signed_v<T>)
        return {((b.lanes == 0) | (b.lanes == -1)) ? broadcast<Lanes>(T{1}).lanes : b.lanes};
    else
        return {b.lanes == 0 ? broadcast<Lanes>(T{1}).lanes : b.lanes};
}

template <integer T, int Lanes> MEMLET_INLINE pack<T, Lanes> quotient_of_doubles(pack<T, Lanes> a, pack<T, Lanes> b) {
    if constexpr (Lanes > 2 && Lanes * int{sizeof(double)} > vector_bytes) {
        return joined(quotient_of_doubles(low_half(a), low_half(b)), quotient_of_doubles(high_half(a), high_half(b)));
    } else if constexpr (sizeof(T) == 8) {
        const pack<double, Lanes> quotient = quotient_of(small_to_double(a), small_to_double(b));
        return small_from_double<T>(whole_number<ops::trunc>(quotient));
    } else {
        return truncated<T>(quotient_of(convert<double>(a), convert<double>(b)));
    }
}

/// C++'s `/`, for a divisor from `safe_divisor`.
template <integer T, int Lanes> MEMLET_INLINE pack<T, Lanes> quotient(pack<T, Lanes> a, pack<T, Lanes> b) {
    if constexpr (sizeof(T) == 8) {
        if (__builtin_expect(are_small(a) && are_small(b), 1)) return quotient_of_doubles(a, b);
    } else {
        if (!__builtin_constant_p(b.lanes[0])) return quotient_of_doubles(a, b);
    }
    return {a.lanes / b.lanes};
}

template <integer T, int Lanes>
MEMLET_INLINE pack<T, Lanes> vectorised(ops::divide, pack<T, Lanes> a, pack<T, Lanes> b) {
    auto result = quotient(a, safe_divisor(b)).lanes;
    if constexpr (std::is_signed_v<T>) result = b.lanes == -1 ? vectorised(ops::negate{}, a).lanes : result;
    return {b.lanes == 0 ? broadcast<Lanes>(T{0}).lanes : result};
}

template <integer T, int Lanes>
MEMLET_INLINE pack<T, Lanes> vectorised(ops::modulo, pack<T, Lanes> a, pack<T, Lanes> b) {
    const pack<T, Lanes> divisor = safe_divisor(b);
    return {a.lanes - (quotient(a, divisor).lanes * divisor.lanes)};
}

/// -1 where a division that left `rest` rounded up, and 0 elsewhere.
template <integer T, int Lanes> MEMLET_INLINE pack<T, Lanes> rounded_up(pack<T, Lanes> rest, pack<T, Lanes> b) {
    if constexpr (std::is_signed_v<T>)
        return {reinterpret_cast<vector<T, Lanes>>((rest.lanes != 0) & ((rest.lanes ^ b.lanes) < 0))};
    else
        return broadcast<Lanes>(T{0});
}

template <integer T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::mod, pack<T, Lanes> a, pack<T, Lanes> b) {
    const pack<T, Lanes> rest = vectorised(ops::modulo{}, a, b);
    return {rest.lanes + (rounded_up(rest, b).lanes & b.lanes)};
}

template <integer T, int Lanes>
MEMLET_INLINE pack<T, Lanes> vectorised(ops::floor_div, pack<T, Lanes> a, pack<T, Lanes> b) {
    return {vectorised(ops::divide{}, a, b).lanes + rounded_up(vectorised(ops::modulo{}, a, b), b).lanes};
}

} // namespace memlet::detail::host::inline MEMLET_ISA::simd
