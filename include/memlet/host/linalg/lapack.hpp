#pragma once

// Factorisations of one matrix on OpenBLAS's LAPACK. All matrices are column-major, finite and not empty.

#include <memlet/host/gemm/openblas_seats.hpp>
#include <memlet/host/gemm/openblas_threads.hpp>
#include <memlet/host/linalg/lapack_api.hpp>
#include <memlet/host/linalg/matrix.hpp>

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace memlet::detail::host::inline MEMLET_ISA::routines {

template <class T> class on_lapack {
    using real = real_of<T>;

    /// A routine that is told of -1 elements does nothing but write how many it wants into the first.
    struct workspace {
        T* work;
        real* reals;
        std::int64_t* integers;
        std::int64_t size = -1, real_size = -1, integer_size = -1;

        template <class Routine>
        static workspace for_routine(arena& memory, const Routine& routine, std::int64_t least_reals = 0,
                                     std::int64_t least_integers = 0) {
            T wanted{};
            real wanted_reals = 0;
            std::int64_t integers = 0;
            routine(workspace{&wanted, &wanted_reals, &integers});
            // A float may hold less than the count that was meant.
            const auto count = [](real given) { return static_cast<std::int64_t>(double{given} * (1 + 0x1p-22)) + 1; };
            const std::int64_t size = count(std::real(wanted)), reals = std::max(count(wanted_reals), least_reals);
            integers = std::max(integers, least_integers);
            return {memory.take<T>(size),
                    memory.take<real>(reals),
                    memory.take<std::int64_t>(integers),
                    size,
                    reals,
                    integers};
        }
    };

public:
    /// Calls `work()`, which uses this class, and keeps OpenBLAS to the threads given. It must not throw.
    template <class Work> static void with_threads(int threads, const Work& work) {
        static_cast<void>(openblas::seats_are_set_up<void>);
        const openblas::build build = openblas::loaded_build();
        if (build == openblas::build::serial || (build == openblas::build::pthreads && threads > 1)) {
            const openblas::seat taken = openblas::exclusive_seat();
            work();
        } else if (build == openblas::build::pthreads) {
            const openblas::seat taken = openblas::any_seat();
            const openblas::resting_pool resting;
            work();
        } else if (threads <= openblas::built_for_threads() && openblas::gets_whole_team(threads)) {
            const openblas::seat taken = openblas::exclusive_seat();
            openblas::in_callers_modes(threads, work);
        } else {
            const openblas::seat taken = openblas::any_seat();
            const openblas::team_of_one alone;
            work();
        }
    }

    /// In place, in one triangle. Returns whether the matrix was positive definite.
    static bool cholesky(matrix<T> a, bool lower) {
        std::int64_t status = 0;
        lapack::potrf(lower ? 'L' : 'U', a.rows, a.data, a.column_stride, status);
        return status == 0;
    }

    /// In place. Step n exchanged the rows n and `pivots[n]`.
    static void lu(matrix<T> a, std::int64_t* pivots) {
        static const bool is_wide = std::strstr(openblas::configuration(), "USE64BITINT") != nullptr;
        std::int64_t status = 0;
        lapack::getrf(a.rows, a.columns, a.data, a.column_stride, pivots, status);
        for (std::int64_t n = std::min(a.rows, a.columns) - 1; n >= 0; --n) {
            std::int32_t narrow = 0;
            std::memcpy(&narrow, reinterpret_cast<const char*>(pivots) + (4 * n), sizeof(narrow));
            pivots[n] = (is_wide ? pivots[n] : narrow) - 1;
        }
    }

    /// Replaces b. `a` may be row-major too.
    static void solve_triangular(matrix<T> a, part which, matrix<T> b) {
        const bool by_rows = a.row_stride != 1;
        const char half = is_lower(which) != by_rows ? 'L' : 'U', form = by_rows ? 'T' : 'N',
                   unit = is_strict(which) ? 'U' : 'N';
        const std::int64_t leading = by_rows ? a.row_stride : a.column_stride;
        if (b.columns == 1) return lapack::trsv(half, form, unit, a.rows, a.data, leading, b.data, 1);
        lapack::trsm('L', half, form, unit, b.rows, b.columns, T{1}, a.data, leading, b.data, b.column_stride);
    }

    class qr {
    public:
        qr(arena& memory, matrix<T> a) : a_(a), count_(std::min(a.rows, a.columns)), factors_(memory.take<T>(count_)) {
            for_r_ = workspace::for_routine(memory, [&](const workspace& asking) { find_r(asking); });
            for_q_ = workspace::for_routine(memory, [&](const workspace& asking) { find_q(asking); });
        }

        /// Leaves R in the upper triangle of `a`...
        void find_r() const { find_r(for_r_); }
        /// ...and after that Q in its first columns.
        void find_q() const { find_q(for_q_); }

    private:
        void find_r(const workspace& own) const {
            std::int64_t status = 0;
            lapack::geqrf(a_.rows, a_.columns, a_.data, a_.column_stride, factors_, own.work, own.size, status);
        }
        void find_q(const workspace& own) const {
            std::int64_t status = 0;
            lapack::orgqr(a_.rows, count_, count_, a_.data, a_.column_stride, factors_, own.work, own.size, status);
        }

        matrix<T> a_;
        std::int64_t count_;
        T* factors_;
        workspace for_r_, for_q_;
    };

    /// Reads the lower triangle of `a`, and leaves the vectors there. This and the next two return whether they
    /// converged.
    class eigh {
    public:
        eigh(arena& memory, matrix<T> a, real* values, bool wants_vectors)
            : a_(a), values_(values), job_(wants_vectors ? 'V' : 'N'),
              own_(workspace::for_routine(memory, [&](const workspace& asking) { run(asking); })) {}

        bool operator()() const { return run(own_); }

    private:
        bool run(const workspace& own) const {
            std::int64_t status = 0;
            if constexpr (complex_number<T>)
                lapack::heevd(job_, 'L', a_.rows, a_.data, a_.column_stride, values_, own.work, own.size, own.reals,
                              own.real_size, own.integers, own.integer_size, status);
            else
                lapack::syevd(job_, 'L', a_.rows, a_.data, a_.column_stride, values_, own.work, own.size, own.integers,
                              own.integer_size, status);
            return status == 0;
        }

        matrix<T> a_;
        real* values_;
        char job_;
        workspace own_;
    };

    /// `u` and `vh` are square, thin or empty.
    class svd {
    public:
        svd(arena& memory, matrix<T> a, matrix<T> u, real* values, matrix<T> vh)
            : a_(a), u_(u), vh_(vh), values_(values) {
            const std::int64_t few = std::min(a.rows, a.columns), many = std::max(a.rows, a.columns);
            job_ = u.is_empty() ? 'N' : u.columns == few && vh.rows == few ? 'S' : 'A';
            // No query gives these.
            const std::int64_t reals = job_ == 'N' ? 7 * few : few * std::max((5 * few) + 7, (2 * (many + few)) + 1);
            own_ = workspace::for_routine(
                memory, [&](const workspace& asking) { run(asking); }, complex_number<T> ? reals : 0, 8 * few);
        }

        bool operator()() const { return run(own_); }

    private:
        bool run(const workspace& own) const {
            std::int64_t status = 0;
            const auto call = [&](auto... reals) {
                lapack::gesdd(job_, a_.rows, a_.columns, a_.data, a_.column_stride, values_, u_.data, u_.column_stride,
                              vh_.data, vh_.column_stride, own.work, own.size, reals..., own.integers, status);
            };
            if constexpr (complex_number<T>)
                call(own.reals);
            else
                call();
            return status == 0;
        }

        matrix<T> a_, u_, vh_;
        real* values_;
        char job_;
        workspace own_;
    };

    /// `b` has as many rows as the longer side of `a`, and at least one column. Its first rows become the solution.
    class lstsq {
    public:
        lstsq(arena& memory, matrix<T> a, matrix<T> b, real* values, real cutoff)
            : a_(a), b_(b), values_(values),
              // It would take 0, or 1 and more, to mean its own epsilon.
              cutoff_(std::clamp(cutoff, std::numeric_limits<real>::min(), 1 - std::numeric_limits<real>::epsilon())) {
            std::int64_t rank = 0;
            own_ = workspace::for_routine(memory, [&](const workspace& asking) { run(asking, rank); });
        }

        bool operator()(std::int64_t& rank) const { return run(own_, rank = 0); }

    private:
        bool run(const workspace& own, std::int64_t& rank) const {
            std::int64_t status = 0;
            const auto call = [&](auto... reals) {
                lapack::gelsd(a_.rows, a_.columns, b_.columns, a_.data, a_.column_stride, b_.data, b_.column_stride,
                              values_, cutoff_, rank, own.work, own.size, reals..., own.integers, status);
            };
            if constexpr (complex_number<T>)
                call(own.reals);
            else
                call();
            return status == 0;
        }

        matrix<T> a_, b_;
        real* values_;
        real cutoff_;
        workspace own_;
    };
};

} // namespace memlet::detail::host::inline MEMLET_ISA::routines
