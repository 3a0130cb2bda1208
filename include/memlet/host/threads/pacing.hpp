#pragma once

// Whether the steps of a loop gain by a team at all. They do not if cache lines change hands in each, or if a member
// shares its core. No estimate foresees that, so the leader now and then tries the steps alone, and stays with what is
// faster. The parts are the same either way, and so are the results.

#include <memlet/host/isa.hpp>

#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA {

/// Times are in nanoseconds.
class pacing {
public:
    /// For a job that starts now.
    bool goes_alone(std::int64_t now) {
        if (jobs_ == 0) start_ = now;
        const std::int64_t spent = now - start_;
        if (mode_ == mode::shared) {
            const bool is_held_up = spent > long_wait && spent > 2 * work_;
            if (is_held_up || (jobs_ >= patience_ && spent < jobs_ * short_job)) {
                pace_ = spent / jobs_, respite_ = 16 * spent;
                enter(mode::trial, now);
            }
        } else if (mode_ == mode::alone) {
            if (spent > respite_) patience_ = first_patience, enter(mode::shared, now);
        } else if (5 * spent > ((4 * jobs_) + (jobs_ < trial_jobs ? 15 : 0)) * pace_) {
            // It must gain a fifth. Until its end, the time of three jobs is allowed for filling the cache.
            patience_ *= patience_ < last_patience ? 4 : 1;
            enter(mode::shared, now);
        } else if (jobs_ == trial_jobs) {
            enter(mode::alone, now);
        }
        ++jobs_;
        return mode_ != mode::shared;
    }

    /// What a shared job would have taken on one thread, at most.
    void add_work(std::int64_t time) { work_ += time; }

private:
    enum class mode : std::uint8_t { shared, trial, alone };

    static constexpr std::int64_t short_job = 30'000, long_wait = 1'000'000;
    /// A multiple of the number of jobs that an iteration is likely to have.
    static constexpr std::int64_t trial_jobs = 24;
    static constexpr std::int64_t first_patience = 72, last_patience = 4096;

    void enter(mode next, std::int64_t now) { mode_ = next, start_ = now, jobs_ = 0, work_ = 0; }

    mode mode_ = mode::shared;
    std::int64_t start_ = 0, jobs_ = 0, work_ = 0; // of this mode
    std::int64_t patience_ = first_patience;       // the shared jobs before a trial
    std::int64_t pace_ = 0, respite_ = 0;          // the time of a shared job, and how long to stay alone
};

} // namespace memlet::detail::host::inline MEMLET_ISA
