#pragma once

// Keeps each build of OpenBLAS to the threads it is allowed, and puts every setting back afterwards.

#include <memlet/host/gemm/openblas_api.hpp>
#include <memlet/host/threads/pool.hpp>

#include <pthread.h>

#if defined(_OPENMP)
#include <omp.h>
#endif

namespace memlet::detail_for_any_isa {

struct resting_pool_state {
    static inline pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER; // <mutex> would bring <chrono> along
    static inline int holders_ = 0;
    static inline int before_ = 1;
};

} // namespace memlet::detail_for_any_isa

namespace memlet::detail::host::inline MEMLET_ISA::openblas {

/// Whether the OpenMP build may start its own team. It takes omp_get_max_threads() for granted, and waits forever for
/// any thread that the runtime withholds. A team of another size than the pool's would end threads.
inline bool gets_whole_team([[maybe_unused]] int threads) {
#if defined(_OPENMP)
    return threads > 1 && threads == omp_get_max_threads() && !is_in_parallel_region() && omp_get_dynamic() == 0 &&
           threads <= omp_get_thread_limit() && omp_get_max_active_levels() > 0 && reserve_threads(threads) == threads;
#else
    return false;
#endif
}

/// Calls `multiply()`, which opens a region of OpenBLAS's own, with the pool in the caller's floating-point modes.
template <class Multiply> void in_callers_modes([[maybe_unused]] int threads, const Multiply& multiply) {
#if defined(_OPENMP)
    static thread_local float_modes own;
    const float_modes callers = float_modes::of_this_thread();
    int differs = 0;
#pragma omp parallel num_threads(threads) firstprivate(callers) shared(differs)
    if (own = callers.install(); own != callers) __atomic_store_n(&differs, 1, __ATOMIC_RELAXED);
    multiply();
    if (differs == 0) return;
#pragma omp parallel num_threads(threads)
    own.install();
#else
    multiply();
#endif
}

/// Keeps the OpenMP build on the calling thread. The setting it changes is that thread's own.
class team_of_one {
public:
    team_of_one() { set_team_size(1); }
    team_of_one(const team_of_one&) = delete;
    team_of_one& operator=(const team_of_one&) = delete;
    ~team_of_one() { set_team_size(before_); }

private:
#if defined(_OPENMP)
    static int team_size() { return omp_get_max_threads(); }
    void set_team_size(int count) const {
        if (before_ != 1) omp_set_num_threads(count);
    }
#else
    static int team_size() { return &borrowed_max_threads != nullptr ? borrowed_max_threads() : 1; }
    void set_team_size(int count) const {
        if (before_ != 1) borrowed_set_num_threads(count);
    }
#endif

    int before_ = team_size();
};

/// Keeps the pthread build's pool asleep: its threads and OpenMP's both spin when idle, and would fight for the cores.
/// The setting is shared by all threads, so the first to come lowers it and the last to leave restores it.
class resting_pool : detail_for_any_isa::resting_pool_state {
public:
    resting_pool() {
        pthread_mutex_lock(&mutex_);
        if (holders_++ == 0) {
            before_ = pool_threads();
            if (before_ != 1) set_pool_threads(1);
        }
        pthread_mutex_unlock(&mutex_);
    }
    resting_pool(const resting_pool&) = delete;
    resting_pool& operator=(const resting_pool&) = delete;
    ~resting_pool() {
        pthread_mutex_lock(&mutex_);
        if (--holders_ == 0 && before_ != 1) set_pool_threads(before_);
        pthread_mutex_unlock(&mutex_);
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA::openblas
