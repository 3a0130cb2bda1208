#pragma once

// One row of the table: a piece of work, memlet's way and a peer's.

#include "values.hpp"

#include <memlet/memlet.hpp>

#include <benchmark/benchmark.h>

#include <functional>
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

} // namespace bench
