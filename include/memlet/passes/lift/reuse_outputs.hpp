#pragma once

// A GEMM whose result is only transformed element by element writes straight to the final destination, and the
// transformation then runs in place: a dense layer with bias and activation needs no transient.

#include <memlet/analysis/usage.hpp>
#include <memlet/library/conv/node.hpp>
#include <memlet/library/operands.hpp>
#include <memlet/transform/edit.hpp>

#include <utility>

namespace memlet::detail::passes {

constexpr node reading_in_place(graph& g, const node& consumer, int read) {
    const substitution unchanged;
    tasklet_builder builder(g);
    list<int> ids;
    for (const instruction& entry : consumer.body)
        ids.push(entry.kind == instruction_kind::read && entry.code == read ? builder.read(consumer.write)
                                                                            : builder.copy(entry, ids, unchanged));
    node result{consumer, {}};
    builder.install(result, ids);
    return result;
}

constexpr int reuse_outputs(graph& g) {
    const list<usage> uses = usage_of_arrays(g);
    // Each entry is a GEMM that moves to just before the node at the same position.
    list<redirected_producer> moved(g.nodes.size());
    int changes = 0;
    for (int position = 0; position < g.nodes.size(); ++position) {
        const node& consumer = g.nodes[position];
        if (!consumer.is_plain_map() || !library::can_address(g, consumer.write) ||
            reads(g, consumer, g.target_of(consumer)))
            continue;
        for (const instruction& entry : consumer.body) {
            const int source =
                entry.kind == instruction_kind::read ? sole_producer(g, uses, g.array_of(entry.code)) : none;
            if (source == none || g.nodes[source].kind != node_kind::library || library::conv::is(g.nodes[source]))
                continue;
            moved[position] = redirect_producer(g, uses, position, entry.code);
            if (moved[position].position == none) continue;
            g.nodes[source].kind = node_kind::removed;
            g.nodes[position] = reading_in_place(g, consumer, entry.code);
            ++changes;
            break;
        }
    }
    if (changes == 0) return 0;
    list<node> nodes;
    for (int position = 0; position < g.nodes.size(); ++position) {
        if (moved[position].position != none) nodes.push(std::move(moved[position].writer));
        if (g.nodes[position].kind != node_kind::removed) nodes.push(std::move(g.nodes[position]));
    }
    g.nodes = std::move(nodes);
    return changes;
}

} // namespace memlet::detail::passes
