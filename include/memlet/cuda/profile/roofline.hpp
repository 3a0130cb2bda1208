#pragma once

// Measures the peak arithmetic of a device, without its tensor cores, and the bandwidth of its memory.

#include <memlet/cuda/device/launch.hpp>
#include <memlet/cuda/device/machine.hpp>
#include <memlet/cuda/profile/stopwatch.hpp>
#include <memlet/runtime/peak_rate.hpp>

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

namespace memlet::detail::cuda {

template <class T> struct multiplying_and_adding {
    static constexpr int chains = 8, steps = 16;

    T half;
    std::int64_t iterations;
    T* sink;

    MEMLET_DEVICE void operator()() const {
        T values[chains];
        MEMLET_UNROLLED
        for (int n = 0; n < chains; ++n) values[n] = half * static_cast<T>(n + 3);
        for (std::int64_t iteration = 0; iteration < iterations; ++iteration) {
            MEMLET_UNROLLED
            for (int n = 0; n < chains * steps; ++n) values[n % chains] = (values[n % chains] * half) + half;
        }
        T sum = 0;
        MEMLET_UNROLLED
        for (int n = 0; n < chains; ++n) sum += values[n];
        // It never is, but the compiler cannot know.
        if (sum < 0) *sink = sum;
    }
};

template <class Packet> struct streaming_copy {
    const Packet* from;
    Packet* to;
    std::int64_t count;

    MEMLET_DEVICE void operator()() const {
        const team grid = team::of_grid();
        for (std::int64_t n = grid.member; n < count; n += grid.size) to[n] = from[n];
    }
};

template <class T, class Watch> double peak_flops(Watch& watch) {
    using body = multiplying_and_adding<T>;
    const int blocks = blocks_for(watch.gpu.resident_threads, watch.gpu.resident_threads);
    T* const sink = reinterpret_cast<T*>(watch.room(use::scratch, sizeof(T)));
    const double rate = runtime::peak_rate([&](std::int64_t iterations) {
        return watch.time_of([&] { launch(watch, body{T{0.5}, iterations, sink}, {blocks}); });
    });
    return rate * blocks * block_size * body::chains * body::steps * 2;
}

template <class T, class Watch> double peak_bytes(Watch& watch) {
    using moved = packet<T, 16 / sizeof(T)>;
    // Caches grow with the device, and this is several times as much as they hold.
    const std::int64_t count = std::int64_t{64} * watch.gpu.resident_threads;
    const std::int64_t bytes = 2 * count * std::int64_t{sizeof(moved)};
    auto* const memory = reinterpret_cast<moved*>(watch.room(use::scratch, bytes));
    require(cudaMemsetAsync(memory, 1, static_cast<std::size_t>(bytes), watch.stream), "clear device memory");
    const int blocks = blocks_for(count, most_threads_in_waves(watch));
    const double rate = runtime::peak_rate([&](std::int64_t iterations) {
        return watch.time_of([&] {
            for (; iterations > 0; --iterations)
                launch(watch, streaming_copy<moved>{memory, memory + count, count}, {blocks});
        });
    });
    return rate * static_cast<double>(bytes);
}

/// A thread measures it once for each device.
template <class Watch> roofline roofline_of(Watch& watch) {
    struct measured {
        int device = 0;
        roofline roof;
    };
    static thread_local list<measured> known;
    for (const measured& entry : known)
        if (entry.device == watch.gpu.ordinal) return entry.roof;
    known.push({watch.gpu.ordinal, {peak_flops<float>(watch), peak_flops<double>(watch), peak_bytes<float>(watch)}});
    return known.back().roof;
}

} // namespace memlet::detail::cuda
