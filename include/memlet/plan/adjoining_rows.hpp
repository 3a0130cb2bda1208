#pragma once

// Rows that follow each other without a gap in every array of a map can run as one long row.

#include <memlet/plan/types.hpp>

#include <algorithm>
#include <cstdint>

namespace memlet::detail::plan {

template <class Memlet> constexpr bool may_merge_in(read<Memlet> /*instruction*/, bit_set axes) {
    return (Memlet::axes & axes) == 0 || ((Memlet::axes & axes) == axes && Memlet::in_atoms == 0);
}
template <class Memlet, int Operand> constexpr bool may_merge_in(write<Memlet, Operand> /*instruction*/, bit_set axes) {
    return may_merge_in(read<Memlet>{}, axes);
}
template <class Instruction> constexpr bool may_merge_in(Instruction /*instruction*/, bit_set axes) {
    return Instruction::operands.size > 0 || (Instruction::axes & axes) == 0;
}

/// Whether only the strides can rule out merging the axes from `outer` inwards.
template <class Map, class... Instructions> constexpr bool may_merge(tasklet<Instructions...>, int outer) {
    if (outer < 0 || !Map::is_rectangular || Map::ordered != 0 || Map::keeps_its_loops) return false;
    const bit_set axes = Map::all_axes & ~first_bits(outer);
    return ((Map::reduced & axes) == axes || Map::reduced == 0) && may_merge_in(read<typename Map::target>{}, axes) &&
           std::min({may_merge_in(Instructions{}, axes)...});
}

/// A map's rows, which are `length` long along the axis `inner`, and follow each other along `outer`.
struct rows_at {
    std::int64_t* point;
    int outer, inner;
    std::int64_t length;
};

template <class Instruction, class Frame>
MEMLET_INLINE bool adjoin_in(Instruction /*instruction*/, const Frame& /*frame*/, const rows_at& /*rows*/) {
    return true;
}

template <class Memlet, class Frame>
MEMLET_INLINE bool adjoin_in(read<Memlet> /*instruction*/, const Frame& frame, const rows_at& rows) {
    return !has(Memlet::axes, rows.inner) ||
           Memlet::stride(frame, rows.point, rows.outer) ==
               wrapping_multiply(Memlet::stride(frame, rows.point, rows.inner), rows.length);
}

template <class Memlet, int Operand, class Frame>
MEMLET_INLINE bool adjoin_in(write<Memlet, Operand> /*instruction*/, const Frame& frame, const rows_at& rows) {
    return adjoin_in(read<Memlet>{}, frame, rows);
}

template <class Map, class... Instructions, class Frame>
MEMLET_INLINE bool rows_adjoin(tasklet<Instructions...> /*body*/, const Frame& frame, const rows_at& rows) {
    bool all = adjoin_in(read<typename Map::target>{}, frame, rows);
    [[maybe_unused]] const bool asked[] = {(all = all && adjoin_in(Instructions{}, frame, rows))...};
    return all;
}

} // namespace memlet::detail::plan
