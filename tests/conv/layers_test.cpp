// Convolutions as users write them: other types and ranks, epilogues, index notation, `prepare`, and pooling.

#include "allocations.hpp"
#include "conv/layer.hpp"

#include <resnet/pooling.hpp>

#include <Eigen/Core>
#include <doctest/doctest.h>

namespace conv_tests {
namespace {

using namespace ml::indices;
using plane = layer<float, 2>;

plane square_layer(int64_t images, int64_t channels, int64_t side, int64_t filters, int64_t taps, order layout,
                   int64_t groups = 1) {
    plane made{{1, 1}, {1, 1}, {1, 1}, {1, 1}, 1, {}, {}, {}, {}};
    dice random(static_cast<std::uint64_t>(side));
    made.groups = groups;
    made.allocate({images, channels, side, side + 1}, {filters, channels / groups, taps, taps}, random,
                  {layout, layout, layout});
    return made;
}

template <class T> void check_single_statements(double tolerance) {
    for (int seed = 1; seed <= 150; ++seed) {
        INFO(seed);
        auto given = random_layer<T, (sizeof(T) == 8 ? 2 : 1)>(seed);
        if constexpr (sizeof(T) == 8)
            given.y.view() = ml::conv(given.x.view(), given.w.view(), given.bias.view(),
                                      {.stride = {given.stride[0], given.stride[1]},
                                       .pad = {given.pad[0], given.pad[1]},
                                       .pad_end = {given.pad_end[0], given.pad_end[1]},
                                       .dilation = {given.dilation[0], given.dilation[1]},
                                       .groups = given.groups});
        else
            given.y.view() =
                ml::conv(given.x.view(), given.w.view(), given.bias.view(),
                         {given.stride[0], given.pad[0], given.pad_end[0], given.dilation[0], given.groups});
        CHECK(given.difference_from(given.expected(), tolerance) == "");
    }
}

TEST_CASE("doubles in two dimensions, as one statement") { check_single_statements<double>(1e-13); }
TEST_CASE("halves in one dimension are summed as floats, and rounded once") {
    check_single_statements<Eigen::half>(0x1p-11);
}

constexpr auto residual_layer =
    ml::kernel([](auto y, auto x, auto w, auto bias, auto variance, auto groups, auto residual) {
        auto sums = ml::conv(x, w, bias, {.pad = 1, .groups = groups});
        y(n, m, i, j) =
            ml::relu((sums(n, m, i, j) - bias(m)) / ml::sqrt(variance(m) + 1) * bias(m) + residual(n, m, i, j));
    });

std::vector<double> expected_of_residual_layer(plane& given, const std::vector<float>& variance,
                                               strided_array<float, 4>& residual) {
    std::vector<double> all;
    given.y.for_each_position([&](const plane::position& at) {
        const double bias = given.bias[{at[1]}];
        const double root = std::sqrt(variance[static_cast<std::size_t>(at[1])] + 1.0);
        all.push_back(std::max(((given.expected_at(at) - bias) / root * bias) + residual[at], 0.0));
    });
    return all;
}

TEST_CASE("a prepared layer with batch norm, a residual and an activation, in each layout") {
    dice random(1);
    for (const auto& [channels, side, filters, taps, groups] : {std::array{32, 21, 80, 3, 1},
                                                                {64, 6, 64, 3, 1},
                                                                {3, 30, 300, 2, 1},
                                                                {40, 19, 100, 1, 1},
                                                                {2, 40, 1, 3, 1},
                                                                {0, 4, 3, 3, 1},
                                                                {300, 17, 300, 3, 300},
                                                                {20, 5, 20, 4, 20}}) {
        plane first = square_layer(2, channels, side, filters, taps, order::channels_last, groups);
        std::vector<float> variance;
        while (std::ssize(variance) < filters) variance.push_back(static_cast<float>(random.below(9)));
        strided_array<float, 4> residual(first.y.extents, order::channels_last, random);
        auto run = residual_layer.prepare(first.y.view(), first.x.view(), ml::fixed(first.w.view()),
                                          ml::fixed(first.bias.view()), ml::fixed(variance), groups, residual.view());
        for (const order layout : {order::channels_last, order::channels_first, order::scattered}) {
            INFO(channels, " channels in layout ", static_cast<int>(layout));
            // Another batch has the filters packed anew; other strides alone do not.
            plane given =
                square_layer(layout == order::scattered ? 1 : 2, channels, side, filters, taps, layout, groups);
            given.w = first.w, given.bias = first.bias;
            residual = {given.y.extents, layout, random};
            residual.fill(random);
            const int allocated = allocations_of([&] { run(given.y.view(), given.x.view(), groups, residual.view()); });
            CHECK((allocated == 0 || layout != order::channels_last));
            CHECK(given.difference_from(expected_of_residual_layer(given, variance, residual), 1e-5) == "");
        }
    }
}

TEST_CASE("the workspace of a layer does not grow with the batch") {
    constexpr auto layer = ml::kernel([](auto x, auto w) { return ml::relu(ml::conv(x, w, {.pad = 1})); });
    const auto cost_of = [](const auto& kernel, int64_t images) {
        const float unread = 0;
        return kernel.cost(ml::view(&unread, {images, 64, 56, 56}), ml::view(&unread, {64, 64, 3, 3}));
    };
    CHECK(cost_of(layer.on(ml::host{.threads = 2}), 1000).workspace_bytes < 4'000'000);
    CHECK(cost_of(layer.with(ml::expansion<"im2row">).on(ml::host{.threads = 2}), 1000).workspace_bytes < 12'000'000);
    CHECK(cost_of(layer, 2).flops == 2 * 56 * 56 * 64 * ((2 * 64 * 9) + 1));
}

TEST_CASE("index notation, with flipped filters and more images than the input has") {
    constexpr auto flipped = ml::kernel([](auto y, auto x, auto w, auto bias, auto step) {
        y(n, m, i, j) = ml::sum(p, k, l, ml::padded(x, 0)(n, p, i - k + 1, j + l * step - 1) * w(m, p, k, l)) + bias(m);
    });
    for (const int step : {1, 0, -2}) {
        plane given = square_layer(3, 5, 9, 20, 3, order::channels_first);
        const auto as_matrix = [](auto& array, int64_t images) {
            return ml::view(array.memory.data(), {images, array.extents[1], array.extents[2], array.extents[3]});
        };
        const auto y = as_matrix(given.y, 3);
        const auto x = as_matrix(given.x, 2);
        const auto w = as_matrix(given.w, 20);
        CHECK(flipped.explain(y, x, w, given.bias.memory, step).find("conv ") != std::string::npos);
        flipped(y, x, w, given.bias.memory, step);
        std::fill(&given.x[{2, 0, 0, 0}], given.x.memory.data() + given.x.memory.size(), 0);
        given.dilation = {-1, step}, given.pad = {-1, 1};
        CHECK(given.difference_from(given.expected(), 0) == "");
    }
}

TEST_CASE("max and average pooling") {
    constexpr auto both =
        ml::kernel([](auto x) { return std::tuple{resnet::max_pool(x, 3, 2, 1), resnet::average_pool(x, 3, 2, 1)}; });
    plane given = square_layer(2, 19, 8, 1, 1, order::channels_last);
    const auto [greatest, mean] = both(given.x.view());
    strided_array<float, 4> pooled;
    pooled.extents = {2, 19, 4, 5};
    REQUIRE(greatest.size() == 2 * 19 * 4 * 5);
    pooled.for_each_position([&, &greatest = greatest, &mean = mean](const plane::position& at) {
        float most = -2;
        float total = 0;
        for (int64_t row = std::max<int64_t>((2 * at[2]) - 1, 0); row < std::min<int64_t>((2 * at[2]) + 2, 8); ++row)
            for (int64_t column = std::max<int64_t>((2 * at[3]) - 1, 0); column < std::min<int64_t>((2 * at[3]) + 2, 9);
                 ++column)
                most = std::max(most, given.x[{at[0], at[1], row, column}]),
                total += given.x[{at[0], at[1], row, column}];
        CHECK(greatest(at[0], at[1], at[2], at[3]) == most);
        CHECK(mean(at[0], at[1], at[2], at[3]) == doctest::Approx(total / 9));
    });
}

} // namespace
} // namespace conv_tests
