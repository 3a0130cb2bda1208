#pragma once

// Derivatives of whole graphs, such as those of the random programs, along fixed directions.

#include "passes/stages.hpp"

#include <cstdint>
#include <vector>

namespace memlet::testing {

/// With `double` in the place of all other reals, so that finite differences are accurate.
graph in_double(graph g);

/// The arguments and results of a graph whose values a derivative is of, and those that it is by.
std::vector<int> outputs_of(const graph& g);
std::vector<int> inputs_of(const graph& g);

struct derivation {
    bool is_forward = false;
    bool is_nested = false;
    std::int64_t tape_bytes = 1 << 27;
};

/// It writes no argument. Its results are the derivatives along `direction`: one for each output if it is forward, and
/// else one for each input.
graph derived_graph(graph g, const derivation& how);

/// What can be run of a nested derivative, which keeps its marks for the next one.
graph without_marks(graph g);

/// The seed of the input or output at `place` in its list.
numbers direction(bool is_forward, int place, const std::vector<std::int64_t>& extents);

} // namespace memlet::testing
