// The kernels that introduce the language, at every size, with and without the passes.

#include "support.hpp"

using namespace ml::indices;
using namespace support;

namespace {

constexpr auto dense =
    ml::kernel([](auto y, auto x, auto w, auto bias) { y(i, j) = ml::relu(ml::sum(k, x(i, k) * w(k, j)) + bias(j)); });

constexpr auto softmax = ml::kernel([](auto y, auto x) {
    auto e = ml::exp(x(i, j) - ml::max_of(j, x(i, j)));
    y(i, j) = e / ml::sum(j, e);
});

constexpr auto blur = ml::kernel([](auto out, auto in) {
    auto row = ml::map(i, j, (in(i, j - 1) + in(i, j) + in(i, j + 1)) / 3);
    out(i, j) = (row(i - 1, j) + row(i, j) + row(i + 1, j)) / 3;
});

} // namespace

TEST_CASE("a dense layer") {
    for (const int rows : {0, 1, 5, 130})
        for (const int inner : {0, 1, 7, 150})
            for (const int cols : {0, 1, 17, 140}) {
                INFO(rows, " x ", inner, " x ", cols);
                const matrix x = sample(1, rows, inner);
                const matrix w = sample(2, inner, cols);
                const floats bias = sample(3, cols);
                const values expected = tabulate(rows, cols, [&](int r, int c) {
                    return std::max(0.0, total(inner, [&](int t) { return x(r, t) * w(t, c); }) + bias(c));
                });
                matrix y(rows, cols);
                std::ranges::fill(y, not_a_number);
                dense(y, x, w, bias);
                CHECK(elements(y) == expected);
                std::ranges::fill(y, not_a_number);
                dense.with(ml::no_passes)(y, x, w, bias);
                CHECK(elements(y) == expected);
            }
}

TEST_CASE("a norm") {
    constexpr auto norm = ml::kernel([](auto x) { return ml::sqrt(ml::sum(x * x)); });
    for (const int length : lengths) {
        const auto x = sample<double>(1, length);
        CHECK(norm(x) == std::sqrt(total(length, [&](int t) { return x(t) * x(t); })));
    }
}

TEST_CASE("softmax") {
    for (const size_2d size : sizes) {
        INFO(size.rows, " x ", size.cols);
        matrix x = sample(1, size.rows, size.cols);
        const values sums =
            tabulate(size.rows, [&](int r) { return total(size.cols, [&](int c) { return std::exp(x(r, c)); }); });
        const values expected =
            tabulate(size.rows, size.cols, [&](int r, int c) { return std::exp(x(r, c)) / sums.all[r]; }).within(1e-6);
        matrix y(size.rows, size.cols);
        softmax(y, x);
        CHECK(elements(y) == expected);
        std::ranges::fill(y, 0.0F);
        softmax.with(ml::no_passes)(y, x);
        CHECK(elements(y) == expected);
        softmax(x, x);
        CHECK(elements(x) == expected);
    }

    // Workspace grows no faster than the work, along either axis.
    const auto workspace_at = [](int rows, int cols) {
        matrix y(rows, cols), x(rows, cols);
        return softmax.on(ml::host{.threads = 2}).cost(y, x).workspace_bytes;
    };
    CHECK(workspace_at(256, 1000) > 0);
    CHECK(workspace_at(2560, 1000) == workspace_at(256, 1000));
    CHECK(workspace_at(256, 10000) <= 10 * workspace_at(256, 1000));
}

TEST_CASE("softmax gives masked entries exactly 0") {
    matrix x = matrix_of(1, 3, {1000, -infinity, 1000});
    matrix y(1, 3);
    softmax(y, x);
    CHECK(elements(y) == values{0.5, 0, 0.5});
}

TEST_CASE("layer norm") {
    constexpr auto layer_norm = ml::kernel([](auto y, auto x, auto gain, auto epsilon) {
        auto centred = x(i, j) - ml::mean(j, x(i, j));
        y(i, j) = centred / ml::sqrt(ml::mean(j, centred * centred) + epsilon) * gain(j);
    });
    for (const size_2d size : sizes) {
        INFO(size.rows, " x ", size.cols);
        const matrix x = sample(1, size.rows, size.cols);
        const floats gain = sample(2, size.cols);
        values expected;
        for (int r = 0; r < size.rows; ++r) {
            const double mean = total(size.cols, [&](int c) { return x(r, c); }) / size.cols;
            const double variance = total(size.cols, [&](int c) { return std::pow(x(r, c) - mean, 2); }) / size.cols;
            for (int c = 0; c < size.cols; ++c)
                expected.all.push_back((x(r, c) - mean) / std::sqrt(variance + 0.5) * gain(c));
        }
        matrix y(size.rows, size.cols);
        layer_norm(y, x, gain, 0.5);
        CHECK(elements(y) == expected.within(1e-5));
    }
}

TEST_CASE("a blur writes the interior only") {
    for (const size_2d size : sizes) {
        INFO(size.rows, " x ", size.cols);
        matrix in = sample(1, size.rows, size.cols);
        const values expected = tabulate(size.rows, size.cols, [&](int r, int c) -> double {
            if (r == 0 || c == 0 || r == size.rows - 1 || c == size.cols - 1) return in(r, c);
            return total(9, [&](int t) { return in(r + (t / 3) - 1, c + (t % 3) - 1); }) / 9;
        });
        matrix out = in;
        blur(out, in);
        CHECK(elements(out) == expected.within(1e-5));
        out = in;
        blur.with(ml::no_passes)(out, in);
        CHECK(elements(out) == expected.within(1e-5));
        blur(in, in);
        CHECK(elements(in) == expected.within(1e-5));
    }
}

TEST_CASE("centring rows in place") {
    constexpr auto centre = ml::kernel([](auto x) { x -= ml::mean(ml::keep<1>, x); });
    for (const size_2d size : sizes) {
        INFO(size.rows, " x ", size.cols);
        matrix x = sample(1, size.rows, size.cols);
        const values sums =
            tabulate(size.rows, [&](int r) { return total(size.cols, [&](int c) { return x(r, c); }); });
        const values expected =
            tabulate(size.rows, size.cols, [&](int r, int c) { return x(r, c) - (sums.all[r] / size.cols); });
        centre(x);
        CHECK(elements(x) == expected.within(1e-5));
    }
}

TEST_CASE("shifting in place") {
    constexpr auto shift = ml::kernel([](auto x) { x(ml::slice(1, ml::end)) = x(ml::slice(0, ml::end - 1)); });
    for (const int length : lengths) {
        floats x = sample(1, length);
        const values expected = tabulate(length, [&](int t) { return x(std::max(t - 1, 0)); });
        shift(x);
        CHECK(elements(x) == expected);
    }
}

TEST_CASE("a value that is reused at each of 25 steps") {
    constexpr auto chain = ml::kernel([](auto y, auto x) {
        constexpr auto step = [](auto v) { return v * v + v; };
        constexpr auto five = [step](auto v) { return step(step(step(step(step(v))))); };
        y = five(five(five(five(five(x)))));
    });
    const auto x = vector_of<double>({-0.5, -0.25, 0, 0.01, -1});
    ml::tensor<double, 1> y(5);
    chain(y, x);
    CHECK(elements(y) == tabulate(5, [&](int t) {
                             double v = x(t);
                             for (int step = 0; step < 25; ++step) v = v * v + v;
                             return v;
                         }).within(1e-12));
}
