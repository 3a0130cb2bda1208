// Small kernels, right and wrong, through nvcc and the interpreter.

#include "../checks.hpp"

#include <memlet/cuda/device/thread.hpp>

#include <cub/block/block_scan.cuh>

#include <algorithm>
#include <cmath>
#include <set>

using namespace memlet::testing::emulation;
using memlet::detail::cuda::block_size;
namespace thread = memlet::detail::cuda::thread;

namespace kernels {

enum class barrier { none, shuffle, four_lanes, warp, block, grid };

MEMLET_DEVICE int global_index() { return (thread::block() * thread::block_threads()) + thread::index(); }

MEMLET_DEVICE void wait_at(barrier kind) {
    if (kind == barrier::shuffle) thread::shuffle_xor(~0U, 0, 1);
    if (kind == barrier::four_lanes) thread::sync_warp(0xFU << (thread::index() % 32 / 4 * 4));
    if (kind == barrier::warp) thread::sync_warp(~0U);
    if (kind == barrier::block) thread::sync_block();
    if (kind == barrier::grid) thread::sync_grid();
}

/// Each thread reads the index that the thread `distance` away has posted: in shared memory if that is in its block.
struct exchange {
    int *posted, *out;
    int distance;
    barrier between;
    bool posts_again = false;

    MEMLET_DEVICE void operator()() const {
        const bool is_near = distance < block_size;
        int* const board = is_near ? reinterpret_cast<int*>(thread::shared()) : posted;
        const int own = is_near ? thread::index() : global_index();
        board[own] = global_index();
        wait_at(between);
        out[global_index()] = board[own ^ distance];
        if (posts_again) board[own] = 0;
    }
};

struct divergence {
    barrier of_one, of_the_rest;
    int first_of_the_rest = 1;

    MEMLET_DEVICE void operator()() const { wait_at(global_index() < first_of_the_rest ? of_one : of_the_rest); }
};

struct bad_mask {
    unsigned lanes;

    MEMLET_DEVICE void operator()() const {
        if (thread::index() < 4) thread::shuffle_xor(lanes, 0, 4);
    }
};

struct fill {
    char* start;
    int step;

    MEMLET_DEVICE void operator()() const {
        char* const memory = start != nullptr ? start : reinterpret_cast<char*>(thread::shared());
        *reinterpret_cast<int*>(memory + (global_index() * step)) = 1;
    }
};

struct scan {
    int* out;

    MEMLET_DEVICE void operator()() const {
        int total = 0;
        using block_scan = cub::BlockScan<int, block_size, cub::BLOCK_SCAN_WARP_SCANS>;
        __shared__ block_scan::TempStorage storage;
        int so_far = 0;
        block_scan(storage).InclusiveSum(thread::index(), so_far, total);
        out[thread::index()] = so_far + total;
    }
};

/// Counts the threads, notes whether a swap has failed, and gives each block its place in the order.
struct tickets {
    unsigned* words;

    MEMLET_DEVICE void operator()() const {
        unsigned seen = thread::atomic_load(words);
        for (; thread::compare_and_swap(words, seen, seen + 1) != seen; seen = thread::atomic_load(words))
            thread::atomic_store(words + 1, 1U);
        if (thread::index() == 0) words[2 + thread::block()] = seen / thread::block_threads();
    }
};

inline constexpr int function_count = 8;

/// Between them, these use tables, calls, long products and each rounding mode.
template <class T> MEMLET_HOST_DEVICE T function(int which, T x) {
    switch (which) {
    case 0: return std::exp(x / 1024);
    case 1: return std::log(std::abs(x));
    case 2: return std::sin(x * T(1e12));
    case 3: return std::pow(std::abs(x), T(1.5));
    case 4: return std::erf(x);
    case 5: return std::fmod(x, T(0.37));
    case 6: return static_cast<T>(static_cast<long long>(x * 1000) / -7 % 1001);
    default: return std::tanh(x);
    }
}

template <class T> struct functions {
    const T* in;
    T* out;

    MEMLET_DEVICE void operator()() const { out[global_index()] = function(thread::block(), in[thread::index()]); }
};

} // namespace kernels

namespace {

using kernels::barrier;

struct shape {
    unsigned blocks = 2, threads = block_size;
    std::size_t shared_bytes = block_size * sizeof(int);
    bool cooperative = false;
};

template <class Body> cudaError_t launch(Body body, const shape& asked = {}) {
    void* arguments[] = {&body};
    const void* const kernel = thread::kernel_for<Body>();
    return asked.cooperative
               ? cudaLaunchCooperativeKernel(kernel, asked.blocks, asked.threads, arguments, asked.shared_bytes,
                                             nullptr)
               : cudaLaunchKernel(kernel, asked.blocks, asked.threads, arguments, asked.shared_bytes, nullptr);
}

template <class Body> bool faults(std::string_view words, Body body, const shape& asked = {}) {
    return launch(body, asked) == cudaSuccess && faults_with(words);
}

TEST_CASE_FIXTURE(fresh_device, "a barrier orders its own threads, and without one there is a race") {
    const device_array<int> posted(2 * block_size), out(2 * block_size);
    for (const order wanted : {order::forwards, order::backwards, order::shuffled}) {
        const scoped_switches fixed({.thread_order = wanted, .quiet = true});
        const std::pair<int, barrier> needs[] = {
            {3, barrier::four_lanes}, {31, barrier::warp}, {255, barrier::block}, {256, barrier::grid}};
        for (const auto& need : needs) {
            const int distance = need.first;
            CAPTURE(distance);
            const shape both{.cooperative = true};
            REQUIRE(launch(kernels::exchange{posted.data, out.data, distance, need.second}, both) == cudaSuccess);
            int at = 0;
            CHECK(std::ranges::all_of(out.read(), [&](int found) { return found == (at++ ^ distance); }));
            CHECK(faults("data race", kernels::exchange{posted.data, out.data, distance, need.second, true}, both));
            for (int weaker = 0; weaker < static_cast<int>(need.second); ++weaker)
                CHECK(faults("data race", kernels::exchange{posted.data, out.data, distance, barrier{weaker}}, both));
        }
        CHECK(faults("data race", kernels::exchange{posted.data, out.data, 256, barrier::block}));
    }
    CHECK(counted().grid_barriers == 3);
}

TEST_CASE_FIXTURE(fresh_device, "a kernel that misuses a barrier or an address faults, and then every call fails") {
    CHECK(faults("deadlock", kernels::divergence{barrier::none, barrier::block}));
    CHECK(faults("deadlock", kernels::divergence{barrier::none, barrier::warp}));
    CHECK(faults("deadlock", kernels::divergence{barrier::warp, barrier::shuffle}));
    CHECK(faults("deadlock", kernels::divergence{barrier::none, barrier::grid, block_size}, {.cooperative = true}));
    CHECK(faults("trap", kernels::divergence{barrier::grid, barrier::grid}));
    CHECK(faults("lacks the calling lane", kernels::bad_mask{0xF0}));
    CHECK(faults("outside the mask", kernels::bad_mask{0xF}));
    const device_array<char> bytes(8 * block_size);
    CHECK(faults("misaligned", kernels::fill{bytes.data + 2, 4}, {.blocks = 1}));
    CHECK(faults("outside the device's memory", kernels::fill{bytes.data + 4, 4}));
    CHECK(faults("outside shared memory", kernels::fill{nullptr, 4}));

    launch(kernels::fill{nullptr, 4});
    CHECK(cudaStreamSynchronize(nullptr) == cudaErrorLaunchFailure);
    CHECK(launch(kernels::fill{bytes.data, 4}) == cudaErrorLaunchFailure);
}

TEST_CASE_FIXTURE(fresh_device, "CUB scans a block") {
    const device_array<int> out(block_size);
    launch(kernels::scan{out.data}, {.blocks = 1});
    const std::vector<int> found = out.read();
    for (int n = 0; n < block_size; ++n) CHECK(found[n] == (n * (n + 1) / 2) + (block_size * (block_size - 1) / 2));
}

TEST_CASE_FIXTURE(fresh_device, "atomics lose nothing, a swap can fail, and the order of blocks varies") {
    std::set<std::vector<unsigned>> orders;
    for (int trial = 0; trial < 20; ++trial) {
        const device_array<unsigned> words(7);
        launch(kernels::tickets{words.data}, {.blocks = 5, .threads = 8});
        CHECK(std::ranges::is_permutation(words.read(), std::vector<unsigned>{40, 1, 0, 1, 2, 3, 4}));
        orders.insert(words.read());
    }
    CHECK(orders.size() > 2);
}

TEST_CASE_TEMPLATE("CUDA's functions agree with the host's", T, float, double) {
    std::vector<T> points;
    for (int n = 0; n < block_size; ++n) points.push_back(std::pow(T(-1.09), T(n - 150)));
    const device_array<T> in(points), out(kernels::function_count * block_size);
    launch(kernels::functions<T>{in.data, out.data}, {.blocks = kernels::function_count});
    const std::vector<T> found = out.read();
    for (int n = 0; n < std::ssize(found); ++n) {
        CAPTURE(n);
        const T expected = kernels::function(n / block_size, points[n % block_size]);
        CHECK(std::abs(found[n] - expected) <= 4 * std::numeric_limits<T>::epsilon() * std::abs(expected));
    }
}

TEST_CASE_FIXTURE(fresh_device, "it counts bytes, and the sectors of each warp") {
    const scoped_switches counting({.counts_sectors = true});
    const device_array<char> bytes(64 * block_size);
    for (const int step : {4, 8, 64}) {
        reset_counters();
        launch(kernels::fill{bytes.data, step}, {.blocks = 1});
        cudaDeviceSynchronize();
        CHECK(counted().bytes_moved == 4 * block_size);
        CHECK(counted().sectors == std::min(step, 32) * block_size / 32);
        CHECK(counted().instructions > block_size);
        CHECK(counted().instructions < 20 * block_size);
    }
}

TEST_CASE_FIXTURE(fresh_device, "launches keep to the limits") {
    const kernels::divergence nothing{barrier::none, barrier::none};
    for (const unsigned blocks : {0U, 1U << 31})
        CHECK(launch(nothing, {.blocks = blocks}) == cudaErrorInvalidConfiguration);
    for (const unsigned threads : {0U, 1025U})
        CHECK(launch(nothing, {.threads = threads}) == cudaErrorInvalidConfiguration);
    CHECK(launch(nothing, {.threads = 1024}) == cudaErrorLaunchOutOfResources);
    CHECK(launch(nothing, {.shared_bytes = 48 << 10}) == cudaSuccess);
    CHECK(launch(nothing, {.shared_bytes = (48 << 10) + 1}) == cudaErrorInvalidValue);
    CHECK(launch(nothing, {.blocks = 4, .cooperative = true}) == cudaSuccess);
    CHECK(launch(nothing, {.blocks = 5, .cooperative = true}) == cudaErrorCooperativeLaunchTooLarge);
    const scoped_switches room_for_one({.shared_bytes_per_multiprocessor = 72 << 10, .quiet = true});
    CHECK(launch(nothing, {.blocks = 3, .shared_bytes = 40 << 10, .cooperative = true}) ==
          cudaErrorCooperativeLaunchTooLarge);
    const scoped_switches without({.no_cooperative_launch = true, .quiet = true});
    CHECK(launch(nothing, {.cooperative = true}) == cudaErrorNotSupported);
}

} // namespace
