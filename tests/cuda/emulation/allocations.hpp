#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace memlet::testing::emulation {

enum class memory_kind { device, pool, pinned };

/// Live from the call that makes it to the call that frees it. The bytes go with the last owner: the queued free, or
/// the graph that made it.
struct allocation {
    allocation(std::size_t bytes, memory_kind origin);
    allocation(const allocation&) = delete;
    allocation& operator=(const allocation&) = delete;
    ~allocation();

    /// With 0xFF: a NaN in every floating-point type.
    void scribble() const;

    std::byte* data = nullptr;
    std::size_t size;
    memory_kind kind;
    int device;
};

void make_live(const std::shared_ptr<allocation>& memory);
void retire(const allocation& memory);

/// The live allocation that holds an address, or null.
std::shared_ptr<allocation> allocation_at(const void* address);
/// Likewise, but it may have been freed by work that has yet to run.
const allocation* existing_allocation_at(std::uintptr_t address);
bool is_device_memory(const void* address);

/// Refuses a range that is not inside one live allocation of device memory.
std::shared_ptr<allocation> require_device_range(const void* address, std::size_t bytes);
void require_inside(const allocation& memory, const void* address, std::size_t bytes);

inline bool is_aligned(const void* address, std::size_t alignment) {
    return reinterpret_cast<std::uintptr_t>(address) % alignment == 0;
}

} // namespace memlet::testing::emulation
