#pragma once

// How one thread waits for another: it spins for a while, and then sleeps.

#include <memlet/host/clock.hpp>
#include <memlet/host/isa.hpp>

#include <cstdint>
#include <cstdlib>
#include <limits>

#include <pthread.h>
#include <sched.h>
#include <strings.h>

namespace memlet::detail::host::inline MEMLET_ISA {

/// The nanoseconds to spin before sleeping, by OMP_WAIT_POLICY. The default is many times what a wake-up takes.
inline std::int64_t spin_time_by_policy() {
    const char* policy = std::getenv("OMP_WAIT_POLICY");
    while (policy != nullptr && (*policy == ' ' || *policy == '\t')) ++policy;
    if (policy != nullptr && strncasecmp(policy, "passive", 7) == 0) return 0;
    if (policy != nullptr && strncasecmp(policy, "active", 6) == 0) return std::numeric_limits<std::int64_t>::max();
    return 500'000;
}

inline void relax_processor() {
#if defined(__SSE2__)
    __asm__ volatile("pause");
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/// Returns whether `is_ready()` came true within `limit` nanoseconds. After `yields_after` it offers its core to
/// others.
template <class Ready> bool spin_until(const Ready& is_ready, std::int64_t yields_after, std::int64_t limit) {
    if (limit == 0) return is_ready();
    // Most waits end before the clock is first read.
    for (std::int64_t start = 0, waited = 0; waited < limit;) {
        const bool yields = waited > yields_after;
        for (int spin = 0; spin < (yields ? 1 : 128); ++spin) {
            if (is_ready()) return true;
            yields ? static_cast<void>(sched_yield()) : relax_processor();
        }
        const std::int64_t now = nanoseconds();
        if (start == 0) start = now;
        waited = now - start;
    }
    return false;
}

/// A condition variable. The standard's would bring <chrono> along, and `std::atomic::wait` yields before it sleeps.
class condition {
public:
    condition() = default;
    condition(const condition&) = delete;
    condition& operator=(const condition&) = delete;
    ~condition() { pthread_cond_destroy(&changed_), pthread_mutex_destroy(&mutex_); }

    template <class Ready> void sleep_until(const Ready& is_ready) {
        pthread_mutex_lock(&mutex_);
        while (!is_ready()) pthread_cond_wait(&changed_, &mutex_);
        pthread_mutex_unlock(&mutex_);
    }

    void wake_all() {
        // A thread that has just found it not ready is asleep by the time that the mutex is free.
        pthread_mutex_lock(&mutex_);
        pthread_mutex_unlock(&mutex_);
        pthread_cond_broadcast(&changed_);
    }

private:
    pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t changed_ = PTHREAD_COND_INITIALIZER;
};

} // namespace memlet::detail::host::inline MEMLET_ISA
