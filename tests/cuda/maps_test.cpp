#include "cuda/support.hpp"

#include <cuda/std/tuple>

#include <complex>
#include <vector>

using namespace ml::indices;
using namespace support;

template <> struct ml::user_node<"neighbours"> {
    static constexpr auto extents(auto x) { return std::tuple(std::tuple(x.extent(0)), std::tuple(x.extent(0))); }
    static void run(auto /*below*/, auto /*above*/, auto /*x*/) {
        FAIL("the host has run a node of a device's kernel");
    }
    static constexpr auto expand(auto x) { return std::tuple(x - 1, x + 1); }
};

template <> struct ml::user_function<"folded"> {
    static constexpr bool on_device = true;
    MEMLET_HOST_DEVICE static float apply(float x, float edge) { return x < edge ? x : (2 * edge) - x; }
};

template <> struct ml::user_function<"split"> {
    static constexpr bool on_device = true;
    MEMLET_HOST_DEVICE static ::cuda::std::tuple<double, int> apply(float x, int parts, double scale, bool negates) {
        const int whole = static_cast<int>(x) / parts;
        return {scale * (x - static_cast<float>(whole * parts)), negates ? -whole : whole};
    }
};

namespace {

constexpr auto chain = ml::kernel([](auto y, auto a, auto b, auto scale) {
    auto t = a * b + scale;
    y = ml::relu(t) - ml::map(i, j, a(i, j) * j);
});
constexpr auto scaled = ml::kernel([](auto y, auto x) { y(i, j) = 3 * x(i, j); });
constexpr auto add_transposed = ml::kernel([](auto y, auto a, auto b) { y = a + ml::transpose(b); });

} // namespace

TEST_CASE("a chain of operations is one launch") {
    for (const auto [rows, cols] : device_sizes) {
        CAPTURE(cols);
        const matrix a = sample(1, rows, cols);
        const matrix b = sample(2, rows, cols);
        ml::cuda::tensor<float, 2> y(rows, cols);
        CHECK_COUNTED(launches, rows * cols > 0 ? 1 : 0, chain.on(gpu())(y, on_device(a), on_device(b), 2));
        CHECK(fetched(y) == tabulate(rows, cols, [&](int r, int c) {
                  return std::max((a(r, c) * b(r, c)) + 2, 0.F) - (a(r, c) * static_cast<float>(c));
              }));
    }
}

TEST_CASE("a stencil goes in stacks along one axis or two, and what is left of them point by point") {
    constexpr auto stencils = ml::kernel([](auto flat, auto deep, auto x) {
        flat(j, k) = x(0, j - 1, k) - 2 * x(0, j + 1, k) + x(0, j, k + 1);
        deep(i, j, k) = x(i - 1, j, k) + 2 * x(i + 1, j, k) - x(i, j - 1, k) + 3 * x(i, j, k - 1);
    });
    for (const auto [planes, rows] : {size_2d{3, 3}, {6, 10}, {9, 12}, {13, 37}}) {
        CAPTURE(rows);
        constexpr int cols = 35;
        const auto x = sample(1, planes, rows, cols);
        matrix flat(rows, cols);
        ml::tensor<float, 3> deep(planes, rows, cols);
        stencils.on(gpu())(flat, deep, x);
        CHECK(elements(flat) == tabulate(rows, cols, [&](int r, int c) {
                  if (r == 0 || r + 1 == x.extent(1) || c + 1 == cols) return 0.F;
                  return x(0, r - 1, c) - (2 * x(0, r + 1, c)) + x(0, r, c + 1);
              }));
        CHECK(elements(deep) == tabulate(planes * rows, cols, [&](int line, int c) {
                  const auto q = line / x.extent(1), r = line % x.extent(1);
                  if (q == 0 || q + 1 == x.extent(0) || r == 0 || c == 0) return 0.F;
                  return x(q - 1, r, c) + (2 * x(q + 1, r, c)) - x(q, r - 1, c) + (3 * x(q, r, c - 1));
              }));
    }
}

TEST_CASE("a user's function runs on the device if it says so, and a node as its expansion") {
    constexpr auto fold = ml::kernel([](auto y, auto x) {
        auto [below, above] = ml::call<"neighbours">(x);
        y = ml::call<"folded">(x, above - below);
    });
    ml::cuda::tensor<float, 1> y(3);
    fold.on(gpu())(y, on_device(vector_of({1, 3, 7})));
    CHECK(fetched(y) == values{1, 1, -3});
}

TEST_CASE("a user's function of mixed types gives several results there, and each element leaves a while on its own") {
    constexpr auto divide = ml::kernel([](auto y, auto x) {
        auto left = ml::let(x(i));
        ml::loop_while([&] { return left < 20; }, [&] { left *= 3; });
        auto [rest, whole] = ml::call<"split">(left, 4, 0.5, x(i) > 2);
        y(i) = rest + 10 * whole;
    });
    ml::cuda::tensor<float, 1> y(3);
    divide.on(gpu())(y, on_device(vector_of({1, 7, 22})));
    CHECK(fetched(y) == values{61.5, -49.5, -49});
}

TEST_CASE("rows that adjoin are one, whatever their length") {
    for (const auto [rows, cols] : device_sizes) {
        const matrix start = sample(1, rows, cols);
        const auto x = on_device(start);
        ml::cuda::tensor<float, 2> y(rows, cols);
        scaled.on(gpu())(ml::cuda::view(y.data(), {rows, cols}, {cols, 1}),
                         ml::cuda::view(x.data(), {rows, cols}, {cols, 1}));
        CHECK(fetched(y) == tabulate(rows, cols, [&](int r, int c) { return 3 * start(r, c); }));
    }
}

TEST_CASE("views of device memory may start anywhere and have any strides") {
    constexpr int rows = 5;
    constexpr int cols = 14;
    struct placing {
        int start, row, column;
    };
    const floats source = sample(1, 200);
    const auto x = on_device(source);
    for (const placing to : {placing{0, 16, 1}, {4, 20, 1}, {1, 16, 1}, {0, 15, 1}, {0, 1, 5}, {140, -32, 2}}) {
        for (const placing from : {placing{0, 16, 1}, {2, 16, 1}, {0, 0, 1}, {15, 16, -1}, {0, 1, 8}}) {
            floats expected(200);
            ml::cuda::tensor<float, 1> y(200);
            scaled.on(gpu())(ml::cuda::view(y.data() + to.start, {rows, cols}, {to.row, to.column}),
                             ml::cuda::view(x.data() + from.start, {rows, cols}, {from.row, from.column}));
            for (int r = 0; r < rows; ++r)
                for (int c = 0; c < cols; ++c)
                    expected(to.start + (r * to.row) + (c * to.column)) =
                        3 * source(from.start + (r * from.row) + (c * from.column));
            CHECK(fetched(y) == elements(expected));
        }
    }
}

TEST_CASE("an inlined kernel may be given one array twice") {
    static constexpr auto shift = ml::kernel([](auto to, auto from) { to(i + 1) = from(i); });
    auto x = on_device(vector_of({1, 2, 3}));
    ml::kernel([](auto a) { shift(a, a); }).on(gpu())(x);
    CHECK(fetched(x) == values{1, 1, 2});
}

TEST_CASE("a view of device memory can fix its short extents") {
    constexpr auto grey = ml::kernel([](auto y, auto rgb) { y(i) = ml::sum(k, (k + 1) * rgb(i, k)); });
    const matrix pixels = sample(1, 70, 3);
    const auto rgb = on_device(pixels);
    ml::cuda::tensor<float, 1> y(70);
    grey.on(gpu())(y, ml::cuda::view<ml::dynamic_extent, 3>(rgb));
    CHECK(fetched(y) == tabulate(70, [&](int r) { return pixels(r, 0) + (2 * pixels(r, 1)) + (3 * pixels(r, 2)); }));
    CHECK_THROWS_AS((ml::cuda::view<ml::dynamic_extent, 3>(ml::cuda::view(rgb.data(), {3, 70}))), ml::error);
}

TEST_CASE("rows whose start is a product of indices are not taken to be aligned") {
    constexpr auto windows = ml::kernel([](auto y, auto x) { y(i, k, j) = x(i * k + j); });
    const floats x = sample(1, 64);
    ml::tensor<float, 3> y(3, 3, 8);
    windows.on(gpu())(y, x);
    CHECK(elements(y) == tabulate(72, [&](int t) { return x((t / 24 * (t / 8 % 3)) + (t % 8)); }));
}

TEST_CASE("a transpose, through tiles or not") {
    for (const auto [rows, cols] : {size_2d{1, 1}, {3, 70}, {8, 8}, {32, 64}, {33, 95}, {260, 290}}) {
        const matrix a = sample(1, rows, cols);
        const matrix b = sample(2, cols, rows);
        ml::cuda::tensor<float, 2> y(rows, cols);
        CHECK_COUNTED(launches, 1, add_transposed.on(gpu())(y, on_device(a), on_device(b)));
        CHECK(fetched(y) == tabulate(rows, cols, [&](int r, int c) { return a(r, c) + b(c, r); }));
    }
}

TEST_CASE("an input that overlaps the output is read as it was") {
    const matrix a = sample(1, 70, 70);
    auto y = on_device(a);
    add_transposed.on(gpu())(y, std::as_const(y), std::as_const(y));
    CHECK(fetched(y) == tabulate(70, 70, [&](int r, int c) { return a(r, c) + a(c, r); }));
}

TEST_CASE("complex functions keep results that their textbook forms lose") {
    constexpr auto lossy = ml::kernel([](auto y, auto z) {
        y(0) = ml::acos(z(0));
        y(1) = ml::asinh(z(1)) / z(1);
        y(2) = ml::atanh(z(1)) / ml::tan(z(1));
    });
    const std::vector<std::complex<float>> z{{-1e4F, 0}, {1e-9F, 0}};
    std::vector<std::complex<float>> y(3);
    lossy.on(gpu())(y, z);
    CHECK(std::abs(y[0] - std::acos(z[0])) < 1e-5);
    CHECK(std::abs(y[1] - 1.F) < 1e-6);
    CHECK(std::abs(y[2] - 1.F) < 1e-6);
}

TEST_CASE("complex numbers, half types, narrow integers and tables") {
    constexpr auto mixed = ml::kernel([](auto z, auto h, auto b, auto bytes) {
        z(i) = z(i) * ml::conj(ml::complex(h(i), b(i))) + ml::table(std::array{5, 6, 7})(i % 3);
        h(i) = ml::max(h(i), b(i)) / 2;
        bytes(i) = bytes(i) * 100 + ml::cast<int>(b(i)) / bytes(i);
    });
    constexpr int count = 67;
    const floats first = sample(1, count);
    const floats second = sample(2, count);
    const auto small = sample<std::int8_t>(3, count);
    std::vector<std::complex<float>> z(count, {1, 2});
    std::vector<Eigen::half> h(first.begin(), first.end());
    const std::vector<Eigen::bfloat16> b(second.begin(), second.end());
    auto bytes = small;
    mixed.on(gpu())(z, h, b, bytes);
    CHECK(tabulate(count, [&](int at) { return z[at].real(); }) ==
          tabulate(count, [&](int at) { return first(at) + (2 * second(at)) + static_cast<float>(5 + (at % 3)); }));
    CHECK(tabulate(count, [&](int at) { return z[at].imag(); }) ==
          tabulate(count, [&](int at) { return (2 * first(at)) - second(at); }));
    CHECK(elements(h) == tabulate(count, [&](int at) { return std::max(first(at), second(at)) / 2; }));
    CHECK(elements(bytes) == tabulate(count, [&](int at) {
              const int quotient = small(at) == 0 ? 0 : static_cast<int>(second(at)) / small(at);
              return static_cast<std::int8_t>((small(at) * 100) + quotient);
          }));
}
