#pragma once

// cuBLAS's statuses, types and handles.

#include <memlet/cuda/device/handle_pool.hpp>
#include <memlet/support/dtype.hpp>

#include <cublas_v2.h>

#include <cstddef>
#include <cstdint>
#include <string>

namespace memlet::detail::cuda::blas {

inline void require(cublasStatus_t status, const char* attempt) {
    if (status == CUBLAS_STATUS_SUCCESS) return;
    const std::string cause =
        status == CUBLAS_STATUS_ALLOC_FAILED ? "there is not enough memory for cuBLAS to " : "cuBLAS could not ";
    throw error(cause + attempt + ": " + cublasGetStatusString(status));
}

inline cudaDataType_t data_type_of(dtype type) {
    switch (type) {
    case dtype::float16: return CUDA_R_16F;
    case dtype::bfloat16: return CUDA_R_16BF;
    case dtype::float32: return CUDA_R_32F;
    case dtype::float64: return CUDA_R_64F;
    case dtype::complex64: return CUDA_C_32F;
    default: return CUDA_C_64F;
    }
}

inline cublasComputeType_t compute_type_for(dtype operands, const context& call) {
    if (operands == dtype::float64 || operands == dtype::complex128) return CUBLAS_COMPUTE_64F;
    return call.allows_tf32 && operands >= dtype::float32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
}

/// What NVIDIA advises for Hopper. With its own workspace, cuBLAS allocates nothing in a graph.
inline constexpr std::size_t workspace_bytes = std::size_t{32} << 20;

inline void* workspace_of(context& call) { return call.room(use::library, workspace_bytes); }

inline cublasHandle_t handle_of(context& call) {
    const auto make = [] {
        cublasHandle_t made = nullptr;
        require(cublasCreate(&made), "start");
        return made;
    };
    return handle_pool<cublasHandle_t>::handle_of(call, make, [&](cublasHandle_t handle) {
        // In this order, since setting the stream drops the workspace.
        require(cublasSetStream(handle, call.stream), "take the stream");
        require(cublasSetWorkspace(handle, workspace_of(call), workspace_bytes), "take its workspace");
    });
}

} // namespace memlet::detail::cuda::blas
