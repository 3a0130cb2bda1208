#pragma once

// What a device knows of each stream that memlet has used. A stream may be destroyed at any time between calls, so a
// record keeps no handle of it: only an event that follows the latest call, and the failures of its kernels.

#include <memlet/cuda/device/failure.hpp>
#include <memlet/cuda/device/status.hpp>

#include <cuda_runtime_api.h>

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

namespace memlet::detail::cuda {

inline cudaStream_t new_stream() {
    cudaStream_t stream = nullptr;
    require(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "make a stream");
    return stream;
}

class stream_records {
public:
    /// Notes that work has just been queued.
    void mark(cudaStream_t stream) {
        const std::scoped_lock lock(guard_);
        record& own = record_of(stream);
        require(cudaEventRecord(own.done, stream), "record an event");
        own.is_followed = false;
    }

    /// Makes a stream wait for all work that has been marked. It must be the same one each time.
    bool put_after_all(cudaStream_t follower) noexcept {
        const std::scoped_lock lock(guard_);
        for (auto& [id, each] : records_) {
            if (!each.is_followed && cudaStreamWaitEvent(follower, each.done, 0) != cudaSuccess) return false;
            each.is_followed = true;
        }
        return true;
    }

    /// In device memory, which lasts for as long as it is shared.
    std::shared_ptr<failure_record> failures_on(cudaStream_t stream, cudaMemPool_t pool) {
        const std::scoped_lock lock(guard_);
        record& own = record_of(stream);
        if (!own.failures) {
            void* memory = nullptr;
            require(cudaMallocFromPoolAsync(&memory, sizeof(failure_record), pool, own_stream_),
                    "allocate workspace on the device");
            std::shared_ptr<failure_record> made(static_cast<failure_record*>(memory),
                                                 [on = own_stream_](void* old) { cudaFreeAsync(old, on); });
            clear(made.get());
            own.failures = std::move(made);
        }
        own.user = std::this_thread::get_id();
        return own.failures;
    }

    bool knows(cudaStream_t stream) {
        const std::scoped_lock lock(guard_);
        return records_.contains(id_of(stream));
    }

    /// Throws if device code on a stream, which has been waited for, has met bad data.
    void rethrow_failure(cudaStream_t stream) {
        const std::scoped_lock lock(guard_);
        const auto found = records_.find(id_of(stream));
        if (found == records_.end()) return;
        const failure_record latest = take_failure(found->second);
        std::exchange(found->second.owed_to_user, {}).rethrow();
        latest.rethrow();
    }

    /// Likewise for all streams. Another thread's stream will still throw for that thread.
    void rethrow_any_failure() {
        const std::scoped_lock lock(guard_);
        for (auto& [id, each] : records_) {
            const bool is_own = each.user == std::this_thread::get_id();
            const failure_record latest = take_failure(each);
            if (is_own) std::exchange(each.owed_to_user, {}).rethrow();
            if (!is_own && latest.is_set != 0) each.owed_to_user = latest;
            latest.rethrow();
        }
    }

private:
    struct record {
        cudaEvent_t done = nullptr;
        bool is_followed = true;
        std::shared_ptr<failure_record> failures = nullptr;
        std::thread::id user = {};
        failure_record owed_to_user = {};
    };

    /// Unlike its handle, this is never used again for another.
    static unsigned long long id_of(cudaStream_t stream) {
        unsigned long long id = 0;
        require(cudaStreamGetId(stream, &id), "identify a stream");
        return id;
    }

    record& record_of(cudaStream_t stream) {
        const unsigned long long id = id_of(stream);
        if (const auto found = records_.find(id); found != records_.end()) return found->second;
        if (records_.size() >= most_records_) drop_finished();
        cudaEvent_t done = nullptr;
        require(cudaEventCreateWithFlags(&done, cudaEventDisableTiming), "make an event");
        return records_[id] = {done};
    }

    void drop_finished() {
        std::erase_if(records_, [&](const auto& entry) {
            const record& old = entry.second;
            const bool is_finished = old.failures.use_count() <= 1 && old.owed_to_user.is_set == 0 &&
                                     cudaEventQuery(old.done) == cudaSuccess && failure_of(old).is_set == 0;
            if (is_finished) static_cast<void>(cudaEventDestroy(old.done));
            return is_finished;
        });
        most_records_ = least_limit + (2 * records_.size());
    }

    failure_record failure_of(const record& own) const {
        failure_record found{};
        if (!own.failures) return found;
        require(cudaMemcpyAsync(&found, own.failures.get(), sizeof(found), cudaMemcpyDeviceToHost, own_stream_),
                "copy from the device");
        require(cudaStreamSynchronize(own_stream_), "finish the work on a stream");
        return found;
    }

    failure_record take_failure(const record& own) const {
        const failure_record found = failure_of(own);
        if (found.is_set != 0) clear(own.failures.get());
        return found;
    }

    /// By a copy, since a fill may be a kernel, which would wait for a free multiprocessor.
    void clear(failure_record* failures) const {
        const failure_record clean{};
        require(cudaMemcpyAsync(failures, &clean, sizeof(clean), cudaMemcpyHostToDevice, own_stream_),
                "clear device memory");
        require(cudaStreamSynchronize(own_stream_), "finish the work on a stream");
    }

    static constexpr std::size_t least_limit = 16;

    cudaStream_t own_stream_ = new_stream(); // never waits for another
    std::mutex guard_;
    std::map<unsigned long long, record> records_;
    std::size_t most_records_ = least_limit;
};

} // namespace memlet::detail::cuda
