// What a kernel takes and returns, and what it says of arguments that do not fit.

#include "support.hpp"

#include <Eigen/Core>
#include <unsupported/Eigen/CXX11/Tensor>

#include <array>
#include <span>
#include <tuple>

using namespace ml::indices;
using namespace support;

namespace {

constexpr auto add = ml::kernel([](auto y, auto a, auto b) { y = a + 10 * b; });

/// Shaped like std::mdspan.
struct every_other {
    const float* first;
    static constexpr std::size_t rank() { return 1; }
    static constexpr std::size_t static_extent(std::size_t /*axis*/) { return std::dynamic_extent; }
    static int extent(std::size_t /*axis*/) { return 3; }
    static int stride(std::size_t /*axis*/) { return 2; }
    const float* data_handle() const { return first; }
};

} // namespace

TEST_CASE("Eigen matrices in both orders, and blocks") {
    using row_major = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
    for (const size_2d size : sizes) {
        INFO(size.rows, " x ", size.cols);
        const matrix numbers = sample(1, size.rows + 2, size.cols + 3);
        const row_major a = Eigen::Map<const row_major>(numbers.data(), size.rows + 2, size.cols + 3);
        const Eigen::MatrixXf b = a.topLeftCorner(size.rows, size.cols);
        Eigen::MatrixXf y = Eigen::MatrixXf::Zero(size.rows + 1, size.cols + 1);
        add(y.block(1, 1, size.rows, size.cols), a.block(2, 3, size.rows, size.cols), b);
        CHECK(tabulate(y.rows(), y.cols(), y) == tabulate(y.rows(), y.cols(), [&](int r, int c) {
                  return r == 0 || c == 0 ? 0 : numbers(r + 1, c + 2) + (10 * numbers(r - 1, c - 1));
              }));
    }
}

TEST_CASE("Eigen vectors have rank 1, and lazy expressions are evaluated first") {
    Eigen::MatrixXf a(2, 2);
    a << 1, 2, 3, 4;
    const Eigen::ArrayXf v = Eigen::ArrayXf::LinSpaced(2, 1, 2);
    add(a.row(0), a * v.matrix(), v.square());
    CHECK(tabulate(2, 2, a) == values{15, 51, 3, 4});
}

TEST_CASE("Eigen tensors") {
    Eigen::Tensor<float, 3> y(2, 3, 2);
    Eigen::Tensor<float, 3, Eigen::RowMajor> a(2, 3, 2);
    for (int t = 0; t < 12; ++t) a.data()[t] = static_cast<float>(t);
    add(y, a, 1);
    CHECK(tabulate(12, [&](int t) { return y(t / 6, t / 2 % 3, t % 2); }) ==
          tabulate(12, [](int t) { return t + 10; }));
}

TEST_CASE("standard containers, C arrays, mdspans and temporaries") {
    std::vector<float> y(3);
    const float plain[] = {1, 2, 3, 4, 5};
    add(std::span(y), std::array{1, 2, 3}, every_other{&plain[0]});
    CHECK(elements(y) == values{11, 32, 53});

    double nested[2][3] = {};
    add(nested, std::vector<float>{1, 2, 3}, std::array<std::array<int, 1>, 2>{{{1}, {2}}});
    CHECK(elements(nested[0]) == values{11, 12, 13});
    CHECK(elements(nested[1]) == values{21, 22, 23});
}

TEST_CASE("views with zero and negative strides") {
    for (const size_2d size : sizes) {
        if (size.rows == 0 || size.cols == 0) continue;
        INFO(size.rows, " x ", size.cols);
        const matrix a = sample(1, size.rows, size.cols);
        const floats b = sample(2, size.rows);
        matrix y(size.cols, size.rows);
        add(ml::view(y.data(), {size.rows, size.cols}, {1, size.rows}),
            ml::view(a.data() + a.size() - 1, {size.rows, size.cols}, {-size.cols, -1}),
            ml::view(b.data(), {size.rows, size.cols}, {1, 0}));
        CHECK(elements(y) == tabulate(size.cols, size.rows, [&](int c, int r) {
                  return a(size.rows - 1 - r, size.cols - 1 - c) + (10 * b(r));
              }));
    }
}

TEST_CASE("tuples go in and come out") {
    constexpr auto layer = ml::kernel([](auto outputs, auto inputs) {
        auto [y, sum] = outputs;
        auto [x, settings] = inputs;
        auto [scale, enabled] = settings;
        y = ml::where(enabled, x * scale, x);
        sum = ml::sum(y);
        return std::tuple{x.extent(0), std::tuple{y + 1, scale * 2}, 7};
    });
    floats y(2);
    float sum = 0;
    const auto [extent, pair, seven] = layer(std::tuple<floats&, decltype(ml::view(sum))>(y, ml::view(sum)),
                                             std::tuple{vector_of({1, 2}), std::pair{1.5, true}});
    CHECK(elements(y) == values{1.5, 3});
    CHECK(sum == 4.5);
    CHECK(extent == 2);
    CHECK(elements(std::get<0>(pair)) == values{2.5, 4});
    CHECK(std::get<1>(pair) == 3);
    CHECK(seven == 7);
    CHECK_ERROR(layer(std::tuple<floats&, decltype(ml::view(sum))>(y, ml::view(sum)),
                      std::tuple{floats(3), std::pair{1.5, true}}),
                "member 1 of argument 2 (extent 3)");
}

TEST_CASE("extents that differ are named, and nothing is written") {
    constexpr int line = __LINE__;
    constexpr auto two_steps = ml::kernel([](auto first, auto y, auto x) {
        first = 1;
        y = x;
    });
    floats first(1);
    matrix y(2, 3);
    const std::string message = error_of([&] { two_steps(first, y, sample(1, 2, 4)); });
    std::string place = ", on line " + std::to_string(line + 3);
#if defined(__NVCC__)
    place.clear();
#endif
    CHECK(message == "memlet: axis 1 of argument 2 (extent 3) must agree with axis 1 of argument 3 (extent 4)" + place);
    CHECK_ERROR(two_steps(first, y, sample(1, 1, 3)), "ml::broadcast");
    CHECK(first(0) == 0);
    CHECK(elements(y) == values{0, 0, 0, 0, 0, 0});
}

TEST_CASE("sizes are 64 bits wide, and one that overflows throws") {
    constexpr auto repeated = ml::kernel([](auto x, auto rows, auto cols) { return ml::broadcast(x, rows, cols); });
    const floats x = vector_of({1});
    CHECK_ERROR(repeated(x, int64_t{1} << 40, int64_t{1} << 40), "overflow");
    CHECK_ERROR(repeated(x, -1, 2), "negative");

    constexpr auto corner = ml::kernel([](auto a) { return a(ml::end - 1, ml::end - 1) * a.extent(0) * a.extent(1); });
    const double one = 1;
    CHECK(corner(ml::view(&one, {65536, 32769}, {0, 0})) == 2147549184.0);
    CHECK_ERROR(corner(ml::view(&one, {0, 1}, {0, 0})), "subscript -1 is outside axis 0 of argument 1 (extent 0)");
}
