#pragma once

// Runs the parts of a piece of work on threads.

#include <memlet/host/isa.hpp>
#include <memlet/host/threads/job.hpp>
#include <memlet/host/threads/pool.hpp>
#include <memlet/host/threads/team.hpp>
#include <memlet/support/config.hpp>

#include <exception>

namespace memlet::detail::host::inline MEMLET_ISA {

MEMLET_NOINLINE inline void share(job work) {
    first_failure failure;
    work.failure = &failure;
    if (team* const waiting = team::led_by_this_thread())
        waiting->share(work);
    else
        on_all_threads(work.parts, [work](int thread, int threads) { work.run_share(thread, threads); });
    if (failure.thrown) std::rethrow_exception(failure.thrown);
}

/// Calls `work(part)` for each part, whatever the size of the team that OpenMP grants. If parts throw, the
/// exception of the first is passed on once all have ended.
template <class Work> void for_each_part(int parts, const Work& work) {
    if (parts == 1) return work(0);
    share({[](const void* erased, int part) { (*static_cast<const Work*>(erased))(part); }, &work, nullptr, parts});
}

} // namespace memlet::detail::host::inline MEMLET_ISA
