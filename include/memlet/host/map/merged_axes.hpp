#pragma once

// Rows that follow each other without a gap in every array of a map run as one long row.

#include <memlet/host/map/loops.hpp>
#include <memlet/plan/types.hpp>

#include <algorithm>
#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class Memlet> constexpr bool may_merge_in(plan::read<Memlet> /*instruction*/, bit_set axes) {
    return (Memlet::axes & axes) == 0 || ((Memlet::axes & axes) == axes && Memlet::in_atoms == 0);
}
template <class Memlet, int Operand>
constexpr bool may_merge_in(plan::write<Memlet, Operand> /*instruction*/, bit_set axes) {
    return may_merge_in(plan::read<Memlet>{}, axes);
}
template <class Instruction> constexpr bool may_merge_in(Instruction /*instruction*/, bit_set axes) {
    return Instruction::operands.size > 0 || (Instruction::axes & axes) == 0;
}

/// Whether only the strides can rule out merging the axes from `outer` inwards.
template <class Map, class... Instructions> constexpr bool may_merge(plan::tasklet<Instructions...>, int outer) {
    if (outer < 0 || !Map::is_rectangular || Map::ordered != 0 || Map::keeps_its_loops) return false;
    const bit_set axes = Map::all_axes & ~first_bits(outer);
    return ((Map::reduced & axes) == axes || Map::reduced == 0) &&
           may_merge_in(plan::read<typename Map::target>{}, axes) && std::min({may_merge_in(Instructions{}, axes)...});
}

template <class Instruction, int Depth, class Frame>
MEMLET_INLINE bool rows_adjoin(Instruction /*instruction*/, const Frame& /*frame*/, box<Depth>& /*part*/,
                               int /*outer*/) {
    return true;
}

template <class Memlet, int Depth, class Frame>
MEMLET_INLINE bool rows_adjoin(plan::read<Memlet> /*instruction*/, [[maybe_unused]] const Frame& frame,
                               [[maybe_unused]] box<Depth>& part, [[maybe_unused]] int outer) {
    if constexpr (has(Memlet::axes, Depth - 1))
        return Memlet::stride(frame, part.begin, outer) ==
               wrapping_multiply(Memlet::stride(frame, part.begin, Depth - 1), part.count(Depth - 1));
    else
        return true;
}

template <class Memlet, int Operand, int Depth, class Frame>
MEMLET_INLINE bool rows_adjoin(plan::write<Memlet, Operand> /*instruction*/, const Frame& frame, box<Depth>& part,
                               int outer) {
    return rows_adjoin(plan::read<Memlet>{}, frame, part, outer);
}

/// A box with the same elements. Its last axis may run beyond that axis's count, into the rows that follow.
template <class Map, int Outer = Map::depth - 2, class Frame>
MEMLET_INLINE box<Map::depth> with_merged_axes([[maybe_unused]] const Frame& frame, box<Map::depth> part) {
    if constexpr (may_merge<Map>(typename Map::body{}, Outer)) {
        // Subscripts from data may be read only at real points.
        if (points_on(part, Map::all_axes) == 0) return part;
        const bool adjoin = [&]<class... Instructions>(plan::tasklet<Instructions...>) MEMLET_INLINE_LAMBDA {
            bool all = rows_adjoin(plan::read<typename Map::target>{}, frame, part, Outer);
            [[maybe_unused]] const bool asked[] = {(all = all && rows_adjoin(Instructions{}, frame, part, Outer))...};
            return all;
        }(typename Map::body{});
        if (!adjoin || points_on(part, Map::all_axes) > 0x1p62) return part;
        part.end[Map::depth - 1] = part.begin[Map::depth - 1] + (part.count(Outer) * part.count(Map::depth - 1));
        part.end[Outer] = part.begin[Outer] + 1;
        return with_merged_axes<Map, Outer - 1>(frame, part);
    } else {
        return part;
    }
}

} // namespace memlet::detail::host::inline MEMLET_ISA
