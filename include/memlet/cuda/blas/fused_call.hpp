#pragma once

// A product with a bias and a relu, as cuBLASLt takes it.

#include <memlet/cuda/blas/handle.hpp>
#include <memlet/cuda/blas/shape.hpp>

#include <cublasLt.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

namespace memlet::detail::cuda::blas {

/// All that the choice of an algorithm depends on.
struct fused_problem {
    int ordinal;
    dtype input, output;
    cublasComputeType_t computed;
    bool has_bias, has_relu;
    std::int64_t counts[4];
    matrices operands[3];
    std::uint32_t alignments[3];

    auto operator<=>(const fused_problem&) const = default;
};

template <class Handle> using owned = std::unique_ptr<std::remove_pointer_t<Handle>, cublasStatus_t (*)(Handle)>;

/// cuBLASLt's descriptions of a problem.
class fused_call {
public:
    fused_call(const fused_problem& problem, const void* bias) : problem_(problem) {
        cublasLtMatmulDesc_t made = nullptr;
        require(cublasLtMatmulDescCreate(&made, problem.computed, data_type_of(ops::promoted(problem.input))),
                describing);
        operation_.reset(made);
        const auto set = [&](cublasLtMatmulDescAttributes_t attribute, const auto& value) {
            require(cublasLtMatmulDescSetAttribute(made, attribute, static_cast<const void*>(&value), sizeof(value)),
                    describing);
        };
        set(CUBLASLT_MATMUL_DESC_TRANSA, problem.operands[a].is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
        set(CUBLASLT_MATMUL_DESC_TRANSB, problem.operands[b].is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
        set(CUBLASLT_MATMUL_DESC_EPILOGUE,
            problem.has_bias ? (problem.has_relu ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_BIAS)
                             : (problem.has_relu ? CUBLASLT_EPILOGUE_RELU : CUBLASLT_EPILOGUE_DEFAULT));
        use_bias(bias);
    }

    void use_bias(const void* bias) {
        if (std::exchange(bias_, bias) == bias) return;
        require(cublasLtMatmulDescSetAttribute(operation_.get(), CUBLASLT_MATMUL_DESC_BIAS_POINTER,
                                               static_cast<const void*>(&bias), sizeof(bias)),
                describing);
    }

    std::optional<cublasLtMatmulAlgo_t> best_algorithm(cublasLtHandle_t handle) const {
        cublasLtMatmulPreference_t made = nullptr;
        require(cublasLtMatmulPreferenceCreate(&made), describing);
        const owned<cublasLtMatmulPreference_t> preference(made, cublasLtMatmulPreferenceDestroy);
        const auto set = [&](cublasLtMatmulPreferenceAttributes_t attribute, const auto& value) {
            require(cublasLtMatmulPreferenceSetAttribute(made, attribute, &value, sizeof(value)), describing);
        };
        set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{workspace_bytes});
        // The others would round partial sums to a half type.
        set(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
        set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, problem_.alignments[a]);
        set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, problem_.alignments[b]);
        set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, problem_.alignments[c]);
        set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, problem_.alignments[c]);
        cublasLtMatmulHeuristicResult_t best{};
        int found = 0;
        const cublasStatus_t status =
            cublasLtMatmulAlgoGetHeuristic(handle, operation_.get(), layouts_[a].get(), layouts_[b].get(),
                                           layouts_[c].get(), layouts_[c].get(), made, 1, &best, &found);
        if (status != CUBLAS_STATUS_SUCCESS || found == 0 || best.state != CUBLAS_STATUS_SUCCESS) return {};
        return best.algo;
    }

    /// Returns whether cuBLASLt has taken it.
    template <class T>
    bool run(cublasLtHandle_t handle, const cublasLtMatmulAlgo_t& algorithm, T alpha, const void* left,
             const void* right, void* result, void* workspace, cudaStream_t stream) const {
        const T beta = 0;
        return cublasLtMatmul(handle, operation_.get(), &alpha, left, layouts_[a].get(), right, layouts_[b].get(),
                              &beta, result, layouts_[c].get(), result, layouts_[c].get(), &algorithm, workspace,
                              workspace_bytes, stream) == CUBLAS_STATUS_SUCCESS;
    }

private:
    static constexpr const char* describing = "take the description of a product";

    owned<cublasLtMatrixLayout_t> layout_of(operand which, role rows, role columns) const {
        const matrices& stored = problem_.operands[which];
        if (stored.is_transposed) std::swap(rows, columns);
        cublasLtMatrixLayout_t made = nullptr;
        require(cublasLtMatrixLayoutCreate(&made, data_type_of(which == c ? problem_.output : problem_.input),
                                           static_cast<std::uint64_t>(problem_.counts[rows]),
                                           static_cast<std::uint64_t>(problem_.counts[columns]), stored.leading),
                describing);
        owned<cublasLtMatrixLayout_t> layout(made, cublasLtMatrixLayoutDestroy);
        const auto count = static_cast<std::int32_t>(problem_.counts[batch]);
        if (count == 1) return layout;
        require(cublasLtMatrixLayoutSetAttribute(made, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &count, sizeof(count)),
                describing);
        require(cublasLtMatrixLayoutSetAttribute(made, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                                 &stored.batch_stride, sizeof(stored.batch_stride)),
                describing);
        return layout;
    }

    fused_problem problem_;
    const void* bias_ = nullptr;
    owned<cublasLtMatmulDesc_t> operation_{nullptr, cublasLtMatmulDescDestroy};
    owned<cublasLtMatrixLayout_t> layouts_[3] = {layout_of(a, m, k), layout_of(b, k, n), layout_of(c, m, n)};
};

} // namespace memlet::detail::cuda::blas
