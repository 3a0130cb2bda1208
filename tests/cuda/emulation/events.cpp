#include "handles.hpp"
#include "stream.hpp"

#include <chrono>

using namespace memlet::testing::emulation;

namespace {

struct event {
    std::uint64_t records = 0, reached = 0;
    std::chrono::steady_clock::time_point time;
    // Of the latest record.
    unsigned long long queue = 0;
    std::uint64_t ticket = 0;
};

} // namespace

cudaError_t cudaEventCreate(cudaEvent_t* event) {
    return runtime_call([&] {
        handles<::event>::create(event);
        ++counts.live_events;
    });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) { return cudaEventCreate(event); }

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    const auto destroy = [&] {
        handles<::event>::destroy(event);
        --counts.live_events;
    };
    return runtime_call(destroy, call_kind::releasing);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    return runtime_call([&] {
        const auto own = handles<::event>::find(event);
        auto& queue = stream_of(stream);
        forbid_capture(queue, "the stand-in captures no event");
        submit(queue, {[own, record = ++own->records] {
                   own->reached = record;
                   own->time = std::chrono::steady_clock::now();
               }});
        own->queue = queue.id, own->ticket = queue.pending.back().ticket;
    });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
    bool is_reached = false;
    const cudaError_t status = runtime_call([&] {
        forbid_strict_captures();
        const ::event& own = *handles<::event>::find(event);
        is_reached = own.reached == own.records;
    });
    return status != cudaSuccess || is_reached ? status : cudaErrorNotReady;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
    const auto follow = [&] {
        const ::event& own = *handles<::event>::find(event);
        submit(stream_of(stream), {[before = own.queue, ticket = own.ticket] { run_through(before, ticket); }});
    };
    return runtime_call(follow, call_kind::releasing);
}

cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t start, cudaEvent_t end) {
    return runtime_call([&] {
        const event& first = *handles<event>::find(start);
        const event& last = *handles<event>::find(end);
        require(first.records > 0 && last.records > 0, "an event was never recorded", cudaErrorInvalidResourceHandle);
        require(first.reached == first.records && last.reached == last.records, "an event is not reached yet",
                cudaErrorNotReady);
        *ms = std::chrono::duration<float, std::milli>(last.time - first.time).count();
    });
}
