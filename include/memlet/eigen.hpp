#pragma once

// Eigen's matrix products, for ml::expansion<"eigen">. Eigen's arrays are arguments without this header.

#include <memlet/support/hide_macros.inc>

#include <memlet/host/gemm/eigen.hpp>
#include <memlet/memlet.hpp>

#include <memlet/support/restore_macros.inc>
