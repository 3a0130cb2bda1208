#pragma once

// The stream that both sides use, and their times on it.

#include <cuda_runtime_api.h>

#include <functional>

namespace bench::gpu {

/// Queues the work once.
using call = std::function<void()>;
/// Takes a turn, and returns the seconds of one call.
using side = std::function<double()>;

inline constexpr double seconds_per_turn = 0.005;

void require(cudaError_t status);
cudaStream_t stream();

/// Warms the work up. A turn is then calls back to back, between two events.
side timed(const call& work);

/// The same work as one launch of a CUDA graph.
call captured(const call& work);

} // namespace bench::gpu
