// ml::conv_transpose and the gradients of a convolution against plain loops, with options known only at the call.

#include "conv/layer.hpp"

#include <memlet/grad.hpp>

#include <doctest/doctest.h>

namespace conv_tests {
namespace {

using volume = layer<float, 3>;
using position = volume::position;

/// The operands have few bits, so no sum rounds.
template <class Found> int differences(strided_array<float, 5>& expected, const Found& found) {
    int count = 0;
    expected.for_each_position([&](const position& at) { count += std::apply(found, at) == expected[at] ? 0 : 1; });
    return count;
}

/// What the stride leaves unread at the end of x.
std::array<int64_t, 3> output_pad_of(const volume& given) {
    std::array<int64_t, 3> rest{};
    for (std::size_t axis = 0; axis < 3; ++axis)
        rest[axis] = (given.x.extents[axis + 2] + given.pad[axis] + given.pad_end[axis] - 1 -
                      (given.dilation[axis] * (given.w.extents[axis + 2] - 1))) %
                     given.stride[axis];
    return rest;
}

void check_transpose(volume given, int threads) {
    dice random(1);
    given.y.fill(random);
    given.bias = {{given.x.extents[1]}, order::scattered, random};
    given.bias.fill(random);
    strided_array<float, 5> expected = given.x;
    expected.for_each_position([&](const position& at) { expected[at] = given.bias[{at[1]}]; });
    given.for_each_term(
        [&](const position& y, const position& w, const position& x) { expected[x] += given.y[y] * given.w[w]; });
    convolve_transposed(given, output_pad_of(given), threads);
    CHECK(differences(expected, given.x.view()) == 0);
}

void check_gradients(volume given, int threads) {
    constexpr auto kernel = ml::kernel([](auto x, auto w, auto stride, auto pad, auto end, auto dilation, auto groups) {
        using std::get;
        return ml::conv(x, w,
                        {.stride = {get<0>(stride), get<1>(stride), get<2>(stride)},
                         .pad = {get<0>(pad), get<1>(pad), get<2>(pad)},
                         .pad_end = {get<0>(end), get<1>(end), get<2>(end)},
                         .dilation = {get<0>(dilation), get<1>(dilation), get<2>(dilation)},
                         .groups = groups});
    });
    dice random(1);
    given.y.fill(random);
    auto [of_x, of_w] = given.expected_gradients();
    const auto [value, dx, dw] = ml::vjp<0, 1>(kernel).on(ml::host{.threads = threads})(
        given.x.view(), given.w.view(), std::tuple_cat(given.stride), std::tuple_cat(given.pad),
        std::tuple_cat(given.pad_end), std::tuple_cat(given.dilation), given.groups, given.y.view());
    CHECK(differences(of_x, dx) == 0);
    CHECK(differences(of_w, dw) == 0);
}

TEST_CASE("random transposed convolutions and gradients") {
    const int first = ml::testing::setting("MEMLET_SWEEP_SEED", 1);
    for (int seed = first; seed < first + ml::testing::setting("MEMLET_SWEEP_LAYERS", 500); ++seed) {
        INFO(seed);
        const volume given = random_layer<float, 3>(seed, seed % 10 == 0 ? 4'000'000 : 300'000);
        check_transpose(given, 1 + (seed % 3));
        check_gradients(given, 1 + (seed % 3));
    }
}

TEST_CASE("gradients of filters in several blocks, and with more terms than a float takes at once") {
    struct sizes {
        int64_t images, channels, side, filters, groups;
    };
    dice random(1);
    for (const sizes size : {sizes{1, 70, 5, 300, 1}, sizes{10, 3, 31, 20, 1}, sizes{3, 1, 20, 1, 150}}) {
        volume given{{1, 1, 1}, {0, 1, 1}, {0, 1, 1}, {1, 1, 1}, size.groups, {}, {}, {}, {}};
        given.allocate({size.images, size.channels * size.groups, 1, size.side, size.side},
                       {size.filters * size.groups, size.channels, 1, 3, 3}, random,
                       {order::channels_last, order::channels_first, order::channels_last});
        for (const int threads : {1, 4}) check_gradients(given, threads);
    }
}

TEST_CASE("huge strides, dilations and pads cost the transpose nothing") {
    constexpr int64_t huge = int64_t{1} << 50;
    volume given{{huge, huge, 1}, {0, huge, huge}, {0, huge, 0}, {1, 1, huge}, 1, {}, {}, {}, {}};
    dice random(1);
    given.allocate({1, 3, 2, 2, 5}, {20, 3, 1, 2, 2}, random, {});
    check_transpose(given, 1);
    check_gradients(given, 1);
}

TEST_CASE("a transposed convolution that makes no sense names the cause, and writes nothing") {
    const auto refusal_of = [](const auto& spoil, int64_t output_pad = 0) {
        volume given{{1, 1, 1}, {0, 1, 1}, {0, 1, 1}, {1, 1, 1}, 1, {}, {}, {}, {}};
        dice random(1);
        given.allocate({1, 6, 1, 5, 5}, {6, 6, 1, 3, 3}, random, {});
        spoil(given);
        const std::vector<float> before = given.x.memory;
        std::string message;
        try {
            convolve_transposed(given, {0, 0, output_pad});
        } catch (const ml::error& refusal) {
            message = refusal.what();
        }
        CHECK(given.x.memory == before);
        return doctest::String(message.c_str());
    };
    using doctest::Contains;
    CHECK(refusal_of([](volume& v) { v.y.extents[1] = 3; }) ==
          Contains("the channels of ml::conv_transpose do not match: axis 1 of argument 2 (extent 3) must agree with "
                   "axis 0 of argument 3 (extent 6)"));
    CHECK(refusal_of([](volume& v) { v.groups = 4; }) == Contains("groups = 4 does not divide the channels"));
    CHECK(refusal_of([](volume& v) { v.groups = 0; }) == Contains("must be at least 1, not 0"));
    CHECK(refusal_of([](volume& v) { v.stride[2] = 0; }) == Contains("must be at least 1, not 0"));
    CHECK(refusal_of([](volume& v) { v.dilation[1] = -1; }) == Contains("must be at least 1, not -1"));
    CHECK(refusal_of([](volume& v) { v.pad_end[0] = -2; }) == Contains("pad of ml::conv_transpose is negative: -2"));
    CHECK(refusal_of([](volume& /*v*/) {}, -1) == Contains("pad of ml::conv_transpose is negative: -1"));
    CHECK(refusal_of([](volume& /*v*/) {}, 1) == Contains("less than its stride or its dilation, not 1"));
    CHECK(refusal_of([](volume& v) { v.pad[2] = 6; }) == Contains("leave its result an extent of 0"));
    CHECK(refusal_of([](volume& v) { v.w.extents[3] = 0; }) == Contains("empty spatial axis"));
    CHECK(refusal_of([](volume& v) { v.bias.extents[0] = 1; }) == Contains("the bias of ml::conv_transpose"));
    CHECK(refusal_of([](volume& v) { v.x.extents[3] = 4; }) == Contains("axis 3 of argument 1 (extent 4) must agree"));
    CHECK(refusal_of([](volume& v) { v.stride[2] = INT64_MAX; }) == Contains("overflows"));
}

} // namespace
} // namespace conv_tests
