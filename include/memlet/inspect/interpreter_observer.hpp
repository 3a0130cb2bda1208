#pragma once

// What the interpreter tells of a run, so that its work can be counted.

#include <memlet/graph/graph.hpp>

#include <cstddef>
#include <cstdint>

namespace memlet::detail {

class interpreter_observer {
public:
    virtual ~interpreter_observer() = default;

    /// A run of a node that is no member of a group.
    virtual void begins(int position) = 0;
    /// What follows is the work of this node, or of a map that it expands to.
    virtual void turns_to(int position) = 0;
    /// `id` is an instruction, or `none` for a combiner that is the node's own.
    virtual void applies(int id, int operation, dtype operands, const std::int64_t* point) = 0;
    virtual void touches(const memlet_entry& place, std::size_t offset, bool writes, const std::int64_t* point) = 0;
};

} // namespace memlet::detail
