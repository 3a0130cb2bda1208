#pragma once

// CUDA's statuses as errors.

#include <memlet/support/config.hpp>
#include <memlet/support/error.hpp>

#include <cuda_runtime_api.h>

#include <string>

namespace memlet::detail::cuda {

[[noreturn]] MEMLET_COLD inline void refuse_status(cudaError_t status, const char* attempt) {
    // Else the caller's next look at CUDA's last error would find this one.
    static_cast<void>(cudaGetLastError());
    const bool lacks_device = status == cudaErrorNoDevice || status == cudaErrorInsufficientDriver;
    const std::string cause = lacks_device ? "there is no CUDA device that can be used"
                              : status == cudaErrorMemoryAllocation
                                  ? std::string("there is not enough memory to ") + attempt
                                  : std::string("CUDA could not ") + attempt;
    throw error(cause + ": " + cudaGetErrorString(status));
}

/// `attempt` completes "could not".
inline void require(cudaError_t status, const char* attempt) {
    if (status != cudaSuccess) [[unlikely]]
        refuse_status(status, attempt);
}

} // namespace memlet::detail::cuda
