#include "comparison.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace bench {
namespace {

using namespace ml::indices;
using matrix = ml::tensor<float, 2>;

constexpr int size = 4096;
constexpr int factor = 10;

constexpr auto transpose_and_add = ml::kernel([](auto c, auto a, auto b) { c = a + ml::transpose(b); });

/// The copy's two arrays hold as many bytes as the kernel's three, so the ratio of times is that of bandwidths.
sides transpose_beside_copy() {
    struct operands {
        matrix c{size, size}, a{size, size}, b{size, size};
        matrix to{size * 3 / 2, size}, from{size * 3 / 2, size};
    };
    const auto data = std::make_shared<operands>();
    fill_randomly(data->a);
    fill_randomly(data->b);
    matrix expected = data->a;
    for (int row = 0; row < size; ++row)
        for (int col = 0; col < size; ++col) expected(row, col) += data->b(col, row);
    const auto ours = [data] { transpose_and_add(data->c, data->a, data->b); };
    const auto copy = [data] {
        float* __restrict const to = data->to.data();
        const float* __restrict const from = data->from.data();
        const std::int64_t count = data->to.size();
#pragma omp parallel for simd schedule(static)
        for (std::int64_t at = 0; at < count; ++at) to[at] = from[at];
    };
    ours();
    require_close(data->c, expected, 0);
    return {timed(ours), timed(copy)};
}

constexpr auto chain = ml::kernel([](auto y, auto x) { y = (x + 1) * (x - 1) * 0.5 + x; });

float chain_at(const matrix& x, int row, int col) { return (x(row, col) + 1) * (x(row, col) - 1) * 0.5F + x(row, col); }

constexpr auto softmax = ml::kernel([](auto y, auto x) {
    auto e = ml::exp(x(i, j) - ml::max_of(j, x(i, j)));
    y(i, j) = e / ml::sum(j, e);
});

float softmax_at(const matrix& x, int row, int col) {
    double total = 0;
    for (int other = 0; other < size; ++other) total += std::exp(x(row, other) - x(row, col));
    return static_cast<float>(1 / total);
}

constexpr auto stencil_chain = ml::kernel([](auto y, auto x) {
    auto across = ml::map(i, j, x(i, j - 1) + x(i, j) + x(i, j + 1));
    y(i, j) = across(i - 1, j) + across(i, j) + across(i + 1, j);
});

float stencil_chain_at(const matrix& x, int row, int col) {
    float total = 0;
    for (const int near : {row - 1, row, row + 1}) total += x(near, col - 1) + x(near, col) + x(near, col + 1);
    return total;
}

/// One call on ten times the rows, beside ten calls. `expected_at` gives one inner element of the result.
template <const auto& Kernel>
sides ten_times_the_rows(float (*expected_at)(const matrix&, int, int), double typical_value) {
    struct operands {
        matrix y{size, size}, x{size, size};
        matrix large_y{factor * size, size}, large_x{factor * size, size};
    };
    const auto data = std::make_shared<operands>();
    fill_randomly(data->x);
    for (int part = 0; part < factor; ++part) std::ranges::copy(data->x, &data->large_x(part * size, 0));
    const auto once = [data] { Kernel(data->large_y, data->large_x); };
    const auto ten_times = [data] {
        for (int part = 0; part < factor; ++part) Kernel(data->y, data->x);
    };
    const auto check_a_diagonal = [&](const matrix& y, const matrix& x) {
        std::vector<float> found;
        std::vector<float> expected;
        for (int row = 1; row < y.extent(0) - 1; row += 37) {
            const int col = 1 + row % (size - 2);
            found.push_back(y(row, col));
            expected.push_back(expected_at(x, row, col));
        }
        require_close(found, expected, 1e-4, typical_value);
    };
    once();
    check_a_diagonal(data->large_y, data->large_x);
    ten_times();
    check_a_diagonal(data->y, data->x);
    const std::int64_t small = Kernel.cost(data->y, data->x).workspace_bytes;
    const std::int64_t large = Kernel.cost(data->large_y, data->large_x).workspace_bytes;
    return {timed(once), timed(ten_times), false,
            "; workspace " + std::to_string(large) + " bytes against " + std::to_string(small) +
                (large <= factor * small ? ", met" : ", missed")};
}

} // namespace

void add_streaming(std::vector<comparison>& rows) {
    rows.push_back({"transpose-and-add, 4096^2 floats", "copy of as many bytes", 0.6, 2, transpose_beside_copy});
    const char* const smaller = "10 calls at 4096^2";
    rows.push_back(
        {"scaling: chain, 40960 x 4096", smaller, 0.9, 2, [] { return ten_times_the_rows<chain>(chain_at, 1); }});
    rows.push_back({"scaling: softmax, 40960 x 4096", smaller, 0.9, 2,
                    [] { return ten_times_the_rows<softmax>(softmax_at, 1.0 / size); }});
    rows.push_back({"scaling: stencil chain, 40960 x 4096", smaller, 0.9, 2,
                    [] { return ten_times_the_rows<stencil_chain>(stencil_chain_at, 1); }});
}

} // namespace bench
