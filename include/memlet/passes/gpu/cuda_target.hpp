#pragma once

// The target for a GPU, with the passes that only it has. `pipeline` says where they run.

#include <memlet/passes/gpu/attach_product_epilogues.hpp>
#include <memlet/passes/gpu/find_regions.hpp>
#include <memlet/passes/gpu/lift_attention.hpp>
#include <memlet/passes/gpu/place_barriers.hpp>
#include <memlet/passes/gpu/share_ordered_maps.hpp>
#include <memlet/passes/gpu/split_product_groups.hpp>
#include <memlet/passes/gpu/thread_columns.hpp>

#include <algorithm>
#include <string_view>

namespace memlet::detail::passes {

constexpr pass_function device_pass_named(std::string_view name) {
    if (name == "lift_attention") return lift_attention;
    if (name == "move_loops_inward") return move_loops_into_threads;
    if (name == "share_ordered_maps") return share_ordered_maps;
    if (name == "split_product_groups") return split_product_groups;
    if (name == "attach_product_epilogues") return attach_product_epilogues;
    if (name == "find_regions") return find_regions;
    if (name == "place_barriers") return place_barriers;
    return nullptr;
}

constexpr target_machine cuda_target() {
    target_machine machine = target_machine::cuda();
    machine.pass_named = device_pass_named;
#if defined(__CUDA_ARCH_LIST__)
    machine.has_tensor_cores = std::min({__CUDA_ARCH_LIST__}) >= 800;
#endif
    return machine;
}

} // namespace memlet::detail::passes
