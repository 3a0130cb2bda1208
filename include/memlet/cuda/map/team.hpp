#pragma once

// The threads that share a node: a whole grid, or a thread group of it.

#include <memlet/cuda/device/elements.hpp>
#include <memlet/cuda/device/limits.hpp>
#include <memlet/cuda/device/thread.hpp>

#include <cstdint>

namespace memlet::detail::cuda {

/// The start of every block's shared memory, where its warps meet.
inline constexpr int meeting_bytes = max_block_size / warp_size * max_element_bytes;

template <class T> MEMLET_HOST_DEVICE constexpr T lesser(T a, T b) { return b < a ? b : a; }
template <class T> MEMLET_HOST_DEVICE constexpr T greater(T a, T b) { return a < b ? b : a; }
MEMLET_HOST_DEVICE constexpr std::int64_t parts_of(std::int64_t count, std::int64_t size) {
    return (count / size) + (count % size != 0 ? 1 : 0);
}

/// How many threads should share an item of so many loads, when `threads` have `items` of them to do. A thread can have
/// `at_once` loads under way.
MEMLET_HOST_DEVICE constexpr int thread_group_size_for(std::int64_t loads, std::int64_t items, int threads,
                                                       int at_once = 1) {
    const bool warps_are_too_few = items < threads / (2 * warp_size);
    int size = loads >= (warps_are_too_few ? 1 : 4) * block_size ? block_size : 1;
    while (size < warp_size && 2 * size <= loads && (size * at_once < loads || 2 * size * items <= threads)) size *= 2;
    return lesser(size, threads);
}

/// A thread group is a block, or a power of two of the lanes of a warp.
struct team {
    int member = 0; // this thread
    int size = 1;

    MEMLET_DEVICE static team of_grid() {
        const int in_block = thread::block_threads();
        return {(thread::block() * in_block) + thread::index(), thread::blocks() * in_block};
    }

    MEMLET_DEVICE team thread_group(int thread_group_size) const {
        return {member & (thread_group_size - 1), thread_group_size};
    }

    /// A team larger than a block needs a cooperative launch.
    MEMLET_DEVICE void sync() const { size > thread::block_threads() ? thread::sync_grid() : sync_thread_group(); }

    MEMLET_DEVICE void sync_thread_group() const {
        if (size > warp_size)
            thread::sync_block();
        else if (size > 1)
            thread::sync_warp(lanes());
    }

    /// Gives each member of a thread group the combined values of all, in an order that never changes.
    template <class T, class Combine> MEMLET_DEVICE T combined(T value, const Combine& combine) const {
        value = combined_in_warp(value, combine, size);
        if (size <= warp_size) return value;
        T* const of_warp = reinterpret_cast<T*>(thread::shared());
        if ((member & (warp_size - 1)) == 0) of_warp[member / warp_size] = value;
        thread::sync_block();
        value = of_warp[member & ((size / warp_size) - 1)];
        thread::sync_block();
        return combined_in_warp(value, combine, size / warp_size);
    }

    /// Of a thread group: those of its members that share this one's warp.
    MEMLET_DEVICE team own_warp() const { return thread_group(lesser(size, int{warp_size})); }

    template <class T> struct scanned {
        T so_far, all;
    };

    /// For a warp or a part of one. `so_far` ends with this member's value.
    template <class T, class Combine> MEMLET_DEVICE scanned<T> scanned_in_warp(T value, const Combine& combine) const {
        if (size == 1) return {value, value};
        const int own = thread::index() & (warp_size - 1);
        const auto of_lane = [&](int lane) MEMLET_INLINE_LAMBDA {
            return by_words(value, [&](unsigned word) { return thread::shuffle(lanes(), word, lane); });
        };
        MEMLET_UNROLLED
        for (int distance = 1; distance < warp_size; distance *= 2) {
            const T earlier = of_lane(member >= distance ? own - distance : own);
            if (member >= distance) value = combine(earlier, value);
        }
        return {value, of_lane(own | (size - 1))};
    }

    /// For a thread group whose warps have a value each. `so_far` ends before this member's warp.
    template <class T, class Combine>
    MEMLET_DEVICE scanned<T> scanned_across_warps(T value, T identity, const Combine& combine) const {
        if (size <= warp_size) return {identity, value};
        T* const of_warp = reinterpret_cast<T*>(thread::shared());
        if ((member & (warp_size - 1)) == 0) of_warp[member / warp_size] = value;
        thread::sync_block();
        scanned<T> found{identity, identity};
        for (int warp = 0; warp < size / warp_size; ++warp) {
            if (warp == member / warp_size) found.so_far = found.all;
            found.all = combine(found.all, of_warp[warp]);
        }
        thread::sync_block();
        return found;
    }

    MEMLET_DEVICE bool any(bool holds) const { return combined(holds, totals_of<ops::logical_or, bool>{}); }

private:
    MEMLET_DEVICE unsigned lanes() const {
        return size >= warp_size ? ~0U : ((1U << size) - 1) << (thread::index() & (warp_size - size));
    }

    template <class T, class Combine>
    MEMLET_DEVICE T combined_in_warp(T value, const Combine& combine, int neighbours) const {
        MEMLET_UNROLLED
        for (int distance = warp_size / 2; distance > 0; distance /= 2)
            if (distance < neighbours) value = combine(value, of_other_lane(value, distance));
        return value;
    }

    template <class T> MEMLET_DEVICE T of_other_lane(T value, int distance) const {
        return by_words(value, [&](unsigned word) { return thread::shuffle_xor(lanes(), word, distance); });
    }

    template <class T, class Shuffle> MEMLET_DEVICE static T by_words(T value, const Shuffle& shuffle) {
        unsigned words[(sizeof(T) + 3) / 4] = {};
        memcpy(words, static_cast<const void*>(&value), sizeof(T));
        for (unsigned& word : words) word = shuffle(word);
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
        if (threads.size <= thread::block_threads()) return threads.any(frame.has_any_failed());
        thread::sync_grid();
        const bool has_failed = frame.has_any_failed();
        thread::sync_grid();
        return has_failed;
    } else {
        return false;
    }
}

} // namespace memlet::detail::cuda
