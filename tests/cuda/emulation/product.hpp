#pragma once

// D = relu(alpha * op(A) * op(B) + beta * C + bias): what the stand-ins for cuBLAS and cuBLASLt share.

#include "stream.hpp"

#include <complex>
#include <cstddef>
#include <cstdint>

namespace memlet::testing::emulation {

std::size_t size_of(cudaDataType type);
inline bool is_complex(cudaDataType type) { return type == CUDA_C_32F || type == CUDA_C_64F; }

/// A batch of column-major matrices.
struct matrices {
    const void* data = nullptr;
    cudaDataType type = CUDA_R_32F;
    std::int64_t rows = 0, columns = 0, leading = 0, stride = 0, count = 1;

    bool operator==(const matrices&) const = default;

    std::byte* at(std::int64_t matrix, std::int64_t row, std::int64_t column) const {
        const auto element = static_cast<std::int64_t>(size_of(type));
        return static_cast<std::byte*>(const_cast<void*>(data)) + (matrix * stride + column * leading + row) * element;
    }
};

struct product {
    cublasComputeType_t computed = CUBLAS_COMPUTE_32F;
    cublasOperation_t on_a = CUBLAS_OP_N, on_b = CUBLAS_OP_N;
    matrices a = {}, b = {}, c = {}, d = {};
    const void* alpha = nullptr;
    const void* beta = nullptr;
    bool factors_are_on_device = false;
    bool has_bias = false, has_relu = false;
    const void* bias = nullptr;
    bool may_round_partial_sums = false; ///< To the type of D.
    void* workspace = nullptr;
    std::size_t workspace_bytes = 0;

    std::int64_t terms() const { return on_a == CUBLAS_OP_N ? a.columns : a.rows; }
    matrices bias_vector() const { return {bias, d.type, d.rows, 1, d.rows}; }
    /// Of alpha and beta.
    cudaDataType scale_type() const { return d.type == CUDA_R_16F || d.type == CUDA_R_16BF ? CUDA_R_32F : d.type; }
};

/// Refuses types and sizes that cuBLAS does not take. It looks at no pointer.
void check_description(const product& given);
/// Checks the description and the memory, and queues the work.
void submit_product(stream& queue, const product& given);

/// Holds a value of every type exactly.
using number = std::complex<double>;

number load(cudaDataType type, const void* address);
void compute(const product& given, number alpha, number beta);

} // namespace memlet::testing::emulation
