#pragma once

// Map-reduce fusion: a map that feeds a reduction becomes its combining write, with no transient between them; and a
// reduction that is only combined into its destination, as in `y += sum(...)`, accumulates there directly.

#include <memlet/passes/simplify/inlining.hpp>
#include <memlet/transform/edit.hpp>

namespace memlet::detail::passes {

constexpr bool accumulate_in_place(graph& g, list<usage>& uses, int position) {
    const node& update = g.nodes[position];
    if (!update.is_plain_map() || update.body.size() != 3) return false;
    const instruction& first = update.body[0];
    const instruction& second = update.body[1];
    if (first.kind != instruction_kind::read || second.kind != instruction_kind::read) return false;
    if ((first.code == update.write) == (second.code == update.write)) return false;
    redirected_producer producer =
        redirect_producer(g, uses, position, first.code == update.write ? second.code : first.code);
    if (producer.position == none || !producer.writer.is_reduction() || !update.body[2].is(producer.writer.combiner))
        return false;
    producer.writer.accumulates = true;
    replace_consumer(g, uses, position, producer);
    return true;
}

constexpr int fuse_reductions(graph& g) {
    int changes = inline_producers(g, reader_kinds::with_reductions);
    list<usage> uses = usage_of_arrays(g);
    for (int position = 0; position < g.nodes.size(); ++position)
        changes += accumulate_in_place(g, uses, position) ? 1 : 0;
    sweep_removed_nodes(g);
    return changes;
}

} // namespace memlet::detail::passes
