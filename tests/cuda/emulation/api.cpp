#include "api.hpp"

#include <cstdio>
#include <mutex>
#include <optional>
#include <utility>

namespace memlet::testing::emulation {

constinit counters counts;
constinit switches settings;

namespace {

std::mutex mutex;
bool faulted = false;
thread_local cudaError_t last_error = cudaSuccess;

struct complaint {
    std::string text;
};

void complain(const std::string& text) {
    immortal<complaint>().text = text;
    if (!settings.quiet) std::fprintf(stderr, "CUDA stand-in: %s\n", text.c_str());
}

std::optional<refusal> attempt(const std::function<void()>& body, call_kind kind, std::source_location caller) {
    const std::lock_guard lock(mutex);
    if (kind == call_kind::ordinary) {
        if (settings.no_device) return refusal{cudaErrorNoDevice, "", CUBLAS_STATUS_NOT_INITIALIZED};
        if (settings.failing_call > 0 && --settings.failing_call == 0) {
            ++counts.injected_failures;
            return refusal{cudaErrorUnknown, "", CUBLAS_STATUS_INTERNAL_ERROR};
        }
    }
    try {
        if (!faulted || kind == call_kind::releasing) body();
    } catch (const refusal& refused) {
        complain(std::string(refused.reason) + ", in " + caller.function_name());
        return refused;
    }
    if (faulted) return refusal{cudaErrorLaunchFailure, ""};
    return std::nullopt;
}

} // namespace

void report_fault(const std::string& reason) {
    faulted = true;
    complain(reason);
}

bool has_faulted() { return faulted; }

cudaError_t runtime_call(const std::function<void()>& body, call_kind kind, std::source_location caller) {
    const auto refused = attempt(body, kind, caller);
    return refused ? last_error = refused->error : cudaSuccess;
}

cublasStatus_t blas_call(const std::function<void()>& body, call_kind kind, std::source_location caller) {
    const auto refused = attempt(body, kind, caller);
    return refused ? refused->status : CUBLAS_STATUS_SUCCESS;
}

bool is_linked() { return true; }

counters counted() {
    const std::lock_guard lock(mutex);
    return counts;
}

void reset_counters() {
    const std::lock_guard lock(mutex);
    counts = {.live_bytes = counts.live_bytes, .live_events = counts.live_events};
}

switches current_switches() {
    const std::lock_guard lock(mutex);
    return settings;
}

void set_switches(const switches& wanted) {
    const std::lock_guard lock(mutex);
    settings = wanted;
}

std::string last_complaint() {
    const std::lock_guard lock(mutex);
    return immortal<complaint>().text;
}

void clear_fault() {
    const std::lock_guard lock(mutex);
    faulted = false;
    last_error = cudaSuccess;
}

} // namespace memlet::testing::emulation

using namespace memlet::testing::emulation;

cudaError_t cudaGetLastError() {
    const std::lock_guard lock(mutex);
    return faulted ? cudaErrorLaunchFailure : std::exchange(last_error, cudaSuccess);
}
