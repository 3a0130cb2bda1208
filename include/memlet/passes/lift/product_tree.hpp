#pragma once

// A sum of products, with the sums of products that feed it alone taken apart into their own factors.

#include <memlet/analysis/conflicts.hpp>
#include <memlet/analysis/scheduled_loops.hpp>
#include <memlet/library/einsum/contraction_order.hpp>
#include <memlet/passes/simplify/factors.hpp>
#include <memlet/transform/edit.hpp>

namespace memlet::detail::passes {

class product_tree {
public:
    /// An instruction of one of the maps.
    struct factor {
        int position = none, instruction = none;
        axis_list labels; // of each axis of that map
    };

    list<factor> varying, invariant;
    bool negated = false;
    list<affine> counts;               // of each label; the first are the root's axes
    list<int> maps;                    // the root first
    library::labelled_product product; // a count that is not known is taken to be large
    bool sums = false;

    /// `root` is a map that `can_be_regrouped`.
    constexpr product_tree(graph& g, const list<usage>& uses, int root) : g_(g), uses_(uses), root_(root) {
        axis_list labels;
        for (const affine& count : g.nodes[root].counts) labels.push(add_label(count));
        product.output = g.nodes[root].all_axes() & ~g.nodes[root].reduced;
        take_apart(root, labels);
    }

    /// Its parts may run where it has no points, and where bounds were never checked. So each read must be of a whole
    /// array; or, in the root of a tree, have all the axes that may be empty.
    static constexpr bool can_be_regrouped(const graph& g, const list<usage>& uses, const node& map, bool is_root) {
        const bool is_sum = map.kind == node_kind::map && map.combiner == ops::code<ops::add> && !map.accumulates;
        if (!is_sum && !(map.is_plain_map() && map.body.back().is(ops::code<ops::multiply>))) return false;
        if (map.ordered != 0 || !is_rectangular(g, map) || is_scheduled(g, map) || context_of(g, map) != 0 ||
            ops::promoted(map.body.back().type) != map.body.back().type || map.body.back().axes != map.all_axes())
            return false;
        bit_set may_be_empty = 0;
        for (int axis = 0; axis < map.counts.size; ++axis)
            may_be_empty |= map.counts[axis].is_constant() && map.counts[axis].constant > 0 ? 0 : bit(axis);
        for (const instruction& entry : map.body)
            if (entry.kind == instruction_kind::read && (!is_root || (may_be_empty & ~entry.axes) != 0) &&
                !reads_whole_array(g, uses, entry.code, map.counts))
                return false;
        return true;
    }

    /// Of the maps as they are, with the extents of `sized`.
    constexpr double cost(const library::labelled_product& sized) const {
        double total = 0;
        for (const library::pairwise_step& step : steps_) total += sized.cost_of_instruction(step.labels, step.kept);
        return total;
    }

    constexpr bool is_too_large() const { return varying.size() > max_operands; }

    /// The instruction of a factor in `builder`, where label n is axis `axis_of[n]`.
    constexpr int copy(tasklet_builder& builder, const factor& copied, const list<int>& axis_of) const {
        substitution axes;
        for (int axis = 0; axis < copied.labels.size; ++axis) {
            const int own = axis_of[copied.labels[axis]];
            axes.bind(axis, own == none ? affine{} : g_.symbols.variable(own));
        }
        return builder.copy(g_.nodes[copied.position].body, axes)[copied.instruction];
    }

private:
    constexpr int add_label(affine count) {
        constexpr double large = 1 << 20;
        product.extents[counts.size()] = count.is_constant() ? static_cast<double>(count.constant) : large;
        return counts.push(count);
    }

    static constexpr bit_set labels_on(bit_set axes, const axis_list& labels) {
        bit_set found = 0;
        for (int axis = 0; axis < labels.size; ++axis) found |= has(axes, axis) ? bit(labels[axis]) : 0;
        return found;
    }

    /// The map that makes what a factor reads, if nothing else needs that and it can be put off; else `none`.
    constexpr int private_producer(const node& reader, int id) const {
        const instruction& read = reader.body[id];
        const int source =
            read.kind == instruction_kind::read ? sole_producer(g_, uses_, g_.array_of(read.code)) : none;
        if (source == none || !is_permutation(g_, read.code)) return none;
        const array& made = g_.arrays[g_.array_of(read.code)];
        int mentions = 0;
        for (const instruction& entry : reader.body) {
            mentions +=
                entry.kind == instruction_kind::read && g_.array_of(entry.code) == g_.array_of(read.code) ? 1 : 0;
            for (const int operand : entry.operands) mentions += operand == id ? 1 : 0;
        }
        const bool is_private = mentions <= 2 && uses_[g_.array_of(read.code)].readers.size() == 1 && !made.pinned &&
                                made.wanted != wish::kept && !maps.contains(source);
        const node& producer = g_.nodes[source];
        // A scaled array is best left in memory, where a network node can take it.
        if (producer.is_plain_map() && is_scaling(producer.body, producer.body.size() - 1, 0) &&
            !scales_a_sum(producer, producer.body.size() - 1))
            return none;
        const bool fits = counts.size() + producer.counts.size <= library::max_labels;
        return is_private && fits && can_be_regrouped(g_, uses_, producer, false) && can_delay(g_, source, root_)
                   ? source
                   : none;
    }

    /// Keeping such a product whole would cut the chain in two.
    constexpr bool scales_a_sum(const node& map, int id) const {
        if (map.body[id].is_rounded && id + 1 < map.body.size()) return false;
        for (const int part : all_factors(map.body, id).varying)
            if (private_producer(map, part) != none) return true;
        return false;
    }

    constexpr void take_apart(int position, const axis_list& labels) {
        const node& map = g_.nodes[position];
        maps.push(position);
        factorisation own;
        factorise(map.body, map.body.size() - 1, own,
                  [&](int id) { return is_one_factor(map, id) && !scales_a_sum(map, id); });
        negated = negated != own.negated;
        sums = sums || map.reduced != 0;
        if (map.reduced != 0 || own.varying.size() > 1)
            steps_.push({0, 0, labels_on(map.all_axes(), labels), labels_on(~map.reduced, labels)});
        for (const int id : own.invariant) invariant.push({position, id, labels});
        for (const int id : own.varying) {
            const int source = private_producer(map, id);
            if (source != none) {
                take_apart(source, labels_of_producer(g_.nodes[source], map.body[id].code, labels));
            } else if (varying.push({position, id, labels}) < max_operands) {
                product.operands.push(labels_on(map.body[id].axes, labels));
            }
        }
    }

    constexpr axis_list labels_of_producer(const node& producer, int read, const axis_list& of_reader) {
        const substitution axes = solve_axes(g_, producer.write, read);
        axis_list labels;
        for (int axis = 0; axis < producer.counts.size; ++axis) {
            const int outer = has(axes.variables, axis) ? g_.symbols.bare_variable(axes[axis]) : none;
            labels.push(outer == none ? add_label(producer.counts[axis]) : of_reader[outer]);
        }
        return labels;
    }

    graph& g_;
    const list<usage>& uses_;
    int root_;
    list<library::pairwise_step> steps_; // only their labels
};

} // namespace memlet::detail::passes
