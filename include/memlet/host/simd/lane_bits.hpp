#pragma once

// Which lanes of a condition hold.

#include <memlet/host/simd/memory.hpp>
#include <memlet/host/simd/pack.hpp>

#include <cstdint>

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

} // namespace memlet::detail::host::inline MEMLET_ISA::simd
