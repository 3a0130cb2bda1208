#pragma once

// einsum, spelled as sums over two operands at a time. A pass later finds the order that suits the extents.

#include <memlet/lang/einsum_text.hpp>
#include <memlet/lang/expression.hpp>
#include <memlet/library/einsum/contraction_order.hpp>

#include <string_view>
#include <utility>

namespace memlet::inline MEMLET_ISA {
namespace detail {

/// That of `matmul`, unless the elements of one operand are only moved.
constexpr dtype type_of_einsum(const einsum_text& text, const list<ops::typed>& operands) {
    if (operands.size() == 1 && !text.inputs.empty() && set_of(text.inputs[0]) == set_of(text.output))
        return operands[0].type;
    // Numbers take the width of all arrays together, wherever they stand.
    ops::typed joint{dtype::boolean, true};
    for (const bool weak : {false, true})
        for (const ops::typed& operand : operands)
            if (operand.weak == weak) joint = ops::common(joint, operand);
    return ops::accumulated(joint.type);
}

class einsum_writer {
public:
    constexpr einsum_writer(program& code, const einsum_text& text, const list<int>& operands)
        : code_(code), text_(text) {
        list<ops::typed> types;
        for (int n = 0; n < operands.size(); ++n) {
            types.push(code[operands[n]].value);
            terms_.push({operands[n], text.inputs[n]});
        }
        type_ = type_of_einsum(text, types);
    }

    /// Returns the expression.
    constexpr int write() {
        if (terms_.size() == 1) return contracted(terms_[0], nullptr, text_.output).id;
        library::labelled_product product;
        product.output = set_of(text_.output);
        for (double& extent : product.extents) extent = 16;
        bit_set once = product.output;
        bit_set twice = 0;
        for (const term& operand : terms_) twice |= once & set_of(operand.labels), once |= set_of(operand.labels);
        // Diagonals, and sums that concern one operand alone, come first.
        for (term& operand : terms_) {
            const bit_set kept = set_of(operand.labels) & twice;
            if (count_of(kept) < operand.labels.size)
                operand = contracted(operand, nullptr, in_order(kept, operand, operand));
            product.operands.push(kept);
        }
        library::contraction_order order = library::greedy_order(product);
        if (!order.is_possible()) order = library::best_order(product);
        if (!order.is_possible()) return refused();
        for (int n = 0; n < order.steps.size; ++n) {
            const term& left = terms_[order.steps[n].left];
            const term& right = terms_[order.steps[n].right];
            const label_list kept =
                n + 1 == order.steps.size ? text_.output : in_order(order.steps[n].kept, left, right);
            const term other = stretched(right, left);
            terms_.push(contracted(stretched(left, right), &other, kept));
        }
        return terms_.back().id;
    }

private:
    struct term {
        int id = none;
        label_list labels;

        constexpr int axis_of(int label) const {
            for (int axis = 0; axis < labels.size; ++axis)
                if (labels[axis] == label) return axis;
            return none;
        }
    };

    static constexpr label_list in_order(bit_set wanted, const term& first, const term& second) {
        label_list labels;
        for (const term* operand : {&first, &second})
            for (const int label : operand->labels)
                if (has(wanted, label)) labels.push(label), wanted &= ~bit(label);
        return labels;
    }

    constexpr int refused() {
        code_.fail(diagnostic_kind::too_many_axes, 0);
        id_list ones;
        while (ones.size < text_.output.size) ones.push(code_.integer(1));
        return broadcast_to(code_, code_.cast(code_.integer(0), type_), ones);
    }

    /// Axes that are known to be 1 take the extents that `other` has for their labels.
    constexpr term stretched(const term& operand, const term& other) {
        if ((set_of(operand.labels) & set_of(other.labels)) == 0) return operand;
        id_list selectors;
        for (int axis = 0; axis < operand.labels.size; ++axis) {
            const int partner = other.axis_of(operand.labels[axis]);
            selectors.push(partner == none ? code_.selector(selection::whole, axis)
                                           : code_.selector(selection::stretch_static, axis,
                                                            {{code_.extent(other.id, partner)}, 1}));
        }
        return {code_.view(operand.id, selectors), operand.labels};
    }

    /// The sum over all labels but the `kept` ones, of `first` times `second` if there is one.
    constexpr term contracted(const term& first, const term* second, const label_list& kept) {
        int index_of[library::max_labels]{};
        id_list outer;
        id_list summed;
        bit_set met = set_of(kept);
        for (const int label : kept) outer.push(index_of[label] = code_.hidden_index(outer.size));
        const auto element_of = [&](const term& operand) {
            id_list subscripts;
            for (const int label : operand.labels) {
                if (!has(met, label)) summed.push(index_of[label] = code_.hidden_index(outer.size + summed.size));
                met |= bit(label);
                subscripts.push(index_of[label]);
            }
            return code_.cast(code_.element(operand.id, subscripts), type_);
        };
        int value = element_of(first);
        if (second != nullptr) value = code_.apply<ops::multiply>(value, element_of(*second));
        if (summed.size > 0) value = code_.reduce(reduction::sum, value, summed);
        return {code_.map(value, outer), kept};
    }

    program& code_;
    const einsum_text& text_;
    list<term> terms_;
    dtype type_ = dtype::float32;
};

namespace tags {

template <name_literal Text> struct einsum {
    static constexpr std::string_view text{Text.letters, sizeof(Text.letters) - 1};

    template <expression_traits... Operands> static constexpr expression_traits describe() {
        list<int> ranks;
        list<ops::typed> types;
        (ranks.push(Operands.rank), ...);
        (types.push(Operands.value), ...);
        const einsum_text read(text, ranks);
        return made_of<Operands...>({type_of_einsum(read, types), false}, read.output.size, read.diagnosed);
    }

    template <int Capacity> static constexpr int record(program& code, const small_list<int, Capacity>& ids) {
        list<int> ranks;
        list<int> operands;
        for (const int id : ids) ranks.push(code[id].rank), operands.push(id);
        const einsum_text read(text, ranks);
        return einsum_writer(code, read, operands).write();
    }
};

} // namespace tags

template <name_literal Subscripts, class... Operands>
constexpr auto einsum_of(source_line line, Operands&&... operands) {
    return make_value(line, tags::einsum<Subscripts>{}, std::forward<Operands>(operands)...);
}

} // namespace detail

/// As NumPy's: `ml::einsum<"bij,bjk->bik">(a, b)`.
MEMLET_FOR_ANY_OPERANDS(einsum, detail::einsum_of<Subscripts>, detail::name_literal Subscripts)

} // namespace memlet::inline MEMLET_ISA
