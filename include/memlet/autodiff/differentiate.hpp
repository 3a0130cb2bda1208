#pragma once

// Adds the derivatives that a program asks for to its graph, before any pass.

#include <memlet/autodiff/forward.hpp>
#include <memlet/autodiff/normalise.hpp>
#include <memlet/autodiff/reverse.hpp>
#include <memlet/lang/program.hpp>

#include <utility>

namespace memlet::detail::autodiff {

constexpr void derive(graph& g, const derivative& wanted, int own_arrays, std::int64_t budget) {
    if (g.diagnosed.kind == diagnostic_kind::none) normalise(g, wanted, own_arrays);
    if (g.diagnosed.kind != diagnostic_kind::none) return;
    if (!wanted.is_forward) return reverse_sweep(g, wanted, budget).run();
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
            const bool is_mark = step.is(ops::marks::stop) || step.is(ops::marks::attach);
            ids[n] = is_mark ? ids[step.operands[0]] : builder.copy(step, ids, {});
            if (is_mark && step.is_rounded) builder.keep_rounded(ids[n]);
        }
        builder.install(entry, ids);
    }
    sweep_removed_nodes(g);
}

/// Tracing copies an input to tell it from other uses of its array. No pass would see through that from inside a loop.
constexpr void read_original(graph& g, int input) {
    const list<usage> uses = usage_of_arrays(g);
    if (uses[input].writers.size() != 1) return;
    const int position = uses[input].writers[0];
    const node copy = g.nodes[position];
    if (!is_copy(copy) || !spans_array(g, copy.write, copy.counts) || !spans_array(g, copy.body[0].code, copy.counts) ||
        g.memlets[copy.body[0].code].subscripts != g.memlets[copy.write].subscripts)
        return;
    const int original = g.array_of(copy.body[0].code);
    int last = position;
    for (const int reader : uses[input].readers) last = reader > last ? reader : last;
    while (last + 1 < g.nodes.size() && g.nodes[last + 1].depth > copy.depth) ++last;
    for (const int writer : uses[original].writers)
        if (writer > position && writer <= last) return;
    if (g.arrays[original].by_value) return;
    array_renaming renaming;
    renaming.add(input, original);
    g.arrays[original].is_padded = g.arrays[original].is_padded || g.arrays[input].is_padded;
    for (const int reader : uses[input].readers) g.nodes[reader] = rewritten(g, g.nodes[reader], {}, renaming);
    g.nodes[position].kind = node_kind::removed;
    sweep_removed_nodes(g);
}

constexpr void differentiate(graph& g, const program& code) {
    for (const derivative& wanted : code.derivatives) derive(g, wanted, code.arrays.size(), code.asked.tape_bytes);
    if (g.diagnosed.kind != diagnostic_kind::none) return;
    remove_marks(g);
    for (const derivative& wanted : code.derivatives)
        for (const int input : wanted.inputs) read_original(g, input);
}

} // namespace memlet::detail::autodiff
