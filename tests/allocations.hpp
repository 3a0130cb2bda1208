#pragma once

// Counts allocations, and makes them fail, by replacing operator new, so only one file of a program may include it.

#include <memlet/support/config.hpp>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace {

std::atomic<int> allocations{0};
std::atomic<int> live_allocations{0};
std::atomic<int> failing_allocation{0}; // by its count

void* allocate(std::size_t size, std::size_t alignment) {
    if (++allocations == failing_allocation) throw std::bad_alloc();
    void* memory = std::aligned_alloc(alignment, ((size / alignment) + 1) * alignment);
    if (memory == nullptr) throw std::bad_alloc();
    ++live_allocations;
    return memory;
}

template <class Call> int allocations_of(const Call& call) {
    const int before = allocations;
    call();
    return allocations - before;
}

} // namespace

// NOLINTBEGIN(misc-definitions-in-headers)
void* operator new(std::size_t size) { return allocate(size, alignof(std::max_align_t)); }
void* operator new(std::size_t size, std::align_val_t alignment) {
    return allocate(size, std::max(static_cast<std::size_t>(alignment), alignof(std::max_align_t)));
}
// Out of line, or GCC takes the pair for a mismatched new and free.
MEMLET_NOINLINE void operator delete(void* memory) noexcept {
    if (memory != nullptr) --live_allocations;
    std::free(memory);
}
void operator delete(void* memory, std::size_t /*size*/) noexcept { operator delete(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { operator delete(memory); }
void operator delete(void* memory, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
    operator delete(memory);
}
// NOLINTEND(misc-definitions-in-headers)
