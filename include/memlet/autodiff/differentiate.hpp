#pragma once

// Adds the derivatives that a program asks for to its graph, before any pass.

#include <memlet/autodiff/forward.hpp>
#include <memlet/autodiff/normalise.hpp>
#include <memlet/autodiff/reverse.hpp>
#include <memlet/autodiff/shifted_reads.hpp>
#include <memlet/transform/guarded_term.hpp>

#include <utility>

namespace memlet::detail::autodiff {

constexpr void derive(graph& g, const derivative& wanted, int own_arrays, std::int64_t budget) {
    if (g.diagnosed.kind == diagnostic_kind::none) normalise(g, wanted, own_arrays);
    if (g.diagnosed.kind != diagnostic_kind::none) return;
    if (!wanted.is_forward) {
        separate_shifted_reads(g, wanted);
        reverse_sweep(g, wanted, budget).run();
        return expand_where_data_decides(g);
    }
    const node_range region = region_of(g, wanted);
    forward_sweep sweep(g, region, wanted);
    install(g, region, wanted, std::move(sweep.nodes));
    for (const derivative& rule : sweep.transposed_rules) derive(g, rule, g.arrays.size(), budget);
}

constexpr void remove_marks(graph& g) {
    for (int position = 0; position < g.nodes.size(); ++position) {
        for (int n = opens_rule(g.nodes, position) ? end_of(g, position) - 1 : none; n >= position; --n)
            g.nodes[n].kind = node_kind::removed;
        node& entry = g.nodes[position];
        bool has_marks = false;
        for (const instruction& step : entry.body)
            has_marks = has_marks || (step.kind == instruction_kind::apply && step.code >= ops::marks::stop);
        if (!has_marks || entry.kind == node_kind::removed) continue;
        tasklet_builder builder(g);
        list<int> ids(entry.body.size());
        for (int n = 0; n < ids.size(); ++n) {
            instruction step = entry.body[n];
            if (step.is(ops::marks::at_least) || step.is(ops::marks::at_most)) {
                step.code = step.code == ops::marks::at_least ? ops::code<ops::max> : ops::code<ops::min>;
                step.is_rounded = false;
            }
            if (step.is(ops::marks::guarded_product)) {
                const int seed = ids[step.operands[0]];
                ids[n] = with_guard(builder, seed, builder.apply<ops::multiply>(seed, ids[step.operands[1]]));
                continue;
            }
            const bool is_mark = step.is(ops::marks::stop) || step.is(ops::marks::attach);
            ids[n] = is_mark ? ids[step.operands[0]] : builder.copy(step, ids, {});
            if (is_mark && step.is_rounded) builder.keep_rounded(ids[n]);
        }
        builder.install(entry, ids);
    }
    sweep_removed_nodes(g);
}

/// The array that the node at `position` copies whole, if that stays as it is while the copy is read; else `none`.
constexpr int lasting_original(const graph& g, const list<usage>& uses, int position) {
    const node& copy = g.nodes[position];
    if (!is_copy(copy) || !spans_array(g, copy.write, copy.counts) || !spans_array(g, copy.body[0].code, copy.counts) ||
        g.memlets[copy.body[0].code].subscripts != g.memlets[copy.write].subscripts)
        return none;
    const int original = g.array_of(copy.body[0].code);
    int last = position;
    for (const int reader : uses[g.target_of(copy)].readers) last = reader > last ? reader : last;
    while (last + 1 < g.nodes.size() && g.nodes[last + 1].depth > copy.depth) ++last;
    for (const int writer : uses[original].writers)
        if (writer > position && writer <= last) return none;
    return g.arrays[original].by_value ? none : original;
}

/// Tracing copies an input to tell it from other uses of its array. No pass would see through that from inside a loop.
/// Inner derivatives come first, since their inputs may be copies of an outer one's.
constexpr void read_originals(graph& g, const list<int>& inputs) {
    list<usage> uses = usage_of_arrays(g);
    for (const int input : inputs) {
        const int original = uses[input].writers.size() == 1 ? lasting_original(g, uses, uses[input].writers[0]) : none;
        if (original == none) continue;
        g.arrays[original].is_padded = g.arrays[original].is_padded || g.arrays[input].is_padded;
        for (const int reader : uses[input].readers) {
            for (instruction& entry : g.nodes[reader].body)
                if (entry.kind == instruction_kind::read && g.array_of(entry.code) == input)
                    entry.code = in_array(g, entry.code, original);
            // Two reads may have become the same.
            if (uses[original].readers.contains(reader)) g.nodes[reader] = rewritten(g, g.nodes[reader], {}, stay);
            uses[original].readers.push_unique(reader);
        }
        remove_node(g, uses, uses[input].writers[0]);
    }
    sweep_removed_nodes(g);
}

/// A `differentiation::step`.
constexpr void differentiate(graph& g) {
    derivative wanted;
    for (const derivative_entry& entry : g.derivatives) {
        if (entry.number != g.differentiating.done) continue;
        wanted.is_forward = entry.is_forward, wanted.is_nested = entry.is_nested;
        wanted.arrays(entry.part).push(entry.array);
    }
    ++g.differentiating.done;
    if (!wanted.derivatives.empty()) {
        derive(g, wanted, g.differentiating.own_arrays, g.differentiating.tape_bytes);
        if (g.symbols.checked.overflowed) refuse(g, diagnostic_kind::size_overflow, 0);
        if (g.diagnosed.kind == diagnostic_kind::none) return;
        graph empty;
        empty.diagnosed = g.diagnosed;
        g = std::move(empty);
        return;
    }
    remove_marks(g);
    list<int> inputs;
    for (const derivative_entry& entry : g.derivatives)
        if (entry.part == derivative_part::input) inputs.push(entry.array);
    read_originals(g, inputs);
    g.derivatives = {}, g.differentiating = {};
}

} // namespace memlet::detail::autodiff
