#pragma once

// Runs a plan on the host, given a frame whose arguments and results are bound and checked.

#include <memlet/host/gemm_node.hpp>
#include <memlet/host/group.hpp>
#include <memlet/host/map.hpp>
#include <memlet/runtime/aliasing.hpp>
#include <memlet/runtime/workspace.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace memlet::detail::host::inline MEMLET_ISA {

/// A type of this instruction set's own, so that functions instantiated with it are never merged with another's.
struct executor {
    template <class Plan> MEMLET_INLINE static void run(typename Plan::frame& frame, const char* noun) {
        if (runtime::may_overlap(typename Plan::arguments{}, typename Plan::hazards{}, frame)) [[unlikely]]
            return run_overlapping<Plan>(frame, noun);
        if constexpr (are_tiny(typename Plan::nodes{}))
            run_nodes<Plan>(frame, typename Plan::nodes{});
        else
            run_out_of_line<Plan>(frame);
    }

private:
    template <class... Nodes> static constexpr bool are_tiny(plan::types<Nodes...>) {
        return (node_runner<Nodes>::is_tiny && ...);
    }

    /// Takes the frame by value, so that on the usual path it can stay in registers.
    template <class Plan> MEMLET_NOINLINE static void run_overlapping(typename Plan::frame frame, const char* noun) {
        heap_storage<std::byte> copies[std::extent_v<decltype(frame.scalars)>];
        runtime::resolve_overlap(typename Plan::arguments{}, typename Plan::hazards{}, frame, copies, noun);
        run_out_of_line<Plan>(frame);
    }

    template <class Plan> MEMLET_NOINLINE static void run_out_of_line(typename Plan::frame& frame) {
        run_nodes<Plan>(frame, typename Plan::nodes{});
    }

    template <class Plan, class... Nodes>
    MEMLET_INLINE static void run_nodes(typename Plan::frame& frame, plan::types<Nodes...> nodes) {
        [[maybe_unused]] const int threads = are_tiny(nodes) ? 1 : available_threads();
        const runtime::transient_layout<typename Plan::transients> transients(frame);
        checked_arithmetic arithmetic;
        const std::int64_t bytes = arithmetic.add(
            transients.bytes(), std::max({std::int64_t{0}, node_runner<Nodes>::scratch_bytes(frame, threads)...}));
        if (arithmetic.overflowed) runtime::refuse_overflow();
        runtime::workspace memory(bytes);
        transients.place(frame, memory.data());
        [[maybe_unused]] const bool done[] = {
            true, (node_runner<Nodes>::run(frame, memory.data() + transients.bytes(), threads), true)...};
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
