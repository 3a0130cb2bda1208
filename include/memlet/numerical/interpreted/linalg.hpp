#pragma once

// Hands linear algebra to the interpreter, with the extents that each routine relies on.

#include <memlet/numerical/interpreted/routine.hpp>
#include <memlet/numerical/linalg/nodes.hpp>

namespace memlet::inline MEMLET_ISA::detail::numerical {

enum class matrix_results : std::uint8_t { square, solution, number, numbers, lu, qr, eigh, svd, lstsq };

template <matrix_results Kind> std::vector<shape> matrix_shapes(const routine_operands& given) {
    using enum matrix_results;
    if (given.arrays.size() != (Kind == solution || Kind == lstsq ? 2 : 1)) return {};
    const shape &a = given.arrays.front(), &b = given.arrays.back();
    if (a.size() < 2 || a.size() > 3 || a.size() != b.size() || !std::equal(a.begin(), a.end() - 1, b.begin()))
        return {};
    const std::int64_t rows = a.end()[-2], columns = a.back(), few = std::min(rows, columns);
    if (rows != columns && (Kind < lu || Kind == eigh)) return {};
    const auto each = [&](shape core) {
        if (a.size() == 3 || core.empty()) core.insert(core.begin(), a.size() == 3 ? a[0] : 1);
        return core;
    };
    const double kept = given.options.empty() ? 0 : given.options[0];
    switch (Kind) {
    case number: return {each({})};
    case numbers: return {each({}), each({})};
    case lu: return {each({rows, rows}), each({rows, few}), each({few, columns})};
    case qr: return {each({rows, few}), each({few, columns})};
    case eigh: return {each({rows}), each({rows, kept != 0 ? rows : 0})};
    case svd:
        return {each({few}),
                each({rows, kept == 2   ? rows
                            : kept == 1 ? few
                                        : 0}),
                each({kept == 2   ? columns
                      : kept == 1 ? few
                                  : 0,
                      columns})};
    case lstsq: return {each({columns, b.back()}), each({}), each({few})};
    default: return {b};
    }
}

template <name_literal Name, matrix_results Kind> bool add_linear_algebra() {
    return interpreted<Name, matrix_shapes<Kind>, double, std::complex<double>>::add();
}

inline const bool interprets_linear_algebra =
    add_linear_algebra<"ml::cholesky", matrix_results::square>() &&
    add_linear_algebra<"ml::inv", matrix_results::square>() &&
    add_linear_algebra<"ml::adjugate", matrix_results::square>() &&
    add_linear_algebra<"ml::solve", matrix_results::solution>() &&
    add_linear_algebra<"ml::solve_triangular", matrix_results::solution>() &&
    add_linear_algebra<"ml::det", matrix_results::number>() &&
    add_linear_algebra<"ml::slogdet", matrix_results::numbers>() &&
    add_linear_algebra<"ml::lu", matrix_results::lu>() && add_linear_algebra<"ml::qr", matrix_results::qr>() &&
    add_linear_algebra<"ml::eigh", matrix_results::eigh>() && add_linear_algebra<"ml::svd", matrix_results::svd>() &&
    add_linear_algebra<"ml::lstsq", matrix_results::lstsq>();

} // namespace memlet::inline MEMLET_ISA::detail::numerical
