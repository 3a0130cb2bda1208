#pragma once

// C = alpha * A * B + beta * C on cuBLAS. An operand that it cannot take as it lies goes through a packed copy.

#include <memlet/cuda/blas/handle.hpp>
#include <memlet/cuda/blas/partial_sums.hpp>
#include <memlet/cuda/blas/shape.hpp>
#include <memlet/cuda/device/copy.hpp>

#include <cublas_v2.h>

#include <algorithm>
#include <cstdint>
#include <utility>

namespace memlet::detail::cuda::blas {

/// A sum in `float` is rounded at each term, so a longer one than this goes in pieces.
inline constexpr std::int64_t most_float_terms = 1 << 12;

/// It may be longer where a half type or TF32 rounds more in any case.
inline std::int64_t most_terms_at_once(dtype result, const context& call) {
    if (ops::real_part(result) == dtype::float64) return INT64_MAX;
    return result < dtype::float32 || call.allows_tf32 ? 8 * most_float_terms : most_float_terms;
}

/// cuBLAS reads a complex number as a whole.
template <class T> struct alignas(16) factor_values {
    T alpha, beta, one, zero;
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
        has_terms ? all_.choose_batch() : all_.drop_terms();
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

    /// One call of cuBLAS.
    struct product {
        const In* inputs[2];
        T* result;
        matrices stored[3];
        std::int64_t count, terms;
        const T* beta;
    };

    void multiply_into(T* result) {
        if (all_.matrices_of(c)->is_transposed) all_.transpose(), std::swap(inputs_[a], inputs_[b]);
        const product whole{
            {inputs_[a], inputs_[b]}, result,        {*all_.matrices_of(a), *all_.matrices_of(b), *all_.matrices_of(c)},
            all_.count(batch),        all_.count(k), &scales_.values->beta};
        const std::int64_t most = most_terms_at_once(dtype_of<T>, call_);
        if constexpr (ops::real_part(dtype_of<T>) == dtype::float32) {
            constexpr std::int64_t side = 64;
            const std::int64_t tiles = parts_of(all_.count(m), side) * parts_of(all_.count(n), side);
            if (whole.terms > most && tiles < call_.gpu.multiprocessors && whole.count < parts_of(whole.terms, most)) {
                for (std::int64_t at = 0; at < whole.count; ++at)
                    multiply_pieces_at_once(one_of(whole, at), tiles, most);
                return;
            }
        }
        // Operands with many results leave no memory for so many pieces that their total would lose much.
        for (std::int64_t done = 0; done < whole.terms; done += std::min(most, whole.terms)) {
            product piece = piece_of(whole, done, std::min(most, whole.terms - done));
            if (done > 0) piece.beta = &scales_.values->one;
            multiply(piece);
        }
    }

    /// The pieces are a batch, which also gives work to the whole device.
    void multiply_pieces_at_once(const product& whole, std::int64_t tiles, std::int64_t most) {
        constexpr std::int64_t least = 256;
        const std::int64_t wanted = parts_of(4 * std::int64_t{call_.gpu.multiprocessors}, tiles);
        const std::int64_t length = std::clamp(whole.terms / wanted / least * least, least, most);
        const std::int64_t pieces = (whole.terms - 1) / length;
        const std::int64_t rows = all_.count(m), columns = all_.count(n);
        multiply(piece_of(whole, pieces * length, whole.terms - (pieces * length)));

        product rest = piece_of(whole, 0, length);
        rest.count = pieces, rest.beta = &scales_.values->zero;
        for (const operand which : {a, b}) rest.stored[which].batch_stride = length * all_.stride(which, k);
        rest.stored[c] = {false, rows, rows * columns};
        rest.result =
            reinterpret_cast<T*>(call_.room(use::partial_sums, pieces * rows * columns * std::int64_t{sizeof(T)}));
        multiply(rest);
        add_partial_sums(call_, rest.result, pieces, rows, columns, whole.result, whole.stored[c].leading);
    }

    static product one_of(product all, std::int64_t at) {
        for (const operand which : {a, b}) all.inputs[which] += at * all.stored[which].batch_stride;
        all.result += at * all.stored[c].batch_stride;
        all.count = 1;
        return all;
    }

    product piece_of(product whole, std::int64_t first, std::int64_t terms) const {
        for (const operand which : {a, b}) whole.inputs[which] += first * all_.stride(which, k);
        whole.terms = terms;
        return whole;
    }

    void multiply(const product& one) const {
        cublasHandle_t handle = handle_of(call_);
        if (call_.only_prepares) return;
        require(
            cublasSetPointerMode(handle, scales_.are_on_device ? CUBLAS_POINTER_MODE_DEVICE : CUBLAS_POINTER_MODE_HOST),
            "be told where its factors are");
        const auto& [of_a, of_b, of_c] = one.stored;
        const cublasOperation_t on_a = of_a.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
        const cublasOperation_t on_b = of_b.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
        const cudaDataType_t in = data_type_of(dtype_of<In>);
        const cudaDataType_t out = data_type_of(dtype_of<T>);
        const cublasComputeType_t computed = compute_type_for(dtype_of<In>, call_);
        const T* const alpha = &scales_.values->alpha;
        require(one.count == 1
                    ? cublasGemmEx_64(handle, on_a, on_b, all_.count(m), all_.count(n), one.terms, alpha, one.inputs[a],
                                      in, of_a.leading, one.inputs[b], in, of_b.leading, one.beta, one.result, out,
                                      of_c.leading, computed, CUBLAS_GEMM_DEFAULT)
                    : cublasGemmStridedBatchedEx_64(
                          handle, on_a, on_b, all_.count(m), all_.count(n), one.terms, alpha, one.inputs[a], in,
                          of_a.leading, of_a.batch_stride, one.inputs[b], in, of_b.leading, of_b.batch_stride, one.beta,
                          one.result, out, of_c.leading, of_c.batch_stride, one.count, computed, CUBLAS_GEMM_DEFAULT),
                "multiply matrices");
    }

    context& call_;
    shape all_;
    const In* inputs_[2];
    T* result_;
    factors<T> scales_;
};

} // namespace memlet::detail::cuda::blas
