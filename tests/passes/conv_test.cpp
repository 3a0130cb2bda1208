// What the passes make of convolutions.

#include "passes/traced.hpp"

#include <doctest/doctest.h>

#include <algorithm>

namespace memlet::testing {
namespace {

using namespace indices;
using images = array_parameter<dtype::float32, 3, true, -1, -1, -1, -1>;
using halves = array_parameter<dtype::float16, 3, true, -1, -1, -1, -1>;
using byte_images = array_parameter<dtype::int8, 3, true, -1, -1, -1, -1>;

template <class Kind> auto nodes_of(const graph& g) {
    return std::ranges::count(g.nodes, Kind::tag, &node::library_tag);
}

TEST_CASE("bias, batch norm, residual and activation are one epilogue, and the setup folds and packs") {
    const graph g = graph_of<images, images, fixed_parameter<images>, fixed_parameter<vector>, fixed_parameter<vector>>(
        [](auto y, auto x, auto w, auto gain, auto variance) {
            auto sums = conv(x, w, gain, {.pad = 1});
            y(n, m, i, j) = relu((sums(n, m, i, j) - gain(m)) * (gain(m) / sqrt(variance(m) + 1e-5)) + x(n, m, i, j));
        });
    REQUIRE(g.nodes.size() == 5);
    CHECK((g.nodes[0].is_setup() && g.nodes[1].is_setup()));
    CHECK(nodes_of<library::pack_filters>(g) == 1);
    CHECK(library::conv::is(g.nodes[3]));
    CHECK(count_of(g, storage::tile) == 1);
    for (const instruction& entry : g.nodes[4].body)
        CHECK(!(entry.is(ops::code<ops::divide>) || entry.is(ops::code<ops::sqrt>)));
}

TEST_CASE("a sum that is divided by a root stays divided, and only the root leaves the epilogue") {
    const graph g = graph_of<images, images, images, vector>([](auto y, auto x, auto w, auto variance) {
        y(n, m, i, j) = conv(x, w)(n, m, i, j) / sqrt(variance(m)) * variance(m);
    });
    const auto count_in_epilogue = [&](int code) {
        return std::ranges::count_if(g.nodes.back().body, [=](const instruction& entry) { return entry.is(code); });
    };
    CHECK(count_in_epilogue(ops::code<ops::divide>) == 1);
    CHECK(count_in_epilogue(ops::code<ops::sqrt>) == 0);
}

TEST_CASE("an array between two convolutions has its channels last") {
    const graph g = graph_of<images, images, images>([](auto y, auto x, auto w) { y = conv(relu(conv(x, w)), w); });
    REQUIRE(count_of(g, storage::transient) == 1);
    CHECK(std::ranges::find(g.arrays, storage::transient, &array::where)->unit_axis == 1);
}

TEST_CASE("an epilogue does not overwrite what its convolution has yet to read") {
    const graph g = graph_of<images, images>([](auto x, auto w) { x = relu(conv(x, w, {.pad = 1})); });
    // All sums are stored before any later node starts.
    REQUIRE(library::conv::is(g.nodes[0]));
    CHECK(g.nodes[0].tiled_axes.size == 0);
    CHECK(g.arrays[g.target_of(g.nodes[0])].where == storage::transient);
}

TEST_CASE("an input that repeats the elements of a temporary is copied first") {
    const graph upsampled = graph_of<cube, cube>([](auto x, auto w) {
        auto t = x + 1;
        return conv(map(n, m, i.in(0, 2 * x.extent(2)), t(n, m, i / 2)), w);
    });
    CHECK(violation_in(upsampled) == "");
    CHECK(interpret(upsampled, {{{1, 1, 2}, {0, 1}}, {{1, 1, 1}, {3}}}).arrays.back().elements ==
          std::vector<double>{3, 3, 6, 6});

    // With one channel in each group, only the filter's axis is left to show that the channels have no stride.
    const graph grouped = graph_of<cube, array_parameter<dtype::float32, 2, true, 4, 1, 1>>([](auto x, auto w) {
        auto t = x + 1;
        return conv(map(n, m.in(0, 4), i, t(n, m / 2, i)), w, {.groups = 4});
    });
    const node& layer = *std::ranges::find_if(grouped.nodes, library::conv::is);
    CHECK(grouped.arrays[grouped.array_of(layer.body[layer.input(library::conv::x)].code)].extents[1].is(4));
}

TEST_CASE("options from the kernel hold for a constant input too") {
    const graph g = graph_of<cube, integer>([](auto w, auto pad) {
        return conv(table(std::array<std::array<std::array<float, 3>, 1>, 1>{{{{{1, 2, 3}}}}}), w, {.pad = pad});
    });
    CHECK(interpret(g, {{{1, 1, 2}, {10, 1}}, {{}, {1}}}).arrays.back().elements == std::vector<double>{1, 12, 23, 30});
}

TEST_CASE("index notation is lifted to the convolution node") {
    const auto lifts = [](const graph& g) { return nodes_of<library::conv>(g) == 1; };
    const auto padded_layer = [](auto y, auto x, auto w) {
        y(n, m, i, j) = sum(p, k, l, w(m, p, k, l) * padded(x, 0)(n, p, 2 * i + k - 1, 2 * j + l - 1));
    };
    CHECK(lifts(graph_of<images, images, images>(padded_layer)));
    CHECK(lifts(graph_of<halves, halves, halves>(padded_layer)));
    CHECK(lifts(graph_of<cube, cube, images>(
        [](auto y, auto x, auto w) { y(i, j, m) = sum(k, l, p, x(i + k, j + l, p) * w(k, l, p, m)); })));
    CHECK(lifts(graph_of<images, images, cube>(
        [](auto y, auto x, auto w) { y(n, m, i, j) = sum(k, l, x(n, m, i + k, j + l) * w(m, k, l)); })));

    CHECK(!lifts(graph_of<images, images, images>([](auto y, auto x, auto w) {
        y(n, m, i, j) = sum(p, k, l, w(m, p, k, l) * padded(x, 1)(n, p, i + k - 1, j + l - 1));
    })));
    CHECK(!lifts(graph_of<matrix, matrix, matrix>(
        [](auto y, auto x, auto w) { y(i, j) = sum(k, l, x(i + k, j + l) * w(k, l)); })));
}

TEST_CASE("im2row is one GEMM, and a re-layout with the bias and the epilogue") {
    const auto layer = [](auto y, auto x, auto w, auto bias) { y = relu(conv(x, w, bias, {.stride = 2, .pad = 1})); };
    program code = traced<images, images, images, vector>(layer);
    code.asked.convolved = convolution::im2row;
    for (const graph& g :
         {optimised(code),
          graph_of<images, byte_images, byte_images, array_parameter<dtype::int32, 0, true, -1>>(layer)}) {
        CHECK(nodes_of<library::conv>(g) == 0);
        CHECK(nodes_of<library::gemm>(g) == 1);
        CHECK(count_of(g, node_kind::map) == 3);
    }
}

} // namespace
} // namespace memlet::testing
