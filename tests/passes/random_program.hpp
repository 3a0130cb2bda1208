#pragma once

#include "passes/stages.hpp"

#include <vector>

namespace memlet::testing {

/// A few statements over a few arguments, and several sets of arguments to run them on.
struct random_program {
    program code;
    std::vector<std::vector<numbers>> inputs;
    std::vector<outcome> expected{}; // from plain C++, if the maker has any
};

random_program make_random_program(int seed);
random_program make_random_control(int seed);
/// Likewise, with locals that have a free index, and loops that each element leaves on its own.
random_program make_random_locals(int seed);
random_program make_random_stencils(int seed);
random_program make_random_windows(int seed);
random_program make_random_recurrences(int seed);
random_program make_random_grids(int seed);
random_program make_random_points(int seed);
random_program make_random_contractions(int seed);
random_program make_random_convolutions(int seed);
/// For the host only.
random_program make_random_nodes(int seed);
random_program make_random_attention(int seed);
random_program make_random_pairs(int seed);
random_program make_random_scaled_weights(int seed);

/// For the host only.
void add_random_effects(graph& g, int seed);

/// It need not be legal.
void add_random_schedule(program& code, int seed);

} // namespace memlet::testing
