#pragma once

// How a kind of library node is differentiated. A kind with no rule, or a node that its rule declines, is expanded into
// maps first. To add one, specialise `gradient` in the kind's folder, and include that in gradients.hpp.

#include <memlet/graph/graph.hpp>

#include <concepts>

namespace memlet::detail::library {

/// A specialisation has three static functions. A node's result is a transient that it writes whole.
///
/// - `applies(g, entry)`.
/// - `forward(g, entry, sweep)` adds nodes that write the tangent of the result.
/// - `reverse(g, entry, cotangent, sweep)` passes on that of the result, a memlet over the node's axes.
///
/// Either sweep has `is_active(memlet)`, and `emit(node)` for nodes whose depths count from 0. The forward one has
/// `tangent_of(memlet)`. The reverse one has:
///
/// - `lasting(memlet)`, which still gives what the node read there;
/// - `add(map)`, whose tasklet is added to the cotangent of what its write names;
/// - `free_counter()`, for a loop;
/// - `may_be_unchosen()`, whether a cotangent of 0 may stand beside a NaN, and then must give 0. After a sum that may
///   not have, `mend(map, seed)` takes a map for the same sum, and the instruction of that with the cotangent.
///
/// It may also have `lift(g, map)`, which makes a map such a node if the rule applies to that, and says whether it did.
template <class Kind> struct gradient {};

template <class Kind>
concept has_gradient = requires(graph& g, const node& entry) {
    { gradient<Kind>::applies(g, entry) } -> std::same_as<bool>;
};

template <class Kind>
concept lifts_maps = requires(graph& g, node& map) {
    { gradient<Kind>::lift(g, map) } -> std::same_as<bool>;
};

} // namespace memlet::detail::library
