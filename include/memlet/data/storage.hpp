#pragma once

// The memory behind a tensor.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>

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

/// Uninitialised elements on the heap; none are allocated for a size of 0.
template <class T> class heap_storage {
public:
    heap_storage() = default;

    explicit heap_storage(std::int64_t size) {
        if (size <= 0) return;
        const std::size_t bytes = static_cast<std::size_t>(size) * sizeof(T);
        elements_.reset(static_cast<T*>(::operator new(bytes, alignment)));
        ask_for_huge_pages(elements_.get(), bytes);
    }

    T* get() const { return elements_.get(); }

private:
    static constexpr std::align_val_t alignment{tensor_alignment};

    struct release {
        void operator()(T* elements) const { ::operator delete(elements, alignment); }
    };

    std::unique_ptr<T, release> elements_;
};

/// The element of a rank-0 tensor. Such a tensor has no extent that could say "empty", so a move must leave it one.
template <class T> class single_storage {
public:
    single_storage() = default;
    explicit single_storage(std::int64_t /*size*/) {}

    T* get() { return &element_; }
    const T* get() const { return &element_; }

private:
    alignas(tensor_alignment) T element_{};
};

} // namespace memlet::detail
