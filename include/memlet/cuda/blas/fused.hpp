#pragma once

// D = relu(alpha * A * B + bias) in one call of cuBLASLt, which may decline.

#include <memlet/cuda/blas/fused_call.hpp>
#include <memlet/cuda/blas/multiply.hpp>
#include <memlet/cuda/device/memo.hpp>

#include <cublasLt.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <tuple>

namespace memlet::detail::cuda::blas {

/// Threads may share it.
inline cublasLtHandle_t fused_handle_of(const device& gpu) {
    static auto& handles = *new memo<int, cublasLtHandle_t>;
    return handles.at(gpu.ordinal, [] {
        cublasLtHandle_t made = nullptr;
        require(cublasLtCreate(&made), "start");
        return made;
    });
}

/// The greatest power of two up to 256 that divides all the addresses at which its columns start.
inline std::uint32_t alignment_of(const void* data, const matrices& stored, std::size_t element_bytes) {
    const auto steps = static_cast<std::uintptr_t>(stored.leading | stored.batch_stride) * element_bytes;
    return std::uint32_t{1} << std::countr_zero(reinterpret_cast<std::uintptr_t>(data) | steps | 256U);
}

/// cuBLASLt does not say what its relu makes of NaN. This tries it on a stream of its own, so that it need not wait
/// for the caller's.
template <class T, class Out>
bool keeps_nan(const device& gpu, const fused_problem& problem, const cublasLtMatmulAlgo_t& algorithm) {
    const auto bytes_of = [&](operand which, role rows, role columns) {
        const matrices& stored = problem.operands[which];
        return (((problem.counts[batch] - 1) * stored.batch_stride) +
                (problem.counts[stored.is_transposed ? rows : columns] * stored.leading)) *
               size_of(which == c ? problem.output : problem.input);
    };
    const std::unique_ptr<CUstream_st, cudaError_t (*)(cudaStream_t)> stream(new_stream(), cudaStreamDestroy);
    context trial({stream.get(), false}, nullptr, false);
    const std::int64_t bytes =
        std::max({bytes_of(a, m, k), bytes_of(b, k, n), problem.counts[m] * std::int64_t{sizeof(Out)}});
    std::byte* const zeros = trial.room(use::operands, bytes, a);
    auto* const result = reinterpret_cast<Out*>(trial.room(use::operands, bytes_of(c, m, n), c));
    cuda::require(cudaMemsetAsync(zeros, 0, static_cast<std::size_t>(bytes), trial.stream), "clear device memory");
    if (!fused_call(problem, problem.has_bias ? zeros : nullptr)
             .run(fused_handle_of(gpu), algorithm, std::numeric_limits<T>::quiet_NaN(), zeros, zeros, result,
                  workspace_of(trial), trial.stream))
        return false;
    const T first = static_cast<T>(trial.fetch(result, "cuBLASLt must be tried first"));
    return first != first;
}

/// Nothing if cuBLASLt has none that is right.
template <class T, class Out>
std::optional<cublasLtMatmulAlgo_t> algorithm_for(const context& call, const fused_problem& problem,
                                                  const fused_call& described) {
    using algorithm_bits = std::array<std::uint64_t, sizeof(cublasLtMatmulAlgo_t) / sizeof(std::uint64_t)>;
    static auto& chosen = *new memo<fused_problem, std::optional<cublasLtMatmulAlgo_t>>;
    static auto& tried = *new memo<std::tuple<int, dtype, bool, algorithm_bits>, bool>;
    return chosen.at(problem, [&] {
        call.refuse_capture("it has not yet run on arrays that are aligned like these");
        std::optional<cublasLtMatmulAlgo_t> best = described.best_algorithm(fused_handle_of(call.gpu));
        if (best && problem.has_relu &&
            !tried.at({problem.ordinal, problem.input, problem.has_bias, std::bit_cast<algorithm_bits>(*best)},
                      [&] { return keeps_nan<T, Out>(call.gpu, problem, *best); }))
            best.reset();
        return best;
    });
}

/// What a prepared kernel keeps of each of its problems.
struct fused_plan {
    fused_call described;
    std::optional<cublasLtMatmulAlgo_t> algorithm;
    cublasLtHandle_t handle;
};

template <class T, class Out> fused_plan& plan_for(context& call, const fused_problem& problem, const void* bias) {
    constexpr std::size_t most_kept = 256;
    auto& plans = call.state<std::map<fused_problem, fused_plan>>();
    if (const auto found = plans.find(problem); found != plans.end()) return found->second;
    if (plans.size() == most_kept) plans.clear();
    fused_call described(problem, bias);
    const std::optional<cublasLtMatmulAlgo_t> algorithm = algorithm_for<T, Out>(call, problem, described);
    return plans.emplace(problem, fused_plan{std::move(described), algorithm, fused_handle_of(call.gpu)}).first->second;
}

template <class Out> struct epilogue {
    const Out* bias = nullptr; // contiguous
    role bias_along = m;
    bool has_relu = false;
};

/// Returns false if it cannot be done so. There must be results and terms.
template <class In, class Out, class T>
bool multiply_fused(context& call, shape all, T alpha, const In* left, const In* right, Out* result,
                    const epilogue<Out>& after) {
    constexpr std::uintptr_t bias_alignment = 16;
    if (after.bias == nullptr) all.choose_batch();
    if (!all.matrices_of(c) || reinterpret_cast<std::uintptr_t>(after.bias) % bias_alignment != 0) return false;
    // The bias has one element for each row.
    if (after.bias != nullptr ? after.bias_along == n : all.matrices_of(c)->is_transposed)
        all.transpose(), std::swap(left, right);
    if (!all.matrices_of(a) || !all.matrices_of(b) || all.matrices_of(c)->is_transposed ||
        all.count(k) > most_terms_at_once(dtype_of<Out>, call) ||
        std::max({all.count(batch), all.count(m), all.count(n)}) > INT32_MAX)
        return false;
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
    fused_plan& plan = plan_for<T, Out>(call, problem, after.bias);
    if (!plan.algorithm) return false;
    void* const workspace = workspace_of(call);
    if (call.only_prepares) return true;
    plan.described.use_bias(after.bias);
    if (plan.described.run(plan.handle, *plan.algorithm, alpha, left, right, result, workspace, call.stream))
        return true;
    static_cast<void>(cudaGetLastError());
    plan.algorithm.reset();
    return false;
}

} // namespace memlet::detail::cuda::blas
