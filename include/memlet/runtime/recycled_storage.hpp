#pragma once

// Large workspaces outlive their call. Fresh pages must be faulted in and zeroed, which can take several times as long
// as the kernel that uses them.

#include <memlet/data/storage.hpp>
#include <memlet/support/config.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>

namespace memlet::detail_for_any_isa {

/// Stands at the start of the memory that it describes.
struct alignas(detail::tensor_alignment) spare_block {
    std::int64_t bytes;
};

/// One for each class of sizes. A call takes a block out, so no two ever share one.
inline std::atomic<spare_block*> spare_blocks[3];

} // namespace memlet::detail_for_any_isa

namespace memlet::detail::runtime {

class recycled_storage {
    using block = detail_for_any_isa::spare_block;

public:
    recycled_storage() = default;
    MEMLET_INLINE explicit recycled_storage(std::int64_t bytes) : block_(bytes > 0 ? take(bytes) : nullptr) {}
    recycled_storage(recycled_storage&& other) noexcept : block_(std::exchange(other.block_, nullptr)) {}

    recycled_storage& operator=(recycled_storage&& other) noexcept {
        recycled_storage taken(std::move(other));
        std::swap(block_, taken.block_);
        return *this;
    }

    MEMLET_INLINE ~recycled_storage() {
        if (block_ != nullptr) give_back(block_);
    }

    MEMLET_INLINE std::byte* get() const {
        return block_ == nullptr ? nullptr : reinterpret_cast<std::byte*>(block_ + 1);
    }

    static void release_spares() {
        for (std::atomic<block*>& spare : detail_for_any_isa::spare_blocks) free(spare.exchange(nullptr));
    }

private:
    static constexpr std::align_val_t alignment{alignof(block)};

    /// Null for sizes that the allocator recycles well itself, and for those too large to hold on to.
    static std::atomic<block*>* place_for(std::int64_t bytes) {
        if (bytes < 128 << 10 || bytes > 256 << 20) return nullptr;
        return detail_for_any_isa::spare_blocks + (bytes < 2 << 20 ? 0 : bytes < 32 << 20 ? 1 : 2);
    }

    static void free(block* memory) {
        if (memory != nullptr) ::operator delete(memory, alignment);
    }

    MEMLET_NOINLINE static block* take(std::int64_t bytes) {
        if (std::atomic<block*>* const place = place_for(bytes); place != nullptr) {
            block* const spare = place->exchange(nullptr);
            if (spare != nullptr && spare->bytes >= bytes) return spare;
            free(spare);
        }
        const std::size_t size = sizeof(block) + static_cast<std::size_t>(bytes);
        void* const memory = ::operator new(size, alignment);
        ask_for_huge_pages(memory, size);
        return new (memory) block{bytes};
    }

    MEMLET_NOINLINE static void give_back(block* memory) {
        std::atomic<block*>* const place = place_for(memory->bytes);
        free(place == nullptr ? memory : place->exchange(memory));
    }

    block* block_ = nullptr;
};

} // namespace memlet::detail::runtime

namespace memlet::inline MEMLET_ISA {

/// Frees the workspace that calls on the host keep for later ones.
inline void release_workspace() { detail::runtime::recycled_storage::release_spares(); }

} // namespace memlet::inline MEMLET_ISA
