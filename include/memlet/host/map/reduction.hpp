#pragma once

// Maps with a combining write, on one thread. Their loops are: parallel axes, reduced axes, and perhaps one more
// parallel axis for the vectors to run along.

#include <memlet/host/map/reduction/across_rows.hpp>
#include <memlet/host/map/reduction/along_rows.hpp>

#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class Map, bool Joins, class Frame>
MEMLET_INLINE void reduce_box(const Frame& frame, const box<Map::depth>& part, destination<Map, Joins> results) {
    // With no terms to add, its target need not even exist.
    if (Map::accumulates && results.next == nullptr &&
        points_on(part, Map::reduced & ~ragged_axes(typename Map::counts{})) == 0)
        return;
    if constexpr (has(Map::reduced, Map::depth - 1))
        along_rows<Map, Frame>::reduce_box(frame, part, results);
    else
        across_rows<Map, Frame>::reduce_box(frame, part, results);
}

/// Combines, in order, the partial results of `parts` boxes that differ only in their reduced axes.
template <class Map, class Frame, class Partial>
void combine_partials(const Frame& frame, box<Map::depth> all, const Partial* partials, int parts,
                      std::int64_t spacing) {
    using terms = terms_of<Map>;
    using wide = typename terms::wide;
    constexpr int inner = Map::depth - 1;
    std::int64_t point[Map::depth] = {};
    const auto finish = [&] {
        auto total = static_cast<wide>(plan::load_element<Partial>(partials));
        for (int part = 1; part < parts; ++part)
            total = terms::combiner::apply(total,
                                           static_cast<wide>(plan::load_element<Partial>(partials + (part * spacing))));
        terms::write(frame, point, static_cast<typename terms::T>(total));
        ++partials;
    };
    for_each_point<Map, 0, lowest(Map::reduced)>(frame, all, point, [&] {
        for_each_point<Map, has(Map::reduced, inner) ? Map::depth : inner, Map::depth>(frame, all, point, finish);
    });
}

} // namespace memlet::detail::host::inline MEMLET_ISA
