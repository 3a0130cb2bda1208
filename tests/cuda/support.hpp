#pragma once

// What the tests of the CUDA back end share. They run on a device, and on the stand-ins, which can also count calls.

#include "lang/support.hpp"

#include <memlet/cuda.hpp>

#include <cuda_runtime_api.h>
#include <doctest/doctest.h>

#include <cstddef>
#include <cstdint>

#if defined(MEMLET_EMULATED)
#include <emulation.hpp>

namespace emulation = memlet::testing::emulation;

/// Runs a statement, and checks how much it adds to one of the stand-ins' counters.
#define CHECK_COUNTED(counter, expected, ...)                                                                          \
    do {                                                                                                               \
        const std::int64_t before = emulation::counted().counter;                                                      \
        __VA_ARGS__;                                                                                                   \
        CHECK(emulation::counted().counter - before == (expected));                                                    \
    } while (false)
#else
#define CHECK_COUNTED(counter, expected, ...) __VA_ARGS__
#endif

namespace support {

/// Its stream does not wait for the default one, so work that is put on the wrong one shows.
inline ml::cuda::executor gpu() {
    static cudaStream_t stream = [] {
        cudaStream_t made = nullptr;
        REQUIRE(cudaStreamCreateWithFlags(&made, cudaStreamNonBlocking) == cudaSuccess);
        return made;
    }();
    return {stream};
}

template <class T, std::size_t Rank> ml::cuda::tensor<T, Rank> on_device(const ml::tensor<T, Rank>& array) {
    return ml::cuda::tensor<T, Rank>(array);
}

template <class T, std::size_t Rank> values fetched(const ml::cuda::tensor<T, Rank>& array) {
    return elements(array.to_host());
}

/// Around the sizes of packets, warps, tiles and blocks, and more than a small grid takes in one step.
inline constexpr size_2d device_sizes[] = {{0, 3},  {3, 0},   {1, 1},    {1, 5},    {7, 4},    {3, 31},
                                           {9, 32}, {33, 65}, {2, 1030}, {1100, 3}, {1, 36001}};

} // namespace support
