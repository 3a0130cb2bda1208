#pragma once

// One workload for each way in which the host shares work among threads or takes memory.

#include "lang/support.hpp"

#include <functional>
#include <string>
#include <vector>

namespace robustness {

struct workload {
    std::string name;
    support::matrix start; // what the target holds before a run
    support::values expected;
    /// On at most that many threads; 0 leaves it to OpenMP. It may be called from several threads, each with its
    /// target.
    std::function<void(support::matrix& target, int threads)> run;

    bool is_right_on(int threads) const {
        support::matrix target = start;
        run(target, threads);
        return support::elements(target) == expected;
    }
};

const std::vector<workload>& workloads();

} // namespace robustness
