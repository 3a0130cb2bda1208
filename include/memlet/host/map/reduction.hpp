#pragma once

// Maps with a combining write, on one thread. Their loops are: parallel axes, reduced axes, and perhaps one more
// parallel axis for the vectors to run along.

#include <memlet/host/map/reduction/across_rows.hpp>
#include <memlet/host/map/reduction/along_rows.hpp>
#include <memlet/host/map/settled_frame.hpp>

#include <cstdint>
#include <type_traits>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class Map, class Frame>
using reducer_of =
    std::conditional_t<has(Map::reduced, Map::depth - 1), along_rows<Map, Frame>, across_rows<Map, Frame>>;

template <class Map, bool Joins, class Frame>
MEMLET_NOINLINE void reduce_part(const Frame& shared, const box<Map::depth>& given, destination<Map, Joins> results) {
    // Copies, because any store might otherwise have changed them, for all that the compiler knows.
    Frame copy = shared;
    const box<Map::depth> part = box_between<Map::depth>(given.begin, given.end, given.is_followed);
    const auto& frame = settled_for<Map>(copy);
    reducer_of<Map, std::remove_cvref_t<decltype(frame)>>::reduce_box(frame, part, results);
}

/// A `result_combiner`, for boxes that differ only in their reduced axes.
template <class Map, class Frame, class Partial>
void combine_results(const void* erased, const void* results, int parts, std::int64_t spacing) {
    const Frame& frame = *static_cast<const Frame*>(erased);
    const auto* partials = static_cast<const Partial*>(results);
    const box<Map::depth> all = whole_box(typename Map::counts{}, frame);
    if (Map::accumulates && points_on(all, Map::reduced & ~ragged_axes(typename Map::counts{})) == 0) return;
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
