#pragma once

// Sorting, selection and searching along the last axis or the one named. NaN is larger than every number, as in NumPy.
// In a kernel each function gives values; outside one it runs at once, and gives tensors.

#include <memlet/memlet.hpp>

#include <memlet/support/hide_macros.inc>

#include <memlet/numerical/sort.hpp>

namespace memlet::inline MEMLET_ISA {

struct search_options {
    bool right = false; // a value goes after its equals, rather than before them
};

template <int Axis, detail::operand X>
constexpr auto sort(detail::axis_choice<false, Axis> /*along*/, const X& x,
                    detail::source_line line = detail::source_line::of_caller()) {
    using namespace detail::numerical;
    return call_function<sorted_values<Axis>, 1, check_ordered<X, 6, Axis>()>(line, x);
}

template <detail::operand X>
constexpr auto sort(const X& x, detail::source_line line = detail::source_line::of_caller()) {
    return memlet::sort(axis<-1>, x, line);
}

/// The positions that sort `x`. Equal values keep their order.
template <int Axis, detail::operand X>
constexpr auto argsort(detail::axis_choice<false, Axis> /*along*/, const X& x,
                       detail::source_line line = detail::source_line::of_caller()) {
    using namespace detail::numerical;
    return call_function<sorted_positions<Axis>, 1, check_ordered<X, 6, Axis>()>(line, x);
}

template <detail::operand X>
constexpr auto argsort(const X& x, detail::source_line line = detail::source_line::of_caller()) {
    return argsort(axis<-1>, x, line);
}

/// The `count` largest values in descending order, and their positions. Of equal ones, the earlier comes first.
template <int Axis, detail::operand X, detail::operand Count>
constexpr auto top_k(detail::axis_choice<false, Axis> /*along*/, const X& x, const Count& count,
                     detail::source_line line = detail::source_line::of_caller()) {
    using namespace detail::numerical;
    constexpr auto diagnosed =
        first_of(check_ordered<X, 4, Axis>(), detail::check_integers<detail::value_type_of<const Count&>::traits>());
    return call_function<largest_values<Axis>, 2, diagnosed>(line, x, count);
}

template <detail::operand X, detail::operand Count>
constexpr auto top_k(const X& x, const Count& count, detail::source_line line = detail::source_line::of_caller()) {
    return top_k(axis<-1>, x, count, line);
}

/// Where each value would go. `sorted` is a vector, or has one line for each line of the values.
template <int Axis, detail::operand Sorted, detail::operand Values>
constexpr auto searchsorted(detail::axis_choice<false, Axis> /*along*/, const Sorted& sorted, const Values& values,
                            search_options options = {}, detail::source_line line = detail::source_line::of_caller()) {
    using namespace detail::numerical;
    return call_function<searched<Axis>, 1, check_search<Sorted, Values, Axis>()>(line, sorted, values,
                                                                                  int{options.right});
}

template <detail::operand Sorted, detail::operand Values>
constexpr auto searchsorted(const Sorted& sorted, const Values& values, search_options options = {},
                            detail::source_line line = detail::source_line::of_caller()) {
    return searchsorted(axis<-1>, sorted, values, options, line);
}

} // namespace memlet::inline MEMLET_ISA

#define MEMLET_INCLUDES_SORT
#include <memlet/numerical/pairings.inc>

#include <memlet/support/restore_macros.inc>
