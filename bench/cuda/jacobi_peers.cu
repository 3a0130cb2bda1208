#include "jacobi_peers.hpp"

#include "timing.hpp"

namespace bench::gpu {
namespace {

__global__ void sweep(float* __restrict__ to, const float* __restrict__ from, int size) {
    const int column = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
    const int row = static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y);
    if (row < 1 || row >= size - 1 || column < 1 || column >= size - 1) return;
    const int at = row * size + column;
    to[at] = 0.25F * (from[at - size] + from[at + size] + from[at - 1] + from[at + 1]);
}

} // namespace

void jacobi_in_plain_cuda(float* a, float* b, int size, int steps) {
    const dim3 block(32, 8);
    const dim3 grid((size + block.x - 1) / block.x, (size + block.y - 1) / block.y);
    for (int step = 0; step < steps; ++step) {
        sweep<<<grid, block, 0, stream()>>>(b, a, size);
        sweep<<<grid, block, 0, stream()>>>(a, b, size);
    }
    require(cudaGetLastError());
}

} // namespace bench::gpu
