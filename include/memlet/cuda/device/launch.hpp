#pragma once

// A frame as the host has it while it drives the device, and launches from there.

#include <memlet/cuda/device/context.hpp>
#include <memlet/cuda/frame.hpp>
#include <memlet/cuda/map/team.hpp>

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace memlet::detail::cuda {

/// No node writes the memory of the arrays `Inputs` while it reads them.
template <class Frame, bool MayFail, bit_set Inputs = 0> struct driving_frame : Frame {
    static constexpr bool loads_for_itself = true, may_fail = MayFail;
    using for_device = device_frame<Frame, MayFail>;

    /// For a launch that is no region: there, an input may be overwritten after a barrier.
    template <bool HasShortIndices> using for_one_node = assured_frame<for_device, Inputs, HasShortIndices>;

    context* call;

    template <class Memlet> typename Memlet::type load(const std::int64_t* point) const {
        return call->fetch(Memlet::address(*this, point), "the host must read a size or a condition from the device");
    }

    for_device with_scratch(std::int64_t bytes) const {
        return {*this, call->failure.get(), call->room(use::scratch, bytes), bytes, false, false, false};
    }
};

inline int blocks_for(std::int64_t threads, std::int64_t most_threads) {
    return static_cast<int>(std::max<std::int64_t>(parts_of(std::min(threads, most_threads), block_size), 1));
}

/// Grids of a few waves leave no multiprocessor idle for long at their end.
inline std::int64_t most_threads_in_waves(const context& call) { return 4 * std::int64_t{call.gpu.resident_threads}; }

struct launch_shape {
    int blocks = 1;
    int threads = block_size; // in a block
    int shared_bytes = meeting_bytes;
    bool cooperates = false;
};

/// How many blocks of a kernel can run at once: 0 if one needs too many registers. A kernel must be given to this
/// before it is launched with more than `max_shared_bytes`.
template <class Body> int resident_blocks(const context& call, const launch_shape& shape = {}) {
    const void* const kernel = thread::kernel_for<Body>();
    if (shape.shared_bytes > max_shared_bytes)
        require(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, call.gpu.most_shared_bytes),
                "give a kernel more shared memory");
    int blocks = 0;
    require(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, shape.threads,
                                                          static_cast<std::size_t>(shape.shared_bytes)),
            "size a kernel");
    return blocks * call.gpu.multiprocessors;
}

template <class Body> void launch(const context& call, Body body, const launch_shape& shape) {
    constexpr std::size_t most_parameter_bytes = 32764;
    static_assert(sizeof(Body) <= most_parameter_bytes,
                  "this kernel has too many arrays to be launched on a CUDA device");
    if (call.only_prepares) return;
    void* arguments[] = {&body};
    const dim3 grid(static_cast<unsigned>(shape.blocks));
    const dim3 block(static_cast<unsigned>(shape.threads));
    const auto shared = static_cast<std::size_t>(shape.shared_bytes);
    const void* const kernel = thread::kernel_for<Body>();
    require(shape.cooperates ? cudaLaunchCooperativeKernel(kernel, grid, block, arguments, shared, call.stream)
                             : cudaLaunchKernel(kernel, grid, block, arguments, shared, call.stream),
            "launch a kernel");
}

/// How the host runs one node of a plan. Each kind specialises it with `run(driving_frame&)`.
template <class Node> struct node_runner;

} // namespace memlet::detail::cuda
