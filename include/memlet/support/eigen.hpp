#pragma once

// Eigen, without the dozens of warnings that nvcc gives for the device annotations in version 3.4.

#if defined(__NVCC__)
#pragma nv_diagnostic push
#pragma nv_diag_suppress 20011, 20012, 20013, 20014, 20015
#endif

#include <Eigen/Core>

#if defined(__NVCC__)
#pragma nv_diagnostic pop
#endif
