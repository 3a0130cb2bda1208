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
#include <cstring>
#include <type_traits>

namespace memlet::detail::host::inline MEMLET_ISA {

/// A type of this instruction set's own, so that functions instantiated with it are never merged with another's.
struct executor {
    template <class Plan> MEMLET_INLINE static void run(typename Plan::frame& frame, const char* noun) {
        using nodes = typename Plan::nodes;
        using hazards = std::conditional_t<reads_all_first(nodes{}), plan::types<>, typename Plan::hazards>;
        if (runtime::may_overlap(typename Plan::arguments{}, hazards{}, frame)) [[unlikely]] {
            // A copy, so that on the usual path the frame can stay in registers.
            typename Plan::frame copy;
            copy_bound_parts(copy, frame, typename Plan::arguments{}, typename Plan::results{});
            return run_overlapping<Plan>(copy, noun);
        }
        if constexpr (are_tiny(nodes{}) || nodes::size == 1)
            run_nodes<Plan>(frame, nodes{});
        else
            run_out_of_line<Plan>(frame);
    }

private:
    template <class... Nodes> static constexpr bool are_tiny(plan::types<Nodes...>) {
        return std::min({true, node_runner<Nodes>::is_tiny...});
    }

    template <class... Nodes> static constexpr bool reads_all_first(plan::types<Nodes...>) { return false; }
    template <class... Parts> static constexpr bool reads_all_first(plan::types<plan::map<Parts...>>) {
        return fits_in_registers<plan::map<Parts...>>();
    }

    template <class Frame, class... Arguments, class... Results>
    MEMLET_INLINE static void copy_bound_parts(Frame& to, const Frame& from, plan::types<Arguments...>,
                                               plan::types<Results...>) {
        [[maybe_unused]] const auto copy_array = [&]<class Array>(Array) MEMLET_INLINE_LAMBDA {
            to.arrays[Array::id].data = from.arrays[Array::id].data;
            for (int axis = 0; axis < Array::rank; ++axis) {
                to.arrays[Array::id].extents[axis] = from.arrays[Array::id].extents[axis];
                to.arrays[Array::id].strides[axis] = from.arrays[Array::id].strides[axis];
            }
        };
        (copy_array(Arguments{}), ...);
        (copy_array(Results{}), ...);
        std::memcpy(to.scalars, from.scalars, sizeof(to.scalars));
        std::memcpy(to.symbols, from.symbols, sizeof(to.symbols));
    }

    template <class Plan> MEMLET_NOINLINE static void run_overlapping(typename Plan::frame& frame, const char* noun) {
        heap_storage<std::byte> copies[std::extent_v<decltype(frame.arrays)>];
        runtime::resolve_overlap(typename Plan::arguments{}, typename Plan::hazards{}, frame, copies, noun);
        run_out_of_line<Plan>(frame);
    }

    template <class Plan> MEMLET_NOINLINE static void run_out_of_line(typename Plan::frame& frame) {
        run_nodes<Plan>(frame, typename Plan::nodes{});
    }

    template <class Plan, class... Nodes>
    MEMLET_INLINE static void run_nodes(typename Plan::frame& frame, plan::types<Nodes...>) {
        bool wants_threads = false;
        [[maybe_unused]] const bool asked[] = {
            false, (wants_threads = wants_threads || node_runner<Nodes>::wants_threads(frame))...};
        [[maybe_unused]] const int threads = wants_threads ? available_threads() : 1;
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
