#pragma once

// The whole library for the host. .npy files are in <memlet/npy.hpp>.

#include <memlet/support/hide_macros.inc>

#include <memlet/arrays.hpp>
#include <memlet/kernel/kernel.hpp>
#include <memlet/kernel/rewrite.hpp>
#include <memlet/kernel/statement.hpp>
#include <memlet/lang/array_functions.hpp>
#include <memlet/lang/call.hpp>
#include <memlet/lang/control.hpp>
#include <memlet/lang/conv.hpp>
#include <memlet/lang/einsum.hpp>
#include <memlet/lang/functions.hpp>
#include <memlet/lang/indices.hpp>
#include <memlet/lang/pipeline.hpp>
#include <memlet/lang/reductions.hpp>
#include <memlet/lang/stream.hpp>
#include <memlet/lang/table.hpp>

#if defined(MEMLET_COMPILED) && !defined(__CUDACC__)
#include <memlet/compiled/instances.hpp>
#endif

#include <memlet/support/restore_macros.inc>
