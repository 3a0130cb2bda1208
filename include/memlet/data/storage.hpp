#pragma once

// The memory behind a tensor.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>

namespace memlet::detail {

/// A cache line, and the widest vector register.
inline constexpr std::size_t tensor_alignment = 64;

/// Uninitialised elements on the heap; none are allocated for a size of 0.
template <class T> class heap_storage {
public:
    heap_storage() = default;

    explicit heap_storage(std::int64_t size) {
        if (size > 0)
            elements_.reset(static_cast<T*>(::operator new(static_cast<std::size_t>(size) * sizeof(T), alignment)));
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
