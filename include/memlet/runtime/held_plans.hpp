#pragma once

// The plans of transforms that a prepared kernel used in its last run. They live for as long as it holds them.

#include <memlet/support/isa.hpp>

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

namespace memlet::detail::runtime {

class held_plans {
public:
    /// While one exists, the plans that this thread asks for go to its owner.
    class run {
    public:
        explicit run(held_plans& owner) : outer_(std::exchange(running, &owner)) {
            std::swap(owner.latest_, owner.earlier_);
        }
        run(const run&) = delete;
        run& operator=(const run&) = delete;
        ~run() { std::exchange(running, outer_)->earlier_.clear(); }

    private:
        held_plans* outer_;
    };

    static bool are_wanted() { return running != nullptr; }

    template <class Plan> static void hold(const std::shared_ptr<const Plan>& plan) {
        if (running == nullptr || std::ranges::count(running->latest_, plan) != 0) return;
        running->latest_.push_back(plan);
        running->earlier_.reserve(running->latest_.size()); // so that the next run allocates nothing
    }

private:
    static inline constinit thread_local held_plans* running = nullptr;

    std::vector<std::shared_ptr<const void>> latest_, earlier_;
};

} // namespace memlet::detail::runtime
