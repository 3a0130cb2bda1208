#pragma once

// Conversions between packs, with the results of ops::convert.

#include <memlet/host/simd/arithmetic.hpp>
#include <memlet/host/simd/logic.hpp>
#include <memlet/host/simd/pack.hpp>
#include <memlet/host/simd/real.hpp>
#include <memlet/ops/registry.hpp>

#include <cstdint>
#include <limits>

namespace memlet::detail::host::inline MEMLET_ISA::simd {

template <class To, class From, int Lanes> MEMLET_INLINE pack<To, Lanes> convert_each(pack<From, Lanes> a) {
    return generate<To, Lanes>([a](int n) MEMLET_INLINE_LAMBDA { return ops::convert<To>(lane(a, n)); });
}

template <half_number From, int Lanes> MEMLET_INLINE pack<float, Lanes> half_to_float(pack<From, Lanes> a) {
    if constexpr (std::same_as<From, Eigen::bfloat16>)
        return {reinterpret_cast<vector<float, Lanes>>(static_convert<std::uint32_t>(bits_of(a)).lanes << 16)};
    else if constexpr (has_native<ops::cast, pack<From, Lanes>>)
        return native(ops::cast{}, a);
    else
        return convert_each<float>(a);
}

template <half_number To, int Lanes> MEMLET_INLINE pack<To, Lanes> float_to_half(pack<float, Lanes> a) {
    if constexpr (std::same_as<To, Eigen::bfloat16>) {
        const auto bits = bits_of(a).lanes;
        const auto to_nearest_even = bits + 0x7fffU + ((bits >> 16) & 1U);
        const auto kept =
            a.lanes != a.lanes ? bits | 0x400000U : to_nearest_even; // Rounding could turn NaN into a number.
        return bits_as<To>(static_convert<std::uint16_t>(pack<std::uint32_t, Lanes>{kept >> 16}));
    } else if constexpr (has_native<ops::cast, pack<float, Lanes>>) {
        return native(ops::cast{}, a);
    } else {
        return convert_each<To>(a);
    }
}

/// Saturates, and turns NaN into 0.
template <integer To, class From, int Lanes> MEMLET_INLINE pack<To, Lanes> real_to_integer(pack<From, Lanes> a) {
    constexpr auto low = static_cast<From>(ops::lowest_of<To>);
    constexpr auto high = static_cast<From>(ops::highest_of<To>);
    if constexpr (std::numeric_limits<To>::digits <= std::numeric_limits<From>::digits) {
        const pack<From, Lanes> inside{a.lanes == a.lanes ? clamped(a, low, high).lanes
                                                          : broadcast<Lanes>(From{0}).lanes};
        return static_convert<To>(static_convert<std::conditional_t<(sizeof(To) < 4), std::int32_t, To>>(inside));
    } else {
        // Here `high` has rounded up, out of range.
        const auto not_below = pick(greater_or_second{}, a, broadcast<Lanes>(low)).lanes;
        const pack<From, Lanes> inside{a.lanes < high ? not_below : broadcast<Lanes>(From{0}).lanes};
        const auto is_above = static_convert<signed_like<To>>(
            pack<signed_like<From>, Lanes>{reinterpret_cast<vector<signed_like<From>, Lanes>>(a.lanes >= high)});
        return {static_convert<To>(inside).lanes | (bits_as<To>(is_above).lanes & ops::highest_of<To>)};
    }
}

/// x86 has no instruction for this before AVX-512, and every index that is used as a real number comes this way. Each
/// half goes into the fraction of a power of two; only the last sum rounds.
template <class From, int Lanes> MEMLET_INLINE pack<double, Lanes> wide_integer_to_double(pack<From, Lanes> a) {
#if defined(MEMLET_HAS_AVX512) || defined(MEMLET_HAS_NEON)
    return static_convert<double>(a);
#else
    constexpr std::uint64_t sign = std::is_signed_v<From> ? 0x80000000 : 0;
    constexpr double excess = 0x1p84 + (0x1p32 * sign) + 0x1p52;
    const auto bits = bits_of(a).lanes;
    const auto high = reinterpret_cast<vector<double, Lanes>>((bits >> 32) ^ (0x4530000000000000U | sign));
    const auto low = reinterpret_cast<vector<double, Lanes>>((bits & 0xffffffffU) | 0x4330000000000000U);
    return {as_rounded(pack<double, Lanes>{high - excess}).lanes + low};
#endif
}

template <class To, class From, int Lanes> MEMLET_INLINE pack<To, Lanes> convert(pack<From, Lanes> a) {
    if constexpr (std::same_as<To, From>) {
        return a;
    } else if constexpr (!vector_backed<To, Lanes> || !vector_backed<From, Lanes>) {
        return convert_each<To>(a);
    } else if constexpr (half_number<From>) {
        return convert<To>(half_to_float(a));
    } else if constexpr (half_number<To>) {
        return float_to_half<To>(convert<float>(a));
    } else if constexpr (std::same_as<To, bool>) {
        return MEMLET_SIMD_TEST(From, Lanes, a.lanes != 0);
    } else if constexpr (std::same_as<From, bool>) {
        const auto one = bits_as<signed_like<To>>(broadcast<Lanes>(To{1}));
        return {reinterpret_cast<vector<To, Lanes>>(mask_for<To>(a).lanes & one.lanes)};
    } else if constexpr (integer<To> && !integer<From>) {
        return real_to_integer<To>(a);
    } else if constexpr (!integer<To> && sizeof(From) < 4) {
        return static_convert<To>(static_convert<std::int32_t>(a));
    } else if constexpr (std::same_as<To, double> && sizeof(From) == 8) {
        return wide_integer_to_double(a);
    } else {
        return static_convert<To>(a);
    }
}

} // namespace memlet::detail::host::inline MEMLET_ISA::simd
