#pragma once

// Eigen, without the dozens of warnings that nvcc gives for its device annotations.

#include <memlet/support/eigen_names.hpp>

#if defined(__NVCC__)
#pragma nv_diagnostic push
#pragma nv_diag_suppress 68, 20012
#endif

#include <Eigen/Core>

#if defined(__NVCC__)
#pragma nv_diagnostic pop
#endif

static_assert(Eigen::Dynamic == -1 && Eigen::DirectAccessBit == memlet::detail::eigen_direct_access &&
              int{Eigen::RowMajor} == memlet::detail::eigen_row_major);
