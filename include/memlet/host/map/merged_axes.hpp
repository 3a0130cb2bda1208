#pragma once

// Rows that follow each other without a gap in every array of a map run as one long row.

#include <memlet/host/map/loops.hpp>
#include <memlet/plan/adjoining_rows.hpp>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class Rows, int Depth, int Outermost, class Frame>
MEMLET_NOINLINE void merge_axes_from(const Frame& frame, box<Depth>& part) {
    constexpr int inner = Depth - 1;
    if (const double points = points_on(part, first_bits(Depth)); points == 0 || points > 0x1p62) return;
    for (int outer = inner - 1; outer >= Outermost && Rows::adjoin(frame, outer, inner, part.count(inner)); --outer) {
        part.end[inner] = part.begin[inner] + (part.count(outer) * part.count(inner));
        part.end[outer] = part.begin[outer] + 1;
    }
}

/// The outermost axis that the strides of a call could let merge with the last.
template <class Map> constexpr int outermost_to_merge() {
    int outer = Map::depth - 1;
    while (plan::may_merge<Map>(typename Map::body{}, outer - 1)) --outer;
    return outer;
}

/// The box keeps its elements. Its last axis may then run beyond that axis's count, into the rows that follow.
template <class Map, class Frame>
MEMLET_INLINE void merge_axes([[maybe_unused]] const Frame& frame, [[maybe_unused]] box<Map::depth>& part) {
    if constexpr (constexpr int outermost = outermost_to_merge<Map>(); outermost < Map::depth - 1)
        merge_axes_from<plan::rows_of<Map>, Map::depth, outermost>(frame, part);
}

} // namespace memlet::detail::host::inline MEMLET_ISA
