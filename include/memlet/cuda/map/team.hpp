#pragma once

// The threads that share a node: a whole grid, or a thread group of it.

#include <memlet/cuda/device/elements.hpp>
#include <memlet/cuda/device/limits.hpp>
#include <memlet/cuda/device/thread.hpp>

#include <cstdint>

namespace memlet::detail::cuda {

/// The start of every block's shared memory, where its warps meet.
inline constexpr int meeting_bytes = block_size / warp_size * max_element_bytes;

template <class T> MEMLET_HOST_DEVICE constexpr T lesser(T a, T b) { return b < a ? b : a; }
template <class T> MEMLET_HOST_DEVICE constexpr T greater(T a, T b) { return a < b ? b : a; }
MEMLET_HOST_DEVICE constexpr std::int64_t parts_of(std::int64_t count, std::int64_t size) {
    return (count / size) + (count % size != 0 ? 1 : 0);
}

/// How many threads should share an item of so many loads, when `threads` have `items` of them to do.
MEMLET_HOST_DEVICE constexpr int thread_group_size_for(std::int64_t loads, std::int64_t items, int threads) {
    const bool warps_are_too_few = items < threads / (2 * warp_size);
    int size = loads >= (warps_are_too_few ? 1 : 4) * block_size ? block_size : 1;
    while (size < warp_size && 2 * size <= loads) size *= 2;
    return lesser(size, threads);
}

/// A thread group is a block, or a power of two of the lanes of a warp.
struct team {
    int member = 0; // this thread
    int size = 1;

    MEMLET_DEVICE static team of_grid() {
        return {(thread::block() * block_size) + thread::index(), thread::blocks() * block_size};
    }

    MEMLET_DEVICE team thread_group(int thread_group_size) const {
        return {member & (thread_group_size - 1), thread_group_size};
    }

    /// A team larger than a block needs a cooperative launch.
    MEMLET_DEVICE void sync() const { size > block_size ? thread::sync_grid() : sync_thread_group(); }

    MEMLET_DEVICE void sync_thread_group() const {
        if (size == block_size)
            thread::sync_block();
        else if (size > 1)
            thread::sync_warp(lanes());
    }

    /// Gives each member of a thread group the combined values of all, in an order that never changes.
    template <class T, class Combine> MEMLET_DEVICE T combined(T value, const Combine& combine) const {
        for (int distance = lesser(size, int{warp_size}) / 2; distance > 0; distance /= 2)
            value = combine(value, of_other_lane(value, distance));
        if (size <= warp_size) return value;
        T* const of_warp = reinterpret_cast<T*>(thread::shared());
        if (member % warp_size == 0) of_warp[member / warp_size] = value;
        thread::sync_block();
        value = of_warp[0];
        for (int warp = 1; warp < block_size / warp_size; ++warp) value = combine(value, of_warp[warp]);
        thread::sync_block();
        return value;
    }

    MEMLET_DEVICE bool any(bool holds) const { return combined(holds, totals_of<ops::logical_or, bool>{}); }

private:
    MEMLET_DEVICE unsigned lanes() const {
        return size >= warp_size ? ~0U : ((1U << size) - 1) << (thread::index() & (warp_size - size));
    }

    template <class T> MEMLET_DEVICE T of_other_lane(T value, int distance) const {
        unsigned words[(sizeof(T) + 3) / 4] = {};
        memcpy(words, static_cast<const void*>(&value), sizeof(T));
        for (unsigned& word : words) word = thread::shuffle_xor(lanes(), word, distance);
        return from_bits<T>(words);
    }
};

/// Whether a loop that only data ends should stop, since data has been bad. The same for all of `threads`.
template <class Frame>
MEMLET_DEVICE bool gives_up([[maybe_unused]] const Frame& frame, [[maybe_unused]] team threads,
                            [[maybe_unused]] std::int64_t iteration) {
    if constexpr (Frame::may_fail) {
        constexpr std::int64_t iterations_between_looks = 256;
        if (iteration % iterations_between_looks != iterations_between_looks - 1) return false;
        if (threads.size <= block_size) return threads.any(frame.has_any_failed());
        thread::sync_grid();
        const bool has_failed = frame.has_any_failed();
        thread::sync_grid();
        return has_failed;
    } else {
        return false;
    }
}

} // namespace memlet::detail::cuda
