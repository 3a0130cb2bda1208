#pragma once

#include "passes/stages.hpp"

#include <vector>

namespace memlet::testing {

/// A few statements over a few arguments, and several sets of arguments to run them on.
struct random_program {
    program code;
    std::vector<std::vector<numbers>> inputs;
};

random_program make_random_program(int seed);

} // namespace memlet::testing
