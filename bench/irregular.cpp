#include "comparison.hpp"

#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <random>
#include <vector>

namespace bench {
namespace {

using namespace ml::indices;
using doubles = ml::tensor<double, 1>;

std::vector<int> random_positions(int count, int below) {
    std::mt19937 random(2);
    std::vector<int> positions(count);
    for (int& position : positions) position = static_cast<int>(random() % below);
    return positions;
}

doubles random_values(std::int64_t count) {
    doubles values(count);
    fill_randomly(values);
    return values;
}

/// Both sides write `out`, which is compared after one run of each.
template <class Data, class Ours, class Peer> sides compared(Data&& given, Ours ours, Peer peer) {
    const auto data = std::make_shared<Data>(std::forward<Data>(given));
    peer(*data);
    const auto expected = data->out;
    for (auto& element : data->out) element = 0;
    ours(*data);
    require_close(data->out, expected, 1e-5);
    return {timed([=] { ours(*data); }), timed([=] { peer(*data); })};
}

template <int PerRow, int Rows = 32768> sides sparse_product() {
    static constexpr auto spmv = ml::kernel([](auto y, auto start, auto col, auto val, auto x) {
        y(i) = ml::sum(p.in(start(i), start(i + 1)), val(p) * x(col(p)));
    });
    static constexpr int rows = Rows;
    struct data {
        std::vector<int> start, col;
        doubles val, x, out;
    };
    std::vector<int> start = random_positions(rows + 1, (2 * PerRow) + 1);
    std::exclusive_scan(start.begin(), start.end(), start.begin(), 0);
    const int entries = start.back();
    return compared(
        data{start, random_positions(entries, rows), random_values(entries), random_values(rows), doubles(rows)},
        [](data& d) { spmv(d.out, d.start, d.col, d.val, d.x); },
        [](data& d) {
#pragma omp parallel for schedule(static)
            for (int row = 0; row < rows; ++row) {
                double sum = 0;
                for (int at = d.start[row]; at < d.start[row + 1]; ++at) sum += d.val(at) * d.x(d.col[at]);
                d.out(row) = sum;
            }
        });
}

sides histogram() {
    static constexpr auto count = ml::kernel([](auto total, auto bin, auto weight) {
        total = 0;
        total(bin(i)) += weight(i);
    });
    static constexpr int points = 4'000'000;
    static constexpr int bins = 1000;
    struct data {
        std::vector<int> bin;
        doubles weight, out;
    };
    return compared(
        data{random_positions(points, bins), random_values(points), doubles(bins)},
        [](data& d) { count(d.out, d.bin, d.weight); },
        [](data& d) {
            double* const total = d.out.data();
            std::fill_n(total, bins, 0.0);
#pragma omp parallel for schedule(static) reduction(+ : total[ : bins])
            for (int at = 0; at < points; ++at) total[d.bin[at]] += d.weight(at);
        });
}

sides periodic_stencil() {
    static constexpr auto smooth = ml::kernel([](auto y, auto x) {
        const auto torus = ml::periodic(x);
        y(i, j) = torus(i - 1, j) + torus(i + 1, j) + torus(i, j - 1) + torus(i, j + 1);
    });
    static constexpr int size = 512;
    struct data {
        ml::tensor<float, 2> x{size, size}, out{size, size};
    };
    data given;
    fill_randomly(given.x);
    return compared(
        std::move(given), [](data& d) { smooth(d.out, d.x); },
        [](data& d) {
#pragma omp parallel for schedule(static)
            for (int row = 0; row < size; ++row) {
                const float* const above = &d.x((row + size - 1) % size, 0);
                const float* const below = &d.x((row + 1) % size, 0);
                const float* const here = &d.x(row, 0);
                float* const out = &d.out(row, 0);
                out[0] = above[0] + below[0] + here[size - 1] + here[1];
                for (int at = 1; at < size - 1; ++at) out[at] = above[at] + below[at] + here[at - 1] + here[at + 1];
                out[size - 1] = above[size - 1] + below[size - 1] + here[size - 2] + here[0];
            }
        });
}

struct vectors {
    doubles x = random_values(100'000), out{100'000};
};

sides running_sum() {
    static constexpr auto scan = ml::kernel([](auto y, auto x) { y(k) = ml::scan(k, std::plus<>{}, x(k)); });
    return compared(
        vectors{}, [](vectors& d) { scan(d.out, d.x); },
        [](vectors& d) { std::inclusive_scan(d.x.begin(), d.x.end(), d.out.begin()); });
}

sides filter() {
    static constexpr auto positives = ml::kernel([](auto out, auto x) {
        auto s = ml::stream(out);
        ml::when(x(i) > 0, [&] { s.push(x(i)); });
    });
    return compared(
        vectors{}, [](vectors& d) { positives(d.out, d.x); },
        [](vectors& d) { std::ranges::copy_if(d.x, d.out.begin(), [](double value) { return value > 0; }); });
}

} // namespace

void add_irregular(std::vector<comparison>& rows) {
    rows.push_back({"irregular: sparse product, 2 a row", "OpenMP loop", 0, 2, sparse_product<2>});
    rows.push_back({"irregular: sparse product, 2^18 x 2", "OpenMP loop", 0, 2, sparse_product<2, 1 << 18>});
    rows.push_back({"irregular: sparse product, 32 a row", "OpenMP loop", 0, 2, sparse_product<32>});
    rows.push_back({"irregular: histogram, 4e6 in 1000 bins", "OpenMP reduction", 0, 2, histogram});
    rows.push_back({"irregular: periodic stencil, 512^2", "OpenMP, edges apart", 0, 2, periodic_stencil});
    rows.push_back({"irregular: scan, 1e5 doubles", "std::inclusive_scan", 0, 1, running_sum});
    rows.push_back({"irregular: filter into a stream, 1e5", "std::copy_if", 0, 1, filter});
}

} // namespace bench
