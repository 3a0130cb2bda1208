#pragma once

// What the tests of the stand-ins share.

#include <cuda_runtime_api.h>
#include <doctest/doctest.h>
#include <emulation.hpp>

#include <cstddef>
#include <initializer_list>
#include <string_view>
#include <vector>

namespace memlet::testing::emulation {

/// Gives a test case fresh counters, and leaves nothing behind for the next.
struct fresh_device {
    fresh_device() { reset_counters(); }
    ~fresh_device() {
        cudaDeviceSynchronize();
        clear_fault();
    }
    scoped_switches quiet{{.quiet = true}};
};

inline bool complained_of(std::string_view words) { return last_complaint().find(words) != std::string::npos; }

/// Whether the queued work faults for this reason.
inline bool faults_with(std::string_view words) {
    const bool faulted = cudaDeviceSynchronize() == cudaErrorLaunchFailure;
    clear_fault();
    return faulted && complained_of(words);
}

template <class T> struct device_array {
    explicit device_array(const std::vector<T>& values) : size(values.size()) {
        REQUIRE(cudaMalloc(reinterpret_cast<void**>(&data), size * sizeof(T)) == cudaSuccess);
        REQUIRE(cudaMemcpy(data, values.data(), size * sizeof(T), cudaMemcpyHostToDevice) == cudaSuccess);
    }
    device_array(std::initializer_list<T> values) : device_array(std::vector<T>(values)) {}
    explicit device_array(std::size_t count) : device_array(std::vector<T>(count)) {}
    device_array(const device_array&) = delete;
    device_array& operator=(const device_array&) = delete;
    ~device_array() { cudaFree(data); }

    std::vector<T> read() const {
        std::vector<T> values(size);
        REQUIRE(cudaMemcpy(values.data(), data, size * sizeof(T), cudaMemcpyDeviceToHost) == cudaSuccess);
        return values;
    }

    T* data = nullptr;
    std::size_t size;
};

struct owned_stream {
    explicit owned_stream(unsigned flags = cudaStreamDefault) { cudaStreamCreateWithFlags(&handle, flags); }
    owned_stream(const owned_stream&) = delete;
    owned_stream& operator=(const owned_stream&) = delete;
    ~owned_stream() { cudaStreamDestroy(handle); }
    operator cudaStream_t() const { return handle; }

    cudaStream_t handle = nullptr;
};

} // namespace memlet::testing::emulation
