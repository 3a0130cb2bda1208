#pragma once

// From the arguments of a kernel's call to the parameters that it is traced with, and from its results to the caller.

#include <memlet/data/device_array.hpp>
#include <memlet/kernel/argument_naming.hpp>
#include <memlet/kernel/call.hpp>
#include <memlet/kernel/callable_argument.hpp>
#include <memlet/kernel/schedule.hpp>
#include <memlet/lang/trace.hpp>

#include <concepts>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

namespace memlet::detail {

/// What `ml::fixed` returns.
template <class X> struct fixed_argument {
    X held;
};

template <class X> inline constexpr bool is_fixed = false;
template <class X> inline constexpr bool is_fixed<fixed_argument<X>> = true;

/// How a prepared kernel refers to a variable of the caller's.
template <class X> struct named_argument {
    X* address;
};

template <class X> inline constexpr bool is_named = false;
template <class X> inline constexpr bool is_named<named_argument<X>> = true;

/// The `Views` of the members of an array of structs, which has `Rank` axes.
template <std::size_t Rank, class Views> struct views_of_structs : Views {};

template <class Normalised, class Members> struct parameter_with : std::type_identity<Members> {};
template <std::size_t Rank, class Views, class Members>
struct parameter_with<views_of_structs<Rank, Views>, Members>
    : std::type_identity<structs_parameter<static_cast<int>(Rank), Members>> {};

template <class X> MEMLET_INLINE auto as_views_of_structs(X& x) {
    return views_of_structs<decltype(view_of_structs(x))::rank, decltype(member_views(x))>{member_views(x)};
}

/// Its members are arguments in their turn.
template <class X>
concept compound_argument = !plain_number<X> && !array_like<X> && !struct_array<X> && has_members<X>;

template <class X> constexpr bool is_argument() {
    using plain = std::remove_cvref_t<X>;
    if constexpr (plain_number<X> || is_integral_constant<plain> || array_like<X>)
        return true;
    else if constexpr (is_fixed<plain>)
        return is_argument<decltype(plain::held)>();
    else if constexpr (is_named<plain>)
        return is_argument<decltype(*plain{}.address)>();
    else if constexpr (struct_array<X>)
        return has_whole_strides<struct_in<plain>, sizeof(struct_in<plain>)>();
    else if constexpr (compound_argument<X>)
        return
            []<class... Members>(member_list<Members...>) { return (is_argument<Members>() && ...); }(members_of<X>{});
    else if constexpr (lazy_eigen_expression<plain> || device_array<X> || is_callable_argument<plain>)
        return true;
    else
        return callable<X>;
}

template <class... Items> constexpr std::size_t first_refused(member_list<Items...> /*items*/) {
    std::size_t position = 0;
    static_cast<void>(((is_argument<Items>() && ++position != 0) && ...));
    return position;
}

template <std::size_t N, class... Items>
auto item_at(member_list<Items...> /*items*/) -> std::tuple_element<N, std::tuple<Items...>>;

/// Stops the build at the first type in `X` that is no argument.
template <class X, class... Where> constexpr auto refuse_argument() {
    using plain = std::remove_cvref_t<X>;
    if constexpr (is_fixed<plain>) {
        refuse_argument<decltype(plain::held), Where...>();
    } else if constexpr (is_named<plain>) {
        refuse_argument<decltype(*plain{}.address), Where...>();
    } else if constexpr (compound_argument<X> && (struct_like<X> || !has_items<plain> ||
                                                  struct_like<std::remove_cv_t<typename nesting<plain>::leaf>>)) {
        constexpr std::size_t first = first_refused(members_of<X>{});
        refuse_argument<typename decltype(item_at<first>(members_of<X>{}))::type,
                        decltype(place_of_member<plain, first>()), Where...>();
    } else {
        refuse_type<plain, Where...>();
    }
}

/// `Callee` tells one case from another, since a compiler reports each instantiation once.
template <class Callee, class... Arguments> constexpr auto refuse_arguments() {
    using all = member_list<std::remove_cvref_t<Arguments>...>;
    constexpr std::size_t first = first_refused(all{});
    refuse_argument<typename decltype(item_at<first>(all{}))::type, in_argument<int{first} + 1>, Callee>();
}

template <class X> constexpr bool holds_device_array() {
    using plain = std::remove_cvref_t<X>;
    if constexpr (is_fixed<plain>)
        return holds_device_array<decltype(plain::held)>();
    else if constexpr (is_named<plain>)
        return holds_device_array<decltype(*plain{}.address)>();
    else if constexpr (compound_argument<X>)
        return []<class... Members>(member_list<Members...>) {
            return (holds_device_array<Members>() || ...);
        }(members_of<X>{});
    else
        return device_array<X>;
}

template <class Schedule> inline constexpr bool is_for_device = false;
template <class... Options> inline constexpr bool is_for_device<plan::types<device_option, Options...>> = true;

/// An argument as a weak number, a view, an evaluated Eigen expression, the address of a callable, or a tuple or mirror
/// of those.
template <class X> MEMLET_INLINE auto normalised(X&& x) {
    if constexpr (plain_number<X>) {
        return ops::convert<weak_type<std::remove_cvref_t<X>>>(x);
    } else if constexpr (is_fixed<std::remove_cvref_t<X>>) {
        return fixed_argument<decltype(normalised(std::as_const(x.held)))>{normalised(std::as_const(x.held))};
    } else if constexpr (is_named<std::remove_cvref_t<X>>) {
        return normalised(*x.address);
    } else if constexpr (is_integral_constant<std::remove_cvref_t<X>> || is_callable_argument<std::remove_cvref_t<X>>) {
        return x;
    } else if constexpr (array_like<X>) {
        // Writing to a temporary container would be lost, so it counts as const.
        if constexpr (owns_elements<std::remove_cvref_t<X>> && !std::is_lvalue_reference_v<X>)
            return as_view(std::as_const(x));
        else
            return as_view(x);
    } else if constexpr (device_array<X>) {
        if constexpr (owns_device_elements<std::remove_cvref_t<X>> && !std::is_lvalue_reference_v<X>)
            return device_view(std::as_const(x));
        else
            return device_view(x);
    } else if constexpr (struct_array<X>) {
        if constexpr (owns_structs<std::remove_cvref_t<X>> && !std::is_lvalue_reference_v<X>)
            return as_views_of_structs(std::as_const(x));
        else
            return as_views_of_structs(x);
    } else if constexpr (compound_argument<X>) {
        return map_members(std::forward<X>(x),
                           []<class Member>(Member&& member) { return normalised(std::forward<Member>(member)); });
    } else if constexpr (lazy_eigen_expression<std::remove_cvref_t<X>>) {
        return x.eval();
    } else {
        return refer_to_callable(x);
    }
}

template <class Normalised> constexpr auto parameter_for() {
    if constexpr (number<Normalised>) {
        return scalar_parameter<dtype_of<Normalised>>{};
    } else if constexpr (is_fixed<Normalised>) {
        return fixed_parameter<decltype(parameter_for<decltype(Normalised::held)>())>{};
    } else if constexpr (is_integral_constant<Normalised>) {
        // Its value is known, so that can say which type holds it.
        constexpr auto value = +Normalised::value;
        constexpr dtype given = std::in_range<std::int32_t>(value)   ? dtype::int32
                                : std::in_range<std::int64_t>(value) ? dtype::int64
                                                                     : dtype::uint64;
        return constant_parameter<static_cast<std::int64_t>(value), given>{};
    } else if constexpr (is_callable_argument<Normalised>) {
        return callable_parameter<Normalised>{};
    } else if constexpr (array_like<Normalised>) {
        return typename parameter_for_view<decltype(as_view(std::declval<const Normalised&>())), true>::type{};
    } else if constexpr (device_array<Normalised>) {
        return parameter_for<decltype(device_addresses(std::declval<const Normalised&>()))>();
    } else {
        return []<class... Members>(member_list<Members...>) {
            using all = compound_parameter<form_of<Normalised>, decltype(parameter_for<Members>())...>;
            return typename parameter_with<Normalised, all>::type{};
        }(members_of<Normalised>{});
    }
}

template <class X> using parameter_of = decltype(parameter_for<decltype(normalised(std::declval<X>()))>());

template <class Frame, class Normalised>
MEMLET_INLINE void bind_argument(Frame& frame, int& next, const Normalised& argument) {
    if constexpr (number<Normalised>)
        runtime::bind(frame, next++, argument);
    else if constexpr (array_like<Normalised>)
        runtime::bind(frame, next++, as_view(argument));
    else if constexpr (device_array<Normalised>)
        runtime::bind(frame, next++, device_addresses(argument));
    else if constexpr (is_callable_argument<Normalised>)
        runtime::bind(frame, next++, argument.address());
    else if constexpr (is_fixed<Normalised>)
        bind_argument(frame, next, argument.held);
    else if constexpr (!is_integral_constant<Normalised>)
        visit_members(argument, [&](const auto&... member) { (bind_argument(frame, next, member), ...); });
}

template <class Returned> inline constexpr std::size_t results_in = 1;
template <has_members Returned>
inline constexpr std::size_t results_in<Returned> = []<class... Members>(member_list<Members...>) {
    return (std::size_t{0} + ... + results_in<Members>);
}(members_of<Returned>{});

/// Arranges the flat results, from `First` on, the way the kernel's body returned them.
template <class Returned, std::size_t First, class Results> MEMLET_INLINE auto arranged(Results& results) {
    if constexpr (has_members<Returned>) {
        return [&]<class... Members, std::size_t... N>(member_list<Members...>, std::index_sequence<N...>) {
            constexpr auto start_of = [](std::size_t member) {
                return (First + ... + (N < member ? results_in<Members> : 0));
            };
            return returned_like<Returned>(arranged<Members, start_of(N)>(results)...);
        }(members_of<Returned>{}, std::make_index_sequence<members_of<Returned>::size>{});
    } else {
        return as_returned(std::get<First>(results));
    }
}

/// The first diagnostic in a call that would keep the body from being traced.
template <class Body, class Schedule, class... Arguments> constexpr auto check_call() {
    if constexpr (!std::is_empty_v<Body> || !std::default_initializable<Body>)
        return type_diagnostic::captures;
    else if constexpr (!(is_argument<Arguments>() && ...))
        return type_diagnostic::not_an_argument;
    else if constexpr (!is_for_device<Schedule> && (holds_device_array<Arguments>() || ...))
        return type_diagnostic::device_array_on_host;
    else if constexpr (!callable_with<Body, parameter_of<Arguments>...>)
        return type_diagnostic::not_callable;
    else
        return check_results<typename kernel_source<Body, parameter_of<Arguments>...>::returned>();
}

/// Returns std::true_type if the call can run. Otherwise it stops the build, with one sentence.
template <class Body, class Schedule, class... Arguments> auto accepts() {
    if constexpr (constexpr type_diagnostic diagnosed = check_call<Body, Schedule, Arguments...>();
                  diagnosed != type_diagnostic::none) {
        if constexpr (diagnosed == type_diagnostic::not_an_argument)
            refuse_arguments<Body, Arguments...>();
        else
            report<diagnosed, Body>();
        return std::false_type{};
    } else {
        using result = compiled<kernel_source<Body, parameter_of<Arguments>...>, Schedule>;
        if constexpr (!result::is_valid) report_diagnostic<result>();
        return std::bool_constant<result::is_valid>{};
    }
}

/// Binds normalised arguments, runs the plan, and returns what the kernel's body does.
template <class Source, class Schedule, class Plan, class Executor, class Memory, class... Normalised>
MEMLET_INLINE auto call_plan(typename Plan::frame& frame, Memory memory, const Normalised&... arguments) {
    [[maybe_unused]] int next = 0;
    (bind_argument(frame, next, arguments), ...);
    [[maybe_unused]] auto results =
        run_plan<Plan, Executor>(frame, naming_for<Source, Schedule>, typename Plan::results{}, memory);
    if constexpr (!std::is_void_v<typename Source::returned>) return arranged<typename Source::returned, 0>(results);
}

} // namespace memlet::detail
