#pragma once

// Arguments that the device cannot use where they lie: those on the host, and those that overlap a written one.

#include <memlet/cuda/device/copy.hpp>
#include <memlet/runtime/aliasing.hpp>
#include <memlet/runtime/padded_arguments.hpp>
#include <memlet/runtime/touched_ranges.hpp>

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <string>
#include <vector>

namespace memlet::detail::cuda {

enum class residence : std::uint8_t { device, pinned, pageable };

inline residence residence_of(const void* address, const device& gpu) {
    cudaPointerAttributes found{};
    require(cudaPointerGetAttributes(&found, address), "find where an array lies");
    if (found.type == cudaMemoryTypeDevice && found.device != gpu.ordinal)
        throw error("an array is on CUDA device " + std::to_string(found.device) + ", but the current one is " +
                    std::to_string(gpu.ordinal));
    return found.type == cudaMemoryTypeUnregistered ? residence::pageable
           : found.type == cudaMemoryTypeHost       ? residence::pinned
                                                    : residence::device;
}

inline void copy_bytes(cudaStream_t stream, void* to, const void* from, std::size_t bytes) {
    const beside_captures relaxed;
    device& gpu = device::current();
    // Both are looked up, since either could be on another device.
    const residence target = residence_of(to, gpu), source = residence_of(from, gpu);
    const bool must_wait = target == residence::pageable || source == residence::pageable;
    require(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "copy an array");
    if (must_wait)
        wait_for_stream(stream);
    else if (is_capturing(stream))
        gpu.has_captured_copies = true;
    else
        gpu.streams.mark(stream);
}

/// A box of an array, packed into a buffer with its axes in the same order and direction. One that repeats still does.
class packed_box {
public:
    packed_box(context& call, int id, const footprint& array, int unit_axis, const runtime::touched_box& box)
        : array_(array) {
        int order[max_rank];
        std::iota(order, order + array.rank, 0);
        std::ranges::partial_sort(order, order + array.rank, order + array.rank, {}, // with `sort`, GCC warns falsely
                                  [&](int axis) { return axis == unit_axis ? -1 : std::abs(array.strides[axis]); });
        checked_arithmetic arithmetic;
        std::int64_t size = 1;
        std::int64_t lowest = 0;
        for (const int axis : std::span(order, static_cast<std::size_t>(array.rank))) {
            if (axis == unit_axis) array_.strides[axis] = 1;
            if (array_.strides[axis] == 0) continue;
            strides_[axis] = array_.strides[axis] < 0 ? -size : size;
            lowest = arithmetic.add(
                lowest, arithmetic.multiply(strides_[axis], strides_[axis] < 0 ? box.end[axis] - 1 : box.begin[axis]));
            size = arithmetic.multiply(size, box.end[axis] - box.begin[axis]);
        }
        const std::int64_t bytes = arithmetic.multiply(size, array.element_bytes);
        if (arithmetic.overflowed) plan::refuse_overflow();
        origin_ = reinterpret_cast<std::uintptr_t>(call.room(use::copy_of_argument, bytes, id)) -
                  static_cast<std::uintptr_t>(lowest * array.element_bytes);
    }

    /// A box within it. Its axes go from the array to the buffer.
    struct part {
        std::byte* in_array;
        std::byte* in_buffer;
        copied_axes axes;
    };

    part part_for(const runtime::touched_box& box) const {
        std::int64_t from = 0;
        std::int64_t to = 0;
        copied_axes axes;
        for (int axis = 0; axis < array_.rank; ++axis) {
            from += box.begin[axis] * array_.strides[axis], to += box.begin[axis] * strides_[axis];
            if (strides_[axis] != 0) axes.push({box.end[axis] - box.begin[axis], array_.strides[axis], strides_[axis]});
        }
        return {static_cast<std::byte*>(const_cast<void*>(array_.data)) + (from * array_.element_bytes), at(to), axes};
    }

    template <class Bound> void bind(Bound& bound) const {
        bound.data = at(0);
        std::copy_n(strides_, array_.rank, bound.strides);
    }

    std::int64_t element_bytes() const { return array_.element_bytes; }

private:
    std::byte* at(std::int64_t offset) const {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): subscript 0 may lie outside the buffer
        return reinterpret_cast<std::byte*>(origin_ + static_cast<std::uintptr_t>(offset * array_.element_bytes));
    }

    footprint array_;
    std::int64_t strides_[max_rank] = {};
    std::uintptr_t origin_ = 0;
};

inline runtime::touched_box all_of(const footprint& array) {
    runtime::touched_box box{};
    box.is_empty = has_no_elements(array);
    std::copy_n(array.extents, array.rank, box.end);
    return box;
}

/// Brings the arguments of one run to the device, and takes back what it has written to those from the host.
class staged_arguments {
public:
    template <class... Arguments, class... Hazards, class Frame>
    staged_arguments(plan::types<Arguments...> arguments, plan::types<Hazards...> hazards, Frame& frame)
        : call_(*frame.call) {
        [[maybe_unused]] residence places[std::extent_v<decltype(frame.arrays)>] = {};
        ((places[Arguments::id] = place_of(runtime::footprint_of<Arguments>(frame))), ...);
        (stand_in_if_empty<Arguments>(frame), ...);
        if (runtime::may_overlap(arguments, hazards, frame)) {
            runtime::resolve_overlap(arguments, plan::types<>{}, frame, nullptr, frame.names);
            [[maybe_unused]] const bool done[] = {true, (copy_if_it_shows(Hazards{}, frame, places), true)...};
        }
        [[maybe_unused]] const auto is_in = [&](int id, residence place) { return places[id] == place; };
        if ((is_in(Arguments::id, residence::device) && ...)) return;
        std::vector<const std::int64_t*> extents;
        for (const auto& bound : frame.arrays) extents.push_back(bound.extents);
        const std::vector<runtime::touched_argument> touched =
            runtime::touched_ranges(call_.graph_of_plan(), frame.symbols, extents);
        [[maybe_unused]] const auto was_copied = [&](int id) { return touched[id].is_fixed && !call_.needs_setup; };
        if (((is_in(Arguments::id, residence::pageable) && !was_copied(Arguments::id)) || ...)) {
            call_.refuse_capture("an argument is in host memory that is not pinned");
            must_wait_ = true;
        }
        ((places[Arguments::id] == residence::device ? void() : copy_in<Arguments>(frame, touched[Arguments::id])),
         ...);
    }

    void copy_out() const {
        if (call_.only_prepares) return;
        for (const written_part& written : written_) {
            packed_box::part part = written.part;
            for (copied_axis& axis : part.axes) std::swap(axis.from, axis.to);
            transfer(call_.gpu, call_.stream, part.in_buffer, part.in_array, part.axes, written.element_bytes);
        }
        if (must_wait_) call_.wait();
    }

private:
    struct written_part {
        packed_box::part part;
        std::int64_t element_bytes;
    };

    residence place_of(const footprint& array) const {
        return has_no_elements(array) ? residence::device : residence_of(array.data, call_.gpu);
    }

    template <class Argument, class Frame> void stand_in_if_empty(Frame& frame) {
        if (const std::int64_t bytes = runtime::bytes_to_stand_in<Argument>(frame); bytes > 0)
            frame.arrays[Argument::id].data = call_.room(use::copy_of_argument, bytes, Argument::id);
    }

    /// One from the host is copied before anything is written in any case.
    template <class Written, class Read, bool SafeInPlace, class Frame>
    void copy_if_it_shows(plan::hazard<Written, Read, SafeInPlace> hazard, Frame& frame, const residence* places) {
        using T = typename Read::type;
        const footprint array = runtime::footprint_of<Read>(frame);
        if (places[Read::id] != residence::device || !runtime::may_show(hazard, frame) ||
            overlap_between(runtime::footprint_of<Written>(frame), array) == overlap::none)
            return;
        const packed_box copy(call_, Read::id, array, Read::unit_axis, all_of(array));
        const packed_box::part all = copy.part_for(all_of(array));
        // The setup may read it.
        call_.in_earnest([&] {
            copy_on_device(call_, reinterpret_cast<const T*>(all.in_array), reinterpret_cast<T*>(all.in_buffer),
                           all.axes);
        });
        copy.bind(frame.arrays[Read::id]);
    }

    template <class Argument, class Frame> void copy_in(Frame& frame, const runtime::touched_argument& touched) {
        if (touched.all.is_empty) return;
        const packed_box copy(call_, Argument::id, runtime::footprint_of<Argument>(frame), Argument::unit_axis,
                              touched.all);
        copy.bind(frame.arrays[Argument::id]);
        if (!touched.written.is_empty) written_.push_back({copy.part_for(touched.written), copy.element_bytes()});
        if (!touched.needs_old_values || (touched.is_fixed ? !call_.needs_setup : call_.only_prepares)) return;
        const packed_box::part all = copy.part_for(touched.all);
        transfer(call_.gpu, call_.stream, all.in_array, all.in_buffer, all.axes, copy.element_bytes());
    }

    context& call_;
    std::vector<written_part> written_;
    bool must_wait_ = false;
};

} // namespace memlet::detail::cuda
