#pragma once

// Loops, branches, and the other nodes whose counts are known only once the plan has run up to them.

#include <memlet/host/node.hpp>
#include <memlet/host/threads/partition.hpp>
#include <memlet/host/threads/work.hpp>
#include <memlet/runtime/checks.hpp>
#include <memlet/runtime/workspace.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

namespace memlet::detail::host::inline MEMLET_ISA {

/// Which sizes that follow a counter are reserved ahead of a run. One in a scope that data may never enter can be huge.
enum class foresight : std::uint8_t { all, certain, none };

/// What one thread has for running such nodes.
template <class Frame, class Buffer = runtime::growing_buffer> struct resources {
    int threads = 1;
    Buffer scratch{};
    Buffer slots[std::extent_v<decltype(Frame::arrays)>]{};
    bool needs_setup = true;
    foresight reserved = foresight::all;
    std::vector<resources> workers{}; // for the threads of a parallel loop
};

/// The runners of such nodes have `run(frame, resources)` instead.
struct late_runner {
    static constexpr bool is_tiny = false;

    template <class Frame> static constexpr bool wants_threads(const Frame& /*frame*/) { return true; }
    template <class Frame> static constexpr std::int64_t scratch_bytes(const Frame& /*frame*/, int /*threads*/) {
        return 0;
    }
};

template <class Node> inline constexpr bool runs_late = std::is_base_of_v<late_runner, node_runner<Node>>;

template <class Node, class Frame> MEMLET_INLINE void run_node(Frame& frame, resources<Frame>& own) {
    if constexpr (runs_late<Node>)
        node_runner<Node>::run(frame, own);
    else if constexpr (node_runner<Node>::is_tiny)
        node_runner<Node>::run(frame, nullptr, 1);
    else
        node_runner<Node>::run(frame, own.scratch.with_room(node_runner<Node>::scratch_bytes(frame, own.threads)),
                               own.threads);
}

template <class... Nodes> constexpr bool are_tiny(plan::types<Nodes...>) {
    return std::min({true, node_runner<Nodes>::is_tiny...});
}

/// A scope of nothing but tiny nodes runs on a copy of the frame, which the compiler can keep in registers.
template <class Node, class Frame> MEMLET_NOINLINE void run_on_copy(const Frame& frame, resources<Frame>& own) {
    Frame copy = frame;
    node_runner<Node>::run(copy, own);
}

template <class Node> inline constexpr bool repeats = false;
template <int Slot, class Count, class Nodes> inline constexpr bool repeats<plan::loop<Slot, Count, Nodes>> = true;
template <class Condition, class Nodes> inline constexpr bool repeats<plan::repeat<Condition, Nodes>> = true;

/// GCC would optimise a node anew for each scope that it is inlined through.
template <class Node, class Frame> MEMLET_NOINLINE void run_apart(Frame& frame, resources<Frame>& own) {
    run_node<Node>(frame, own);
}

/// For a node that is not itself inside a scope of tiny nodes.
template <class Node, class Frame> MEMLET_INLINE void run_outer_node(Frame& frame, resources<Frame>& own) {
    if constexpr (!node_runner<Node>::is_tiny)
        run_apart<Node>(frame, own);
    else if constexpr (repeats<Node>)
        run_on_copy<Node>(frame, own);
    else
        run_node<Node>(frame, own);
}

/// Whether a loop would share nodes among threads again and again. A library needs OpenMP's threads for itself.
template <class Node, class Frame>
MEMLET_PLANNING bool wants_a_team([[maybe_unused]] Frame& frame, [[maybe_unused]] int threads) {
    if constexpr (repeats<Node> && !node_runner<Node>::is_tiny) {
        if (threads == 1 || threads > team::max_size) return false;
        const work_estimate work = work_of<Node>::in(frame);
        return !work.calls_a_library &&
               (work.may_be_larger ? work.total : work.largest_share) >= 2 * work_per_team_member;
    } else {
        return false;
    }
}

/// For a node that is in no scope.
template <class Node, class Frame> MEMLET_INLINE void run_outermost_node(Frame& frame, resources<Frame>& own) {
    if constexpr (repeats<Node> && !node_runner<Node>::is_tiny) {
        const auto run = [&] { run_apart<Node>(frame, own); };
        frame.has_team = wants_a_team<Node>(frame, own.threads);
        frame.has_team ? team::gather(own.threads, run) : run();
        frame.has_team = false;
    } else {
        run_outer_node<Node>(frame, own);
    }
}

template <class... Nodes, class Frame>
MEMLET_INLINE void run_block(plan::types<Nodes...>, [[maybe_unused]] Frame& frame,
                             [[maybe_unused]] resources<Frame>& own) {
    if constexpr (are_tiny(plan::types<Nodes...>{})) {
        [[maybe_unused]] const bool done[] = {true, (run_node<Nodes>(frame, own), true)...};
    } else {
        [[maybe_unused]] const bool done[] = {true, (run_outer_node<Nodes>(frame, own), true)...};
    }
}

template <class Node, class... Arrays, class... Extents, int... Slot>
struct node_runner<plan::late<Node, plan::types<plan::allocation<Arrays, Extents, Slot>...>>> : late_runner {
    static constexpr bool is_tiny = sizeof...(Arrays) == 0 && node_runner<Node>::is_tiny;

    template <class Frame> MEMLET_INLINE static void run(Frame& frame, resources<Frame>& own) {
        (runtime::allocate<Arrays>(Extents{}, frame, own.slots[Slot]), ...);
        run_node<Node>(frame, own);
    }
};

template <class Label, class Counts, class Affines>
struct node_runner<plan::check<Label, Counts, Affines>> : late_runner {
    static constexpr bool is_tiny = Counts::size == 0;

    template <class Frame> MEMLET_INLINE static void run(Frame& frame, resources<Frame>& /*own*/) {
        runtime::run_checks(plan::types<plan::check<Label, Counts, Affines>>{}, frame);
    }
};

template <class Node> struct node_runner<plan::setup<Node>> : late_runner {
    template <class Frame> MEMLET_INLINE static void run(Frame& frame, resources<Frame>& own) {
        if (own.needs_setup) run_node<Node>(frame, own);
    }
};

template <class Condition, class Nodes> struct node_runner<plan::branch<Condition, Nodes>> : late_runner {
    static constexpr bool is_tiny = are_tiny(Nodes{});

    template <class Frame> MEMLET_INLINE static void run(Frame& frame, resources<Frame>& own) {
        if (Condition::at(frame) > 0) run_block(Nodes{}, frame, own);
    }
};

template <class Condition, class Nodes> struct node_runner<plan::repeat<Condition, Nodes>> : late_runner {
    static constexpr bool is_tiny = are_tiny(Nodes{});

    template <class Frame> MEMLET_INLINE static void run(Frame& frame, resources<Frame>& own) {
        do run_block(Nodes{}, frame, own);
        while (Condition::at(frame) > 0);
    }
};

template <int Slot, class Count, class Nodes, class Frame>
MEMLET_INLINE void run_iterations(std::int64_t begin, std::int64_t end, Frame& frame, resources<Frame>& own) {
    for (std::int64_t iteration = begin; iteration < end; ++iteration) {
        set_counter<Slot>(Count{}, frame, iteration);
        run_block(Nodes{}, frame, own);
    }
}

template <int Slot, class Count, class Nodes> struct node_runner<plan::loop<Slot, Count, Nodes>> : late_runner {
    static constexpr bool is_tiny = are_tiny(Nodes{});

    template <class Frame> MEMLET_INLINE static void run(Frame& frame, resources<Frame>& own) {
        run_iterations<Slot, Count, Nodes>(0, Count::at(frame), frame, own);
    }
};

template <int Slot, class Count, class Nodes, class Locals>
struct node_runner<plan::parallel_loop<Slot, Count, Nodes, Locals>> : late_runner {
    template <class Frame> MEMLET_NOINLINE static void run(Frame& frame, resources<Frame>& own) {
        const std::int64_t iterations = Count::at(frame);
        const int parts = parts_for(iterations, frame, own.threads);
        if (parts == 1) return run_some(0, iterations, frame, own);

        const runtime::transient_layout<Locals> locals(frame);
        std::byte* const memory = make_room(locals, parts, own);
        // Threads take several runs of iterations, to and fro, which evens out triangles and other slopes.
        const std::int64_t rounds = std::min<std::int64_t>(iterations / parts, max_rounds);
        const std::int64_t runs = rounds * parts;
        const auto start_of = [&](std::int64_t run) {
            return (iterations / runs * run) + (iterations % runs * run / runs);
        };
        for_each_part(parts, [&](int part) {
            Frame mine = frame;
            resources<Frame>& alone = own.workers[static_cast<std::size_t>(part)];
            if (part > 0) locals.place(mine, memory + ((part - 1) * locals.bytes()));
            for (std::int64_t done = 0; done < rounds; ++done) {
                // Neighbouring runs may write to one cache line, so threads start far apart.
                const std::int64_t round = (done + (part * rounds / parts)) % rounds;
                const std::int64_t run = (round * parts) + (round % 2 == 0 ? part : parts - 1 - part);
                run_some(start_of(run), start_of(run + 1), mine, alone);
            }
        });
    }

    template <class Frame> static int parts_for(std::int64_t iterations, Frame& frame, int threads) {
        const int parts = threads == 1 ? 1
                                       : threads_for(work_of_iterations<Slot, Count>(Nodes{}, frame, iterations).total,
                                                     frame.has_team, threads);
        // With too few iterations to share, the nodes inside take the threads.
        return iterations < parts ? 1 : parts;
    }

    /// Returns the memory for the locals of all threads but the first.
    template <class Own>
    static std::byte* make_room(const runtime::transient_layout<Locals>& locals, int parts, Own& own) {
        if (std::ssize(own.workers) < parts) own.workers.resize(static_cast<std::size_t>(parts));
        checked_arithmetic arithmetic;
        const std::int64_t bytes = arithmetic.multiply(locals.bytes(), parts - 1);
        if (arithmetic.overflowed) plan::refuse_overflow();
        return own.scratch.with_room(bytes);
    }

private:
    static constexpr std::int64_t max_rounds = 8;

    template <class Frame>
    MEMLET_NOINLINE static void run_some(std::int64_t begin, std::int64_t end, Frame& frame, resources<Frame>& own) {
        std::conditional_t<are_tiny(Nodes{}), Frame, Frame&> used = frame;
        run_iterations<Slot, Count, Nodes>(begin, end, used, own);
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
