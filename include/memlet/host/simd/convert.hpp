#pragma once

// Conversions between packs, with the results of ops::convert.

#include <memlet/host/simd/arithmetic.hpp>
#include <memlet/host/simd/lane_bits.hpp>
#include <memlet/host/simd/logic.hpp>
#include <memlet/host/simd/memory.hpp>
#include <memlet/host/simd/pack.hpp>
#include <memlet/host/simd/real.hpp>
#include <memlet/ops/registry.hpp>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>

namespace memlet::detail::host::inline MEMLET_ISA::simd {

template <class To, class From, int Lanes> MEMLET_INLINE pack<To, Lanes> convert_each(pack<From, Lanes> a) {
    return generate<To, Lanes>([a](int n) MEMLET_INLINE_LAMBDA { return ops::convert<To>(lane(a, n)); });
}

/// What the exponent fields of float and half differ by, in the place of float's.
inline constexpr std::uint32_t half_bias_gap = (127U - 15U) << 23;

template <int Lanes> MEMLET_INLINE pack<float, Lanes> widened_half(pack<std::uint16_t, Lanes> half) {
    const auto bits = static_convert<std::uint32_t>(half).lanes;
    const auto rebiased = ((bits & 0x7fffU) << 13) + half_bias_gap;
    const auto normal = reinterpret_cast<vector<float, Lanes>>(rebiased);
    const auto not_finite = reinterpret_cast<vector<float, Lanes>>(rebiased + half_bias_gap);
    // Read as a normal number, a subnormal one has gained a leading 1 and lost a factor of 2.
    const auto subnormal = normal + normal - 0x1p-14F;
    const pack<float, Lanes> size{normal < 0x1p-14F ? subnormal : (normal < 0x1p16F ? normal : not_finite)};
    return {reinterpret_cast<vector<float, Lanes>>(bits_of(size).lanes | ((bits & 0x8000U) << 16))};
}

template <int Lanes> MEMLET_INLINE pack<std::uint16_t, Lanes> narrowed_to_half(pack<float, Lanes> a) {
    const pack<float, Lanes> size = pick(lesser_or_second{}, vectorised(ops::fabs{}, a), broadcast<Lanes>(0x1p16F));
    const auto bits = bits_of(size).lanes;
    const auto normal = (bits - half_bias_gap + 0xfffU + ((bits >> 13) & 1U)) >> 13;
    // The last place of one half is that of the subnormal halves, so this sum does their rounding.
    const auto subnormal = bits_of(pack<float, Lanes>{size.lanes + 0.5F}).lanes - std::bit_cast<std::uint32_t>(0.5F);
    const auto number = size.lanes < 0x1p-14F ? subnormal : normal;
    const auto result = nan_lanes(a).lanes ? broadcast<Lanes>(std::uint32_t{0x7e00}).lanes : number;
    return static_convert<std::uint16_t>(pack<std::uint32_t, Lanes>{result | ((bits_of(a).lanes >> 16) & 0x8000U)});
}

template <half_number From, int Lanes> MEMLET_INLINE pack<float, Lanes> half_to_float(pack<From, Lanes> a) {
    if constexpr (std::same_as<From, Eigen::bfloat16>)
        return {reinterpret_cast<vector<float, Lanes>>(static_convert<std::uint32_t>(bits_of(a)).lanes << 16)};
    else if constexpr (has_native<ops::cast, pack<From, Lanes>>)
        return native(ops::cast{}, a);
    else
        return widened_half(bits_of(a));
}

template <half_number To, int Lanes> MEMLET_INLINE pack<To, Lanes> float_to_half(pack<float, Lanes> a) {
    if constexpr (std::same_as<To, Eigen::bfloat16>) {
        const auto bits = bits_of(a).lanes;
        const auto to_nearest_even = bits + 0x7fffU + ((bits >> 16) & 1U);
        const auto kept =
            nan_lanes(a).lanes ? bits | 0x400000U : to_nearest_even; // Rounding could turn NaN into a number.
        return bits_as<To>(static_convert<std::uint16_t>(pack<std::uint32_t, Lanes>{kept >> 16}));
    } else if constexpr (has_native<ops::cast, pack<float, Lanes>>) {
        return native(ops::cast{}, a);
    } else {
        return bits_as<To>(narrowed_to_half(a));
    }
}

/// Added to a whole number of at most 51 bits, this leaves its two's complement in the low bits of a double.
inline constexpr double small_shifter = 0x1.8p52;
inline constexpr auto small_shifter_bits = std::bit_cast<std::uint64_t>(small_shifter);

/// Whether every lane of 64-bit integers has at most 51 bits beside its sign.
template <class T, int Lanes> MEMLET_INLINE bool are_small(pack<T, Lanes> a) {
    constexpr std::uint64_t offset = std::is_signed_v<T> ? std::uint64_t{1} << 51 : 0;
    const auto excess = (bits_of(a).lanes + offset) >> (std::is_signed_v<T> ? 52 : 51);
    // As doubles, because SSE2 cannot compare 64-bit integers.
    const auto shifted = reinterpret_cast<vector<double, Lanes>>(excess | small_shifter_bits);
    return !any_lane(MEMLET_SIMD_TEST(double, Lanes, shifted != small_shifter));
}

template <class From, int Lanes> MEMLET_INLINE pack<double, Lanes> small_to_double(pack<From, Lanes> a) {
    const pack<double, Lanes> shifted{reinterpret_cast<vector<double, Lanes>>(bits_of(a).lanes + small_shifter_bits)};
    return as_rounded(pack<double, Lanes>{shifted.lanes - small_shifter});
}

template <class To, int Lanes> MEMLET_INLINE pack<To, Lanes> small_from_double(pack<double, Lanes> whole) {
    const auto shifted = bits_of(pack<double, Lanes>{as_rounded(whole).lanes + small_shifter}).lanes;
    return {reinterpret_cast<vector<To, Lanes>>(shifted - small_shifter_bits)};
}

/// Whether the processor converts between reals and 64-bit or unsigned integers a vector at a time.
#if defined(MEMLET_HAS_AVX512) || defined(MEMLET_HAS_NEON)
inline constexpr bool converts_all_integers = true;
#else
inline constexpr bool converts_all_integers = false;
#endif

/// C++'s conversion, for reals that are in range.
template <integer To, class From, int Lanes> MEMLET_INLINE pack<To, Lanes> truncated(pack<From, Lanes> a) {
    if constexpr (sizeof(To) < 4) {
        return static_convert<To>(static_convert<std::int32_t>(a));
    } else if constexpr (std::same_as<To, std::uint32_t> && std::same_as<From, double> && !converts_all_integers) {
        const pack<double, Lanes> centred{whole_number<ops::trunc>(a).lanes - 0x1p31};
        return {bits_as<To>(static_convert<std::int32_t>(centred)).lanes ^ 0x80000000U};
    } else {
        return static_convert<To>(a);
    }
}

/// Saturates, and turns NaN into 0.
template <integer To, class From, int Lanes> MEMLET_INLINE pack<To, Lanes> real_to_integer(pack<From, Lanes> a) {
    constexpr auto low = static_cast<From>(ops::lowest_of<To>);
    constexpr auto high = static_cast<From>(ops::highest_of<To>);
    if constexpr (ops::under_fast_math<From>) a = by_nan(a, pack<From, Lanes>{}, a);
    if constexpr (sizeof(To) == 8 && !converts_all_integers) {
        const pack<double, Lanes> wide = static_convert<double>(a);
        const auto is_small = MEMLET_SIMD_TEST(double, Lanes, vectorised(ops::fabs{}, wide).lanes < 0x1p51);
        if (any_lane(pack<bool, Lanes>{~is_small.lanes})) [[unlikely]]
            return convert_each<To>(a);
        const auto inside = std::is_signed_v<To> ? wide : pick(greater_or_second{}, wide, broadcast<Lanes>(0.0));
        return small_from_double<To>(whole_number<ops::trunc>(inside));
    } else if constexpr (std::numeric_limits<To>::digits <= std::numeric_limits<From>::digits) {
        const pack<From, Lanes> inside = by_nan(a, broadcast<Lanes>(From{0}), clamped(a, low, high));
        return truncated<To>(inside);
    } else {
        // Here `high` has rounded up, out of range.
        const auto not_below = pick(greater_or_second{}, a, broadcast<Lanes>(low)).lanes;
        const pack<From, Lanes> inside{a.lanes < high ? not_below : broadcast<Lanes>(From{0}).lanes};
        const auto is_above = static_convert<signed_like<To>>(
            pack<signed_like<From>, Lanes>{reinterpret_cast<vector<signed_like<From>, Lanes>>(a.lanes >= high)});
        return {truncated<To>(inside).lanes | (bits_as<To>(is_above).lanes & ops::highest_of<To>)};
    }
}

/// Each half goes into the fraction of a power of two; only the last sum rounds.
template <class From, int Lanes> MEMLET_INLINE pack<double, Lanes> wide_integer_to_double(pack<From, Lanes> a) {
    constexpr std::uint64_t sign = std::is_signed_v<From> ? 0x80000000 : 0;
    constexpr double excess = 0x1p84 + (0x1p32 * sign) + 0x1p52;
    const auto bits = bits_of(a).lanes;
    const auto high = reinterpret_cast<vector<double, Lanes>>((bits >> 32) ^ (0x4530000000000000U | sign));
    const auto low = reinterpret_cast<vector<double, Lanes>>((bits & 0xffffffffU) | 0x4330000000000000U);
    return {as_rounded(pack<double, Lanes>{high - excess}).lanes + low};
}

/// Every index that is used as a float comes this way. A small one is exact as a double, and so is rounded only once.
template <class From, int Lanes> MEMLET_INLINE pack<float, Lanes> wide_integer_to_float(pack<From, Lanes> a) {
    if (__builtin_expect(are_small(a), 1)) return static_convert<float>(small_to_double(a));
    return static_convert<float>(a);
}

/// Two registers of 64-bit integers into one of float or of 32-bit integers.
template <class To, class From, int Lanes>
MEMLET_INLINE pack<To, 2 * Lanes> narrowed_pair(pack<From, Lanes> low, pack<From, Lanes> high) {
    using words = pack<float, 2 * Lanes>;
    const auto first = __builtin_bit_cast(words, low);
    const auto second = __builtin_bit_cast(words, high);
    const auto lower_words = bits_as<std::int32_t>(every_other<0>(first, second));
    if constexpr (integer<To>) {
        return bits_as<To>(lower_words);
    } else {
        const auto upper_words = bits_as<std::int32_t>(every_other<1>(first, second)).lanes;
        const auto signs = lower_words.lanes >> 31;
        const auto excess = std::is_signed_v<From> ? upper_words ^ signs : upper_words | signs;
        if (__builtin_expect(!any_lane(MEMLET_SIMD_TEST(To, 2 * Lanes, excess != 0)), 1))
            return static_convert<To>(lower_words);
        return joined(static_convert<To>(low), static_convert<To>(high));
    }
}

template <class To, class From, int Lanes> MEMLET_INLINE pack<To, Lanes> convert(pack<From, Lanes> a) {
    if constexpr (std::same_as<To, From>) {
        return a;
    } else if constexpr (Lanes == 1) {
        return convert_each<To>(a);
    } else if constexpr (complex_number<To> && complex_number<From>) {
        return {convert<typename To::value_type>(a.real), convert<typename To::value_type>(a.imaginary)};
    } else if constexpr (complex_number<To>) {
        return {convert<typename To::value_type>(a), broadcast<Lanes>(typename To::value_type{0})};
    } else if constexpr (complex_number<From> && std::same_as<To, bool>) {
        return {convert<bool>(a.real).lanes | convert<bool>(a.imaginary).lanes};
    } else if constexpr (complex_number<From>) {
        return convert<To>(a.real);
    } else if constexpr (integer<From> && sizeof(From) == 8 && sizeof(To) == 4 && Lanes > 2 &&
                         sizeof(a) > vector_bytes) {
        return narrowed_pair<To>(low_half(a), high_half(a));
    } else if constexpr (integer<From> && integer<To> && std::max(sizeof(From), sizeof(To)) * Lanes > vector_bytes &&
                         Lanes > 4 && std::max(sizeof(From), sizeof(To)) > 2 * std::min(sizeof(From), sizeof(To))) {
        return joined(convert<To>(low_half(a)), convert<To>(high_half(a)));
    } else if constexpr (half_number<From>) {
        return convert<To>(half_to_float(a));
    } else if constexpr (half_number<To>) {
        return float_to_half<To>(convert<float>(a));
    } else if constexpr (std::same_as<To, bool>) {
        return vectorised(ops::not_equal{}, a, pack<From, Lanes>{});
    } else if constexpr (std::same_as<From, bool>) {
        const auto one = bits_as<signed_like<To>>(broadcast<Lanes>(To{1}));
        return {reinterpret_cast<vector<To, Lanes>>(mask_for<To>(a).lanes & one.lanes)};
    } else if constexpr (integer<To> && !integer<From>) {
        return real_to_integer<To>(a);
    } else if constexpr (!integer<To> && sizeof(From) < 4) {
        return static_convert<To>(static_convert<std::int32_t>(a));
    } else if constexpr (std::same_as<To, double> && sizeof(From) == 8 && !converts_all_integers) {
        return wide_integer_to_double(a);
    } else if constexpr (std::same_as<To, double> && std::same_as<From, std::uint32_t> && !converts_all_integers) {
        return small_to_double(static_convert<std::uint64_t>(a));
    } else if constexpr (std::same_as<To, float> && integer<From> && sizeof(From) == 8 && !converts_all_integers) {
        return wide_integer_to_float(a);
    } else {
        return static_convert<To>(a);
    }
}

} // namespace memlet::detail::host::inline MEMLET_ISA::simd
