#pragma once

// Which parts of its arguments a call touches, so that only those travel to a device and back.

#include <memlet/graph/graph.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace memlet::detail::runtime {

/// The elements from `begin` up to `end` on each axis.
struct touched_box {
    bool is_empty = true;
    std::int64_t begin[max_rank]{}, end[max_rank]{};
};

struct touched_argument {
    touched_box all, written;
    bool needs_old_values = true; // false only if each element of `all` is written before any is read
    bool is_fixed = false;
};

/// For each argument, by its id. `symbols` holds each atom's value for the call, and `extents` those of each argument.
inline std::vector<touched_argument> touched_ranges(const graph& compacted, const std::int64_t* /*symbols*/,
                                                    std::span<const std::int64_t* const> extents) {
    std::vector<touched_argument> found;
    for (const array& entry : compacted.arrays) {
        if (entry.where != storage::argument) break;
        touched_box whole{false};
        for (int axis = 0; axis < entry.rank(); ++axis) {
            whole.end[axis] = extents[found.size()][axis];
            whole.is_empty = whole.is_empty || whole.end[axis] == 0;
        }
        found.push_back({whole, entry.written ? whole : touched_box{}, true, entry.is_fixed});
    }
    return found;
}

} // namespace memlet::detail::runtime
