// The stand-ins for cuBLAS and cuBLASLt.

#include "checks.hpp"

#include <cublas_v2.h>

#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>

namespace {

using namespace memlet::testing::emulation;
using floats = std::vector<float>;

constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();
constexpr float zero = 0;
constexpr float one = 1;

/// A valid call on a 2x3 and a 3x2 matrix, for a test to change.
struct gemm_call : fresh_device {
    gemm_call() { cublasCreate(&handle); }
    gemm_call(const gemm_call&) = delete;
    gemm_call& operator=(const gemm_call&) = delete;
    ~gemm_call() { cublasDestroy(handle); }

    cublasStatus_t run() const {
        return cublasGemmStridedBatchedEx_64(handle, on_a, CUBLAS_OP_N, m, n, k, alpha, a, in, lda, stride_a, b, in,
                                             ldb, stride_b, beta, c, out, ldc, stride_c, batch, computed,
                                             CUBLAS_GEMM_DEFAULT);
    }

    device_array<float> left{1, 2, 3, 4, 5, 6};
    device_array<float> right{1, 10, 100, 2, 20, 200};
    device_array<float> result{floats(4, not_a_number)};

    cublasHandle_t handle = nullptr;
    cublasOperation_t on_a = CUBLAS_OP_N;
    std::int64_t m = 2, n = 2, k = 3, lda = 2, ldb = 3, ldc = 2, stride_a = 0, stride_b = 0, stride_c = 0, batch = 1;
    const void *alpha = &one, *beta = &zero, *a = left.data, *b = right.data;
    void* c = result.data;
    cudaDataType in = CUDA_R_32F, out = CUDA_R_32F;
    cublasComputeType_t computed = CUBLAS_COMPUTE_32F;
};

template <class Change> bool gemm_refuses(std::string_view words, Change change) {
    gemm_call call;
    change(call);
    return call.run() != CUBLAS_STATUS_SUCCESS && complained_of(words);
}

TEST_CASE_FIXTURE(gemm_call, "a product is column-major, and reads C only if beta is not 0") {
    REQUIRE(run() == CUBLAS_STATUS_SUCCESS);
    CHECK(result.read() == floats{531, 642, 1062, 1284});
    on_a = CUBLAS_OP_T, lda = 3, beta = &one;
    REQUIRE(run() == CUBLAS_STATUS_SUCCESS);
    CHECK(result.read() == floats{531 + 321, 642 + 654, 1062 + 642, 1284 + 1308});
    CHECK(counted().cublas_calls == 2);
}

TEST_CASE_FIXTURE(gemm_call, "the results of a batch may interleave but not overlap") {
    m = 1, k = 1, batch = 2, stride_a = 1, stride_b = 1, stride_c = 1;
    REQUIRE(run() == CUBLAS_STATUS_SUCCESS);
    CHECK(result.read() == floats{1, 20, 2, 40});
    ldc = 1;
    CHECK(run() == CUBLAS_STATUS_INVALID_VALUE);
    CHECK(complained_of("overlaps"));
}

TEST_CASE_FIXTURE(gemm_call, "host factors are read at the call, and device factors in the stream's order") {
    const owned_stream stream(cudaStreamNonBlocking);
    const device_array<float> factors{5, 1};
    cudaDeviceSynchronize();
    cublasSetStream(handle, stream);
    float factor = 2;
    alpha = &factor;
    REQUIRE(run() == CUBLAS_STATUS_SUCCESS);
    factor = 3;
    CHECK(std::isnan(result.read()[0]));

    cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE);
    CHECK(run() == CUBLAS_STATUS_INVALID_VALUE);
    cudaMemcpyAsync(factors.data, &factor, sizeof(factor), cudaMemcpyHostToDevice, stream);
    alpha = factors.data, beta = factors.data + 1;
    REQUIRE(run() == CUBLAS_STATUS_SUCCESS);
    cudaStreamSynchronize(stream);
    CHECK(result.read()[0] == (2 + 3) * 531);
}

TEST_CASE_FIXTURE(gemm_call, "TF32 keeps 10 bits of the operands, and only on request") {
    const device_array<float> fine{1 + 0x1p-10F + 0x1p-12F};
    m = n = k = 1, a = fine.data;
    run();
    CHECK(result.read()[0] == 1 + 0x1p-10F + 0x1p-12F);
    computed = CUBLAS_COMPUTE_32F_FAST_TF32;
    run();
    CHECK(result.read()[0] == 1 + 0x1p-10F);
    computed = CUBLAS_COMPUTE_32F;
    cublasSetMathMode(handle, CUBLAS_TF32_TENSOR_OP_MATH);
    run();
    CHECK(result.read()[0] == 1 + 0x1p-10F);
}

TEST_CASE_FIXTURE(gemm_call, "partial sums are rounded to a half result unless that is disallowed") {
    const device_array<__half> terms{2048.0F, 1.0F, -2048.0F, 0.0F};
    const device_array<__half> ones(std::vector<__half>(4, 1.0F));
    const device_array<__half> sum(1);
    m = n = lda = 1, k = ldb = 4, a = terms.data, b = ones.data, c = sum.data, in = out = CUDA_R_16F;
    run();
    CHECK(float(sum.read()[0]) == 0);
    cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
    run();
    CHECK(float(sum.read()[0]) == 1);
}

TEST_CASE_FIXTURE(gemm_call, "the operation C conjugates") {
    using complex = std::complex<double>;
    const device_array<complex> values{complex(1, 2), complex(3, 4), complex()};
    const complex factors[] = {{0, 1}, {}};
    m = n = k = 1, a = values.data, b = values.data + 1, c = values.data + 2, alpha = factors, beta = factors + 1;
    on_a = CUBLAS_OP_C, in = out = CUDA_C_64F, computed = CUBLAS_COMPUTE_64F;
    REQUIRE(run() == CUBLAS_STATUS_SUCCESS);
    CHECK(values.read()[2] == complex(0, 1) * complex(1, -2) * complex(3, 4));
}

TEST_CASE_FIXTURE(gemm_call, "a product overwrites its workspace, which setting the stream drops") {
    const device_array<float> workspace(128);
    CHECK(cublasSetWorkspace(handle, workspace.data + 32, 256) == CUBLAS_STATUS_INVALID_VALUE);
    CHECK(cublasSetWorkspace(handle, workspace.data, 513) == CUBLAS_STATUS_INVALID_VALUE);
    REQUIRE(cublasSetWorkspace(handle, workspace.data, 512) == CUBLAS_STATUS_SUCCESS);
    reset_counters();
    run();
    CHECK(std::isnan(workspace.read()[0]));
    CHECK(counted().allocations == 0);
    cublasSetStream(handle, nullptr);
    run();
    CHECK(counted().allocations == 1);
}

TEST_CASE("cuBLAS refuses what its contract does not allow") {
    CHECK(gemm_refuses("leading dimension", [](gemm_call& call) { call.lda = 1; }));
    CHECK(gemm_refuses("leading dimension", [](gemm_call& call) { call.on_a = CUBLAS_OP_T; }));
    CHECK(gemm_refuses("not N, T or C", [](gemm_call& call) { call.on_a = CUBLAS_OP_CONJG, call.lda = 3; }));
    CHECK(gemm_refuses("negative", [](gemm_call& call) { call.n = -1; }));
    CHECK(gemm_refuses("no terms", [](gemm_call& call) { call.k = 0; }));
    CHECK(gemm_refuses("batch stride", [](gemm_call& call) { call.batch = 2; }));
    CHECK(gemm_refuses("past the end", [](gemm_call& call) { call.ldc = 3; }));
    CHECK(gemm_refuses("past the end", [](gemm_call& call) { call.ldb = std::int64_t{1} << 62; }));
    CHECK(gemm_refuses("not to live device memory", [](gemm_call& call) { call.b = &one; }));
    CHECK(gemm_refuses("not aligned", [](gemm_call& call) { call.c = static_cast<char*>(call.c) + 2; }));
    CHECK(gemm_refuses("overlaps", [](gemm_call& call) { call.c = call.left.data + 2; }));
    CHECK(gemm_refuses("not in host memory", [](gemm_call& call) { call.alpha = call.a; }));
    CHECK(gemm_refuses("types", [](gemm_call& call) { call.out = CUDA_R_16F; }));
    CHECK(gemm_refuses("types", [](gemm_call& call) { call.computed = CUBLAS_COMPUTE_64F; }));
    CHECK(gemm_refuses("types",
                       [](gemm_call& call) { call.in = CUDA_R_16BF, call.computed = CUBLAS_COMPUTE_32F_FAST_TF32; }));
}

/// relu(A * B + bias) for a 2x1 and a 1x2 matrix.
struct lt_call : fresh_device {
    lt_call() {
        cublasLtCreate(&handle);
        cublasLtMatmulPreferenceCreate(&preference);
        cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F);
        cublasLtMatrixLayoutCreate(&of_a, CUDA_R_32F, 2, 1, 2);
        cublasLtMatrixLayoutCreate(&of_b, CUDA_R_32F, 1, 2, 1);
        cublasLtMatrixLayoutCreate(&of_d, CUDA_R_32F, 2, 2, 2);
        set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_RELU_BIAS);
        set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias.data);
    }
    lt_call(const lt_call&) = delete;
    lt_call& operator=(const lt_call&) = delete;
    ~lt_call() {
        for (cublasLtMatrixLayout_t layout : {of_a, of_b, of_d}) cublasLtMatrixLayoutDestroy(layout);
        cublasLtMatmulDescDestroy(operation);
        cublasLtMatmulPreferenceDestroy(preference);
        cublasLtDestroy(handle);
    }

    template <class T> cublasStatus_t set(cublasLtMatmulDescAttributes_t attribute, T value) {
        return cublasLtMatmulDescSetAttribute(operation, attribute, static_cast<const void*>(&value), sizeof(T));
    }
    template <class T> cublasStatus_t set(cublasLtMatmulPreferenceAttributes_t attribute, T value) {
        return cublasLtMatmulPreferenceSetAttribute(preference, attribute, &value, sizeof(T));
    }
    int search() {
        int found = -1;
        cublasLtMatmulAlgoGetHeuristic(handle, operation, of_a, of_b, of_d, of_d, preference, 1, &best, &found);
        return found;
    }
    cublasStatus_t run(const float* a) const {
        return cublasLtMatmul(handle, operation, &one, a, of_a, right.data, of_b, &zero, result.data, of_d, result.data,
                              of_d, &best.algo, nullptr, 0, nullptr);
    }

    device_array<float> left{1, 2, not_a_number};
    device_array<float> right{10, -10};
    device_array<float> bias{100, 5, 0};
    device_array<float> result{floats(4, not_a_number)};
    cublasLtHandle_t handle = nullptr;
    cublasLtMatmulPreference_t preference = nullptr;
    cublasLtMatmulDesc_t operation = nullptr;
    cublasLtMatrixLayout_t of_a = nullptr, of_b = nullptr, of_d = nullptr;
    cublasLtMatmulHeuristicResult_t best{};
};

TEST_CASE_FIXTURE(lt_call, "the bias has an entry for each row, and relu comes after it") {
    REQUIRE(search() == 1);
    REQUIRE(run(left.data) == CUBLAS_STATUS_SUCCESS);
    CHECK(result.read() == floats{110, 25, 90, 0});
    CHECK(counted().lt_matmuls == 1);
    CHECK(counted().last_epilogue == CUBLASLT_EPILOGUE_RELU_BIAS);
}

TEST_CASE_FIXTURE(lt_call, "an algorithm needs what its preference promised, and its own problem") {
    const auto refuses = [&](std::string_view words, const float* a) {
        return run(a) != CUBLAS_STATUS_SUCCESS && complained_of(words);
    };
    REQUIRE(search() == 1);
    CHECK(refuses("less aligned than the preference", left.data + 1));
    set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias.data + 1);
    CHECK(refuses("the bias is less aligned", left.data));
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_RELU);
    CHECK(refuses("not found for this problem", left.data));
    CHECK(set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint32_t{1024}) == CUBLAS_STATUS_INVALID_VALUE);
    set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{1024});
    REQUIRE(search() == 1);
    CHECK(refuses("workspace is too small", left.data));
}

TEST_CASE_FIXTURE(lt_call, "switches make the heuristic find nothing, and relu drop NaN") {
    set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, std::uint32_t{4});
    REQUIRE(search() == 1);
    REQUIRE(run(left.data + 1) == CUBLAS_STATUS_SUCCESS);
    CHECK(std::isnan(result.read()[1]));
    const scoped_switches both({.lt_finds_no_algorithm = true, .lt_relu_zeroes_nan = true});
    REQUIRE(run(left.data + 1) == CUBLAS_STATUS_SUCCESS);
    CHECK(result.read()[1] == 0);
    CHECK(search() == 0);
}

} // namespace
