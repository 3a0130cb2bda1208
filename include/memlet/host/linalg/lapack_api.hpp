#pragma once

// The entry points of OpenBLAS's LAPACK, under names of our own, as for its products.

#include <memlet/host/gemm/openblas_api.hpp>

#include <bit>
#include <complex>
#include <cstddef>
#include <cstdint>

#define MEMLET_QUOTED(text) #text
#define MEMLET_PREFIXED(prefix, name) MEMLET_QUOTED(prefix) #name "_"
#define MEMLET_FORTRAN(name) noexcept __asm__(MEMLET_PREFIXED(__USER_LABEL_PREFIX__, name))

namespace memlet::detail::host::inline MEMLET_ISA::lapack {

// It is built with 32-bit or 64-bit integers, and takes them by address. A wide one suits both builds.
static_assert(std::endian::native == std::endian::little);
using size = const std::int64_t&;
using status = std::int64_t&;
using letter = const char&;
using length = std::size_t; // Fortran passes that of each letter last

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define MEMLET_DECLARE_FACTORISATIONS(x, T, generate)                                                                  \
    void potrf(letter, size n, T* a, size lda, status, length = 1) MEMLET_FORTRAN(x##potrf);                           \
    void getrf(size m, size n, T* a, size lda, void* pivots, status) MEMLET_FORTRAN(x##getrf);                         \
    void trsv(letter, letter, letter, size n, const T* a, size lda, T* b, size step, length = 1, length = 1,           \
              length = 1) MEMLET_FORTRAN(x##trsv);                                                                     \
    void trsm(letter, letter, letter, letter, size m, size n, const T& alpha, const T* a, size lda, T* b, size ldb,    \
              length = 1, length = 1, length = 1, length = 1) MEMLET_FORTRAN(x##trsm);                                 \
    void geqrf(size m, size n, T* a, size lda, T* tau, T* work, size lwork, status) MEMLET_FORTRAN(x##geqrf);          \
    void orgqr(size m, size n, size k, T* a, size lda, const T* tau, T* work, size lwork, status)                      \
        MEMLET_FORTRAN(x##generate)

#define MEMLET_DECLARE_REAL(x, T)                                                                                      \
    MEMLET_DECLARE_FACTORISATIONS(x, T, orgqr);                                                                        \
    void syevd(letter, letter, size n, T* a, size lda, T* w, T* work, size lwork, std::int64_t* iwork, size liwork,    \
               status, length = 1, length = 1) MEMLET_FORTRAN(x##syevd);                                               \
    void gesdd(letter, size m, size n, T* a, size lda, T* s, T* u, size ldu, T* vt, size ldvt, T* work, size lwork,    \
               std::int64_t* iwork, status, length = 1) MEMLET_FORTRAN(x##gesdd);                                      \
    void gelsd(size m, size n, size k, T* a, size lda, T* b, size ldb, T* s, const T& rcond, status rank, T* work,     \
               size lwork, std::int64_t* iwork, status) MEMLET_FORTRAN(x##gelsd)

#define MEMLET_DECLARE_COMPLEX(x, T, Real)                                                                             \
    MEMLET_DECLARE_FACTORISATIONS(x, T, ungqr);                                                                        \
    void heevd(letter, letter, size n, T* a, size lda, Real* w, T* work, size lwork, Real* rwork, size lrwork,         \
               std::int64_t* iwork, size liwork, status, length = 1, length = 1) MEMLET_FORTRAN(x##heevd);             \
    void gesdd(letter, size m, size n, T* a, size lda, Real* s, T* u, size ldu, T* vt, size ldvt, T* work, size lwork, \
               Real* rwork, std::int64_t* iwork, status, length = 1) MEMLET_FORTRAN(x##gesdd);                         \
    void gelsd(size m, size n, size k, T* a, size lda, T* b, size ldb, Real* s, const Real& rcond, status rank,        \
               T* work, size lwork, Real* rwork, std::int64_t* iwork, status) MEMLET_FORTRAN(x##gelsd)
// NOLINTEND(bugprone-macro-parentheses)

MEMLET_DECLARE_REAL(s, float);
MEMLET_DECLARE_REAL(d, double);
MEMLET_DECLARE_COMPLEX(c, std::complex<float>, float);
MEMLET_DECLARE_COMPLEX(z, std::complex<double>, double);

} // namespace memlet::detail::host::inline MEMLET_ISA::lapack

#undef MEMLET_DECLARE_COMPLEX
#undef MEMLET_DECLARE_REAL
#undef MEMLET_DECLARE_FACTORISATIONS
#undef MEMLET_FORTRAN
#undef MEMLET_PREFIXED
#undef MEMLET_QUOTED
