#pragma once

// One parallel region around a whole loop. Its first thread runs the plan, and hands parts of nodes to the others,
// which wait for them by spinning. That costs a fraction of opening a region for each node.

#include <memlet/host/isa.hpp>
#include <memlet/host/job.hpp>

#include <atomic>
#include <cstdint>
#include <exception>

#include <sched.h>

#if defined(_OPENMP)
#include <omp.h>
#endif

namespace memlet::detail::host::inline MEMLET_ISA {

class team {
public:
    static constexpr int max_size = 64;

    /// The one that this thread leads, unless it is busy.
    static team*& led_by_this_thread() {
        static thread_local team* led = nullptr;
        return led;
    }

    /// Calls `lead()` on this thread, with as many of `threads` as OpenMP grants standing by.
    template <class Lead> static void gather([[maybe_unused]] int threads, const Lead& lead) {
#if defined(_OPENMP)
        team all;
        std::exception_ptr failure;
#pragma omp parallel num_threads(threads)
        if (const int member = omp_get_thread_num(); member > 0) {
            all.serve(member);
        } else {
            all.size_ = omp_get_num_threads();
            led_by_this_thread() = &all;
            try {
                lead();
            } catch (...) {
                failure = std::current_exception();
            }
            led_by_this_thread() = nullptr;
            for (int other = 1; other < all.size_; ++other) all.desks_[other].hand_over({});
        }
        if (failure) std::rethrow_exception(failure);
#else
        lead();
#endif
    }

    void share(const job& work) {
        const int busy = work.parts < size_ ? work.parts : size_;
        for (int member = 1; member < busy; ++member) desks_[member].hand_over(work);
        led_by_this_thread() = nullptr;
        run_parts(work, 0, size_);
        led_by_this_thread() = this;
        for (int member = 1; member < busy; ++member) desks_[member].wait_until(false);
    }

private:
    static void run_parts(const job& work, int member, int size) {
        for (int part = member; part < work.parts; part += size) work.run(part);
    }

    /// Two cache lines, as some processors fetch them in pairs.
    struct alignas(128) desk {
        job next; // one with no parts sends its thread home
        std::atomic<bool> is_busy{false};

        void hand_over(const job& given) {
            next = given;
            is_busy.store(true, std::memory_order_release);
        }

        void wait_until(bool wanted) const {
            // With more threads than cores, the one that is awaited may need this core.
            for (std::uint64_t spins = 0; is_busy.load(std::memory_order_acquire) != wanted; ++spins)
                spins < 2000 ? pause() : static_cast<void>(sched_yield());
        }
    };

    static void pause() {
#if defined(__SSE2__)
        __asm__ volatile("pause");
#endif
    }

    void serve(int member) {
        for (desk& own = desks_[member];; own.is_busy.store(false, std::memory_order_release)) {
            own.wait_until(true);
            if (own.next.parts == 0) return;
            run_parts(own.next, member, size_);
        }
    }

    desk desks_[max_size];
    int size_ = 1;
};

} // namespace memlet::detail::host::inline MEMLET_ISA
