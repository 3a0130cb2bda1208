#pragma once

// What memlet names of Eigen. Its headers take as long to compile as all of memlet's, so they are left to the programs
// that use its types.

#include <memlet/support/isa.hpp>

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
