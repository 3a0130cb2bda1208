#include "handles.hpp"
#include "product.hpp"

#include <utility>

using namespace memlet::testing::emulation;

namespace {

struct blas_state {
    cudaStream_t stream = nullptr;
    cublasPointerMode_t pointer_mode = CUBLAS_POINTER_MODE_HOST;
    bool allows_tf32 = false;
    bool may_round_partial_sums = true;
    void* workspace = nullptr;
    std::size_t workspace_bytes = 0;
};

blas_state& state_of(cublasHandle_t handle) { return *handles<blas_state>::find(handle); }

/// The sizes of A and B are given as they are after their operations.
void multiply(cublasHandle_t handle, product given, cublasGemmAlgo_t algorithm) {
    const blas_state& state = state_of(handle);
    require(algorithm == CUBLAS_GEMM_DEFAULT, "the stand-in lacks this algorithm", CUBLAS_STATUS_NOT_SUPPORTED);
    if (given.on_a != CUBLAS_OP_N) std::swap(given.a.rows, given.a.columns);
    if (given.on_b != CUBLAS_OP_N) std::swap(given.b.rows, given.b.columns);
    given.d = given.c;
    given.factors_are_on_device = state.pointer_mode == CUBLAS_POINTER_MODE_DEVICE;
    given.may_round_partial_sums = state.may_round_partial_sums;
    given.workspace = state.workspace;
    given.workspace_bytes = state.workspace_bytes;
    if (state.allows_tf32 && given.computed == CUBLAS_COMPUTE_32F && size_of(given.a.type) >= sizeof(float))
        given.computed = CUBLAS_COMPUTE_32F_FAST_TF32;
    submit_product(stream_of(state.stream), given);
    ++counts.cublas_calls;
    // Without a workspace, cuBLAS may allocate one.
    if (state.workspace == nullptr) ++counts.allocations;
}

} // namespace

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
    return blas_call([&] {
        forbid_strict_captures();
        handles<blas_state>::create(handle);
    });
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
    const auto destroy = [&] {
        handles<blas_state>::destroy(handle);
        wait_for_device();
    };
    return blas_call(destroy, call_kind::releasing);
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t streamId) {
    return blas_call([&] {
        blas_state& state = state_of(handle);
        stream_of(streamId);
        state.stream = streamId;
        state.workspace = nullptr;
        state.workspace_bytes = 0;
    });
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace, size_t workspaceSizeInBytes) {
    return blas_call([&] {
        blas_state& state = state_of(handle);
        require(is_aligned(workspace, 256), "the workspace is not aligned to 256 bytes");
        if (workspaceSizeInBytes > 0) require_device_range(workspace, workspaceSizeInBytes);
        state.workspace = workspace;
        state.workspace_bytes = workspaceSizeInBytes;
    });
}

cublasStatus_t cublasSetPointerMode(cublasHandle_t handle, cublasPointerMode_t mode) {
    return blas_call([&] { state_of(handle).pointer_mode = mode; });
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
    return blas_call([&] {
        blas_state& state = state_of(handle);
        const int precision = mode & ~CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
        require(precision == CUBLAS_DEFAULT_MATH || precision == CUBLAS_PEDANTIC_MATH ||
                    precision == CUBLAS_TF32_TENSOR_OP_MATH,
                "the stand-in lacks this math mode");
        state.allows_tf32 = precision == CUBLAS_TF32_TENSOR_OP_MATH;
        state.may_round_partial_sums = precision == mode;
    });
}

cublasStatus_t cublasGemmEx_64(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int64_t m,
                               int64_t n, int64_t k, const void* alpha, const void* A, cudaDataType Atype, int64_t lda,
                               const void* B, cudaDataType Btype, int64_t ldb, const void* beta, void* C,
                               cudaDataType Ctype, int64_t ldc, cublasComputeType_t computeType,
                               cublasGemmAlgo_t algo) {
    return cublasGemmStridedBatchedEx_64(handle, transa, transb, m, n, k, alpha, A, Atype, lda, 0, B, Btype, ldb, 0,
                                         beta, C, Ctype, ldc, 0, 1, computeType, algo);
}

cublasStatus_t cublasGemmStridedBatchedEx_64(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb,
                                             int64_t m, int64_t n, int64_t k, const void* alpha, const void* A,
                                             cudaDataType Atype, int64_t lda, long long strideA, const void* B,
                                             cudaDataType Btype, int64_t ldb, long long strideB, const void* beta,
                                             void* C, cudaDataType Ctype, int64_t ldc, long long strideC,
                                             int64_t batchCount, cublasComputeType_t computeType,
                                             cublasGemmAlgo_t algo) {
    const product given{.computed = computeType,
                        .on_a = transa,
                        .on_b = transb,
                        .a = {A, Atype, m, k, lda, strideA, batchCount},
                        .b = {B, Btype, k, n, ldb, strideB, batchCount},
                        .c = {C, Ctype, m, n, ldc, strideC, batchCount},
                        .alpha = alpha,
                        .beta = beta};
    return blas_call([&] { multiply(handle, given, algo); });
}
