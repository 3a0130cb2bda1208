#pragma once

// Direct calls of cuBLAS and cuBLASLt on packed row-major matrices. Their handles, workspace, descriptors and
// algorithm are made once, outside the call.

#include "timing.hpp"

#include <cublas_v2.h>

namespace bench::gpu {

/// C[batch, m, n] = A[batch, m, k] * B[batch, k, n].
struct product_size {
    int batch, m, n, k;
};

struct product_operands {
    product_size size;
    cudaDataType_t type;
    cublasComputeType_t computed; // one whose alpha and beta are floats
    const void *a, *b;
    void* c;
};

call gemm_on_cublas(const product_operands& given);

/// C = relu(A * B + bias), for a batch of 1.
call dense_on_cublaslt(const product_operands& given, const void* bias);

} // namespace bench::gpu
