// The choice between a team and its leader alone, against a clock that the test moves.

#include <memlet/host/threads/pacing.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <cstdint>

namespace {

struct job_times {
    std::int64_t alone, shared, own_part;
};

/// The time that some jobs take, over that of the better way.
double loss(job_times job, int jobs) {
    memlet::detail::host::pacing pace;
    std::int64_t now = 1;
    for (int n = 0; n < jobs; ++n) {
        const bool is_alone = pace.goes_alone(now);
        pace.add_work(is_alone ? job.alone : 2 * job.own_part);
        now += is_alone ? job.alone : job.shared;
    }
    return static_cast<double>(now) / static_cast<double>(jobs * std::min(job.alone, job.shared));
}

TEST_CASE("a team that gains is kept") {
    for (const int jobs : {10, 80, 400, 100'000}) {
        CHECK(loss({8'000, 4'000, 4'000}, jobs) < 1.06);
        CHECK(loss({2'000'000, 1'000'000, 1'000'000}, jobs) < 1.001);
    }
}

TEST_CASE("a team that loses is left") {
    CHECK(loss({2'500, 9'000, 8'000}, 10'000) < 1.1);        // cache lines change hands
    CHECK(loss({2'500, 500'000, 1'200}, 100'000) < 1.1);     // a member has lost its core
    CHECK(loss({200'000, 3'000'000, 100'000}, 1'000) < 1.1); // likewise, in long jobs
}

} // namespace
