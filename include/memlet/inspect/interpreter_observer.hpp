#pragma once

// What the interpreter tells of a run, so that its work can be counted.

#include <memlet/graph/graph.hpp>
#include <memlet/inspect/any_number.hpp>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace memlet::detail {

/// An array for the interpreter: row-major, whatever layout the graph gives it.
struct interpreted_array {
    std::vector<std::int64_t> extents;
    std::vector<any_number> elements;
};

class interpreter_observer {
public:
    virtual ~interpreter_observer() = default;

    /// A run of a node that is no member of a group.
    virtual void begins(int position) = 0;
    /// What follows is the work of this node, or of a map that it expands to.
    virtual void turns_to(int position) = 0;
    /// `id` is an instruction, or `none` for a combiner that is the node's own.
    virtual void applies(int id, int operation, dtype operands, const std::int64_t* point) = 0;
    /// A node with effects, in the place of its callable. `arrays` are all those of the graph.
    virtual void calls(const std::vector<interpreted_array>& /*operands*/,
                       const std::vector<interpreted_array>& /*arrays*/) {}
    virtual void touches(const memlet_entry& place, std::size_t offset, bool writes, const std::int64_t* point) = 0;
};

} // namespace memlet::detail
