// The algorithm that the heuristic finds needs all that the preference allows, and suits only the one problem.

#include "lt_descriptors.hpp"

#include <bit>
#include <cstring>
#include <initializer_list>

using namespace memlet::testing::emulation;

namespace {

struct lt_library {};

struct algorithm {
    std::uint64_t fingerprint;
    lt_preference needs;
    std::size_t bias_alignment;
};
static_assert(sizeof(algorithm) <= sizeof(cublasLtMatmulAlgo_t));

const lt_operation& operation_of(cublasLtMatmulDesc_t handle) { return *handles<lt_operation>::find(handle); }

product described(const lt_operation& operation, cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                  cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d) {
    const std::uint32_t relu = operation.epilogue & CUBLASLT_EPILOGUE_RELU;
    const std::uint32_t bias = operation.epilogue & CUBLASLT_EPILOGUE_BIAS;
    require(operation.epilogue == CUBLASLT_EPILOGUE_DEFAULT ||
                (operation.epilogue != 0 && operation.epilogue == (relu | bias)),
            "the stand-in lacks this epilogue", CUBLAS_STATUS_NOT_SUPPORTED);
    const bool on_device = operation.pointer_mode == CUBLASLT_POINTER_MODE_DEVICE;
    require(on_device || operation.pointer_mode == CUBLASLT_POINTER_MODE_HOST, "the stand-in lacks this pointer mode",
            CUBLAS_STATUS_NOT_SUPPORTED);
    const product given{.computed = operation.computed,
                        .on_a = static_cast<cublasOperation_t>(operation.on_a),
                        .on_b = static_cast<cublasOperation_t>(operation.on_b),
                        .a = *handles<matrices>::find(a),
                        .b = *handles<matrices>::find(b),
                        .c = *handles<matrices>::find(c),
                        .d = *handles<matrices>::find(d),
                        .factors_are_on_device = on_device,
                        .has_bias = bias != 0,
                        .has_relu = relu != 0,
                        .bias = operation.bias};
    check_description(given);
    require(operation.scale_type == given.scale_type(), "the scale type does not go with the others",
            CUBLAS_STATUS_NOT_SUPPORTED);
    return given;
}

std::uint64_t fingerprint_of(const product& given) {
    std::uint64_t hash = 1;
    const auto mix = [&](std::initializer_list<std::int64_t> values) {
        for (const std::int64_t value : values) hash = (hash ^ static_cast<std::uint64_t>(value)) * 0x100000001B3U;
    };
    mix({given.computed, given.on_a, given.on_b, given.has_bias, given.has_relu});
    for (const matrices& each : {given.a, given.b, given.c, given.d})
        mix({each.type, each.rows, each.columns, each.leading, each.stride, each.count});
    return hash;
}

/// The heuristic reads it from the pointer. No access is wider than 16 bytes.
std::size_t bias_alignment_of(const product& given) {
    return std::size_t{1} << std::countr_zero(reinterpret_cast<std::uintptr_t>(given.bias) | 16U);
}

void apply(const cublasLtMatmulAlgo_t& opaque, product& given) {
    algorithm chosen{};
    std::memcpy(static_cast<void*>(&chosen), &opaque, sizeof(chosen));
    require(chosen.fingerprint == fingerprint_of(given), "the algorithm was not found for this problem",
            CUBLAS_STATUS_NOT_SUPPORTED);
    for (std::size_t i = 0; const matrices& each : {given.a, given.b, given.c, given.d})
        require(is_aligned(each.data, chosen.needs.alignments[i++]),
                "an operand is less aligned than the preference said", CUBLAS_STATUS_NOT_SUPPORTED);
    require(!given.has_bias || is_aligned(given.bias, chosen.bias_alignment),
            "the bias is less aligned than the one that the heuristic saw", CUBLAS_STATUS_NOT_SUPPORTED);
    require(given.workspace_bytes >= chosen.needs.workspace_bytes, "the workspace is too small for the algorithm");
    constexpr std::uint32_t rounding = CUBLASLT_REDUCTION_SCHEME_INPLACE | CUBLASLT_REDUCTION_SCHEME_OUTPUT_TYPE;
    given.may_round_partial_sums = (chosen.needs.reduction_schemes & rounding) != 0;
}

} // namespace

cublasStatus_t cublasLtCreate(cublasLtHandle_t* lightHandle) {
    return blas_call([&] {
        forbid_strict_captures();
        handles<lt_library>::create(lightHandle);
    });
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t lightHandle) {
    const auto destroy = [&] {
        handles<lt_library>::destroy(lightHandle);
        wait_for_device();
    };
    return blas_call(destroy, call_kind::releasing);
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t operationDesc,
                                              cublasLtMatrixLayout_t Adesc, cublasLtMatrixLayout_t Bdesc,
                                              cublasLtMatrixLayout_t Cdesc, cublasLtMatrixLayout_t Ddesc,
                                              cublasLtMatmulPreference_t preference, int requestedAlgoCount,
                                              cublasLtMatmulHeuristicResult_t heuristicResultsArray[],
                                              int* returnAlgoCount) {
    return blas_call([&] {
        handles<lt_library>::find(lightHandle);
        require(requestedAlgoCount > 0 && heuristicResultsArray != nullptr && returnAlgoCount != nullptr,
                "there is nowhere to put an algorithm");
        *returnAlgoCount = 0;
        const product given = described(operation_of(operationDesc), Adesc, Bdesc, Cdesc, Ddesc);
        const algorithm found{fingerprint_of(given), *handles<lt_preference>::find(preference),
                              bias_alignment_of(given)};
        if (settings.lt_finds_no_algorithm) return;
        cublasLtMatmulHeuristicResult_t& result = heuristicResultsArray[0] = {};
        if (settings.lt_finds_a_bad_algorithm) result.state = CUBLAS_STATUS_NOT_SUPPORTED;
        std::memcpy(&result.algo, &found, sizeof(found));
        result.workspaceSize = found.needs.workspace_bytes;
        *returnAlgoCount = 1;
    });
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t computeDesc, const void* alpha,
                              const void* A, cublasLtMatrixLayout_t Adesc, const void* B, cublasLtMatrixLayout_t Bdesc,
                              const void* beta, const void* C, cublasLtMatrixLayout_t Cdesc, void* D,
                              cublasLtMatrixLayout_t Ddesc, const cublasLtMatmulAlgo_t* algo, void* workspace,
                              size_t workspaceSizeInBytes, cudaStream_t stream) {
    return blas_call([&] {
        handles<lt_library>::find(lightHandle);
        const lt_operation& operation = operation_of(computeDesc);
        product given = described(operation, Adesc, Bdesc, Cdesc, Ddesc);
        given.a.data = A;
        given.b.data = B;
        given.c.data = C;
        given.d.data = D;
        given.alpha = alpha;
        given.beta = beta;
        given.workspace = workspace;
        given.workspace_bytes = workspaceSizeInBytes;
        require(algo != nullptr, "the stand-in does not choose an algorithm itself", CUBLAS_STATUS_NOT_SUPPORTED);
        require(!settings.lt_matmul_fails, "the product was made to fail", CUBLAS_STATUS_NOT_SUPPORTED);
        apply(*algo, given);
        submit_product(stream_of(stream), given);
        ++counts.lt_matmuls;
        counts.last_epilogue = static_cast<cublasLtEpilogue_t>(operation.epilogue);
    });
}
