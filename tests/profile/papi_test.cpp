// Against the real PAPI, whatever counters this machine has.

#include "profile/counted_kernels.hpp"

#include <doctest/doctest.h>

#include <sstream>

namespace {

/// What PAPI says when it is asked directly to count an event.
int status_of(const std::string& event) {
    int set = PAPI_NULL;
    int status = PAPI_create_eventset(&set);
    if (status == PAPI_OK) status = PAPI_add_named_event(set, event.c_str());
    if (status == PAPI_OK) status = PAPI_start(set);
    long long count = 0;
    if (status == PAPI_OK) status = PAPI_stop(set, &count);
    PAPI_cleanup_eventset(set);
    PAPI_destroy_eventset(&set);
    return status;
}

} // namespace

TEST_CASE("an event has counts, or else PAPI's reason") {
    for (const std::string event : {"PAPI_TOT_INS", "perf::TASK-CLOCK", "no such event"}) {
        // PAPI has another status for a name the first time that it looks for it in all its components.
        counted::profile({{event}});
        const memlet::kernel_profile profile = counted::profile({{event}});
        INFO(profile);
        const memlet::event_count& count = counted::row(profile, "map").counters.at(0);
        if (const int status = status_of(event); status == PAPI_OK) {
            REQUIRE(!count.per_thread.empty());
            CHECK(std::ranges::min(count.per_thread) > 0);
        } else {
            CHECK(count.per_thread.empty());
            CHECK(count.why_not.starts_with(PAPI_strerror(status)));
        }
    }
}

TEST_CASE("without counters, the reason is that of the processor's component" * doctest::skip()) {
    REQUIRE(PAPI_disable_component(0) == PAPI_OK);
    const memlet::kernel_profile profile = counted::profile({{"PAPI_TOT_CYC"}});
    const std::string reason = PAPI_get_component_info(0)->disabled_reason;
    REQUIRE(!reason.empty());
    std::ostringstream table;
    table << profile;
    INFO(table.str());
    CHECK(table.str().find(reason) != std::string::npos);
    CHECK(counted::row(profile, "map").counters.at(0).per_thread.empty());
    CHECK(counted::row(profile, "map").calls == 1);
}
