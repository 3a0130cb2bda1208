#pragma once

// Hardware counters for `kernel::profile`, from PAPI. Link with -lpapi, or with the CMake target memlet::papi.

#include <memlet/support/hide_macros.inc>

#include <memlet/inspect/subject.hpp>
#include <memlet/support/error.hpp>
#include <memlet/support/run_log.hpp>

#include <papi.h>
#include <pthread.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace memlet::inline MEMLET_ISA {

/// What to count, as the first argument of `kernel::profile`. With neither lines nor targets, it is all statements.
struct papi {
    std::vector<std::string> events;    // PAPI's names, such as "PAPI_TOT_CYC"
    std::vector<int> lines{};           // of statements
    std::vector<std::string> targets{}; // the arrays that statements write, as `explain` names them
};

namespace detail {

/// PAPI's words for a status, and for why it has turned off the processor's counters, if it has.
inline std::string papi_reason(int status) {
    const char* const words = PAPI_strerror(status);
    std::string reason = words != nullptr ? words : "PAPI status " + std::to_string(status);
    const PAPI_component_info_t* const processor = PAPI_get_component_info(0);
    if (processor != nullptr && processor->disabled != 0 && processor->disabled != PAPI_EDELAY_INIT)
        reason += std::string("; ") + processor->name + " is disabled: " + processor->disabled_reason;
    return reason;
}

/// It leaves alone what the program has set up itself.
inline int start_papi() {
    static const int status = [] {
        if (PAPI_is_initialized() == PAPI_NOT_INITED)
            if (const int version = PAPI_library_init(PAPI_VER_CURRENT); version != PAPI_VER_CURRENT)
                return version < 0 ? version : PAPI_EINVAL;
        if ((PAPI_is_initialized() & PAPI_THREAD_LEVEL_INITED) != 0) return PAPI_OK;
        return PAPI_thread_init([]() -> unsigned long { return pthread_self(); });
    }();
    return status;
}

/// The counters of one thread, for one run of a node. Only that thread may start and stop them.
class papi_event_set {
public:
    struct outcome {
        int status = PAPI_OK;
        long long count = 0;
    };
    std::vector<outcome> outcomes; // for each event; empty if the thread has not run

    /// Events are added one by one, since each can be missing, or clash with those before it.
    void start(const std::vector<std::string>& events) {
        outcomes.assign(events.size(), {});
        counts_.assign(events.size(), 0);
        if (!succeeds(PAPI_create_eventset(&handle_))) return;
        for (std::size_t n = 0; n < events.size(); ++n)
            outcomes[n].status = std::min(PAPI_add_named_event(handle_, events[n].c_str()), PAPI_OK);
        is_running_ = std::ranges::count(outcomes, PAPI_OK, &outcome::status) > 0 && succeeds(PAPI_start(handle_));
    }

    void stop() {
        if (std::exchange(is_running_, false) && succeeds(PAPI_stop(handle_, counts_.data()))) {
            const long long* next = counts_.data();
            for (outcome& entry : outcomes)
                if (entry.status == PAPI_OK) entry.count = *next++;
        }
        if (handle_ == PAPI_NULL) return;
        PAPI_cleanup_eventset(handle_);
        PAPI_destroy_eventset(&handle_);
        handle_ = PAPI_NULL;
    }

private:
    bool succeeds(int status) {
        for (outcome& entry : outcomes)
            if (entry.status == PAPI_OK) entry.status = status;
        return status == PAPI_OK;
    }

    int handle_ = PAPI_NULL;
    bool is_running_ = false;
    std::vector<long long> counts_;
};

class papi_counters final : public counter_source {
public:
    explicit papi_counters(const papi& wanted) : wanted_(wanted), unmet_(wanted) {
        if (wanted.events.empty()) throw error("ml::papi needs at least one event");
        // A trial spares each run of each node from finding out that the machine has no counters.
        const int status = start_papi();
        papi_event_set trial;
        if (status == PAPI_OK) trial.start(wanted.events), trial.stop();
        for (std::size_t n = 0; n < wanted.events.size(); ++n) {
            const int own = status == PAPI_OK ? trial.outcomes[n].status : status;
            events_.push_back({wanted.events[n], {}, own == PAPI_OK ? "" : papi_reason(own)});
            can_count_ = can_count_ || own == PAPI_OK;
        }
    }

    bool chooses(int line, const std::string& target) override {
        const auto is_target = [&](const std::string& name) { return printable(name) == target; };
        std::erase(unmet_.lines, line);
        std::erase_if(unmet_.targets, is_target);
        return (wanted_.lines.empty() && wanted_.targets.empty()) || std::ranges::count(wanted_.lines, line) > 0 ||
               std::ranges::any_of(wanted_.targets, is_target);
    }

    void finish_choosing() override {
        const std::string advice = "; if the statement was fused into another, ml::no_passes keeps it apart";
        if (!unmet_.lines.empty())
            throw error("ml::papi: no node is on line " + std::to_string(unmet_.lines[0]) + advice);
        if (!unmet_.targets.empty()) throw error("ml::papi: no node writes " + printable(unmet_.targets[0]) + advice);
    }

    std::vector<event_count> events() const override { return events_; }

    bool prepare(int threads) override {
        sets_.assign(can_count_ ? static_cast<std::size_t>(threads) : 0, {});
        return can_count_;
    }

    void start(int thread) override { sets_[static_cast<std::size_t>(thread)].start(wanted_.events); }
    void stop(int thread) override { sets_[static_cast<std::size_t>(thread)].stop(); }

    /// An event that fails once, on one thread, has no counts at all: they would be too low.
    void collect(std::vector<event_count>& counts) override {
        for (std::size_t thread = 0; thread < sets_.size(); ++thread) {
            for (std::size_t n = 0; n < sets_[thread].outcomes.size(); ++n) {
                const papi_event_set::outcome& found = sets_[thread].outcomes[n];
                event_count& all = counts[n];
                if (found.status != PAPI_OK && all.why_not.empty()) all.why_not = papi_reason(found.status);
                all.per_thread.resize(all.why_not.empty() ? std::max(all.per_thread.size(), thread + 1) : 0);
                if (all.why_not.empty()) all.per_thread[thread] += found.count;
            }
        }
    }

private:
    papi wanted_, unmet_;
    std::vector<event_count> events_;
    bool can_count_ = false;
    std::vector<papi_event_set> sets_;
};

template <> struct counters_for<papi> {
    using type = papi_counters;
};

} // namespace detail
} // namespace memlet::inline MEMLET_ISA

#include <memlet/support/restore_macros.inc>
