#pragma once

// Runs a graph as a device would for arguments on the host: on copies of just the ranges that it touches.

#include "passes/stages.hpp"

#include <memlet/runtime/touched_ranges.hpp>

#include <vector>

namespace memlet::testing {

/// The value of each atom that is fixed for a call.
std::vector<std::int64_t> fixed_atoms(const graph& g, const std::vector<numbers>& arguments);

std::vector<runtime::touched_argument> ranges_of(const graph& compacted, const std::vector<numbers>& arguments);

/// What is not copied in is rubbish, and only the written ranges come back.
outcome interpret_on_copies(const graph& compacted, const std::vector<numbers>& arguments);

} // namespace memlet::testing
