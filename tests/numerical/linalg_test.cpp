#include "numerical/support.hpp"

namespace memlet::testing {
namespace {

using namespace indices;
using support::values;

constexpr auto adjoint_of(auto a) { return conj(transpose<0, 2, 1>(a)); }
constexpr auto ones_like(auto a) { return map(i, j, where(i.in(0, a.extent(2)) == j.in(0, a.extent(2)), 1.0, 0.0)); }
constexpr auto above(auto a) { return map(p, i, j, where(j > i, abs(a(p, i, j)), 0)); }
constexpr auto scaled(auto vectors, auto by) { return map(p, i, j, vectors(p, i, j) * by(p, j)); }

/// Of a real matrix if the last argument is a number.
template <class Body> struct of_complex {
    constexpr auto operator()(auto re, auto im) const {
        if constexpr (decltype(im)::traits.rank == 0)
            return Body{}(let(re));
        else
            return Body{}(let(complex(re, im)));
    }
};

/// Both sides of each choice of method, with a last vector that is not full.
template <class Body> void check_matrices(Body /*body*/, bool are_square) {
    for (const auto& [count, rows, columns] : std::vector<std::array<int, 3>>{{0, 3, 3},
                                                                              {2, 0, 0},
                                                                              {1, 1, 1},
                                                                              {11, 3, 3},
                                                                              {2, 13, 13},
                                                                              {2, 19, 19},
                                                                              {2, 0, 2},
                                                                              {3, 5, 2},
                                                                              {3, 2, 5},
                                                                              {1, 18, 3},
                                                                              {1, 3, 18}}) {
        if (are_square && rows != columns) continue;
        INFO(count, " of ", rows, " by ", columns);
        CHECK(vanishes(kernel(of_complex<Body>{}), noise(1, count, rows, columns), scalar(0)));
        CHECK(vanishes(kernel(of_complex<Body>{}), noise(2, count, rows, columns), noise(3, count, rows, columns)));
    }
}

TEST_CASE("solutions and inverses satisfy their equations") {
    check_matrices(
        [](auto a) {
            const auto gram = let(matmul(a, adjoint_of(a)) + ones_like(a));
            const auto lower = cholesky(gram);
            const auto halfway = solve_triangular(lower, a, {.lower = true});
            return std::tuple(abs(matmul(a, solve(a, gram)) - gram), abs(matmul(a, inv(a)) - ones_like(a)),
                              abs(matmul(lower, adjoint_of(lower)) - gram), above(lower),
                              abs(matmul(lower, halfway) - a),
                              abs(matmul(adjoint_of(lower), solve_triangular(adjoint_of(lower), a)) - a));
        },
        true);
}

TEST_CASE("few and many right sides, on both sides of each choice of method") {
    constexpr auto misses = kernel([](auto a, auto b) {
        const auto heavy = let(a + (9 * ones_like(a)) - where(above(a) > 0, a, 0));
        return std::tuple(matmul(a, solve(a, b)) - b, matmul(heavy, solve_triangular(heavy, b, {.lower = true})) - b);
    });
    for (const auto& [size, sides] : {std::pair(1, 33), {2, 3}, {4, 32}, {4, 35}, {17, 3}, {17, 4}, {49, 4}}) {
        INFO(size, " by ", sides);
        CHECK(vanishes(misses, noise(1, 3, size, size), noise(2, 3, size, sides)));
    }
}

TEST_CASE("factors have their shapes, and multiply to the matrix") {
    check_matrices(
        [](auto a) {
            const auto [order, lower, upper] = lu(a);
            const auto [basis, rest] = qr(a);
            const auto [u, s, vh] = svd(a, {.full_matrices = false});
            const auto square = std::get<0>(svd(a));
            return std::tuple(abs(matmul(order, matmul(lower, upper)) - a), above(lower), above(adjoint_of(upper)),
                              abs(matmul(basis, rest) - a), above(adjoint_of(rest)),
                              abs(matmul(adjoint_of(basis), basis) - ones_like(basis)),
                              abs(matmul(scaled(u, s), vh) - a), svdvals(a) - s,
                              abs(matmul(adjoint_of(square), square) - ones_like(square)),
                              abs(matmul(vh, adjoint_of(vh)) - ones_like(u)));
        },
        false);
}

TEST_CASE("eigenvalues ascend, and least squares leave a residual that is orthogonal") {
    check_matrices(
        [](auto a) {
            const auto gram = let(matmul(a, adjoint_of(a)));
            const auto [w, v] = eigh(gram);
            const auto x = std::get<0>(lstsq(a, gram + 1));
            return std::tuple(abs(matmul(gram, v) - scaled(v, w)), abs(matmul(adjoint_of(v), v) - ones_like(v)),
                              map(p, i, relu(w(p, i) - w(p, i + 1))), eigvalsh(gram) - w,
                              abs(matmul(adjoint_of(a), matmul(a, x) - gram - 1)));
        },
        false);
}

TEST_CASE("determinants, by routines and by their expansions") {
    constexpr auto all = kernel([](auto a) { return std::tuple_cat(std::tuple(det(a)), slogdet(a)); });
    const auto check = [](auto found) {
        CHECK(run(found, rows(3, {0, 2, 1, 3, 1, 0, 1, 1, 4})) == values{-22, -1, std::log(22.0)}.within(1e-14));
        CHECK(run(found, rows(2, {1, 2, 2, 4})) == values{0, 0, -HUGE_VAL});
        CHECK(run(found, rows(0, {})) == values{1, 1, 0});
        CHECK(is_refused(found, rows(1, {NAN})));
        CHECK(is_refused(found, rows(1, {1, 2})));
    };
    check(all), check(all.with(memlet::expansion<"maps">));
    // The product of the first pivots is out of range.
    reals<2> wide = some(0, 20, 20);
    for (int n = 0; n < 400; ++n) wide.elements.begin()[n] = n % 21 != 0 ? 0 : n < 210 ? 1e200 : 1e-200;
    CHECK(run(all, wide) == values{1, 1, 0}.within(1e-11));
    // And so it is in one lane only.
    const reals<3> mixed{{{2, 3, 3}, {0, 2, 1, 3, 1, 0, 1, 1, 4, 1e200, 0, 0, 0, 0, 1e-300, 0, 1e200, 0}}};
    CHECK(run(kernel([](auto a) { return std::tuple_cat(std::tuple(det(a)(0), det(a)(1) / 1e100), slogdet(a)); }),
              mixed) == values{-22, -1, -1, -1, std::log(22.0), std::log(1e100)}.within(1e-12));
}

TEST_CASE("expansions give what the routines give, and refuse what they refuse") {
    constexpr auto all = kernel([](auto a, auto b, auto shift) {
        return std::tuple(solve(a, b), inv(a), cholesky(matmul(a, transpose<0, 2, 1>(a)) + (shift * ones_like(a))),
                          solve_triangular(a, b), solve_triangular(a, b, {.lower = true, .unit_diagonal = true}));
    });
    constexpr auto expanded = all.with(memlet::expansion<"maps">);
    for (const int size : {0, 1, 4})
        CHECK(run(expanded, noise(1, 3, size, size), noise(2, 3, size), scalar(1)) ==
              run(all, noise(1, 3, size, size), noise(2, 3, size), scalar(1)).within(1e-11));
    const auto check = [](auto found) {
        CHECK(is_refused(found, noise(1, 3, 2, 2), noise(2, 3, 2), scalar(-9)));
        CHECK(is_refused(found, reals<3>{{{1, 3, 3}, {1, 2, 3, 4, 5, 6, 7, 8, 9}}}, noise(2, 1, 3), scalar(1)));
        CHECK(is_refused(found, reals<3>{{{1, 2, 2}, {1, HUGE_VAL, 0, 1}}}, noise(2, 1, 2), scalar(1)));
        CHECK(is_refused(found, noise(1, 3, 2, 2), noise(2, 1, 2), scalar(1)));
        CHECK(is_refused(found, noise(1, 3, 2, 2), noise(2, 3, 3), scalar(1)));
    };
    check(all), check(expanded);
}

TEST_CASE("right sides are vectors or matrices, and batches have any number of axes") {
    CHECK(vanishes(kernel([](auto a, auto b) {
                       const auto one = a(0, whole, whole);
                       const auto grid = reshape(a, 2, 3, 4, 4);
                       const auto vector = b(0, whole, 0);
                       const auto vectors = reshape(b(whole, whole, 0), 2, 3, 4);
                       const auto x = solve(a, vector);
                       const auto y = solve(grid, vectors);
                       return std::tuple(matmul(one, solve(one, vector)) - vector, matmul(one, solve(one, b)) - b,
                                         map(p, i, sum(j, a(p, i, j) * x(p, j)) - vector(i)),
                                         map(p, q, i, sum(j, grid(p, q, i, j) * y(p, q, j)) - vectors(p, q, i)),
                                         reshape(det(grid), 6) - det(a));
                   }),
                   noise(1, 6, 4, 4), noise(2, 6, 4, 2)));
}

TEST_CASE("least squares give the shortest solution, its residual, the rank and the singular values") {
    constexpr auto fit = kernel([](auto a, auto b) { return lstsq(a, b); });
    CHECK(run(fit, rows(3, {1, 1, 1, 1, 1, 1}), row({1, 2, 6})) ==
          values{1.5, 1.5, 14, 1, std::sqrt(6.0), 0}.within(1e-14));
}

TEST_CASE("a matrix in a branch or loop that does not run is not looked at") {
    CHECK(run(kernel([](auto a, auto steps) {
                  auto x = zeros_like(a);
                  loop(0, steps, [&](auto) { x += inv(a); });
                  when(det(a) != 0, [&] { x = inv(a); });
                  return x;
              }),
              rows(1, {0}), count(0)) == values{0});
}

/// With a heavy diagonal, and real if the last argument is a number.
constexpr auto regular(auto re, [[maybe_unused]] auto im) {
    if constexpr (decltype(im)::traits.rank == 0)
        return let(re + (4 * ones_like(re)));
    else
        return let(complex(re + (4 * ones_like(re)), re * im));
}

constexpr auto weighed(auto x) {
    return sum(p, i, j, (real(x(p, i, j)) * (1 + i + (2 * j))) + (imag(x(p, i, j)) * (p - j)));
}

TEST_CASE("gradients of linear algebra agree with finite differences") {
    const auto check = [](auto body) {
        check_derivative(body, noise(1, 2, 3, 3), scalar(0));
        check_derivative(body, noise(1, 2, 3, 3), noise(2, 2, 3, 3));
    };
    check([](auto re, auto im) {
        const auto a = regular(re, im);
        return weighed(solve(a, a * a) + inv(a) + cholesky(a) + solve_triangular(a, a * a) +
                       solve_triangular(a, a * a, {.lower = true, .unit_diagonal = true}));
    });
    check([](auto re, auto im) {
        const auto a = regular(re, im);
        const auto [sign, logarithm] = slogdet(a);
        const auto [w, v] = eigh(a);
        return sum(real(det(a)) + imag(det(a)) + imag(sign) + logarithm) +
               weighed(matmul(scaled(v, w * w * w), adjoint_of(v))) + sum(p, i, i * eigvalsh(a)(p, i));
    });
}

TEST_CASE("gradients at singular matrices and equal eigenvalues, and second derivatives") {
    constexpr auto determinant = [](auto a) { return det(a); };
    CHECK(gradient(determinant, rows(2, {1, 2, 2, 4})) == values{4, -2, -2, 1}.within(1e-14));
    CHECK(gradient([](auto a) { return sum(exp(std::get<0>(eigh(a)))); }, rows(2, {0, 0, 0, 0})) == values{1, 0, 0, 1});
    check_derivative([](auto a) { return sum(a * grad(kernel([](auto b) { return det(b) + sum(cholesky(b)); }))(a)); },
                     rows(2, {4, 1, 0.5, 3}));
}

} // namespace
} // namespace memlet::testing
