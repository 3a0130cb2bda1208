#pragma once

// Eigen, without the dozens of warnings that nvcc gives for its device annotations. Its device code needs
// --expt-relaxed-constexpr, so without that flag it is taken as host code, unless the program has included it before.

#if defined(__NVCC__)
#if !defined(__CUDACC_RELAXED_CONSTEXPR__) && !defined(EIGEN_WORLD_VERSION) && !defined(EIGEN_NO_CUDA)
#define EIGEN_NO_CUDA
#endif
#pragma nv_diagnostic push
#pragma nv_diag_suppress 68, 20012
#endif

#include <Eigen/Core>

#if defined(__NVCC__)
#pragma nv_diagnostic pop
#endif

#include <memlet/support/eigen_names.hpp>

static_assert(Eigen::Dynamic == -1 && Eigen::DirectAccessBit == memlet::detail::eigen_direct_access &&
              int{Eigen::RowMajor} == memlet::detail::eigen_row_major);
