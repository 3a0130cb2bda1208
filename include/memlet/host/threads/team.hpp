#pragma once

// One parallel region around a whole loop. Its first thread leads: it runs the plan, and offers parts of nodes to the
// others. That costs a fraction of opening a region for each node. The leader takes back an offer that is still open
// when its own parts are done, so a member that has lost its core holds up nobody.

#include <memlet/host/isa.hpp>
#include <memlet/host/threads/job.hpp>
#include <memlet/host/threads/pacing.hpp>
#include <memlet/host/threads/pool.hpp>
#include <memlet/host/threads/waiting.hpp>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <exception>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA {

class team {
public:
    static constexpr int max_size = 64;

    /// The one that this thread leads, unless it is busy.
    static team*& led_by_this_thread() {
        static thread_local team* led = nullptr;
        return led;
    }

    /// Calls `lead()` on this thread, with up to `threads` in its team, and no more than there are processors.
    template <class Lead> static void gather(int threads, const Lead& lead) {
        gather(threads, [](const void* erased) { (*static_cast<const Lead*>(erased))(); }, &lead);
    }

    int size() const { return size_; }

    /// Says whether each part must run on its own member, whose number is the part's modulo `size()`.
    void pin_parts(bool is_pinned) { is_pinned_ = is_pinned; }

    void share(const job& work) {
        const std::int64_t start = nanoseconds();
        const int threads = !is_pinned_ && pacing_.goes_alone(start) ? 1 : size_;
        const int busy = std::min(work.parts, threads);
        offer(work, busy);
        const std::int64_t offered = nanoseconds();
        led_by_this_thread() = nullptr;
        work.run_share(0, threads);
        pacing_.add_work(busy * (nanoseconds() - offered));
        for (int member = 1; member < busy && !is_pinned_; ++member)
            if (desk& other = desks_[member]; other.now == stage::offered && other.move(stage::offered, stage::idle))
                work.run_share(member, size_);
        led_by_this_thread() = this;
        for (int member = 1; member < busy; ++member) wait_for(desks_[member]);
    }

private:
    enum class stage : int { idle, offered, taken };

    /// Two cache lines, as some processors fetch them in pairs.
    struct alignas(128) desk {
        job next; // one with no parts sends its member home
        std::atomic<stage> now{stage::idle};
        std::atomic<bool> is_awaited{false}; // by a leader that sleeps

        bool move(stage from, stage to) { return now.compare_exchange_strong(from, to); }
    };

    /// An idle member may be on the core that the leader needs, and loses nothing by giving it up.
    static constexpr std::int64_t member_yields_after = 20'000;
    /// The leader would lose a whole time slice to another process. So it yields only if it must not sleep.
    static constexpr std::int64_t leader_yields_after = 1'000'000;

    static void gather(int threads, void (*call)(const void*), const void* lead) {
        team all;
        std::exception_ptr failure;
        const int wanted = std::min({threads, processor_count(), max_size});
        on_all_threads(wanted, [&](int thread, int granted) {
            const int size = std::min(wanted, granted);
            // Surplus threads are bound to the same cores as their neighbours, if they are bound at all.
            const int step = granted / size;
            if (thread > 0) {
                if (thread % step == 0 && thread / step < size) all.serve(thread / step);
                return;
            }
            all.size_ = size;
            team* const outer = std::exchange(led_by_this_thread(), &all);
            try {
                call(lead);
            } catch (...) {
                failure = std::current_exception();
            }
            led_by_this_thread() = outer;
            all.offer({}, size);
        });
        if (failure) std::rethrow_exception(failure);
    }

    void offer(const job& work, int members) {
        for (int member = 1; member < members; ++member) {
            desks_[member].next = work;
            desks_[member].now.store(stage::offered, std::memory_order_release);
        }
        // Both sides exchange this flag. So either a member sees its offer, or the leader sees that it sleeps.
        if (members > 1 && has_sleepers_.exchange(false)) work_is_offered_.wake_all();
    }

    void wait_for(desk& other) {
        const auto is_done = [&] { return other.now == stage::idle; };
        if (spin_until(is_done, leader_yields_after, spin_time_)) return;
        other.is_awaited = true;
        work_is_done_.sleep_until(is_done);
        other.is_awaited = false;
    }

    void serve(int member) {
        desk& own = desks_[member];
        // Polling with a write fetches the cache line once, where a read and then a write would fetch it twice.
        const auto takes_offer = [&] { return own.move(stage::offered, stage::taken); };
        const auto has_offer = [&] {
            return own.now == stage::offered || (has_sleepers_.exchange(true), own.now == stage::offered);
        };
        while (true) {
            while (!spin_until(takes_offer, member_yields_after, spin_time_)) work_is_offered_.sleep_until(has_offer);
            if (own.next.parts == 0) return;
            own.next.run_share(member, size_);
            own.now = stage::idle;
            if (own.is_awaited) work_is_done_.wake_all();
        }
    }

    desk desks_[max_size];
    int size_ = 1;
    bool is_pinned_ = false;
    std::int64_t spin_time_ = spin_time_by_policy();
    condition work_is_offered_, work_is_done_;
    alignas(128) std::atomic<bool> has_sleepers_{false};
    alignas(128) pacing pacing_; // away from what the members read
};

} // namespace memlet::detail::host::inline MEMLET_ISA
