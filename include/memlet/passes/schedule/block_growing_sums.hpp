#pragma once

// In a substitution or a factorisation, each iteration sums over one more term than the last, and waits for its result.
// But all terms except the newest few are known some iterations ahead. So the iterations go in blocks: one map sums the
// old terms for a whole block, sharing inputs and threads, and each iteration adds only those that its own block has
// made.

#include <memlet/analysis/conflicts.hpp>
#include <memlet/analysis/dependence.hpp>
#include <memlet/transform/edit.hpp>
#include <memlet/transform/split.hpp>

#include <cstdint>
#include <initializer_list>
#include <utility>

namespace memlet::detail::passes {

inline constexpr std::int64_t iterations_per_block = 8;
/// The newest terms are computed one at a time.
inline constexpr int max_cost_of_a_blocked_term = 12;

/// The body of a loop, for the iterations of one block.
class iteration_block {
public:
    constexpr iteration_block(graph& g, int loop, int slot) : g_(g), symbols_(g.symbols), loop_(loop) {
        const node& old = g.nodes[loop];
        const affine blocks = tiles_in(symbols_, old.counts[0], {iterations_per_block});
        first_ = symbols_.scale(symbols_.counter(slot, blocks), iterations_per_block);
        const affine length = symbols_.min({iterations_per_block}, symbols_.subtract(old.counts[0], first_));
        iteration_ = symbols_.counter(old.counter(), length);
        outer_ = scope_node(node_kind::loop, blocks, old.depth, old.line, slot);
        inner_ = scope_node(node_kind::loop, length, old.depth + 1, old.line, old.counter());
        to_block_.bind_counter(old.counter(), symbols_.add(first_, iteration_));
        for (int n = loop + 1; n < end_of(g, loop); ++n)
            ++body_[body_.push(rewritten(g, g.nodes[n], to_block_, stay))].depth;
    }

    /// Splits the sum at `position`, if its first or its last terms are old.
    constexpr bool split_sum(const list<usage>& uses, int position) {
        for (const bool old_come_first : {true, false}) {
            node ahead = old_terms(g_.nodes[position], old_come_first);
            if (!is_known_ahead(uses, ahead)) continue;
            install(uses, position, old_come_first, ahead);
            return true;
        }
        return false;
    }

private:
    constexpr affine old_count(const node& sum) {
        substitution start;
        start.bind_counter(inner_.counter(), first_);
        return symbols_.substitute(sum.counts[0], start);
    }

    /// Over the iterations of the block, and then the terms. It has no target yet.
    constexpr node old_terms(const node& sum, bool come_first) {
        const affine iteration = symbols_.variable(0);
        substitution changes;
        changes.bind_counter(inner_.counter(), symbols_.add(first_, iteration));
        changes.bind(0, symbols_.add(symbols_.variable(1), iteration, come_first ? 0 : 1));
        node ahead = rewritten(g_, sum, changes, stay);
        ahead.counts = {{inner_.counts[0], old_count(sum)}, 2};
        ahead.reduced = bit(1);
        return ahead;
    }

    constexpr bool is_known_ahead(const list<usage>& uses, const node& ahead) {
        const node_range body = body_of(g_, loop_);
        const bit_set varying = bit(inner_.counter()) | counters_in(g_, body);
        for (const int read : reads_of(g_, ahead)) {
            if (starts_in(g_, uses, g_.array_of(read), body)) return false;
            for (const node& writer : body_)
                if (writer.writes() && may_conflict(g_, read, ahead.counts, writer.write, writer.counts, varying))
                    return false;
        }
        return true;
    }

    constexpr void install(const list<usage>& uses, int position, bool old_come_first, node& ahead) {
        const node_range body = body_of(g_, loop_);
        for (int id = 0; id < uses.size(); ++id)
            if (starts_in(g_, uses, id, body))
                for (affine& extent : g_.arrays[id].extents) extent = symbols_.substitute(extent, to_block_);

        const node& sum = body_[position - body.begin];
        const dtype type = sum.body.back().type;
        ahead.write = add_transient(g_, type, {{{iterations_per_block}}, 1}, bit(0));
        substitution skip_old;
        skip_old.bind(0, symbols_.add(symbols_.variable(0), ahead.counts[1], old_come_first ? 1 : 0));
        node newest = rewritten(g_, sum, skip_old, stay);
        newest.counts[0] = iteration_;
        newest.run_as(serially);
        newest.write = add_transient(g_, type, {}, 0);

        node total;
        total.line = sum.line;
        total.depth = sum.depth;
        total.write = sum.write;
        tasklet_builder builder(g_);
        const int old_part = builder.read(g_.memlet_at(g_.target_of(ahead), {{iteration_}, 1}));
        total.body = builder.finish(builder.apply(sum.combiner, type, old_part, builder.read(newest.write)));

        list<node> nodes;
        nodes.push(outer_);
        nodes.push(std::move(ahead));
        nodes.push(inner_);
        for (int n = body.begin; n < body.end; ++n) {
            if (n == position) nodes.push(newest);
            nodes.push(n == position ? total : body_[n - body.begin]);
        }
        splice(g_, loop_, body.end, nodes);
    }

    graph& g_;
    algebra& symbols_;
    int loop_;
    node outer_, inner_;
    affine first_, iteration_;
    substitution to_block_;
    list<node> body_;
};

/// Whether the node at `position` gains one term with each iteration of the loop around it.
constexpr bool is_growing_sum(const graph& g, int position) {
    const node& sum = g.nodes[position];
    if (!sum.is_reduction() || sum.depth == 0 || sum.accumulates || sum.counts.size != 1 || sum.reduced == 0 ||
        (context_of(g, sum) & ~any_counter) != 0 || !g.symbols.is_at_most({}, sum.counts[0]) ||
        arithmetic_cost(sum.body) > max_cost_of_a_blocked_term)
        return false;
    const int loop = parent_of(g, position);
    const node& scope = g.nodes[loop];
    if (scope.kind != node_kind::loop || scope.is_parallel_loop() || scope.has_role(scope_role::time_blocks) ||
        is_small(scope.counts, 2 * iterations_per_block) || (g.symbols.context(scope.counts[0]) & ~any_counter) != 0)
        return false;
    // A check may be what keeps a later iteration's reads in bounds.
    for (int n = loop + 1; n < end_of(g, loop); ++n)
        if (g.nodes[n].kind == node_kind::check) return false;
    return growth_per_iteration(g.symbols, sum.counts[0], scope.counter(), bit(scope.counter())) == 1;
}

constexpr int block_growing_sums(graph& g) {
    int changes = 0;
    for (int position = g.nodes.size() - 1; position > 0; --position) {
        if (!is_growing_sum(g, position)) continue;
        const int loop = parent_of(g, position);
        const bit_set free = any_counter & ~(counters_around(g, position) | counters_in(g, body_of(g, loop)));
        if (free == 0 || !iteration_block(g, loop, lowest(free)).split_sum(usage_of_arrays(g), position)) continue;
        ++changes;
        position = loop;
    }
    return changes;
}

} // namespace memlet::detail::passes
