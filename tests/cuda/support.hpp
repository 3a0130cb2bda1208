#pragma once

// What the tests of the CUDA back end share. One build of them is linked twice: for a device, and with the stand-ins,
// which can also count calls and make them fail.

#include "lang/support.hpp"

#include <memlet/cuda.hpp>

#include <cuda_runtime_api.h>
#include <doctest/doctest.h>
#include <emulation.hpp>

#include <cstddef>
#include <cstdint>

namespace emulation = memlet::testing::emulation;

#define EMULATED_TEST_CASE(name) TEST_CASE((name) * doctest::skip(!emulation::is_linked()))

/// Runs a statement, and checks how much it adds to one of the stand-ins' counters.
#define CHECK_COUNTED(counter, expected, ...)                                                                          \
    do {                                                                                                               \
        const std::int64_t before = emulation::counted().counter;                                                      \
        __VA_ARGS__;                                                                                                   \
        if (emulation::is_linked()) CHECK(emulation::counted().counter - before == (expected));                        \
    } while (false)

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

/// Calls `check` with an executor for each device, which is then current. The stand-ins' second is as large as an H100.
template <class Check> void on_each_device(const Check& check) {
    int devices = 0;
    REQUIRE(cudaGetDeviceCount(&devices) == cudaSuccess);
    check(gpu());
    if (devices < 2) return;
    REQUIRE(cudaSetDevice(1) == cudaSuccess);
    check(ml::cuda::executor{});
    REQUIRE(cudaSetDevice(0) == cudaSuccess);
}

/// Returns what `call` has put on the stream, ready to be launched.
template <class Call> cudaGraphExec_t captured(Call call) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t ready = nullptr;
    REQUIRE(cudaStreamBeginCapture(gpu().stream, cudaStreamCaptureModeGlobal) == cudaSuccess);
    call();
    REQUIRE(cudaStreamEndCapture(gpu().stream, &graph) == cudaSuccess);
    REQUIRE(cudaGraphInstantiate(&ready, graph, 0) == cudaSuccess);
    REQUIRE(cudaGraphDestroy(graph) == cudaSuccess);
    return ready;
}

/// Runs a prepared kernel once, through a graph.
template <class Prepared> void replay(Prepared run) {
    cudaGraphExec_t graph = captured([&] { run(); });
    REQUIRE(cudaGraphLaunch(graph, gpu().stream) == cudaSuccess);
    REQUIRE(cudaGraphExecDestroy(graph) == cudaSuccess);
}

/// Around the sizes of packets, warps, tiles and blocks, and more than a small grid takes in one step.
inline constexpr size_2d device_sizes[] = {{0, 3},  {3, 0},   {1, 1},    {1, 5},    {7, 4},    {3, 31},
                                           {9, 32}, {33, 65}, {2, 1030}, {1100, 3}, {1, 36001}};

} // namespace support
