#pragma once

// One row of the table: a piece of work, memlet's way and a peer's.

#include <memlet/memlet.hpp>

#include <benchmark/benchmark.h>

#include <cmath>
#include <functional>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

namespace bench {

namespace ml = memlet;

using side = std::function<void(benchmark::State&)>;

/// Times `work`, which the compiler may inline but not skip.
template <class Work> side timed(const Work& work) {
    return [work](benchmark::State& state) {
        for ([[maybe_unused]] auto iteration : state) {
            work();
            benchmark::ClobberMemory();
        }
    };
}

struct sides {
    side ours, peer;
    bool peer_times_itself = false;
    std::string note = {}; // printed after the goal
};

struct comparison {
    std::string work, peer;
    double goal; // the least ratio of the peer's time to ours; 0 for a row that only informs
    int threads;
    /// Makes the data, runs both sides once and compares their values. An empty `peer` side skips the row.
    std::function<sides()> prepare;
};

void add_gemm(std::vector<comparison>& rows);
void add_engine(std::vector<comparison>& rows);
void add_batches(std::vector<comparison>& rows);
void add_layers(std::vector<comparison>& rows);
void add_resnet(std::vector<comparison>& rows);
void add_element_wise(std::vector<comparison>& rows);
void add_functions(std::vector<comparison>& rows);
void add_row_kernels(std::vector<comparison>& rows);
void add_control(std::vector<comparison>& rows);
void add_irregular(std::vector<comparison>& rows);
void add_stencils(std::vector<comparison>& rows);
void add_streaming(std::vector<comparison>& rows);
void add_sums(std::vector<comparison>& rows);

template <class Array> void fill_randomly(Array& array) {
    static std::mt19937 random(1);
    std::uniform_real_distribution<float> values(-2, 2);
    for (auto& element : array) element = values(random);
}

/// `tolerance` is relative to each expected value, or to `floor` where that is larger.
template <class Ours, class Expected>
void require_close(const Ours& ours, const Expected& expected, double tolerance, double floor = 1) {
    if (std::ssize(ours) != std::ssize(expected)) throw std::runtime_error("the results differ in size");
    for (std::ptrdiff_t at = 0; at < std::ssize(ours); ++at) {
        const double wanted = expected.data()[at];
        const double got = ours.data()[at];
        if (!(std::abs(got - wanted) <= tolerance * std::fmax(std::abs(wanted), floor)))
            throw std::runtime_error("element " + std::to_string(at) + " is " + std::to_string(got) + ", not " +
                                     std::to_string(wanted));
    }
}

} // namespace bench
