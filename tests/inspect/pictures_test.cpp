// Listings and pictures speak in the user's own terms.

#include "inspect/subjects.hpp"

#include <doctest/doctest.h>

namespace memlet::testing {
namespace {

using namespace indices;

program centring() {
    return traced<matrix, matrix>([](auto y, auto x) {
        constexpr index<"row"> row;
        constexpr index<"<c>"> column;
        y(row, column) = x(row, column) - named<"total">(sum(k, x(row, k)));
    });
}

const std::vector<numbers> six_by_four = {{{6, 4}, {}}, {{6, 4}, {}}};

TEST_CASE("a listing has the names of arguments, values and indices") {
    const std::string text = explain(shown(with(centring(), argument_names<"out", "in">), six_by_four));
    INFO(text);
    CHECK(contains(text, "group, in tiles of row < 6\n"));
    CHECK(contains(text, "total(row) = reduce(+, k; in(row, k))\n"));
    CHECK(contains(text, "map row < 6, <c> < 4  (line 16)\n"));
    CHECK(contains(text, "out(row, <c>) = in(row, <c>) - total(row)\n"));
}

TEST_CASE("no two arrays share a name, nor two axes of a node") {
    const program code = traced<cube, matrix>([](auto y, auto x) { y(j, i, end - 1) = x(i, j), y += x(0, 0); });
    const std::string text = explain(shown(with(code, argument_names<"x", "x">)));
    CHECK(contains(text, "  x': float32 ["));
    CHECK(contains(text, "x(j, i, k) = x(j, i, k) + x'(0, 0)"));
}

TEST_CASE("an edge has the box and the volume of its memlets") {
    const program code = traced<vector, vector, matrix>([](auto y, auto x, auto a) {
        y(i) = x(i - 1) + x(i + 1);
        loop(1, a.extent(0), [&](auto r) { a(r, r) = max_of(j.in(0, r), a(r - 1, j) * a(j, j)); });
    });
    const std::string picture =
        graphviz(shown(with(code, without<"block_growing_sums">), {{{10}, {}}, {{10}, {}}, {{5, 5}, {}}}));
    INFO(picture);
    CHECK(contains(picture, R"(" arg2[0:10]\n volume 16")"));
    CHECK(contains(picture, R"(" arg1[1:9]\n volume 8")"));
    CHECK(contains(picture, R"(" arg3[0:r0 + 1, 0:r0 + 1]\n volume 2*r0 + 2")"));
    CHECK(contains(picture, "label=\"loop r0 < 4"));
    CHECK(contains(picture, "ltail=cluster0"));
}

TEST_CASE("dot shows awkward names as they are" * doctest::skip(!is_installed("dot"))) {
    const std::string svg = output_of("dot -Tsvg $file", graphviz(shown(with(centring(), awkward_names), six_by_four)));
    CHECK(contains(svg, R"(>a&quot;\N&lt;b&gt;&amp;amp;</text>)"));
    CHECK(contains(svg, ">größe \uFFFD\uFFFD</text>"));
    CHECK(contains(svg, "&lt;c&gt; &lt; 4"));
}

TEST_CASE("dot lays out the pictures of random programs without a warning" * doctest::skip(!is_installed("dot"))) {
    std::string pictures;
    for_random_programs(8, [&](const random_program& source) {
        pictures += graphviz(shown(source.code)) + graphviz(shown(source.code, source.inputs[0]));
    });
    CHECK(contains(pictures, "shape=folder"));
    CHECK(output_of("dot -Tsvg $file >/dev/null", pictures) == "");
}

} // namespace
} // namespace memlet::testing
