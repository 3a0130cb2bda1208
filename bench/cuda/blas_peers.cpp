// To these libraries a row-major matrix is its transpose, so they compute C' = B' * A'.

#include "blas_peers.hpp"

#include <cublasLt.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <type_traits>

namespace bench::gpu {
namespace {

/// What NVIDIA advises for Hopper.
constexpr std::size_t workspace_bytes = std::size_t{32} << 20;
constexpr float one = 1;
constexpr float zero = 0;

void require_done(cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

template <class Handle, class Create, class... Arguments>
auto created(Create create, cublasStatus_t (*destroy)(Handle), Arguments... arguments) {
    Handle handle = nullptr;
    require_done(create(&handle, arguments...));
    return std::shared_ptr<std::remove_pointer_t<Handle>>(handle, destroy);
}

std::shared_ptr<void> new_workspace() {
    void* memory = nullptr;
    require(cudaMalloc(&memory, workspace_bytes));
    return {memory, cudaFree};
}

} // namespace

call gemm_on_cublas(const product_operands& given) {
    const auto workspace = new_workspace();
    const auto handle = created(cublasCreate, cublasDestroy);
    require_done(cublasSetStream(handle.get(), stream()));
    require_done(cublasSetWorkspace(handle.get(), workspace.get(), workspace_bytes));
    return [given, workspace, handle] {
        const auto& [size, type, computed, a, b, c] = given;
        const std::int64_t m = size.m;
        const std::int64_t n = size.n;
        const std::int64_t k = size.k;
        require_done(size.batch == 1
                         ? cublasGemmEx_64(handle.get(), CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, b, type, n, a, type,
                                           k, &zero, c, type, n, computed, CUBLAS_GEMM_DEFAULT)
                         : cublasGemmStridedBatchedEx_64(handle.get(), CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, b, type,
                                                         n, k * n, a, type, k, m * k, &zero, c, type, n, m * n,
                                                         size.batch, computed, CUBLAS_GEMM_DEFAULT));
    };
}

call dense_on_cublaslt(const product_operands& given, const void* bias) {
    const auto workspace = new_workspace();
    const auto handle = created(cublasLtCreate, cublasLtDestroy);
    const auto layout = [&](int rows, int columns) {
        return created(cublasLtMatrixLayoutCreate, cublasLtMatrixLayoutDestroy, given.type, columns, rows, columns);
    };
    const auto a = layout(given.size.m, given.size.k);
    const auto b = layout(given.size.k, given.size.n);
    const auto c = layout(given.size.m, given.size.n);

    const auto operation = created(cublasLtMatmulDescCreate, cublasLtMatmulDescDestroy, given.computed, CUDA_R_32F);
    const cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_RELU_BIAS;
    require_done(
        cublasLtMatmulDescSetAttribute(operation.get(), CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof(epilogue)));
    require_done(cublasLtMatmulDescSetAttribute(operation.get(), CUBLASLT_MATMUL_DESC_BIAS_POINTER,
                                                static_cast<const void*>(&bias), sizeof(bias)));

    const auto preference = created(cublasLtMatmulPreferenceCreate, cublasLtMatmulPreferenceDestroy);
    require_done(cublasLtMatmulPreferenceSetAttribute(preference.get(), CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                                      &workspace_bytes, sizeof(workspace_bytes)));
    cublasLtMatmulHeuristicResult_t best{};
    int found = 0;
    require_done(cublasLtMatmulAlgoGetHeuristic(handle.get(), operation.get(), b.get(), a.get(), c.get(), c.get(),
                                                preference.get(), 1, &best, &found));
    if (found == 0) throw std::runtime_error("cuBLASLt has no algorithm for this layer");

    return [=] {
        require_done(cublasLtMatmul(handle.get(), operation.get(), &one, given.b, b.get(), given.a, a.get(), &zero,
                                    given.c, c.get(), given.c, c.get(), &best.algo, workspace.get(), workspace_bytes,
                                    stream()));
    };
}

} // namespace bench::gpu
