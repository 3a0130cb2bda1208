#pragma once

// Reverse mode: after the nodes of a kernel comes their mirror image, which carries cotangents from outputs to inputs.

#include <memlet/autodiff/activity.hpp>
#include <memlet/autodiff/adjoints.hpp>
#include <memlet/autodiff/map_terms.hpp>
#include <memlet/autodiff/pairs.hpp>
#include <memlet/autodiff/saved_values.hpp>
#include <memlet/autodiff/scopes.hpp>
#include <memlet/library/gradients.hpp>

#include <cstdint>
#include <utility>

namespace memlet::detail::autodiff {

/// Puts `nodes` in the place of a region and of the zeros in the derivatives after it.
constexpr void install(graph& g, node_range region, const derivative& wanted, list<node> nodes) {
    for (node& entry : nodes) entry.depth += g.nodes[region.end].depth;
    for (int n = region.end; n < g.nodes.size(); ++n)
        if (g.nodes[n].writes() && wanted.derivatives.contains(g.target_of(g.nodes[n])))
            g.nodes[n].kind = node_kind::removed;
    splice(g, region.begin, region.end, nodes);
    sweep_removed_nodes(g);
}

class reverse_sweep {
public:
    constexpr reverse_sweep(graph& g, const derivative& wanted, std::int64_t budget)
        : g_(g), wanted_(wanted), budget_(budget), region_(region_of(g, wanted)), uses_(usage_of_arrays(g)),
          active_(g, region_, wanted), pairs_(g, region_, uses_), saved_(g, region_, uses_), adjoints_(g),
          instead_(region_.end - region_.begin) {}

    constexpr void run() {
        const int line = g_.nodes[region_.end].line;
        for (int n = 0; n < wanted_.outputs.size(); ++n) {
            if (!active_[wanted_.outputs[n]]) continue;
            const box all(g_, wanted_.outputs[n]);
            adjoints_.add(map_of(all.counts, g_.memlet_at(wanted_.outputs[n], all.position),
                                 read_of(g_, g_.memlet_at(wanted_.seeds[n], all.position)), line));
        }
        list<node> nodes = reverse_block(region_);
        for (int n = 0; n < wanted_.inputs.size(); ++n) {
            if (adjoints_.is_zero(wanted_.inputs[n])) {
                adjoints_.nodes.push(zeros_in(g_, wanted_.derivatives[n], line));
            } else {
                const int cotangent = adjoints_.memory_of(wanted_.inputs[n], line);
                adjoints_.nodes.push(copy_of_array(g_, wanted_.derivatives[n], cotangent, line));
            }
        }
        append(nodes, std::move(adjoints_.nodes));
        install(g_, region_, wanted_, std::move(nodes));
    }

private:
    /// Returns the forward nodes.
    constexpr list<node> reverse_block(node_range block) {
        list<int> children;
        for (int n = block.begin; n < block.end; n = end_of(g_, n)) children.push(n);
        for (int k = children.size() - 1; k >= 0; --k) {
            const int position = children[k];
            if (opens_rule(g_.nodes, position))
                apply_rule(position);
            else if (g_.nodes[position].is_scope())
                reverse_scope(position);
            else if (active_.writes_active(g_.nodes[position]))
                reverse_map(position);
        }
        list<node> forward;
        for (const int position : children) {
            append(forward, std::move(saved_.copies_before(position)));
            if (list<node>& other = instead_[position - region_.begin]; !other.empty())
                append(forward, std::move(other));
            else
                append(forward, nodes_in({position, end_of(g_, position)}));
        }
        return forward;
    }

    constexpr list<node> nodes_in(node_range range) const {
        list<node> nodes;
        for (int n = range.begin; n < range.end; ++n)
            nodes[nodes.push(saved_.forward_node(n))].depth -= g_.nodes[range.begin].depth;
        return nodes;
    }

    constexpr void reverse_scope(int position) {
        const node_range body = body_of(g_, position);
        const int line = g_.nodes[position].line;
        list<int> carried;
        bool has_work = false;
        const auto carry = [&](int array) {
            if (active_[array] && !starts_in(g_, uses_, array, body)) carried.push_unique(array);
        };
        for (int n = body.begin; n < body.end; ++n) {
            if (opens_rule(g_.nodes, n))
                n = end_of(g_, n) - 1;
            else if (!active_.writes_active(g_.nodes[n]))
                continue;
            else {
                has_work = true;
                carry(g_.target_of(g_.nodes[n]));
                for_each_input(g_, g_.nodes[n], carry);
            }
        }
        if (!has_work) return;
        if (g_.nodes[position].kind != node_kind::repeat) saved_.keep_loads(position);

        adjoints::outside outside = adjoints_.enter_scope(carried, line);
        const int first_new = g_.arrays.size();
        taped_scope scope;
        scope.scope = g_.nodes[position];
        scope.body.forward = reverse_block(body);
        scope.body.backward = adjoints_.leave_scope(outside, line);
        scope.forward_locals = arrays_written_by(
            g_, scope.body.forward, [&](int id) { return id >= uses_.size() || starts_in(g_, uses_, id, body); });
        scope.backward_locals = arrays_written_by(
            g_, scope.body.backward, [&](int id) { return id >= first_new && !scope.forward_locals.contains(id); });

        surroundings around{list<bool>(uses_.size()), counters_around(g_, position), true, wanted_.is_nested, budget_};
        for (int id = 0; id < uses_.size(); ++id)
            around.changes[id] = !starts_in(g_, uses_, id, body) && saved_.may_change(id, position);
        for (int outer = parent_of(g_, position); region_.holds(outer); outer = parent_of(g_, outer))
            around.is_outermost = around.is_outermost && g_.nodes[outer].kind == node_kind::branch;
        scope_reversal reversed(g_, std::move(scope), std::move(around));
        instead_[position - region_.begin] = std::move(reversed.made.forward);
        append(adjoints_.nodes, std::move(reversed.made.backward));
    }

    constexpr bool has_derivative(const node& map) const {
        return map.kind == node_kind::library || varying_instructions(g_, map.body, active_.active).back() ||
               find_operation(map.body, ops::marks::stop) != none;
    }

    /// Whether a map may overwrite a value whose cotangent would matter.
    constexpr bool hides_earlier_value(int position) const {
        const int write = g_.nodes[position].write;
        for (const int writer : uses_[g_.array_of(write)].writers)
            if (saved_.may_follow({writer, g_.nodes[writer].write}, {position, write}) &&
                has_derivative(g_.nodes[writer]))
                return true;
        return false;
    }

    constexpr void reverse_map(int position) {
        const int target = g_.target_of(g_.nodes[position]);
        if (adjoints_.is_zero(target)) return;
        if (g_.nodes[position].kind == node_kind::library) return reverse_library_node(position);
        const bool passes = read_that_passes(g_, g_.nodes[position]) != none;
        const bool is_first = uses_[target].writers[0] == position;
        const bool covers = !passes && spans_array(g_, g_.nodes[position].write, results_of(g_.nodes[position]));
        const bool clears_part = !passes && !is_first && !covers && hides_earlier_value(position);
        const bool varies = varying_instructions(g_, g_.nodes[position].body, active_.active).back();
        if (varies || clears_part) saved_.keep_loads(position);

        const node& map = g_.nodes[position];
        tasklet seed;
        if (varies) seed = adjoints_.of_result(map, covers, result_lasts(position));
        if (varies && clears_part && adjoints_.clears_in_place(map.write, results_of(map)))
            seed = set_aside(map, std::move(seed));
        if (clears_part) adjoints_.clear(map.write, results_of(map), map.line);
        if (covers || is_first) adjoints_.clear(target);
        if (!varies) return;

        map_terms found(g_, map, active_.active, seed, result_lasts(position), caution_for(map));
        for (node& entry : found.nodes) entry.body = available(entry.body, position), emit(std::move(entry));
        for (int n = 0; n < found.terms.size(); ++n) {
            found.terms[n].body = available(found.terms[n].body, position);
            const tasklet careful = available(found.careful[n], position);
            adjoints_.add(std::move(found.terms[n]), careful, pairs_.axes_in(g_.nodes[position]));
        }
    }

    /// What a `library::gradient` asks for.
    struct library_sweep {
        reverse_sweep& own;
        int position;

        constexpr bool is_active(int memlet) const { return own.active_[own.g_.array_of(memlet)]; }
        constexpr void emit(node entry) const { own.emit(std::move(entry)); }
        constexpr void add(node terms) const { own.adjoints_.add(std::move(terms)); }
        constexpr int lasting(int memlet) const { return own.available(read_of(own.g_, memlet), position)[0].code; }
        constexpr int free_counter() const {
            const int slot = lowest(~counters_around(own.g_, position));
            if (slot >= max_counters - 1) refuse(own.g_, diagnostic_kind::too_deep, own.g_.nodes[position].line);
            return slot % max_counters;
        }
        constexpr bool may_be_unchosen() const {
            return own.active_.may_be_unchosen(own.g_.target_of(own.g_.nodes[position]));
        }
        constexpr void mend(const node& sum, int seed) const {
            tasklet_builder builder(own.g_);
            const list<int> ids = builder.copy(sum.body, {});
            own.adjoints_.mend(sum, builder.finish(with_guard(builder, ids[seed], ids.back())));
        }
    };

    constexpr void reverse_library_node(int position) {
        const node& entry = g_.nodes[position];
        const int cotangent = in_array(g_, entry.write, adjoints_.memory_of(g_.target_of(entry), entry.line));
        adjoints_.clear(g_.target_of(entry));
        const library_sweep sweep{*this, position};
        library::visit_gradient(entry, [&](auto rule) { rule.reverse(g_, entry, cotangent, sweep); });
    }

    /// A seed that outlasts a change to the cotangent that it reads.
    constexpr tasklet set_aside(const node& map, tasklet seed) {
        if (can_store(g_, results_of(map))) {
            emit(stored(g_, results_of(map), std::move(seed), map.line));
            return read_of(g_, adjoints_.nodes.back().write);
        }
        const int memory = g_.array_of(seed[0].code);
        const int copy = add_array_like(g_, memory, g_.arrays[memory].type);
        emit(copy_of_array(g_, copy, memory, map.line));
        return read_of(g_, in_array(g_, seed[0].code, copy));
    }

    constexpr bool result_lasts(int position) const {
        const int target = g_.target_of(g_.nodes[position]);
        return sole_producer(g_, uses_, target) == position;
    }

    constexpr caution caution_for(const node& map) const {
        if (!active_.may_be_unchosen(g_.target_of(map))) return caution::none;
        return has_pairs(map) ? caution::guards : caution::second_sum;
    }

    constexpr bool has_pairs(const node& map) const {
        bool found = pairs_.holds(g_.target_of(map));
        for_each_input(g_, map, [&](int array) { found = found || pairs_.holds(array); });
        return found;
    }

    /// A tasklet of the backward sweep that reads what the node at `position` did, as it can still be had.
    constexpr tasklet available(const tasklet& body, int position) {
        return with_reads(g_, body, [&](int memlet) {
            const int array = g_.array_of(memlet);
            if (pairs_.holds(array)) return in_array(g_, memlet, recomputed(array));
            for (const instruction& entry : g_.nodes[position].body)
                if (entry.kind == instruction_kind::read && entry.code == memlet)
                    return saved_.lasting({position, memlet});
            return memlet;
        });
    }

    constexpr void emit(node entry) { adjoints_.nodes.push(std::move(entry)); }

    constexpr int recomputed(int array) {
        if (recomputed_.has(array)) return recomputed_[array];
        const int position = uses_[array].writers[0];
        saved_.keep_loads(position);
        node again = g_.nodes[position];
        again.body = available(again.body, position);
        const int twin = g_.arrays.push(detail::array(g_.arrays[array]));
        g_.arrays[twin].is_recomputed = true;
        again.write = in_array(g_, again.write, twin), again.depth = 0;
        emit(std::move(again));
        recomputed_.add(array, twin);
        return twin;
    }

    /// Runs a copy of the rule of a user's node on the cotangents of its results.
    constexpr void apply_rule(int position) {
        list<node> rule = nodes_in(body_of(g_, position));
        bool is_needed = false;
        for (const node& entry : rule)
            if (const int result = entry.depth == 0 ? marked_memlet(entry, ops::marks::cotangent_of) : none;
                result != none)
                is_needed = is_needed || (active_[g_.array_of(result)] && !adjoints_.is_zero(g_.array_of(result)));
        if (!is_needed) return;
        array_renaming twins;
        const list<int> locals = add_twins(g_, arrays_written_by(g_, rule, [](int /*id*/) { return true; }), twins);
        for (const node& entry : rule)
            for_each_input(g_, entry, [&](int array) {
                if (!twins.has(array) && saved_.may_change(array, position))
                    twins.add(array, saved_.snapshot(array, position));
            });
        list<node> copy = moved(g_, rule, {}, twins, locals);
        for (int n = 0; n < rule.size(); ++n) {
            const int result = rule[n].depth == 0 ? marked_memlet(rule[n], ops::marks::cotangent_of) : none;
            const int operand = rule[n].depth == 0 ? marked_memlet(rule[n], ops::marks::passes_to) : none;
            tasklet_builder builder(g_);
            if (result != none) {
                const int memory = adjoints_.memory_of(g_.array_of(result), rule[n].line);
                copy[n].body =
                    builder.finish(builder.cast(builder.read(in_array(g_, result, memory)), copy[n].body.back().type));
            }
            if (operand == none) {
                adjoints_.nodes.push(std::move(copy[n]));
            } else if (active_[g_.array_of(operand)]) {
                const int term = builder.copy(
                    copy[n].body, {})[copy[n].body[find_operation(copy[n].body, ops::marks::passes_to)].operands[1]];
                const dtype type = derivative_type(g_.arrays[g_.array_of(operand)].type);
                adjoints_.add(map_of(copy[n].counts, operand, builder.finish(builder.cast(term, type)), rule[n].line));
            }
        }
    }

    graph& g_;
    const derivative& wanted_;
    std::int64_t budget_;
    node_range region_;
    list<usage> uses_;
    activity active_;
    pairwise_values pairs_;
    saved_values saved_;
    adjoints adjoints_;
    list<list<node>> instead_; // for each scope that has been reversed, its forward nodes
    array_renaming recomputed_;
};

} // namespace memlet::detail::autodiff
