#include "cuda/support.hpp"

#include <tuple>

using namespace ml::indices;
using namespace support;

TEST_CASE("sums of rows, of columns and of everything") {
    constexpr auto sums = ml::kernel([](auto of_rows, auto of_columns, auto x, auto z) {
        of_rows(i) = ml::sum(j, x(i, j));
        of_columns(j) += ml::sum(i, x(i, j));
        return ml::sum(z);
    });
    on_each_device([&](const ml::cuda::executor& where) {
        for (const auto [rows, cols] : device_sizes) {
            CAPTURE(cols);
            const matrix x = sample(1, rows, cols);
            const floats z = sample(2, rows * cols);
            const floats start = sample(3, cols);
            auto of_rows = on_device(sample(4, rows));
            auto of_columns = on_device(start);
            CHECK(sums.on(where)(of_rows, of_columns, on_device(x), on_device(z)) == total(z.size(), z));
            CHECK(fetched(of_rows) ==
                  tabulate(rows, [&](int r) { return total(x.extent(1), [&](int c) { return x(r, c); }); }));
            CHECK(fetched(of_columns) ==
                  tabulate(cols, [&](int c) { return start(c) + total(x.extent(0), [&](int r) { return x(r, c); }); }));
        }
    });
}

TEST_CASE("the first of equal extremes wins, and NaN passes through") {
    constexpr auto extremes = ml::kernel([](auto x) { return std::tuple{ml::argmax(x), ml::min_of(x)}; });
    floats x = sample(1, 40001);
    x(777) = x(778) = x(39000) = 9;
    x(40000) = -7;
    CHECK(extremes.on(gpu())(x) == std::tuple{777, -7.F});
    x(20001) = x(30000) = not_a_number;
    const auto [position, least] = extremes.on(gpu())(x);
    CHECK(position == 20001);
    CHECK(std::isnan(least));
    CHECK(extremes.on(gpu())(x = floats(0)) == std::tuple{-1, infinity});
}

TEST_CASE("softmax is one launch, also in place") {
    constexpr auto softmax = ml::kernel([](auto y, auto x) {
        auto e = ml::exp(x(i, j) - ml::max_of(j, x(i, j)));
        y(i, j) = e / ml::sum(j, e);
    });
    for (const auto [rows, cols] : {size_2d{1, 1}, {70, 5}, {19, 128}, {9, 1031}, {3, 12000}, {1, 36001}}) {
        CAPTURE(cols);
        const matrix x = sample(1, rows, cols);
        const values sums =
            tabulate(rows, [&](int r) { return total(x.extent(1), [&](int c) { return std::exp(x(r, c)); }); });
        const auto scaled = [&](double share) { return share * static_cast<double>(x.extent(1)); };
        auto y = on_device(x);
        // One huge row is better shared by the whole device.
        if (cols < 36001)
            CHECK_COUNTED(launches, 1, softmax.on(gpu())(y, y));
        else
            softmax.on(gpu())(y, y);
        const matrix found = y.to_host();
        CHECK(tabulate(rows, cols, [&](int r, int c) { return scaled(found(r, c)); }) ==
              tabulate(rows, cols, [&](int r, int c) { return scaled(std::exp(x(r, c)) / sums.all[r]); }).within(1e-5));
    }
}

TEST_CASE("layer normalisation is one launch") {
    constexpr auto layer_norm = ml::kernel([](auto y, auto x, auto gain) {
        auto centred = x(i, j) - ml::mean(j, x(i, j));
        y(i, j) = centred / ml::sqrt(ml::mean(j, centred * centred) + 1e-5) * gain(j);
    });
    for (const auto [rows, cols] : {size_2d{300, 3}, {21, 768}}) {
        const matrix x = sample(1, rows, cols);
        const floats gain = sample(2, cols);
        ml::cuda::tensor<float, 2> y(rows, cols);
        CHECK_COUNTED(launches, 1, layer_norm.on(gpu())(y, on_device(x), on_device(gain)));
        const auto mean = [&](const auto& term) { return total(x.extent(1), term) / static_cast<double>(x.extent(1)); };
        const values means = tabulate(rows, [&](int r) { return mean([&](int c) { return x(r, c); }); });
        const values variances =
            tabulate(rows, [&](int r) { return mean([&](int c) { return std::pow(x(r, c) - means.all[r], 2); }); });
        CHECK(fetched(y) == tabulate(rows, cols, [&](int r, int c) {
                                return (x(r, c) - means.all[r]) / std::sqrt(variances.all[r] + 1e-5) * gain(c);
                            }).within(1e-4));
    }
}

TEST_CASE("reductions over the same points share one sweep") {
    constexpr auto moments = ml::kernel([](auto sums, auto greatest, auto cubes, auto x) {
        sums(j) = ml::sum(i, x(i, j));
        greatest(j) = ml::max_of(i, x(i, j) * x(i, j));
        cubes(j) = ml::sum(i, ml::cast<int>(x(i, j) * x(i, j) * x(i, j)));
    });
    for (const auto [rows, cols] : {size_2d{1, 5}, {33, 65}, {5000, 3}}) {
        const matrix x = sample(1, rows, cols);
        ml::cuda::tensor<float, 1> sums(cols), greatest(cols);
        ml::cuda::tensor<int64_t, 1> cubes(cols);
        CHECK_COUNTED(launches, rows == 1 ? 1 : 2, moments.on(gpu())(sums, greatest, cubes, on_device(x)));
        const auto of_powers = [&](int power) {
            return tabulate(x.extent(1),
                            [&](int c) { return total(x.extent(0), [&](int r) { return std::pow(x(r, c), power); }); });
        };
        CHECK(fetched(sums) == of_powers(1));
        CHECK(fetched(cubes) == of_powers(3));
        CHECK(fetched(greatest) == tabulate(cols, [&](int c) {
                  return std::ranges::max(tabulate(x.extent(0), [&](int r) { return x(r, c) * x(r, c); }).all);
              }));
    }
}
