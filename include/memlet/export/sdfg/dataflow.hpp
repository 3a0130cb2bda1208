#pragma once

// Makes states of maps. Axes become DaCe's maps, and accesses its memlets, as far as those can say the same. The rest
// are loops in the tasklet, and subscripts of pointers.

#include <memlet/analysis/usage.hpp>
#include <memlet/export/sdfg/state.hpp>
#include <memlet/export/sdfg/tasklet_code.hpp>

#include <string>
#include <utility>

namespace memlet::detail::sdfg {

inline range whole_range(const std::string& count) { return {"0", count + " - 1"}; }

/// A path through `maps` maps that may touch any element.
inline memlet_path path_to_whole(const graph& g, const symbol_table& symbols, int array, const std::string& connector,
                                 int maps) {
    const bool is_pointer = connector == "out" ? can_point_into(symbols, array) : !g.arrays[array].by_value;
    memlet_path path{symbols.arrays[array], connector, std::string(name_of(g.arrays[array].type)), is_pointer, "", {}};
    memlet_text edge;
    for (const std::string& extent : symbols.shapes[array]) edge.subset.push(whole_range(extent));
    if (!g.arrays[array].by_value) edge.volume = "";
    for (int level = 0; level <= maps; ++level) path.edges.push(edge);
    return path;
}

/// For a tasklet that stands in no map, and whose connectors are pointers or scalar arguments.
inline state state_of(const graph& g, const symbol_table& symbols, const tasklet_code& code, std::string label) {
    state result{std::move(label), code.text, {}, {}, {}};
    for (int n = 0; n < code.inputs.size(); ++n)
        result.reads.push(path_to_whole(g, symbols, code.inputs[n].array, input_name(n), 0));
    if (code.output.array != none) result.writes.push(path_to_whole(g, symbols, code.output.array, "out", 0));
    return result;
}

class map_translator {
public:
    /// `counts` spells the count of each leading axis that can be a map's.
    map_translator(graph& g, const symbol_table& symbols, const node& map, list<std::string> counts)
        : g_(g), symbols_(symbols), map_(map), counts_(std::move(counts)) {
        // Only a memlet can combine the terms of a map's points.
        if (map.reduced != 0 && !writes_element())
            while (counts_.size() > lowest(map.reduced)) counts_.pop();
    }

    state translated(std::string label) {
        list<int> elements;
        for (const int memlet : reads_of(g_, map_))
            if (is_element(memlet)) elements.push(memlet);
        tasklet_code code(g_, symbols_, std::move(elements));
        code.output = {g_.target_of(map_), writes_element() ? map_.write : none};
        for (int axis = counts_.size(); axis < map_.counts.size; ++axis) code.open_loop(axis, map_.counts[axis]);
        code.write(map_.write, code.value_of(map_.body), map_.combiner);
        code.close_loops();

        state result{std::move(label), code.text, scopes(), {}, {}};
        for (int n = 0; n < code.inputs.size(); ++n) result.reads.push(path_of(code.inputs[n], input_name(n)));
        result.writes.push(path_of(code.output, "out"));
        if (code.output.memlet != none && map_.combiner != none)
            result.writes[0].combiner =
                "lambda a, b: " + combination_text(map_.combiner, g_.arrays[code.output.array].type, "a", "b");
        return result;
    }

private:
    /// The ranges of one map must not depend on each other. Terms are combined in order, so runs repeat exactly.
    list<map_scope> scopes() {
        list<map_scope> maps;
        for (int axis = 0; axis < counts_.size(); ++axis) {
            const bool is_reduced = has(map_.reduced, axis);
            if (axis == 0 || maps.back().is_sequential != is_reduced ||
                (g_.symbols.variables(map_.counts[axis]) & ~first_bits(first_axes_.back())) != 0) {
                maps.push({{}, {}, is_reduced});
                first_axes_.push(axis);
            }
            maps.back().parameters.push(symbols_.axis(axis));
            maps.back().ranges.push(whole_range(counts_[axis]));
        }
        first_axes_.push(counts_.size());
        return maps;
    }

    bool writes_element() {
        return is_element(map_.write) && (map_.combiner == none || can_point_into(symbols_, g_.target_of(map_)));
    }

    bool is_element(int memlet) {
        if (counts_.size() < map_.counts.size) return false;
        const memlet_entry place = g_.memlets[memlet];
        for (int n = 0; n < place.subscripts.size; ++n)
            if (!symbols_.can_spell(place.subscripts[n]) || is_outside(place.subscripts[n], place.array, n))
                return false;
        return true;
    }

    /// DaCe rejects a graph with such a subscript, though it may be in a map that has no points.
    bool is_outside(affine subscript, int array, int axis) {
        const affine excess = g_.symbols.subtract(subscript, g_.arrays[array].extents[axis]);
        return (subscript.is_constant() && subscript.constant < 0) || (excess.is_constant() && excess.constant >= 0);
    }

    memlet_path path_of(const connector& end, const std::string& name) {
        const int maps = first_axes_.size() - 1;
        memlet_path path = path_to_whole(g_, symbols_, end.array, name, maps);
        if (end.memlet == none) return path;
        path.is_pointer = false;
        for (int level = 0; level <= maps; ++level)
            narrow(path.edges[level], g_.memlets[end.memlet], map_.all_axes() & ~first_bits(first_axes_[level]));
        return path;
    }

    /// Narrows an edge to the box that the axes `inner` run through. Unless they touch all of it, it is dynamic.
    void narrow(memlet_text& edge, memlet_entry place, bit_set inner) {
        bool is_exact = true;
        bit_set seen = 0;
        for (int n = 0; n < place.subscripts.size; ++n) {
            const affine subscript = place.subscripts[n];
            const bit_set axes = g_.symbols.variables(subscript) & inner;
            if (axes == 0)
                edge.subset[n] = {symbols_.spelled(subscript), symbols_.spelled(subscript)};
            else if (!is_single(axes) || !narrow(edge.subset[n], place, n, inner) || (axes & seen) != 0)
                is_exact = false;
            seen |= axes;
        }
        edge.volume = inner == 0 ? "1" : "";
        for (int axis = 0; axis < counts_.size(); ++axis) {
            if (!has(inner, axis)) continue;
            is_exact = is_exact && (g_.symbols.variables(map_.counts[axis]) & inner) == 0;
            append(edge.volume, "*", "(" + counts_[axis] + ")");
        }
        if (!is_exact) edge.volume = "";
    }

    /// For a subscript with one inner axis. Returns whether it runs through a range.
    bool narrow(range& ends, const memlet_entry& place, int n, bit_set inner) {
        algebra& exprs = g_.symbols;
        const int axis = lowest(exprs.variables(place.subscripts[n]) & inner);
        const affine count = map_.counts[axis];
        if (exprs.coefficient(place.subscripts[n], axis) != 1 ||
            has(exprs.opaque_variables(place.subscripts[n]), axis) || (exprs.variables(count) & inner) != 0)
            return false;
        const affine first = exprs.replace_term(place.subscripts[n], axis, {});
        const affine last = exprs.add(first, exprs.add(count, {-1}));
        if (is_outside(first, place.array, n) || is_outside(last, place.array, n)) return false;
        ends.first = symbols_.spelled(first);
        ends.last = symbols_.can_spell(last) ? symbols_.spelled(last) : ends.first + " + " + counts_[axis] + " - 1";
        return true;
    }

    graph& g_;
    const symbol_table& symbols_;
    const node& map_;
    list<std::string> counts_;
    list<int> first_axes_; // of each map, and then of the tasklet
};

} // namespace memlet::detail::sdfg
