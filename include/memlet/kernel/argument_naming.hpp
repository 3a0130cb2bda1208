#pragma once

// The names of a kernel's arguments and of their members, as a constant for its messages.

#include <memlet/kernel/schedule.hpp>
#include <memlet/lang/trace.hpp>
#include <memlet/plan/affine_types.hpp>
#include <memlet/support/naming.hpp>

#include <type_traits>

namespace memlet::detail {

template <class Parameters, class Names> struct naming_of;

template <class... Parameters, name_literal... Names>
struct naming_of<tuple_parameter<Parameters...>, argument_names_option<Names...>> {
    static constexpr const char* names[sizeof...(Names) + 1] = {Names.letters..., nullptr};
    static constexpr naming value{"argument", sizeof...(Parameters), sizeof...(Names),
                                  tuple_parameter<Parameters...>::outlines, names};
};

/// The last `ml::argument_names` of a schedule.
template <class Schedule, class Found = argument_names_option<>> struct last_names : std::type_identity<Found> {};
template <class First, class... Rest, class Found>
struct last_names<plan::types<First, Rest...>, Found> : last_names<plan::types<Rest...>, Found> {};
template <name_literal... Names, class... Rest, class Found>
struct last_names<plan::types<argument_names_option<Names...>, Rest...>, Found>
    : last_names<plan::types<Rest...>, argument_names_option<Names...>> {};

template <class Source, class Schedule>
inline constexpr const naming* naming_for =
    &naming_of<typename Source::parameters, typename last_names<Schedule>::type>::value;

} // namespace memlet::detail
