#pragma once

// What the program keeps for each device that it has used. None of it is ever released: CUDA may be gone by the time
// that static objects are destroyed.

#include <memlet/cuda/device/status.hpp>
#include <memlet/cuda/device/stream_records.hpp>

#include <cuda_runtime_api.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <vector>

namespace memlet::detail_for_any_isa {

// A wait in one file must find the failures of another's kernels. The table is the same in all but its type's name.
inline std::mutex cuda_devices_guard;
inline void* cuda_devices = nullptr;

} // namespace memlet::detail_for_any_isa

namespace memlet::detail::cuda {

inline int current_ordinal() {
    int number = 0;
    require(cudaGetDevice(&number), "find the current device");
    return number;
}

inline bool is_capturing(cudaStream_t stream) {
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    require(cudaStreamIsCapturing(stream, &capture), "ask about a stream");
    return capture != cudaStreamCaptureStatusNone;
}

/// Makes a device current for as long as it lives.
class device_scope {
public:
    explicit device_scope(int ordinal) : before_(current_ordinal()), has_switched_(ordinal != before_) {
        if (has_switched_) require(cudaSetDevice(ordinal), "switch to the device of an array or a stream");
    }
    device_scope(const device_scope&) = delete;
    device_scope& operator=(const device_scope&) = delete;
    ~device_scope() {
        if (has_switched_) static_cast<void>(cudaSetDevice(before_));
    }

private:
    int before_;
    bool has_switched_;
};

/// While one thread captures a graph, CUDA spoils the capture if another allocates, frees or waits, unless that one
/// says that its work is no part of the graph. This says so for as long as it lives.
class beside_captures {
public:
    beside_captures() { static_cast<void>(cudaThreadExchangeStreamCaptureMode(&mode_)); }
    beside_captures(const beside_captures&) = delete;
    beside_captures& operator=(const beside_captures&) = delete;
    ~beside_captures() { static_cast<void>(cudaThreadExchangeStreamCaptureMode(&mode_)); }

private:
    cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

/// Its members that call CUDA need it to be the current one, but for those that free memory.
class device {
public:
    int ordinal;
    int multiprocessors = attribute(cudaDevAttrMultiProcessorCount);
    int resident_threads = multiprocessors * attribute(cudaDevAttrMaxThreadsPerMultiProcessor);
    int most_shared_bytes = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin); // for a block that asks
    std::int64_t max_pitch = attribute(cudaDevAttrMaxPitch);
    bool cooperates = attribute(cudaDevAttrCooperativeLaunch) != 0;
    cudaMemPool_t pool = nullptr;
    stream_records streams;
    // A graph may run on any stream: for as long as its prepared kernel lives, or for ever if it holds a copy.
    std::atomic<int> captured_kernels = 0;
    std::atomic<bool> has_captured_copies = false;

    static device& current() {
        const int number = current_ordinal();
        const std::scoped_lock lock(detail_for_any_isa::cuda_devices_guard);
        void*& known = detail_for_any_isa::cuda_devices;
        if (known == nullptr) known = new table;
        const beside_captures relaxed;
        return static_cast<table*>(known)->try_emplace(number, number).first->second;
    }

    /// Those that have been current in a call.
    static std::vector<device*> all_used() {
        const std::scoped_lock lock(detail_for_any_isa::cuda_devices_guard);
        std::vector<device*> all;
        if (auto* const known = static_cast<table*>(detail_for_any_isa::cuda_devices))
            for (auto& [number, gpu] : *known) all.push_back(&gpu);
        return all;
    }

    explicit device(int number) : ordinal(number) {
        if (attribute(cudaDevAttrMemoryPoolsSupported) == 0) throw error("this CUDA device has no memory pools");
        cudaMemPoolProps wanted{};
        wanted.allocType = cudaMemAllocationTypePinned;
        wanted.location.type = cudaMemLocationTypeDevice;
        wanted.location.id = number;
        require(cudaMemPoolCreate(&pool, &wanted), "make a memory pool");
        // By default a pool gives everything back at each wait.
        std::uint64_t kept_bytes = std::uint64_t{1} << 30;
        require(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes), "set up a memory pool");
    }

    void* allocate(std::int64_t bytes, cudaStream_t stream) const {
        return allocate_by("allocate workspace on the device", [&](void** memory) {
            return cudaMallocFromPoolAsync(memory, static_cast<std::size_t>(bytes), pool, stream);
        });
    }

    /// Memory that has just been freed may not be there yet.
    template <class Allocate> void* allocate_by(const char* attempt, const Allocate& allocate_once) const {
        void* memory = nullptr;
        if (const cudaError_t status = allocate_once(&memory); status != cudaErrorMemoryAllocation) {
            require(status, attempt);
        } else {
            static_cast<void>(cudaGetLastError());
            require(cudaStreamSynchronize(collector_), attempt);
            require(allocate_once(&memory), attempt);
        }
        return memory;
    }

    /// Frees memory that only memlet has used, after the work that is queued. So that a host which runs ahead does not
    /// fill the device, it waits for that work once in a while.
    void free_after_marks(void* memory, std::int64_t bytes) noexcept {
        constexpr std::int64_t most_unsettled_bytes = std::int64_t{1} << 29, least_counted_bytes = 1 << 16;
        as_current([&] {
            if (!streams.put_after_all(collector_) || captured_kernels > 0 || has_captured_copies) wait_until_idle();
            static_cast<void>(cudaFreeAsync(memory, collector_));
            unsettled_bytes_ += std::max(bytes, least_counted_bytes);
            if (unsettled_bytes_ <= most_unsettled_bytes) return;
            unsettled_bytes_ = 0;
            static_cast<void>(cudaStreamSynchronize(collector_));
        });
    }

    /// For memory that work on any stream may still use.
    void free_when_idle(void* memory) const noexcept {
        as_current([&] { wait_until_idle(), static_cast<void>(cudaFree(memory)); });
    }

    void wait_for_graphs() const noexcept { as_current(wait_until_idle); }

    /// Any device may still use pinned memory.
    void free_pinned_when_idle(void* memory) const noexcept {
        for (const device* const gpu : all_used()) gpu->as_current(wait_until_idle);
        as_current([&] { static_cast<void>(cudaFreeHost(memory)); });
    }

    /// Waits for a stream, and throws if device code on it has met bad data.
    void wait_for(cudaStream_t stream) {
        require(cudaStreamSynchronize(stream), "finish the work on a stream");
        streams.rethrow_failure(stream);
    }

    void wait_for_all() {
        require(cudaDeviceSynchronize(), "finish the work on the device");
        unsettled_bytes_ = 0;
        streams.rethrow_any_failure();
    }

private:
    using table = std::map<int, device>;

    int attribute(cudaDeviceAttr which) const {
        int value = 0;
        require(cudaDeviceGetAttribute(&value, which, ordinal), "describe the device");
        return value;
    }

    /// For destructors, which can do nothing about a failure. The next call reports it if it lasts.
    template <class Action> void as_current(const Action& action) const noexcept {
        const beside_captures relaxed;
        int before = ordinal;
        static_cast<void>(cudaGetDevice(&before));
        if (before != ordinal) static_cast<void>(cudaSetDevice(ordinal));
        action();
        if (before != ordinal) static_cast<void>(cudaSetDevice(before));
    }

    /// cudaDeviceSynchronize spoils a capture in any thread. cudaFree does not, and waits too if its memory is from
    /// cudaMalloc.
    static void wait_until_idle() noexcept {
        void* token = nullptr;
        static_cast<void>(cudaMalloc(&token, 1) == cudaSuccess ? cudaFree(token) : cudaDeviceSynchronize());
    }

    cudaStream_t collector_ = new_stream(); // on which memory is freed
    std::atomic<std::int64_t> unsettled_bytes_ = 0;
};

/// As `device::wait_for`, for a stream of any device. The default streams are those of the current one.
inline void wait_for_stream(cudaStream_t stream) {
    const beside_captures relaxed;
    device& current = device::current();
    current.wait_for(stream);
    if (stream == nullptr || stream == cudaStreamLegacy || stream == cudaStreamPerThread) return;
    for (device* const gpu : device::all_used()) {
        if (gpu == &current || !gpu->streams.knows(stream)) continue;
        const device_scope there(gpu->ordinal);
        gpu->wait_for(stream);
    }
}

} // namespace memlet::detail::cuda
