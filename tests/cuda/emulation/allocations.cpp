#include "allocations.hpp"

#include "api.hpp"

#include <cstdlib>
#include <cstring>
#include <iterator>
#include <map>

namespace memlet::testing::emulation {
namespace {

constexpr std::size_t alignment = 256;
constexpr std::size_t largest_allocation = std::size_t{16} << 30;

auto& live() { return immortal<std::map<const void*, std::shared_ptr<allocation>>>(); }

auto& existing() { return immortal<std::map<std::uintptr_t, const allocation*>>(); }

std::size_t offset_in(const allocation& memory, const void* address) {
    return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(memory.data);
}

std::int64_t device_bytes(const allocation& memory) {
    return memory.kind == memory_kind::pinned ? 0 : static_cast<std::int64_t>(memory.size);
}

} // namespace

allocation::allocation(std::size_t bytes, memory_kind origin) : size(bytes), kind(origin), device(current_device) {
    void* memory = nullptr;
    const bool fits = size <= largest_allocation &&
                      (kind == memory_kind::pinned || counts.live_bytes + size <= settings.memory_limit);
    require(fits && posix_memalign(&memory, alignment, size) == 0, "out of memory", cudaErrorMemoryAllocation);
    data = static_cast<std::byte*>(memory);
    existing()[reinterpret_cast<std::uintptr_t>(data)] = this;
    scribble();
    if (kind != memory_kind::pinned) ++counts.allocations;
}

allocation::~allocation() {
    existing().erase(reinterpret_cast<std::uintptr_t>(data));
    std::free(data);
}

void allocation::scribble() const { std::memset(data, 0xFF, size); }

void make_live(const std::shared_ptr<allocation>& memory) {
    live().emplace(memory->data, memory);
    counts.live_bytes += device_bytes(*memory);
}

void retire(const allocation& memory) {
    const auto entry = live().extract(memory.data);
    if (entry) counts.live_bytes -= device_bytes(memory);
}

std::shared_ptr<allocation> allocation_at(const void* address) {
    const auto after = live().upper_bound(address);
    if (after == live().begin()) return nullptr;
    const auto& memory = std::prev(after)->second;
    return offset_in(*memory, address) < memory->size ? memory : nullptr;
}

const allocation* existing_allocation_at(std::uintptr_t address) {
    const auto after = existing().upper_bound(address);
    if (after == existing().begin()) return nullptr;
    const auto& [start, memory] = *std::prev(after);
    return address - start < memory->size ? memory : nullptr;
}

bool is_device_memory(const void* address) {
    const auto memory = allocation_at(address);
    return memory && memory->kind != memory_kind::pinned;
}

void require_inside(const allocation& memory, const void* address, std::size_t bytes) {
    require(bytes <= memory.size - offset_in(memory, address), "the range runs past the end of its allocation");
}

std::shared_ptr<allocation> require_device_range(const void* address, std::size_t bytes) {
    require(is_device_memory(address), "the pointer is not to live device memory");
    auto memory = allocation_at(address);
    require_inside(*memory, address, bytes);
    return memory;
}

} // namespace memlet::testing::emulation
