#pragma once

// The memory behind a tensor.

#include <memlet/support/isa.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <utility>

namespace memlet::detail {

/// A cache line, and the widest vector register.
inline constexpr std::size_t tensor_alignment = 64;

#if defined(__linux__)
// Under a name of our own, which keeps the macros of <sys/mman.h> out of the user's program.
int advise_kernel(void* start, std::size_t bytes, int advice) noexcept __asm__("madvise");
#endif

/// Huge pages spare a large array most of its page faults and address translations. Linux may give them only if asked.
inline void ask_for_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#if defined(__linux__)
    constexpr std::size_t huge_page = std::size_t{2} << 20;
    constexpr int madv_hugepage = 14;
    if (bytes >= 2 * huge_page && std::align(huge_page, huge_page, memory, bytes) != nullptr)
        advise_kernel(memory, bytes / huge_page * huge_page, madv_hugepage);
#endif
}

} // namespace memlet::detail

namespace memlet::detail_for_any_isa {

/// Uninitialised elements on the heap; none are allocated for a size of 0.
template <class T> class heap_storage {
public:
    MEMLET_PER_ISA heap_storage() = default;

    MEMLET_PER_ISA explicit heap_storage(std::int64_t size) {
        if (size <= 0) return;
        const std::size_t bytes = static_cast<std::size_t>(size) * sizeof(T);
        elements_ = static_cast<T*>(::operator new(bytes, alignment));
        detail::ask_for_huge_pages(elements_, bytes);
    }

    MEMLET_PER_ISA heap_storage(heap_storage&& other) noexcept : elements_(std::exchange(other.elements_, nullptr)) {}

    MEMLET_PER_ISA heap_storage& operator=(heap_storage&& other) noexcept {
        heap_storage taken(std::move(other));
        std::swap(elements_, taken.elements_);
        return *this;
    }

    MEMLET_PER_ISA ~heap_storage() {
        if (elements_ != nullptr) ::operator delete(elements_, alignment);
    }

    MEMLET_PER_ISA T* get() const { return elements_; }

private:
    static constexpr std::align_val_t alignment{detail::tensor_alignment};

    T* elements_ = nullptr; // not a std::unique_ptr, whose functions would be shared
};

/// The element of a rank-0 tensor. Such a tensor has no extent that could say "empty", so a move must leave it one.
template <class T> class single_storage {
public:
    MEMLET_PER_ISA single_storage() = default;
    MEMLET_PER_ISA explicit single_storage(std::int64_t /*size*/) {}

    MEMLET_PER_ISA T* get() { return &element_; }
    MEMLET_PER_ISA const T* get() const { return &element_; }

private:
    alignas(detail::tensor_alignment) T element_{};
};

} // namespace memlet::detail_for_any_isa

namespace memlet::detail {

using detail_for_any_isa::heap_storage;
using detail_for_any_isa::single_storage;

} // namespace memlet::detail
