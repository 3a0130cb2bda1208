#pragma once

// What the program keeps for each device that it has used. None of it is ever released: CUDA may be gone by the time
// that static objects are destroyed.

#include <memlet/cuda/device/failure.hpp>
#include <memlet/cuda/device/status.hpp>

#include <cuda_runtime_api.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <thread>
#include <utility>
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

/// Its members that call CUDA need it to be the current one.
class device {
public:
    int ordinal;
    int multiprocessors = attribute(cudaDevAttrMultiProcessorCount);
    int resident_threads = multiprocessors * attribute(cudaDevAttrMaxThreadsPerMultiProcessor);
    int most_shared_bytes = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin); // for a block that asks
    std::int64_t max_pitch = attribute(cudaDevAttrMaxPitch);
    bool cooperates = attribute(cudaDevAttrCooperativeLaunch) != 0;
    cudaMemPool_t pool = nullptr;

    static device& current() {
        const int number = current_ordinal();
        const std::scoped_lock lock(detail_for_any_isa::cuda_devices_guard);
        void*& known = detail_for_any_isa::cuda_devices;
        if (known == nullptr) known = new table;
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
        void* memory = nullptr;
        require(cudaMallocFromPoolAsync(&memory, static_cast<std::size_t>(bytes), pool, stream),
                "allocate workspace on the device");
        return memory;
    }

    /// In device memory.
    failure_record* failures_on(cudaStream_t stream) {
        const unsigned long long id = id_of(stream);
        const std::scoped_lock lock(guard_);
        auto found = streams_.find(id);
        if (found == streams_.end()) {
            auto* const record = static_cast<failure_record*>(allocate(sizeof(failure_record), stream));
            clear(record, stream);
            found = streams_.emplace(id, stream_failures{record, {}, {}}).first;
        }
        found->second.user = std::this_thread::get_id();
        return found->second.record;
    }

    bool has_record_of(cudaStream_t stream) {
        const unsigned long long id = id_of(stream);
        const std::scoped_lock lock(guard_);
        return streams_.contains(id);
    }

    /// Waits for a stream, and throws if device code on it has met bad data.
    void wait_for(cudaStream_t stream) {
        require(cudaStreamSynchronize(stream), "finish the work on a stream");
        const unsigned long long id = id_of(stream);
        const std::scoped_lock lock(guard_);
        const auto found = streams_.find(id);
        if (found == streams_.end()) return;
        const failure_record latest = take(found->second.record, stream);
        std::exchange(found->second.owed_to_user, {}).rethrow();
        latest.rethrow();
    }

    /// Likewise for all streams. Another thread's stream will still throw for that thread.
    void wait_for_all() {
        require(cudaDeviceSynchronize(), "finish the work on the device");
        const std::scoped_lock lock(guard_);
        for (auto& [id, failures] : streams_) {
            const bool is_own = failures.user == std::this_thread::get_id();
            const failure_record latest = take(failures.record, nullptr);
            if (is_own) std::exchange(failures.owed_to_user, {}).rethrow();
            if (!is_own && latest.is_set != 0) failures.owed_to_user = latest;
            latest.rethrow();
        }
    }

private:
    using table = std::map<int, device>;

    struct stream_failures {
        failure_record* record;
        std::thread::id user;
        failure_record owed_to_user;
    };

    static failure_record take(failure_record* record, cudaStream_t stream) {
        failure_record found{};
        require(cudaMemcpyAsync(&found, record, sizeof(found), cudaMemcpyDeviceToHost, stream), "copy from the device");
        require(cudaStreamSynchronize(stream), "finish the work on a stream");
        if (found.is_set != 0) clear(record, stream);
        return found;
    }

    int attribute(cudaDeviceAttr which) const {
        int value = 0;
        require(cudaDeviceGetAttribute(&value, which, ordinal), "describe the device");
        return value;
    }

    /// Unlike its handle, this is never used again for another.
    static unsigned long long id_of(cudaStream_t stream) {
        unsigned long long id = 0;
        require(cudaStreamGetId(stream, &id), "identify a stream");
        return id;
    }

    static void clear(failure_record* record, cudaStream_t stream) {
        require(cudaMemsetAsync(record, 0, sizeof(failure_record), stream), "clear device memory");
        require(cudaStreamSynchronize(stream), "finish the work on a stream");
    }

    std::mutex guard_;
    std::map<unsigned long long, stream_failures> streams_;
};

/// As `device::wait_for`, for a stream of any device. The default streams are those of the current one.
inline void wait_for_stream(cudaStream_t stream) {
    device& current = device::current();
    current.wait_for(stream);
    if (stream == nullptr || stream == cudaStreamLegacy || stream == cudaStreamPerThread) return;
    for (device* const gpu : device::all_used()) {
        if (gpu == &current || !gpu->has_record_of(stream)) continue;
        const device_scope there(gpu->ordinal);
        gpu->wait_for(stream);
    }
}

/// For destructors, which can do nothing about a failure. The next call reports it if it lasts.
template <class Action> void when_idle(int ordinal, const Action& action) noexcept {
    int before = ordinal;
    static_cast<void>(cudaGetDevice(&before));
    if (before != ordinal) static_cast<void>(cudaSetDevice(ordinal));
    static_cast<void>(cudaDeviceSynchronize());
    action();
    if (before != ordinal) static_cast<void>(cudaSetDevice(before));
}

/// For memory that work on any stream of its device may still use.
inline void free_when_idle(void* memory, int ordinal) noexcept {
    if (memory != nullptr) when_idle(ordinal, [&] { static_cast<void>(cudaFree(memory)); });
}

/// Any device may still use pinned memory.
inline void free_pinned_when_idle(void* memory, int ordinal) noexcept {
    for (const device* const gpu : device::all_used())
        if (gpu->ordinal != ordinal) when_idle(gpu->ordinal, [] {});
    when_idle(ordinal, [&] { static_cast<void>(cudaFreeHost(memory)); });
}

} // namespace memlet::detail::cuda
