#include "numerical/support.hpp"

#include "allocations.hpp"

#include <string>

namespace memlet::testing {
namespace {

using support::elements;
using support::values;

constexpr int line_of_solve = __LINE__ + 2;
constexpr auto filtered = kernel([](auto y, auto a, auto b) {
    const auto x = solve(a, b);
    y = memlet::sort(irfft(rfft(x), x.extent(1)));
});

/// Each has 2 on its antidiagonal.
tensor<double, 3> reversals(int how_many, int size) {
    tensor<double, 3> a(how_many, size, size);
    for (int at = 0; at < how_many * size; ++at) a(at / size, at % size, size - 1 - (at % size)) = 2;
    return a;
}

TEST_CASE("routines run on threads, with any strides, and name the first bad matrix and its line") {
    for (const auto& [how_many, size] : {std::pair(3001, 5), {40, 30}, {1, 300}}) {
        tensor<double, 3> a = reversals(how_many, size);
        const tensor<double, 2> b = support::sample<double>(1, size, how_many);
        tensor<double, 2> y(how_many, size);
        const array_view<const double, 2, layout::strided> by_columns(b.data(), {how_many, size}, {1, how_many});
        filtered(y, a, by_columns);
        values wanted;
        for (int line = 0; line < how_many; ++line) {
            for (int at = 0; at < size; ++at) wanted.all.push_back(b(at, line) / 2);
            std::sort(wanted.all.end() - size, wanted.all.end());
        }
        CHECK(elements(y) == wanted.within(1e-13));
        a(how_many - 1, 0, size - 1) = a(how_many / 3, 0, size - 1) = 0;
        const std::string message = "matrix " + std::to_string(how_many / 3) +
                                    " of the batch of ml::solve is singular, on line " + std::to_string(line_of_solve);
        CHECK_ERROR(filtered(y, a, by_columns), message.c_str());
    }
}

TEST_CASE("a prepared kernel keeps its plans and its workspace") {
    tensor<double, 3> a = reversals(2, 67);
    tensor<double, 2> y(2, 67), b(2, 67);
    using strided = array_view<const double, 2, layout::strided>;
    auto again = filtered.prepare(y, a, strided(view(b)));
    // These push all others out of the cache.
    for (int size = 1; size < 40; ++size) {
        tensor<double, 2> other(1, size);
        tensor<double, 3> matrix = reversals(1, size);
        filtered(other, matrix, strided(view(other)));
    }
    CHECK(allocations_of([&] { again(), again(); }) == 0);
}

TEST_CASE("routines have costs, and are saved as nodes") {
    tensor<double, 3> a = reversals(3, 4);
    tensor<double, 2> y(3, 4), b = support::sample<double>(1, 3, 4), saved(3, 4);
    const array_view<const double, 2, layout::strided> sides = view(b);
    // A solve, the two transforms and the comparisons.
    CHECK(filtered.cost(y, a, sides).flops == (3 * ((2 * 64 / 3) + 32)) + 60 + 60 + 24);
    std::string text = filtered.json(y, a, sides);
    const saved_graph loaded = graph_from_json(text);
    CHECK(loaded.explain().find("ml::irfft") != std::string::npos);
    filtered(y, a, sides), loaded.run(saved, a, sides);
    CHECK(elements(saved) == elements(y));
    // A file may call a routine with arrays that are another's.
    text.replace(text.find("ml::sort"), 8, "ml::eigh");
    CHECK_ERROR(graph_from_json(text).run(saved, a, sides), "do not suit it");
}

TEST_CASE("outside a kernel a function runs at once") {
    Eigen::Matrix2i a;
    a << 4, 0, 2, 10;
    const tensor<double, 2> lower = cholesky(a);
    CHECK(elements(lower) == values{2, 0, 1, 3});
    a(1, 1) = 1;
    const std::string message =
        "the matrix of ml::cholesky is not positive definite, on line " + std::to_string(__LINE__ + 1);
    CHECK_ERROR(cholesky(a), message.c_str());
    CHECK_ERROR(top_k(lower, 3), "ml::top_k cannot take 3 values from axis 1 of argument 1 (extent 2)");
}

} // namespace
} // namespace memlet::testing
