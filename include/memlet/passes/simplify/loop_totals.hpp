#pragma once

// A loop that could not become a map may still only add to an element of `float` or of a half type, which would stop
// counting. It adds to a total in double instead.
//
//     loop r: when x(r) > 0: y(0) += x(r)      t = 0; loop r: when x(r) > 0: t += x(r); y(0) += t

#include <memlet/analysis/scattered_sums.hpp>
#include <memlet/passes/schedule/scatters.hpp>
#include <memlet/passes/schedule/totals.hpp>
#include <memlet/transform/edit.hpp>

#include <utility>

namespace memlet::detail::passes {

class loop_totals {
public:
    constexpr loop_totals(graph& g, int loop)
        : g_(g), loop_(loop), body_(body_of(g, loop)), depth_(g.nodes[loop].depth) {}

    /// Returns whether an array has got totals.
    constexpr bool add_for(int array) {
        const bit_set varying = counters_in(g_, {loop_, body_.end}) | reads_data | may_throw;
        int first = none;
        bool is_one_element = true;
        bool may_repeat = false;
        for (int n = body_.begin; n < body_.end; ++n) {
            const node& user = g_.nodes[n];
            if (!user.writes() || g_.target_of(user) != array) {
                if (reads(g_, user, array)) return false;
                continue;
            }
            if (!only_adds(user)) return false;
            if (first == none) first = n;
            is_one_element = is_one_element && user.write == g_.nodes[first].write &&
                             (g_.memlets[user.write].context & varying) == 0;
            may_repeat = may_repeat || !moves_on(user.write, varying);
        }
        // Totals for a whole array are made only once for a call.
        if (!may_repeat || (!is_one_element && (depth_ > 0 || g_.is_sized_late(array)))) return false;
        install(array, g_.nodes[first].write, is_one_element);
        return true;
    }

private:
    /// Whether a node adds a term or a sum to a single element.
    constexpr bool only_adds(const node& user) const {
        if (user.kind != node_kind::map || g_.memlets[user.write].axes != 0 || user.ordered != 0) return false;
        if (!user.accumulates) return sum_in(g_, user).combiner != none;
        for (const instruction& entry : user.body)
            if (entry.kind == instruction_kind::read && g_.array_of(entry.code) == g_.target_of(user)) return false;
        return user.combiner == ops::code<ops::add>;
    }

    /// Whether each iteration writes another element.
    constexpr bool moves_on(int memlet, bit_set varying) const {
        const node& loop = g_.nodes[loop_];
        for (const affine& subscript : g_.memlets[memlet].subscripts)
            if (loop.kind == node_kind::loop &&
                growth_per_iteration(g_.symbols, subscript, loop.counter(), varying) != 0)
                return true;
        return false;
    }

    constexpr node map_at(int depth, int line, const loop_counts& counts, int write, tasklet&& body) const {
        node map;
        map.line = line, map.depth = depth, map.counts = counts, map.write = write, map.body = std::move(body);
        return map;
    }

    constexpr void install(int array, int element, bool is_one_element) {
        const dtype type = g_.arrays[array].type;
        const dtype wide = ops::weak_form(kind_of(type)).type;
        const int line = g_.nodes[loop_].line;
        loop_counts box;
        for (int axis = 0; axis < g_.arrays[array].rank() && !is_one_element; ++axis)
            box.push(g_.arrays[array].extents[axis]);
        const int totals = add_transient(g_, wide, box, first_bits(box.size));
        const int target = is_one_element ? element : g_.memlet_at(array, coordinates(g_.memlets[totals].subscripts));
        tasklet_builder builder(g_);
        list<node> nodes;
        nodes.push(map_at(depth_, line, box, totals,
                          builder.finish(identity_instruction(builder, ops::code<ops::add>, wide))));
        for (int n = loop_; n < body_.end; ++n) {
            node user = g_.nodes[n];
            if (user.writes() && g_.target_of(user) == array) {
                const int total =
                    is_one_element ? totals
                                   : g_.memlet_at(g_.array_of(totals), coordinates(g_.memlets[user.write].subscripts));
                if (user.accumulates) {
                    user.accumulates = false;
                    user.write = add_transient(g_, type, {}, 0);
                    nodes.push(user);
                    const int sum =
                        builder.apply<ops::add>(builder.read(total), builder.cast(builder.read(user.write), wide));
                    user = map_at(user.depth, user.line, {}, total, builder.finish(sum));
                } else {
                    redirect_update(g_, user, total);
                }
            }
            nodes.push(std::move(user));
        }
        // An element that nothing was added to need not exist.
        const bool is_guarded = is_one_element && g_.arrays[array].rank() > 0;
        if (is_guarded) {
            const int has_terms = add_transient(g_, dtype::boolean, {}, 0);
            nodes.push(map_at(depth_, line, {}, has_terms,
                              builder.finish(builder.cast(builder.read(totals), dtype::boolean))));
            nodes.push(scope_node(node_kind::branch, g_.symbols.differs(g_.load(has_terms), {}), depth_, line));
        }
        const int sum = builder.apply<ops::add>(builder.cast(builder.read(target), wide), builder.read(totals));
        nodes.push(map_at(depth_ + (is_guarded ? 1 : 0), line, box, target, builder.finish(builder.cast(sum, type))));
        splice(g_, loop_, body_.end, nodes);
    }

    graph& g_;
    int loop_;
    node_range body_;
    int depth_;
};

/// Outer loops go first, so that a total lasts as long as it can.
constexpr void give_loops_totals(graph& g) {
    for (int position = 0; position < g.nodes.size(); ++position) {
        const node& loop = g.nodes[position];
        if (loop.kind != node_kind::loop && loop.kind != node_kind::repeat) continue;
        const node_range body = body_of(g, position);
        list<int> tried;
        for (int n = body.begin; n < body.end; ++n) {
            if (!g.nodes[n].writes() || g.memlets[g.nodes[n].write].axes != 0) continue;
            const int target = g.target_of(g.nodes[n]);
            const dtype type = g.arrays[target].type;
            if (kind_of(type) < number_kind::real || plain_terms_in(type) == 0 || tried.contains(target)) continue;
            tried.push(target);
            // The loop is then one place further on, and is looked at again.
            if (loop_totals(g, position).add_for(target)) break;
        }
    }
}

} // namespace memlet::detail::passes
