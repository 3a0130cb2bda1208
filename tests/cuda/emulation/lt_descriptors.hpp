#pragma once

// What cuBLASLt's descriptors hold. A matrix layout is a `matrices` with no data.

#include "handles.hpp"
#include "product.hpp"

#include <array>
#include <cstdint>

namespace memlet::testing::emulation {

struct lt_operation {
    cublasComputeType_t computed;
    cudaDataType scale_type;
    std::int32_t on_a = CUBLAS_OP_N, on_b = CUBLAS_OP_N;
    std::int32_t pointer_mode = CUBLASLT_POINTER_MODE_HOST;
    std::uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
    const void* bias = nullptr;
};

struct lt_preference {
    std::uint64_t workspace_bytes = 0;
    std::uint32_t reduction_schemes = CUBLASLT_REDUCTION_SCHEME_MASK;
    std::array<std::uint32_t, 4> alignments = {256, 256, 256, 256}; ///< Of A, B, C and D.
};

} // namespace memlet::testing::emulation
