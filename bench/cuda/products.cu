// GEMM, batched GEMM and a dense layer, beside direct calls of cuBLAS and cuBLASLt.

#include "blas_peers.hpp"
#include "memlet_side.hpp"

#include <cmath>
#include <string>
#include <vector>

namespace bench::gpu {
namespace {

using namespace ml::indices;

constexpr auto gemm = ml::kernel([](auto c, auto a, auto b) { c = ml::matmul(a, b); });
constexpr auto batched_gemm = ml::kernel([](auto c, auto a, auto b) { c = ml::einsum<"bij,bjk->bik">(a, b); });
constexpr auto dense =
    ml::kernel([](auto y, auto x, auto w, auto bias) { y(i, j) = ml::relu(ml::sum(k, x(i, k) * w(k, j)) + bias(j)); });

struct precision {
    const char* name;
    cudaDataType_t type;
    cublasComputeType_t computed;
    double tolerance;

    bool is_tf32() const { return computed == CUBLAS_COMPUTE_32F_FAST_TF32; }
};

constexpr precision as_float{"float", CUDA_R_32F, CUBLAS_COMPUTE_32F, 1e-4};
constexpr precision as_tf32{"TF32", CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32, 1e-2};
constexpr precision as_half{"half", CUDA_R_16F, CUBLAS_COMPUTE_32F, 1e-2};
constexpr precision as_bfloat16{"bfloat16", CUDA_R_16BF, CUBLAS_COMPUTE_32F, 5e-2};

/// The matrices of a batch lie one under another.
template <class T> struct operands {
    operands(product_size size, precision numbers) : size(size), numbers(numbers) {}

    product_operands for_peer() { return {size, numbers.type, numbers.computed, a.data(), b.data(), c.data()}; }

    product_size size;
    precision numbers;
    ml::cuda::tensor<T, 2> a = random_array<T>(size.batch * size.m, size.k);
    ml::cuda::tensor<T, 2> b = random_array<T>(size.batch * size.k, size.n);
    ml::cuda::tensor<T, 2> c{size.batch * size.m, size.n};
    ml::cuda::tensor<T, 1> bias = random_array<T>(size.n);
};

/// `ours` has run.
template <class T> sides compared(operands<T>& data, const call& ours, const call& peer) {
    const auto result = data.c.to_host();
    require(cudaMemsetAsync(data.c.data(), 0xFF, data.c.size() * sizeof(T), stream()));
    peer();
    require_close(result, data.c.to_host(), data.numbers.tolerance, std::sqrt(data.size.k));
    return {timed(ours), timed(peer)};
}

template <class T> sides gemm_beside_cublas(product_size size, precision numbers) {
    const auto data = std::make_shared<operands<T>>(size, numbers);
    const call ours = started(data, gemm.on(on_stream(numbers.is_tf32())).prepare(data->c, data->a, data->b));
    return compared(*data, ours, gemm_on_cublas(data->for_peer()));
}

sides unprepared_gemm_beside_cublas(product_size size, precision numbers) {
    const auto data = std::make_shared<operands<float>>(size, numbers);
    const call ours = [data] { gemm.on(on_stream(data->numbers.is_tf32()))(data->c, data->a, data->b); };
    ours();
    return compared(*data, ours, gemm_on_cublas(data->for_peer()));
}

template <class T> sides batch_beside_cublas(product_size size, precision numbers) {
    const auto data = std::make_shared<operands<T>>(size, numbers);
    const auto batch = [&](ml::cuda::tensor<T, 2>& stacked) {
        return ml::cuda::view(stacked.data(), {size.batch, stacked.extent(0) / size.batch, stacked.extent(1)});
    };
    const auto placed = batched_gemm.on(on_stream(numbers.is_tf32()));
    const call ours = started(data, placed.prepare(batch(data->c), batch(data->a), batch(data->b)));
    return compared(*data, ours, gemm_on_cublas(data->for_peer()));
}

template <class T> sides dense_beside_cublaslt(product_size size, precision numbers) {
    const auto data = std::make_shared<operands<T>>(size, numbers);
    const auto placed = dense.on(on_stream(numbers.is_tf32()));
    const call ours = started(data, placed.prepare(data->c, data->a, data->b, data->bias));
    return compared(*data, ours, dense_on_cublaslt(data->for_peer(), data->bias.data()));
}

std::string text_of(product_size size) {
    return (size.batch > 1 ? std::to_string(size.batch) + " of " : "") + std::to_string(size.m) + " x " +
           std::to_string(size.n) + " x " + std::to_string(size.k);
}

} // namespace

void add_products(std::vector<comparison>& rows) {
    const auto add = [&](const std::string& work, const char* peer, auto prepare, product_size size, precision numbers,
                         double goal = 0.98) {
        rows.push_back(
            {work + ", " + text_of(size) + ", " + numbers.name, peer, goal, [=] { return prepare(size, numbers); }});
    };
    constexpr product_size small{1, 1024, 1024, 1024};
    constexpr product_size large{1, 4096, 4096, 4096};
    constexpr product_size layer{1, 8192, 4096, 1024};
    add("GEMM", "cuBLAS", gemm_beside_cublas<float>, small, as_float);
    add("GEMM, not prepared", "cuBLAS", unprepared_gemm_beside_cublas, small, as_float, 0);
    add("GEMM", "cuBLAS", gemm_beside_cublas<float>, large, as_float);
    add("GEMM", "cuBLAS", gemm_beside_cublas<float>, large, as_tf32);
    add("GEMM", "cuBLAS", gemm_beside_cublas<Eigen::half>, large, as_half);
    add("GEMM", "cuBLAS", gemm_beside_cublas<Eigen::bfloat16>, large, as_bfloat16);
    // cuBLAS adds these in one go, with a greater error.
    for (const product_size size : {product_size{1, 2048, 2048, 16384}, {1, 64, 64, 1 << 20}, {1, 2, 4096, 14336}})
        add("long GEMM", "cuBLAS", gemm_beside_cublas<float>, size, {"float", CUDA_R_32F, CUBLAS_COMPUTE_32F, 1e-3}, 0);
    add("batched GEMM", "cuBLAS", batch_beside_cublas<float>, {256, 256, 256, 256}, as_float);
    add("batched GEMM", "cuBLAS", batch_beside_cublas<Eigen::half>, {96, 1024, 1024, 64}, as_half);
    add("dense layer", "cuBLASLt", dense_beside_cublaslt<float>, layer, as_float);
    add("dense layer", "cuBLASLt", dense_beside_cublaslt<Eigen::half>, layer, as_half);
}

} // namespace bench::gpu
