#pragma once

// Memory for the arrays that a call makes.

#include <memlet/plan/messages.hpp>
#include <memlet/plan/types.hpp>
#include <memlet/runtime/recycled_storage.hpp>
#include <memlet/support/config.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

namespace memlet::detail::runtime {

inline constexpr std::int64_t cache_line = 64;

MEMLET_INLINE std::int64_t whole_cache_lines(std::int64_t bytes, checked_arithmetic& arithmetic) {
    return arithmetic.add(bytes, cache_line - 1) / cache_line * cache_line;
}

template <class Array, class... Extents, class Frame>
MEMLET_HOST_DEVICE MEMLET_INLINE void set_extents(plan::types<Extents...>, [[maybe_unused]] Frame& frame,
                                                  [[maybe_unused]] checked_arithmetic& arithmetic) {
    [[maybe_unused]] int axis = 0;
    ((frame.arrays[Array::id].extents[axis++] = Extents::value(frame, nullptr, arithmetic)), ...);
}

/// Gives an array strides with no gaps. Returns its number of elements.
MEMLET_HOST_DEVICE MEMLET_INLINE std::int64_t pack(const std::int64_t* extents, std::int64_t* strides, int rank,
                                                   int unit_axis, checked_arithmetic& arithmetic) {
    if (rank == 0) return 1;
    strides[unit_axis] = 1;
    std::int64_t size = extents[unit_axis];
    for (int n = 0; n < rank; ++n) {
        const int axis = unit_axis == 0 ? n : rank - 1 - n;
        if (axis == unit_axis) continue;
        strides[axis] = size;
        size = arithmetic.multiply(size, extents[axis]);
    }
    return size;
}

/// Likewise for an array of a frame, whose extents are set. Returns its size in bytes.
template <class Array, class Frame>
MEMLET_HOST_DEVICE MEMLET_INLINE std::int64_t pack(Frame& frame, checked_arithmetic& arithmetic) {
    auto& bound = frame.arrays[Array::id];
    return arithmetic.multiply(pack(bound.extents, bound.strides, Array::rank, Array::unit_axis, arithmetic),
                               sizeof(typename Array::type));
}

template <class Transients> class transient_layout;

/// Transients that share a slot share the memory of the largest.
template <class... Arrays, class... Extents, int... Slot>
class transient_layout<plan::types<plan::allocation<Arrays, Extents, Slot>...>> {
public:
    /// Sets the extents and strides of the transients.
    template <class Frame> MEMLET_INLINE explicit transient_layout([[maybe_unused]] Frame& frame) {
        checked_arithmetic arithmetic;
        [[maybe_unused]] const bool done[] = {
            true, (set_extents<Arrays>(Extents{}, frame, arithmetic), need(Slot, pack<Arrays>(frame, arithmetic)))...};
        for (int slot = 0; slot < slots; ++slot) {
            const std::int64_t size = whole_cache_lines(starts_[slot + 1], arithmetic);
            // Several arrays of a tile's size would otherwise meet in the same sets of the cache.
            const bool collides = slots > 2 && slot + 1 < slots && size > 0 && size <= 65536 && size % 2048 == 0;
            starts_[slot + 1] = arithmetic.add(starts_[slot], collides ? size + (9 * cache_line) : size);
        }
        if (arithmetic.overflowed) plan::refuse_overflow();
    }

    MEMLET_INLINE std::int64_t bytes() const { return starts_[slots]; }

    template <class Frame>
    MEMLET_INLINE void place([[maybe_unused]] Frame& frame, [[maybe_unused]] std::byte* memory) const {
        [[maybe_unused]] const bool done[] = {true, (frame.arrays[Arrays::id].data = memory + starts_[Slot], true)...};
    }

private:
    static constexpr int slots = [] {
        int highest = none;
        for (const int slot : {none, Slot...}) highest = slot > highest ? slot : highest;
        return highest + 1;
    }();

    MEMLET_INLINE bool need(int slot, std::int64_t size) {
        starts_[slot + 1] = size > starts_[slot + 1] ? size : starts_[slot + 1];
        return true;
    }

    std::int64_t starts_[slots + 1] = {};
};

/// Memory for what is sized only while a plan runs. It keeps the most that it has been asked for.
class growing_buffer {
public:
    /// What it held may be lost.
    MEMLET_INLINE std::byte* with_room(std::int64_t bytes) {
        if (bytes > room_) [[unlikely]]
            grow(bytes);
        return memory_.get();
    }

    /// Keeps what it held.
    std::byte* extended_to(std::int64_t bytes) {
        if (bytes > room_) [[unlikely]] {
            growing_buffer larger;
            larger.grow(bytes / 2 < room_ ? 2 * room_ : bytes);
            if (room_ > 0) std::memcpy(larger.memory_.get(), memory_.get(), static_cast<std::size_t>(room_));
            *this = std::move(larger);
        }
        return memory_.get();
    }

private:
    MEMLET_NOINLINE void grow(std::int64_t bytes) {
        // Doubling keeps a triangular loop from allocating on every iteration.
        const std::int64_t room = bytes / 2 < room_ ? 2 * room_ : bytes;
        memory_ = {};
        room_ = 0;
        memory_ = recycled_storage(room);
        room_ = room;
    }

    recycled_storage memory_;
    std::int64_t room_ = 0;
};

/// Stands in for one, to find out how much it would be asked for.
struct counting_buffer {
    std::int64_t room = 0;

    std::byte* with_room(std::int64_t bytes) {
        room = bytes > room ? bytes : room;
        return nullptr;
    }
};

template <class Array, class Extents, class Frame, class Buffer>
MEMLET_INLINE void allocate(Extents extents, Frame& frame, Buffer& buffer) {
    checked_arithmetic arithmetic;
    set_extents<Array>(extents, frame, arithmetic);
    const std::int64_t bytes = pack<Array>(frame, arithmetic);
    if (arithmetic.overflowed) plan::refuse_overflow();
    frame.arrays[Array::id].data = buffer.with_room(bytes);
}

/// Small workspaces live on the stack.
class workspace {
public:
    MEMLET_INLINE explicit workspace(std::int64_t bytes) : heap_(bytes > std::int64_t{sizeof(stack_)} ? bytes : 0) {}

    MEMLET_INLINE std::byte* data() { return heap_.get() != nullptr ? heap_.get() : stack_; }

private:
    recycled_storage heap_;
    alignas(cache_line) std::byte stack_[8192];
};

} // namespace memlet::detail::runtime
