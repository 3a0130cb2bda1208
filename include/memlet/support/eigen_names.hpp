#pragma once

// What memlet names of Eigen. Its headers take as long to compile as all of memlet's, so they are left to the programs
// that use its types.

#include <memlet/support/isa.hpp>

// Eigen's device code needs --expt-relaxed-constexpr, so without that flag it is taken as host code, unless the program
// has included it before.
#if defined(__NVCC__) && !defined(__CUDACC_RELAXED_CONSTEXPR__) && !defined(EIGEN_WORLD_VERSION) &&                    \
    !defined(EIGEN_NO_CUDA)
#define EIGEN_NO_CUDA
#endif

namespace Eigen {

struct half;
struct bfloat16;
template <class Derived> class DenseBase;
template <class Derived> class PlainObjectBase;

} // namespace Eigen

namespace memlet::detail {

// Eigen::DirectAccessBit and Eigen::RowMajor.
inline constexpr unsigned eigen_direct_access = 0x40;
inline constexpr int eigen_row_major = 1;

} // namespace memlet::detail
