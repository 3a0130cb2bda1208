#pragma once

// Compares the values of every side of one problem, and then times the sides in turn.

#include "../python_peer.hpp"
#include "problem.hpp"

#include <memory>
#include <string>
#include <vector>

namespace bench::npbench {

struct peer {
    std::string title;
    double mean_goal;                    // for the geometric mean of its ratios; 0 for a peer that only informs
    std::unique_ptr<python_peer> python; // null for the loops
};

struct timing {
    double seconds = 0;
    std::string fault; // what stands in the cell of a side that has no time
};

/// memlet's timing, and then each peer's. The values of the loops count as right.
std::vector<timing> measure(const problem& work, const implementation& ours, const std::vector<peer>& peers);

} // namespace bench::npbench
