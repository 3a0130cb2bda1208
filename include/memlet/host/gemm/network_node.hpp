#pragma once

// The network node: finds the best order for the call's extents, and contracts its factors two at a time.

#include <memlet/host/gemm/contraction.hpp>
#include <memlet/host/map/loops.hpp>
#include <memlet/host/node.hpp>
#include <memlet/library/einsum/network.hpp>
#include <memlet/plan/evaluate.hpp>
#include <memlet/runtime/network_steps.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA {

template <int Factors>
engine::shape shape_of_step(const runtime::network_steps<Factors>& steps, int n, const std::int64_t* counts) {
    const library::pairwise_step& step = steps.order.steps[n];
    const runtime::network_term& a = steps.terms[step.left];
    const runtime::network_term& b = steps.terms[step.right];
    engine::shape all;
    for (bit_set rest = step.labels; rest != 0; rest &= rest - 1) {
        const int axis = lowest(rest);
        all.add(!has(step.kept, axis) ? all.k
                : !has(b.axes, axis)  ? all.m
                : !has(a.axes, axis)  ? all.n
                                      : all.batch,
                {counts[axis], {a.strides[axis], b.strides[axis], steps.terms[Factors + n].strides[axis]}});
    }
    return all;
}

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

template <class Counts, class... Instructions, class C, class Options, int Product, int Alpha>
struct node_runner<
    plan::library_node<library::network, Counts, plan::tasklet<Instructions...>, C, Options, Product, Alpha>> {
    static constexpr bool is_tiny = false;

    template <class Frame> static constexpr bool wants_threads(const Frame& /*frame*/) { return true; }

    template <class Frame> static std::int64_t scratch_bytes(const Frame& frame, int threads) {
        const box<loops::depth> all = whole_box(typename loops::counts{}, frame);
        if (points_on(all, loops::all_axes) == 0) return 0;
        const auto steps = network::instructions_for(frame, all.end);
        std::int64_t most = 0;
        for (int n = 0; n < steps.order.steps.size; ++n)
            most = std::max(most, strategy::scratch_bytes(shape_of_step(steps, n, all.end), circumstances, threads));
        return steps.starts[steps.order.steps.size] + most;
    }

    template <class Frame> static void run(const Frame& frame, std::byte* scratch, int threads) {
        const box<loops::depth> all = whole_box(typename loops::counts{}, frame);
        if (points_on(all, loops::all_axes & ~Options::reduced) == 0) return;
        T* const result = C::address(frame, all.begin);
        if (points_on(all, Options::reduced) == 0) return clear(network::template term_of<C>(frame), all, result);
        auto steps = network::instructions_for(frame, all.end);
        network::find_data(frame, steps.terms);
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
                data.alpha =
                    plan::evaluator<plan::tasklet<Instructions...>>::template instruction_at<Alpha>(frame, all.begin);
            }
            engine::expect_batch<ring>(data);
            steps.terms[count + 1 + n].data = reinterpret_cast<const std::byte*>(data.c);
            if (engine::shape shape = shape_of_step(steps, n, all.end); shape.m.size + shape.n.size == 0)
                multiply_alike<ring>(shape, data);
            else
                strategy::run(shape, circumstances, data, scratch + steps.starts[count], threads);
        }
    }

private:
    using T = typename C::type;
    using loops = plan::loops<Counts>;
    using network = runtime::network_of<Counts, plan::tasklet<Instructions...>, C, Product>;
    using ring = engine::ring<T>;
    using strategy = contraction<ring, library_for<ring, Options::expanded>, Options::expanded != expansion::automatic>;
    static constexpr engine::circumstances circumstances = engine::circumstances_of<ring>();

    static void clear(const runtime::network_term& result, const box<loops::depth>& all, T* data) {
        engine::shape shape;
        for (int axis = 0; axis < loops::depth; ++axis)
            if (has(result.axes, axis)) shape.add(shape.batch, {all.end[axis], {0, 0, result.strides[axis]}});
        engine::scale_results<ring>(shape, data, T{0});
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
