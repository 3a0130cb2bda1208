#pragma once

// What every stand-in function goes through: the lock, the switches, and the way it refuses.

#include <emulation.hpp>

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <functional>
#include <source_location>
#include <string>

namespace memlet::testing::emulation {

// Only under the lock that `runtime_call` and `blas_call` hold.
extern counters counts;
extern switches settings;

inline constexpr int device_count = 2;
inline thread_local int current_device = 0;

/// The second device has as many as an H100.
inline int multiprocessors_of(int device) { return device == 0 ? settings.multiprocessors : 132; }

struct refusal {
    cudaError_t error;
    const char* reason;
    cublasStatus_t status = CUBLAS_STATUS_EXECUTION_FAILED;
};

inline void require(bool holds, const char* reason, cudaError_t error = cudaErrorInvalidValue) {
    if (holds) return;
    throw refusal{error, reason,
                  error == cudaErrorInvalidValue ? CUBLAS_STATUS_INVALID_VALUE : CUBLAS_STATUS_EXECUTION_FAILED};
}

inline void require(bool holds, const char* reason, cublasStatus_t status) {
    if (!holds) throw refusal{cudaErrorInvalidValue, reason, status};
}

inline void require_device(int device) {
    require(device >= 0 && device < device_count, "there is no such device", cudaErrorInvalidDevice);
}

/// Queued work went wrong. Every later call fails.
void report_fault(const std::string& reason);
bool has_faulted();

/// A call that releases something always gets to do so.
enum class call_kind { ordinary, releasing };

cudaError_t runtime_call(const std::function<void()>& body, call_kind kind = call_kind::ordinary,
                         std::source_location caller = std::source_location::current());
cublasStatus_t blas_call(const std::function<void()>& body, call_kind kind = call_kind::ordinary,
                         std::source_location caller = std::source_location::current());

/// Never destroyed, because the program's own static destructors may still call the stand-ins.
template <class T> T& immortal() {
    static T& object = *new T;
    return object;
}

} // namespace memlet::testing::emulation
