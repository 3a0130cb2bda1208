#pragma once

// Products of dense operands on Eigen's kernels.

#include <memlet/host/gemm/call.hpp>
#include <memlet/host/gemm/threads.hpp>
#include <memlet/support/eigen.hpp>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <new>

namespace memlet::detail::host::inline MEMLET_ISA::products {

struct on_eigen {
    /// No extent is 0 and alpha is not 0. Eigen allocates its panels, so this can throw std::bad_alloc.
    template <class T> static void multiply(const gemm_call<T>& call, int threads) {
        std::atomic<bool> is_out_of_memory = false;
        for_each_block(call, threads, [&](const gemm_call<T>& block) {
            try {
                multiply_block(by_columns(block));
            } catch (const std::bad_alloc&) { // No exception may leave an OpenMP region.
                is_out_of_memory = true;
            }
        });
        if (is_out_of_memory) throw std::bad_alloc();
    }

private:
    template <class T> static void multiply_block(const gemm_call<T>& call) {
        scale_output(call); // Eigen has no beta.
        if (layout_of(call.a, call.m, call.k).by_rows)
            add_product<Eigen::RowMajor>(call);
        else
            add_product<Eigen::ColMajor>(call);
    }

    template <int OrderOfA, class T> static void add_product(const gemm_call<T>& call) {
        if (call.n == 1)
            add_matrix_times_vector<OrderOfA>(call);
        else if (layout_of(call.b, call.k, call.n).by_rows)
            add_matrix_times_matrix<OrderOfA, Eigen::RowMajor>(call);
        else
            add_matrix_times_matrix<OrderOfA, Eigen::ColMajor>(call);
    }

    template <int OrderOfA, class T> static void add_matrix_times_vector(const gemm_call<T>& call) {
        using dense = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, OrderOfA>;
        using column = Eigen::Matrix<T, Eigen::Dynamic, 1>;
        using outer = Eigen::OuterStride<>;
        using inner = Eigen::InnerStride<>;
        const Eigen::Map<const dense, 0, outer> a(call.a.data, call.m, call.k,
                                                  outer(layout_of(call.a, call.m, call.k).leading));
        const Eigen::Map<const column, 0, inner> x(call.b.data, call.k, inner(increment_of(call.b, call.k)));
        Eigen::Map<column, 0, inner> y(call.c.data, call.m, inner(increment_of(call.c, call.m)));
        y.noalias() += call.alpha * a * x;
    }

    /// Calls the kernel beneath Eigen's operator*, which would choose its own threads from a global setting.
    template <int OrderOfA, int OrderOfB, class T> static void add_matrix_times_matrix(const gemm_call<T>& call) {
        using kernel = Eigen::internal::general_matrix_matrix_product<Eigen::Index, T, OrderOfA, false, T, OrderOfB,
                                                                      false, Eigen::ColMajor, 1>;
        // Eigen would sum as many terms in one run as its L1 cache holds, and lose accuracy.
        const std::int64_t longest_run = std::min<std::int64_t>(call.k, 256);
        Eigen::internal::gemm_blocking_space<Eigen::ColMajor, T, T, Eigen::Dynamic, Eigen::Dynamic, Eigen::Dynamic>
            panels(call.m, call.n, longest_run, 1, true);
        kernel::run(call.m, call.n, call.k, call.a.data, layout_of(call.a, call.m, call.k).leading, call.b.data,
                    layout_of(call.b, call.k, call.n).leading, call.c.data, 1, call.c.column_stride, call.alpha,
                    panels);
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA::products
