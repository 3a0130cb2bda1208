#pragma once

// The invariants that every pass must keep, as far as a graph's form shows them. That independent points never meet is
// not among them: its proof may not survive a rewrite of the subscripts, and a graph that was saved must load.

#include <memlet/analysis/usage.hpp>
#include <memlet/graph/graph.hpp>

#include <string_view>

namespace memlet::detail {

constexpr bool has_known_memlets(const graph& g, const node& user) {
    const auto is_known = [&](int memlet) { return memlet >= 0 && memlet < g.memlets.size(); };
    for (const instruction& entry : user.body)
        if (entry.kind == instruction_kind::read && !is_known(entry.code)) return false;
    for (const int memlet : user.outputs())
        if (!is_known(memlet)) return false;
    return true;
}

constexpr std::string_view verify_memlet(const graph& g, const node& user, int memlet) {
    const memlet_entry& entry = g.memlets[memlet];
    if (entry.array < 0 || entry.array >= g.arrays.size()) return "a memlet names an array that does not exist";
    if (entry.subscripts.size != g.arrays[entry.array].rank()) return "a memlet has the wrong number of subscripts";
    if ((entry.axes & ~user.all_axes()) != 0) return "a memlet uses an axis that its node lacks";
    if (g.arrays[entry.array].where == storage::tile && user.tiled_axes.size == 0)
        return "a tile is used outside a group";
    return {};
}

constexpr std::string_view verify_operation(const graph& g, const tasklet& body, int position) {
    const instruction& entry = body[position];
    if (entry.code < 0 || entry.code >= ops::code_of_user_function(g.extensions.size(), 1))
        return "a step names an operation that does not exist";
    const ops::description& about = ops::about(entry.code);
    ops::typed operands[3];
    for (int n = 0; n < 3; ++n) {
        if ((entry.operands[n] != none) != (n < about.arity)) return "a step has the wrong number of operands";
        if (entry.operands[n] >= position) return "a step uses one that does not precede it";
        if (n < about.arity) operands[n] = {body[entry.operands[n]].type, false};
        if (n < about.arity && body[entry.operands[n]].is_operand_list() &&
            (n > 0 || about.typing != ops::rule::declared))
            return "a list of operands is used as a value";
    }
    int listed = 1;
    for (int at = position; body[at].is_operand_list(); at = body[at].operands[0]) ++listed;
    if (listed > ops::max_function_operands) return "a step has the wrong number of operands";
    if (about.typing == ops::rule::conversion || about.typing == ops::rule::declared) return {};
    ops::signature expected = ops::signature_of(about.typing, operands, about.arity);
    if (const dtype own = operands[about.arity - 1].type;
        ops::is_narrow_lane(own) && expected.computed == dtype::int32) {
        expected.computed = own;
        if (expected.result.type == dtype::int32) expected.result.type = own;
    }
    for (int n = 0; n < about.arity; ++n) {
        const bool is_condition = about.typing == ops::rule::selection && n == 0;
        if (operands[n].type != (is_condition ? dtype::boolean : expected.computed))
            return "an operand has the wrong type";
    }
    return entry.type == expected.result.type && ops::covers(about.defined, expected.computed)
               ? ""
               : "a step has the wrong type";
}

constexpr std::string_view verify_write(const graph& g, const node& user, int position, const list<bool>& defined) {
    const instruction& entry = user.body[position];
    if (!user.writes_in_tasklet || user.kind != node_kind::map) return "a node hides a write";
    if (const std::string_view violation = verify_memlet(g, user, entry.code); !violation.empty()) return violation;
    const array& target = g.arrays[g.array_of(entry.code)];
    if (target.where == storage::argument && !target.written) return "a read-only argument is written";
    const bool is_position = ops::finds_position(entry.combiner);
    if (is_position && (!is_single(user.reduced) || user.accumulates || target.type != dtype::int64 ||
                        !ops::has_an_extreme(entry.type)))
        return "a position is sought that is not defined";
    const bool widens = is_position || (entry.combiner == ops::code<ops::add> && entry.type < target.type &&
                                        target.type <= dtype::uint64);
    if (entry.type != user.body[entry.operands[0]].type || (entry.type != target.type && !widens))
        return "a write has the wrong type";
    if (entry.combiner == none) return {};
    if (user.accumulates && !defined[g.array_of(entry.code)])
        return "a node accumulates into an array that holds nothing";
    return user.combiner != none && (g.memlets[entry.code].axes & user.reduced) == 0
               ? ""
               : "a write mentions a reduced axis";
}

constexpr std::string_view verify_tasklet(const graph& g, const node& user, const list<bool>& defined) {
    if (user.body.empty()) return "a tasklet is empty";
    if (user.body.back().is_operand_list()) return "a list of operands is used as a value";
    for (int n = 0; n < user.body.size(); ++n) {
        const instruction& entry = user.body[n];
        if ((entry.axes & ~user.all_axes()) != 0) return "a step uses an axis that its node lacks";
        const std::string_view violation = entry.kind == instruction_kind::apply   ? verify_operation(g, user.body, n)
                                           : entry.kind == instruction_kind::read  ? verify_memlet(g, user, entry.code)
                                           : entry.kind == instruction_kind::write ? verify_write(g, user, n, defined)
                                                                                   : "";
        if (!violation.empty()) return violation;
        if (entry.kind != instruction_kind::read) continue;
        if (!defined[g.array_of(entry.code)] && entry.value.is(0)) return "an array is read before it is written";
        if (entry.type != g.arrays[g.array_of(entry.code)].type) return "a read has the wrong type";
    }
    return {};
}

constexpr std::string_view verify_further_outputs(const graph& g, const node& user) {
    if (user.kind != node_kind::library) return {};
    for (const int memlet : user.as_library().more_writes) {
        if (const std::string_view violation = verify_memlet(g, user, memlet); !violation.empty()) return violation;
        int writes = 0;
        for (const node& other : g.nodes)
            for (const int written : other.outputs()) writes += g.array_of(written) == g.array_of(memlet) ? 1 : 0;
        if (writes != 1 || g.arrays[g.array_of(memlet)].where != storage::transient || !is_permutation(g, memlet))
            return "a further output is not a transient of its own";
    }
    return {};
}

constexpr std::string_view verify_node(graph& g, const node& user, const list<bool>& defined) {
    for (int axis = 0; axis < user.counts.size; ++axis)
        if ((g.symbols.variables(user.counts[axis]) & ~first_bits(axis)) != 0)
            return "a count depends on an inner axis";
    if (const std::string_view violation = verify_memlet(g, user, user.write); !violation.empty()) return violation;
    if (const std::string_view violation = verify_further_outputs(g, user); !violation.empty()) return violation;
    if (const std::string_view violation = verify_tasklet(g, user, defined); !violation.empty()) return violation;

    const array& target = g.arrays[g.target_of(user)];
    if (target.where == storage::argument && !target.written) return "a read-only argument is written";
    const instruction& last = user.body.back();
    if (user.writes_in_tasklet &&
        (last.kind != instruction_kind::write || last.code != user.write || last.combiner != user.combiner))
        return "a tasklet does not end with its map's write";
    if (user.kind == node_kind::map && !user.writes_in_tasklet && last.type != target.type)
        return "a write has the wrong type";
    if (user.accumulates && !defined[g.target_of(user)]) return "a node accumulates into an array that holds nothing";
    if (ops::finds_position(user.combiner) && !user.writes_in_tasklet) return "a position is sought outside a tasklet";
    if (user.has_effects &&
        (user.kind != node_kind::library || user.placed != placement::call || user.tiled_axes.size > 0))
        return "a node with effects does not run by itself in each call";
    if (user.reduced != 0 && user.combiner == none) return "reduced axes have no combiner";
    if ((g.memlets[user.write].axes & user.reduced) != 0) return "a write mentions a reduced axis";
    const bool has_term = user.shares_ordered_axes() && user.as_map().shared_as != ordering::last_wins;
    if (has_term && user.as_map().term != user.body.back().operands[0] &&
        user.as_map().term != user.body.back().operands[1])
        return "a shared map has lost its term";

    bit_set seen = 0;
    for (const int axis : user.loop_order) {
        if ((g.symbols.variables(user.counts[axis]) & ~seen) != 0) return "a loop stands outside one that bounds it";
        seen |= bit(axis);
    }
    return user.loop_order.size == 0 || seen == user.all_axes() ? "" : "the loop order omits an axis";
}

constexpr std::string_view verify_group(const graph& g, int position) {
    const node& group = g.nodes[position];
    if (group.members() < 1 || position + group.members() >= g.nodes.size())
        return "a group has the wrong number of members";
    for (int n = position + 1; n <= position + group.members(); ++n) {
        const node& member = g.nodes[n];
        if (!member.writes() || member.tiled_axes.size != group.counts.size) return "a member does not fit its group";
        for (int axis = 0; axis < group.counts.size; ++axis) {
            bool is_needed_early = group.counts.size > 1;
            for (int other = position + 1; other <= position + group.members(); ++other)
                is_needed_early =
                    is_needed_early || (other != n && (reads(g, g.nodes[other], g.target_of(member)) ||
                                                       g.target_of(g.nodes[other]) == g.target_of(member)));
            if (has(member.ordered | (is_needed_early || member.writes_in_tasklet ? member.reduced : 0),
                    member.tiled_axes[axis]))
                return "a group tiles a dependent axis";
            if (member.has_halos() && g.arrays[g.target_of(member)].where != storage::tile)
                return "tiles that overlap write one array";
            if (!member.has_halos() && member.counts[member.tiled_axes[axis]] != group.counts[axis])
                return "a member's count is not its group's";
        }
    }
    return {};
}

/// `counters` are those of the loops around the node.
constexpr std::string_view verify_affines(const graph& g, const node& user, bit_set counters,
                                          const list<bool>& defined) {
    if ((context_of(g, user) & (has_datum | (any_counter & ~counters))) != 0) return "a form uses what is not in scope";
    if (user.is_scope() && (user.counts.size != 1 || g.symbols.variables(user.counts[0]) != 0))
        return "a scope has the wrong counts";
    if (user.kind == node_kind::loop && has(counters, user.counter())) return "nested loops share a counter";
    std::string_view violation;
    for_each_load(g, user, [&](const atom& loaded) {
        if (!defined[loaded.tag] && user.kind != node_kind::repeat)
            violation = "an array is loaded before it is written";
        if (!g.arrays[loaded.tag].is_loaded) violation = "an array hides that it is loaded";
    });
    return violation;
}

/// Checks the nodes from `begin` up to `end`, which stand at `depth`. What they define ends with them.
constexpr std::string_view verify_block(graph& g, int begin, int end, int depth, bit_set counters, list<bool>& defined,
                                        int& culprit) {
    for (int n = begin; n < end; ++n) {
        const node& entry = g.nodes[culprit = n];
        if (entry.kind == node_kind::removed) return "a removed node remains";
        if (entry.kind == node_kind::barrier && (entry.placed != placement::resident || entry.counts.size > 0))
            return "a barrier has axes, or stands outside a persistent kernel";
        if (entry.depth != depth) return "a node has the wrong depth";
        std::string_view violation = verify_affines(g, entry, counters, defined);
        if (violation.empty() && entry.kind == node_kind::group) violation = verify_group(g, n);
        if (violation.empty() && entry.writes()) violation = verify_node(g, entry, defined);
        for (int inner = n + 1; entry.is_parallel_loop() && inner < end_of(g, n); ++inner)
            if (g.nodes[inner].has_effects) violation = "a parallel loop holds a node with effects";
        if (violation.empty() && entry.is_scope()) {
            list<bool> inside = defined;
            const bit_set own = entry.kind == node_kind::loop ? bit(entry.counter()) : 0;
            violation = verify_block(g, n + 1, end_of(g, n), depth + 1, counters | own, inside, culprit);
            // The call makes its results, so they outlast the loop over tiles that writes them.
            for (int id = 0; id < inside.size(); ++id)
                if (g.arrays[id].where == storage::result) defined[id] = inside[id];
            n = end_of(g, n) - 1;
        }
        if (!violation.empty()) return violation;
        for (const int memlet : entry.outputs()) defined[g.array_of(memlet)] = true;
    }
    return {};
}

/// The first broken invariant, or an empty string. `culprit` is then its node, or `none`.
constexpr std::string_view verify_graph(graph& g, int& culprit) {
    list<bool> defined(g.arrays.size());
    for (int id = 0; id < g.arrays.size(); ++id)
        defined[id] = g.arrays[id].where == storage::argument || g.arrays[id].where == storage::table;
    // First, since a group looks at its members.
    for (culprit = 0; culprit < g.nodes.size(); ++culprit)
        if (!has_known_memlets(g, g.nodes[culprit])) return "a node names a memlet that does not exist";
    if (const std::string_view violation = verify_block(g, 0, g.nodes.size(), 0, 0, defined, culprit);
        !violation.empty())
        return violation;
    culprit = none;
    bit_set context = 0;
    for (check condition : g.checks)
        for_each_affine(condition, [&](affine expr) { context |= g.symbols.context(expr); });
    if (context != 0) return "a check before the call uses a counter or data";
    for (int id = 0; id < g.arrays.size(); ++id)
        if (g.arrays[id].where == storage::result && !defined[id]) return "a result is never written";
    return {};
}

} // namespace memlet::detail
