#pragma once

// A kernel of python/torch_cuda_kernels.py as one side of a row.

#include "python_result.hpp"
#include "timing.hpp"

namespace bench::gpu {

/// One process serves all rows, since it is slow to start. Null if there is no Python with PyTorch.
inline python_peer* torch_peer() {
    static python_peer torch("torch_cuda");
    return python_peer::is_wanted("torch") ? &torch : nullptr;
}

/// Times the kernel that it has run last.
inline double time_torch() { return torch_peer()->time_turn(seconds_per_turn); }

} // namespace bench::gpu
