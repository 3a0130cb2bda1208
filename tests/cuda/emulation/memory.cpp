#include "allocations.hpp"
#include "handles.hpp"
#include "stream.hpp"

#include <algorithm>

using namespace memlet::testing::emulation;

namespace {

struct pool {
    int device = 0;
};

void allocate_now(void** result, std::size_t size, memory_kind kind) {
    forbid_strict_captures();
    *result = nullptr;
    if (size == 0) return;
    const auto memory = std::make_shared<allocation>(size, kind);
    make_live(memory);
    *result = memory->data;
}

std::shared_ptr<allocation> allocation_to_free(const void* address, bool pinned) {
    auto memory = allocation_at(address);
    require(memory && memory->data == address, "the pointer is not the start of a live allocation");
    require((memory->kind == memory_kind::pinned) == pinned, "the wrong function frees this memory");
    return memory;
}

cudaError_t free_now(const void* address, bool pinned, std::source_location caller = std::source_location::current()) {
    const auto release = [&] {
        forbid_strict_captures();
        if (address == nullptr) return;
        const auto memory = allocation_to_free(address, pinned);
        // For memory from a pool, CUDA leaves the waiting to the caller.
        if (memory->kind != memory_kind::pool) finish_queued_work();
        retire(*memory);
    };
    return runtime_call(release, call_kind::releasing, caller);
}

} // namespace

cudaError_t cudaMalloc(void** devPtr, size_t size) {
    return runtime_call([&] { allocate_now(devPtr, size, memory_kind::device); });
}

cudaError_t cudaMallocHost(void** ptr, size_t size) {
    return runtime_call([&] { allocate_now(ptr, size, memory_kind::pinned); });
}

cudaError_t cudaFree(void* devPtr) { return free_now(devPtr, false); }
cudaError_t cudaFreeHost(void* ptr) { return free_now(ptr, true); }

cudaError_t cudaMemPoolCreate(cudaMemPool_t* memPool, const cudaMemPoolProps* poolProps) {
    return runtime_call([&] {
        forbid_strict_captures();
        require(!settings.no_memory_pools, "the device has no memory pools", cudaErrorNotSupported);
        require(poolProps->allocType == cudaMemAllocationTypePinned &&
                    poolProps->location.type == cudaMemLocationTypeDevice,
                "the pool is not of pinned memory on a device");
        require_device(poolProps->location.id);
        handles<pool>::create(memPool, {poolProps->location.id});
    });
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t memPool) {
    return runtime_call([&] { handles<pool>::destroy(memPool); }, call_kind::releasing);
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t memPool, cudaMemPoolAttr attr, void* value) {
    return runtime_call([&] {
        handles<pool>::find(memPool);
        require(attr == cudaMemPoolAttrReleaseThreshold && value != nullptr, "the stand-in lacks this attribute");
    });
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t memPool, size_t /*minBytesToKeep*/) {
    return runtime_call([&] { handles<pool>::find(memPool); });
}

cudaError_t cudaMallocFromPoolAsync(void** ptr, size_t size, cudaMemPool_t memPool, cudaStream_t stream) {
    return runtime_call([&] {
        const int device = handles<pool>::find(memPool)->device;
        auto& queue = stream_of(stream);
        *ptr = nullptr;
        if (size == 0) return;
        const auto memory = std::make_shared<allocation>(size, memory_kind::pool);
        memory->device = device;
        // Whatever another stream writes there too early is lost.
        if (queue.capturing) {
            submit(queue, {[memory] { memory->scribble(); }});
            queue.capturing->recorded.unfreed.push_back(memory);
        } else {
            submit(queue, {[weak = std::weak_ptr(memory)] {
                       if (const auto kept = weak.lock()) kept->scribble();
                   }});
        }
        make_live(memory);
        *ptr = memory->data;
    });
}

cudaError_t cudaFreeAsync(void* devPtr, cudaStream_t hStream) {
    const auto release = [&] {
        auto& queue = stream_of(hStream);
        if (devPtr == nullptr) return;
        const auto memory = allocation_to_free(devPtr, false);
        if (queue.capturing) {
            const auto& unfreed = queue.capturing->recorded.unfreed;
            if (std::ranges::find(unfreed, memory) == unfreed.end())
                forbid_capture(queue, "freeing older memory during a capture", cudaErrorInvalidValue);
        }
        submit(queue, {[memory] { memory->scribble(); }});
        if (queue.capturing) std::erase(queue.capturing->recorded.unfreed, memory);
        retire(*memory);
    };
    return runtime_call(release, call_kind::releasing);
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* ptr) {
    return runtime_call([&] {
        const auto memory = allocation_at(ptr);
        *attributes = {};
        if (!memory) {
            attributes->type = cudaMemoryTypeUnregistered;
            attributes->device = cudaInvalidDeviceId;
            return;
        }
        const bool pinned = memory->kind == memory_kind::pinned;
        attributes->type = pinned ? cudaMemoryTypeHost : cudaMemoryTypeDevice;
        attributes->device = memory->device;
        attributes->devicePointer = const_cast<void*>(ptr);
        attributes->hostPointer = pinned ? attributes->devicePointer : nullptr;
    });
}
