#pragma once

// The GEMM node: turns its memlets into pointers and strides, and calls the GEMM back end.

#include <memlet/host/gemm.hpp>
#include <memlet/host/loops.hpp>
#include <memlet/host/node.hpp>
#include <memlet/library/gemm.hpp>
#include <memlet/plan/evaluate.hpp>

#include <cstddef>
#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class Counts, class... Steps, class C, bool IsLowerTriangle, int A, int B, int Alpha, int Beta>
struct node_runner<
    plan::library_node<library::gemm, Counts, plan::tasklet<Steps...>, C, IsLowerTriangle, A, B, Alpha, Beta>> {
    static constexpr bool is_tiny = false;

    template <class Frame> static constexpr bool wants_threads(const Frame& /*frame*/) { return true; }

    template <class Frame> static std::int64_t scratch_bytes(const Frame& frame, int /*threads*/) {
        return gemm_scratch_bytes(shape_of_call(frame));
    }

    template <class Frame> static void run(const Frame& frame, std::byte* scratch, int threads) {
        using evaluator = plan::evaluator<plan::tasklet<Steps...>>;
        gemm_call<T> call = shape_of_call(frame);
        if (call.m == 0 || call.n == 0) return;
        if (points_on(whole_box<loops>(frame), bit(m_axis) | bit(n_axis) | bit(k_axis)) < min_threaded_product)
            threads = 1;
        std::int64_t point[loops::depth] = {};
        for_each_point<loops, 0, m_axis>(frame, whole_box<loops>(frame), point, [&] {
            call.beta = evaluator::template step_at<Beta>(frame, point);
            if (call.k == 0 && call.beta == T{1}) return; // C need not even exist
            call.c.data = C::address(frame, point);
            // An empty sum reads nothing, not even its scale.
            if (call.k > 0) {
                call.alpha = evaluator::template step_at<Alpha>(frame, point);
                call.a.data = a_memlet::address(frame, point);
                call.b.data = b_memlet::address(frame, point);
            }
            host::gemm(call, scratch, threads);
        });
    }

private:
    /// In multiply-adds. OpenBLAS would start threads for half as many, and lose by it.
    static constexpr double min_threaded_product = 1 << 19;

    using T = typename C::type;
    using loops = plan::loops<Counts>;
    static constexpr int m_axis = loops::depth - 3;
    static constexpr int n_axis = loops::depth - 2;
    static constexpr int k_axis = loops::depth - 1;

    template <class Memlet> static Memlet memlet_of(plan::read<Memlet>);
    using a_memlet = decltype(memlet_of(plan::type_at<A, plan::types<Steps...>>{}));
    using b_memlet = decltype(memlet_of(plan::type_at<B, plan::types<Steps...>>{}));

    template <class Frame> static gemm_call<T> shape_of_call(const Frame& frame) {
        const box<loops::depth> all = whole_box<loops>(frame);
        std::int64_t origin[loops::depth] = {};
        return {all.end[m_axis],
                all.end[n_axis],
                all.end[k_axis],
                T{},
                {nullptr, a_memlet::stride(frame, origin, m_axis), a_memlet::stride(frame, origin, k_axis)},
                {nullptr, b_memlet::stride(frame, origin, k_axis), b_memlet::stride(frame, origin, n_axis)},
                T{},
                {nullptr, C::stride(frame, origin, m_axis), C::stride(frame, origin, n_axis)},
                IsLowerTriangle};
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
