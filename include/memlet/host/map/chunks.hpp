#pragma once

// A loop whose maps take turns on short chunks of long arrays reads each array only in bursts, between which the
// hardware stops fetching it. So each map fetches what it will read a few iterations later.

#include <memlet/host/map/loops.hpp>
#include <memlet/plan/types.hpp>

#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class Term> inline constexpr bool is_counter = false;
template <std::int64_t Points, int Slot>
inline constexpr bool is_counter<plan::term<Points, plan::counter<Slot>>> = true;

/// The other reads are of locals, which stay in cache.
template <class Instruction> inline constexpr bool reads_a_chunk = false;
template <class Array, std::int64_t Constant, class... Terms>
inline constexpr bool reads_a_chunk<plan::read<plan::memlet<Array, plan::affine<Constant, Terms...>>>> =
    (is_counter<Terms> || ...) && !plan::affine<Constant, Terms...>::needs_data &&
    plan::memlet<Array, plan::affine<Constant, Terms...>>::is_contiguous(0);

template <class Instruction, class Frame>
MEMLET_INLINE bool fetch_later_chunk(Instruction /*instruction*/, const Frame& /*frame*/,
                                     const std::int64_t* /*point*/) {
    return true;
}

template <class Memlet, class Frame>
    requires reads_a_chunk<plan::read<Memlet>>
MEMLET_INLINE bool fetch_later_chunk(plan::read<Memlet> /*instruction*/, const Frame& frame,
                                     const std::int64_t* point) {
    constexpr std::uintptr_t bytes_ahead = 2048;
    // As an integer, because near its end the address lies outside the array.
    const std::uintptr_t later = reinterpret_cast<std::uintptr_t>(Memlet::address(frame, point)) + bytes_ahead;
    __builtin_prefetch(reinterpret_cast<const void*>(later)); // NOLINT(performance-no-int-to-ptr)
    return true;
}

template <class... Instructions, class Frame>
MEMLET_INLINE void fetch_later_chunks(plan::tasklet<Instructions...> /*body*/, const Frame& frame,
                                      const std::int64_t* point) {
    [[maybe_unused]] const bool done[] = {fetch_later_chunk(Instructions{}, frame, point)...};
}

} // namespace memlet::detail::host::inline MEMLET_ISA
