#pragma once

// Runs a plan on the host, given a frame whose arguments and results are bound and checked.

#include <memlet/host/conv/group.hpp>
#include <memlet/host/gemm/network_node.hpp>
#include <memlet/host/gemm/node.hpp>
#include <memlet/host/kept_memory.hpp>
#include <memlet/host/map/group.hpp>
#include <memlet/host/map/node.hpp>
#include <memlet/host/scopes.hpp>
#include <memlet/host/user_node.hpp>
#include <memlet/runtime/aliasing.hpp>
#include <memlet/runtime/binding.hpp>
#include <memlet/runtime/workspace.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace memlet::detail::host::inline MEMLET_ISA {

/// A type of this instruction set's own, so that functions instantiated with it are never merged with another's.
struct executor {
    static constexpr bool is_on_device = false;

    template <class Plan> using memory_for = kept_memory<typename Plan::frame>;

    MEMLET_INLINE static int threads(int asked) { return available_threads(asked); }

    /// `kept` points to a `memory_for` the plan, or is `nullptr`.
    template <class Plan, class Kept> MEMLET_INLINE static void run(typename Plan::frame& frame, Kept kept) {
        using nodes = typename Plan::nodes;
        using hazards = std::conditional_t<reads_all_first(nodes{}), plan::types<>, typename Plan::hazards>;
        if (runtime::may_overlap(typename Plan::arguments{}, hazards{}, frame)) [[unlikely]] {
            // A copy, so that on the usual path the frame can stay in registers.
            typename Plan::frame copy;
            copy_bound_parts(copy, frame, typename Plan::arguments{}, typename Plan::results{});
            return run_overlapping<Plan>(copy, kept);
        }
        if constexpr (!any_runs_late(nodes{}) && (are_tiny(nodes{}) || nodes::size == 1))
            run_nodes<Plan>(frame, nodes{}, kept);
        else
            run_out_of_line<Plan>(frame, kept);
    }

    /// The memory that a run takes, as far as can be told without reading data. Its results have no elements yet.
    template <class Plan> static std::int64_t workspace_bytes(typename Plan::frame& frame) {
        runtime::lay_out_results(typename Plan::results{}, frame);
        runtime::bind_tables(typename Plan::tables{}, frame);
        resources<typename Plan::frame, runtime::counting_buffer> own{threads_of(typename Plan::nodes{}, frame)};
        const runtime::transient_layout<typename Plan::transients> transients(frame);
        const std::int64_t bytes = with_scratch(transients.bytes(), typename Plan::nodes{}, frame, own.threads);
        reserver<typename Plan::nodes>::prepare(frame, own);
        return bytes + bytes_counted_in(own);
    }

private:
    template <class... Nodes> static constexpr bool any_runs_late(plan::types<Nodes...>) {
        return std::max({false, runs_late<Nodes>...});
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
        // Slots that no scalar or symbol uses are copied too, as bytes.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif
        std::memcpy(to.scalars, from.scalars, sizeof(to.scalars));
        std::memcpy(to.symbols, from.symbols, sizeof(to.symbols));
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif
        to.threads = from.threads;
        to.names = from.names;
        if constexpr (requires { to.watch; }) to.watch = from.watch; // of a profiled call
    }

    template <class Plan, class Kept>
    MEMLET_NOINLINE static void run_overlapping(typename Plan::frame& frame, Kept kept) {
        heap_storage<std::byte> copies[std::extent_v<decltype(frame.arrays)>];
        runtime::resolve_overlap(typename Plan::arguments{}, typename Plan::hazards{}, frame, copies, frame.names);
        run_out_of_line<Plan>(frame, kept);
    }

    template <class Plan, class Kept>
    MEMLET_NOINLINE static void run_out_of_line(typename Plan::frame& frame, Kept kept) {
        run_nodes<Plan>(frame, typename Plan::nodes{}, kept);
    }

    template <class... Nodes, class Frame> MEMLET_INLINE static int threads_of(plan::types<Nodes...>, Frame& frame) {
        frame.has_team = false;
        bool wants_threads = false;
        [[maybe_unused]] const bool asked[] = {
            false, (wants_threads = wants_threads || node_runner<Nodes>::wants_threads(frame))...};
        return wants_threads ? available_threads(frame.threads) : 1;
    }

    template <class... Nodes, class Frame>
    MEMLET_INLINE static std::int64_t with_scratch(std::int64_t bytes, plan::types<Nodes...>,
                                                   [[maybe_unused]] const Frame& frame, [[maybe_unused]] int threads) {
        checked_arithmetic arithmetic;
        bytes =
            arithmetic.add(bytes, std::max({std::int64_t{0}, node_runner<Nodes>::scratch_bytes(frame, threads)...}));
        if (arithmetic.overflowed) plan::refuse_overflow();
        return bytes;
    }

    template <class Plan, class... Nodes, class Kept>
    MEMLET_INLINE static void run_nodes(typename Plan::frame& frame, plan::types<Nodes...> nodes,
                                        [[maybe_unused]] Kept kept) {
        const int threads = threads_of(nodes, frame);
        if (threads > 1) reserve_threads(threads);
        const runtime::transient_layout<typename Plan::transients> transients(frame);
        const std::int64_t bytes = with_scratch(transients.bytes(), nodes, frame, threads);
        runtime::bind_tables(typename Plan::tables{}, frame);
        if constexpr (std::is_null_pointer_v<Kept>) {
            runtime::workspace memory(bytes);
            transients.place(frame, memory.data());
            std::conditional_t<any_runs_late(plan::types<Nodes...>{}), resources<typename Plan::frame>, only_threads>
                own{threads};
            if constexpr (any_runs_late(plan::types<Nodes...>{}) && !are_tiny(plan::types<Nodes...>{})) {
                // So that a failed allocation comes before the first write.
                own.reserved = foresight::certain;
                reserver<plan::types<Nodes...>>::prepare(frame, own);
                own.needs_setup = false;
            }
            run_each(nodes, frame, memory.data() + transients.bytes(), own);
        } else {
            std::byte* const memory = kept->workspace_for(frame, bytes, threads);
            transients.place(frame, memory);
            if (kept->only_prepares)
                reserver<plan::types<Nodes...>>::prepare(frame, kept->own);
            else
                run_each(nodes, frame, memory + transients.bytes(), kept->own);
            kept->own.needs_setup = false;
        }
    }

    template <class... Nodes, class Frame, class Resources>
    MEMLET_INLINE static void run_each(plan::types<Nodes...>, [[maybe_unused]] Frame& frame,
                                       [[maybe_unused]] std::byte* scratch, [[maybe_unused]] Resources& own) {
        [[maybe_unused]] const auto run_one = [&]<class Node>(Node) MEMLET_INLINE_LAMBDA {
            if constexpr (runs_late<Node>)
                run_outermost_node<Node>(frame, own);
            else
                node_runner<Node>::run(frame, scratch, own.threads);
        };
        [[maybe_unused]] const bool done[] = {true, (run_one(Nodes{}), true)...};
    }

    struct only_threads {
        int threads;
    };
};

} // namespace memlet::detail::host::inline MEMLET_ISA
