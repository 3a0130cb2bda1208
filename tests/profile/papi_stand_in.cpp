#include "profile/papi_stand_in.hpp"

#include "profile/counted_kernels.hpp"

#include <papi.h>

#include <map>

namespace {

struct event_set {
    std::vector<int> factors;
    long long start = 0;
};

std::atomic<int> level = PAPI_NOT_INITED, last_handle = 0;
thread_local bool is_first_thread = false;
thread_local std::map<int, event_set> sets;
thread_local int running = PAPI_NULL;

int misuse(int status) {
    ++stand_in::misuses;
    return status;
}

} // namespace

int PAPI_is_initialized() { return level; }

int PAPI_library_init(int version) {
    is_first_thread = true;
    level |= PAPI_LOW_LEVEL_INITED;
    return version;
}

int PAPI_thread_init(unsigned long (*id_fn)()) {
    if (level == PAPI_NOT_INITED || id_fn() != pthread_self()) return misuse(PAPI_ENOINIT);
    level |= PAPI_THREAD_LEVEL_INITED;
    return PAPI_OK;
}

char* PAPI_strerror(int status) {
    static char missing[] = "no such event", clash[] = "events clash", denied[] = "not allowed";
    return status == PAPI_ENOEVNT ? missing : status == PAPI_ECNFLCT ? clash : status == PAPI_EPERM ? denied : nullptr;
}

const PAPI_component_info_t* PAPI_get_component_info(int /*cidx*/) {
    static const PAPI_component_info_t enabled{};
    return &enabled;
}

int PAPI_create_eventset(int* EventSet) {
    if ((level & PAPI_THREAD_LEVEL_INITED) == 0 || *EventSet != PAPI_NULL) return misuse(PAPI_EINVAL);
    sets[*EventSet = ++last_handle] = {};
    ++stand_in::live_sets;
    return PAPI_OK;
}

int PAPI_add_named_event(int EventSet, const char* EventName) {
    if (!sets.contains(EventSet)) return misuse(PAPI_ENOEVST);
    std::vector<int>& factors = sets[EventSet].factors;
    const std::string_view name = EventName;
    if (name != "TICKS" && name != "TWICE" && name != "CLASHING") return PAPI_ENOEVNT;
    if (name == "CLASHING" && std::ranges::count(factors, 1) > 0) return PAPI_ECNFLCT;
    factors.push_back(name == "TICKS" ? 1 : 2);
    return PAPI_OK;
}

int PAPI_start(int EventSet) {
    if (!sets.contains(EventSet) || sets[EventSet].factors.empty()) return misuse(PAPI_ENOEVST);
    if (running != PAPI_NULL) return misuse(PAPI_EISRUN);
    if (stand_in::starts_only_on_the_first_thread && !is_first_thread) return PAPI_EPERM;
    sets[running = EventSet].start = counted::ticks;
    return PAPI_OK;
}

int PAPI_stop(int EventSet, long long* values) {
    if (running != EventSet) return misuse(PAPI_ENOTRUN);
    running = PAPI_NULL;
    for (const int factor : sets[EventSet].factors) *values++ = factor * (counted::ticks - sets[EventSet].start);
    return PAPI_OK;
}

int PAPI_cleanup_eventset(int EventSet) {
    if (!sets.contains(EventSet) || running == EventSet) return misuse(PAPI_EISRUN);
    sets[EventSet].factors.clear();
    return PAPI_OK;
}

int PAPI_destroy_eventset(int* EventSet) {
    if (!sets.contains(*EventSet) || !sets[*EventSet].factors.empty()) return misuse(PAPI_EINVAL);
    sets.erase(std::exchange(*EventSet, PAPI_NULL));
    --stand_in::live_sets;
    return PAPI_OK;
}
