#pragma once

// The axes of a node: what they are, and how they run.

#include <memlet/support/containers.hpp>
#include <memlet/support/limits.hpp>
#include <memlet/symbolic/affine.hpp>

#include <cstdint>

namespace memlet::detail {

using axis_list = small_list<int, max_axes>;

/// How the points along an axis depend on each other.
enum class iterator_kind : std::uint8_t {
    parallel,   // not at all
    reduction,  // their results are combined, in any order
    sequential, // each sees what earlier ones wrote
};

/// What runs the points along an axis. None changes a result.
enum class mapping_kind : std::uint8_t {
    automatic, // the back end chooses, mostly at the call, by the extents and strides
    serial,    // one thread does, a point at a time
    thread,    // several threads do
    vector,    // the host's vectors go along it, whatever the extents and strides
};

/// All that is known of one axis; see `node_header::axis`.
struct axis_entry {
    affine extent;
    iterator_kind iterator = iterator_kind::parallel;
    mapping_kind mapping = mapping_kind::automatic;
};

/// The mappings of a node's axes. They go by place in the loop order, so they hold when a pass renumbers the axes.
struct loop_mapping {
    mapping_kind outer = mapping_kind::automatic;
    mapping_kind innermost = mapping_kind::automatic;

    constexpr bool operator==(const loop_mapping&) const = default;
};

inline constexpr loop_mapping in_vectors{mapping_kind::automatic, mapping_kind::vector};
/// For so few points that neither vectors nor threads pay.
inline constexpr loop_mapping serially{mapping_kind::serial, mapping_kind::serial};
/// For a loop whose iterations are independent.
inline constexpr loop_mapping on_threads{mapping_kind::thread, mapping_kind::thread};

} // namespace memlet::detail
