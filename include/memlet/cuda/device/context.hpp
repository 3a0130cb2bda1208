#pragma once

// The stream and the memory of one call, or of all the runs of a prepared kernel.

#include <memlet/cuda/device/device.hpp>
#include <memlet/cuda/device/status.hpp>
#include <memlet/graph/graph.hpp>

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace memlet::detail::cuda {

/// What a buffer is for. The last two have one for each array.
enum class use : std::uint8_t {
    workspace,
    scratch,
    tiles,
    patches,
    filters,
    operands,
    partial_sums,
    factors,
    library,
    array,
    copy_of_argument
};

struct settings {
    cudaStream_t stream;
    bool allows_tf32;
};

class context : public settings {
public:
    device& gpu = device::current();
    graph (*graph_of_plan)();

    bool only_prepares = false; // so it takes memory and makes handles, but launches only the setup
    bool needs_setup = true;
    bool is_captured = false;
    std::shared_ptr<failure_record> failure;

    context(settings given, graph (*graph_of)(), bool is_kept)
        : settings(given), graph_of_plan(graph_of), is_kept_(is_kept) {}

    context(const context&) = delete;
    context& operator=(const context&) = delete;

    ~context() {
        const beside_captures relaxed;
        for (const auto& [key, held] : buffers_) {
            if (held.memory == nullptr) continue;
            // A prepared kernel may outlive its stream.
            is_kept_ ? gpu.free_after_marks(held.memory, held.bytes)
                     : static_cast<void>(cudaFreeAsync(held.memory, stream));
        }
        for (void* const memory : retired_) gpu.free_when_idle(memory);
        if (has_graphs_) gpu.wait_for_graphs(), --gpu.captured_kernels;
    }

    /// What the setup has left holds for as long as no size changes.
    void begin_run(std::span<const std::int64_t> symbols, bool may_fail) {
        if (is_kept_ && &device::current() != &gpu)
            throw error("this kernel was prepared for CUDA device " + std::to_string(gpu.ordinal) +
                        ", which is not current");
        is_captured = is_capturing(stream);
        if (!is_kept_ || only_prepares) refuse_capture("only the runs of a kernel that was prepared before can be");
        if (may_fail && !failure) failure = gpu.streams.failures_on(stream, gpu.pool);
        if (!is_kept_) return;
        if (!std::ranges::equal(symbols, symbols_)) {
            refuse_capture("its sizes differ from those of the run before");
            if (was_captured_) leave_buffers_to_graphs();
            needs_setup = true;
            symbols_.assign(symbols.begin(), symbols.end());
        }
        was_captured_ = was_captured_ || is_captured;
        if (is_captured && !std::exchange(has_graphs_, true)) ++gpu.captured_kernels;
    }

    /// Calls `work`, which queues some, so that memory which is freed later outlasts that.
    template <class Work> void queue(const Work& work) {
        try {
            work();
            if (!is_captured) gpu.streams.mark(stream);
        } catch (...) {
            if (!is_captured) static_cast<void>(cudaStreamSynchronize(stream));
            throw;
        }
    }

    /// What a library keeps from one run to the next.
    template <class State> State& state() {
        static char name = 0;
        std::shared_ptr<void>& held = states_[&name];
        if (!held) held = std::make_shared<State>();
        return *static_cast<State*>(held.get());
    }

    /// Memory that may be freed on another stream.
    void* allocate_lasting(std::int64_t bytes) {
        void* const memory = gpu.allocate(bytes, stream);
        try {
            gpu.streams.mark(stream);
        } catch (...) {
            static_cast<void>(cudaFreeAsync(memory, stream));
            throw;
        }
        return memory;
    }

    void forget_setup() { needs_setup = true; }

    void refuse_capture(const char* reason) const {
        if (is_captured) throw error(std::string("this call cannot be captured in a CUDA graph: ") + reason);
    }

    /// At least so many bytes, on a boundary of 256. What they held may be lost.
    std::byte* room(use purpose, std::int64_t bytes, int array = 0) {
        if (bytes <= 0) return nullptr;
        buffer& held = buffers_[{purpose, array}];
        if (bytes > held.bytes) {
            refuse_capture("it needs more memory than it was prepared with");
            // Doubling keeps a triangular loop from allocating on every iteration.
            const std::int64_t wanted = bytes / 2 < held.bytes ? 2 * held.bytes : bytes;
            release(std::exchange(held, {}).memory);
            held = {is_kept_ ? allocate_lasting(wanted) : gpu.allocate(wanted, stream), wanted};
            needs_setup = needs_setup || purpose == use::workspace;
        }
        return static_cast<std::byte*>(held.memory);
    }

    /// Waits for the stream, so `reason` says why that is needed.
    template <class T> T fetch(const T* address, const char* reason) const {
        refuse_capture(reason);
        T value;
        require(cudaMemcpyAsync(&value, address, sizeof(T), cudaMemcpyDeviceToHost, stream), "copy from the device");
        wait();
        return value;
    }

    void wait() const { gpu.wait_for(stream); }

    /// Calls `work` so that it launches even while preparing.
    template <class Work> void in_earnest(const Work& work) {
        const bool prepares = std::exchange(only_prepares, false);
        work();
        only_prepares = prepares;
    }

private:
    struct buffer {
        void* memory = nullptr;
        std::int64_t bytes = 0;
    };

    void release(void* memory) {
        if (memory == nullptr) return;
        if (was_captured_)
            retired_.push_back(memory);
        else
            require(cudaFreeAsync(memory, stream), "free workspace");
    }

    /// They and runs of other sizes would overwrite each other's setup.
    void leave_buffers_to_graphs() {
        for (auto& [key, held] : buffers_)
            if (key.first != use::library) release(std::exchange(held, {}).memory);
        was_captured_ = false;
    }

    bool is_kept_;
    bool was_captured_ = false; // with the buffers that it has now
    bool has_graphs_ = false;
    std::map<const void*, std::shared_ptr<void>> states_;
    std::map<std::pair<use, int>, buffer> buffers_;
    std::vector<void*> retired_; // a graph may still use them
    std::vector<std::int64_t> symbols_;
};

} // namespace memlet::detail::cuda
