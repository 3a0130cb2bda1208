#pragma once

// The pack, and the ways to build one and take it apart.
//
// Functions take and return packs, never bare vectors: nvcc refuses those in shared templates, and passing one that is
// wider than the registers draws an ABI warning. nvcc also wants both arms of a vector `?:` to be vectors.

#include <memlet/host/isa.hpp>
#include <memlet/ops/ieee.hpp>
#include <memlet/support/config.hpp>
#include <memlet/support/dtype.hpp>

#include <bit>
#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA::simd {

template <std::size_t Bytes>
using signed_of_size = std::conditional_t<
    (Bytes <= 1), std::int8_t,
    std::conditional_t<Bytes == 2, std::int16_t, std::conditional_t<Bytes == 4, std::int32_t, std::int64_t>>>;

template <class T> using signed_like = signed_of_size<sizeof(T)>;
template <class T> using unsigned_like = std::make_unsigned_t<signed_like<T>>;

template <class T>
concept integer = std::integral<T> && !std::same_as<T, bool>;

/// The types whose lanes take C++'s operators as they are.
template <class T>
concept integer_or_real = integer<T> || std::floating_point<T>;

/// A lane of a pack of bool is all ones or all zeros, and as wide as makes the pack fill a vector. That is the form in
/// which the widest type compares and selects.
template <int Lanes> using mask_lane = signed_of_size<static_cast<std::size_t>(vector_bytes / Lanes)>;

template <class T, int Lanes> constexpr auto choose_lane_type() {
    if constexpr (half_number<T>)
        return std::uint16_t{};
    else if constexpr (std::same_as<T, bool> && Lanes > 1)
        return mask_lane<Lanes>{};
    else
        return T{};
}

template <class T, int Lanes> using lane_type = decltype(choose_lane_type<T, Lanes>());

template <class T, int Lanes>
concept vector_backed = Lanes > 1 && !complex_number<T>;

template <class T, int Lanes> struct storage {
    using type = lane_type<T, Lanes>[static_cast<std::size_t>(Lanes)];
};

template <class T, int Lanes>
    requires vector_backed<T, Lanes>
struct storage<T, Lanes> {
    static constexpr int bytes = int{sizeof(lane_type<T, Lanes>)} * Lanes;
    // An alignment beyond that of the registers gains nothing, and makes GCC print notes on its ABI.
    static constexpr int alignment = bytes <= 16 || bytes <= vector_bytes ? bytes : 16;
    typedef lane_type<T, Lanes> type __attribute__((vector_size(bytes), aligned(alignment)));
};

template <class T, int Lanes> using vector = typename storage<T, Lanes>::type;

template <class T, int Lanes> struct pack {
    static_assert(Lanes >= 1 && Lanes <= 64 && (Lanes & (Lanes - 1)) == 0);
    vector<T, Lanes> lanes;
};

/// With the parts apart, complex arithmetic needs no shuffles; only loads and stores do.
template <class Real, int Lanes> struct pack<std::complex<Real>, Lanes> {
    pack<Real, Lanes> real, imaginary;
};

/// How much of a register one lane takes.
template <class T> inline constexpr int lane_bytes = int{sizeof(T)} / (complex_number<T> ? 2 : 1);

template <int Lanes, class T> MEMLET_INLINE lane_type<T, Lanes> to_lane(T value) {
    if constexpr (half_number<T>)
        return std::bit_cast<std::uint16_t>(value);
    else if constexpr (std::same_as<T, bool> && Lanes > 1)
        return static_cast<mask_lane<Lanes>>(-int{value});
    else
        return value;
}

template <class T, int Lanes> MEMLET_INLINE T lane(pack<T, Lanes> a, int position) {
    if constexpr (complex_number<T>)
        return {lane(a.real, position), lane(a.imaginary, position)};
    else if constexpr (half_number<T>)
        return std::bit_cast<T>(static_cast<std::uint16_t>(a.lanes[Lanes == 1 ? 0 : position]));
    else
        return static_cast<T>(a.lanes[Lanes == 1 ? 0 : position]);
}

template <class T, class Function, int... Position>
MEMLET_INLINE pack<T, sizeof...(Position)>
generate_at(Function& function, [[maybe_unused]] std::integer_sequence<int, Position...> positions) {
    constexpr int lanes = sizeof...(Position);
    if constexpr (complex_number<T>) {
        using part = typename T::value_type;
        const T values[] = {static_cast<T>(function(Position))...};
        const auto real = [&values](int n) MEMLET_INLINE_LAMBDA { return values[n].real(); };
        const auto imaginary = [&values](int n) MEMLET_INLINE_LAMBDA { return values[n].imag(); };
        return {generate_at<part>(real, positions), generate_at<part>(imaginary, positions)};
    } else if constexpr (vector_backed<T, lanes>) {
        return {vector<T, lanes>{to_lane<lanes>(static_cast<T>(function(Position)))...}};
    } else {
        return {{to_lane<lanes>(static_cast<T>(function(Position)))...}};
    }
}

/// Lane n is `function(n)`. Compilers turn lanes picked from other packs into one shuffle or conversion.
template <class T, int Lanes, class Function> MEMLET_INLINE pack<T, Lanes> generate(Function&& function) {
    return generate_at<T>(function, std::make_integer_sequence<int, Lanes>{});
}

template <int Lanes, class T> MEMLET_INLINE pack<T, Lanes> broadcast(T value) {
    // It may be an infinity or NaN, which Clang would take for unreachable.
    if constexpr (ops::under_fast_math<T>) value = ops::opaque(value);
    if constexpr (complex_number<T>)
        return {broadcast<Lanes>(value.real()), broadcast<Lanes>(value.imag())};
    else if constexpr (Lanes == 1)
        return {{to_lane<1>(value)}};
    else // Subtracting zero keeps every value, -0 included.
        return {to_lane<Lanes>(value) - vector<T, Lanes>{}};
}

/// The same bytes as lanes of another type.
template <class To, class From, int Lanes> MEMLET_INLINE pack<To, Lanes> bits_as(pack<From, Lanes> a) {
    return {reinterpret_cast<vector<To, Lanes>>(a.lanes)};
}

template <class T, int Lanes, class Function, int... Position>
MEMLET_INLINE pack<T, sizeof...(Position)> shuffle_at(pack<T, Lanes> a, pack<T, Lanes> b, Function,
                                                      std::integer_sequence<int, Position...>) {
#if defined(__CUDACC__)
    return generate<T, sizeof...(Position)>(
        [a, b](int n) MEMLET_INLINE_LAMBDA { return lane(Function{}(n) < Lanes ? a : b, Function{}(n) % Lanes); });
#else
    return {__builtin_shufflevector(a.lanes, b.lanes, Function{}(Position)...)};
#endif
}

/// Lane n is lane `source(n)` of `a` followed by `b`. `source` is a constant expression without captures.
template <int Count, class T, int Lanes, class Function>
MEMLET_INLINE pack<T, Count> shuffle(pack<T, Lanes> a, pack<T, Lanes> b, [[maybe_unused]] Function source) {
    if constexpr (Lanes == 1)
        return generate<T, Count>([a, b](int n) MEMLET_INLINE_LAMBDA { return lane(Function{}(n) == 0 ? a : b, 0); });
    else
        return shuffle_at(a, b, source, std::make_integer_sequence<int, Count>{});
}

template <class T, int Lanes> MEMLET_INLINE pack<T, 2 * Lanes> joined(pack<T, Lanes> low, pack<T, Lanes> high) {
    if constexpr (2 * sizeof(low) > vector_bytes) { // GCC would shuffle so wide a vector lane by lane.
        pack<T, 2 * Lanes> whole;
        std::memcpy(&whole, &low, sizeof(low));
        std::memcpy(reinterpret_cast<char*>(&whole) + sizeof(low), &high, sizeof(high));
        return whole;
    } else {
        return shuffle<2 * Lanes>(low, high, [](int n) { return n; });
    }
}

/// Repeats each lane until it is as wide as a To, and shifts the copies out again. The result fills 16 bytes.
template <class To, class From, int Lanes> MEMLET_INLINE pack<To, Lanes> widened_by_shuffles(pack<From, Lanes> a) {
    using word = signed_of_size<sizeof(a)>;
    using wide = std::conditional_t<std::is_signed_v<From>, signed_like<To>, unsigned_like<To>>;
    const vector<word, 16 / sizeof(a)> padded{__builtin_bit_cast(word, a)};
    const auto twice = [](int n) { return n / 2; };
    pack<From, 16 / sizeof(From)> copies{reinterpret_cast<vector<From, 16 / sizeof(From)>>(padded)};
    copies = shuffle<16 / sizeof(From)>(copies, copies, twice);
    if constexpr (sizeof(To) == 4 * sizeof(From)) copies = shuffle<16>(copies, copies, twice);
    const auto repeated = reinterpret_cast<vector<wide, Lanes>>(copies.lanes);
    return bits_as<To>(pack<wide, Lanes>{repeated >> (8 * (sizeof(To) - sizeof(From)))});
}

/// C++'s static_cast in each lane.
template <class To, class From, int Lanes> MEMLET_INLINE pack<To, Lanes> static_convert(pack<From, Lanes> a) {
    if constexpr (integer<To> && integer<From> && sizeof(To) == sizeof(From)) {
        return bits_as<To>(a);
#if !defined(__clang__)
#if !defined(__SSE4_1__)
    } else if constexpr (integer<From> && integer<To> && sizeof(To) > sizeof(From) && Lanes > 2 &&
                         sizeof(To) * Lanes == 16) {
        return widened_by_shuffles<To>(a);
#endif
        // GCC's builtin widens in halves or lane by lane, and narrows lane by lane when it skips a size.
    } else if constexpr (sizeof(To) > sizeof(From)) {
        return generate<To, Lanes>([a](int n) MEMLET_INLINE_LAMBDA { return a.lanes[n]; });
#if defined(MEMLET_HAS_AVX512)
    } else if constexpr (integer<From> && integer<To>) {
        return generate<To, Lanes>([a](int n) MEMLET_INLINE_LAMBDA { return a.lanes[n]; });
#elif defined(__SSSE3__)
    } else if constexpr (integer<From> && integer<To> && sizeof(a) <= vector_bytes) {
        constexpr int ratio = sizeof(From) / sizeof(To);
        const auto picks =
            generate<signed_like<To>, Lanes * ratio>([](int n) MEMLET_INLINE_LAMBDA { return n % Lanes * ratio; });
        const auto gathered = __builtin_shuffle(reinterpret_cast<vector<To, Lanes * ratio>>(a.lanes), picks.lanes);
        pack<To, Lanes> narrow;
        std::memcpy(&narrow, &gathered, sizeof(narrow));
        return narrow;
#endif
    } else if constexpr (integer<From> && integer<To> && 2 * sizeof(To) < sizeof(From)) {
        return static_convert<To>(static_convert<signed_of_size<sizeof(From) / 2>>(a));
#endif
    } else {
        return {__builtin_convertvector(a.lanes, vector<To, Lanes>)};
    }
}

/// From lanes that are all ones or all zeros.
template <class T, int Lanes> MEMLET_INLINE pack<bool, Lanes> from_mask(pack<T, Lanes> mask) {
    return bits_as<bool>(static_convert<mask_lane<Lanes>>(mask));
}

/// All ones or all zeros, in lanes as wide as T.
template <class T, int Lanes> MEMLET_INLINE pack<signed_like<T>, Lanes> mask_for(pack<bool, Lanes> condition) {
    return static_convert<signed_like<T>>(bits_as<mask_lane<Lanes>>(condition));
}

// The pack of bool for a comparison between vectors of T.
// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define MEMLET_SIMD_TEST(T, Lanes, comparison)                                                                         \
    from_mask(pack<signed_like<T>, Lanes>{reinterpret_cast<vector<signed_like<T>, Lanes>>(comparison)})
// NOLINTEND(bugprone-macro-parentheses)

template <int Which, class T, int Lanes> MEMLET_INLINE pack<T, Lanes / 2> half_of(pack<T, Lanes> a) {
    constexpr int first = Which * Lanes / 2;
    if constexpr (complex_number<T>) {
        return {half_of<Which>(a.real), half_of<Which>(a.imaginary)};
    } else if constexpr (integer<T> && sizeof(a) > vector_bytes) {
        pack<T, Lanes / 2> half;
        std::memcpy(&half, reinterpret_cast<const char*>(&a) + (first * sizeof(T)), sizeof(half));
        return half;
    } else if constexpr (integer<T> && Lanes > 2) {
        return shuffle<Lanes / 2>(a, a, [](int n) { return n + (Which * Lanes / 2); });
    } else {
        return generate<T, Lanes / 2>([a](int n) MEMLET_INLINE_LAMBDA { return lane(a, first + n); });
    }
}

template <class T, int Lanes> MEMLET_INLINE pack<T, Lanes / 2> low_half(pack<T, Lanes> a) { return half_of<0>(a); }
template <class T, int Lanes> MEMLET_INLINE pack<T, Lanes / 2> high_half(pack<T, Lanes> a) { return half_of<1>(a); }

/// The first `count` lanes of `a`, then the rest of `b`.
template <class T, int Lanes> MEMLET_INLINE pack<T, Lanes> keep_first(pack<T, Lanes> a, pack<T, Lanes> b, int count) {
    if constexpr (complex_number<T>) {
        return {keep_first(a.real, b.real, count), keep_first(a.imaginary, b.imaginary, count)};
    } else if constexpr (vector_backed<T, Lanes>) {
        using position = signed_like<lane_type<T, Lanes>>;
        const auto positions = generate<position, Lanes>([](int n) MEMLET_INLINE_LAMBDA { return n; });
        return {positions.lanes < static_cast<position>(count) ? a.lanes : b.lanes};
    } else {
        return count > 0 ? a : b;
    }
}

/// `a`, with `value` in one lane.
template <class T, int Lanes>
    requires vector_backed<T, Lanes>
MEMLET_INLINE pack<T, Lanes> with_lane(pack<T, Lanes> a, int which, T value) {
    using position = signed_like<lane_type<T, Lanes>>;
    const auto positions = generate<position, Lanes>([](int n) MEMLET_INLINE_LAMBDA { return n; });
    return {positions.lanes == static_cast<position>(which) ? broadcast<Lanes>(value).lanes : a.lanes};
}

/// The first `count` lanes of `a`, then quiet NaNs.
template <class T, int Lanes> MEMLET_INLINE pack<T, Lanes> with_nans_from(pack<T, Lanes> a, int count) {
    if constexpr (complex_number<T>) {
        return {with_nans_from(a.real, count), with_nans_from(a.imaginary, count)};
    } else if constexpr (Lanes == 1) {
        return a;
    } else {
        using bits = signed_like<T>;
        const auto rest = keep_first(pack<bits, Lanes>{}, broadcast<Lanes>(bits{-1}), count);
        return bits_as<T>(pack<bits, Lanes>{bits_as<bits>(a).lanes | rest.lanes});
    }
}

/// first, first + step, ..., wrapping.
template <int Lanes> MEMLET_INLINE pack<std::int64_t, Lanes> iota(std::int64_t first, std::int64_t step) {
    if constexpr (Lanes == 1) {
        return {{first}};
    } else if constexpr (Lanes > 2 && Lanes * 8 > vector_bytes) { // Or GCC fills it lane by lane, in memory.
        const pack<std::int64_t, Lanes / 2> low = iota<Lanes / 2>(first, step);
        const auto high = bits_as<std::uint64_t>(low).lanes + (static_cast<std::uint64_t>(step) * (Lanes / 2));
        return joined(low, pack<std::int64_t, Lanes / 2>{reinterpret_cast<vector<std::int64_t, Lanes / 2>>(high)});
    } else {
        const auto offsets = generate<std::uint64_t, Lanes>([step](int n) MEMLET_INLINE_LAMBDA {
            return static_cast<std::uint64_t>(n) * static_cast<std::uint64_t>(step);
        });
        return {reinterpret_cast<vector<std::int64_t, Lanes>>(offsets.lanes + static_cast<std::uint64_t>(first))};
    }
}

/// Likewise for `count` lanes; the others repeat lane `repeated`.
template <int Lanes>
MEMLET_INLINE pack<std::int64_t, Lanes> iota_repeating(std::int64_t first, std::int64_t step, int count, int repeated) {
    if constexpr (Lanes > 2 && Lanes * 8 > vector_bytes) { // Or GCC chooses lane by lane.
        constexpr int half = Lanes / 2;
        const auto second =
            static_cast<std::int64_t>(static_cast<std::uint64_t>(first) + (static_cast<std::uint64_t>(step) * half));
        return joined(iota_repeating<half>(first, step, count, repeated),
                      iota_repeating<half>(second, step, count - half, repeated - half));
    } else {
        const auto copy = static_cast<std::uint64_t>(first) +
                          (static_cast<std::uint64_t>(step) * static_cast<std::uint64_t>(repeated));
        return keep_first(iota<Lanes>(first, step), broadcast<Lanes>(static_cast<std::int64_t>(copy)), count);
    }
}

} // namespace memlet::detail::host::inline MEMLET_ISA::simd
