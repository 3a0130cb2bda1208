#pragma once

// Kernels as the runtime's stand-ins see them.

#include "module.hpp"

#include <emulation.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace memlet::testing::emulation::ptx {

struct kernel {
    module* owner;
    const function* entry;
};

/// By the address that stands for it on the host. Throws a fault if nvcc has registered none there.
kernel kernel_at(const void* address);

/// Of one dimension.
struct launch {
    kernel code;
    std::span<const std::byte> parameters; // as in the entry's frame
    std::uint32_t blocks;
    int threads;
    std::size_t shared_bytes;
    bool cooperative;
    int device;
};

/// Runs all threads on the calling one, and adds to the counters. Throws the first fault.
void run_grid(const launch& shape, const switches& asked, counters& counted);

} // namespace memlet::testing::emulation::ptx
