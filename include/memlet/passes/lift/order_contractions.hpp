#pragma once

// Takes the factors of a sum of products two at a time, in the cheapest order. Where that turns on extents that only
// the call knows, a network node searches then.
//
// `sum(j, w(i) * x(j))` becomes `w(i) * sum(j, x(j))`, though w may be what keeps the terms in range. So where a scale
// of reals crosses a sum, the results are tested, and the sum is made again as it was written if any is suspect.

#include <memlet/analysis/pair_chain.hpp>
#include <memlet/library/einsum/network.hpp>
#include <memlet/library/gemm/node.hpp>
#include <memlet/passes/lift/as_gemm.hpp>
#include <memlet/passes/lift/product_tree.hpp>
#include <memlet/passes/simplify/remove_dead_code.hpp>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>

namespace memlet::detail::passes {

class contraction_orderer {
public:
    list<node> nodes;        // to stand in the root's place; none if it is best left as it is
    bool is_guarded = false; // they end with the tree's own maps

    constexpr contraction_orderer(graph& g, const product_tree& tree, bool may_be_network)
        : g_(g), tree_(tree), root_(g.nodes[tree.maps[0]]), product_(tree.product) {
        if (!tree.sums || tree.is_too_large() || tree.varying.size() < 2) return;
        for (const int position : tree.maps)
            if (reads(g, g.nodes[position], g.target_of(root_))) return;
        const double first_sums = drop_private_labels();
        if (tree.varying.size() == 2 && first_sums == 0) return;
        order_ = library::best_order(product_);
        if (!order_.is_possible()) return;

        const bool is_known = !has_deciding_symbol();
        const bool is_open =
            may_be_network && !is_known && count_large_products() > 1 && can_be_network() && !is_best_as_written();
        // With an unknown count, only a gain that is huge for large extents is safe at ordinary ones.
        if (!is_open && (first_sums + order_.cost) * (is_known ? 1 : 100) >= tree.cost(tree.product) &&
            !holds_a_gemm() && !always_gains())
            return;
        for (int n = 0; n < tree.varying.size(); ++n) add_first_term(n, is_open);
        if (is_open) add_network();
        for (int n = 0; n < order_.steps.size && !is_open; ++n) add_step(order_.steps[n], n + 1 == order_.steps.size);
        is_guarded = tree.varying.size() == 2 || !tree.invariant.empty();
        for (const bit_set labels : tree.product.operands) is_guarded = is_guarded || is_scale(labels);
        is_guarded = is_guarded && !is_exact(root_.body.back().type);
        if (is_guarded) add_guard();
    }

private:
    /// A factor of the tree, or else a transient over its labels in their order.
    struct term {
        int factor = none, array = none;
        bit_set labels = 0;
    };

    constexpr bool is_scale(bit_set labels) const { return (labels & ~product_.output) == 0; }

    /// The scale of a whole term of reals goes with the first factor, and that of integers behind the last sum.
    constexpr bool scales_first_factor() const { return !tree_.invariant.empty() && !is_exact(root_.body.back().type); }

    /// Whether a factor is scaled, and so has to be stored before a network node can take it.
    constexpr bool is_scaled(int n) const {
        const product_tree::factor& factor = tree_.varying[n];
        return g_.nodes[factor.position].body[factor.instruction].is(ops::code<ops::multiply>) ||
               (n == 0 && scales_first_factor());
    }

    /// A label that one factor alone has is summed before anything else. Returns what that costs.
    constexpr double drop_private_labels() {
        bit_set once = product_.output;
        bit_set twice = 0;
        for (const bit_set labels : product_.operands) twice |= once & labels, once |= labels;
        double cost = 0;
        for (bit_set& labels : product_.operands) {
            if ((labels & ~twice) != 0) cost += product_.cost_of_instruction(labels, labels & twice);
            labels &= twice;
        }
        return cost;
    }

    constexpr bit_set all_labels() const {
        bit_set labels = 0;
        for (const bit_set own : product_.operands) labels |= own;
        return labels;
    }

    /// A label that all factors and the result have multiplies the cost of every order alike. Nor does one symbol
    /// decide anything if it is the count of all the others.
    constexpr bool has_deciding_symbol() const {
        bit_set everywhere = product_.output;
        for (const bit_set labels : product_.operands) everywhere &= labels;
        list<affine> counts;
        bool has_symbol = false;
        for (int label = 0; label < tree_.counts.size(); ++label) {
            if (has(everywhere, label)) continue;
            counts.push_unique(tree_.counts[label]);
            has_symbol = has_symbol || !tree_.counts[label].is_constant();
        }
        return has_symbol && counts.size() > 1;
    }

    /// Whether no order gains, whichever count is far below the others; as in a gated layer, (g * (x U)) D.
    constexpr bool is_best_as_written() const {
        if (tree_.maps.size() < 2 || product_.operands.size > 5 || product_.operands != tree_.product.operands)
            return false;
        for (int label = 0; label < tree_.counts.size(); ++label) {
            library::labelled_product sized = product_;
            if (tree_.counts[label].is_constant()) continue;
            sized.extents[label] = 4;
            if (2 * library::best_order(sized).cost < tree_.cost(sized)) return false;
        }
        return true;
    }

    /// Whether the order halves the work whatever the unknown counts are, as a transform of small blocks does, one axis
    /// after the other. Costs are linear in each count, so its extremes tell.
    constexpr bool always_gains() const {
        bit_set unknown = 0;
        for (int label = 0; label < tree_.counts.size(); ++label)
            unknown |= tree_.counts[label].is_constant() ? 0 : bit(label);
        if (product_.operands != tree_.product.operands || count_of(unknown) > 4) return false;
        for (bit_set small = unknown;; small = (small - 1) & unknown) {
            library::labelled_product sized = product_;
            for (bit_set rest = small; rest != 0; rest &= rest - 1) sized.extents[lowest(rest)] = 1;
            double cost = 0;
            for (const library::pairwise_step& pair : order_.steps)
                cost += sized.cost_of_instruction(pair.labels, pair.kept);
            if (2 * cost > tree_.cost(sized)) return false;
            if (small == 0) return true;
        }
    }

    constexpr int count_large_products() const {
        const int operands = product_.operands.size;
        const auto labels_of = [&](int id) {
            return id < operands ? product_.operands[id] : order_.steps[id - operands].kept;
        };
        int count = 0;
        for (const library::pairwise_step& pair : order_.steps) {
            const bit_set left = labels_of(pair.left);
            const bit_set right = labels_of(pair.right);
            const bool is_matrix_product = pair.kept != pair.labels && (left & ~right) != 0 && (right & ~left) != 0;
            count += is_matrix_product && product_.points_on(pair.labels) > library::max_inline_product ? 1 : 0;
        }
        return count;
    }

    /// As a quadratic form of each row does. Its one matrix product has no more terms than the map, and no more results
    /// than a factor has elements, so it gains whatever the extents are.
    constexpr bool holds_a_gemm() const {
        if (tree_.maps.size() > 1 || order_.steps.size != 2 || count_large_products() != 1) return false;
        loop_counts summed;
        for (bit_set rest = root_.reduced; rest != 0; rest &= rest - 1) summed.push(root_.counts[lowest(rest)]);
        bool is_as_small = false;
        for (const bit_set labels : product_.operands) is_as_small = is_as_small || labels == order_.steps[0].kept;
        return is_as_small && !is_small(summed, 64);
    }

    constexpr bool can_be_network() const {
        if (g_.asked.target.uses_cublas && !library::cublas::sums_in(root_.body.back().type)) return false;
        for (int n = 0; n < tree_.varying.size(); ++n) {
            const product_tree::factor& factor = tree_.varying[n];
            const bool is_read = g_.nodes[factor.position].body[factor.instruction].kind == instruction_kind::read;
            const node& map = g_.nodes[factor.position];
            if (is_read && !runs_over_extents(g_, map.body[factor.instruction].code, map.counts)) return false;
            if (!is_read && !is_scaled(n) && product_.operands[n] == tree_.product.operands[n]) return false;
        }
        return count_of(all_labels()) <= max_axes && library::can_address(g_, root_.write) &&
               g_.asked.expanded != expansion::maps;
    }

    /// A map over `labels` that sums those that are not `kept`, with no tasklet yet. Sets `axis_of_`.
    constexpr node map_over(bit_set labels, bit_set kept) {
        node map;
        map.line = root_.line;
        map.depth = root_.depth;
        axis_of_ = list<int>(tree_.counts.size());
        for (int& axis : axis_of_) axis = none;
        for (const bit_set some : {kept, labels & ~kept}) {
            for (bit_set rest = some; rest != 0; rest &= rest - 1) {
                axis_of_[lowest(rest)] = map.counts.size;
                map.counts.push(tree_.counts[lowest(rest)]);
            }
        }
        map.reduced = map.all_axes() & ~first_bits(count_of(kept));
        map.combiner = map.reduced == 0 ? none : ops::code<ops::add>;
        return map;
    }

    constexpr int value_of(tasklet_builder& builder, const term& operand) {
        if (operand.factor != none) {
            int value = tree_.copy(builder, tree_.varying[operand.factor], axis_of_);
            for (int n = 0; n < tree_.invariant.size() && operand.factor == 0 && scales_first_factor(); ++n)
                value = builder.apply<ops::multiply>(value, tree_.copy(builder, tree_.invariant[n], axis_of_));
            return value;
        }
        coordinates subscripts;
        for (bit_set rest = operand.labels; rest != 0; rest &= rest - 1)
            subscripts.push(g_.symbols.variable(axis_of_[lowest(rest)]));
        return builder.read(g_.memlet_at(operand.array, subscripts));
    }

    constexpr int scale(tasklet_builder& builder) {
        int product = builder.number(tree_.negated ? -1 : 1, root_.body.back().type);
        for (int n = 0; n < tree_.invariant.size() && !scales_first_factor(); ++n) {
            const int factor = tree_.copy(builder, tree_.invariant[n], axis_of_);
            product = n == 0 && !tree_.negated ? factor : builder.apply<ops::multiply>(product, factor);
        }
        return product;
    }

    constexpr int write_of_root() {
        substitution axes;
        for (bit_set rest = product_.output; rest != 0; rest &= rest - 1)
            axes.bind(lowest(rest), g_.symbols.variable(axis_of_[lowest(rest)]));
        return renamed(g_, root_.write, axes);
    }

    constexpr void add_stored(node&& map, bit_set kept) {
        map.write = add_transient(g_, map.body.back().type, map.counts, ~map.reduced);
        terms_.push({none, g_.target_of(map), kept});
        nodes.push(std::move(map));
    }

    constexpr void add_first_term(int n, bool is_for_network) {
        const term given{n, none, tree_.product.operands[n]};
        if (given.labels == product_.operands[n] && !(is_for_network && is_scaled(n)))
            return static_cast<void>(terms_.push(given));
        node sum = map_over(given.labels, product_.operands[n]);
        tasklet_builder builder(g_);
        sum.body = builder.finish(value_of(builder, given));
        add_stored(std::move(sum), product_.operands[n]);
    }

    constexpr void add_step(const library::pairwise_step& pair, bool is_last) {
        node map = map_over(pair.labels, pair.kept);
        tasklet_builder builder(g_);
        const int left = value_of(builder, terms_[pair.left]);
        int value = builder.apply<ops::multiply>(left, value_of(builder, terms_[pair.right]));
        if (is_last && (tree_.negated || (!tree_.invariant.empty() && !scales_first_factor())))
            value = builder.apply<ops::multiply>(scale(builder), value);
        map.body = builder.finish(value);
        if (!is_last) return add_stored(std::move(map), pair.kept);
        map.write = write_of_root();
        nodes.push(std::move(map));
    }

    constexpr void add_network() {
        node sum = map_over(all_labels(), product_.output);
        sum.become_library(library::network::tag);
        tasklet_builder builder(g_);
        int product = value_of(builder, terms_[0]);
        for (int n = 1; n < terms_.size(); ++n)
            product = builder.apply<ops::multiply>(product, value_of(builder, terms_[n]));
        sum.as_library().inputs = {{product, scale(builder)}, 2};
        sum.body = builder.finish(sum.as_library().inputs);
        sum.write = write_of_root();
        nodes.push(std::move(sum));
    }

    /// A result is suspect if it is not finite, or if a scale far from 1 may have met a product that had underflowed.
    constexpr void add_guard() {
        node test = map_over(product_.output, 0);
        tasklet_builder builder(g_);
        const int size = size_of_value(builder, builder.read(write_of_root()));
        const dtype type = builder[size].type;
        const double large = type == dtype::float32 ? 0x1p24 : 0x1p53;
        const auto number = [&](double value) {
            return builder.cast(builder.constant(dtype::float64, std::bit_cast<std::int64_t>(value)), type);
        };
        const auto is_less = [&](int a, int b) { return builder.apply(ops::code<ops::less>, dtype::boolean, a, b); };
        int suspect = builder.apply<ops::logical_not>(builder.apply(ops::code<ops::isfinite>, dtype::boolean, size));
        for (int n = 0; n < tree_.varying.size() && tree_.varying.size() > 2; ++n) {
            if (!is_scale(tree_.product.operands[n])) continue;
            const int scale = size_of_value(builder, tree_.copy(builder, tree_.varying[n], axis_of_));
            const int least = builder.apply<ops::multiply>(scale, number(type == dtype::float32 ? 0x1p-102 : 0x1p-969));
            const int is_large = is_less(number(large), scale);
            suspect = builder.apply<ops::logical_or>(suspect,
                                                     builder.apply<ops::logical_and>(is_large, is_less(size, least)));
        }
        for (const product_tree::factor& factor : tree_.invariant) {
            const int scale = size_of_value(builder, tree_.copy(builder, factor, axis_of_));
            const int is_extreme =
                builder.apply<ops::logical_or>(is_less(number(large), scale), is_less(scale, number(1 / large)));
            suspect = builder.apply<ops::logical_or>(suspect, is_extreme);
        }
        test.body = builder.finish(suspect);
        test.combiner = test.reduced == 0 ? none : ops::code<ops::logical_or>;
        test.write = add_transient(g_, dtype::boolean, {}, 0);
        nodes.push(test);
        nodes.push(scope_node(node_kind::branch, g_.symbols.differs(g_.load(test.write), {}), root_.depth, root_.line));
        for (int position = 0; position <= tree_.maps[0]; ++position)
            if (tree_.maps.contains(position)) ++nodes[nodes.push(g_.nodes[position])].depth;
    }

    static constexpr int size_of_value(tasklet_builder& builder, int id) {
        return builder.apply(ops::code<ops::abs>, ops::real_part(builder[id].type), id);
    }

    graph& g_;
    const product_tree& tree_;
    const node& root_;
    library::labelled_product product_;
    library::contraction_order order_;
    list<term> terms_;
    list<int> axis_of_; // of each label, in the map at hand
};

/// For each node, whether it is in a chain of pairs that has a softmax between two products. The host runs those by
/// tiles, where a network node would store all the pairs.
constexpr list<bool> nodes_of_attention(graph& g, const list<usage>& uses) {
    list<bool> found(g.nodes.size());
    const auto has_exp = [](const node& map) {
        return map.body.any([](const instruction& entry) { return entry.is(ops::code<ops::exp>); });
    };
    if (g.asked.target.is_device || !g.nodes.any(has_exp)) return found;
    for (int position = 0; position < g.nodes.size(); ++position) {
        const node& seed = g.nodes[position];
        if (!looks_like_product(seed) || g.arrays[g.target_of(seed)].where != storage::transient) continue;
        for (int key = seed.counts.size - 1; key >= 0 && !found[position]; --key) {
            if (has(seed.reduced, key)) continue;
            const pair_chain chain(g, uses, position, key);
            bool exponentiates = false, normalises = false, multiplies = false;
            for (const pair_chain::member& one : chain.members) {
                const node& map = g.nodes[one.position];
                exponentiates = exponentiates || has_exp(map);
                if (one.axes[key] == none || chain.writes_pairs(one)) continue;
                (map.counts.size > count_of(chain.shared) + 1 ? multiplies : normalises) = true;
            }
            const bool is_backward = g.arrays[g.target_of(seed)].is_recomputed;
            for (const pair_chain::member& one : chain.members)
                found[one.position] =
                    found[one.position] || (exponentiates && multiplies && (normalises || is_backward));
        }
    }
    return found;
}

constexpr int order_contractions(graph& g) {
    bool has_sum = false;
    for (const node& entry : g.nodes) has_sum = has_sum || entry.combiner == ops::code<ops::add>;
    if (!has_sum) return 0;
    list<usage> uses = usage_of_arrays(g);
    list<bool> is_replaced(g.nodes.size());
    const list<bool> in_attention = nodes_of_attention(g, uses);
    int changes = 0;
    for (int position = g.nodes.size() - 1; position >= 0; --position) {
        if (is_replaced[position] || !product_tree::can_be_regrouped(g, uses, g.nodes[position], true)) continue;
        // A scale of the finished sum stays there.
        const node& root = g.nodes[position];
        if (root.is_plain_map() && is_scaling(root.body, root.body.size() - 1, 0)) continue;
        const product_tree tree(g, uses, position);
        contraction_orderer ordered(g, tree, !tree.maps.any([&](int map) { return in_attention[map]; }));
        if (ordered.nodes.empty()) continue;
        for (const int map : tree.maps) {
            is_replaced[map] = true;
            if (ordered.is_guarded) g.nodes[map].kind = node_kind::removed;
        }
        splice(g, position, position + 1, ordered.nodes);
        uses = usage_of_arrays(g);
        ++changes;
    }
    sweep_removed_nodes(g);
    if (changes > 0) remove_dead_code(g);
    return changes;
}

} // namespace memlet::detail::passes
