#pragma once

// The largest templates that depend on no kernel. With MEMLET_COMPILED they are only declared here, and library.cpp
// compiles them once for a program.

#include <memlet/export/json/writer.hpp>
#include <memlet/host/conv/convolver.hpp>
#include <memlet/host/gemm/engine.hpp>
#include <memlet/host/gemm/libraries.hpp>
#include <memlet/host/profile/roofline.hpp>
#include <memlet/inspect/cost.hpp>
#include <memlet/inspect/describe.hpp>
#include <memlet/inspect/explain.hpp>
#include <memlet/inspect/graphviz.hpp>
#include <memlet/inspect/profile/maker.hpp>

#if defined(MEMLET_BUILDS_LIBRARY)
#define MEMLET_EXTERN
#else
#define MEMLET_EXTERN extern
#endif

namespace memlet::detail::host::inline MEMLET_ISA {

#if defined(MEMLET_HAS_OPENBLAS)
MEMLET_EXTERN template void gemm(const gemm_call<float>&, std::byte*, int, std::int64_t);
MEMLET_EXTERN template void gemm(const gemm_call<double>&, std::byte*, int, std::int64_t);
#endif
MEMLET_EXTERN template std::int64_t gemm_scratch_bytes(const gemm_call<float>&, std::int64_t);
MEMLET_EXTERN template std::int64_t gemm_scratch_bytes(const gemm_call<double>&, std::int64_t);
MEMLET_EXTERN template engine::layout engine::plan_for(const engine::shape&, engine::circumstances, int);
MEMLET_EXTERN template void engine::multiply<engine::ring<float>>(const engine::shape&, const engine::circumstances&,
                                                                  const engine::operands<float>&, std::byte*, int);
MEMLET_EXTERN template void engine::multiply<engine::ring<double>>(const engine::shape&, const engine::circumstances&,
                                                                   const engine::operands<double>&, std::byte*, int);
MEMLET_EXTERN template void engine::multiply_batch(engine::box_product<engine::ring<float>>, const engine::axis&);
MEMLET_EXTERN template void engine::multiply_batch(engine::box_product<engine::ring<double>>, const engine::axis&);
MEMLET_EXTERN template class engine::worker<engine::ring<float>>;
MEMLET_EXTERN template class engine::worker<engine::ring<double>>;
MEMLET_EXTERN template class engine::box_copy<std::int32_t>;
MEMLET_EXTERN template class engine::box_copy<std::int64_t>;
MEMLET_EXTERN template class conv::convolver<float>;
MEMLET_EXTERN template roofline roofline_of<float, double>(int);

} // namespace memlet::detail::host::inline MEMLET_ISA

namespace memlet::detail {

MEMLET_EXTERN template subject describe(graph, const given_names&, const std::int64_t*, std::span<const pass_label>);
MEMLET_EXTERN template std::string plan_text(const subject&, abbreviations);
MEMLET_EXTERN template std::string explain(const subject&);
MEMLET_EXTERN template std::string graphviz(const subject&);
MEMLET_EXTERN template std::string json::write(const subject&);
MEMLET_EXTERN template kernel_cost cost_of_call(subject, const strided_data*, std::int64_t);
MEMLET_EXTERN template class profile_maker<subject>;
MEMLET_EXTERN template std::string profile_table(const kernel_profile&);

} // namespace memlet::detail

#undef MEMLET_EXTERN
