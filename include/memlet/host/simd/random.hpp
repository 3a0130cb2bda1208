#pragma once

// The operations behind random numbers, on vectors.

#include <memlet/host/simd/apply.hpp>
#include <memlet/ops/random.hpp>

#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA::simd {

/// The low half of each lane times a word.
template <int Lanes>
MEMLET_INLINE pack<std::uint64_t, Lanes> times_word(pack<std::uint64_t, Lanes> a, std::uint64_t word) {
    if constexpr (has_native<multiply_low_halves, decltype(a), decltype(a)>)
        return native(multiply_low_halves{}, a, broadcast<Lanes>(word));
    else
        return {(a.lanes & 0xFFFFFFFFU) * word};
}

template <int Lanes>
MEMLET_INLINE pack<std::uint64_t, Lanes> vectorised(ops::philox op, pack<std::uint64_t, Lanes> key,
                                                    pack<std::uint64_t, Lanes> first_words,
                                                    pack<std::uint64_t, Lanes> last_words) {
    using words = pack<std::uint64_t, Lanes>;
    if constexpr (sizeof(words) > vector_bytes && Lanes > 2) {
        return joined(vectorised(op, low_half(key), low_half(first_words), low_half(last_words)),
                      vectorised(op, high_half(key), high_half(first_words), high_half(last_words)));
    } else {
        // Each word is the low half of a lane. Nothing reads the high half, so nothing clears it.
        words k0 = key, k1{key.lanes >> 32};
        words c0 = first_words, c1{first_words.lanes >> 32}, c2 = last_words, c3{last_words.lanes >> 32};
        MEMLET_UNROLLED_ON_HOST(10)
        for (int round = 0; round < ops::philox::rounds; ++round) {
            const words first = times_word(c0, ops::philox::first_factor);
            const words second = times_word(c2, ops::philox::second_factor);
            c0 = {(second.lanes >> 32) ^ c1.lanes ^ k0.lanes}, c1 = second;
            c2 = {(first.lanes >> 32) ^ c3.lanes ^ k1.lanes}, c3 = first;
            k0.lanes += ops::philox::first_key_step, k1.lanes += ops::philox::second_key_step;
        }
        return {(c1.lanes << 32) | (c0.lanes & 0xFFFFFFFFU)};
    }
}

template <std::floating_point T, int Lanes> struct box_muller_lanes {
    using values = pack<T, Lanes>;

    MEMLET_INLINE static values all(T value) { return broadcast<Lanes>(value); }
    template <class Op, class... Packs> MEMLET_INLINE static values of(Packs... operands) {
        return apply<Op, T>(operands...);
    }
    MEMLET_INLINE static values split(values u, values& exponent) {
        using known = ops::box_muller::format<T>;
        using bits = pack<typename known::bits, Lanes>;
        const bits carried{bits_as<typename known::bits>(u).lanes + known::carry};
        exponent = {bits_as<T>(bits{(carried.lanes >> known::shift) | known::counting}).lanes - known::zero_exponent};
        return bits_as<T>(bits{(carried.lanes & known::fraction) + known::root_of_half});
    }
};

template <std::floating_point T, int Lanes>
MEMLET_INLINE pack<T, Lanes> vectorised(ops::box_muller /*op*/, pack<T, Lanes> u, pack<T, Lanes> t) {
    return ops::box_muller::with<T, box_muller_lanes<T, Lanes>>(u, t);
}

} // namespace memlet::detail::host::inline MEMLET_ISA::simd
