// Every expansion against plain loops, and what all of them refuse.

#include "conv/layer.hpp"

#include <doctest/doctest.h>

namespace conv_tests {
namespace {

using volume = layer<float, 3>;

/// 3 x 3 taps on planes, with one pixel of padding.
volume plain_layer(int64_t images, int64_t channels, int64_t side, int64_t filters, order layout) {
    volume made{{1, 1, 1}, {0, 1, 1}, {0, 1, 1}, {1, 1, 1}, 1, {}, {}, {}, {}};
    dice random(1);
    made.allocate({images, channels, 1, side, side}, {filters, channels, 1, 3, 3}, random, {layout, layout, layout});
    return made;
}

void check_all_expansions(volume& given, int threads = 0) {
    const std::vector<double> expected = given.expected();
    for (const std::string expansion : expansions) {
        INFO(expansion);
        convolve(given, expansion, threads);
        // The operands have few bits, so only Winograd's transforms round.
        CHECK(given.difference_from(expected, expansion == "winograd" ? 1e-5 : 0) == "");
    }
}

TEST_CASE("random convolutions through every expansion") {
    const int first = ml::testing::setting("MEMLET_SWEEP_SEED", 1);
    for (int seed = first; seed < first + ml::testing::setting("MEMLET_SWEEP_LAYERS", 500); ++seed) {
        INFO(seed);
        volume given = random_layer<float, 3>(seed, seed % 10 == 0 ? 4'000'000 : 300'000);
        check_all_expansions(given, 1 + (seed % 3));
    }
}

TEST_CASE("layers of several blocks, panels and chunks") {
    for (const order layout : {order::channels_first, order::channels_last}) {
        volume wide = plain_layer(2, 20, 37, 80, layout);
        check_all_expansions(wide);
        volume deep = plain_layer(1, 400, 18, 16, layout);
        check_all_expansions(deep);
    }
}

TEST_CASE("depthwise layers with each width of window, whose padding meets an infinite weight") {
    dice random(1);
    for (int64_t taps = 2; taps <= 8; ++taps) {
        for (const int64_t stride : {1, 2}) {
            const int64_t groups = taps == 3 ? 2070 : 133, pad = taps / 2;
            volume given{{1, 2, stride}, {0, 1, pad}, {0, 1, pad}, {1, 1, 1}, groups, {}, {}, {}, {}};
            given.allocate({2, groups, 1, 5, 31}, {groups, 1, 1, 3, taps}, random,
                           {order::channels_last, order::channels_first, order::channels_last});
            given.w[{7, 0, 0, 0, 0}] = std::numeric_limits<float>::infinity();
            INFO(taps, " taps, stride ", stride);
            convolve(given, "automatic", static_cast<int>(stride));
            CHECK(given.difference_from(given.expected(), 0) == "");
        }
    }
}

TEST_CASE("NaNs and infinities reach only the windows that hold them") {
    volume given = plain_layer(1, 32, 20, 32, order::channels_last);
    given.x[{0, 3, 0, 5, 6}] = std::numeric_limits<float>::quiet_NaN();
    given.x[{0, 9, 0, 13, 19}] = std::numeric_limits<float>::infinity();
    given.w[{7, 1, 0, 0, 0}] = -std::numeric_limits<float>::infinity();
    check_all_expansions(given);
}

TEST_CASE("a huge input spoils other windows only if Winograd's method is asked for") {
    volume given = plain_layer(1, 32, 32, 32, order::channels_last);
    std::ranges::fill(given.x.memory, 1), std::ranges::fill(given.w.memory, 1), std::ranges::fill(given.bias.memory, 0);
    given.x[{0, 0, 0, 10, 10}] = 1e20F;
    for (const std::string expansion : expansions) {
        INFO(expansion);
        convolve(given, expansion);
        int wrong = 0;
        for (int64_t row = 1; row < 31; ++row)
            for (int64_t column = 1; column < 31; ++column)
                wrong +=
                    std::max(std::abs(row - 10), std::abs(column - 10)) > 1 && given.y[{0, 0, 0, row, column}] != 288;
        CHECK((wrong > 0) == (expansion == "winograd"));
    }
}

TEST_CASE("the error of a long sum does not grow with its length") {
    constexpr int64_t taps = 400'000;
    volume given{{1, 1, 1}, {}, {}, {1, 1, 1}, 1, {}, {}, {}, {}};
    dice random(1);
    given.allocate({1, 2, 1, 1, taps + 2}, {3, 2, 1, 1, taps}, random, {});
    std::ranges::fill(given.x.memory, 0.1F), std::ranges::fill(given.w.memory, 1),
        std::ranges::fill(given.bias.memory, 5);
    for (const std::string expansion : {"automatic", "implicit_gemm", "direct"}) {
        INFO(expansion);
        convolve(given, expansion);
        for (const float sum : given.y.memory) CHECK(std::abs((sum / (5 + (2 * taps * double{0.1F}))) - 1) < 4e-6);
    }
}

TEST_CASE("huge strides, dilations and pads cost nothing") {
    constexpr int64_t huge = int64_t{1} << 50;
    volume given{{huge, huge, 1}, {0, huge, huge}, {0, huge, 0}, {1, 1, huge}, 1, {}, {}, {}, {}};
    dice random(1);
    given.allocate({1, 3, 2, 2, 5}, {20, 3, 1, 2, 2}, random, {});
    check_all_expansions(given);
}

TEST_CASE("a convolution that makes no sense names the cause, and writes nothing") {
    const auto refusal_of = [](const auto& spoil) {
        volume given = plain_layer(1, 4, 5, 6, order::channels_first);
        spoil(given);
        std::string message;
        for (const std::string expansion : expansions) {
            CHECK_THROWS_AS(convolve(given, expansion), ml::error);
            try {
                convolve(given, expansion);
            } catch (const ml::error& refusal) {
                message = refusal.what();
            }
        }
        CHECK(std::ranges::all_of(given.y.memory, [](float value) { return std::isnan(value); }));
        return doctest::String(message.c_str());
    };
    using doctest::Contains;
    CHECK(refusal_of([](volume& v) { v.x.extents[1] = 3; }) ==
          Contains("the channels of ml::conv do not match: axis 1 of argument 2 (extent 3) must be axis 1 of argument "
                   "3 (extent 4) times groups = 1"));
    CHECK(refusal_of([](volume& v) { v.groups = 2; }) == Contains("times groups = 2"));
    CHECK(refusal_of([](volume& v) { v.groups = 4, v.w.extents[1] = 1; }) ==
          Contains("groups = 4 does not divide the filters"));
    CHECK(refusal_of([](volume& v) { v.groups = 0; }) == Contains("groups of ml::conv must be at least 1, not 0"));
    CHECK(refusal_of([](volume& v) { v.stride[2] = 0; }) == Contains("stride of ml::conv must be at least 1, not 0"));
    CHECK(refusal_of([](volume& v) { v.dilation[1] = -1; }) ==
          Contains("dilation of ml::conv must be at least 1, not -1"));
    CHECK(refusal_of([](volume& v) { v.pad[1] = -1, v.pad_end[1] = 3; }) ==
          Contains("pad of ml::conv is negative: -1"));
    CHECK(refusal_of([](volume& v) { v.pad_end[0] = -2; }) == Contains("pad of ml::conv is negative: -2"));
    CHECK(refusal_of([](volume& v) { v.dilation[2] = 4; }) ==
          Contains("larger than its padded input: axis 4 of argument 3 (extent 3) spans 9"));
    CHECK(refusal_of([](volume& v) { v.w.extents[3] = 0; }) == Contains("empty spatial axis"));
    CHECK(refusal_of([](volume& v) { v.bias.extents[0] = 1; }) == Contains("the bias of ml::conv"));
    CHECK(refusal_of([](volume& v) { v.y.extents[3] = 4; }) ==
          Contains("axis 3 of argument 1 (extent 4) must agree with axis 3 of the result of ml::conv (extent 5)"));
    CHECK(refusal_of([](volume& v) { v.pad[2] = v.pad_end[2] = INT64_MAX; }) == Contains("overflows"));
}

} // namespace
} // namespace conv_tests
