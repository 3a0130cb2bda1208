#pragma once

// An element-wise map as a CUDA kernel, from the same plan types and evaluator as on the host. Needs nvcc.

#include <memlet/plan/evaluate.hpp>
#include <memlet/plan/types.hpp>
#include <memlet/support/config.hpp>
#include <memlet/support/error.hpp>

#include <cuda_runtime.h>

#include <algorithm>
#include <cstdint>
#include <string>

namespace memlet::detail::cuda {

template <class Map>
concept element_wise_map = Map::reduced == 0 && Map::ordered == 0 && Map::is_rectangular;

/// What device code may know of where it runs. Tests supply one without a device.
struct thread_context {
    std::int64_t thread;  // counted over the whole grid
    std::int64_t threads; // in the grid
};

template <class Frame, class... Counts>
MEMLET_HOST_DEVICE std::int64_t count_points(plan::types<Counts...>, const Frame& frame,
                                             [[maybe_unused]] std::int64_t* counts) {
    std::int64_t points = 1;
    ((points *= * counts++ = Counts::at(frame)), ...);
    return points;
}

/// Neighbouring threads take neighbouring points of the innermost axis, so their accesses coalesce.
template <element_wise_map Map, class Frame>
MEMLET_HOST_DEVICE void run_map_thread(const Frame& frame, thread_context context) {
    std::int64_t counts[Map::depth + 1];
    const std::int64_t points = count_points(typename Map::counts{}, frame, counts);
    for (std::int64_t ordinal = context.thread; ordinal < points; ordinal += context.threads) {
        std::int64_t point[Map::depth + 1];
        point[0] = ordinal;
        for (int axis = Map::depth - 1; axis > 0; --axis) {
            point[axis] = point[0] % counts[axis];
            point[0] /= counts[axis];
        }
        plan::run_point<Map>(frame, point);
    }
}

template <class Map, class Frame> __global__ void map_kernel(const Frame frame) {
    run_map_thread<Map>(frame,
                        {(std::int64_t{blockIdx.x} * blockDim.x) + threadIdx.x, std::int64_t{gridDim.x} * blockDim.x});
}

/// The frame's arrays must be in device memory.
template <element_wise_map Map, class Frame> void launch_map(const Frame& frame, cudaStream_t stream) {
    constexpr std::int64_t block = 256;
    constexpr std::int64_t most_blocks = 1 << 16;
    std::int64_t counts[Map::depth + 1];
    const std::int64_t points = count_points(typename Map::counts{}, frame, counts);
    if (points == 0) return;
    const auto blocks = static_cast<unsigned>(std::min((points + block - 1) / block, most_blocks));
    map_kernel<Map><<<blocks, unsigned{block}, 0, stream>>>(frame);
    if (const cudaError_t status = cudaGetLastError(); status != cudaSuccess)
        throw error(std::string("a CUDA kernel could not be launched: ") + cudaGetErrorString(status));
}

} // namespace memlet::detail::cuda
