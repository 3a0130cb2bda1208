#pragma once

// The largest templates that many tests use. shared_instances.cpp compiles them once, with this macro empty.

#include <memlet/host/conv.hpp>
#include <memlet/host/engine.hpp>

#if !defined(MEMLET_TEST_EXTERN)
#define MEMLET_TEST_EXTERN extern
#endif

namespace memlet::detail::host::inline MEMLET_ISA {

MEMLET_TEST_EXTERN template class engine::worker<engine::ring<float>>;
MEMLET_TEST_EXTERN template class engine::worker<engine::ring<double>>;
MEMLET_TEST_EXTERN template class engine::box_copy<std::int32_t>;
MEMLET_TEST_EXTERN template class engine::box_copy<std::int64_t>;
MEMLET_TEST_EXTERN template class conv::convolver<float>;

} // namespace memlet::detail::host::inline MEMLET_ISA
