#include "timing.hpp"

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <type_traits>

namespace bench::gpu {
namespace {

template <class Handle> using owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

owned<cudaEvent_t> new_event() {
    cudaEvent_t event = nullptr;
    require(cudaEventCreate(&event));
    return {event, cudaEventDestroy};
}

double seconds_per_call(const call& work, int calls) {
    const auto start = new_event();
    const auto stop = new_event();
    // So that the device is busy, as it is for the later ones, while the host queues the first call that counts.
    work();
    require(cudaEventRecord(start.get(), stream()));
    for (int done = 0; done < calls; ++done) work();
    require(cudaEventRecord(stop.get(), stream()));
    require(cudaEventSynchronize(stop.get()));
    float milliseconds = 0;
    require(cudaEventElapsedTime(&milliseconds, start.get(), stop.get()));
    return milliseconds / 1e3 / calls;
}

} // namespace

void require(cudaError_t status) {
    if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

cudaStream_t stream() {
    static cudaStream_t only = nullptr;
    if (only == nullptr) require(cudaStreamCreateWithFlags(&only, cudaStreamNonBlocking));
    return only;
}

side timed(const call& work) {
    const auto calls = static_cast<int>(std::clamp(seconds_per_turn / seconds_per_call(work, 3), 3.0, 1e4));
    seconds_per_call(work, calls);
    return [work, calls] { return seconds_per_call(work, calls); };
}

call captured(const call& work) {
    require(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeThreadLocal));
    work();
    cudaGraph_t graph = nullptr;
    require(cudaStreamEndCapture(stream(), &graph));
    const owned<cudaGraph_t> description(graph, cudaGraphDestroy);
    cudaGraphExec_t made = nullptr;
    require(cudaGraphInstantiate(&made, graph, 0));
    // `work` may own the memory that the graph uses.
    return [work, program = owned<cudaGraphExec_t>(made, cudaGraphExecDestroy)] {
        require(cudaGraphLaunch(program.get(), stream()));
    };
}

} // namespace bench::gpu
