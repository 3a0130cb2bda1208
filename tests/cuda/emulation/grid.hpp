#pragma once

#include <emulated_thread.hpp>
#include <emulation.hpp>

#include <cstddef>
#include <cstdint>
#include <string>

namespace memlet::testing::emulation {

struct launch {
    const kernel_descriptor* kernel;
    const void* body;
    std::int64_t blocks;
    int blocks_x;
    int threads;
    int threads_x;
    std::size_t shared_bytes;
    bool cooperative;
};

struct launch_outcome {
    std::int64_t grid_barriers = 0;
    std::string fault; ///< Empty if every thread finished.
};

/// Runs all the threads of a launch on the calling one. Not re-entrant.
launch_outcome run_grid(const launch& shape, order thread_order);

} // namespace memlet::testing::emulation
