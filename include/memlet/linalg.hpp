#pragma once

// Linear algebra with NumPy's names and conventions. The last two axes of an array are a matrix, and any before those a
// batch. In a kernel each function gives values; outside one it runs at once, and gives tensors and numbers.

#include <memlet/memlet.hpp>

#include <memlet/support/hide_macros.inc>

#include <memlet/numerical/linalg/functions.hpp>

namespace memlet::inline MEMLET_ISA {

struct triangle_options {
    bool lower = false;
    bool unit_diagonal = false; // the diagonal is taken to be 1, and is not read
};

struct svd_options {
    bool full_matrices = true;
};

struct lstsq_options {
    double rcond =
        -1; // smaller singular values, relative to the largest, count as 0; if negative, epsilon times the longer side
};

// NOLINTNEXTLINE(bugprone-macro-parentheses): the last arguments are a type.
#define MEMLET_OF_MATRICES(name, results, ...)                                                                         \
    template <detail::operand A>                                                                                       \
    constexpr auto name(const A& a, detail::source_line line = detail::source_line::of_caller()) {                     \
        return detail::numerical::call_function<detail::numerical::__VA_ARGS__, results,                               \
                                                detail::numerical::check_matrices<A>()>(line, a);                      \
    }

/// The lower factor. It reads only the lower triangle.
MEMLET_OF_MATRICES(cholesky, 1, of_matrices<"ml::cholesky", true, 2>)
MEMLET_OF_MATRICES(inv, 1, of_matrices<"ml::inv", true, 2>)
MEMLET_OF_MATRICES(det, 1, of_matrices<"ml::det", true, 0>)
/// The sign of the determinant, and the logarithm of its magnitude.
MEMLET_OF_MATRICES(slogdet, 2, of_matrices<"ml::slogdet", true, 0, 0>)
/// P, L and U, whose product is the matrix.
MEMLET_OF_MATRICES(lu, 3, of_matrices<"ml::lu", false, 2, 2, 2>)
/// Q and R, reduced.
MEMLET_OF_MATRICES(qr, 2, of_matrices<"ml::qr", false, 2, 2>)
/// The eigenvalues in ascending order, and their vectors as columns. It reads only the lower triangle.
MEMLET_OF_MATRICES(eigh, 2, eigenvalues<true>)
MEMLET_OF_MATRICES(eigvalsh, 1, eigenvalues<false>)

#undef MEMLET_OF_MATRICES

/// U, the singular values in descending order, and the adjoint of V.
template <detail::operand A>
constexpr auto svd(const A& a, svd_options options = {}, detail::source_line line = detail::source_line::of_caller()) {
    using namespace detail::numerical;
    return call_function<singular_values<true>, 3, check_matrices<A>()>(line, a, options.full_matrices ? 2 : 1);
}

template <detail::operand A>
constexpr auto svdvals(const A& a, detail::source_line line = detail::source_line::of_caller()) {
    using namespace detail::numerical;
    return call_function<singular_values<false>, 1, check_matrices<A>()>(line, a, 0);
}

/// `b` holds vectors if it has one axis, or one fewer than `a`; otherwise matrices.
template <detail::operand A, detail::operand B>
constexpr auto solve(const A& a, const B& b, detail::source_line line = detail::source_line::of_caller()) {
    using namespace detail::numerical;
    return call_function<solved<"ml::solve">, 1, check_system<A, B>()>(line, a, b);
}

template <detail::operand A, detail::operand B>
constexpr auto solve_triangular(const A& a, const B& b, triangle_options options = {},
                                detail::source_line line = detail::source_line::of_caller()) {
    using namespace detail::numerical;
    return call_function<solved<"ml::solve_triangular">, 1, check_system<A, B>()>(line, a, b, int{options.lower},
                                                                                  int{options.unit_diagonal});
}

/// The shortest of the best solutions, the sum of squares that each right side is left with, the rank, and the singular
/// values.
template <detail::operand A, detail::operand B>
constexpr auto lstsq(const A& a, const B& b, lstsq_options options = {},
                     detail::source_line line = detail::source_line::of_caller()) {
    using namespace detail::numerical;
    return call_function<fitted, 4, check_system<A, B>()>(line, a, b, options.rcond);
}

} // namespace memlet::inline MEMLET_ISA

#define MEMLET_INCLUDES_LINALG
#include <memlet/numerical/pairings.inc>

#include <memlet/support/restore_macros.inc>
