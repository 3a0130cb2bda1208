#pragma once

// Views and tensors alone, for files that only pass arrays to kernels which are compiled elsewhere.

#include <memlet/support/hide_macros.inc>

#include <memlet/data/adapt.hpp>
#include <memlet/data/for_each.hpp>
#include <memlet/data/tensor.hpp>
#include <memlet/support/error.hpp>

#include <memlet/support/restore_macros.inc>
