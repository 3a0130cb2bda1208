#pragma once

// What runs each function of linear algebra: vectors across a batch of small matrices, and else LAPACK, or Eigen where
// there is none.

#include <memlet/host/linalg/large.hpp>
#include <memlet/host/linalg/small.hpp>

#if defined(MEMLET_HAS_OPENBLAS) && !defined(MEMLET_WITHOUT_LAPACK)
#include <memlet/host/linalg/lapack.hpp>
#else
#include <memlet/host/linalg/eigen.hpp>
#endif

#include <algorithm>
#include <bit>
#include <cstdint>
#include <type_traits>

namespace memlet::detail::host::inline MEMLET_ISA::routines {

#if defined(MEMLET_HAS_OPENBLAS) && !defined(MEMLET_WITHOUT_LAPACK)
template <class T> using installed_lapack = on_lapack<T>;
#else
template <class T> using installed_lapack = on_eigen<T>;
#endif

/// `Function` names the `worker` of either family, and says whether that `iterates`.
template <class Function, auto... Options>
struct linear_algebra : run_by_workers<linear_algebra<Function, Options...>> {
    template <class T, class Use> static void with(const routine_call& call, const Use& use) {
        const matrix<T> a = matrices_in<T>(call.operands[0]);
        const std::int64_t count = call.operands[0].rank > 2 ? call.operands[0].extents[0] : 1;
        const std::int64_t sides = call.operands[1].rank > 0 ? matrices_in<T>(call.operands[1]).columns : 0;
        const std::int64_t few = std::min(a.rows, a.columns), many = std::max(a.rows, a.columns);
        const double cost = static_cast<double>(many) * static_cast<double>(few + 4) *
                            static_cast<double>(few + sides + 4) * (Function::iterates ? 8 : 1);
        // The choice goes by the extents of one matrix, so that no result depends on the batch.
        if (many <= (Function::iterates ? 12 : 16) && sides <= 32) {
            using worker = typename Function::template worker<across_the_batch<T>>;
            use(workers(
                (count + lanes_of<T> - 1) / lanes_of<T>, cost * static_cast<double>(count), call.threads,
                [&](arena& memory) {
                    return [&call, count, own = worker(call, memory, Options...)](std::int64_t begin,
                                                                                  std::int64_t end) {
                        for (std::int64_t first = begin * lanes_of<T>; first < end * lanes_of<T>; first += lanes_of<T>)
                            judge(call, first,
                                  own(first, static_cast<int>(std::min<std::int64_t>(count - first, lanes_of<T>))));
                    };
                }));
            return;
        }
        refuse_beyond_limits(call, few, many, sides);
        using worker = typename Function::template worker<one_at_a_time<T, installed_lapack<T>>>;
        const bool is_shared =
            cost >= 1e9 || (count < call.threads && cost >= (!Function::iterates && many <= 16 ? 1e5 : 4e6));
        use(workers(count, cost * static_cast<double>(count), is_shared ? 1 : call.threads, [&](arena& memory) {
            return [&call, is_shared, own = worker(call, memory, Options...)](std::int64_t begin, std::int64_t end) {
                for (std::int64_t item = begin; item < end; ++item)
                    if (const matrix_flaw flaw = own(item, is_shared ? call.threads : 1); flaw != matrix_flaw::none)
                        refuse(call, item, flaw);
            };
        }));
    }

private:
    [[noreturn]] MEMLET_COLD static void refuse(const routine_call& call, sentence cause) {
        if (call.line() != 0) cause << ", on line " << call.line();
        throw error(cause);
    }

    [[noreturn]] MEMLET_COLD static void refuse(const routine_call& call, std::int64_t item, matrix_flaw flaw) {
        refuse(call, library::flaw_text(call.name, call.operands[0].rank > 2 ? item : -1, flaw));
    }

    template <class Verdict> static void judge(const routine_call& call, std::int64_t first, const Verdict& found) {
        const std::uint64_t bad = simd::lane_bits(found.has_failed | (!found.is_finite));
        if (bad == 0) return;
        const int lane = std::countr_zero(bad);
        refuse(call, first + lane, simd::lane(found.is_finite, lane) ? found.failure : matrix_flaw::not_finite);
    }

    /// LAPACK counts elements, and those of its workspace, in 32 bits.
    static void refuse_beyond_limits(const routine_call& call, std::int64_t few, std::int64_t many,
                                     std::int64_t sides) {
        constexpr std::int64_t most_iterated = 16384;
        std::int64_t across = std::max(few, sides);
        if (Function::has_full_factors)
            across = std::max(
                {across, matrices_in<float>(call.results[1]).columns, matrices_in<float>(call.results[2]).rows});
        if (static_cast<double>(many) * static_cast<double>(across) >= 0x1p31)
            refuse(call, sentence() << call.name << " takes and gives matrices of fewer than 2^31 elements");
        if (Function::iterates && few > most_iterated)
            refuse(call, sentence() << call.name << " finds at most " << most_iterated << " values for a matrix");
    }
};

// NOLINTBEGIN(bugprone-macro-parentheses): the name is that of a type.
#define MEMLET_LINEAR_ALGEBRA(name, is_iterative, is_full)                                                             \
    struct by_##name {                                                                                                 \
        template <class Family> using worker = typename Family::name;                                                  \
        static constexpr bool iterates = is_iterative, has_full_factors = is_full;                                     \
    }
// NOLINTEND(bugprone-macro-parentheses)
MEMLET_LINEAR_ALGEBRA(cholesky, false, false);
MEMLET_LINEAR_ALGEBRA(triangular, false, false);
MEMLET_LINEAR_ALGEBRA(lu, false, false);
MEMLET_LINEAR_ALGEBRA(qr, false, false);
MEMLET_LINEAR_ALGEBRA(eigh, true, false);
MEMLET_LINEAR_ALGEBRA(svd, true, true);
MEMLET_LINEAR_ALGEBRA(lstsq, true, false);
#undef MEMLET_LINEAR_ALGEBRA

} // namespace memlet::detail::host::inline MEMLET_ISA::routines
