#pragma once

// An array of points or pixels seldom says in its type that its rows have three elements. Where a kernel's subscripts
// suggest it, the kernel gets a second plan in which that extent is a constant, and each call takes the one that fits.

#include <memlet/analysis/usage.hpp>

#include <algorithm>
#include <iterator>

namespace memlet::detail::passes {

inline constexpr int max_guessed_extent = 4;

/// What the memlets say of the contiguous axis of the arguments whose extent there is one symbol.
class row_evidence {
public:
    constexpr row_evidence(graph& g, affine extent) : g_(g), extent_(extent), is_state_(g.arrays.size()) {
        // A local that a loop updates is most often a copy of an argument.
        list<int> depth_of_first(g.arrays.size());
        for (const node& map : g.nodes) {
            if (!map.writes()) continue;
            int& first = depth_of_first[g.target_of(map)];
            if (first == 0) first = map.depth + 1;
            if (map.depth >= first) is_state_[g.target_of(map)] = true;
        }

        for (const node& map : g.nodes) {
            if (!map.writes()) continue;
            list<int> memlets = reads_of(g, map);
            memlets.push(map.write);
            bit_set places = 0;
            for (const int memlet : memlets)
                if (has_such_rows(memlet)) places |= weigh(map, memlet, memlets);
            if (places > 1 && (places & (places + 1)) == 0) channels_ = std::max(channels_, count_of(places));
        }
    }

    /// 0 if nothing speaks for a short row.
    constexpr int likely_extent() const {
        return is_long_ || !has_loop_ ? 0 : channels_ > 0 ? channels_ : holds_triples_ ? 3 : 0;
    }

private:
    constexpr bool has_such_rows(int memlet) const {
        const array& data = g_.arrays[g_.array_of(memlet)];
        return (data.where == storage::argument || is_state_[g_.array_of(memlet)]) && data.rank() > 1 &&
               data.unit_axis == data.rank() - 1 && data.extents[data.unit_axis] == extent_;
    }

    /// Returns a bit for its place in the row, if that is a small constant.
    constexpr bit_set weigh(const node& map, int memlet, const list<int>& all) {
        const memlet_entry& entry = g_.memlets[memlet];
        const array& data = g_.arrays[entry.array];
        const affine place = entry.subscripts[data.unit_axis];
        if (place.is_constant()) {
            is_long_ = is_long_ || place.constant < 0 || place.constant >= max_guessed_extent;
            return is_long_ || entry.axes == 0 ? 0 : bit(static_cast<int>(place.constant));
        }
        const bit_set axes = g_.symbols.variables(place);
        // Stencils and sweeps go along long axes, and so do products that are worth a library.
        const bool is_mirrored =
            is_single(axes) &&
            place == g_.symbols.subtract(extent_, g_.symbols.add(g_.symbols.variable(lowest(axes)), {1}));
        if (map.kind != node_kind::map || (g_.symbols.bare_variable(place) == none && !is_mirrored)) {
            is_long_ = is_long_ || (g_.symbols.context(place) & may_throw) == 0 || axes != 0;
            return 0;
        }
        has_loop_ = true;
        // Pixels, or coordinates that are summed for pairs of points or for neighbours.
        bool is_paired = (entry.context & reads_data) != 0;
        for (const int other : all)
            is_paired = is_paired || (g_.array_of(other) == entry.array && g_.memlets[other].axes != entry.axes &&
                                      g_.memlets[other].subscripts[data.unit_axis] == place);
        holds_triples_ = holds_triples_ || (data.rank() == 3 && data.type == dtype::uint8) ||
                         (count_of(entry.axes) <= 2 && (data.rank() == 2 || entry.context != 0) && is_paired &&
                          (axes & map.reduced) != 0);
        return 0;
    }

    graph& g_;
    affine extent_;
    list<bool> is_state_;
    int channels_ = 0;
    bool is_long_ = false, has_loop_ = false, holds_triples_ = false;
};

constexpr int guess_extents(graph& g) {
    if (g.asked.assumes_likely) return 0;
    for (int id = 0; id < g.arrays.size() && g.arrays[id].where == storage::argument; ++id) {
        const int last = g.arrays[id].rank() - 1;
        if (last < 1 || g.arrays[id].unit_axis != last || g.asked.likely.size == std::ssize(g.asked.likely.items))
            continue;
        const affine extent = g.arrays[id].extents[last];
        bool is_new = !extent.is_constant();
        for (int other = 0; other < id; ++other)
            is_new = is_new && (g.arrays[other].rank() < 2 || g.arrays[other].unit_axis != g.arrays[other].rank() - 1 ||
                                g.arrays[other].extents[g.arrays[other].unit_axis] != extent);
        const int likely = is_new ? row_evidence(g, extent).likely_extent() : 0;
        if (likely != 0) g.asked.likely.push({id, last, likely});
    }
    return g.asked.likely.size;
}

} // namespace memlet::detail::passes
