#include "scheduler.hpp"

#include <emulated_thread.hpp>

#include <bit>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace memlet::testing::emulation {
namespace {

constexpr unsigned atomics_between_yields = 7;

kernel_thread& self() {
    if (running == nullptr) {
        std::fputs("CUDA stand-in: host code used the thread context\n", stderr);
        std::abort();
    }
    return *running->current;
}

[[noreturn]] void stop_thread() {
    running->launch_ends.release();
    for (;;) running->suspend();
}

void demand(bool holds, const char* fault) {
    if (holds) return;
    running->fault = fault;
    stop_thread();
}

void wait_to_be_woken() {
    running->suspend();
    if (running->fault != nullptr) stop_thread();
}

/// The last of `count` threads to arrive calls `wake_all`.
template <class Wake> void meet(barrier& meeting, std::int64_t count, activity purpose, Wake wake_all) {
    demand(meeting.arrived == 0 || meeting.purpose == purpose, "its group is waiting in another operation");
    const bool orders_memory = purpose != activity::shuffle_xor && purpose != activity::scan_block;
    ordering_point& point = meeting.points[meeting.round % 2];
    if (orders_memory) point.release();
    self().doing = meeting.purpose = purpose;
    if (++meeting.arrived == count) {
        meeting.arrived = 0;
        if (orders_memory) ++meeting.round;
        wake_all();
    }
    wait_to_be_woken();
    self().doing = activity::running;
    if (orders_memory) point.acquire();
}

bool has_lane(unsigned lanes, int lane) { return (lanes >> lane & 1U) != 0; }

/// Each mask has a barrier of its own, so that it orders no other lanes.
barrier& meeting_of(unsigned lanes) {
    lane_group* spare = nullptr;
    for (lane_group& group : self().block->lane_groups[self().rank / warp_size]) {
        if (group.lanes == lanes) return group.meeting;
        if (group.meeting.arrived == 0) spare = &group;
        if (group.lanes == 0) break;
    }
    spare->lanes = lanes;
    return spare->meeting;
}

void meet_lanes(unsigned lanes, activity purpose) {
    const int own_lane = self().rank % warp_size;
    demand(has_lane(lanes, own_lane), "the mask lacks the calling lane");
    kernel_thread* warp = &self() - own_lane;
    meet(meeting_of(lanes), std::popcount(lanes), purpose, [&] {
        for (int i = warp_size; i-- > 0;) {
            const int lane = running->lane_order[i];
            if (!has_lane(lanes, lane)) continue;
            warp[lane].received_word = warp[warp[lane].source_lane].offered_word;
            running->ready.push_front(warp[lane]);
        }
    });
}

void leave_block_barrier(resident_block& block) {
    block.scan_storage_in_use = false;
    running->wake(block);
}

} // namespace

int this_thread::index() {
    const int rank = self().rank;
    return rank % running->shape.threads_x;
}
int this_thread::block_threads() {
    self();
    return running->shape.threads_x;
}
int this_thread::block() { return self().block->index; }
int this_thread::blocks() {
    self();
    return running->shape.blocks_x;
}
std::byte* this_thread::shared() { return self().block->shared; }

void this_thread::sync_warp(unsigned lanes) { meet_lanes(lanes, activity::sync_warp); }

unsigned this_thread::shuffle_xor(unsigned lanes, unsigned word, int distance) {
    kernel_thread& thread = self();
    const int source = thread.rank % warp_size ^ distance;
    demand(source >= 0 && source < warp_size && has_lane(lanes, source), "a shuffle from a lane outside the mask");
    thread.source_lane = source;
    thread.offered_word = word;
    meet_lanes(lanes, activity::shuffle_xor);
    return thread.received_word;
}

void this_thread::sync_block() {
    resident_block& block = *self().block;
    meet(block.meeting, running->shape.threads, activity::sync_block, [&] { leave_block_barrier(block); });
}

void this_thread::sync_grid() {
    self();
    const launch& shape = running->shape;
    demand(shape.cooperative, "sync_grid in a launch that is not cooperative");
    meet(running->grid_meeting, shape.blocks * shape.threads, activity::sync_grid, [] {
        for (resident_block* block : running->resident) leave_block_barrier(*block);
    });
}

void this_thread::scan_block(void* entry, void (*scan)(void* const* entries)) {
    resident_block& block = *self().block;
    demand(running->shape.threads == block_size, "scan_block in a block that is not of full size");
    demand(!block.scan_storage_in_use, "scan_block again without a sync_block");
    block.scan_entries[self().rank] = entry;
    meet(block.meeting, block_size, activity::scan_block, [&] {
        const unobserved_scope unobserved;
        scan(block.scan_entries.data());
        block.scan_storage_in_use = true;
        running->wake(block);
    });
}

void this_thread::before_atomic(const void* address, std::size_t size) {
    kernel_thread& thread = self();
    demand(reinterpret_cast<std::uintptr_t>(address) % size == 0, "a misaligned atomic");
    if (++running->atomics % atomics_between_yields != 0) return;
    running->ready.push_back(thread);
    wait_to_be_woken();
}

} // namespace memlet::testing::emulation
