#pragma once

// Streams are as lazy as CUDA allows: work runs only when something waits for it.

#include "allocations.hpp"
#include "api.hpp"

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

namespace memlet::testing::emulation {

struct work {
    std::function<void()> run;
    /// It is a fault if any has gone by the time the work runs.
    std::vector<std::weak_ptr<allocation>> operands = {};
};

struct graph {
    std::vector<work> nodes;
    std::vector<std::shared_ptr<allocation>> unfreed;
};

struct capture {
    cudaStreamCaptureMode mode;
    std::thread::id thread = std::this_thread::get_id();
    bool invalidated = false;
    graph recorded = {};
};

struct stream {
    struct queued {
        std::uint64_t ticket;
        work job;
    };

    unsigned long long id = 0;
    int device = current_device;
    bool is_legacy = false;
    bool blocking = true; ///< Takes turns with the legacy stream.
    std::deque<queued> pending;
    std::optional<capture> capturing;
};

stream& stream_of(cudaStream_t handle);
bool is_legacy(const stream& queue);
/// Whether using the legacy stream would disturb a capture.
bool blocking_stream_is_capturing();
bool this_thread_is_capturing();

/// Queues the work, or records it if the stream is capturing.
void submit(stream& queue, work job);
void wait_for(stream& queue);
/// For the current one alone.
void wait_for_device();
/// Likewise, as cudaFree does it, which leaves captures alone.
void finish_queued_work();
/// Runs the work of the stream with this id, up to and with the given one.
void run_through(unsigned long long id, std::uint64_t ticket);

/// Refuses, and spoils the capture, if the stream is capturing.
void forbid_capture(stream& queue, const char* reason, cudaError_t error = cudaErrorStreamCaptureUnsupported);
/// The same for a call that is unsafe in this thread's captures and in all global ones.
void forbid_strict_captures();

} // namespace memlet::testing::emulation
