// Sums along each axis of an array, and running sums.

#include "beside_copy.hpp"

#include <functional>
#include <vector>

namespace bench::gpu {
namespace {

using namespace ml::indices;

constexpr int elements = 1 << 26;
constexpr copy_terms long_sums{.tolerance = 1e-4, .floor = 100};

sides full_sum() {
    constexpr auto kernel = ml::kernel([](auto total, auto x) { total(0) = ml::sum(x); });
    const auto loops = [](auto& total, const auto& x) {
        double sum = 0;
        for (const float term : x) sum += term;
        total(0) = static_cast<float>(sum);
    };
    return beside_copy(kernel, loops, long_sums, random_on_host<float>(1), random_on_host<float>(elements));
}

template <int Length> sides sums_of_rows() {
    constexpr auto kernel = ml::kernel([](auto y, auto x) { y(i) = ml::sum(j, x(i, j)); });
    const auto loops = [](auto& y, const auto& x) {
        for (int row = 0; row < y.size(); ++row)
            for (int column = 0; column < Length; ++column) y(row) += x(row, column);
    };
    return beside_copy(kernel, loops, long_sums, ml::tensor<float, 1>(elements / Length),
                       random_on_host<float>(elements / Length, Length));
}

sides sums_of_columns() {
    constexpr int side = 8192;
    constexpr auto kernel = ml::kernel([](auto y, auto x) { y(j) = ml::sum(i, x(i, j)); });
    const auto loops = [](auto& y, const auto& x) {
        for (int row = 0; row < side; ++row)
            for (int column = 0; column < side; ++column) y(column) += x(row, column);
    };
    return beside_copy(kernel, loops, long_sums, ml::tensor<float, 1>(side), random_on_host<float>(side, side));
}

sides squares_of_channels() {
    constexpr int channels = 256, side = 56;
    constexpr auto kernel = ml::kernel([](auto y, auto x) { y(k) = ml::sum(n, i, j, x(n, k, i, j) * x(n, k, i, j)); });
    const auto loops = [](auto& y, const auto& x) {
        std::vector<double> sums(channels);
        for (int at = 0; at < x.size(); ++at) sums[at / (side * side) % channels] += x.data()[at] * x.data()[at];
        std::ranges::copy(sums, y.begin());
    };
    return beside_copy(kernel, loops, long_sums, ml::tensor<float, 1>(channels),
                       random_on_host<float>(64, channels, side, side));
}

template <int Length> sides running_sums() {
    constexpr int rows = elements / 2 / Length;
    constexpr auto kernel = ml::kernel([](auto y, auto x) { y(i, j) = ml::scan(j, std::plus<>{}, x(i, j)); });
    const auto loops = [](auto& y, const auto& x) {
        for (int row = 0; row < rows; ++row) {
            double sum = 0;
            for (int column = 0; column < Length; ++column) y(row, column) = static_cast<float>(sum += x(row, column));
        }
    };
    return beside_copy(kernel, loops, long_sums, ml::tensor<float, 2>(rows, Length),
                       random_on_host<float>(rows, Length));
}

} // namespace

void add_reductions(std::vector<comparison>& rows) {
    add_beside_copy(rows, "full sum, 2^26 floats", 0.9, full_sum);
    add_beside_copy(rows, "sums of rows of 64, 2^26 floats", 0, sums_of_rows<64>);
    add_beside_copy(rows, "sums of rows of 1001, 2^26 floats", 0, sums_of_rows<1001>);
    add_beside_copy(rows, "sums of columns, 8192^2 floats", 0, sums_of_columns);
    add_beside_copy(rows, "sums of channels, 64 x 256 x 56^2 floats", 0, squares_of_channels);
    add_beside_copy(rows, "running sums of rows of 1024, 2^25 floats", 0, running_sums<1024>);
    add_beside_copy(rows, "running sum, 2^25 floats", 0, running_sums<1 << 25>);
}

} // namespace bench::gpu
