#pragma once

// Measures the host's peak arithmetic and the bandwidth of its memory, with the instructions of this build.

#include <memlet/data/storage.hpp>
#include <memlet/host/profile/stopwatch.hpp>
#include <memlet/host/simd/simd.hpp>
#include <memlet/runtime/peak_rate.hpp>

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class T> inline constexpr int lanes_in_a_register = vector_bytes == 0 ? 1 : vector_bytes / int{sizeof(T)};

template <class T, int Lanes>
MEMLET_INLINE simd::pack<T, Lanes> times_plus(simd::pack<T, Lanes> a, simd::pack<T, Lanes> b, simd::pack<T, Lanes> c) {
    if constexpr (Lanes == 1)
        return {{(a.lanes[0] * b.lanes[0]) + c.lanes[0]}};
    else
        return simd::multiply_add(a, b, c);
}

/// Of `work(part, iterations)` on all threads at once. Each times itself, since waking one can take longer than the
/// work.
template <class Work> double iterations_a_second(int threads, const Work& work) {
    return runtime::peak_rate([&](std::int64_t iterations) {
        list<std::int64_t> times(threads);
        for_each_part(threads, [&](int part) {
            const std::int64_t start = nanoseconds();
            work(part, iterations);
            times[thread_among(threads)] += nanoseconds() - start;
        });
        return *std::max_element(times.begin(), times.end());
    });
}

/// The compiler can neither know the operands nor drop the result.
template <class T, class... Packs> MEMLET_NOINLINE void multiply_and_add(std::int64_t iterations, Packs... chains) {
    constexpr int lanes = lanes_in_a_register<T>;
    volatile T unknown = T{0.5};
    const auto half = simd::broadcast<lanes>(T{unknown});
    for (; iterations > 0; --iterations) ((chains = times_plus(chains, half, half)), ...);
    for (const auto& chain : {chains...})
        for (int lane = 0; lane < lanes; ++lane) unknown = unknown + simd::lane(chain, lane);
}

template <std::floating_point T> double peak_flops(int threads) {
    // Enough independent chains to hide the latency, and few enough for the registers.
    constexpr int chains = vector_bytes == 64 ? 24 : 12;
    constexpr int lanes = lanes_in_a_register<T>;
    const double rate = iterations_a_second(threads, [](int /*thread*/, std::int64_t iterations) {
        [&]<int... N>(std::integer_sequence<int, N...>) {
            multiply_and_add<T>(iterations, simd::broadcast<lanes>(static_cast<T>(N + 2))...);
        }(std::make_integer_sequence<int, chains>{});
    });
    return rate * threads * chains * lanes * 2;
}

/// The better of reading four streams, and of updating two in place. Neither moves a byte that is not counted.
template <std::floating_point T> double peak_bytes(int threads) {
    constexpr int lanes = lanes_in_a_register<T>;
    constexpr std::int64_t all_bytes = std::int64_t{256} << 20;
    // Streams that lie a power of two apart would compete for the same sets of the caches.
    const std::int64_t length = (all_bytes / std::int64_t{sizeof(T)} / 4 / threads / 1024 * 1024) + 272;
    const heap_storage<T> memory(4 * length * threads);
    const auto own = [&](int thread) { return memory.get() + (4 * length * thread); };
    for_each_part(threads, [&](int thread) { std::fill_n(own(thread), 4 * length, T{1}); });

    const double reads = iterations_a_second(threads, [&](int thread, std::int64_t iterations) {
        for (const T* const first = own(thread); iterations > 0; --iterations) {
            const auto one = simd::broadcast<lanes>(T{1});
            const auto pair = [&](const T* at) MEMLET_INLINE_LAMBDA {
                return times_plus(simd::load<lanes>(at), one, simd::load<lanes>(at + length));
            };
            auto sum = one;
            for (const T* at = first; at < first + length; at += lanes)
                sum = times_plus(pair(at), pair(at + (2 * length)), sum);
            simd::store(own(thread), sum);
        }
    });
    const double updates = iterations_a_second(threads, [&](int thread, std::int64_t iterations) {
        for (T* const first = own(thread); iterations > 0; --iterations) {
            for (T* at = first; at < first + (2 * length); at += lanes) {
                const auto early = simd::load<lanes>(at);
                simd::store(at, simd::load<lanes>(at + (2 * length)));
                simd::store(at + (2 * length), early);
            }
        }
    });
    return std::max(reads, 2 * updates) * static_cast<double>(4 * length * threads) * sizeof(T);
}

/// A thread measures it once for each number of threads.
template <std::floating_point Narrow = float, std::floating_point Wide = double> roofline roofline_of(int threads) {
    struct measured {
        int threads = 0;
        roofline roof;
    };
    static thread_local list<measured> known;
    for (const measured& entry : known)
        if (entry.threads == threads) return entry.roof;
    known.push({threads, {peak_flops<Narrow>(threads), peak_flops<Wide>(threads), peak_bytes<Narrow>(threads)}});
    return known.back().roof;
}

} // namespace memlet::detail::host::inline MEMLET_ISA
