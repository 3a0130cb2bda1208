#include "allocations.hpp"
#include "stream.hpp"

#include <cstring>

using namespace memlet::testing::emulation;

namespace {

struct rows_copy {
    std::byte* target;
    std::size_t target_pitch;
    const std::byte* source;
    std::size_t source_pitch;
    std::size_t width;
    std::size_t height;

    std::size_t extent(std::size_t pitch) const { return (height - 1) * pitch + width; }

    void operator()() const {
        for (std::size_t row = 0; row < height; ++row)
            std::memcpy(target + row * target_pitch, source + row * source_pitch, width);
    }

    bool overlaps_itself() const {
        for (std::size_t to = 0, from = 0; to < height && from < height;) {
            const std::byte* written = target + to * target_pitch;
            const std::byte* read = source + from * source_pitch;
            if (written < read + width && read < written + width) return true;
            ++(written < read ? to : from);
        }
        return false;
    }
};

rows_copy one_row(void* target, const void* source, std::size_t bytes) {
    return {static_cast<std::byte*>(target), bytes, static_cast<const std::byte*>(source), bytes, bytes, 1};
}

/// The same copy, from what its source holds now.
std::function<void()> from_snapshot(rows_copy copy) {
    const auto snapshot = std::make_shared_for_overwrite<std::byte[]>(copy.width * copy.height);
    rows_copy{snapshot.get(), copy.width, copy.source, copy.source_pitch, copy.width, copy.height}();
    copy.source = snapshot.get();
    copy.source_pitch = copy.width;
    return [copy, snapshot] { copy(); };
}

cudaMemcpyKind direction(bool from_device, bool to_device) {
    if (from_device) return to_device ? cudaMemcpyDeviceToDevice : cudaMemcpyDeviceToHost;
    return to_device ? cudaMemcpyHostToDevice : cudaMemcpyHostToHost;
}

void submit_copy(const rows_copy& copy, cudaMemcpyKind kind, stream& queue, bool synchronous) {
    if (copy.width == 0 || copy.height == 0) return;
    require(copy.target != nullptr && copy.source != nullptr, "a null pointer");
    const cudaMemcpyKind actual = direction(is_device_memory(copy.source), is_device_memory(copy.target));
    require(kind == actual || kind == cudaMemcpyDefault, "the kind of copy does not match the pointers");

    const auto source = allocation_at(copy.source);
    const auto target = allocation_at(copy.target);
    if (source) require_inside(*source, copy.source, copy.extent(copy.source_pitch));
    if (target) require_inside(*target, copy.target, copy.extent(copy.target_pitch));
    require(source != target || !copy.overlaps_itself(), "the source and the target overlap");
    if (!source || !target) forbid_capture(queue, "a copy of pageable memory during a capture");

    // Even cudaMemcpy may return before a copy to the device lands, unless it reads pinned memory.
    const bool pinned_end = source && actual != cudaMemcpyDeviceToDevice;
    const bool waits = !target || actual == cudaMemcpyHostToHost || (synchronous && pinned_end);
    if (waits || synchronous) forbid_strict_captures();

    work job{source ? copy : from_snapshot(copy)};
    if (source) job.operands.emplace_back(source);
    if (target) job.operands.emplace_back(target);
    if (synchronous && !waits && !source) wait_for(queue);
    submit(queue, std::move(job));
    const auto bytes = static_cast<std::int64_t>(copy.width * copy.height);
    if (actual == cudaMemcpyHostToDevice) counts.bytes_to_device += bytes;
    if (actual == cudaMemcpyDeviceToHost) counts.bytes_to_host += bytes;
    if (waits) wait_for(queue);
}

} // namespace

cudaError_t cudaMemcpy(void* dst, const void* src, size_t count, cudaMemcpyKind kind) {
    return runtime_call([&] { submit_copy(one_row(dst, src, count), kind, stream_of(nullptr), true); });
}

cudaError_t cudaMemcpyAsync(void* dst, const void* src, size_t count, cudaMemcpyKind kind, cudaStream_t stream) {
    return runtime_call([&] { submit_copy(one_row(dst, src, count), kind, stream_of(stream), false); });
}

cudaError_t cudaMemcpy2DAsync(void* dst, size_t dpitch, const void* src, size_t spitch, size_t width, size_t height,
                              cudaMemcpyKind kind, cudaStream_t stream) {
    return runtime_call([&] {
        require(width <= dpitch && width <= spitch, "a pitch is less than the width", cudaErrorInvalidPitchValue);
        require(dpitch <= settings.max_pitch && spitch <= settings.max_pitch, "a pitch is over the device's limit",
                cudaErrorInvalidPitchValue);
        submit_copy({static_cast<std::byte*>(dst), dpitch, static_cast<const std::byte*>(src), spitch, width, height},
                    kind, stream_of(stream), false);
    });
}

cudaError_t cudaMemsetAsync(void* devPtr, int value, size_t count, cudaStream_t stream) {
    return runtime_call([&] {
        auto& queue = stream_of(stream);
        if (count == 0) return;
        submit(queue, {[=] { std::memset(devPtr, value, count); }, {require_device_range(devPtr, count)}});
    });
}
