#pragma once

// A frame as device code has it. Nothing there can throw: an access whose subscript is bad is noted and left out.

#include <memlet/cuda/device/elements.hpp>
#include <memlet/cuda/device/failure.hpp>
#include <memlet/cuda/device/short_arithmetic.hpp>
#include <memlet/cuda/device/thread.hpp>
#include <memlet/plan/types.hpp>

#include <cstddef>
#include <cstdint>

namespace memlet::detail::cuda {

template <class Frame, bool MayFail> struct device_frame : Frame {
    static constexpr bool loads_for_itself = true, notes_failures = true, may_fail = MayFail;
    static constexpr bit_set read_only = 0;
    static constexpr bool has_short_indices = false;

    failure_record* failure;
    std::byte* scratch; // nodes make do with what there is
    std::int64_t scratch_bytes;
    bool scratch_is_busy;  // some thread may still use it, until the next barrier
    mutable bool strayed;  // in the subscript or the memlet at hand
    mutable bool is_quiet; // so it strays without noting why

    template <class Memlet> MEMLET_DEVICE typename Memlet::type load(const std::int64_t* point) const {
        const std::int64_t offset = Memlet::offset(*this, point);
        if (MayFail && strayed) return {};
        return static_cast<const typename Memlet::type*>(this->arrays[Memlet::array_type::id].data)[offset];
    }

    template <class Label> MEMLET_DEVICE void refuse(const plan::failed_check& found) const {
        constexpr plan::check_label label = Label::value;
        if (is_first_to_fail()) failure->label = label, failure->found = found, failure->names = this->names;
    }

    MEMLET_DEVICE void refuse_overflow() const {
        if (is_first_to_fail()) failure->is_overflow = true;
    }

    MEMLET_DEVICE bool has_any_failed() const { return thread::atomic_load(&failure->is_set) != 0; }

private:
    MEMLET_DEVICE bool is_first_to_fail() const {
        strayed = true;
        return !is_quiet && !has_any_failed() && thread::compare_and_swap(&failure->is_set, 0U, 1U) == 0;
    }
};

/// For a launch of which the host knows more: that nothing writes the arrays `ReadOnly`, or that `short_indices` fit.
template <class Frame, bit_set ReadOnly, bool HasShortIndices> struct assured_frame : Frame {
    static constexpr bit_set read_only = ReadOnly;
    static constexpr bool has_short_indices = HasShortIndices;
};

/// Of an instruction, in as few bits as the frame allows.
template <class Affine, class Frame>
MEMLET_DEVICE std::int64_t index_of(const Frame& frame, const std::int64_t* point) {
    if constexpr (Frame::has_short_indices && !Affine::needs_data)
        return short_value<Affine>::at(frame, point);
    else
        return Affine::at(frame, point);
}

template <class Array, class... Subscripts, class Frame>
MEMLET_DEVICE std::int64_t offset_of(plan::memlet<Array, Subscripts...> place, const Frame& frame,
                                     const std::int64_t* point) {
    if constexpr (Frame::has_short_indices && !Array::is_tile && !decltype(place)::needs_data) {
        [[maybe_unused]] int n = -1;
        int sum = 0;
        ((++n, sum += short_value<Subscripts>::at(frame, point) *
                      (n == Array::unit_axis ? 1 : static_cast<int>(frame.arrays[Array::id].strides[n]))),
         ...);
        return sum;
    } else {
        return place.offset(frame, point);
    }
}

/// With strides in bytes, each further row of a stencil costs one addition. Not for a tile, or subscripts from data.
template <class Array, class... Subscripts, class Frame>
MEMLET_DEVICE auto* address_by_bytes(plan::memlet<Array, Subscripts...> /*place*/, const Frame& frame,
                                     [[maybe_unused]] const std::int64_t* point) {
    using T = on_device<typename Array::type>;
    const auto& bound = frame.arrays[Array::id];
    [[maybe_unused]] int n = -1;
    auto* address = static_cast<std::byte*>(bound.data);
    ((++n, address += wrapping_multiply(Subscripts::at(frame, point),
                                        wrapping_multiply(n == Array::unit_axis ? 1 : bound.strides[n], sizeof(T)))),
     ...);
    return reinterpret_cast<T*>(address);
}

/// 0 if it depends on a bad subscript. It also serves the host, which must size launches as the device will see them.
template <class Affine, class Frame>
MEMLET_HOST_DEVICE MEMLET_INLINE std::int64_t value_of(const Frame& frame, const std::int64_t* point = nullptr) {
    if constexpr (Affine::needs_data && Frame::may_fail && plan::notes_failures<Frame>) {
        frame.strayed = false;
        const std::int64_t value = Affine::at(frame, point);
        return frame.strayed ? 0 : value;
    } else {
        return Affine::at(frame, point);
    }
}

/// Calls `use` with the address of a memlet's element, unless a subscript is bad.
template <class Memlet, class Frame, class Use>
MEMLET_DEVICE void with_element(const Frame& frame, const std::int64_t* point, const Use& use) {
    constexpr bool may_stray = Memlet::needs_data && Frame::may_fail;
    if constexpr (may_stray) frame.strayed = false;
    const std::int64_t offset = Memlet::offset(frame, point);
    if (!may_stray || !frame.strayed)
        use(static_cast<on_device<typename Memlet::type>*>(frame.arrays[Memlet::array_type::id].data) + offset);
}

} // namespace memlet::detail::cuda
