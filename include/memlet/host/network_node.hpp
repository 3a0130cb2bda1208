#pragma once

// The network node: finds the best order for the call's extents, and contracts its factors two at a time.

#include <memlet/host/contraction.hpp>
#include <memlet/host/loops.hpp>
#include <memlet/host/node.hpp>
#include <memlet/library/network.hpp>
#include <memlet/plan/evaluate.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>

namespace memlet::detail::host::inline MEMLET_ISA {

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

    engine::shape shape_of(int n) const {
        const library::pairwise_step& step = order.steps[n];
        const network_term& a = terms[step.left];
        const network_term& b = terms[step.right];
        engine::shape all;
        for (bit_set rest = step.labels; rest != 0; rest &= rest - 1) {
            const int axis = lowest(rest);
            all.add(!has(step.kept, axis) ? all.k
                    : !has(b.axes, axis)  ? all.m
                    : !has(a.axes, axis)  ? all.n
                                          : all.batch,
                    {counts_[axis], {a.strides[axis], b.strides[axis], terms[Factors + n].strides[axis]}});
        }
        return all;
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

/// For a step with no m and no n, which would use one lane of one row of a tile.
template <class Ring, class T> void multiply_alike(engine::shape& all, const engine::operands<T>& data) {
    using wide = std::conditional_t<Ring::loses_accuracy, products::doubled<T>, T>;
    const auto* const a = reinterpret_cast<const T*>(data.a.data);
    const auto* const b = reinterpret_cast<const T*>(data.b.data);
    const auto element = [](const T* at) { return static_cast<wide>(plan::load_element<T>(at)); };
    engine::sort_axes(all.batch, &engine::offsets::c);
    engine::sort_axes(all.k, &engine::offsets::a);
    engine::for_each_offset(all.batch, [&](const engine::offsets& at) {
        wide sum{};
        engine::for_each_offset(all.k, [&](const engine::offsets& term) {
            sum = ops::add::apply(sum, ops::multiply::apply(element(a + at.a + term.a), element(b + at.b + term.b)));
        });
        simd::store(data.c + at.c, Ring::scaled(data.alpha, simd::broadcast<1>(static_cast<T>(sum))));
    });
}

template <class Counts, class... Steps, class C, class Options, int Product, int Alpha>
struct node_runner<plan::library_node<library::network, Counts, plan::tasklet<Steps...>, C, Options, Product, Alpha>> {
    static constexpr bool is_tiny = false;

    template <class Frame> static constexpr bool wants_threads(const Frame& /*frame*/) { return true; }

    template <class Frame> static std::int64_t scratch_bytes(const Frame& frame, int threads) {
        const box<loops::depth> all = whole_box<loops>(frame);
        if (points_on(all, loops::all_axes) == 0) return 0;
        const auto steps = steps_for(frame, all, factors<Product>());
        std::int64_t most = 0;
        for (int n = 0; n < steps.order.steps.size; ++n)
            most = std::max(most, way::scratch_bytes(steps.shape_of(n), circumstances, threads));
        return steps.starts[steps.order.steps.size] + most;
    }

    template <class Frame> static void run(const Frame& frame, std::byte* scratch, int threads) {
        const box<loops::depth> all = whole_box<loops>(frame);
        if (points_on(all, loops::all_axes & ~Options::reduced) == 0) return;
        T* const result = C::address(frame, all.begin);
        if (points_on(all, Options::reduced) == 0) return clear(term_of<C>(frame), all, result);
        auto steps = steps_for(frame, all, factors<Product>());
        find_data(frame, steps.terms, factors<Product>());
        const int count = steps.order.steps.size;
        for (int n = 0; n < count; ++n) {
            const library::pairwise_step& step = steps.order.steps[n];
            engine::operands<T> data{{steps.terms[step.left].data, sizeof(T)},
                                     {steps.terms[step.right].data, sizeof(T)},
                                     reinterpret_cast<T*>(scratch + steps.starts[n]),
                                     T{1},
                                     T{0}};
            if (n + 1 == count) {
                data.c = result;
                data.alpha = plan::evaluator<plan::tasklet<Steps...>>::template step_at<Alpha>(frame, all.begin);
            }
            steps.terms[count + 1 + n].data = reinterpret_cast<const std::byte*>(data.c);
            if (engine::shape shape = steps.shape_of(n); shape.m.size + shape.n.size == 0)
                multiply_alike<ring>(shape, data);
            else
                way::run(shape, circumstances, data, scratch + steps.starts[count], threads);
        }
    }

private:
    using T = typename C::type;
    using loops = plan::loops<Counts>;
    using ring = engine::ring<T>;
    using way = contraction<ring, library_for<ring, Options::expanded>, Options::expanded != expansion::automatic>;
    static constexpr engine::circumstances circumstances = engine::circumstances_of<ring>();

    template <int Id> using step_at = plan::type_at<Id, plan::types<Steps...>>;

    template <int Id, class... Later> static constexpr auto factors() {
        if constexpr (step_at<Id>::operands.size == 0)
            return plan::types<step_at<Id>, Later...>{};
        else
            return factors<step_at<Id>::operands.items[0], step_at<step_at<Id>::operands.items[1]>, Later...>();
    }

    template <class Memlet, class Frame> static network_term term_of(const Frame& frame) {
        network_term term{Memlet::axes};
        std::int64_t origin[loops::depth] = {};
        for (int axis = 0; axis < loops::depth; ++axis) term.strides[axis] = Memlet::stride(frame, origin, axis);
        return term;
    }

    template <class Frame, class... Memlets>
    static auto steps_for(const Frame& frame, const box<loops::depth>& all, plan::types<plan::read<Memlets>...>) {
        return network_steps<sizeof...(Memlets)>({term_of<Memlets>(frame)...}, term_of<C>(frame), all.end, loops::depth,
                                                 sizeof(T));
    }

    template <class Frame, class... Memlets>
    static void find_data(const Frame& frame, network_term* terms, plan::types<plan::read<Memlets>...>) {
        const std::int64_t origin[loops::depth] = {};
        (((terms++)->data = reinterpret_cast<const std::byte*>(Memlets::address(frame, origin))), ...);
    }

    static void clear(const network_term& result, const box<loops::depth>& all, T* data) {
        engine::shape shape;
        for (int axis = 0; axis < loops::depth; ++axis)
            if (has(result.axes, axis)) shape.add(shape.batch, {all.end[axis], {0, 0, result.strides[axis]}});
        engine::scale_results<ring>(shape, data, T{0});
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
