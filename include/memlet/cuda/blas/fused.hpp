#pragma once

// D = relu(alpha * A * B + bias) in one call of cuBLASLt, which may decline.

#include <memlet/cuda/blas/handle.hpp>
#include <memlet/cuda/blas/multiply.hpp>
#include <memlet/cuda/blas/shape.hpp>

#include <cublasLt.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <type_traits>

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
        if (problem.has_bias) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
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
        if (status == CUBLAS_STATUS_NOT_SUPPORTED) return {};
        require(status, "choose an algorithm");
        if (found == 0) return {};
        return best.algo;
    }

    template <class T>
    void run(context& call, cublasLtHandle_t handle, const cublasLtMatmulAlgo_t& algorithm, T alpha, const void* left,
             const void* right, void* result) const {
        const T beta = 0;
        require(cublasLtMatmul(handle, operation_.get(), &alpha, left, layouts_[a].get(), right, layouts_[b].get(),
                               &beta, result, layouts_[c].get(), result, layouts_[c].get(), &algorithm,
                               workspace_of(call), workspace_bytes, call.stream),
                "multiply matrices");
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
    owned<cublasLtMatmulDesc_t> operation_{nullptr, cublasLtMatmulDescDestroy};
    owned<cublasLtMatrixLayout_t> layouts_[3] = {layout_of(a, m, k), layout_of(b, k, n), layout_of(c, m, n)};
};

/// The handles, which threads may share, and the algorithm of each problem so far. It is never destroyed.
class fused_library {
public:
    struct choice {
        cublasLtHandle_t handle;
        std::optional<cublasLtMatmulAlgo_t> algorithm;
    };

    /// `choose` makes a choice from a handle, the first time.
    template <class Choose>
    static choice choice_for(const fused_problem& problem, const context& call, const Choose& choose) {
        constexpr std::size_t most_kept = 1 << 16;
        static auto& library = *new fused_library;
        std::unique_lock lock(library.guard_);
        if (const auto found = library.choices_.find(problem); found != library.choices_.end()) return found->second;
        call.refuse_capture("it has not yet run on arrays that are aligned like these");
        cublasLtHandle_t& handle = library.handles_[problem.ordinal];
        if (handle == nullptr) require(cublasLtCreate(&handle), "start");
        lock.unlock();
        const choice made{handle, choose(handle)};
        lock.lock();
        if (library.choices_.size() == most_kept) library.choices_.clear();
        return library.choices_[problem] = made;
    }

private:
    std::mutex guard_;
    std::map<int, cublasLtHandle_t> handles_;
    std::map<fused_problem, choice> choices_;
};

/// The greatest power of two up to 256 that divides all the addresses at which its columns start.
inline std::uint32_t alignment_of(const void* data, const matrices& stored, std::size_t element_bytes) {
    const auto steps = static_cast<std::uintptr_t>(stored.leading | stored.batch_stride) * element_bytes;
    return std::uint32_t{1} << std::countr_zero(reinterpret_cast<std::uintptr_t>(data) | steps | 256U);
}

/// cuBLASLt does not say what its relu makes of NaN, so each algorithm is tried once, on a result of its own.
template <class T, class Out>
bool keeps_nan(context& call, const fused_call& described, const fused_problem& problem, cublasLtHandle_t handle,
               const cublasLtMatmulAlgo_t& algorithm, const void* left, const void* right) {
    const matrices& stored = problem.operands[c];
    const std::int64_t elements =
        ((problem.counts[batch] - 1) * stored.batch_stride) + (problem.counts[n] * stored.leading);
    auto* const result = reinterpret_cast<Out*>(call.room(use::operands, elements * std::int64_t{sizeof(Out)}, c));
    described.run(call, handle, algorithm, std::numeric_limits<T>::quiet_NaN(), left, right, result);
    const T first = static_cast<T>(call.fetch(result, "cuBLASLt must be tried first"));
    return first != first;
}

template <class Out> struct epilogue {
    const Out* bias = nullptr; // contiguous
    role bias_along = m;
    bool has_relu = false;
};

/// Returns false, with nothing written, if it cannot be done so. There must be results and terms.
template <class In, class Out, class T>
bool multiply_fused(context& call, shape all, T alpha, const In* left, const In* right, Out* result,
                    const epilogue<Out>& after) {
    constexpr std::uintptr_t bias_alignment = 16;
    if (!all.matrices_of(c) || reinterpret_cast<std::uintptr_t>(after.bias) % bias_alignment != 0) return false;
    // The bias has one element for each row.
    if (after.bias != nullptr ? after.bias_along == n : all.matrices_of(c)->is_transposed)
        all.transpose(), std::swap(left, right);
    if (!all.matrices_of(a) || !all.matrices_of(b) || all.matrices_of(c)->is_transposed ||
        all.count(k) > most_float_terms || std::max({all.count(batch), all.count(m), all.count(n)}) > INT32_MAX)
        return false;
    // Choosing an algorithm reads the operands.
    if (call.only_prepares && call.has_skipped_check) return true;
    fused_problem problem{call.gpu.ordinal,
                          dtype_of<In>,
                          dtype_of<Out>,
                          compute_type_for(dtype_of<In>, call),
                          after.bias != nullptr,
                          after.has_relu,
                          {all.count(batch), all.count(m), all.count(n), all.count(k)},
                          {*all.matrices_of(a), *all.matrices_of(b), *all.matrices_of(c)},
                          {}};
    problem.alignments[a] = alignment_of(left, problem.operands[a], sizeof(In));
    problem.alignments[b] = alignment_of(right, problem.operands[b], sizeof(In));
    problem.alignments[c] = alignment_of(result, problem.operands[c], sizeof(Out));
    const fused_call described(problem, after.bias);
    const fused_library::choice chosen = fused_library::choice_for(problem, call, [&](cublasLtHandle_t handle) {
        std::optional<cublasLtMatmulAlgo_t> best = described.best_algorithm(handle);
        if (best && after.has_relu && !keeps_nan<T, Out>(call, described, problem, handle, *best, left, right))
            best.reset();
        return best;
    });
    if (!chosen.algorithm) return false;
    workspace_of(call);
    if (!call.only_prepares) described.run(call, chosen.handle, *chosen.algorithm, alpha, left, right, result);
    return true;
}

} // namespace memlet::detail::cuda::blas
