#include "product.hpp"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <bit>
#include <cmath>
#include <type_traits>
#include <vector>

namespace memlet::testing::emulation {
namespace {

template <class T> T& as(const void* address) { return *static_cast<T*>(const_cast<void*>(address)); }

void store(cudaDataType type, void* address, number value) {
    switch (type) {
    case CUDA_R_16F: as<__half>(address) = __float2half(static_cast<float>(value.real())); break;
    case CUDA_R_16BF: as<__nv_bfloat16>(address) = __float2bfloat16(static_cast<float>(value.real())); break;
    case CUDA_R_32F: as<float>(address) = static_cast<float>(value.real()); break;
    case CUDA_R_64F: as<double>(address) = value.real(); break;
    case CUDA_C_32F: as<std::complex<float>>(address) = value; break;
    default: as<number>(address) = value;
    }
}

template <class T> T narrowed(number value) {
    if constexpr (std::is_floating_point_v<T>)
        return static_cast<T>(value.real());
    else
        return T(value);
}

number rounded_to(cudaDataType type, number value) {
    alignas(number) std::byte stored[sizeof(number)];
    store(type, stored, value);
    return load(type, stored);
}

/// Keeps 10 of a float's 23 bits of mantissa.
double rounded_to_tf32(double value) {
    if (!std::isfinite(value)) return value;
    return std::bit_cast<float>((std::bit_cast<std::uint32_t>(static_cast<float>(value)) + 0x1000U) & ~0x1FFFU);
}

/// The rows of op(A) or the columns of op(B), one after another.
template <class T> std::vector<T> lines_of(const product& given, bool of_a, std::int64_t matrix) {
    const matrices& stored = of_a ? given.a : given.b;
    const cublasOperation_t operation = of_a ? given.on_a : given.on_b;
    const bool lines_are_rows = of_a == (operation == CUBLAS_OP_N);
    std::vector<T> lines(static_cast<std::size_t>(stored.rows * stored.columns));
    for (std::int64_t column = 0; column < stored.columns; ++column) {
        for (std::int64_t row = 0; row < stored.rows; ++row) {
            number value = load(stored.type, stored.at(matrix, row, column));
            if (operation == CUBLAS_OP_C) value = std::conj(value);
            if (given.computed == CUBLAS_COMPUTE_32F_FAST_TF32)
                value = {rounded_to_tf32(value.real()), rounded_to_tf32(value.imag())};
            lines[lines_are_rows ? row * stored.columns + column : column * stored.rows + row] = narrowed<T>(value);
        }
    }
    return lines;
}

/// In two halves, as an algorithm that splits the terms may sum them.
template <class T> T dot(const product& given, const T* left, const T* right) {
    const auto partial_sum = [&](std::int64_t first, std::int64_t last) {
        T sum{};
        for (std::int64_t i = first; i < last; ++i) sum += left[i] * right[i];
        return given.may_round_partial_sums ? narrowed<T>(rounded_to(given.d.type, sum)) : sum;
    };
    return partial_sum(0, given.terms() / 2) + partial_sum(given.terms() / 2, given.terms());
}

double relu(double value) { return value < 0 || (settings.lt_relu_zeroes_nan && std::isnan(value)) ? 0 : value; }

template <class T> void compute_in(const product& given, number alpha, number beta) {
    const matrices& d = given.d;
    for (std::int64_t matrix = 0; matrix < d.count; ++matrix) {
        const std::vector<T> rows = lines_of<T>(given, true, matrix);
        const std::vector<T> columns = lines_of<T>(given, false, matrix);
        for (std::int64_t j = 0; j < d.columns; ++j) {
            for (std::int64_t i = 0; i < d.rows; ++i) {
                T value = narrowed<T>(alpha) * dot(given, &rows[i * given.terms()], &columns[j * given.terms()]);
                if (beta != 0.0) value += narrowed<T>(beta) * narrowed<T>(load(d.type, given.c.at(matrix, i, j)));
                if (given.has_bias) value += narrowed<T>(load(d.type, given.bias_vector().at(0, i, 0)));
                store(d.type, d.at(matrix, i, j), given.has_relu ? relu(std::real(value)) : number(value));
            }
        }
    }
}

} // namespace

std::size_t size_of(cudaDataType type) {
    switch (type) {
    case CUDA_R_16F:
    case CUDA_R_16BF: return 2;
    case CUDA_R_32F: return 4;
    case CUDA_R_64F:
    case CUDA_C_32F: return 8;
    case CUDA_C_64F: return 16;
    default: throw refusal{cudaErrorInvalidValue, "the stand-in lacks this type", CUBLAS_STATUS_NOT_SUPPORTED};
    }
}

number load(cudaDataType type, const void* address) {
    switch (type) {
    case CUDA_R_16F: return __half2float(as<__half>(address));
    case CUDA_R_16BF: return __bfloat162float(as<__nv_bfloat16>(address));
    case CUDA_R_32F: return as<float>(address);
    case CUDA_R_64F: return as<double>(address);
    case CUDA_C_32F: return as<std::complex<float>>(address);
    default: return as<number>(address);
    }
}

void compute(const product& given, number alpha, number beta) {
    switch (given.scale_type()) {
    case CUDA_R_32F: return compute_in<float>(given, alpha, beta);
    case CUDA_R_64F: return compute_in<double>(given, alpha, beta);
    case CUDA_C_32F: return compute_in<std::complex<float>>(given, alpha, beta);
    default: return compute_in<number>(given, alpha, beta);
    }
}

} // namespace memlet::testing::emulation
