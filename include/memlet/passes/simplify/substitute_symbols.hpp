#pragma once

// Puts constants in the place of symbols: 0 for the counter of a loop that runs once, and its value for an integer
// local that is never assigned to. Scopes that are known to run once, or never, go, and so do the limits that
// a subscript cannot reach.

#include <memlet/analysis/affine_integers.hpp>
#include <memlet/analysis/dependence.hpp>
#include <memlet/transform/edit.hpp>
#include <memlet/transform/simplify_subscripts.hpp>

namespace memlet::detail::passes {

/// Replaces each affine expression in `range`, and in the extents of what is written there.
template <class FormFor>
constexpr void replace_affines(graph& g, node_range range, bit_set within, const FormFor& expr_for) {
    for (int n = range.begin; n < range.end; ++n) {
        if ((context_of(g, g.nodes[n]) & within) == 0) continue;
        g.nodes[n] = with_affines(g, g.nodes[n], expr_for, stay);
        for (const int memlet : g.nodes[n].outputs())
            for (affine& extent : g.arrays[g.array_of(memlet)].extents) extent = expr_for(extent);
    }
}

/// What the one writer of an integer puts there, if that is an affine expression.
constexpr bound value_written(graph& g, const node& writer, const list<bound>& known) {
    if (!writer.is_plain_map() || writer.counts.size != 0) return {};
    list<affine> exprs;
    for (const instruction& entry : writer.body) {
        bound expr{entry.value, (g.symbols.context(entry.value) & ~any_counter) == 0};
        if (entry.kind == instruction_kind::read) expr = known[g.array_of(entry.code)];
        if (entry.kind == instruction_kind::apply) {
            affine operands[3];
            for (int n = 0; n < 3 && entry.operands[n] != none; ++n) operands[n] = exprs[entry.operands[n]];
            // Values wrap where affine expressions overflow, so only constant results are taken.
            const checked_arithmetic before = g.symbols.checked;
            expr = affine_of_operation(g.symbols, entry.code, operands[0], operands[1], operands[2]);
            if (entry.type == dtype::boolean) expr.value = g.symbols.differs(expr.value, {});
            expr.known = expr.known && !g.symbols.checked.overflowed && expr.value.is_constant();
            g.symbols.checked = before;
        }
        if (!expr.known || (entry.type != dtype::int64 && entry.type != dtype::boolean)) return {};
        exprs.push(expr.value);
    }
    return {exprs.back(), true};
}

constexpr int substitute_integers(graph& g) {
    const list<usage> uses = usage_of_arrays(g);
    list<bound> known(g.arrays.size());
    int changes = 0;
    for (const node& entry : g.nodes) {
        if (!entry.writes()) continue;
        const int id = g.target_of(entry);
        if (g.arrays[id].where != storage::transient || g.arrays[id].rank() != 0 || uses[id].writers.size() != 1)
            continue;
        known[id] = value_written(g, entry, known);
        changes += known[id].known && g.arrays[id].is_loaded ? 1 : 0;
    }
    if (changes == 0) return 0;
    replace_affines(g, {0, g.nodes.size()}, reads_data, [&](affine expr) {
        return g.symbols.replace_atoms(expr, atom_kind::load, reads_data, [&](const atom& loaded) {
            return known[loaded.tag].known ? known[loaded.tag].value : g.symbols.rebuilt(loaded, loaded.a, loaded.b);
        });
    });
    for (int id = 0; id < g.arrays.size(); ++id) g.arrays[id].is_loaded = g.arrays[id].is_loaded && !known[id].known;
    return changes;
}

constexpr int substitute_symbols(graph& g) {
    int changes = g.has_context() ? substitute_integers(g) : 0;
    for (int position = 0; position < g.nodes.size(); ++position) {
        const node& scope = g.nodes[position];
        if (!scope.is_scope() || !scope.counts[0].is_constant()) continue;
        const bool repeats = scope.kind == node_kind::repeat;
        const std::int64_t iterations = scope.counts[0].constant;
        if (iterations > (repeats ? 0 : 1)) continue;
        const node_range body = body_of(g, position);
        if (scope.kind == node_kind::loop) {
            substitution first_iteration;
            first_iteration.bind_counter(scope.counter(), {});
            replace_affines(g, body, bit(scope.counter()),
                            [&](affine expr) { return g.symbols.substitute(expr, first_iteration); });
        }
        for (int n = body.begin; n < body.end; ++n) {
            --g.nodes[n].depth;
            if (!repeats && iterations < 1) g.nodes[n].kind = node_kind::removed;
        }
        g.nodes[position].kind = node_kind::removed;
        ++changes;
    }
    sweep_removed_nodes(g);
    for (node& entry : g.nodes) changes += simplify_subscripts(g, entry) ? 1 : 0;
    return changes;
}

} // namespace memlet::detail::passes
