// What is counted, against a stand-in for PAPI whose events are calls of a function.

#include "profile/papi_stand_in.hpp"

#include "lang/support.hpp"
#include "profile/counted_kernels.hpp"

#include <numeric>

using counted::row;
using counted::size;

namespace {

std::int64_t total_of(const ml::kernel_profile& profile, std::string_view name, std::size_t event = 0) {
    const ml::event_count& count = row(profile, name).counters.at(event);
    CHECK(count.why_not == "");
    return std::accumulate(count.per_thread.begin(), count.per_thread.end(), std::int64_t{0});
}

struct leaves_nothing_behind {
    ~leaves_nothing_behind() {
        CHECK(stand_in::live_sets.load() == 0);
        CHECK(stand_in::misuses.load() == 0);
    }
};

} // namespace

TEST_CASE_FIXTURE(leaves_nothing_behind, "each thread counts its own part of each run of a node") {
    for (const int iterations : {1, 3}) {
        const ml::kernel_profile profile = counted::profile({{"TICKS", "TWICE"}}, counted::threads, iterations);
        INFO(profile);
        CHECK(total_of(profile, "map") == iterations * size);
        CHECK(total_of(profile, "map", 1) == 2 * iterations * size);
        CHECK(total_of(profile, "reduction") == size);
        CHECK(total_of(profile, "tasklet") == 1);
        CHECK(total_of(profile, "copy y") == 0);
        CHECK(row(profile, "loop").counters.empty());
        // OpenMP may grant fewer threads than are asked for.
        const std::vector<std::int64_t>& shares = row(profile, "map").counters[0].per_thread;
        CHECK(std::ranges::min(shares) > iterations * size / (counted::threads + 1));
    }
    CHECK(row(counted::profile({{"TICKS"}}, 1, 0), "map").counters.at(0).why_not == "the node did not run");
}

TEST_CASE_FIXTURE(leaves_nothing_behind, "statements are chosen by their lines or their targets") {
    const ml::kernel_profile profile =
        counted::profile({.events = {"TICKS"}, .lines = {counted::line_of_the_sum}, .targets = {"y"}});
    CHECK(total_of(profile, "reduction") == size);
    CHECK(total_of(profile, "copy y") == 0);
    CHECK(row(profile, "map").counters.empty());
    CHECK(row(profile, "tasklet").counters.empty());
    CHECK_ERROR(counted::profile({.events = {"TICKS"}, .lines = {9999}}), "no node is on line 9999");
    CHECK_ERROR(counted::profile({.events = {"TICKS"}, .targets = {"z"}}), "no node writes z");
    CHECK_ERROR(counted::profile({}), "at least one event");
}

TEST_CASE_FIXTURE(leaves_nothing_behind, "an event that is missing or clashes has a reason, and the others count") {
    const ml::kernel_profile profile = counted::profile({{"NONE", "TICKS", "CLASHING", "TWICE"}});
    const std::vector<ml::event_count>& counts = row(profile, "map").counters;
    CHECK(counts.at(0).why_not == "no such event");
    CHECK(counts.at(2).why_not == "events clash");
    CHECK(counts[0].per_thread.size() + counts[2].per_thread.size() == 0);
    CHECK(total_of(profile, "map", 1) == size);
    CHECK(total_of(profile, "map", 3) == 2 * size);
}

TEST_CASE_FIXTURE(leaves_nothing_behind, "a count that would miss a thread is not given") {
    CHECK(total_of(counted::profile({{"TICKS"}}, 1), "five") == 5);
    stand_in::starts_only_on_the_first_thread = true;
    const ml::kernel_profile profile = counted::profile({{"TICKS"}});
    stand_in::starts_only_on_the_first_thread = false;
    if (row(counted::profile({{"TICKS"}}), "map").counters.at(0).per_thread.size() == 1) return;
    CHECK(row(profile, "map").counters.at(0).why_not == "not allowed");
    CHECK(row(profile, "map").counters[0].per_thread.empty());
    CHECK(total_of(profile, "tasklet") == 1);
    CHECK(row(profile, "five").counters.at(0).why_not.starts_with("a library's threads"));
}

TEST_CASE_FIXTURE(leaves_nothing_behind, "the counters stop when a node throws") {
    CHECK_ERROR(counted::profile({{"TICKS"}}, counted::threads, 1, true), "outside");
}
