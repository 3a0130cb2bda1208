#pragma once

// The interpreter on elements of their own types, for tests that a double is not exact enough for.

#include <memlet/inspect/interpreter.hpp>

#include <vector>

namespace memlet::testing {

/// One for each array of the graph. Throws what the interpreter does.
std::vector<detail::interpreted_array> arrays_left_by(const detail::graph& g,
                                                      std::vector<detail::interpreted_array> arguments);

} // namespace memlet::testing
