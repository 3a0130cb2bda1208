#pragma once

// A network node for one call: the best order for its extents, and the layout of each step's result.

#include <memlet/library/einsum/contraction_order.hpp>
#include <memlet/plan/types.hpp>

#include <cstddef>
#include <cstdint>
#include <cstdlib>

namespace memlet::detail::runtime {

struct network_term {
    bit_set axes = 0;
    std::int64_t strides[max_axes]{};
    const std::byte* data = nullptr;
};

/// The steps for some extents, none of them 0, and where their results lie in scratch memory.
template <int Factors> class network_steps {
public:
    network_term terms[2 * Factors - 1]; // the factors, then the result of each step
    library::contraction_order order;
    std::int64_t starts[Factors]{}; // the last is where the room for a step's own use starts

    network_steps(const network_term (&factors)[Factors], const network_term& result, const std::int64_t* counts,
                  int depth, std::int64_t element_size)
        : counts_(counts) {
        library::labelled_product product{.output = result.axes};
        for (int n = 0; n < Factors; ++n) product.operands.push((terms[n] = factors[n]).axes);
        for (int axis = 0; axis < depth; ++axis) product.extents[axis] = static_cast<double>(counts[axis]);
        order = library::best_order(product);
        checked_arithmetic arithmetic;
        for (int n = 0; n + 2 < Factors; ++n) {
            const std::int64_t bytes = arithmetic.multiply(lay_out(n, arithmetic), element_size);
            starts[n + 1] = arithmetic.add(starts[n], arithmetic.add(bytes, 63) / 64 * 64);
        }
        if (arithmetic.overflowed) plan::refuse_overflow();
        starts[Factors - 1] = starts[Factors - 2];
        terms[2 * Factors - 2] = result;
    }

private:
    /// The axes of each operand keep their order in memory, so that they merge. Returns the number of elements.
    std::int64_t lay_out(int n, checked_arithmetic& arithmetic) {
        const library::pairwise_step& step = order.steps[n];
        network_term& made = terms[Factors + n];
        std::int64_t elements = 1;
        const auto add = [&](bit_set axes, const network_term& like) {
            while ((axes &= step.kept & ~made.axes) != 0) {
                int densest = lowest(axes);
                for (int axis = densest; axis < max_axes; ++axis)
                    if (has(axes, axis) && std::abs(like.strides[axis]) < std::abs(like.strides[densest]))
                        densest = axis;
                made.axes |= bit(densest);
                made.strides[densest] = elements;
                elements = arithmetic.multiply(elements, counts_[densest]);
            }
        };
        add(~terms[step.left].axes, terms[step.right]);
        add(~terms[step.right].axes, terms[step.left]);
        add(step.kept, terms[step.left]);
        return elements;
    }

    const std::int64_t* counts_;
};

template <class Counts, class Tasklet, class C, int Product> class network_of;

template <class Counts, class... Instructions, class C, int Product>
class network_of<Counts, plan::tasklet<Instructions...>, C, Product> {
    static constexpr int depth = Counts::size;

    template <int Id> using instruction_at = plan::type_at<Id, plan::types<Instructions...>>;

    template <int Id, class... Later> static constexpr auto factors() {
        if constexpr (instruction_at<Id>::operands.size == 0)
            return plan::types<instruction_at<Id>, Later...>{};
        else
            return factors<instruction_at<Id>::operands.items[0], instruction_at<instruction_at<Id>::operands.items[1]>,
                           Later...>();
    }

    template <class Frame, class... Memlets>
    static auto instructions_for(const Frame& frame, const std::int64_t* counts, plan::types<plan::read<Memlets>...>) {
        return network_steps<sizeof...(Memlets)>({term_of<Memlets>(frame)...}, term_of<C>(frame), counts, depth,
                                                 sizeof(typename C::type));
    }

    template <class Frame, class... Memlets>
    static void find_data(const Frame& frame, network_term* terms, plan::types<plan::read<Memlets>...>) {
        const std::int64_t origin[depth] = {};
        (((terms++)->data = reinterpret_cast<const std::byte*>(Memlets::address(frame, origin))), ...);
    }

public:
    template <class Memlet, class Frame> static network_term term_of(const Frame& frame) {
        network_term term{Memlet::axes};
        std::int64_t origin[depth] = {};
        for (int axis = 0; axis < depth; ++axis) term.strides[axis] = Memlet::stride(frame, origin, axis);
        return term;
    }

    template <class Frame> static auto instructions_for(const Frame& frame, const std::int64_t* counts) {
        return instructions_for(frame, counts, factors<Product>());
    }

    template <class Frame> static void find_data(const Frame& frame, network_term* terms) {
        find_data(frame, terms, factors<Product>());
    }
};

} // namespace memlet::detail::runtime
