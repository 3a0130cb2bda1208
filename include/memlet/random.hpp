#pragma once

// Random numbers that are pure functions of a seed and of up to four integer counters.

#include <memlet/memlet.hpp>

#include <memlet/support/hide_macros.inc>

#include <memlet/host/simd/random.hpp>

#include <concepts>
#include <cstdint>
#include <numbers>

namespace memlet::inline MEMLET_ISA {
namespace detail {

template <class... X>
concept seed_and_counters = sizeof...(X) <= 5 && (operand<X> && ...) &&
                            ((kind_of(value_type_of<const X&>::traits.value.type) <= number_kind::integer) && ...);

/// A counter of Philox has 32 bits. Any above those go into the key, each counter's by an odd factor of its own.
template <class Seed, class A = int, class B = int, class C = int, class D = int>
constexpr auto philox_bits(std::uint64_t stream, const Seed& seed, const A& a = 0, const B& b = 0, const C& c = 0,
                           const D& d = 0) {
    const auto wide = [](const auto& x) { return cast<std::uint64_t>(x); };
    const auto excess = [&](const auto& x, std::uint64_t factor) { return (wide(x) >> 32) * factor; };
    const auto pair = [&](const auto& low, const auto& high) {
        return (wide(low) & std::uint64_t{0xFFFFFFFF}) | (wide(high) << 32);
    };
    const auto key = (wide(seed) ^ stream) + excess(a, 0x9E3779B97F4A7C15) + excess(b, 0xBF58476D1CE4E5B9) +
                     excess(c, 0x94D049BB133111EB) + excess(d, 0xD1342543DE82EF95);
    return apply_operation<ops::philox>({}, key, pair(a, b), pair(c, d));
}

/// The top `Count` bits of a word, as a real.
template <std::floating_point T, int Count, class Bits> constexpr auto top_bits(const Bits& bits) {
    if constexpr (Count < 32)
        return cast<T>(cast<std::int32_t>(cast<std::uint32_t>(bits) >> (32 - Count)));
    else
        return cast<T>(cast<std::int64_t>(bits >> (64 - Count)));
}

} // namespace detail

/// 64 random bits, as a `std::uint64_t`.
template <class Seed, class... Counters>
    requires detail::seed_and_counters<Seed, Counters...>
constexpr auto random_bits(const Seed& seed, const Counters&... counters) {
    return detail::philox_bits(0, seed, counters...);
}

/// Evenly spread over [0, 1).
template <std::floating_point T, class Seed, class... Counters>
    requires(detail::number<T> && detail::seed_and_counters<Seed, Counters...>)
constexpr auto uniform(const Seed& seed, const Counters&... counters) {
    if constexpr (std::same_as<T, float>)
        return detail::top_bits<T, 24>(random_bits(seed, counters...)) * 0x1p-24F;
    else
        return detail::top_bits<T, 53>(random_bits(seed, counters...)) * 0x1p-53;
}

/// With a mean of 0 and a variance of 1.
template <std::floating_point T, class Seed, class... Counters>
    requires(detail::number<T> && detail::seed_and_counters<Seed, Counters...>)
constexpr auto normal(const Seed& seed, const Counters&... counters) {
    using detail::ops::box_muller;
    // Keys of their own keep these independent of the uniform numbers with the same counters.
    const auto bits = detail::philox_bits(0xA0761D6478BD642F, seed, counters...);
    constexpr T pi = std::numbers::pi_v<T>;
    if constexpr (std::same_as<T, float>) {
        const auto u = (detail::top_bits<T, 31>(bits) + 0.5F) * 0x1p-31F;
        return detail::apply_operation<box_muller>({}, u, cast<T>(cast<std::int32_t>(bits >> 32)) * (pi * 0x1p-32F));
    } else {
        const auto angle = detail::philox_bits(0xE7037ED1A0B428DB, seed, counters...);
        const auto u = (detail::top_bits<T, 52>(bits) + 0.5) * 0x1p-52;
        return detail::apply_operation<box_muller>({}, u, cast<T>(cast<std::int64_t>(angle)) * (pi * 0x1p-64));
    }
}

} // namespace memlet::inline MEMLET_ISA

#include <memlet/support/restore_macros.inc>
