#pragma once

// Jacobi's method in plain CUDA, with one launch for each sweep.

namespace bench::gpu {

/// Queues `steps` pairs of sweeps over the interiors of two square grids.
void jacobi_in_plain_cuda(float* a, float* b, int size, int steps);

} // namespace bench::gpu
