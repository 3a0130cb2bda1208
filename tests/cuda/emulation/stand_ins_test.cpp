// The thread context and the launch functions.

#include "checks.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <thread>
#include <utility>

namespace {

using namespace memlet::testing::emulation;
using memlet::detail::cuda::block_size;
namespace thread = memlet::detail::cuda::thread;

constexpr unsigned all_lanes = ~0U;

int* shared_ints() { return reinterpret_cast<int*>(thread::shared()); }
int global_index() { return thread::block() * block_size + thread::index(); }
unsigned group_of(int width) { return all_lanes >> (32 - width) << (thread::index() % 32 / width * width); }

/// Each thread reads, from shared memory, the index that the thread `distance` away wrote. Returns how many were wrong.
template <class Barrier> int wrong_exchanges(int distance, Barrier barrier) {
    const device_array<int> out(2 * block_size);
    launch_body({.grid = 2, .shared_bytes = block_size * sizeof(int)}, [=, out = out.data] {
        shared_ints()[thread::index()] = global_index();
        barrier();
        out[global_index()] = shared_ints()[thread::index() ^ distance];
    });
    int wrong = 0;
    for (int i = 0; const int value : out.read()) wrong += value != (i++ ^ distance);
    return wrong;
}

/// The same between two blocks, through device memory.
template <class Barrier> int wrong_grid_exchanges(bool cooperative, Barrier barrier) {
    const device_array<int> posted(2 * block_size);
    const device_array<int> out(2 * block_size);
    launch_body({.grid = 2, .cooperative = cooperative}, [=, posted = posted.data, out = out.data] {
        posted[global_index()] = global_index();
        barrier();
        out[global_index()] = posted[global_index() ^ block_size];
    });
    int wrong = 0;
    for (int i = 0; const int value : out.read()) wrong += value != (i++ ^ block_size);
    return wrong;
}

int count_threads() {
    int total = 0;
    thread::scan_block(1, [](int a, int b) { return a + b; }, total);
    return total;
}

TEST_CASE_FIXTURE(fresh_device, "barriers order what their threads wrote, in every order of threads") {
    for (const order wanted : {order::forwards, order::backwards, order::shuffled}) {
        const scoped_switches fixed({.thread_order = wanted});
        CHECK(wrong_exchanges(255, thread::sync_block) == 0);
        CHECK(wrong_exchanges(31, [] { thread::sync_warp(all_lanes); }) == 0);
        CHECK(wrong_exchanges(3, [] { thread::sync_warp(group_of(4)); }) == 0);
        CHECK(wrong_grid_exchanges(true, thread::sync_grid) == 0);
    }
    CHECK(counted().launches == 12);
    CHECK(counted().cooperative_launches == 3);
    CHECK(counted().grid_barriers == 3);
}

TEST_CASE_FIXTURE(fresh_device, "groups of lanes shuffle while they diverge from each other") {
    const device_array<unsigned> out(block_size);
    for (int width = 2; width <= 32; width *= 2) {
        launch_body({}, [=, out = out.data] {
            unsigned sum = 0;
            for (int round = 0; round <= thread::index() / width % 3; ++round) {
                sum = thread::index();
                for (int step = 1; step < width; step *= 2) sum += thread::shuffle_xor(group_of(width), sum, step);
            }
            out[thread::index()] = sum;
        });
        for (int i = 0; const int sum : out.read()) CHECK(sum == i++ / width * width * width + width * (width - 1) / 2);
    }
}

TEST_CASE_FIXTURE(fresh_device, "a scan keeps its operands in order") {
    const device_array<int> out(block_size);
    launch_body({}, [out = out.data] {
        int last = 0;
        const int total = count_threads();
        thread::sync_block();
        const int own = thread::scan_block(thread::index(), [](int, int b) { return b; }, last);
        out[thread::index()] = own == thread::index() && total == block_size && last == block_size - 1;
    });
    CHECK(out.read() == std::vector<int>(block_size, 1));
}

TEST_CASE_FIXTURE(fresh_device, "atomics lose nothing, and a compare-and-swap can fail") {
    const device_array<unsigned> words(2);
    const device_array<double> sum(1);
    launch_body({.grid = 5}, [words = words.data, sum = sum.data] {
        thread::atomic_add(sum, 0.5);
        for (;;) {
            const unsigned seen = thread::atomic_load(words);
            if (thread::compare_and_swap(words, seen, seen + 1) == seen) break;
            thread::atomic_store(words + 1, 1U);
        }
    });
    CHECK(words.read() == std::vector<unsigned>{5 * block_size, 1});
    CHECK(sum.read()[0] == 2.5 * block_size);
}

TEST_CASE_FIXTURE(fresh_device, "every block runs once, on fresh shared memory, in an order that varies") {
    std::set<std::vector<unsigned>> orders;
    for (int i = 0; i < 30; ++i) {
        const device_array<unsigned> visits(7);
        launch_body({.grid = 6, .block = 1, .shared_bytes = 4}, [visits = visits.data] {
            if (std::exchange(*shared_ints(), 0) != -1 || thread::blocks() != 6) return;
            visits[thread::block()] = thread::atomic_load(visits + 6);
            thread::atomic_add(visits + 6, 1U);
        });
        CHECK(std::ranges::is_permutation(visits.read(), std::array{0U, 1U, 2U, 3U, 4U, 5U, 6U}));
        orders.insert(visits.read());
    }
    CHECK(orders.size() > 2);
}

TEST_CASE_FIXTURE(fresh_device, "host threads may launch at the same time") {
    std::array<int, 3> wrong{};
    {
        std::vector<std::jthread> threads;
        threads.reserve(wrong.size());
        for (int& count : wrong)
            threads.emplace_back([&count] {
                for (int i = 0; i < 5; ++i) count += wrong_exchanges(255, thread::sync_block);
            });
    }
    CHECK(wrong == std::array<int, 3>{});
}

TEST_CASE_FIXTURE(fresh_device, "a kernel that misuses its context faults") {
    const auto faults = [](std::string_view words, auto body, const launch_options& options = {}) {
        return launch_body(options, body) == cudaSuccess && faults_with(words);
    };
    CHECK(faults("waits in a sync_block", [] { thread::index() == 7 ? void() : thread::sync_block(); }));
    CHECK(faults("waits in a sync_warp", [] { thread::index() == 7 ? void() : thread::sync_warp(all_lanes); }));
    CHECK(faults("waits in a sync_grid", [] { thread::block() == 1 ? void() : thread::sync_grid(); },
                 {.grid = 2, .cooperative = true}));
    CHECK(faults("deadlock", [] { thread::index() == 7 ? thread::sync_warp(all_lanes) : thread::sync_block(); }));
    CHECK(faults("deadlock", [] { thread::sync_warp(all_lanes); }, {.block = 20}));
    CHECK(faults("another operation", [] {
        thread::index() == 7 ? thread::sync_warp(all_lanes) : void(thread::shuffle_xor(all_lanes, 0, 1));
    }));
    CHECK(faults("lacks the calling lane", [] { thread::sync_warp(0xFFFF); }));
    CHECK(faults("outside the mask", [] { thread::shuffle_xor(group_of(4), 0, 4); }));
    CHECK(faults("not cooperative", [] { thread::sync_grid(); }));
    CHECK(faults("not of full size", [] { count_threads(); }, {.block = 64}));
    CHECK(faults("without a sync_block", [] { count_threads(), count_threads(); }));
    CHECK(faults("misaligned", [] { thread::atomic_load(reinterpret_cast<unsigned*>(thread::shared() + 2)); },
                 {.shared_bytes = 8}));
    CHECK(wrong_exchanges(255, thread::sync_block) == 0);
}

TEST_CASE_FIXTURE(fresh_device, "every call fails after a fault") {
    launch_body({}, [] { thread::sync_grid(); });
    CHECK(cudaStreamSynchronize(nullptr) == cudaErrorLaunchFailure);
    CHECK(cudaGetLastError() == cudaErrorLaunchFailure);
    CHECK(launch_body({}, [] {}) == cudaErrorLaunchFailure);
}

TEST_CASE_FIXTURE(fresh_device, "launches keep to the limits") {
    const auto nothing = [] {};
    for (const dim3 grid : {dim3(0), dim3(1U << 31), dim3(1, 65536), dim3(1, 1, 65536)})
        CHECK(launch_body({.grid = grid}, nothing) == cudaErrorInvalidConfiguration);
    for (const dim3 block : {dim3(0), dim3(1025), dim3(64, 32), dim3(1, 1, 65)})
        CHECK(launch_body({.block = block}, nothing) == cudaErrorInvalidConfiguration);
    CHECK(launch_body({.block = 1024}, nothing) == cudaErrorLaunchOutOfResources);
    CHECK(launch_body({.shared_bytes = 48 << 10}, nothing) == cudaSuccess);
    CHECK(launch_body({.shared_bytes = (48 << 10) + 1}, nothing) == cudaErrorInvalidValue);
    CHECK(launch_body({}, [bytes = std::array<char, 32764>{}] { (void)bytes; }) == cudaSuccess);
    CHECK(launch_body({}, [bytes = std::array<char, 32765>{}] { (void)bytes; }) == cudaErrorInvalidValue);

    int resident = 0;
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, thread::kernel_for<decltype(nothing)>(), block_size, 0);
    CHECK(resident == 2);
    CHECK(launch_body({.grid = 4, .cooperative = true}, nothing) == cudaSuccess);
    CHECK(launch_body({.grid = 5, .cooperative = true}, nothing) == cudaErrorCooperativeLaunchTooLarge);
    CHECK(launch_body({.grid = 3, .shared_bytes = 40 << 10, .cooperative = true}, nothing) ==
          cudaErrorCooperativeLaunchTooLarge);
    const scoped_switches without({.no_cooperative_launch = true, .quiet = true});
    CHECK(launch_body({.cooperative = true}, nothing) == cudaErrorNotSupported);
}

// CTest runs each of these alone, and expects a sanitizer's report.
TEST_SUITE("defects" * doctest::skip()) {
    TEST_CASE("no_block_barrier") {
        CHECK(wrong_exchanges(255, [] {}) > 0);
    }
    TEST_CASE("no_grid_barrier") { CHECK(wrong_grid_exchanges(true, thread::sync_block) > 0); }
    TEST_CASE("blocks_communicate") { CHECK(wrong_grid_exchanges(false, thread::sync_block) > 0); }
    TEST_CASE("narrow_warp_barrier") {
        CHECK(wrong_exchanges(4, [] { thread::sync_warp(group_of(4)); }) > 0);
    }
    TEST_CASE("shuffle_as_barrier") {
        wrong_exchanges(1, [] { thread::shuffle_xor(all_lanes, 0, 1); });
    }
    TEST_CASE("scan_as_barrier") {
        wrong_exchanges(255, [] { count_threads(); });
    }
    TEST_CASE("no_second_barrier") {
        wrong_exchanges(255, [] {
            thread::sync_block();
            shared_ints()[thread::index()] = 0;
        });
    }
    TEST_CASE("shared_overrun") {
        launch_body({.block = 3, .shared_bytes = 8}, [] { shared_ints()[thread::index()] = 0; });
        cudaDeviceSynchronize();
    }
    TEST_CASE("device_overrun") {
        const device_array<int> out(block_size - 1);
        launch_body({}, [out = out.data] { out[thread::index()] = 0; });
    }
}

} // namespace
