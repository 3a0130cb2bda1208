#pragma once

// The entry points of OpenBLAS, under names of our own. cblas.h would put `bfloat16`, `blasint` and several macros into
// the user's global scope; declared this way, they neither leak nor clash with a cblas.h that the user includes.

#include <memlet/support/isa.hpp>

#include <complex>
#include <cstdint>

#define MEMLET_QUOTED(text) #text
#define MEMLET_PREFIXED(prefix, name) MEMLET_QUOTED(prefix) #name
#define MEMLET_C_SYMBOL(name) __asm__(MEMLET_PREFIXED(__USER_LABEL_PREFIX__, name))

namespace memlet::detail::host::inline MEMLET_ISA::openblas {

// OpenBLAS is built with 32-bit or 64-bit sizes. Each argument has a whole register or stack slot, so a 32-bit value
// passed at full width suits both builds. Only Apple's ABI packs its stack.
#if defined(__APPLE__)
using size = int;
#else
using size = std::intptr_t;
#endif

enum class order : unsigned { by_columns = 102 };
enum class expr : unsigned { plain = 111, transposed = 112 };
enum class triangle : unsigned { upper = 121, lower = 122 };
enum class build : int { serial, pthreads, openmp };

// `Factor` is how alpha and beta are passed.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define MEMLET_DECLARE_PRODUCTS(letter, T, Factor)                                                                     \
    void gemm(order, expr, expr, size m, size n, size k, Factor alpha, const T* a, size lda, const T* b, size ldb,     \
              Factor beta, T* c, size ldc) noexcept MEMLET_C_SYMBOL(cblas_##letter##gemm);                             \
    void syrk(order, triangle, expr, size n, size k, Factor alpha, const T* a, size lda, Factor beta, T* c,            \
              size ldc) noexcept MEMLET_C_SYMBOL(cblas_##letter##syrk);                                                \
    void gemv(order, expr, size m, size n, Factor alpha, const T* a, size lda, const T* x, size incx, Factor beta,     \
              T* y, size incy) noexcept MEMLET_C_SYMBOL(cblas_##letter##gemv)

// NOLINTEND(bugprone-macro-parentheses)

MEMLET_DECLARE_PRODUCTS(s, float, float);
MEMLET_DECLARE_PRODUCTS(d, double, double);
MEMLET_DECLARE_PRODUCTS(c, std::complex<float>, const std::complex<float>&);
MEMLET_DECLARE_PRODUCTS(z, std::complex<double>, const std::complex<double>&);

/// Known only at run time: Debian's three builds share one library name.
build loaded_build() noexcept MEMLET_C_SYMBOL(openblas_get_parallel);
const char* configuration() noexcept MEMLET_C_SYMBOL(openblas_get_config);
int pool_threads() noexcept MEMLET_C_SYMBOL(openblas_get_num_threads);
void set_pool_threads(int count) noexcept MEMLET_C_SYMBOL(openblas_set_num_threads);

#if !defined(_OPENMP)
// The OpenMP build of OpenBLAS brings a runtime along even when we are compiled without one.
__attribute__((weak)) int borrowed_max_threads() noexcept MEMLET_C_SYMBOL(omp_get_max_threads);
__attribute__((weak)) void borrowed_set_num_threads(int count) noexcept MEMLET_C_SYMBOL(omp_set_num_threads);
#endif

} // namespace memlet::detail::host::inline MEMLET_ISA::openblas

#undef MEMLET_DECLARE_PRODUCTS
#undef MEMLET_C_SYMBOL
#undef MEMLET_PREFIXED
#undef MEMLET_QUOTED
