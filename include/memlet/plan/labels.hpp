#pragma once

// What the message of a failed check names, as template arguments.

#include <memlet/graph/graph.hpp>

namespace memlet::detail::plan {

/// How a message names an axis: the argument, its leaf if it is a tuple or struct, and so on; argument 0 is none.
struct axis_label {
    static constexpr int of_conv = -1; // for an argument: its result

    int argument = 0, member = 0, axis = 0;
    bool whole = true;
};

struct check_label {
    diagnostic_kind failure = diagnostic_kind::none;
    int line = 0;
    axis_label first, second;
    bool may_broadcast = false;
};

template <class Arrays> constexpr axis_label label_of(const Arrays& arrays, const axis_origin& origin) {
    if (origin.array == none) return {};
    if (origin.array == result_of_conv) return {axis_label::of_conv, 0, origin.axis, origin.whole};
    return {arrays[origin.array].number, arrays[origin.array].member, origin.axis, origin.whole};
}

template <class Arrays> constexpr check_label label_of(const Arrays& arrays, const check_site& site) {
    return {site.failure, site.line, label_of(arrays, site.first), label_of(arrays, site.second), site.may_broadcast};
}

// The same as types. GCC and nvcc mangle a struct in a template argument differently, so the kernels that the host
// launches could not be looked up in the device code.

template <int Argument, int Member, int Axis, bool Whole> struct axis_label_constant {
    static constexpr axis_label value{Argument, Member, Axis, Whole};
};

template <diagnostic_kind Failure, int Line, class First, class Second, bool MayBroadcast> struct check_label_constant {
    static constexpr check_label value{Failure, Line, First::value, Second::value, MayBroadcast};
};

} // namespace memlet::detail::plan
