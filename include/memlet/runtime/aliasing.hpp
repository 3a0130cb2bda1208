#pragma once

// Overlapping arguments: written ones are refused, and one that is only read is copied where the overlap would show.

#include <memlet/data/storage.hpp>
#include <memlet/plan/messages.hpp>
#include <memlet/plan/types.hpp>
#include <memlet/runtime/overlap.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace memlet::detail::runtime {

// First the quick tests, which every call makes. They may cry wolf.

struct address_range {
    std::uintptr_t first, past;
};

template <class Array, class Frame> MEMLET_INLINE address_range range_of(const Frame& frame) {
    const auto& bound = frame.arrays[Array::id];
    std::int64_t below = 0;
    std::int64_t above = 1;
    for (int axis = 0; axis < Array::rank; ++axis) {
        const std::int64_t reach =
            wrapping_multiply(bound.extents[axis] - 1, axis == Array::unit_axis ? 1 : bound.strides[axis]);
        const bool runs_down = axis != Array::unit_axis && reach < 0;
        below = wrapping_add(below, runs_down ? reach : 0);
        above = wrapping_add(above, runs_down ? 0 : reach);
    }
    const auto start = reinterpret_cast<std::uintptr_t>(bound.data);
    constexpr std::uintptr_t size = sizeof(typename Array::type);
    return {start + (static_cast<std::uintptr_t>(below) * size), start + (static_cast<std::uintptr_t>(above) * size)};
}

template <class A, class B, class Frame> MEMLET_INLINE bool ranges_meet(const Frame& frame) {
    const address_range a = range_of<A>(frame);
    const address_range b = range_of<B>(frame);
    // One comparison: b starts less than its own length before a, and before a ends.
    return (b.past - a.first) - 1 < (a.past - a.first) + (b.past - b.first) - 1;
}

template <class A, class B, class Frame> MEMLET_INLINE bool are_same_elements(const Frame& frame) {
    bool same = A::rank == B::rank && sizeof(typename A::type) == sizeof(typename B::type) &&
                frame.arrays[A::id].data == frame.arrays[B::id].data;
    for (int axis = 0; axis < A::rank && same; ++axis)
        same = frame.arrays[A::id].strides[axis] == frame.arrays[B::id].strides[axis] &&
               frame.arrays[A::id].extents[axis] == frame.arrays[B::id].extents[axis];
    return same;
}

/// Whether each axis steps over all those inside it, as in any row- or column-major block.
template <class Array, class Frame> MEMLET_INLINE bool is_nested(const Frame& frame) {
    const auto& bound = frame.arrays[Array::id];
    std::int64_t inside = 1;
    for (int n = 0; n < Array::rank; ++n) {
        const int axis = Array::unit_axis == 0 ? n : Array::rank - 1 - n;
        if (bound.strides[axis] < inside) return false;
        inside = wrapping_multiply(bound.strides[axis], bound.extents[axis]);
    }
    return true;
}

template <class Written, class Read, bool SafeInPlace, class Frame>
MEMLET_INLINE bool may_show(plan::hazard<Written, Read, SafeInPlace>, const Frame& frame) {
    return ranges_meet<Written, Read>(frame) && !(SafeInPlace && are_same_elements<Written, Read>(frame));
}

template <class A, class... Arguments, class Frame>
MEMLET_INLINE bool writes_may_collide([[maybe_unused]] const Frame& frame) {
    if constexpr (A::written)
        return !is_nested<A>(frame) ||
               ((Arguments::written && Arguments::id < A::id && ranges_meet<A, Arguments>(frame)) || ...);
    else
        return false;
}

template <class... Arguments, class... Hazards, class Frame>
MEMLET_INLINE bool may_overlap(plan::types<Arguments...>, plan::types<Hazards...>,
                               [[maybe_unused]] const Frame& frame) {
    bool found = (writes_may_collide<Arguments, Arguments...>(frame) || ...);
    [[maybe_unused]] const bool done[] = {true, (found = found || may_show(Hazards{}, frame))...};
    return found;
}

// Then the exact ones, which are cold so that each file that calls a kernel spends little on optimising them.

/// Arrays of structs come here in every call. In cold code, filling or copying a block takes longer than all the rest.
template <int Rank>
MEMLET_COLD footprint footprint_of(const plan::bound_array<Rank>& bound, std::int64_t element_bytes, int rank) {
    footprint result;
    result.data = bound.data, result.element_bytes = element_bytes, result.rank = rank;
    for (int axis = 0; axis < Rank; ++axis)
        if (axis < rank) result.extents[axis] = bound.extents[axis], result.strides[axis] = bound.strides[axis];
    return result;
}

template <class Array, class Frame> MEMLET_INLINE footprint footprint_of(const Frame& frame) {
    return footprint_of(frame.arrays[Array::id], sizeof(typename Array::type), Array::rank);
}

struct labelled_footprint {
    footprint memory;
    plan::axis_label label;
    bool written;
};

MEMLET_COLD inline void refuse_colliding_writes(const labelled_footprint* arrays, int count, const naming* names) {
    for (int a = 0; a < count; ++a) {
        for (int b = a; b < count && arrays[a].written; ++b) {
            if (!arrays[b].written) continue;
            const overlap found =
                a == b ? overlap_within(arrays[a].memory) : overlap_between(arrays[a].memory, arrays[b].memory);
            if (found == overlap::none) continue;
            sentence cause = plan::name_of_array(arrays[a].label, names);
            cause << " is written, but "
                  << (found == overlap::some ? "" : "has strides too tangled to rule out that it ") << "overlaps ";
            if (a == b) throw error(cause << "itself");
            throw error(cause << plan::name_of_array(arrays[b].label, names) << ", which is written too");
        }
    }
}

MEMLET_COLD inline void copy_elements(const footprint& from, const std::byte* source, std::byte* target,
                                      const std::int64_t* strides, const int* order, int depth) {
    if (depth < 0) {
        std::memcpy(target, source, static_cast<std::size_t>(from.element_bytes));
        return;
    }
    const int axis = order[depth];
    const std::int64_t count = strides[axis] == 0 ? 1 : from.extents[axis];
    if (depth == 0 && from.strides[axis] == 1) {
        std::memcpy(target, source, static_cast<std::size_t>(count * from.element_bytes));
        return;
    }
    for (std::int64_t n = 0; n < count; ++n)
        copy_elements(from, source + (n * from.strides[axis] * from.element_bytes),
                      target + (n * strides[axis] * from.element_bytes), strides, order, depth - 1);
}

/// Packs an array that has elements into new memory, in the same layout; a repeated axis stays repeated. Sets
/// `strides`.
MEMLET_COLD inline heap_storage<std::byte> packed_copy(const footprint& from, int unit_axis, std::int64_t* strides) {
    int order[max_rank] = {}; // innermost first
    std::int64_t size = 1;
    for (int n = 0; n < from.rank; ++n) {
        const int axis = unit_axis == 0 ? n : from.rank - 1 - n;
        order[n] = axis;
        strides[axis] = from.strides[axis] == 0 && axis != unit_axis ? 0 : size;
        size *= strides[axis] == 0 ? 1 : from.extents[axis];
    }
    heap_storage<std::byte> copy(size * from.element_bytes);
    copy_elements(from, static_cast<const std::byte*>(from.data), copy.get(), strides, order, from.rank - 1);
    return copy;
}

template <int Rank>
MEMLET_COLD void copy_if_they_meet(const footprint& written, const footprint& read, bool is_safe_in_place,
                                   int unit_axis, plan::bound_array<Rank>& bound, heap_storage<std::byte>& copy) {
    if ((is_safe_in_place && are_same_elements(written, read)) || overlap_between(written, read) == overlap::none)
        return;
    copy = packed_copy(read, unit_axis, bound.strides);
    bound.data = copy.get();
}

template <class Written, class Read, bool SafeInPlace, class Frame>
MEMLET_INLINE void copy_if_it_shows(plan::hazard<Written, Read, SafeInPlace>, Frame& frame,
                                    heap_storage<std::byte>* copies) {
    copy_if_they_meet(footprint_of<Written>(frame), footprint_of<Read>(frame), SafeInPlace, Read::unit_axis,
                      frame.arrays[Read::id], copies[Read::id]);
}

/// Throws if written arguments overlap, and points the frame at copies, which it keeps in `copies` by array id.
template <class... Arguments, class... Hazards, class Frame>
MEMLET_COLD void resolve_overlap(plan::types<Arguments...>, plan::types<Hazards...>, Frame& frame,
                                 [[maybe_unused]] heap_storage<std::byte>* copies, const naming* names) {
    const labelled_footprint arrays[] = {{footprint_of<Arguments>(frame), Arguments::label, Arguments::written}..., {}};
    refuse_colliding_writes(arrays, sizeof...(Arguments), names);
    [[maybe_unused]] const bool done[] = {true, (copy_if_it_shows(Hazards{}, frame, copies), true)...};
}

} // namespace memlet::detail::runtime
