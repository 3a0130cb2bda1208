#pragma once

// What grid.cpp, which starts kernel threads, shares with this_thread.cpp, where they wait for each other.
// Code that runs on a kernel thread must not allocate or call memcpy: the race detector would see that.

#include "fiber.hpp"
#include "grid.hpp"
#include "sanitizers.hpp"

#include <memlet/cuda/device/limits.hpp>

#include <array>
#include <memory>
#include <vector>

namespace memlet::testing::emulation {

using detail::cuda::block_size;
using detail::cuda::max_block_size;
using detail::cuda::warp_size;

enum class activity { unstarted, running, sync_warp, shuffle_xor, sync_block, scan_block, sync_grid, finished };

struct barrier {
    int arrived = 0;
    activity purpose = activity::running;
    unsigned round = 0;
    /// Rounds alternate, lest a thread that leaves late acquire what a quick one did before the next round.
    std::array<ordering_point, 2> points;
};

struct lane_group {
    unsigned lanes = 0;
    barrier meeting;
};

struct resident_block;

struct kernel_thread {
    std::unique_ptr<fiber> context;
    resident_block* block = nullptr;
    kernel_thread* next_ready = nullptr;
    int rank = 0;
    activity doing = activity::finished;
    unsigned offered_word = 0;
    unsigned received_word = 0;
    int source_lane = 0;
};

struct resident_block {
    int index = 0;
    std::byte* shared = nullptr;
    barrier meeting;
    bool scan_storage_in_use = false;
    std::array<kernel_thread, max_block_size> threads;
    std::array<void*, block_size> scan_entries{};
    std::array<std::array<lane_group, 2 * warp_size>, max_block_size / warp_size> lane_groups;
};

class ready_list {
public:
    void push_front(kernel_thread& thread) {
        thread.next_ready = first_;
        if (first_ == nullptr) last_ = &thread;
        first_ = &thread;
    }
    void push_back(kernel_thread& thread) {
        thread.next_ready = nullptr;
        (first_ == nullptr ? first_ : last_->next_ready) = &thread;
        last_ = &thread;
    }
    kernel_thread* pop() {
        kernel_thread* thread = first_;
        if (thread != nullptr) first_ = thread->next_ready;
        return thread;
    }

private:
    kernel_thread* first_ = nullptr;
    kernel_thread* last_ = nullptr;
};

struct scheduler {
    launch shape{};
    fiber* host = nullptr;
    kernel_thread* current = nullptr;
    /// Woken threads go to the front, so one warp or block gets as far ahead of the rest as its barriers allow.
    ready_list ready;
    std::vector<resident_block*> resident;
    std::array<int, max_block_size> rank_order{};
    std::array<int, warp_size> lane_order{};
    barrier grid_meeting;
    ordering_point launch_begins;
    ordering_point launch_ends;
    unsigned atomics = 0;
    const char* fault = nullptr;

    void wake(resident_block& block) {
        for (int i = shape.threads; i-- > 0;) ready.push_front(block.threads[rank_order[i]]);
    }
    void suspend() { current->context->switch_to(*host); }
};

/// Null between launches.
inline scheduler* running = nullptr;

} // namespace memlet::testing::emulation
