#pragma once

// Rows that follow each other without a gap in every array of a map run as one long row.

#include <memlet/host/map/loops.hpp>
#include <memlet/plan/adjoining_rows.hpp>

namespace memlet::detail::host::inline MEMLET_ISA {

/// A box with the same elements. Its last axis may run beyond that axis's count, into the rows that follow.
template <class Map, int Outer = Map::depth - 2, class Frame>
MEMLET_INLINE box<Map::depth> with_merged_axes([[maybe_unused]] const Frame& frame, box<Map::depth> part) {
    if constexpr (plan::may_merge<Map>(typename Map::body{}, Outer)) {
        // Subscripts from data may be read only at real points.
        if (points_on(part, Map::all_axes) == 0) return part;
        const bool adjoin = plan::rows_adjoin<Map>(typename Map::body{}, frame,
                                                   {part.begin, Outer, Map::depth - 1, part.count(Map::depth - 1)});
        if (!adjoin || points_on(part, Map::all_axes) > 0x1p62) return part;
        part.end[Map::depth - 1] = part.begin[Map::depth - 1] + (part.count(Outer) * part.count(Map::depth - 1));
        part.end[Outer] = part.begin[Outer] + 1;
        return with_merged_axes<Map, Outer - 1>(frame, part);
    } else {
        return part;
    }
}

} // namespace memlet::detail::host::inline MEMLET_ISA
