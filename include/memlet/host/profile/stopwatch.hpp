#pragma once

// Times the nodes of one call on the calling thread, and has all threads read their hardware counters around them.

#include <memlet/host/clock.hpp>
#include <memlet/host/threads/parallel.hpp>
#include <memlet/host/threads/team.hpp>
#include <memlet/support/run_log.hpp>

#include <algorithm>
#include <concepts>
#include <cstdint>

#if defined(_OPENMP)
#include <omp.h>
#endif

namespace memlet::detail::host::inline MEMLET_ISA {

/// In `for_each_part`, outside a loop. A team that is smaller than was asked for takes several parts on one thread.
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
            // A counter belongs to its thread.
            team* const members = threads > 1 ? team::led_by_this_thread() : nullptr;
            const int size = members != nullptr ? std::min(threads, members->size()) : 1;
            const auto stop = [&] {
                for_each_part(size, [&](int member) { counters_->stop(member); });
                if (members != nullptr) members->pin_parts(false);
            };
            if (members != nullptr) members->pin_parts(true);
            for_each_part(size, [&](int member) { counters_->start(member); });
            try {
                time(position, run);
            } catch (...) {
                stop();
                throw;
            }
            stop();
        };
        // Only within one parallel region do the threads stay the same.
        threads == 1 || team::led_by_this_thread() != nullptr ? counted() : team::gather(threads, counted);
        counters_->collect(record.counts);
    }

    counter_source* counters_;
    std::int64_t origin_ = nanoseconds();
};

} // namespace memlet::detail::host::inline MEMLET_ISA
