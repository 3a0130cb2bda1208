#pragma once

// What the iterations of a loop have to do with each other.

#include <memlet/analysis/conflicts.hpp>
#include <memlet/analysis/usage.hpp>
#include <memlet/graph/graph.hpp>

#include <cstdint>

namespace memlet::detail {

/// One memlet of one node.
struct touch {
    int position;
    int memlet;
    int array;
    bool writes;
};

/// The nodes from `begin` up to `end`.
struct node_range {
    int begin, end;

    constexpr bool holds(int position) const { return position >= begin && position < end; }
};

constexpr node_range body_of(const graph& g, int scope) { return {scope + 1, end_of(g, scope)}; }

/// For each array, whether a node in `range` writes it.
constexpr list<bool> arrays_written_in(const graph& g, node_range range) {
    list<bool> written(g.arrays.size());
    for (int n = range.begin; n < range.end; ++n)
        for (const int memlet : g.nodes[n].outputs()) written[g.array_of(memlet)] = true;
    return written;
}

/// The position of the first node in `range` that has effects, or `none`.
constexpr int effect_in(const graph& g, node_range range) {
    for (int n = range.begin; n < range.end; ++n)
        if (g.nodes[n].has_effects) return n;
    return none;
}

/// The touches of those arrays that are written in `range`.
constexpr list<touch> written_touches(graph& g, node_range range) {
    const list<bool> written = arrays_written_in(g, range);
    list<touch> touches;
    for (int n = range.begin; n < range.end; ++n) {
        const node& entry = g.nodes[n];
        for (const int memlet : entry.outputs()) touches.push({n, memlet, g.array_of(memlet), true});
        for (const int memlet : reads_of(g, entry))
            if (written[g.array_of(memlet)]) touches.push({n, memlet, g.array_of(memlet), false});
    }
    return touches;
}

/// Whether an array begins its life in `range`. In the body of a loop, each iteration then has its own.
constexpr bool starts_in(const graph& g, const list<usage>& uses, int array, node_range range) {
    return g.arrays[array].where == storage::transient && !uses[array].writers.empty() &&
           range.holds(uses[array].writers[0]);
}

constexpr bit_set counters_in(const graph& g, node_range range) {
    bit_set counters = 0;
    for (int n = range.begin; n < range.end; ++n)
        if (g.nodes[n].kind == node_kind::loop) counters |= bit(g.nodes[n].counter());
    return counters;
}

constexpr bit_set counters_around(const graph& g, int position) {
    bit_set counters = 0;
    for (int scope = parent_of(g, position); scope != none; scope = parent_of(g, scope))
        if (g.nodes[scope].kind == node_kind::loop) counters |= bit(g.nodes[scope].counter());
    return counters;
}

/// By how much an affine expression grows with each iteration of the loop `slot`, if it depends on nothing else of
/// `varying`; else 0.
constexpr std::int64_t growth_per_iteration(const algebra& symbols, affine expr, int slot, bit_set varying) {
    std::int64_t growth = 0;
    for (int at = expr.terms; at != 0; at = symbols.terms[at].rest) {
        const term& entry = symbols.terms[at];
        if (entry.symbol < variable_count || entry.variables != 0) return 0;
        const atom& inner = symbols.atom_of(entry.symbol);
        if (inner.kind == atom_kind::counter && inner.tag == slot)
            growth += entry.coefficient;
        else if ((symbols.context(inner) & varying) != 0)
            return 0;
    }
    return growth;
}

/// How many iterations lie between two touches of one element.
struct dependence {
    bool exists = true;
    bool has_distance = false;
    std::int64_t distance = 0; // positive if the first touch is in the earlier iteration

    constexpr bool is_carried() const { return exists && (!has_distance || distance != 0); }
    constexpr bool may_run_backwards() const { return exists && (!has_distance || distance < 0); }
};

/// `inner` are the counters of the loops inside the one with `slot`.
constexpr dependence dependence_of(graph& g, const touch& first, const touch& second, int slot, bit_set inner) {
    const memlet_entry& a = g.memlets[first.memlet];
    const memlet_entry& b = g.memlets[second.memlet];
    for (int axis = 0; axis < a.subscripts.size; ++axis) {
        if (a.subscripts[axis].terms != b.subscripts[axis].terms) continue;
        const std::int64_t growth =
            growth_per_iteration(g.symbols, a.subscripts[axis], slot, bit(slot) | inner | reads_data);
        if (growth == 0) continue;
        const std::int64_t lead = g.symbols.subtract(a.subscripts[axis], b.subscripts[axis]).constant;
        if (growth == -1) return {true, lead != INT64_MIN, lead == INT64_MIN ? 0 : -lead};
        return {lead % growth == 0, true, lead / growth};
    }
    return {may_conflict(g, first.memlet, g.nodes[first.position].counts, second.memlet,
                         g.nodes[second.position].counts, bit(slot) | inner)};
}

/// The callable argument through which a node has its effects.
constexpr int callable_of(const graph& g, const node& user) { return g.array_of(user.body[user.input(0)].code); }

/// The arrays through which one iteration of the loop `slot` over `body` may affect another.
constexpr list<int> carried_arrays(graph& g, const list<usage>& uses, node_range body, const list<touch>& touches,
                                   int slot) {
    const bit_set inner = counters_in(g, body);
    list<int> carried;
    if (const int effect = effect_in(g, body); effect != none) carried.push(callable_of(g, g.nodes[effect]));
    for (const touch& write : touches) {
        if (!write.writes || starts_in(g, uses, write.array, body)) continue;
        for (const touch& other : touches) {
            if (other.array != write.array || carried.contains(write.array)) continue;
            if (dependence_of(g, write, other, slot, inner).is_carried()) carried.push(write.array);
        }
    }
    return carried;
}

constexpr list<int> carried_arrays(graph& g, const list<usage>& uses, int loop) {
    const node_range body = body_of(g, loop);
    return carried_arrays(g, uses, body, written_touches(g, body), g.nodes[loop].counter());
}

/// The array for which it matters whether all iterations over the nodes before `cut` run before any over those after
/// it, or else `none`. Splitting a loop and fusing two both depend on this.
constexpr int reordered_array(graph& g, node_range body, const list<touch>& touches, int cut, int slot) {
    if (const int effect = effect_in(g, body); effect != none) return callable_of(g, g.nodes[effect]);
    const bit_set inner = counters_in(g, body) & ~bit(slot);
    for (const touch& first : touches) {
        if (first.position >= cut) break;
        for (const touch& second : touches)
            if (second.position >= cut && second.array == first.array && (first.writes || second.writes) &&
                dependence_of(g, first, second, slot, inner).may_run_backwards())
                return first.array;
    }
    return none;
}

/// A map that combines what its target holds with a term that does not depend on the target.
struct update {
    int combiner = none; // one that may be regrouped; `none` if the map is no update
    int term = none;     // an instruction
    bool negated = false;
};

constexpr bool may_regroup(int code, dtype type) {
    if (type == dtype::boolean) return code == ops::code<ops::logical_and> || code == ops::code<ops::logical_or>;
    if (code == ops::code<ops::add> || code == ops::code<ops::min> || code == ops::code<ops::max>) return true;
    return kind_of(type) == number_kind::integer &&
           (code == ops::code<ops::multiply> || code == ops::code<ops::bit_or> || code == ops::code<ops::bit_xor>);
}

constexpr update update_in(const graph& g, const node& map) {
    if (map.kind != node_kind::map || map.combiner != none || map.body.back().kind != instruction_kind::apply)
        return {};
    const instruction& result = map.body.back();
    const bool negated = result.is(ops::code<ops::subtract>);
    const int combiner = negated ? ops::code<ops::add> : result.code;
    if (!may_regroup(combiner, result.type) || loads(g, map, g.target_of(map))) return {};
    int held = none;
    for (int n = 0; n < map.body.size(); ++n) {
        const instruction& entry = map.body[n];
        if (entry.kind == instruction_kind::read && g.array_of(entry.code) == g.target_of(map)) {
            if (entry.code != map.write) return {};
            held = n;
        }
        for (const int operand : entry.operands)
            if (held != none && operand == held && n + 1 < map.body.size()) return {};
    }
    if (held == none || result.operands[0] == result.operands[1]) return {};
    if (result.operands[0] == held) return {combiner, result.operands[1], negated};
    return result.operands[1] == held && !negated ? update{combiner, result.operands[0], false} : update{};
}

} // namespace memlet::detail
