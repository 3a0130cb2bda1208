// Subscripts from data: a gather of rows, a sparse matrix times a vector, and scatters.

#include "beside_copy.hpp"

#include <random>
#include <vector>

namespace bench::gpu {
namespace {

using namespace ml::indices;

ml::tensor<int, 1> positions_below(int end, int count) {
    std::minstd_rand random(1);
    ml::tensor<int, 1> positions(count);
    for (int& position : positions) position = static_cast<int>(random() % end);
    return positions;
}

sides gathered_rows() {
    constexpr int rows = 1 << 15, length = 1024;
    constexpr auto kernel = ml::kernel([](auto y, auto table, auto word) { y(i, j) = table(word(i), j); });
    const auto loops = [](auto& y, const auto& table, const auto& word) {
        for (int row = 0; row < rows; ++row)
            for (int column = 0; column < length; ++column) y(row, column) = table(word(row), column);
    };
    return beside_copy(kernel, loops, {}, ml::tensor<float, 2>(rows, length), random_on_host<float>(rows, length),
                       positions_below(rows, rows));
}

sides banded_product() {
    constexpr int rows = 1 << 20, in_a_row = 27;
    constexpr auto kernel = ml::kernel([](auto y, auto start, auto column, auto value, auto x) {
        y(i) = ml::sum(p.in(start(i), start(i + 1)), value(p) * x(column(p)));
    });
    const auto loops = [](auto& y, const auto& start, const auto& column, const auto& value, const auto& x) {
        for (int row = 0; row < rows; ++row)
            for (int at = start(row); at < start(row + 1); ++at) y(row) += value(at) * x(column(at));
    };
    ml::tensor<int, 1> start(rows + 1);
    for (int row = 0; row <= rows; ++row) start(row) = row * in_a_row;
    auto column = positions_below(200, rows * in_a_row);
    for (int at = 0; at < column.size(); ++at) column(at) = (column(at) + at / in_a_row) % rows;
    return beside_copy(kernel, loops, {1e-4}, ml::tensor<float, 1>(rows), start, column,
                       random_on_host<float>(rows * in_a_row), random_on_host<float>(rows));
}

constexpr int points = 1 << 25;

sides histogram() {
    constexpr int bins = 256;
    constexpr auto kernel = ml::kernel([](auto counts, auto bin) { counts(bin(i)) += 1; });
    const auto loops = [](auto& counts, const auto& bin) {
        for (const int at : bin) ++counts(at);
    };
    return beside_copy(kernel, loops, {0}, ml::tensor<int, 1>(bins), positions_below(bins, points));
}

template <class T, int Bins> sides scattered_sums() {
    constexpr auto kernel = ml::kernel([](auto sums, auto bin, auto x) { sums(bin(i)) += x(i); });
    const auto loops = [](auto& sums, const auto& bin, const auto& x) {
        std::vector<double> exact(Bins);
        for (int at = 0; at < points; ++at) exact[bin(at)] += static_cast<float>(x(at));
        for (int at = 0; at < Bins; ++at) sums(at) = T(static_cast<float>(exact[at]));
    };
    return beside_copy(kernel, loops, {2e-3}, ml::tensor<T, 1>(Bins), positions_below(Bins, points),
                       random_on_host<T>(points));
}

} // namespace

void add_irregular(std::vector<comparison>& rows) {
    add_beside_copy(rows, "gather of 2^15 rows of 1024 floats", 0, gathered_rows);
    add_beside_copy(rows, "sparse product, 2^20 rows of 27 floats", 0, banded_product);
    add_beside_copy(rows, "histogram, 2^25 points in 256 bins", 0, histogram);
    add_beside_copy(rows, "scatter, 2^25 floats into 1000", 0, scattered_sums<float, 1000>);
    add_beside_copy(rows, "scatter, 2^25 halves into 2^20", 0, scattered_sums<Eigen::half, 1 << 20>);
}

} // namespace bench::gpu
