#pragma once

// A thread holds a seat while it is inside OpenBLAS, and sleeps until it gets one. There are three reasons.
// - OpenBLAS has buffers for only so many callers, and ends the program if far more come.
// - Some calls must run one at a time. The serial build gives wrong results otherwise. The OpenMP build makes all
//   threaded calls but one spin, which takes the cores from that one.
// - A child of fork() would inherit the locks of a thread that is inside, so fork() waits until none is.

#include <memlet/host/gemm/openblas_api.hpp>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include <pthread.h>

#if defined(_OPENMP)
#include <omp.h>
#endif

namespace memlet::detail_for_any_isa {

struct openblas_seats {
    static constexpr int count = 257;

    struct alignas(128) padded_mutex {
        pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    };

    padded_mutex all[count];                          // the first is the exclusive one
    pthread_mutex_t door = PTHREAD_MUTEX_INITIALIZER; // held during a fork
    bool is_closed = false;
    bool is_set_up = false;
    long built_for_threads = 0;
    unsigned waits = 0;
};

inline constinit openblas_seats seats;
inline constinit thread_local int last_seat = 0;

} // namespace memlet::detail_for_any_isa

namespace memlet::detail::host::inline MEMLET_ISA::openblas {

using detail_for_any_isa::seats;

// These four run whether or not the processor suits this file's flags. So they do no more than call the C library.

inline void close_seats() {
    pthread_mutex_lock(&seats.door);
    __atomic_store_n(&seats.is_closed, true, __ATOMIC_RELAXED);
    for (auto& one : seats.all) pthread_mutex_lock(&one.mutex), pthread_mutex_unlock(&one.mutex);
}

inline void open_seats() {
    __atomic_store_n(&seats.is_closed, false, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&seats.door);
}

/// A thread of the parent may have held a seat just to find it closed.
inline void open_seats_in_child() {
    for (auto& one : seats.all) pthread_mutex_init(&one.mutex, nullptr);
    open_seats();
}

inline bool set_up_seats() {
    if (__atomic_exchange_n(&seats.is_set_up, true, __ATOMIC_RELAXED)) return true;
    const char* const entry = std::strstr(configuration(), "MAX_THREADS=");
    const long threads = entry != nullptr ? std::strtol(entry + std::strlen("MAX_THREADS="), nullptr, 10) : 0;
    __atomic_store_n(&seats.built_for_threads, threads, __ATOMIC_RELAXED);
#if defined(_OPENMP)
    // This starts libomp, whose own handler must run after ours: it takes a lock that a seated thread may need.
    static_cast<void>(omp_get_max_threads());
#endif
    return pthread_atfork(close_seats, open_seats, open_seats_in_child) == 0;
}

/// Before `main`, since a first call could race with a fork. A template, so that only programs with products pay.
template <class> inline const bool seats_are_set_up = set_up_seats();

/// OpenBLAS has two buffers for each of these threads, and 50 at least. Its own team takes one for each member.
inline int built_for_threads() {
    const long threads = __atomic_load_n(&seats.built_for_threads, __ATOMIC_RELAXED);
    return threads > 0 ? static_cast<int>(threads) : 24;
}

class seat {
public:
    /// Takes over a mutex that is locked.
    explicit seat(pthread_mutex_t& locked) : mutex_(locked) {
        while (__atomic_load_n(&seats.is_closed, __ATOMIC_RELAXED)) {
            pthread_mutex_unlock(&mutex_);
            pthread_mutex_lock(&seats.door), pthread_mutex_unlock(&seats.door);
            pthread_mutex_lock(&mutex_);
        }
    }
    seat(const seat&) = delete;
    seat& operator=(const seat&) = delete;
    ~seat() { pthread_mutex_unlock(&mutex_); }

private:
    pthread_mutex_t& mutex_;
};

inline seat exclusive_seat() {
    pthread_mutex_lock(&seats.all[0].mutex);
    return seat(seats.all[0].mutex);
}

/// A thread comes back to the seat that it had, so threads that make many small products share no cache line.
inline seat any_seat() {
    const int count = std::clamp(built_for_threads() - 1, 24, detail_for_any_isa::openblas_seats::count - 1);
    int& mine = detail_for_any_isa::last_seat;
    for (int tried = 0; tried < count; ++tried, mine = (mine + 1) % count)
        if (pthread_mutex_t& mutex = seats.all[1 + mine].mutex; pthread_mutex_trylock(&mutex) == 0) return seat(mutex);
    // Those that wait are spread over the seats.
    mine = static_cast<int>(__atomic_fetch_add(&seats.waits, 1, __ATOMIC_RELAXED) % static_cast<unsigned>(count));
    pthread_mutex_lock(&seats.all[1 + mine].mutex);
    return seat(seats.all[1 + mine].mutex);
}

} // namespace memlet::detail::host::inline MEMLET_ISA::openblas
