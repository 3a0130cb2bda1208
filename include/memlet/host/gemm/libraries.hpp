#pragma once

// Matrix products in float, double and their complex forms, from any strides: on OpenBLAS or on Eigen's kernels.

#include <memlet/host/gemm/call.hpp>
#include <memlet/host/gemm/panels.hpp>
#include <memlet/host/gemm/triangles.hpp>

#if defined(MEMLET_HAS_OPENBLAS)
#include <memlet/host/gemm/openblas.hpp>
#endif

#include <cstddef>
#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA {

namespace products {
struct on_eigen; // in <memlet/eigen.hpp>
}

#if defined(MEMLET_HAS_OPENBLAS)
using installed_blas = products::on_openblas;
#else
using installed_blas = void;
#endif

/// The largest extent or stride that goes to BLAS. It counts in 32 bits, and adds two extents to size a buffer.
inline constexpr std::int64_t blas_size_limit = (std::int64_t{1} << 30) - 4096;

/// Depends on no address or value. It is 0 for dense operands with no scale, and never more than 28 MiB.
template <class T> std::int64_t gemm_scratch_bytes(const gemm_call<T>& call, std::int64_t limit = blas_size_limit) {
    if (call.m == 0 || call.n == 0 || call.k == 0 || !products::obstacles_of(call, limit).any()) return 0;
    return products::plan_panels(call, limit).bytes;
}

/// `scratch` is 64-byte aligned and holds `gemm_scratch_bytes`. `threads` is 1 inside a parallel region.
template <class T, class Backend = installed_blas>
void gemm(const gemm_call<T>& call, std::byte* scratch, int threads, std::int64_t limit = blas_size_limit) {
    // In multiply-adds. OpenBLAS would start threads for half as many, and lose by it.
    constexpr double least_threaded_product = 1 << 19;
    if (call.m == 0 || call.n == 0) return;
    if (static_cast<double>(call.m) * static_cast<double>(call.n) * static_cast<double>(call.k) <
        least_threaded_product)
        threads = 1;
    if (call.k == 0 || call.alpha == T{0})
        products::scale_output(call);
    else if (products::obstacles_of(call, limit).any())
        products::multiply_in_panels<Backend>(call, scratch, threads, limit);
    else if (!products::multiply_by_triangle<Backend>(call, threads))
        Backend::multiply(call, threads);
}

} // namespace memlet::detail::host::inline MEMLET_ISA
