#pragma once

// Whether strided arrays share memory. Address ranges alone would refuse the top and bottom rows of one
// column-major matrix, so the question is put exactly: has a bounded linear equation a solution in integers?

#include <memlet/runtime/overlap_search.hpp>
#include <memlet/support/config.hpp>
#include <memlet/support/limits.hpp>

#include <cstdint>
#include <cstdlib>

namespace memlet::detail {

/// The memory that an array occupies. Its span in bytes must fit in 64 bits, as that of every view does.
struct footprint {
    const void* data;
    std::int64_t element_bytes;
    int rank;
    std::int64_t extents[max_rank];
    std::int64_t strides[max_rank]; ///< in elements
};

inline bool has_no_elements(const footprint& array) {
    for (int axis = 0; axis < array.rank; ++axis)
        if (array.extents[axis] == 0) return true;
    return false;
}

inline bool are_same_elements(const footprint& a, const footprint& b) {
    bool same = a.data == b.data && a.element_bytes == b.element_bytes && a.rank == b.rank;
    for (int axis = 0; axis < a.rank && same; ++axis)
        same = a.extents[axis] == b.extents[axis] && a.strides[axis] == b.strides[axis];
    return same;
}

/// The addresses of the lowest and the highest byte of an array that has elements.
struct byte_range {
    wide_int first;
    wide_int last;

    explicit byte_range(const footprint& array)
        : first(reinterpret_cast<std::uintptr_t>(array.data)), last(first + array.element_bytes - 1) {
        for (int axis = 0; axis < array.rank; ++axis) {
            const std::int64_t reach = (array.extents[axis] - 1) * array.strides[axis] * array.element_bytes;
            (reach < 0 ? first : last) += reach;
        }
    }
};

/// Adds a term for each axis that moves. Walking an axis backwards visits the same places, so signs are dropped.
MEMLET_COLD inline void add_axes(bounded_sum& sum, const footprint& array, std::int64_t unit) {
    for (int axis = 0; axis < array.rank; ++axis) {
        if (array.extents[axis] == 1) continue; // its stride may be anything
        const std::int64_t step = array.strides[axis] * unit;
        sum.add(static_cast<std::uint64_t>(step < 0 ? -step : step),
                static_cast<std::uint64_t>(array.extents[axis] - 1));
    }
}

/// How many bytes an array covers, from its lowest on, if addresses that lie `period` apart count as one.
inline std::int64_t width_within(std::int64_t period, const footprint& array) {
    std::int64_t width = array.element_bytes;
    for (int axis = 0; axis < array.rank; ++axis) {
        if (array.extents[axis] == 1) continue;
        const std::int64_t step = std::abs(array.strides[axis]) * array.element_bytes;
        if (step != period && (step < period || step % period != 0)) width += step * (array.extents[axis] - 1);
    }
    return width;
}

/// Whether each keeps to its own part of some period, as the members of an array of structs do. `b` starts `distance`
/// bytes after `a`.
inline bool take_turns(const footprint& a, const footprint& b, std::int64_t distance) {
    for (int axis = 0; axis < a.rank; ++axis) {
        if (a.extents[axis] == 1) continue;
        const std::int64_t period = std::abs(a.strides[axis]) * a.element_bytes;
        if (period == 0) continue;
        const std::int64_t start = distance < period ? distance : distance % period;
        if (width_within(period, a) <= start && width_within(period, b) <= period - start) return true;
    }
    return false;
}

/// Whether two arrays share a byte. `unknown` only after `overlap_search::budget` steps.
MEMLET_COLD inline overlap overlap_between(const footprint& a, const footprint& b) {
    if (has_no_elements(a) || has_no_elements(b)) return overlap::none;
    const byte_range in_a(a);
    const byte_range in_b(b);
    if (in_a.last < in_b.first || in_b.last < in_a.first) return overlap::none;
    const auto distance = static_cast<std::int64_t>(in_b.first - in_a.first);
    if (distance >= 0 ? take_turns(a, b, distance) : take_turns(b, a, -distance)) return overlap::none;

    // A walk up from the first byte of `a` meets a walk down from the last byte of `b`.
    bounded_sum walks;
    walks.add(1, static_cast<std::uint64_t>(a.element_bytes + b.element_bytes - 2));
    add_axes(walks, a, a.element_bytes);
    add_axes(walks, b, b.element_bytes);
    return overlap_search{}.solve(walks.merged(), static_cast<std::uint64_t>(in_b.last - in_a.first));
}

/// Whether two different positions of one array are the same element. `unknown` as above.
MEMLET_COLD inline overlap overlap_within(const footprint& array) {
    if (has_no_elements(array)) return overlap::none;
    std::int64_t inner_reach = 0;
    bool is_nested = true;
    for (int axis = array.rank; axis-- > 0;) {
        if (array.extents[axis] == 1) continue;
        if (array.strides[axis] == 0) return overlap::some;
        is_nested = is_nested && std::abs(array.strides[axis]) > inner_reach;
        inner_reach += std::abs(array.strides[axis]) * (array.extents[axis] - 1);
    }
    if (is_nested) return overlap::none;

    bounded_sum axes;
    add_axes(axes, array, 1);

    // Take each axis as the one of longest stride on which the positions differ: by 1 or more there, and by anything
    // from -bound to bound on the shorter ones. Shifting those ranges to start at 0 gives the equation.
    overlap_search search;
    bounded_sum shorter;
    std::uint64_t shorter_reach = 0;
    for (const auto& [stride, bound] : axes.terms()) {
        if (stride <= shorter_reach) {
            bounded_sum differences = shorter;
            differences.add(stride, bound - 1);
            const overlap found = search.solve(differences.merged(), shorter_reach - stride);
            if (found != overlap::none) return found;
        }
        shorter.add(stride, 2 * bound);
        shorter_reach += stride * bound;
    }
    return overlap::none;
}

} // namespace memlet::detail
