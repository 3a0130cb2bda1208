#include "convolutions/table.hpp"

#include "convolutions/layer.hpp"
#include "figures.hpp"
#include "python_side.hpp"

#include <cblas.h>
#include <omp.h>

#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>

namespace bench::convolutions {
namespace {

using std::int64_t;

struct network {
    std::string name;
    std::vector<layer_shape> layers;
};

/// The layers of He et al.'s networks, with the stride of a bottleneck in its 3 x 3 layer.
std::vector<network> networks() {
    network small{"ResNet-18", {{3, 224, 64, 7, 2}, {64, 56, 64, 3, 1, 1, 4}}};
    network large{"ResNet-50",
                  {{3, 224, 64, 7, 2},
                   {64, 56, 64, 1, 1},
                   {64, 56, 64, 3, 1, 1, 3},
                   {64, 56, 256, 1, 1, 1, 4},
                   {256, 56, 64, 1, 1, 1, 2}}};
    int64_t width = 128;
    for (const int blocks : {4, 6, 3}) {
        const int64_t side = 3584 / width;
        small.layers.insert(
            small.layers.end(),
            {{width / 2, 2 * side, width, 3, 2}, {width, side, width, 3, 1, 1, 3}, {width / 2, 2 * side, width, 1, 2}});
        large.layers.insert(large.layers.end(), {{2 * width, 2 * side, width, 1, 1},
                                                 {width, 2 * side, width, 3, 2},
                                                 {width, side, 4 * width, 1, 1, 1, blocks},
                                                 {2 * width, 2 * side, 4 * width, 1, 2},
                                                 {4 * width, side, width, 1, 1, 1, blocks - 1},
                                                 {width, side, width, 3, 1, 1, blocks - 1}});
        width *= 2;
    }
    // Those of Sandler et al.'s MobileNetV2.
    network depthwise{"depthwise", {}};
    for (const auto [channels, side, stride, count] : {std::array{32, 112, 1, 1},
                                                       {96, 112, 2, 1},
                                                       {144, 56, 1, 1},
                                                       {144, 56, 2, 1},
                                                       {192, 28, 1, 2},
                                                       {192, 28, 2, 1},
                                                       {384, 14, 1, 4},
                                                       {576, 14, 1, 2},
                                                       {576, 14, 2, 1},
                                                       {960, 7, 1, 3}})
        depthwise.layers.push_back({channels, side, channels, 3, stride, channels, count});
    return {small, large, depthwise};
}

constexpr auto convolve = ml::kernel([](auto y, auto x, auto w, auto bias, auto stride, auto pad, auto groups) {
    y = ml::conv(x, w, bias, {.stride = stride, .pad = pad, .groups = groups});
});

enum side : std::uint8_t {
    prepared,
    plain,
    prepared_winograd,
    plain_winograd,
    onednn,
    onednn_reordered,
    torch,
    im2row,
    side_count
};
using times = std::array<double, side_count>;

/// The median of the calls that fit into a turn.
double time_turn(const call& work, double seconds) {
    using clock = std::chrono::steady_clock;
    std::vector<double> calls;
    for (double total = 0; total < seconds; total += calls.back()) {
        const auto start = clock::now();
        work();
        calls.push_back(std::chrono::duration<double>(clock::now() - start).count());
    }
    return median(calls);
}

times time_layer(const layer_shape& shape, int64_t images, bool channels_last, python_peer* python) {
    constexpr int turns = 5;
    constexpr double seconds_per_turn = 0.02;
    layer data{shape, images, channels_last};
    fill_randomly(data.x), fill_randomly(data.w), fill_randomly(data.bias);
    const auto viewed = [&](ml::tensor<float, 1>& flat, int64_t channels, int64_t side) {
        const int64_t size = channels * side * side;
        const int64_t pixel = channels_last ? channels : 1;
        return ml::view(flat.data(), {flat.size() / size, channels, side, side},
                        {size, channels_last ? 1 : side * side, side * pixel, pixel});
    };
    const auto x = viewed(data.x, data.channels, data.side);
    const auto w = viewed(data.w, data.channels / data.groups, data.taps);
    const auto y = viewed(data.y, data.filters, data.outputs());
    auto run = convolve.prepare(y, x, ml::fixed(w), ml::fixed(data.bias), data.stride, data.pad(), data.groups);
    constexpr auto by_winograd = convolve.with(ml::expansion<"winograd">);
    auto run_winograd =
        by_winograd.prepare(y, x, ml::fixed(w), ml::fixed(data.bias), data.stride, data.pad(), data.groups);
    const std::vector<call> theirs = on_onednn(data);
    const call calls[side_count] = {[&] { run(); },
                                    [&] { convolve(y, x, w, data.bias, data.stride, data.pad(), data.groups); },
                                    [&] { run_winograd(); },
                                    [&] { by_winograd(y, x, w, data.bias, data.stride, data.pad(), data.groups); },
                                    theirs[0],
                                    theirs[1],
                                    {},
                                    data.groups == 1 ? by_im2row(data) : call{}};

    theirs[0]();
    const ml::tensor<float, 1> expected = data.y;
    const double typical = 4 * std::sqrt(static_cast<double>(data.terms()));
    for (const call& work : calls) {
        if (!work) continue;
        std::ranges::fill(data.y, NAN);
        work();
        require_close(data.y, expected, 1e-4, typical);
    }
    const std::vector<int64_t> numbers{images,      data.channels,         data.side, data.taps, data.stride,
                                       data.groups, int64_t{channels_last}};
    if (python != nullptr)
        require_close(first_result(*python, "convolution", numbers, data.x, data.w, data.bias), expected, 1e-4,
                      typical);

    std::vector<double> taken[side_count];
    for (int turn = 0; turn < turns; ++turn) {
        for (int n = 0; n < side_count; ++n) {
            if (n == torch || n == torch + 1) let_other_threads_stop_spinning();
            taken[n].push_back(calls[n]                          ? time_turn(calls[n], seconds_per_turn)
                               : n == torch && python != nullptr ? python->time_turn(seconds_per_turn)
                                                                 : 0);
        }
    }
    times medians{};
    for (std::size_t n = 0; n < medians.size(); ++n) medians[n] = median(taken[n]);
    medians[onednn] = std::min(medians[onednn], medians[onednn_reordered]);
    return medians;
}

void print_row(const std::string& name, const times& taken, double flops) {
    const auto print = [&](const std::string& label, double ahead, double at_once) {
        std::printf("| %-52s | %9s | %5.0f | %5.2f | %9s | %5.2f | %5.2f |\n", label.c_str(),
                    duration_text(ahead).c_str(), flops / ahead / 1e9, taken[onednn] / ahead,
                    duration_text(at_once).c_str(), taken[torch] / at_once, taken[im2row] / at_once);
    };
    print(name, taken[prepared], taken[plain]);
    if (!name.starts_with("depthwise")) print(name + ", Winograd", taken[prepared_winograd], taken[plain_winograd]);
    std::fflush(stdout);
}

void run_network(const network& net, const std::string& name, int64_t images, bool channels_last, python_peer* python) {
    times total{};
    double all_flops = 0;
    for (const layer_shape& shape : net.layers) {
        const times taken = time_layer(shape, images, channels_last, python);
        const auto flops =
            static_cast<double>(2 * images * shape.filters * shape.terms() * shape.outputs() * shape.outputs());
        for (std::size_t n = 0; n < total.size(); ++n) total[n] += shape.count * taken[n];
        all_flops += shape.count * flops;
        if (std::getenv("MEMLET_BENCH_LAYERS") == nullptr) continue;
        print_row("  " + std::to_string(shape.channels) + " to " + std::to_string(shape.filters) + " on " +
                      std::to_string(shape.side) + ", taps " + std::to_string(shape.taps) + ", stride " +
                      std::to_string(shape.stride),
                  taken, flops);
    }
    print_row(name, total, all_flops);
}

} // namespace

void print_table(const std::string& wanted) {
    omp_set_num_threads(2);
    openblas_set_num_threads(2);
    python_peer python("torch");
    bool is_first = true;
    for (const network& net : networks()) {
        for (const bool channels_last : {true, false}) {
            for (const int images : {1, 8}) {
                const std::string name =
                    net.name + ", channels " + (channels_last ? "last" : "first") + ", batch " + std::to_string(images);
                if (("convolution: " + name).find(wanted) == std::string::npos) continue;
                if (std::exchange(is_first, false))
                    std::printf("| Layers | Prepared | GFLOP/s | oneDNN | Plain call | PyTorch | im2row |\n"
                                "| --- | --: | --: | --: | --: | --: | --: |\n| goal | | | 0.9 | | 1.0 | 1.5 |\n");
                run_network(net, name, images, channels_last, python_peer::is_wanted("torch") ? &python : nullptr);
            }
        }
    }
    if (!is_first) std::printf("\n");
}

} // namespace bench::convolutions
