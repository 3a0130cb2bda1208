#pragma once

// The threads that OpenMP keeps for each of the user's.

#include <memlet/host/isa.hpp>
#include <memlet/host/threads/float_modes.hpp>

#include <algorithm>

#if defined(_OPENMP)
#include <omp.h>
#include <pthread.h>
#endif

namespace memlet::detail_for_any_isa {

struct pool_record {
    int size;
    int default_size; // OpenMP's setting when `size` was chosen
};

inline constinit thread_local pool_record pool_of_this_thread{};

} // namespace memlet::detail_for_any_isa

namespace memlet::detail::host::inline MEMLET_ISA {

#if defined(_OPENMP)

/// Even one of a single thread counts: libgomp would create threads anew for each region inside it.
inline bool is_in_parallel_region() { return omp_get_level() != 0; }

/// Returns the size of this thread's regions from now on. libgomp ends the threads that a region leaves out, and
/// creates them again for the next. So the size only grows, until the user changes OpenMP's own setting.
inline int reserve_threads(int wanted) {
    detail_for_any_isa::pool_record& pool = detail_for_any_isa::pool_of_this_thread;
    if (const int setting = omp_get_max_threads(); setting != pool.default_size) pool = {1, setting};
    return pool.size = std::max(pool.size, wanted);
}

/// Calls `body(thread, threads)`, which must not throw, on each thread of the pool, in the caller's floating-point
/// modes. There may be more threads than `wanted`, or fewer.
template <class Body> void on_all_threads(int wanted, Body body) {
    if (wanted <= 1 || is_in_parallel_region()) return body(0, 1);
    const int size = reserve_threads(wanted);
    const float_modes callers = float_modes::of_this_thread();
#pragma omp parallel num_threads(size) firstprivate(body, callers)
    {
        const float_modes own = callers.install();
        body(omp_get_thread_num(), omp_get_num_threads());
        own.install();
    }
}

inline int processor_count() { return omp_get_num_procs(); }

#if !defined(KMP_VERSION_MAJOR) // libomp sees to this itself
/// A child of fork() has no threads, yet libgomp would wait for them. So they end first, and each side makes new ones.
inline const bool pool_ends_before_fork =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr) == 0;
#endif

#else

inline int reserve_threads(int /*wanted*/) { return 1; }
template <class Body> void on_all_threads(int /*wanted*/, Body body) { body(0, 1); }
inline int processor_count() { return 1; }

#endif

} // namespace memlet::detail::host::inline MEMLET_ISA
