#pragma once

// In which order to take the operands of a sum of products, two at a time. It serves while compiling and at the call,
// and allocates nothing.

#include <memlet/support/containers.hpp>
#include <memlet/support/limits.hpp>

namespace memlet::detail::library {

inline constexpr int max_labels = 64;
/// With more, the order is greedy.
inline constexpr int max_searched_operands = 8;

struct labelled_product {
    small_list<bit_set, max_operands> operands{}; // the labels of each
    bit_set output = 0;
    double extents[max_labels]{};

    constexpr double points_on(bit_set labels) const {
        double points = 1;
        for (; labels != 0; labels &= labels - 1) points *= extents[__builtin_ctzll(labels)];
        return points;
    }

    /// A multiplication at each point, and an addition if it sums.
    constexpr double cost_of_instruction(bit_set labels, bit_set kept) const {
        if (__builtin_popcountll(labels) > max_axes || __builtin_popcountll(kept) > max_rank) return impossible;
        return points_on(labels) * (labels == kept ? 1 : 2);
    }

    static constexpr double impossible = 1e290;
};

struct pairwise_step {
    int left = 0, right = 0; // operands, or after those the results of earlier steps
    bit_set labels = 0, kept = 0;
};

struct contraction_order {
    small_list<pairwise_step, max_operands> steps;
    double cost = 0;

    constexpr bool is_possible() const { return cost < labelled_product::impossible; }
};

/// Always takes the cheapest pair among those that share a label.
constexpr contraction_order greedy_order(const labelled_product& product) {
    small_list<bit_set, 2 * max_operands> terms;
    for (const bit_set labels : product.operands) terms.push(labels);
    contraction_order order;
    for (bit_set open = first_bits(terms.size); !is_single(open) && open != 0;) {
        bit_set once = product.output;
        bit_set twice = 0;
        bit_set thrice = 0;
        for (bit_set rest = open; rest != 0; rest &= rest - 1) {
            const bit_set labels = terms[__builtin_ctzll(rest)];
            thrice |= twice & labels, twice |= once & labels, once |= labels;
        }
        pairwise_step best;
        double least = -1;
        bool best_shares = false;
        for (bit_set lefts = open; lefts != 0; lefts &= lefts - 1) {
            for (bit_set rights = lefts & (lefts - 1); rights != 0; rights &= rights - 1) {
                const int left = __builtin_ctzll(lefts);
                const int right = __builtin_ctzll(rights);
                const bit_set common = terms[left] & terms[right];
                if (best_shares && common == 0) continue;
                const bit_set kept = (common & thrice) | ((terms[left] ^ terms[right]) & twice);
                const double cost = product.cost_of_instruction(terms[left] | terms[right], kept);
                const bool shares = common != 0 && cost < labelled_product::impossible;
                if (least >= 0 && cost >= least && (best_shares || !shares)) continue;
                best = {left, right, terms[left] | terms[right], kept}, least = cost, best_shares = shares;
            }
        }
        open = (open & ~bit(best.left) & ~bit(best.right)) | bit(terms.size);
        terms.push(best.kept);
        order.steps.push(best);
        order.cost += least;
    }
    return order;
}

/// Finds the best way to contract each subset of the operands from those of its parts.
class order_search {
public:
    contraction_order order;

    constexpr explicit order_search(const labelled_product& product) : product_(product) {
        const int all = (1 << product.operands.size) - 1;
        bit_set held[subsets];
        held[0] = 0, costs_[0] = 0;
        for (int set = 1; set <= all; ++set) held[set] = held[set & (set - 1)] | product.operands[lowest_of(set)];
        for (int set = 1; set <= all; ++set) {
            const int others = set & (set - 1);
            labels_[set] = others == 0 ? held[set] : held[set] & (held[all & ~set] | product.output);
            costs_[set] = others == 0 ? 0 : 1e3 * labelled_product::impossible;
            for (int right = others; right != 0; right = (right - 1) & others) {
                double cost = costs_[set ^ right] + costs_[right];
                if (cost >= costs_[set]) continue;
                cost += product.cost_of_instruction(labels_[set ^ right] | labels_[right], labels_[set]);
                if (cost < costs_[set]) costs_[set] = cost, rights_[set] = right;
            }
        }
        order.cost = costs_[all];
        add_instructions(all);
    }

private:
    static constexpr int subsets = 1 << max_searched_operands;

    static constexpr int lowest_of(int set) { return __builtin_ctz(static_cast<unsigned>(set)); }

    constexpr int add_instructions(int set) {
        if ((set & (set - 1)) == 0) return lowest_of(set);
        const int right = rights_[set];
        const int first = add_instructions(set ^ right);
        order.steps.push({first, add_instructions(right), labels_[set ^ right] | labels_[right], labels_[set]});
        return product_.operands.size + order.steps.size - 1;
    }

    const labelled_product& product_;
    bit_set labels_[subsets]; // of what a subset contracts to
    double costs_[subsets];
    int rights_[subsets]; // the part that its last step has on the right
};

constexpr contraction_order best_order(const labelled_product& product) {
    if (product.operands.size > max_searched_operands) return greedy_order(product);
    return order_search(product).order;
}

} // namespace memlet::detail::library
