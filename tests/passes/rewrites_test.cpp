// Users' rules over whole arrays, and their nodes' expansions. Some rules are wrong on purpose, so that the results
// show where they have matched.

#include "passes/traced.hpp"

#include <doctest/doctest.h>

template <> struct memlet::user_node<"inverse"> {
    static constexpr auto extents(auto a) { return std::tuple(a.extent(0), a.extent(1)); }
    static void run(auto /*inverse*/, auto /*a*/) {}
};

/// The sums of neighbours, with 0 at both ends.
template <> struct memlet::user_node<"neighbours"> {
    static constexpr auto extents(auto x) { return std::tuple(x.extent(0)); }
    static void run(auto /*sums*/, auto /*x*/) {}
    static constexpr auto expand(auto x) {
        using indices::i;
        return memlet::map(i, x(i - 1) + x(i + 1));
    }
};

namespace memlet::testing {
namespace {

using namespace indices;
using any_matrix = wildcard<float, 2>;
using elements = std::vector<double>;

const numbers a{{2, 2}, {1, 2, 3, 4}};
const numbers b{{2, 2}, {5, 6, 7, 8}};

template <class Rule, class... Parameters, class Body> graph rewritten_by(Body /*body*/) {
    static_assert(rewrite<Rule>.diagnosed == type_diagnostic::none);
    program code;
    rewrite<Rule>.add_to(code.asked);
    kernel_source<Body, Parameters...>::trace(code);
    graph g = optimised(code);
    CHECK(violation_in(g) == "");
    return g;
}

struct transposes_once {
    static constexpr auto name = "transposes_once";
    static constexpr auto match(any_matrix x, any_matrix y) { return matmul(transpose(x), transpose(y)); }
    static constexpr auto apply(any_matrix x, any_matrix y) { return transpose(matmul(y, x)); }
};

TEST_CASE("a product of two transposes becomes the transpose of a product, whatever the operands are") {
    const graph g = rewritten_by<transposes_once, matrix, matrix>([](auto x, auto y) {
        auto left = transpose(x + 1);
        return std::tuple(matmul(left, transpose(y(slice(0, end - 1), whole))), matmul(left, y));
    });
    CHECK(explanation(g).find("transposes_once: matches replaced: 1\n") != std::string::npos);
    const outcome found = interpret(g, {a, b});
    CHECK(found.arrays.at(2).extents == std::vector<std::int64_t>{2, 1});
    CHECK(found.arrays.at(2).elements == elements{34, 45});
    CHECK(found.arrays.at(3).elements == elements{38, 44, 50, 58});
}

struct drops_inverse {
    static constexpr auto name = "drops_inverse";
    static constexpr auto match(wildcard<float> scale, any_matrix x) { return scale * matmul(call<"inverse">(x), x); }
    static constexpr bool check(matched scale, matched x) { return scale.literal != 3.0 && !x.is_invariant; }
    static constexpr auto apply(wildcard<float> scale, any_matrix x) { return memlet::map(i, j, x(j, i) - scale); }
};

TEST_CASE("a pattern may hold a user's node, a number, and one wildcard twice") {
    const auto matches_in = [](auto body) {
        return rewritten_by<drops_inverse, matrix, matrix>(body).extensions[0].changes;
    };
    CHECK(matches_in([](auto x, auto y) { return 2 * matmul(call<"inverse">(x), y); }) == 0);
    CHECK(matches_in([](auto x, auto /*y*/) { return 3 * matmul(call<"inverse">(x), x); }) == 0);

    const graph g = rewritten_by<drops_inverse, matrix, matrix>(
        [](auto x, auto y) { loop(0, x.extent(0), [&](auto) { y += matmul(call<"inverse">(x), x) * 0.5; }); });
    CHECK(interpret(g, {a, b}).arrays.at(1).elements == elements{6, 11, 10, 15});
}

struct negates_transposes {
    static constexpr auto name = "negates_transposes";
    static constexpr auto match(any_matrix x) { return transpose(x); }
    static constexpr auto apply(any_matrix x) { return -x; }
};

TEST_CASE("a rule changes values as they were when they were read, and no place that is assigned to") {
    const graph g = rewritten_by<negates_transposes, matrix, matrix>([](auto x, auto y) {
        auto old = transpose(x) + 0;
        transpose(x) = y;
        y = old;
    });
    const outcome found = interpret(g, {a, b});
    CHECK(found.arrays.at(0).elements == elements{5, 7, 6, 8});
    CHECK(found.arrays.at(1).elements == elements{-1, -2, -3, -4});
}

struct splits_sums {
    static constexpr auto name = "splits_sums";
    static constexpr auto match(wildcard<float, 1> x, wildcard<float, 1> y) { return sum(x + y); }
    static constexpr auto apply(wildcard<float, 1> x, wildcard<float, 1> y) { return sum(x) + sum(y); }
};

const numbers six{{6}, {1, 2, 3, 4, 5, 6}};

TEST_CASE("a rule that is true of plain arrays changes no value beside a stencil or a broadcast, and loses no check") {
    const graph plain = rewritten_by<splits_sums, vector, vector>([](auto x, auto y) { return sum(x + y); });
    CHECK(plain.extensions[0].changes == 1);
    CHECK(interpret(plain, {six, six}).arrays.at(2).elements == elements{42});
    CHECK(interpret(plain, {six, {{2}, {1, 1}}}).refused);

    const graph narrowed =
        rewritten_by<splits_sums, vector>([](auto x) { return sum(memlet::map(i, x(i - 1) + x(i + 1)) + x); });
    CHECK(interpret(narrowed, {six}).arrays.at(1).elements == elements{42});
    using single = array_parameter<dtype::float32, 0, true, 1>;
    const graph stretched = rewritten_by<splits_sums, vector, single>([](auto x, auto y) { return sum(x + y); });
    CHECK(interpret(stretched, {six, {{1}, {3}}}).arrays.at(2).elements == elements{39});
}

TEST_CASE("an expansion takes and gives whole arrays, with 0 outside the interior of a stencil") {
    const auto body = [](auto x) { return call<"neighbours">(call<"neighbours">(x)) + 1; };
    const auto on_map = [](auto x) { return call<"neighbours">(memlet::map(i, x(i - 1) + x(i + 1))) + 1; };
    program first, second;
    first.asked.avoids_host_code = second.asked.avoids_host_code = true;
    kernel_source<decltype(body), vector>::trace(first);
    kernel_source<decltype(on_map), vector>::trace(second);
    for (const program& code : {first, second})
        CHECK(interpret(optimised(code), {six}).arrays.at(1).elements == elements{1, 7, 13, 17, 9, 1});
}

} // namespace
} // namespace memlet::testing
