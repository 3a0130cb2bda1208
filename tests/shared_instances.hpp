#pragma once

// The largest templates that many tests use. shared_instances.cpp compiles them once, with this macro empty.

#include <memlet/host/conv.hpp>
#include <memlet/host/engine.hpp>
#include <memlet/host/roofline.hpp>
#include <memlet/inspect/cost.hpp>
#include <memlet/inspect/describe.hpp>
#include <memlet/inspect/explain.hpp>
#include <memlet/inspect/graphviz.hpp>
#include <memlet/inspect/json/writer.hpp>
#include <memlet/inspect/profile/maker.hpp>

#if !defined(MEMLET_TEST_EXTERN)
#define MEMLET_TEST_EXTERN extern
#endif

namespace memlet::detail::host::inline MEMLET_ISA {

MEMLET_TEST_EXTERN template class engine::worker<engine::ring<float>>;
MEMLET_TEST_EXTERN template class engine::worker<engine::ring<double>>;
MEMLET_TEST_EXTERN template class engine::box_copy<std::int32_t>;
MEMLET_TEST_EXTERN template class engine::box_copy<std::int64_t>;
MEMLET_TEST_EXTERN template class conv::convolver<float>;
MEMLET_TEST_EXTERN template roofline roofline_of<float, double>(int);

} // namespace memlet::detail::host::inline MEMLET_ISA

namespace memlet::detail {

MEMLET_TEST_EXTERN template subject describe(graph, const given_names&, const std::int64_t*,
                                             std::span<const pass_label>);
MEMLET_TEST_EXTERN template std::string plan_text(const subject&);
MEMLET_TEST_EXTERN template std::string explain(const subject&);
MEMLET_TEST_EXTERN template std::string graphviz(const subject&);
MEMLET_TEST_EXTERN template std::string json::write(const subject&);
MEMLET_TEST_EXTERN template kernel_cost cost_of_call(subject, const strided_data*, std::int64_t);
MEMLET_TEST_EXTERN template class profile_maker<subject>;
MEMLET_TEST_EXTERN template std::string profile_table(const kernel_profile&);

} // namespace memlet::detail
