// Kernels of statistics, finance and indexed data, written from the manual and not tuned.

#include "row.hpp"

#include <cstdint>
#include <functional>
#include <numeric>
#include <tuple>
#include <vector>

namespace bench::gpu {
namespace {

using namespace first_try;
using namespace ml::indices;

/// The payoff of a call on the mean price along each path, from that path's daily shocks.
constexpr auto asian_option = ml::kernel([](auto payoff, auto shock) {
    constexpr double spot = 100, strike = 95, drift = 1e-4, volatility = 0.0126;
    auto price = spot * ml::exp(ml::scan(k, std::plus<>{}, drift + volatility * shock(i, k)));
    payoff(i) = ml::relu(ml::mean(k, price) - strike);
});

sides asian_option_row(int paths, int days) {
    return beside_torch("asian_option", asian_option, {1e-5, 100}, std::tuple{ml::tensor<float, 1>(paths)},
                        between<float>(-1.73, 1.73, paths, days));
}

constexpr auto column_moments = ml::kernel([](auto mean, auto variance, auto skewness, auto kurtosis, auto x) {
    mean(j) = ml::mean(i, x(i, j));
    auto centred = x(i, j) - mean(j);
    auto squared = centred * centred;
    variance(j) = ml::mean(i, squared);
    skewness(j) = ml::mean(i, squared * centred) / (variance(j) * ml::sqrt(variance(j)));
    kurtosis(j) = ml::mean(i, squared * squared) / (variance(j) * variance(j)) - 3;
});

sides column_moments_row(int samples, int columns) {
    const ml::tensor<float, 1> moment(columns);
    return beside_torch("column_moments", column_moments, {2e-4}, std::tuple{moment, moment, moment, moment},
                        between<float>(-1, 3, samples, columns));
}

constexpr auto embedding_bag = ml::kernel([](auto out, auto table, auto start, auto item, auto weight) {
    out(i, j) = ml::sum(p.in(start(i), start(i + 1)), weight(p) * table(item(p), j));
});

sides embedding_bag_row(int bags, int items, int width) {
    auto start = between<std::int32_t>(0, 40, bags + 1);
    std::exclusive_scan(start.begin(), start.end(), start.begin(), 0);
    const int entries = start(bags);
    return beside_torch("embedding_bag", embedding_bag, {1e-4}, std::tuple{ml::tensor<float, 2>(bags, width)},
                        between<float>(-1, 1, items, width), start, between<std::int32_t>(0, items, entries),
                        between<float>(0, 1, entries));
}

/// Each node of a graph takes the mean of the features that reach it along a list of unsorted edges.
constexpr auto neighbour_mean = ml::kernel([](auto out, auto features, auto from, auto to) {
    auto degree = ml::zeros<float>(out.extent(0));
    degree(to(p)) += 1;
    out = 0;
    out(to(p), j) += features(from(p), j);
    out(i, j) /= ml::max(degree(i), 1);
});

sides neighbour_mean_row(int nodes, int edges, int width) {
    return beside_torch("neighbour_mean", neighbour_mean, {1e-5}, std::tuple{ml::tensor<float, 2>(nodes, width)},
                        between<float>(-1, 1, nodes, width), between<std::int64_t>(0, nodes, edges),
                        between<std::int64_t>(0, nodes, edges));
}

} // namespace

void add_first_try_data(std::vector<comparison>& rows) {
    rows.push_back(row("Asian option, 125003 paths x 252", [] { return asian_option_row(125003, 252); }));
    rows.push_back(row("four moments, 300007 x 101 columns", [] { return column_moments_row(300007, 101); }));
    rows.push_back(row(
        "embedding bags, 50021 x 128", [] { return embedding_bag_row(50021, 200003, 128); },
        "PyTorch's embedding_bag"));
    rows.push_back(row("mean over 1000000 edges x 100", [] { return neighbour_mean_row(169343, 1000000, 100); }));
}

} // namespace bench::gpu
