#pragma once

// cuBLAS's statuses, types and handles.

#include <memlet/cuda/device/context.hpp>
#include <memlet/support/dtype.hpp>

#include <cublas_v2.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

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

/// Handles are slow to make, so each is lent to one context after another. None is ever destroyed.
class handle_pool {
public:
    static std::shared_ptr<void> borrow(int ordinal) {
        static auto& pool = *new handle_pool;
        cublasHandle_t handle = pool.take(ordinal);
        if (handle == nullptr) require(cublasCreate(&handle), "start");
        return {handle, [ordinal](cublasHandle_t returned) { pool.give_back(ordinal, returned); }};
    }

private:
    cublasHandle_t take(int ordinal) {
        const std::scoped_lock lock(guard_);
        std::vector<cublasHandle_t>& idle = idle_[ordinal];
        if (idle.empty()) return nullptr;
        cublasHandle_t handle = idle.back();
        idle.pop_back();
        return handle;
    }

    void give_back(int ordinal, cublasHandle_t handle) {
        const std::scoped_lock lock(guard_);
        idle_[ordinal].push_back(handle);
    }

    std::mutex guard_;
    std::map<int, std::vector<cublasHandle_t>> idle_;
};

inline cublasHandle_t handle_of(context& call) {
    if (!call.library_handle) {
        call.refuse_capture("it did not use cuBLAS when it was prepared");
        std::shared_ptr<void> borrowed = handle_pool::borrow(call.gpu.ordinal);
        auto* const handle = static_cast<cublasHandle_t>(borrowed.get());
        // In this order, since setting the stream drops the workspace.
        require(cublasSetStream(handle, call.stream), "take the stream");
        require(cublasSetWorkspace(handle, workspace_of(call), workspace_bytes), "take its workspace");
        call.library_handle = std::move(borrowed);
    }
    return static_cast<cublasHandle_t>(call.library_handle.get());
}

} // namespace memlet::detail::cuda::blas
