#pragma once

// What must hold of a call's arguments: extents that agree, subscripts in bounds, and arrays that do not overlap.

#include <memlet/graph/diagnostic.hpp>
#include <memlet/symbolic/affine.hpp>
#include <memlet/symbolic/ranges.hpp>

namespace memlet::detail {

inline constexpr int result_of_conv = -2;

/// Where an extent came from, for messages: an argument, `result_of_conv` or `none`.
struct axis_origin {
    int array = none;
    int axis = 0;
    bool whole = true; // false for a slice

    constexpr bool operator==(const axis_origin&) const = default;
};

/// What the message of a failed check names.
struct check_site {
    diagnostic_kind failure = diagnostic_kind::out_of_bounds;
    int line = 0;
    axis_origin first{}, second{};
    bool may_broadcast = false;

    constexpr bool operator==(const check_site&) const = default;
};

/// Before anything runs, low <= value < high must hold at every point of `counts`.
struct check {
    diagnostic_kind failure = diagnostic_kind::out_of_bounds;
    int line = 0;
    loop_counts counts{};
    affine value{}, low{}, high{1};
    axis_origin origins[2]{};
    affine extents[2]{};
    bool may_broadcast = false; // the extents met in a whole-array expression
    affine margin{-1};          // where this is not negative, the check is known to hold

    constexpr check_site site() const { return {failure, line, origins[0], origins[1], may_broadcast}; }
    constexpr bool operator==(const check&) const = default;
};

template <class Visitor> constexpr void for_each_affine(check& condition, const Visitor& visitor) {
    for (affine& count : condition.counts) visitor(count);
    visitor(condition.value), visitor(condition.low), visitor(condition.high);
    visitor(condition.extents[0]), visitor(condition.extents[1]), visitor(condition.margin);
}

/// An argument that is only read, and that must be copied at the call if it overlaps a written one.
struct alias_hazard {
    int written = none;
    int read = none;
    bool safe_in_place = false; // unless the two are the very same elements

    constexpr bool operator==(const alias_hazard&) const = default;
};

} // namespace memlet::detail
