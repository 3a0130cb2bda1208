#include "handles.hpp"
#include "stream.hpp"

using namespace memlet::testing::emulation;

namespace {

struct executable {
    graph source;
};

} // namespace

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
    return runtime_call([&] {
        auto& queue = stream_of(stream);
        require(!is_legacy(queue), "the legacy stream cannot be captured", cudaErrorStreamCaptureUnsupported);
        require(!queue.capturing, "the stream is capturing already", cudaErrorIllegalState);
        queue.capturing = capture{mode};
    });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* pCaptureStatus) {
    return runtime_call([&] {
        const auto& queue = stream_of(stream);
        require(!is_legacy(queue) || !blocking_stream_is_capturing(), "the legacy stream is used during a capture",
                cudaErrorStreamCaptureImplicit);
        *pCaptureStatus = cudaStreamCaptureStatusNone;
        if (!queue.capturing) return;
        *pCaptureStatus =
            queue.capturing->invalidated ? cudaStreamCaptureStatusInvalidated : cudaStreamCaptureStatusActive;
    });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* pGraph) {
    const auto end = [&] {
        auto& active = stream_of(stream).capturing;
        *pGraph = nullptr;
        require(active.has_value(), "the stream is not capturing", cudaErrorIllegalState);
        require(active->mode == cudaStreamCaptureModeRelaxed || active->thread == std::this_thread::get_id(),
                "another thread began the capture", cudaErrorStreamCaptureWrongThread);
        capture ended = std::move(*active);
        active.reset();
        // The graph's memory exists only once it is launched.
        for (const auto& memory : ended.recorded.unfreed) retire(*memory);
        require(!ended.invalidated, "the capture has failed", cudaErrorStreamCaptureInvalidated);
        handles<graph>::create(pGraph, std::move(ended.recorded));
    };
    return runtime_call(end, call_kind::releasing);
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* pGraphExec, cudaGraph_t graph, unsigned long long flags) {
    return runtime_call([&] {
        require(flags == 0, "the stand-in takes no flags");
        handles<executable>::create(pGraphExec, {*handles<struct graph>::find(graph)});
    });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
    return runtime_call([&] {
        const auto& program = handles<executable>::find(graphExec);
        auto& queue = stream_of(stream);
        forbid_capture(queue, "launching a graph during a capture");
        for (const auto& memory : program->source.unfreed)
            require(!allocation_at(memory->data), "memory from the graph's last launch has not been freed");
        for (const work& node : program->source.nodes) submit(queue, node);
        // A graph that is destroyed in flight keeps its memory until it has run.
        submit(queue, {[program] {}});
        for (const auto& memory : program->source.unfreed) make_live(memory);
        ++counts.graph_launches;
    });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    return runtime_call([&] { handles<struct graph>::destroy(graph); }, call_kind::releasing);
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) {
    return runtime_call([&] { handles<executable>::destroy(graphExec); }, call_kind::releasing);
}
