#pragma once

// C = alpha * A * B + beta * C on cuBLAS. An operand that it cannot take as it lies goes through a packed copy.

#include <memlet/cuda/blas/handle.hpp>
#include <memlet/cuda/blas/shape.hpp>
#include <memlet/cuda/device/copy.hpp>

#include <cublas_v2.h>

#include <algorithm>
#include <cstdint>
#include <utility>

namespace memlet::detail::cuda::blas {

/// Longer sums of floats go in pieces, so that a large total still counts small terms.
inline constexpr std::int64_t most_float_terms = 1 << 16;

/// cuBLAS reads a complex number as a whole.
template <class T> struct alignas(16) factor_values {
    T alpha, beta, one;
};

template <class T> struct factors {
    const factor_values<T>* values;
    bool are_on_device;
    bool reads_c; // false if beta is known to be 0
};

template <class In, class T> class multiplication {
public:
    /// With no terms, A and B may be null.
    multiplication(context& call, const shape& given, const In* left, const In* right, T* result, factors<T> scales)
        : call_(call), all_(given), inputs_{left, right}, result_(result), scales_(scales) {}

    void run() {
        const bool has_terms = all_.count(k) > 0;
        // cuBLAS promises nothing for k = 0, so it gets one term of zeros.
        if (!has_terms) all_.drop_terms();
        for (const operand which : {a, b}) {
            if (has_terms && can_take(which, inputs_[which])) continue;
            const shape::packing packed = all_.pack(which);
            In* const copy = room_for<In>(which, packed);
            if (has_terms)
                copy_on_device(call_, inputs_[which], copy, packed.axes);
            else if (!call_.only_prepares)
                cuda::require(
                    cudaMemsetAsync(copy, 0, static_cast<std::size_t>(packed.elements) * sizeof(In), call_.stream),
                    "clear device memory");
            inputs_[which] = copy;
        }
        if (can_take(c, result_)) return multiply_into(result_);
        shape::packing packed = all_.pack(c);
        T* const copy = room_for<T>(c, packed);
        if (scales_.reads_c) copy_on_device<T>(call_, result_, copy, packed.axes);
        multiply_into(copy);
        for (copied_axis& axis : packed.axes) std::swap(axis.from, axis.to);
        copy_on_device<T>(call_, copy, result_, packed.axes);
    }

private:
    template <class Element> bool can_take(operand which, const Element* data) const {
        return all_.matrices_of(which) && reinterpret_cast<std::uintptr_t>(data) % sizeof(Element) == 0;
    }

    template <class Element> Element* room_for(operand which, const shape::packing& packed) const {
        return reinterpret_cast<Element*>(
            call_.room(use::operands, packed.elements * std::int64_t{sizeof(Element)}, which));
    }

    void multiply_into(T* result) {
        if (all_.matrices_of(c)->is_transposed) all_.transpose(), std::swap(inputs_[a], inputs_[b]);
        cublasHandle_t handle = handle_of(call_);
        if (call_.only_prepares) return;
        require(
            cublasSetPointerMode(handle, scales_.are_on_device ? CUBLAS_POINTER_MODE_DEVICE : CUBLAS_POINTER_MODE_HOST),
            "be told where its factors are");
        const std::int64_t terms = all_.count(k);
        const std::int64_t piece = ops::real_part(dtype_of<T>) == dtype::float32 ? most_float_terms : terms;
        for (std::int64_t done = 0; done < terms; done += piece)
            multiply_piece(handle, inputs_[a] + (done * all_.stride(a, k)), inputs_[b] + (done * all_.stride(b, k)),
                           result, std::min(piece, terms - done),
                           done == 0 ? &scales_.values->beta : &scales_.values->one);
    }

    void multiply_piece(cublasHandle_t handle, const In* left, const In* right, T* result, std::int64_t terms,
                        const T* beta) const {
        const matrices of_a = *all_.matrices_of(a);
        const matrices of_b = *all_.matrices_of(b);
        const matrices of_c = *all_.matrices_of(c);
        const cublasOperation_t on_a = of_a.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
        const cublasOperation_t on_b = of_b.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
        const cudaDataType_t in = data_type_of(dtype_of<In>);
        const cudaDataType_t out = data_type_of(dtype_of<T>);
        const cublasComputeType_t computed = compute_type_for(dtype_of<In>, call_);
        const T* const alpha = &scales_.values->alpha;
        require(all_.count(batch) == 1
                    ? cublasGemmEx_64(handle, on_a, on_b, all_.count(m), all_.count(n), terms, alpha, left, in,
                                      of_a.leading, right, in, of_b.leading, beta, result, out, of_c.leading, computed,
                                      CUBLAS_GEMM_DEFAULT)
                    : cublasGemmStridedBatchedEx_64(
                          handle, on_a, on_b, all_.count(m), all_.count(n), terms, alpha, left, in, of_a.leading,
                          of_a.batch_stride, right, in, of_b.leading, of_b.batch_stride, beta, result, out,
                          of_c.leading, of_c.batch_stride, all_.count(batch), computed, CUBLAS_GEMM_DEFAULT),
                "multiply matrices");
    }

    context& call_;
    shape all_;
    const In* inputs_[2];
    T* result_;
    factors<T> scales_;
};

} // namespace memlet::detail::cuda::blas
