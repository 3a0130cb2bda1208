// Rewrites of the user's own: one over numbers, and one over whole arrays.

#include <memlet/memlet.hpp>

#include <iostream>
#include <vector>

namespace ml = memlet;

/// log(1 + x) loses a small x, and log1p(x) does not.
struct use_log1p {
    static constexpr auto name = "use_log1p";

    static constexpr auto match(ml::wildcard<double> one, ml::wildcard<double> x) { return ml::log(one + x); }
    static constexpr bool check(ml::matched one, ml::matched /*x*/) { return one.literal == 1.0; }
    static constexpr auto apply(ml::wildcard<double> /*one*/, ml::wildcard<double> x) { return ml::log1p(x); }
};

constexpr auto growth = ml::kernel([](auto rates) { return ml::sum(ml::log(rates + 1)); });

struct transpose_once {
    using matrix = ml::wildcard<double, 2>;
    static constexpr auto name = "transpose_once";

    static constexpr auto match(matrix a, matrix b) { return ml::matmul(ml::transpose(a), ml::transpose(b)); }
    static constexpr auto apply(matrix a, matrix b) { return ml::transpose(ml::matmul(b, a)); }
};

constexpr auto product = ml::kernel([](auto a, auto b) { return ml::matmul(ml::transpose(a), ml::transpose(b)); });

int main() {
    const std::vector<double> rates{1e-20, 2e-20};
    std::cout << "plain " << growth(rates) << ", rewritten " << growth.with(ml::rewrite<use_log1p>)(rates);

    const double a[2][2] = {{1, 2}, {3, 4}};
    const double b[2][2] = {{5, 6}, {7, 8}};
    const ml::tensor<double, 2> c = product.with(ml::rewrite<transpose_once>)(a, b);
    std::cout << ", product " << c(0, 0) << ' ' << c(0, 1) << ' ' << c(1, 0) << ' ' << c(1, 1) << '\n';
}
