#pragma once

// Whether the independent points of a node meet in an element. Passes prove that they do not, but a later rewrite of
// the subscripts can put the proof out of reach. So where it fails, a run decides.

#include "passes/stages.hpp"

#include <string>
#include <vector>

namespace memlet::testing {

/// What cannot be proven of the first node that is in doubt, or an empty string.
std::string doubt_about(graph g);

/// What goes wrong in a node that is in doubt when the graph runs on any of `inputs`, or an empty string.
std::string collision_in(graph g, const std::vector<std::vector<numbers>>& inputs);

} // namespace memlet::testing
