#pragma once

// The language computes in at least 32 bits, and sums in 64. Where ranges allow it, or only low bits are ever used,
// transients get a narrower type, and maps narrower lanes.

#include <memlet/analysis/scheduled_loops.hpp>
#include <memlet/analysis/usage.hpp>
#include <memlet/transform/narrow_lanes.hpp>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <initializer_list>

namespace memlet::detail::passes {

constexpr bool is_wide_integer(dtype type) { return kind_of(type) == number_kind::integer && size_of(type) > 2; }

/// Of all that a map writes to its one target.
constexpr integer_range range_written(const node& map, integer_range term, integer_range any) {
    if (map.ordered != 0 || map.accumulates) return any;
    for (bit_set rest = map.reduced; rest != 0; rest &= rest - 1) {
        const affine count = map.counts[lowest(rest)];
        if (!count.is_constant() || count.constant < 1 || count.constant > INT32_MAX) return any;
        if (map.combiner == ops::code<ops::add>) term = {term.low * count.constant, term.high * count.constant};
        if (map.combiner == ops::code<ops::multiply> || !any.holds(term)) return any;
    }
    return term;
}

/// Raises, for each array that a map reads, how many of its low bits are used; the map's result needs `wanted`.
constexpr void note_bits_used(const graph& g, const node& map, int wanted, const list<integer_range>& ranges,
                              list<int>& of_arrays) {
    list<int> used(map.body.size());
    used.back() = wanted;
    for (int n = used.size() - 1; n >= 0; --n) {
        const instruction& entry = map.body[n];
        if (entry.kind == instruction_kind::read)
            of_arrays[g.array_of(entry.code)] = std::max(of_arrays[g.array_of(entry.code)], used[n]);
        for (int k = 0; k < 3 && entry.operands[k] != none; ++k) {
            int bits = keeps_low_bits(entry) ? std::min(used[n], 8 * size_of(entry.type)) : 64;
            if (entry.is(ops::code<ops::bit_and>))
                if (const integer_range mask = ranges[entry.operands[1 - k]]; mask.low >= 0 && mask.low == mask.high)
                    bits = std::min(bits, 64 - std::countl_zero(static_cast<std::uint64_t>(mask.high)));
            used[entry.operands[k]] = std::max(used[entry.operands[k]], bits);
        }
    }
}

/// Has a map convert what it reads of the arrays that had `old` types, and what it writes.
constexpr void convert_accesses(graph& g, node& map, const list<dtype>& old) {
    const substitution unchanged;
    tasklet_builder builder(g);
    list<int> ids(map.body.size());
    for (int n = 0; n < ids.size(); ++n) {
        ids[n] = builder.copy(map.body[n], ids, unchanged);
        if (map.body[n].kind == instruction_kind::read)
            ids[n] = builder.cast(ids[n], old[g.array_of(map.body[n].code)]);
    }
    map.body =
        builder.finish(map.writes_in_tasklet ? ids.back() : builder.cast(ids.back(), g.arrays[g.target_of(map)].type));
}

class integer_narrower {
public:
    constexpr explicit integer_narrower(graph& g) : g_(g), uses_(usage_of_arrays(g)), ranges_(g.arrays.size()) {
        for (int id = 0; id < ranges_.size(); ++id)
            if (kind_of(g.arrays[id].type) <= number_kind::integer) ranges_[id] = range_of(g.arrays[id].type);
    }

    constexpr int narrow_transients() {
        list<list<integer_range>> in_maps(g_.nodes.size());
        for (int n = 0; n < g_.nodes.size(); ++n) {
            const node& map = g_.nodes[n];
            if (map.kind != node_kind::map) continue;
            in_maps[n] = ranges_in(g_, map, ranges_);
            if (const int id = g_.target_of(map);
                is_made_by(id, n) && kind_of(g_.arrays[id].type) == number_kind::integer)
                ranges_[id] = range_written(map, in_maps[n].back(), ranges_[id]);
        }
        list<int> used(g_.arrays.size());
        list<dtype> old;
        for (const array& entry : g_.arrays) old.push(entry.type);
        int changes = 0;
        for (int n = g_.nodes.size() - 1; n >= 0; --n) {
            const node& map = g_.nodes[n];
            if (map.kind != node_kind::map) continue;
            const int id = g_.target_of(map);
            const bool is_open = is_made_by(id, n) && is_wide_integer(old[id]) && g_.arrays[id].rank() > 0;
            const bool may_wrap =
                is_open && !g_.arrays[id].is_loaded && (map.combiner == none || map.combiner == ops::code<ops::add>);
            const int bits = may_wrap ? used[id] : 64;
            if (is_open) g_.arrays[id].type = type_for(map, bits);
            changes += g_.arrays[id].type != old[id] && is_open ? 1 : 0;
            note_bits_used(g_, map, bits, in_maps[n], used);
            // Only a type that holds all values keeps them.
            if (is_open && !range_of(g_.arrays[id].type).holds(ranges_[id])) ranges_[id] = range_of(g_.arrays[id].type);
        }
        for (int n = 0; n < g_.nodes.size() && changes > 0; ++n) {
            bool is_touched = false;
            for (int id = 0; id < old.size(); ++id)
                is_touched = is_touched || (g_.arrays[id].type != old[id] &&
                                            (uses_[id].readers.contains(n) || uses_[id].writers.contains(n)));
            if (is_touched && g_.nodes[n].kind == node_kind::map) convert_accesses(g_, g_.nodes[n], old);
        }
        return changes;
    }

    constexpr bool narrow_lanes(node& map) {
        const int axis = map.axis_at(map.counts.size - 1);
        if (has(map.ordered, axis) || is_small(map.counts, 64) || is_scheduled(g_, map)) return false;
        const list<integer_range> ranges = ranges_in(g_, map, ranges_);
        for (const dtype lane : {dtype::int16, dtype::int32})
            if ((lane == dtype::int32 || !g_.asked.target.is_device) &&
                lane_narrower(g_, map, ranges, axis, lane).narrow(map))
                return true;
        return false;
    }

private:
    /// Whether the map at `position` alone writes a transient, which only later maps read.
    constexpr bool is_made_by(int id, int position) const {
        const node& map = g_.nodes[position];
        bool is_own = g_.arrays[id].where == storage::transient && uses_[id].writers.size() == 1 &&
                      map.has_one_output() && map.ordered == 0 && !map.accumulates && !g_.arrays[id].is_padded;
        for (const int reader : uses_[id].readers)
            is_own = is_own && reader > position && g_.nodes[reader].kind == node_kind::map;
        return is_own;
    }

    constexpr dtype type_for(const node& map, int bits) const {
        const dtype own = g_.arrays[g_.target_of(map)].type;
        for (const dtype type : {dtype::uint8, dtype::int16, dtype::uint16, dtype::int32}) {
            if (size_of(type) >= size_of(own) || (type == dtype::uint8 && map.combiner != none)) continue;
            if (range_of(type).holds(ranges_[g_.target_of(map)]) || bits <= 8 * size_of(type)) return type;
        }
        return own;
    }

    graph& g_;
    list<usage> uses_;
    list<integer_range> ranges_; // for each array
};

constexpr bool has_wide_integers(const node& map) {
    for (int n = 0; map.kind == node_kind::map && n < map.body.size(); ++n)
        if (map.body[n].kind == instruction_kind::apply && map.body[n].axes != 0 && is_wide_integer(map.body[n].type))
            return true;
    return false;
}

constexpr int narrow_integers(graph& g) {
    bool has_work = false;
    for (const node& map : g.nodes) has_work = has_work || has_wide_integers(map);
    if (!has_work) return 0;
    integer_narrower narrower(g);
    int changes = narrower.narrow_transients();
    for (node& map : g.nodes) changes += has_wide_integers(map) && narrower.narrow_lanes(map) ? 1 : 0;
    return changes;
}

} // namespace memlet::detail::passes
