#include "handles.hpp"
#include "stream.hpp"

#include <chrono>

using namespace memlet::testing::emulation;

namespace {

struct event {
    std::uint64_t records = 0, reached = 0;
    std::chrono::steady_clock::time_point time;
};

} // namespace

cudaError_t cudaEventCreate(cudaEvent_t* event) {
    return runtime_call([&] {
        handles<::event>::create(event);
        ++counts.live_events;
    });
}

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
        submit(stream_of(stream), {[own, record = ++own->records] {
                   own->reached = record;
                   own->time = std::chrono::steady_clock::now();
               }});
    });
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
