#pragma once

// Runs a plan with probes on the host.

#include <memlet/host/kept_memory.hpp>
#include <memlet/host/profile/stopwatch.hpp>
#include <memlet/host/scopes.hpp>
#include <memlet/plan/probes.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace memlet::detail::host::inline MEMLET_ISA {

/// Threads and tiny loops run on copies of the frame. Each copy counts its own iterations, and hands them in as it
/// ends.
template <class Frame, int Nodes> struct probed_frame : Frame {
    using plain = Frame;

    stopwatch<run_log>* watch = nullptr;
    std::int64_t iterations[Nodes + 1] = {};

    probed_frame() : Frame{} {}
    probed_frame(const probed_frame& other) : Frame(other), watch(other.watch) {}
    probed_frame& operator=(const probed_frame&) = delete;

    ~probed_frame() {
        for (int n = 0; n < Nodes; ++n)
            if (iterations[n] != 0)
                __atomic_fetch_add(&watch->log.nodes[n].iterations, iterations[n], __ATOMIC_RELAXED);
    }
};

template <class Node> inline constexpr bool shares_its_iterations = false;
template <int Slot, class Count, class Nodes, class Locals>
inline constexpr bool shares_its_iterations<plan::parallel_loop<Slot, Count, Nodes, Locals>> = true;

struct probing {
    template <class Frame, int Nodes> using frame = probed_frame<Frame, Nodes>;

    /// The clock would take longer than the iterations of a tiny loop, and the times of several threads would overlap.
    template <class Scope>
    static constexpr bool times_as_a_whole =
        (repeats<Scope> && node_runner<Scope>::is_tiny) || shares_its_iterations<Scope>;
};

/// A map or library node gets the plain frame, and so runs the very code of an ordinary call.
template <int Position, class Node, bool IsTimed>
struct node_runner<plan::probe<Position, Node, IsTimed>> : node_runner<Node> {
    template <class Frame> MEMLET_INLINE static bool wants_threads(const Frame& frame) {
        return node_runner<Node>::wants_threads(static_cast<const typename Frame::plain&>(frame));
    }

    template <class Frame> MEMLET_INLINE static std::int64_t scratch_bytes(const Frame& frame, int threads) {
        return node_runner<Node>::scratch_bytes(static_cast<const typename Frame::plain&>(frame), threads);
    }

    template <class Frame> MEMLET_INLINE static void run(Frame& frame, std::byte* scratch, int threads) {
        typename Frame::plain& plain = frame;
        if constexpr (IsTimed)
            frame.watch->measure(Position, node_runner<Node>::is_tiny ? 1 : threads,
                                 [&] { node_runner<Node>::run(plain, scratch, threads); });
        else
            node_runner<Node>::run(plain, scratch, threads);
    }

    template <class Frame> MEMLET_INLINE static void run(Frame& frame, resources<Frame>& own) {
        if constexpr (!IsTimed)
            node_runner<Node>::run(frame, own);
        else if constexpr (repeats<Node> && node_runner<Node>::is_tiny)
            frame.watch->measure(Position, 1, [&] { run_on_copy<Node>(frame, own); });
        else
            frame.watch->measure(Position, own.threads, [&] { node_runner<Node>::run(frame, own); });
    }
};

template <int Position> struct node_runner<plan::iteration_mark<Position>> {
    static constexpr bool is_tiny = true;

    template <class Frame> MEMLET_INLINE static void run(Frame& frame, std::byte* /*scratch*/, int /*threads*/) {
        ++frame.iterations[Position];
    }
};

// Probes must not change how work is shared among threads, or when memory is taken.

template <int Position, class Node, bool IsTimed> struct reserver<plan::probe<Position, Node, IsTimed>> {
    template <class Frame, class Own> static void reserve(Frame& frame, Own& own) {
        reserver<Node>::reserve(static_cast<std::conditional_t<runs_late<Node>, Frame, typename Frame::plain>&>(frame),
                                own);
    }
};

template <int Position> struct reserver<plan::iteration_mark<Position>> : reserver<plan::types<>> {};

template <int Position, class Node, bool IsTimed>
inline constexpr bool repeats<plan::probe<Position, Node, IsTimed>> = repeats<Node>;

template <int Position, class Node, bool IsTimed>
struct work_of<plan::probe<Position, Node, IsTimed>> : work_of<Node> {};

template <int Position> struct work_of<plan::iteration_mark<Position>> {
    template <class Frame> static work_estimate in(Frame& /*frame*/) { return {0}; }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
