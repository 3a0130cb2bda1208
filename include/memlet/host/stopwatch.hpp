#pragma once

// Times the nodes of one call on the calling thread, and has all threads read their hardware counters around them.

#include <memlet/host/parallel.hpp>
#include <memlet/host/team.hpp>
#include <memlet/support/run_log.hpp>

#include <concepts>
#include <cstdint>
#include <ctime>

#if defined(_OPENMP)
#include <omp.h>
#endif

namespace memlet::detail::host::inline MEMLET_ISA {

/// <chrono> would add up to a second to the build of each file.
inline std::int64_t nanoseconds() {
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (std::int64_t{now.tv_sec} * 1'000'000'000) + now.tv_nsec;
}

/// In `for_each_part`. A team that is smaller than was asked for takes several parts on one thread.
inline int thread_among([[maybe_unused]] int parts) {
#if defined(_OPENMP)
    if (parts > 1) return omp_get_thread_num();
#endif
    return 0;
}

/// A template, so that a program without profiles does not compile it.
template <std::same_as<run_log> Log> class stopwatch {
public:
    Log& log;

    /// `counters` may be null.
    stopwatch(Log& kept, counter_source* counters) : log(kept), counters_(counters) {}

    std::int64_t now() const { return nanoseconds() - origin_; }

    template <class Run> void measure(int position, int threads, const Run& run) {
        const erased_run erased{[](const void* own) { (*static_cast<const Run*>(own))(); }, &run};
        log.nodes[position].is_counted ? count(position, threads, erased) : time(position, erased);
    }

private:
    struct erased_run {
        void (*call)(const void*);
        const void* own;
    };

    void time(int position, erased_run run) {
        log.open(position, now());
        run.call(run.own);
        log.close(position, now());
    }

    MEMLET_NOINLINE void count(int position, int threads, erased_run run) {
        auto& record = log.nodes[position];
        const char* const obstacle = threads > 1 && record.calls_a_library
                                         ? "a library's threads cannot be counted; use ml::host{.threads = 1}"
                                     : threads > team::max_size ? "at most 64 threads can be counted"
                                                                : nullptr;
        if (obstacle != nullptr) {
            for (auto& entry : record.counts)
                if (entry.why_not.empty()) entry.why_not = obstacle, entry.per_thread.clear();
        }
        if (obstacle != nullptr || !counters_->prepare(threads)) return time(position, run);
        const auto counted = [&] {
            on_each_thread(threads, &counter_source::start);
            try {
                time(position, run);
            } catch (...) {
                on_each_thread(threads, &counter_source::stop);
                throw;
            }
            on_each_thread(threads, &counter_source::stop);
        };
        // Only within one parallel region do the threads stay the same.
        threads == 1 || team::led_by_this_thread() != nullptr ? counted() : team::gather(threads, counted);
        counters_->collect(record.counts);
    }

    void on_each_thread(int threads, void (counter_source::*act)(int)) {
        for_each_part(threads, [&](int part) {
            if (part == thread_among(threads)) (counters_->*act)(part);
        });
    }

    counter_source* counters_;
    std::int64_t origin_ = nanoseconds();
};

} // namespace memlet::detail::host::inline MEMLET_ISA
