#pragma once

// Kernels: lambdas that are traced and optimised while the program compiles, for each list of argument types.

#include <memlet/call.hpp>
#include <memlet/inspect/explain.hpp>
#include <memlet/lang/inlined_call.hpp>
#include <memlet/lang/trace.hpp>

#include <concepts>
#include <cstddef>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

namespace memlet {
namespace detail {

template <class X>
concept argument_tuple = !array_like<X> && tuple_like<X>;

template <class X> constexpr bool is_argument() {
    using plain = std::remove_cvref_t<X>;
    if constexpr (argument_tuple<X>)
        return []<std::size_t... N>(std::index_sequence<N...>) {
            return (is_argument<std::tuple_element_t<N, plain>>() && ...);
        }(std::make_index_sequence<std::tuple_size_v<plain>>{});
    else
        return plain_number<X> || is_integral_constant<plain> || array_like<X> || lazy_eigen_expression<plain>;
}

/// An argument as a weak number, a view, an evaluated Eigen expression, or a tuple of those.
template <class X> MEMLET_INLINE auto normalised(X&& x) {
    if constexpr (plain_number<X>) {
        return ops::convert<weak_type<std::remove_cvref_t<X>>>(x);
    } else if constexpr (is_integral_constant<std::remove_cvref_t<X>>) {
        return x;
    } else if constexpr (array_like<X>) {
        // Writing to a temporary container would be lost, so it counts as const.
        if constexpr (owns_elements<std::remove_cvref_t<X>> && !std::is_lvalue_reference_v<X>)
            return as_view(std::as_const(x));
        else
            return as_view(x);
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
    } else if constexpr (is_integral_constant<Normalised>) {
        return constant_parameter<static_cast<std::int64_t>(Normalised::value)>{};
    } else if constexpr (array_like<Normalised>) {
        return typename parameter_for_view<decltype(as_view(std::declval<const Normalised&>())), true>::type{};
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

/// The first slip in a call that would keep the body from being traced.
template <class Body, class... Arguments> constexpr auto check_call() {
    if constexpr (!std::is_empty_v<Body> || !std::default_initializable<Body>)
        return slip::captures;
    else if constexpr (!(is_argument<Arguments>() && ...))
        return slip::not_an_argument;
    else if constexpr (!callable_with<Body, parameter_of<Arguments>...>)
        return slip::not_callable;
    else
        return check_results<typename kernel_source<Body, parameter_of<Arguments>...>::returned>();
}

/// Returns std::true_type if the call can run. Otherwise it stops the build, with one sentence.
template <class Body, bool Optimise, class... Arguments> auto accepts() {
    if constexpr (constexpr slip mistake = check_call<Body, Arguments...>(); mistake != slip::none) {
        report<mistake, Body>();
        return std::false_type{};
    } else {
        using result = compiled<kernel_source<Body, parameter_of<Arguments>...>, Optimise>;
        if constexpr (!result::is_valid) report_fault<result>();
        return std::bool_constant<result::is_valid>{};
    }
}

struct no_passes_option {};

} // namespace detail

/// For `kernel::with`: runs statement by statement, each through a temporary.
inline constexpr detail::no_passes_option no_passes{};

template <class Body, bool Optimise = true> class kernel {
    template <class... Arguments> using source_for = detail::kernel_source<Body, detail::parameter_of<Arguments>...>;

public:
    constexpr kernel() = default;
    constexpr explicit kernel(const Body& /*body*/) {}

    /// Returns what the body returns, with a number for each value of rank 0 and an `ml::tensor` for each array.
    template <class... Arguments, class Executor = detail::host::executor>
        requires(!(detail::belongs_to_a_kernel<Arguments>() || ...))
    MEMLET_INLINE auto operator()([[maybe_unused]] Arguments&&... arguments) const {
        if constexpr (decltype(detail::accepts<Body, Optimise, Arguments...>())::value)
            return call<source_for<Arguments...>, Executor>(detail::normalised(std::forward<Arguments>(arguments))...);
        else if constexpr (detail::check_call<Body, Arguments...>() <= detail::slip::reported)
            return detail::as_if_returned<typename source_for<Arguments...>::returned>();
    }

    /// Called in another kernel, it becomes part of that one.
    template <class... Arguments>
        requires(detail::belongs_to_a_kernel<Arguments>() || ...)
    constexpr auto operator()([[maybe_unused]] const Arguments&... arguments) const {
        if constexpr (!std::is_empty_v<Body> || !std::default_initializable<Body>)
            detail::report<detail::slip::captures, Body>();
        else
            return detail::inline_call<Body>(arguments...);
    }

    constexpr kernel<Body, false> with(detail::no_passes_option /*option*/) const { return {}; }

    /// The plan for these arguments, and what each pass did. Runs nothing. The text is not stable between releases.
    template <class... Arguments> auto explain([[maybe_unused]] Arguments&&... arguments) const {
        if constexpr (decltype(detail::accepts<Body, Optimise, Arguments...>())::value) {
            using compiled = detail::compiled<source_for<Arguments...>, Optimise>;
            typename compiled::type::frame frame{};
            [[maybe_unused]] int next = 0;
            (detail::bind_argument(frame, next, detail::normalised(std::forward<Arguments>(arguments))), ...);
            detail::runtime::define_symbols<detail::host::executor>(typename compiled::type::symbols{}, frame);
            return detail::explain(detail::thaw(compiled::graph::value), frame.symbols, detail::passes::labels);
        } else {
            return std::string();
        }
    }

private:
    template <class Source, class Executor, class... Normalised>
    MEMLET_INLINE static auto call(const Normalised&... arguments) {
        using plan = typename detail::compiled<Source, Optimise>::type;
        typename plan::frame frame;
        [[maybe_unused]] int next = 0;
        (detail::bind_argument(frame, next, arguments), ...);
        [[maybe_unused]] auto results = detail::run_plan<plan, Executor>(frame, "argument", typename plan::results{});
        if constexpr (!std::is_void_v<typename Source::returned>)
            return detail::arranged<typename Source::returned, 0>(results);
    }
};

template <class Body> kernel(Body) -> kernel<Body>;

namespace detail {

template <class Kernel, class... Arguments> struct compiled_kernel;

template <class Body, bool Optimise, class... Arguments>
struct compiled_kernel<kernel<Body, Optimise>, Arguments...>
    : compiled<kernel_source<Body, parameter_of<Arguments&>...>, Optimise> {
    using accepted = decltype(accepts<Body, Optimise, Arguments&...>()); // reports any mistake
};

} // namespace detail

/// `type` is the optimised graph of a kernel for the argument types given. It is not stable between releases.
template <const auto& Kernel, class... Arguments> struct plan_t {
    using type = typename detail::compiled_kernel<std::remove_cvref_t<decltype(Kernel)>, Arguments...>::type;
};

} // namespace memlet
