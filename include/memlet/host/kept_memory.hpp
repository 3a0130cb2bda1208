#pragma once

// The memory that a prepared kernel keeps, and how that of scopes is sized before anything is written.

#include <memlet/host/scopes.hpp>
#include <memlet/runtime/workspace.hpp>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <type_traits>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class Frame> class kept_memory {
public:
    resources<Frame> own;
    bool only_prepares = false;
    const bool* setup_depends_on = nullptr; // for each symbol; null if there is no setup

    void forget_setup() { own.needs_setup = true; }

    /// What the setup has left in it holds for as long as the symbols that it depends on.
    std::byte* workspace_for(const Frame& frame, std::int64_t bytes, int threads) {
        own.threads = threads;
        if (setup_depends_on == nullptr) return workspace_.with_room(bytes);
        for (std::size_t id = 0; id != std::size(symbols_); ++id)
            if (setup_depends_on[id] && std::exchange(symbols_[id], frame.symbols[id]) != frame.symbols[id])
                forget_setup();
        return own.needs_setup ? workspace_.with_room(bytes) : workspace_.extended_to(bytes);
    }

private:
    runtime::growing_buffer workspace_;
    decltype(Frame::symbols) symbols_{};
};

template <class Frame> std::int64_t bytes_counted_in(const resources<Frame, runtime::counting_buffer>& own) {
    std::int64_t bytes = own.scratch.room;
    for (const runtime::counting_buffer& slot : own.slots) bytes += slot.room;
    for (const auto& worker : own.workers) bytes += bytes_counted_in(worker);
    return bytes;
}

/// Grows the buffers that a node in a scope will use, as far as can be told without reading data.
template <class Node> struct reserver {
    template <class Frame, class Own> static void reserve([[maybe_unused]] Frame& frame, [[maybe_unused]] Own& own) {
        if constexpr (!runs_late<Node>)
            if constexpr (!is_sized_by_data(Node{}))
                own.scratch.with_room(node_runner<Node>::scratch_bytes(frame, own.threads));
    }

private:
    template <class... Counts> static constexpr bool is_sized_by_data(plan::loops<plan::types<Counts...>>) {
        return ((Counts::needs_data && Counts::axes == 0) || ...);
    }
};

template <class Map, class... Along> constexpr bool reads_sizes(plan::member<Map, Along...>) {
    return any_needs_data(typename Map::counts{});
}
template <class Array, class Extents, int... Place>
constexpr bool reads_sizes(plan::allocation<Array, Extents, Place...>) {
    return any_needs_data(Extents{});
}

template <class Counts, class Sizes, class... Tiles, class... Members>
struct reserver<plan::group<Counts, Sizes, plan::types<Tiles...>, Members...>> {
    template <class Frame, class Own> static void reserve([[maybe_unused]] Frame& frame, [[maybe_unused]] Own& own) {
        using runner = node_runner<plan::group<Counts, Sizes, plan::types<Tiles...>, Members...>>;
        if constexpr (!(reads_sizes(Members{}) || ...) && !(reads_sizes(Tiles{}) || ...))
            own.scratch.with_room(runner::scratch_bytes(frame, own.threads));
    }
};

template <class... Nodes> struct reserver<plan::types<Nodes...>> {
    template <class Frame, class Own> static void reserve([[maybe_unused]] Frame& frame, [[maybe_unused]] Own& own) {
        [[maybe_unused]] const bool done[] = {true, (reserver<Nodes>::reserve(frame, own), true)...};
    }

    /// For the outermost nodes, whose scratch memory is in the workspace unless they run late.
    template <class Frame, class Own> static void prepare([[maybe_unused]] Frame& frame, [[maybe_unused]] Own& own) {
        [[maybe_unused]] const bool done[] = {true, (runs_late<Nodes> && reserve_outer<Nodes>(frame, own))...};
    }

private:
    template <class Node, class Frame, class Own> static bool reserve_outer(Frame& frame, Own& own) {
        frame.has_team = wants_a_team<Node>(frame, own.threads);
        reserver<Node>::reserve(frame, own);
        frame.has_team = false;
        return true;
    }
};

template <class Node> struct reserver<plan::setup<Node>> {
    template <class Frame, class Own> static void reserve(Frame& frame, Own& own) {
        if constexpr (std::is_same_v<Own, resources<Frame>>)
            run_node<Node>(frame, own);
        else
            reserver<Node>::reserve(frame, own);
    }
};

template <class Node, class... Arrays, class... Extents, int... Slot>
struct reserver<plan::late<Node, plan::types<plan::allocation<Arrays, Extents, Slot>...>>> {
    template <class Frame, class Own> static void reserve([[maybe_unused]] Frame& frame, [[maybe_unused]] Own& own) {
        if constexpr (!(any_needs_data(Extents{}) || ...)) {
            if (own.reserved == foresight::none) return;
            (runtime::allocate<Arrays>(Extents{}, frame, own.slots[Slot]), ...);
            reserver<Node>::reserve(frame, own);
        }
    }
};

template <class Count, class Nodes, class Frame, class Own> void reserve_in_scope(Frame& frame, Own& own) {
    const foresight outside = own.reserved;
    if (Count::needs_data && outside == foresight::certain) own.reserved = foresight::none;
    reserver<Nodes>::reserve(frame, own);
    own.reserved = outside;
}

template <class Condition, class Nodes> struct reserver<plan::branch<Condition, Nodes>> {
    template <class Frame, class Own> static void reserve(Frame& frame, Own& own) {
        if (guess_count<Condition>(frame) > 0) reserve_in_scope<Condition, Nodes>(frame, own);
    }
};

template <class Condition, class Nodes> struct reserver<plan::repeat<Condition, Nodes>> : reserver<Nodes> {};

template <int Slot, class Count, class Nodes> struct reserver<plan::loop<Slot, Count, Nodes>> {
    template <class Frame, class Own> MEMLET_PLANNING static void reserve(Frame& frame, Own& own) {
        const std::int64_t iterations = Count::needs_data ? 1 : guess_count<Count>(frame);
        if (iterations <= 0) return;
        // Sizes that follow a counter are nearly always largest in one of these.
        MEMLET_ROLLED for (int sample = 0; sample < 3; ++sample) {
            assume_iteration<Slot, Count>(frame, sample == 0 ? 0 : sample == 1 ? iterations / 2 : iterations - 1);
            reserve_in_scope<Count, Nodes>(frame, own);
        }
    }
};

template <int Slot, class Count, class Nodes, class Locals>
struct reserver<plan::parallel_loop<Slot, Count, Nodes, Locals>> {
    template <class Frame, class Own> static void reserve(Frame& frame, Own& own) {
        using runner = node_runner<plan::parallel_loop<Slot, Count, Nodes, Locals>>;
        using iterations = reserver<plan::loop<Slot, Count, Nodes>>;
        iterations::reserve(frame, own);
        if (own.reserved == foresight::none || (Count::needs_data && own.reserved == foresight::certain)) return;
        const int parts = runner::parts_for(guess_count<Count>(frame), frame, own.threads);
        if (parts > 1) runner::make_room(runtime::transient_layout<Locals>(frame), parts, own);
        for (Own& worker : own.workers) {
            worker.reserved = own.reserved;
            iterations::reserve(frame, worker);
        }
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
