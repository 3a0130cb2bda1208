#pragma once

// Reads and writes of the lanes that a condition picks. The memory of the other lanes is not touched.

#include <memlet/host/simd/memory.hpp>
#include <memlet/host/simd/pack.hpp>

#include <cstdint>
#include <cstring>

namespace memlet::detail::host::inline MEMLET_ISA::simd {

/// Bit n is lane n.
template <int Lanes> MEMLET_INLINE std::uint64_t lane_bits(pack<bool, Lanes> a) {
    if constexpr (has_native<signs_of_lanes, pack<bool, Lanes>>) {
        return native(signs_of_lanes{}, a);
    } else {
        std::uint64_t bits = 0;
        for (int n = 0; n < Lanes; ++n) bits |= std::uint64_t{lane(a, n)} << n;
        return bits;
    }
}

template <int Lanes> MEMLET_INLINE bool any_lane(pack<bool, Lanes> a) {
    if constexpr (!has_native<signs_of_lanes, pack<bool, Lanes>> && sizeof(a) == 16) {
        const auto halves = __builtin_bit_cast(pack<std::uint64_t, 2>, a);
        return (halves.lanes[0] | halves.lanes[1]) != 0;
    } else {
        return lane_bits(a) != 0;
    }
}

alignas(16) inline constexpr unsigned char zero_element[16] = {};

/// Lane n is `base[offsets[n]]` if it is wanted, and zero otherwise.
template <class T, int Lanes>
MEMLET_INLINE pack<T, Lanes> gather(const T* base, pack<std::int64_t, Lanes> offsets, pack<bool, Lanes> wanted) {
    if constexpr (Lanes == 1) {
        return lane(wanted, 0) ? load<1>(base + lane(offsets, 0)) : pack<T, 1>{};
    } else if constexpr (stored_as_bytes<T, Lanes>) {
        return from_bytes(gather(reinterpret_cast<const std::uint8_t*>(base), offsets, wanted));
    } else {
        // A lane that is not wanted reads a zero elsewhere, which spares a branch that data could make unpredictable.
        const auto first = reinterpret_cast<std::uintptr_t>(base);
        const std::uint64_t to_zero = reinterpret_cast<std::uintptr_t>(zero_element) - first;
        const auto distances = bits_as<std::uint64_t>(offsets).lanes * sizeof(T);
        const pack<std::uint64_t, Lanes> addresses{
            first + to_zero + ((distances - to_zero) & bits_as<std::uint64_t>(mask_for<std::int64_t>(wanted)).lanes)};
        return generate<T, Lanes>([addresses](int n) MEMLET_INLINE_LAMBDA {
            // NOLINTNEXTLINE(performance-no-int-to-ptr)
            return lane(load<1>(reinterpret_cast<const T*>(static_cast<std::uintptr_t>(addresses.lanes[n]))), 0);
        });
    }
}

/// Writes lane n to `to[n]` if it is wanted.
template <class T, int Lanes> MEMLET_INLINE void store_where(T* to, pack<T, Lanes> a, pack<bool, Lanes> wanted) {
    if constexpr (Lanes == 1) {
        if (lane(wanted, 0)) store(to, a);
    } else if constexpr (stored_as_bytes<T, Lanes>) {
        store_where(reinterpret_cast<std::uint8_t*>(to), to_bytes(a), wanted);
    } else if constexpr (has_native<masked_store, void*, pack<T, Lanes>, pack<bool, Lanes>>) {
        native(masked_store{}, static_cast<void*>(to), a, wanted);
    } else {
        std::uint64_t left = lane_bits(wanted);
        if (left == ~std::uint64_t{0} >> (64 - Lanes)) return store(to, a);
        alignas(T) unsigned char staged[sizeof(T) * Lanes];
        store(reinterpret_cast<T*>(staged), a);
        for (; left != 0; left &= left - 1) {
            const auto n = static_cast<unsigned>(__builtin_ctzll(left));
            std::memcpy(static_cast<void*>(to + n), staged + (n * sizeof(T)), sizeof(T));
        }
    }
}

} // namespace memlet::detail::host::inline MEMLET_ISA::simd
