#pragma once

// From the arguments of a kernel's call to the parameters that it is traced with, and from its results to the caller.

#include <memlet/data/device_array.hpp>
#include <memlet/kernel/call.hpp>
#include <memlet/kernel/schedule.hpp>
#include <memlet/lang/trace.hpp>

#include <algorithm>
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

template <class X>
concept argument_tuple = !array_like<X> && tuple_like<X>;

template <class X> constexpr bool is_argument() {
    using plain = std::remove_cvref_t<X>;
    if constexpr (is_fixed<plain>)
        return is_argument<decltype(plain::held)>();
    else if constexpr (is_named<plain>)
        return is_argument<decltype(*plain{}.address)>();
    else if constexpr (argument_tuple<X>)
        return []<std::size_t... N>(std::index_sequence<N...>) {
            return (is_argument<std::tuple_element_t<N, plain>>() && ...);
        }(std::make_index_sequence<std::tuple_size_v<plain>>{});
    else
        return plain_number<X> || is_integral_constant<plain> || array_like<X> || lazy_eigen_expression<plain> ||
               device_array<X>;
}

/// Stops the build at the first type in `X` that is no argument.
template <class X, class... Where> constexpr auto refuse_argument();

template <template <int> class Place, class... Where, class... Items, int... N>
constexpr auto refuse_first_of(plan::types<Items...> /*items*/, std::integer_sequence<int, N...> /*positions*/) {
    constexpr int first = std::min({(is_argument<Items>() ? int{sizeof...(N)} : N)...});
    refuse_argument<std::tuple_element_t<first, std::tuple<Items...>>, Place<first + 1>, Where...>();
}

template <class X, class... Where> constexpr auto refuse_argument() {
    using plain = std::remove_cvref_t<X>;
    if constexpr (is_fixed<plain>)
        refuse_argument<decltype(plain::held), Where...>();
    else if constexpr (is_named<plain>)
        refuse_argument<decltype(*plain{}.address), Where...>();
    else if constexpr (argument_tuple<X> && !has_items<plain>)
        []<int... N>(std::integer_sequence<int, N...> positions) {
            refuse_first_of<in_member, Where...>(plan::types<std::tuple_element_t<N, plain>...>{}, positions);
        }(std::make_integer_sequence<int, std::tuple_size_v<plain>>{});
    else
        refuse_type<plain, Where...>();
}

/// `Callee` tells one case from another, since a compiler reports each instantiation once.
template <class Callee, class... Arguments> constexpr auto refuse_arguments() {
    refuse_first_of<in_argument, Callee>(plan::types<std::remove_cvref_t<Arguments>...>{},
                                         std::make_integer_sequence<int, sizeof...(Arguments)>{});
}

template <class X> constexpr bool holds_device_array() {
    using plain = std::remove_cvref_t<X>;
    if constexpr (is_fixed<plain>)
        return holds_device_array<decltype(plain::held)>();
    else if constexpr (is_named<plain>)
        return holds_device_array<decltype(*plain{}.address)>();
    else if constexpr (argument_tuple<X>)
        return []<std::size_t... N>(std::index_sequence<N...>) {
            return (holds_device_array<std::tuple_element_t<N, plain>>() || ...);
        }(std::make_index_sequence<std::tuple_size_v<plain>>{});
    else
        return device_array<X>;
}

template <class Schedule> inline constexpr bool is_for_device = false;
template <class... Options> inline constexpr bool is_for_device<plan::types<device_option, Options...>> = true;

/// An argument as a weak number, a view, an evaluated Eigen expression, or a tuple of those.
template <class X> MEMLET_INLINE auto normalised(X&& x) {
    if constexpr (plain_number<X>) {
        return ops::convert<weak_type<std::remove_cvref_t<X>>>(x);
    } else if constexpr (is_fixed<std::remove_cvref_t<X>>) {
        return fixed_argument<decltype(normalised(std::as_const(x.held)))>{normalised(std::as_const(x.held))};
    } else if constexpr (is_named<std::remove_cvref_t<X>>) {
        return normalised(*x.address);
    } else if constexpr (is_integral_constant<std::remove_cvref_t<X>>) {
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
    } else if constexpr (argument_tuple<X>) {
        return std::apply(
            []<class... Members>(Members&&... members) {
                return std::tuple<decltype(normalised(std::forward<Members>(members)))...>(
                    normalised(std::forward<Members>(members))...);
            },
            std::forward<X>(x));
    } else {
        return x.eval();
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
    } else if constexpr (array_like<Normalised>) {
        return typename parameter_for_view<decltype(as_view(std::declval<const Normalised&>())), true>::type{};
    } else if constexpr (device_array<Normalised>) {
        return parameter_for<decltype(device_addresses(std::declval<const Normalised&>()))>();
    } else {
        return []<class... Members>(std::type_identity<std::tuple<Members...>>) {
            return tuple_parameter<decltype(parameter_for<Members>())...>{};
        }(std::type_identity<Normalised>{});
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
    else if constexpr (is_fixed<Normalised>)
        bind_argument(frame, next, argument.held);
    else if constexpr (!is_integral_constant<Normalised>)
        std::apply([&](const auto&... member) { (bind_argument(frame, next, member), ...); }, argument);
}

template <class Returned> inline constexpr std::size_t results_in = 1;
template <tuple_like Returned>
inline constexpr std::size_t results_in<Returned> = []<std::size_t... N>(std::index_sequence<N...>) {
    return (std::size_t{0} + ... + results_in<std::remove_cvref_t<std::tuple_element_t<N, Returned>>>);
}(std::make_index_sequence<std::tuple_size_v<Returned>>{});

/// Arranges the flat results, from `First` on, the way the kernel's body returned them.
template <class Returned, std::size_t First, class Results> MEMLET_INLINE auto arranged(Results& results) {
    if constexpr (tuple_like<Returned>) {
        return [&]<std::size_t... N>(std::index_sequence<N...>) {
            constexpr auto start_of = [](std::size_t member) {
                return (First + ... +
                        (N < member ? results_in<std::remove_cvref_t<std::tuple_element_t<N, Returned>>> : 0));
            };
            return std::make_tuple(
                arranged<std::remove_cvref_t<std::tuple_element_t<N, Returned>>, start_of(N)>(results)...);
        }(std::make_index_sequence<std::tuple_size_v<Returned>>{});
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
template <class Source, class Plan, class Executor, class Memory, class... Normalised>
MEMLET_INLINE auto call_plan(typename Plan::frame& frame, Memory memory, const Normalised&... arguments) {
    [[maybe_unused]] int next = 0;
    (bind_argument(frame, next, arguments), ...);
    [[maybe_unused]] auto results = run_plan<Plan, Executor>(frame, "argument", typename Plan::results{}, memory);
    if constexpr (!std::is_void_v<typename Source::returned>) return arranged<typename Source::returned, 0>(results);
}

} // namespace memlet::detail
