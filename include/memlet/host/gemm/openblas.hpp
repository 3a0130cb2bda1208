#pragma once

// Products of dense operands on OpenBLAS.

#include <memlet/host/gemm/call.hpp>
#include <memlet/host/gemm/openblas_api.hpp>
#include <memlet/host/gemm/openblas_seats.hpp>
#include <memlet/host/gemm/openblas_threads.hpp>
#include <memlet/host/gemm/threads.hpp>

#include <algorithm>
#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA::products {

struct on_openblas {
    /// The lower triangle of a product that `is_symmetric`. Returns false if it could not use its threads for that.
    template <class T> static bool multiply_symmetric(const gemm_call<T>& call, int threads) {
        if (openblas::loaded_build() != openblas::build::openmp) return false;
        if (ran_on_whole_team<T>(call, threads, call_syrk)) return true;
        if (threads > 1) return false;
        const openblas::seat taken = openblas::any_seat();
        const openblas::team_of_one alone;
        return call_syrk(call), true;
    }

    /// No extent is 0 and alpha is not 0: gemv would leave C unscaled, and some kernels would read A and B.
    template <class T> static void multiply(const gemm_call<T>& call, int threads) {
        static_cast<void>(openblas::seats_are_set_up<void>);
        const openblas::build build = openblas::loaded_build();
        if (build == openblas::build::openmp) {
            const double size = static_cast<double>(call.m * call.n) * static_cast<double>(call.k);
            if (size >= least_for_its_team && ran_on_whole_team<T>(call, threads, call_library)) return;
            for_each_block(call, threads, [](const gemm_call<T>& block) {
                const openblas::seat taken = openblas::any_seat();
                const openblas::team_of_one alone;
                call_library(block);
            });
        } else if (build == openblas::build::pthreads) {
            for_each_block(call, threads, [](const gemm_call<T>& block) {
                const openblas::seat taken = openblas::any_seat();
                if (block.m * block.n < never_threaded && block.m * block.n * block.k < never_threaded)
                    return call_library(block);
                const openblas::resting_pool resting;
                call_library(block);
            });
        } else {
            const openblas::seat taken = openblas::exclusive_seat();
            call_library(call);
        }
    }

private:
    /// OpenBLAS wakes no thread for fewer multiply-adds than this.
    static constexpr std::int64_t never_threaded = 4096;
    /// Its own team packs each operand only once, but takes a second region. Below this, blocks are as fast.
    static constexpr double least_for_its_team = 1 << 29;

    template <class T>
    static bool ran_on_whole_team(const gemm_call<T>& call, int threads, void (*routine)(const gemm_call<T>&)) {
        // With more threads than it was built for, it would lower the user's OpenMP setting.
        if (threads > openblas::built_for_threads() || !openblas::gets_whole_team(threads)) return false;
        const openblas::seat taken = openblas::exclusive_seat();
        openblas::in_callers_modes(threads, [&] { routine(call); });
        return true;
    }

    static openblas::expr affine_of(dense_layout layout) {
        return layout.by_rows ? openblas::expr::transposed : openblas::expr::plain;
    }

    static openblas::size sized(std::int64_t count) { return static_cast<openblas::size>(count); }

    template <class T> static void call_syrk(const gemm_call<T>& call) {
        const dense_layout a = layout_of(call.a, call.m, call.k);
        const dense_layout c = layout_of(call.c, call.m, call.n);
        // As with gemv, a beta of 0 might not clear a NaN.
        const bool clears = call.beta == T{0};
        for (std::int64_t line = 0; line < call.m && clears; ++line)
            std::fill_n(&at(call.c, line, c.by_rows ? 0 : line), c.by_rows ? line + 1 : call.m - line, T{0});
        openblas::syrk(openblas::order::by_columns, c.by_rows ? openblas::triangle::upper : openblas::triangle::lower,
                       affine_of(a), sized(call.m), sized(call.k), call.alpha, call.a.data, sized(a.leading),
                       clears ? T{1} : call.beta, call.c.data, sized(c.leading));
    }

    template <class T> static void call_library(const gemm_call<T>& given) {
        const gemm_call<T> call = by_columns(given);
        const dense_layout a = layout_of(call.a, call.m, call.k);
        if (call.n == 1) {
            // gemv would apply beta through scal, whose treatment of 0 * NaN differs from one version to the next.
            const bool clears = call.beta == T{0};
            if (clears) scale_output(call);
            openblas::gemv(openblas::order::by_columns, affine_of(a), sized(a.by_rows ? call.k : call.m),
                           sized(a.by_rows ? call.m : call.k), call.alpha, call.a.data, sized(a.leading), call.b.data,
                           sized(increment_of(call.b, call.k)), clears ? T{1} : call.beta, call.c.data,
                           sized(increment_of(call.c, call.m)));
        } else {
            const dense_layout b = layout_of(call.b, call.k, call.n);
            openblas::gemm(openblas::order::by_columns, affine_of(a), affine_of(b), sized(call.m), sized(call.n),
                           sized(call.k), call.alpha, call.a.data, sized(a.leading), call.b.data, sized(b.leading),
                           call.beta, call.c.data, sized(call.c.column_stride));
        }
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA::products
