#include "stream.hpp"

#include "handles.hpp"

#include <algorithm>
#include <limits>
#include <map>

namespace memlet::testing::emulation {
namespace {

using stream_list = std::vector<std::shared_ptr<stream>>;

thread_local cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;

constexpr auto every_ticket = std::numeric_limits<std::uint64_t>::max();

/// A destroyed stream stays here until its work is done.
stream_list& all_streams() { return immortal<stream_list>(); }

std::shared_ptr<stream> enrol(std::shared_ptr<stream> queue) {
    static unsigned long long last_id = 0;
    std::erase_if(all_streams(), [](const auto& old) { return old.use_count() == 1 && old->pending.empty(); });
    queue->id = ++last_id;
    all_streams().push_back(queue);
    return queue;
}

/// A stream that has no handle to keep it alive.
stream& built_in_stream() {
    struct owners : stream_list {};
    return *immortal<owners>().emplace_back(enrol(std::make_shared<stream>()));
}

stream& legacy_stream(int device = current_device) {
    stream*& legacy = immortal<std::map<int, stream*>>()[device];
    if (legacy == nullptr) legacy = &built_in_stream(), legacy->device = device, legacy->is_legacy = true;
    return *legacy;
}

void perform(const work& job) {
    if (has_faulted()) return;
    if (std::ranges::any_of(job.operands, [](const auto& operand) { return operand.expired(); }))
        report_fault("memory was freed before the work that uses it ran");
    else
        job.run();
}

void run_before(stream& queue, std::uint64_t ticket) {
    while (!queue.pending.empty() && queue.pending.front().ticket < ticket) {
        const stream::queued next = std::move(queue.pending.front());
        queue.pending.pop_front();
        if (is_legacy(queue)) {
            for (const auto& other : all_streams())
                if (other->blocking && other->device == queue.device) run_before(*other, next.ticket);
        } else if (queue.blocking) {
            run_before(legacy_stream(queue.device), next.ticket);
        }
        perform(next.job);
    }
}

} // namespace

void run_through(unsigned long long id, std::uint64_t ticket) {
    for (const auto& queue : all_streams())
        if (queue->id == id) run_before(*queue, ticket + 1);
}

stream& stream_of(cudaStream_t handle) {
    stream& legacy = legacy_stream();
    if (handle == nullptr || handle == cudaStreamLegacy) return legacy;
    if (handle != cudaStreamPerThread) return *handles<stream>::find(handle);
    thread_local std::map<int, stream*> own;
    stream*& on_this_device = own[current_device];
    if (on_this_device == nullptr) on_this_device = &built_in_stream();
    return *on_this_device;
}

bool is_legacy(const stream& queue) { return queue.is_legacy; }

bool blocking_stream_is_capturing() {
    return std::ranges::any_of(all_streams(), [](const auto& queue) { return queue->blocking && queue->capturing; });
}

bool this_thread_is_capturing() {
    return std::ranges::any_of(all_streams(), [](const auto& queue) {
        return queue->capturing && queue->capturing->thread == std::this_thread::get_id();
    });
}

void forbid_capture(stream& queue, const char* reason, cudaError_t error) {
    if (queue.capturing) queue.capturing->invalidated = true;
    require(!queue.capturing, reason, error);
}

void forbid_strict_captures() {
    if (capture_mode == cudaStreamCaptureModeRelaxed) return;
    for (const auto& queue : all_streams()) {
        const auto& active = queue->capturing;
        if (!active || active->mode == cudaStreamCaptureModeRelaxed) continue;
        if (active->mode == cudaStreamCaptureModeGlobal || active->thread == std::this_thread::get_id())
            forbid_capture(*queue, "the call is unsafe during a capture");
    }
}

void submit(stream& queue, work job) {
    static std::uint64_t last_ticket = 0;
    if (is_legacy(queue))
        for (const auto& other : all_streams())
            if (other->blocking)
                forbid_capture(*other, "the legacy stream is used during a capture", cudaErrorStreamCaptureImplicit);
    if (queue.capturing) {
        require(!queue.capturing->invalidated, "the capture has already failed", cudaErrorStreamCaptureInvalidated);
        queue.capturing->recorded.nodes.push_back(std::move(job));
    } else {
        queue.pending.push_back({++last_ticket, std::move(job)});
    }
}

void wait_for(stream& queue) {
    forbid_capture(queue, "waiting for a stream during its capture");
    forbid_strict_captures();
    ++counts.waits;
    run_before(queue, every_ticket);
}

void wait_for_device() {
    for (const auto& queue : all_streams()) forbid_capture(*queue, "waiting for the device during a capture");
    finish_queued_work();
}

void finish_queued_work() {
    legacy_stream();
    ++counts.waits;
    // The newest first: work that wrongly counts on an older stream then finds it undone.
    for (auto queue = all_streams().rbegin(); queue != all_streams().rend(); ++queue)
        if ((*queue)->device == current_device) run_before(**queue, every_ticket);
}

} // namespace memlet::testing::emulation

using namespace memlet::testing::emulation;

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* pStream, unsigned flags) {
    return runtime_call([&] {
        require(flags == cudaStreamDefault || flags == cudaStreamNonBlocking, "unknown flags");
        legacy_stream(); // now, rather than while the list of streams is being walked
        handles<stream>::create(pStream);
        enrol(handles<stream>::find(*pStream))->blocking = flags == cudaStreamDefault;
    });
}

cudaError_t cudaStreamCreate(cudaStream_t* pStream) { return cudaStreamCreateWithFlags(pStream, cudaStreamDefault); }

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    using streams = handles<memlet::testing::emulation::stream>;
    const auto destroy = [&] {
        streams::find(stream)->capturing.reset();
        streams::destroy(stream);
    };
    return runtime_call(destroy, call_kind::releasing);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return runtime_call([&] { wait_for(stream_of(stream)); });
}

cudaError_t cudaDeviceSynchronize() { return runtime_call(wait_for_device); }

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
    std::swap(*mode, capture_mode);
    return cudaSuccess;
}

cudaError_t cudaStreamGetId(cudaStream_t hStream, unsigned long long* streamId) {
    return runtime_call([&] {
        forbid_capture(stream_of(hStream), "asking for a stream's id during its capture");
        *streamId = stream_of(hStream).id;
    });
}
