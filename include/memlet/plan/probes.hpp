#pragma once

// A plan with probes around its nodes. It is a type of its own, so the plans of ordinary calls know nothing of them.

#include <memlet/plan/to_types.hpp>
#include <memlet/support/run_log.hpp>

#include <type_traits>

namespace memlet::detail::plan {

/// `Position` is that of the node in the graph.
template <int Position, class Node, bool IsTimed> struct probe {};

/// Stands first in the scope at `Position`, whose iterations depend on data.
template <int Position> struct iteration_mark {};

/// Each gives a `type`, and notes in a log what it will measure. A back end's `Policy::times_as_a_whole<Scope>` says
/// whether the nodes inside a scope go without times of their own.
template <class G, class Policy, int Position, bool IsTimed, class Node> struct probed {
    using type = probe<Position, Node, IsTimed>;

    static void declare(run_log& log) { log.nodes[Position].is_timed = IsTimed; }
};

template <class G, class Policy, int Scope, bool IsTimed, class Nodes, class = ids_below<Nodes::size>>
struct probed_block;

template <class G, class Policy, int Scope, bool IsTimed, class... Nodes, int... N>
struct probed_block<G, Policy, Scope, IsTimed, types<Nodes...>, ids<N...>> {
    template <int Nth, class Node>
    using one = probed<G, Policy, wanted_ids<nodes_in<G, Scope>>::value.items[Nth], IsTimed, Node>;

    using type = types<typename one<N, Nodes>::type...>;
    using marked = types<iteration_mark<Scope>, typename one<N, Nodes>::type...>;

    static void declare([[maybe_unused]] run_log& log) {
        [[maybe_unused]] const bool done[] = {true, (one<N, Nodes>::declare(log), true)...};
    }
};

template <class G, class Policy, int Position, bool IsTimed, class Scope, class Count, class Nodes>
struct probed_scope {
    using block = probed_block<G, Policy, Position, IsTimed && !Policy::template times_as_a_whole<Scope>, Nodes>;
    using body = std::conditional_t<Count::needs_data, typename block::marked, typename block::type>;

    static void declare(run_log& log) {
        log.nodes[Position].is_timed = IsTimed;
        log.nodes[Position].counts_iterations = Count::needs_data;
        block::declare(log);
    }
};

template <class G, class Policy, int Position, bool IsTimed, int Slot, class Count, class Nodes>
struct probed<G, Policy, Position, IsTimed, loop<Slot, Count, Nodes>>
    : probed_scope<G, Policy, Position, IsTimed, loop<Slot, Count, Nodes>, Count, Nodes> {
    using type = probe<Position, loop<Slot, Count, typename probed::body>, IsTimed>;
};

template <class G, class Policy, int Position, bool IsTimed, int Slot, class Count, class Nodes, class Locals>
struct probed<G, Policy, Position, IsTimed, parallel_loop<Slot, Count, Nodes, Locals>>
    : probed_scope<G, Policy, Position, IsTimed, parallel_loop<Slot, Count, Nodes, Locals>, Count, Nodes> {
    using type = probe<Position, parallel_loop<Slot, Count, typename probed::body, Locals>, IsTimed>;
};

template <class G, class Policy, int Position, bool IsTimed, class Count, class Nodes>
struct probed<G, Policy, Position, IsTimed, branch<Count, Nodes>>
    : probed_scope<G, Policy, Position, IsTimed, branch<Count, Nodes>, Count, Nodes> {
    using type = probe<Position, branch<Count, typename probed::body>, IsTimed>;
};

template <class G, class Policy, int Position, bool IsTimed, class Count, class Nodes>
struct probed<G, Policy, Position, IsTimed, repeat<Count, Nodes>>
    : probed_scope<G, Policy, Position, IsTimed, repeat<Count, Nodes>, Count, Nodes> {
    using type = probe<Position, repeat<Count, typename probed::body>, IsTimed>;
};

template <class G, class Policy, int Position, bool IsTimed, class Node, class Allocations>
struct probed<G, Policy, Position, IsTimed, late<Node, Allocations>> : probed<G, Policy, Position, IsTimed, Node> {
    using type = late<probe<Position, Node, IsTimed>, Allocations>;
};

template <class G, class Policy, int Position, bool IsTimed, class Node>
struct probed<G, Policy, Position, IsTimed, setup<Node>> : probed<G, Policy, Position, IsTimed, Node> {
    using type = setup<probe<Position, Node, IsTimed>>;
};

template <class G, class Policy> struct probed_program : program_of<G> {
    using block = probed_block<G, Policy, none, true, typename program_of<G>::nodes>;
    using nodes = typename block::type;
    using frame = typename Policy::template frame<typename program_of<G>::frame, G::value.nodes.size>;

    static run_log empty_log() {
        run_log log;
        log.nodes = list<node_record>(G::value.nodes.size);
        block::declare(log);
        return log;
    }
};

} // namespace memlet::detail::plan
