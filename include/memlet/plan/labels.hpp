#pragma once

// What the message of a failed check names, as template arguments.

#include <memlet/graph/fault.hpp>

namespace memlet::detail::plan {

/// How a message names an axis: the argument, its member if it is a tuple, and so on; argument 0 is none.
struct axis_label {
    static constexpr int of_conv = -1; // for an argument: its result

    int argument = 0, member = 0, axis = 0;
    bool whole = true;
};

struct check_label {
    fault_kind failure = fault_kind::none;
    int line = 0;
    axis_label first, second;
    bool may_broadcast = false;
};

// The same as types. GCC and nvcc mangle a struct in a template argument differently, so the kernels that the host
// launches could not be looked up in the device code.

template <int Argument, int Member, int Axis, bool Whole> struct axis_label_constant {
    static constexpr axis_label value{Argument, Member, Axis, Whole};
};

template <fault_kind Failure, int Line, class First, class Second, bool MayBroadcast> struct check_label_constant {
    static constexpr check_label value{Failure, Line, First::value, Second::value, MayBroadcast};
};

} // namespace memlet::detail::plan
