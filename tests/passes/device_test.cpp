// What the passes for a device make of common kernels, and which parts of the arguments have to travel.

#include "passes/copies.hpp"
#include "passes/traced.hpp"

#include <memlet/passes/gpu/split_product_groups.hpp>

#include <Eigen/Core>
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <vector>

template <> struct memlet::user_function<"host_only"> {
    static float apply(float x) { return x; }
};

namespace memlet::testing {
namespace {

using namespace indices;
using bounds = std::vector<std::int64_t>;

template <class... Parameters, class Body> graph device_graph_of(Body body) {
    program code = traced<Parameters...>(body);
    code.asked.target = device_target();
    return optimised(code);
}

int changes_by(const graph& g, std::string_view pass) {
    const std::vector<std::string_view> names = pass_names();
    return g.history[static_cast<int>(std::ranges::find(names, pass) - names.begin())];
}

/// The begin and end of each axis.
bounds bounds_of(const runtime::touched_box& box, int rank) {
    bounds all;
    for (int axis = 0; axis < rank && !box.is_empty; ++axis) all.insert(all.end(), {box.begin[axis], box.end[axis]});
    return all;
}

TEST_CASE("only a slice travels, and an output that is filled does not travel in") {
    const graph g = device_graph_of<vector, vector>([](auto y, auto x) { y = 2 * x(slice(3, 7)); });
    const auto ranges = ranges_of(g, {{{4}, {}}, {{10}, {}}});
    CHECK(bounds_of(ranges[0].written, 1) == bounds{0, 4});
    CHECK_FALSE(ranges[0].needs_old_values);
    CHECK(bounds_of(ranges[1].all, 1) == bounds{3, 7});
    CHECK(ranges[1].written.is_empty);
    CHECK(ranges[1].needs_old_values);
}

TEST_CASE("a stencil writes its interior, and reads its halo") {
    const graph g = device_graph_of<matrix, matrix>([](auto y, auto x) { y(i, j) += x(i - 1, j) + x(i + 2, j); });
    const auto ranges = ranges_of(g, {{{8, 5}, {}}, {{8, 5}, {}}});
    CHECK(bounds_of(ranges[0].written, 2) == bounds{1, 6, 0, 5});
    CHECK(ranges[0].needs_old_values);
    CHECK(bounds_of(ranges[1].all, 2) == bounds{0, 8, 0, 5});
}

TEST_CASE("a scan of floats writes straight to its result") {
    const graph g =
        device_graph_of<matrix, matrix>([](auto y, auto x) { y(i, j) = scan(j, std::plus<>{}, 2 * x(i, j)); });
    for (const node& map : g.nodes) CHECK(g.target_of(map) == 0);
}

TEST_CASE("maps over the same points share a sweep, also in a time loop") {
    const graph g = device_graph_of<vector, vector, vector>([](auto u, auto v, auto x) {
        loop(0, x.extent(0), [&](auto) {
            auto slope = map(i, periodic(x)(i + 1) - x(i));
            u += slope;
            v *= slope;
            x = u - v;
        });
    });
    CHECK(std::ranges::count(g.nodes, node_kind::map, &node::kind) == 2);
}

numbers small_numbers(bounds extents) {
    numbers made{std::move(extents), {}};
    std::int64_t size = 1;
    for (const std::int64_t extent : made.extents) size *= extent;
    for (std::int64_t at = 0; at < size; ++at) made.elements.push_back(static_cast<double>(((at * at) % 7) - 3) / 4);
    return made;
}

TEST_CASE("attention goes through strips of its rows, whatever their size") {
    program code = traced<cube, cube, cube, cube>([](auto out, auto query, auto key, auto value) {
        auto e = exp(sum(l, query(n, i, l) * key(n, j, l)));
        out(n, i, l) = sum(j, e / sum(j, e) * value(n, j, l));
    });
    code.asked.target = device_target();
    constexpr int heads = 3, rows = 5, keys = 4, depth = 2;
    const numbers query = small_numbers({heads, rows, depth}), key = small_numbers({heads, keys, depth});
    std::vector<double> expected;
    for (int row = 0; row < heads * rows; ++row) {
        double total = 0, sums[depth] = {};
        for (int at = row / rows * keys * depth, end = at + (keys * depth); at < end; at += depth) {
            const int own = row * depth;
            const double weight =
                std::exp((query.elements[own] * key.elements[at]) + (query.elements[own + 1] * key.elements[at + 1]));
            total += weight, sums[0] += weight * key.elements[at], sums[1] += weight * key.elements[at + 1];
        }
        expected.insert(expected.end(), {sums[0] / total, sums[1] / total});
    }
    for (const int strip : {1, 2, 5, 11, 100}) {
        graph g = lowered(code);
        while (pass_names()[g.history.size()] != "split_product_groups") apply_next_pass(g);
        CHECK(passes::split_product_groups_into(g, std::int64_t{strip} * keys, 1) == 1);
        g.history.push(1);
        while (!is_finished(g)) apply_next_pass(g);
        INFO(listing(g));
        CHECK(violation_in(g) == "");
        const outcome found = interpret(g, {query, query, key, key});
        REQUIRE(found.violation == "");
        for (std::size_t at = 0; at < expected.size(); ++at)
            CHECK(found.arrays[0].elements[at] == doctest::Approx(expected[at]));
    }
}

TEST_CASE("only a transient larger than the arguments is worth strips") {
    const auto nearest = [](auto y, auto a, auto b) { y(i) = argmax(j, sum(k, a(i, k) * b(j, k))); };
    const auto dense = [](auto y, auto a, auto b) { y = exp(matmul(2 * a, b)) * y; };
    CHECK(changes_by(device_graph_of<vector, matrix, matrix>(nearest), "split_product_groups") == 1);
    CHECK(changes_by(device_graph_of<matrix, matrix, matrix>(dense), "split_product_groups") == 0);
}

TEST_CASE("an operand that is rounded to a half type is stored so, for the tensor cores") {
    using halves = array_parameter<dtype::float16, 1, true, -1, -1>;
    const graph g = device_graph_of<matrix, matrix, halves>(
        [](auto y, auto a, auto b) { y = matmul(cast<Eigen::half>(exp(a)), b); });
    INFO(listing(g));
    const node& product = g.nodes.back();
    REQUIRE(library::gemm::is(product));
    CHECK(library::cublas::are_widened_halves(product.body, product.input(library::gemm::a),
                                              product.input(library::gemm::b)));
}

TEST_CASE("Jacobi sweeps are one persistent kernel with two barriers an iteration") {
    const graph g = device_graph_of<vector, vector, integer>([](auto a, auto b, auto steps) {
        loop(0, steps, [&](auto) {
            b(i) = a(i - 1) + a(i + 1);
            a(i) = b(i - 1) + b(i + 1);
        });
    });
    INFO(listing(g));
    CHECK(changes_by(g, "find_regions") == 1);
    CHECK(std::ranges::all_of(g.nodes, &node::is_resident));
    CHECK(std::ranges::count_if(
              g.nodes, [](const node& entry) { return entry.kind == node_kind::barrier && entry.depth == 1; }) == 2);
}

TEST_CASE("conjugate gradients are one persistent kernel") {
    const graph g = device_graph_of<vector, matrix, vector, real_scalar>([](auto x, auto a, auto b, auto tolerance) {
        auto r = let(b - matmul(a, x));
        auto d = let(r);
        auto rr = let(sum(r * r));
        loop_while([&] { return rr > tolerance; },
                   [&] {
                       auto ad = matmul(a, d);
                       auto length = rr / sum(d * ad);
                       x += length * d;
                       r -= length * ad;
                       auto next = sum(r * r);
                       d = r + next / rr * d;
                       rr = next;
                   });
    });
    INFO(listing(g));
    CHECK(changes_by(g, "find_regions") == 1);
    CHECK(std::ranges::all_of(g.nodes, &node::is_resident));
}

TEST_CASE("a user's function for the host is refused") {
    program code = traced<vector>([](auto x) { x = call<"host_only">(x); });
    CHECK(lowered(code).diagnosed.kind == diagnostic_kind::none);
    code.asked.target = device_target();
    CHECK(lowered(code).diagnosed.kind == diagnostic_kind::host_code_on_device);
}

TEST_CASE("a loop with a GEMM stays on the host, and says why") {
    const graph g = device_graph_of<matrix, matrix, integer>(
        [](auto x, auto a, auto steps) { loop(0, steps, [&](auto) { x = matmul(a, x); }); });
    CHECK(changes_by(g, "find_regions") == 0);
    CHECK(declined(g, attempt::persistence, obstacle::calls_library));
    CHECK(explanation(g).find("not one persistent kernel: it calls cuBLAS") != std::string::npos);
}

} // namespace
} // namespace memlet::testing
