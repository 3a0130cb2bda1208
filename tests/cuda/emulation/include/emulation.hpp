#pragma once

// What tests can see of, and change in, the stand-ins for the CUDA runtime, cuBLAS and cuDNN.

#include <cublasLt.h>

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>

namespace memlet::testing::emulation {

/// False in a program for a device, which counts nothing and has no switches.
bool is_linked();

/// Calls count when they are accepted, captured or not; what kernels do counts when they run.
struct counters {
    std::int64_t launches = 0; ///< Cooperative ones too.
    std::int64_t cooperative_launches = 0;
    std::int64_t graph_launches = 0;
    std::int64_t grid_barriers = 0;
    std::int64_t instructions = 0; ///< Of all threads, but for those that only name a value, such as `mov`.
    std::int64_t bytes_moved = 0;  ///< By loads and stores of global memory.
    std::int64_t sectors = 0;      ///< Of 32 bytes, summed over the accesses of each warp. Only with `counts_sectors`.
    std::int64_t allocations = 0;  ///< Of device memory.
    std::int64_t live_bytes = 0;   ///< Device memory not yet passed to a free function. Never reset.
    std::int64_t live_events = 0;  ///< Never reset.
    std::int64_t bytes_to_device = 0;
    std::int64_t bytes_to_host = 0;
    std::int64_t waits = 0;        ///< Calls that block the host.
    std::int64_t cublas_calls = 0; ///< Products, without cublasLt's.
    std::int64_t lt_matmuls = 0;
    std::int64_t lt_descriptions = 0;
    std::int64_t cudnn_convolutions = 0;
    std::int64_t injected_failures = 0;
    cublasComputeType_t last_compute_type{};
    cublasLtEpilogue_t last_epilogue{};
};

enum class order { varying, forwards, backwards, shuffled };

struct switches {
    bool no_device = false;
    std::size_t memory_limit = std::numeric_limits<std::size_t>::max(); ///< On `live_bytes`.
    int multiprocessors = 2;
    int threads_per_multiprocessor = 512;
    std::size_t shared_bytes_per_multiprocessor = 99 << 10;
    bool no_cooperative_launch = false;
    bool no_memory_pools = false;
    std::size_t max_pitch = std::numeric_limits<int>::max();
    int failing_call = 0; ///< 1 fails the next call, once. Calls that free or destroy neither count nor fail.
    bool lt_finds_no_algorithm = false;
    bool lt_finds_a_bad_algorithm = false; ///< And says so in its `state`.
    bool lt_matmul_fails = false;
    bool lt_relu_zeroes_nan = false;
    bool cudnn_declines = false;
    bool counts_sectors = false;
    order thread_order = order::varying;
    bool quiet = false; ///< Keeps complaints off the standard error stream.
};

counters counted();
void reset_counters();

switches current_switches();
void set_switches(const switches& wanted);

/// Why the latest call was refused, or the latest kernel stopped.
std::string last_complaint();
/// As on a device, every call fails once a kernel has faulted. This forgets the fault and the last error.
void clear_fault();

class scoped_switches {
public:
    explicit scoped_switches(const switches& wanted) { set_switches(wanted); }
    scoped_switches(const scoped_switches&) = delete;
    scoped_switches& operator=(const scoped_switches&) = delete;
    ~scoped_switches() { set_switches(previous_); }

private:
    switches previous_ = current_switches();
};

} // namespace memlet::testing::emulation
