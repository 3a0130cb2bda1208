#pragma once

// Takes the place of the library's thread context, so that kernel bodies run on the host.

#include <emulated_thread.hpp>
#include <memlet/cuda/device/limits.hpp>
#include <memlet/support/config.hpp>

#include <atomic>
#include <cmath>
#include <cstddef>
#include <type_traits>

namespace memlet::testing::emulation {

template <class T>
concept atomic_word = std::is_same_v<T, unsigned> || std::is_same_v<T, unsigned long long>;

template <class T> std::atomic_ref<T> atomic_at(const T* address) {
    this_thread::before_atomic(address, sizeof(T));
    return std::atomic_ref<T>(*const_cast<T*>(address));
}

template <class T, class Combine> struct scan_entry {
    T value;
    T total;
    Combine combine;

    /// Warp by warp, as CUB groups it.
    static void scan(void* const* entries) {
        using detail::cuda::block_size, detail::cuda::warp_size;
        const auto at = [&](int i) -> scan_entry& { return *static_cast<scan_entry*>(entries[i]); };
        for (int i = 0; i < block_size; ++i)
            if (i % warp_size != 0) at(i).value = at(i).combine(at(i - 1).value, at(i).value);
        for (int i = warp_size; i < block_size; ++i)
            at(i).value = at(i).combine(at(i - i % warp_size - 1).value, at(i).value);
        for (int i = 0; i < block_size; ++i) at(i).total = at(block_size - 1).value;
    }
};

} // namespace memlet::testing::emulation

namespace memlet::detail::cuda::thread {

inline int index() { return testing::emulation::this_thread::index(); }
inline int block_threads() { return testing::emulation::this_thread::block_threads(); }
inline int block() { return testing::emulation::this_thread::block(); }
inline int blocks() { return testing::emulation::this_thread::blocks(); }
inline std::byte* shared() { return testing::emulation::this_thread::shared(); }

inline void sync_warp(unsigned lanes) { testing::emulation::this_thread::sync_warp(lanes); }
inline void sync_block() { testing::emulation::this_thread::sync_block(); }
inline void sync_grid() { testing::emulation::this_thread::sync_grid(); }

inline unsigned shuffle_xor(unsigned lanes, unsigned word, int distance) {
    return testing::emulation::this_thread::shuffle_xor(lanes, word, distance);
}

inline void store_16_bytes(void* address, const unsigned (&words)[4]) {
    struct alignas(16) [[gnu::may_alias]] whole {
        unsigned words[4];
    };
    *static_cast<whole*>(address) = {words[0], words[1], words[2], words[3]};
}

template <class T> void atomic_add(T* address, T value) {
    static_assert(testing::emulation::atomic_word<T> || std::is_same_v<T, float> || std::is_same_v<T, double>);
    const auto held = testing::emulation::atomic_at(address);
    if constexpr (std::is_same_v<T, float>) {
        // As on a device.
        const auto flushed = [](float x) { return std::fpclassify(x) == FP_SUBNORMAL ? 0 * x : x; };
        float seen = held.load(std::memory_order_relaxed);
        while (!held.compare_exchange_weak(seen, flushed(flushed(seen) + flushed(value)), std::memory_order_relaxed)) {
        }
    } else {
        held.fetch_add(value, std::memory_order_relaxed);
    }
}
template <testing::emulation::atomic_word Word> Word compare_and_swap(Word* address, Word expected, Word desired) {
    testing::emulation::atomic_at(address).compare_exchange_strong(expected, desired, std::memory_order_relaxed);
    return expected;
}
template <testing::emulation::atomic_word Word> Word atomic_load(const Word* address) {
    return testing::emulation::atomic_at(address).load(std::memory_order_relaxed);
}
template <testing::emulation::atomic_word Word> void atomic_store(Word* address, Word value) {
    testing::emulation::atomic_at(address).store(value, std::memory_order_relaxed);
}

template <class T, class Combine> T scan_block(T value, Combine combine, T& total) {
    testing::emulation::scan_entry<T, Combine> entry{value, value, combine};
    testing::emulation::this_thread::scan_block(&entry, &entry.scan);
    total = entry.total;
    return entry.value;
}

template <class Body> void kernel(const void* body) { (*static_cast<const Body*>(body))(); }

template <class Body> const void* kernel_for() {
    static constexpr testing::emulation::kernel_descriptor descriptor{&kernel<Body>, sizeof(Body), alignof(Body)};
    return &descriptor;
}

} // namespace memlet::detail::cuda::thread
