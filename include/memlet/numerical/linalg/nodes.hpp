#pragma once

// The descriptor of each node of linear algebra: extents, flops, routine, expansion and gradient. All operands have one
// type, and are matrices, or batches of as many. The counts of flops are Golub and Van Loan's.

#include <memlet/host/linalg/routines.hpp>
#include <memlet/numerical/linalg/expansions.hpp>

#include <cstdint>
#include <tuple>

namespace memlet::inline MEMLET_ISA {
namespace detail::numerical {

namespace routines = host::routines;
using routines::lu_use;

template <any_expr A> constexpr auto cubed(const A& a) { return rows_of(a) * rows_of(a) * rows_of(a); }

/// With a triangle, and its diagonal unless that `has_ones`.
template <any_expr Line, any_expr A, any_expr B, class Lower, class Unit>
constexpr handle_of<type_in<A>, rank_of<B>> solved_with(const Line& line, const A& a, const B& b, const Lower& is_lower,
                                                        const Unit& has_ones) {
    return routine<"ml::solve_triangular">(line, std::tuple(a, as<type_in<A>>(b)), is_lower, has_ones);
}

struct like_its_operand {
    static constexpr auto extents(auto a, auto /*line*/) { return extents_of(a); }
};

struct like_its_right_side {
    static constexpr auto extents(auto /*a*/, auto b, auto... /*numbers*/) { return extents_of(b); }
};

struct solve_triangular_node : like_its_right_side {
    using routine = routines::linear_algebra<routines::by_triangular>;
    static constexpr auto flops(auto a, auto b, auto... /*numbers*/) {
        return flops_for(a, rows_of(a) * rows_of(a) * columns_of(b));
    }
    static constexpr auto expand(auto a, auto b, auto /*line*/, auto is_lower, auto has_ones) {
        return expanded_triangular(a, b, is_lower, has_ones);
    }
    static constexpr auto gradient(auto cotangent, auto x, auto a, auto /*b*/, auto line, auto is_lower,
                                   auto has_ones) {
        const auto of_b = solved_with(line, adjoint(a), cotangent, 1 - is_lower, has_ones);
        const auto is_read = depth_in(a) * ((2 * is_lower) - 1) >= has_ones;
        return std::tuple(where(is_read, -matmul(of_b, adjoint(x)), 0), of_b, line, is_lower, has_ones);
    }
};

struct cholesky_node : like_its_operand {
    using routine = routines::linear_algebra<routines::by_cholesky>;
    static constexpr auto flops(auto a, auto /*line*/) { return flops_for(a, cubed(a) / 3); }
    static constexpr auto expand(auto a, auto /*line*/) { return expanded_cholesky(a); }
    static constexpr auto gradient(auto cotangent, auto lower, auto /*a*/, auto line) {
        const auto upper = adjoint(lower);
        const auto half =
            solved_with(line, upper, lower_half(matmul(upper, where(depth_in(lower) >= 0, cotangent, 0))), 0, 0);
        return std::tuple(folded_down(solved_with(line, upper, adjoint(half), 0, 0)), line);
    }
};

struct solve_node : like_its_right_side {
    using routine = routines::linear_algebra<routines::by_lu, lu_use::solve>;
    static constexpr auto flops(auto a, auto b, auto /*line*/) {
        return flops_for(a, (2 * cubed(a) / 3) + (2 * rows_of(a) * rows_of(a) * columns_of(b)));
    }
    static constexpr auto expand(auto a, auto b, auto /*line*/) {
        return expanded_solve(a, b, checked_function::solve);
    }
    static constexpr auto gradient(auto cotangent, auto x, auto a, auto /*b*/, auto line) {
        const auto of_b = numerical::routine<"ml::solve">(line, std::tuple(adjoint(a), cotangent));
        return std::tuple(-matmul(of_b, adjoint(x)), of_b, line);
    }
};

struct inv_node : like_its_operand {
    using routine = routines::linear_algebra<routines::by_lu, lu_use::inv>;
    static constexpr auto flops(auto a, auto /*line*/) { return flops_for(a, 8 * cubed(a) / 3); }
    static constexpr auto expand(auto a, auto /*line*/) { return expanded_inverse(a); }
    static constexpr auto gradient(auto cotangent, auto inverse, auto /*a*/, auto line) {
        return std::tuple(-matmul(matmul(adjoint(inverse), cotangent), adjoint(inverse)), line);
    }
};

/// The determinant times the inverse, which a singular matrix has too. Only the gradient of the determinant calls it.
struct adjugate_node : like_its_operand {
    using routine = routines::linear_algebra<routines::by_lu, lu_use::adjugate>;
    static constexpr auto flops(auto a, auto /*line*/) { return flops_for(a, 8 * cubed(a) / 3); }
    static constexpr auto expand(auto a, auto /*line*/) {
        return beside_matrices(expanded_determinant(a), a) * expanded_inverse(a);
    }
    static constexpr auto gradient(auto cotangent, auto adjugate, auto a, auto line) {
        const auto inverse = adjoint(numerical::routine<"ml::inv">(line, std::tuple(a)));
        return std::tuple((sum(keep<-2, -1>, cotangent * conj(adjugate)) * inverse) -
                              matmul(matmul(adjoint(adjugate), cotangent), inverse),
                          line);
    }
};

struct det_node {
    using routine = routines::linear_algebra<routines::by_lu, lu_use::det>;
    static constexpr auto extents(auto a, auto /*line*/) { return for_each_matrix(a); }
    static constexpr auto flops(auto a, auto /*line*/) { return flops_for(a, 2 * cubed(a) / 3); }
    static constexpr auto expand(auto a, auto /*line*/) { return expanded_determinant(a); }
    static constexpr auto gradient(auto cotangent, auto /*determinant*/, auto a, auto line) {
        return std::tuple(
            beside_matrices(cotangent, a) * adjoint(numerical::routine<"ml::adjugate">(line, std::tuple(a))), line);
    }
};

struct slogdet_node {
    using routine = routines::linear_algebra<routines::by_lu, lu_use::slogdet>;
    static constexpr dtype result_dtype(dtype operand, int which) {
        return which == 0 ? operand : ops::real_part(operand);
    }
    static constexpr auto extents(auto a, auto /*line*/) { return std::tuple(for_each_matrix(a), for_each_matrix(a)); }
    static constexpr auto flops(auto a, auto /*line*/) { return flops_for(a, 2 * cubed(a) / 3); }
    static constexpr auto expand(auto a, auto /*line*/) { return expanded_slogdet(a); }
    static constexpr auto gradient(auto cotangents, auto results, auto a, auto line) {
        const auto inverse = adjoint(numerical::routine<"ml::inv">(line, std::tuple(a)));
        if constexpr (kind_of(type_in<decltype(a)>) == number_kind::complex)
            return std::tuple(
                beside_matrices(
                    complex(std::get<1>(cotangents), imag(std::get<0>(cotangents) * conj(std::get<0>(results)))), a) *
                    inverse,
                line);
        else
            return std::tuple(beside_matrices(std::get<1>(cotangents), a) * inverse, line);
    }
};

struct lu_node {
    using routine = routines::linear_algebra<routines::by_lu, lu_use::factors>;
    static constexpr auto extents(auto a, auto /*line*/) {
        return std::tuple(for_each_matrix(a, rows_of(a), rows_of(a)), for_each_matrix(a, rows_of(a), shorter_side(a)),
                          for_each_matrix(a, shorter_side(a), columns_of(a)));
    }
    static constexpr auto flops(auto a, auto /*line*/) {
        return flops_for(a, shorter_side(a) * shorter_side(a) * ((3 * longer_side(a)) - shorter_side(a)) / 3);
    }
};

struct qr_node {
    using routine = routines::linear_algebra<routines::by_qr>;
    static constexpr auto extents(auto a, auto /*line*/) {
        return std::tuple(for_each_matrix(a, rows_of(a), shorter_side(a)),
                          for_each_matrix(a, shorter_side(a), columns_of(a)));
    }
    static constexpr auto flops(auto a, auto line) { return 4 * lu_node::flops(a, line); }
};

struct eigh_node {
    using routine = routines::linear_algebra<routines::by_eigh>;
    static constexpr dtype result_dtype(dtype operand, int which) {
        return which == 0 ? ops::real_part(operand) : operand;
    }
    static constexpr auto extents(auto a, auto /*line*/, auto has_vectors) {
        return std::tuple(for_each_matrix(a, rows_of(a)), for_each_matrix(a, rows_of(a), has_vectors * rows_of(a)));
    }
    static constexpr auto flops(auto a, auto /*line*/, auto has_vectors) {
        return flops_for(a, (4 + (23 * has_vectors)) * cubed(a) / 3);
    }

    /// A derivative always asks for the vectors.
    static constexpr auto gradient(auto cotangents, auto results, auto a, auto line, auto has_vectors) {
        const auto values = as_rows(std::get<0>(results)),
                   gaps = as<type_in<decltype(values)>>(values - adjoint(values));
        const auto vectors = std::get<1>(results), of_vectors = std::get<1>(cotangents);
        const auto turns = as<type_in<decltype(a)>>(matmul(adjoint(vectors), of_vectors));
        // Equal values leave their vectors no derivative, which matters only if those are used.
        const auto is_used = as<dtype::boolean>(any(keep<-2>, of_vectors != 0));
        const auto has_none = gaps == 0 && !is_used && adjoint(as<dtype::float32>(is_used)) == 0;
        const auto between = (turns - adjoint(turns)) * where(depth_in(a) == 0 || has_none, 0, 1 / (2 * gaps));
        const auto inner = where(depth_in(a) == 0, as_rows(std::get<0>(cotangents)), between);
        return std::tuple(folded_down(as<type_in<decltype(a)>>(matmul(matmul(vectors, inner), adjoint(vectors)))), line,
                          has_vectors);
    }
};

/// The values come first. `kept` is 0 for no vectors, 1 for thin matrices of them, and 2 for square ones.
struct svd_node {
    using routine = routines::linear_algebra<routines::by_svd>;
    static constexpr dtype result_dtype(dtype operand, int which) {
        return which == 0 ? ops::real_part(operand) : operand;
    }
    static constexpr auto extents(auto a, auto /*line*/, auto kept) {
        const auto few = shorter_side(a);
        const auto count = [&](const auto& all) { return ((min)(kept, 1) * few) + (kept / 2 * (all - few)); };
        return std::tuple(for_each_matrix(a, few), for_each_matrix(a, rows_of(a), count(rows_of(a))),
                          for_each_matrix(a, count(columns_of(a)), columns_of(a)));
    }
    static constexpr auto flops(auto a, auto /*line*/, auto kept) {
        const auto few = shorter_side(a), many = longer_side(a);
        return flops_for(a, few * few * ((4 * many) + ((min)(kept, 1) * ((10 * many) + (8 * few)))));
    }
};

struct lstsq_node {
    using routine = routines::linear_algebra<routines::by_lstsq>;
    static constexpr dtype result_dtype(dtype operand, int which) {
        return which == 0 ? operand : which == 1 ? dtype::int64 : ops::real_part(operand);
    }
    static constexpr auto extents(auto a, auto b, auto... /*numbers*/) {
        return std::tuple(for_each_matrix(a, columns_of(a), columns_of(b)), for_each_matrix(a),
                          for_each_matrix(a, shorter_side(a)));
    }
    static constexpr auto flops(auto a, auto b, auto... /*numbers*/) {
        const auto few = shorter_side(a);
        return flops_for(a, 4 * few * ((longer_side(a) * (few + columns_of(b))) + (2 * few * few)));
    }
};

} // namespace detail::numerical

template <> struct user_node<"ml::solve_triangular"> : detail::numerical::solve_triangular_node {};
template <> struct user_node<"ml::cholesky"> : detail::numerical::cholesky_node {};
template <> struct user_node<"ml::solve"> : detail::numerical::solve_node {};
template <> struct user_node<"ml::inv"> : detail::numerical::inv_node {};
template <> struct user_node<"ml::adjugate"> : detail::numerical::adjugate_node {};
template <> struct user_node<"ml::det"> : detail::numerical::det_node {};
template <> struct user_node<"ml::slogdet"> : detail::numerical::slogdet_node {};
template <> struct user_node<"ml::lu"> : detail::numerical::lu_node {};
template <> struct user_node<"ml::qr"> : detail::numerical::qr_node {};
template <> struct user_node<"ml::eigh"> : detail::numerical::eigh_node {};
template <> struct user_node<"ml::svd"> : detail::numerical::svd_node {};
template <> struct user_node<"ml::lstsq"> : detail::numerical::lstsq_node {};

} // namespace memlet::inline MEMLET_ISA
