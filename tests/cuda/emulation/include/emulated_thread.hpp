#pragma once

// The scheduler, as a running kernel thread sees it.

#include <cstddef>

namespace memlet::testing::emulation {

struct kernel_descriptor {
    void (*call)(const void* body);
    std::size_t size;
    std::size_t alignment;
};

namespace this_thread {

int index();
int block_threads();
int block();
int blocks();
std::byte* shared();

void sync_warp(unsigned lanes);
void sync_block();
void sync_grid();
unsigned shuffle_xor(unsigned lanes, unsigned word, int distance);

/// Waits for the whole block. One thread calls `scan` on the entries of all, which the race detector does not see.
void scan_block(void* entry, void (*scan)(void* const* entries));

/// Checks the alignment. Now and then lets other threads run, so that compare-and-swap loops do have to retry.
void before_atomic(const void* address, std::size_t size);

} // namespace this_thread
} // namespace memlet::testing::emulation
