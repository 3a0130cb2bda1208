#pragma once

// The body of a kernel that is the derivative of another.

#include <memlet/autodiff/request.hpp>
#include <memlet/lang/inlined_call.hpp>

#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

namespace memlet::detail::autodiff {

enum class mode : std::uint8_t { gradient, value_and_gradient, vector_jacobian, jacobian_vector };

/// Whether some array or number in `X` is real or complex, and all else in it is an array or number too.
template <class X> constexpr int fractional_leaves() {
    if constexpr (any_expr<X>)
        return is_fractional(X::traits.value.type) ? 1 : 0;
    else if constexpr (has_members<X>)
        return []<class... Members>(member_list<Members...>) {
            return (0 + ... + fractional_leaves<Members>());
        }(members_of<X>{});
    else
        return -max_statements;
}

/// Whether `Seed` has the members and ranks of `Like`. A number may stand for an array, a tuple or a struct.
template <class Seed, class Like> constexpr bool is_shaped_like() {
    if constexpr (any_expr<Seed> && any_expr<Like>) {
        return (Seed::traits.rank == Like::traits.rank || Seed::traits.rank == 0) &&
               (kind_of(Seed::traits.value.type) != number_kind::complex ||
                kind_of(Like::traits.value.type) == number_kind::complex);
    } else if constexpr (has_members<Seed> && has_members<Like>) {
        return []<class... Seeds, class... Likes>(member_list<Seeds...>, member_list<Likes...>) {
            if constexpr (sizeof...(Seeds) == sizeof...(Likes))
                return (is_shaped_like<Seeds, Likes>() && ...);
            else
                return false;
        }(members_of<Seed>{}, members_of<Like>{});
    } else if constexpr (any_expr<Seed> && has_members<Like>) {
        return Seed::traits.rank == 0 && []<class... Likes>(member_list<Likes...>) {
            return (is_shaped_like<Seed, Likes>() && ...);
        }(members_of<Like>{});
    } else {
        return false;
    }
}

template <class X> constexpr int count_of_leaves() {
    if constexpr (has_members<X>)
        return []<class... Members>(member_list<Members...>) {
            return (0 + ... + count_of_leaves<Members>());
        }(members_of<X>{});
    else
        return 1;
}

/// Appends for each array or number in `Seed` how many of those in `Like` it stands for.
template <class Seed, class Like> constexpr void append_repeats(list<int>& repeats) {
    if constexpr (has_members<Seed>)
        [&]<class... Seeds, class... Likes>(member_list<Seeds...>, member_list<Likes...>) {
            (append_repeats<Seeds, Likes>(repeats), ...);
        }(members_of<Seed>{}, members_of<Like>{});
    else
        repeats.push(count_of_leaves<Like>());
}

/// `x`, with what `change` makes of the expression of each array or number in it, in order.
template <class X, class Change> constexpr auto with_leaves(program& code, const X& x, const Change& change) {
    if constexpr (has_members<X>)
        return map_members(x, [&](const auto& member) { return with_leaves(code, member, change); });
    else
        return X({&code, change(x.record(code))});
}

template <class Like, class Seed> constexpr void add_seed(program& code, request& wanted, const Seed& seed) {
    list<int> repeats;
    append_repeats<Seed, Like>(repeats);
    int leaf = 0;
    static_cast<void>(with_leaves(code, seed, [&](int id) {
        for (int left = repeats[leaf++]; left > 0; --left) wanted.seed(id);
        return id;
    }));
}

template <class Body, class Given, class First> struct takes_first;
template <class Body, class Given, std::size_t... N>
struct takes_first<Body, Given, std::index_sequence<N...>>
    : std::is_invocable<Body, std::tuple_element_t<N, Given>&...> {};

/// `Chosen` are the arguments that the derivative is for. The seeds follow the arguments of `Body`.
template <class Body, mode Mode, int... Chosen> class derived_body {
    static constexpr bool is_forward = Mode == mode::jacobian_vector;
    static constexpr std::size_t seeds = is_forward ? sizeof...(Chosen) : Mode == mode::vector_jacobian ? 1 : 0;

    /// As values, so that the kernel cannot assign to them.
    template <class... Arguments> static constexpr auto as_values(program& code, const Arguments&... arguments) {
        return recorded<false>(code, std::tuple<const Arguments&...>(arguments...), [](auto place) { return place; });
    }

    template <class Given> static constexpr bool has_chosen() {
        constexpr int own = static_cast<int>(std::tuple_size_v<Given> - seeds);
        if constexpr (((Chosen < 0 || Chosen >= own || Chosen >= 64) || ...))
            return false;
        else
            return ((fractional_leaves<std::tuple_element_t<Chosen, Given>>() > 0) && ...) &&
                   count_of((bit(Chosen) | ...)) == sizeof...(Chosen);
    }

    template <class Given, class Result, std::size_t... Seed>
    static constexpr type_diagnostic check(std::index_sequence<Seed...> /*seeds*/) {
        constexpr std::size_t own = std::tuple_size_v<Given> - seeds;
        if constexpr (is_forward)
            return unless(
                (is_shaped_like<std::tuple_element_t<own + Seed, Given>, std::tuple_element_t<Chosen, Given>>() && ...),
                type_diagnostic::bad_seed);
        else if constexpr (seeds == 1)
            return unless(is_shaped_like<std::tuple_element_t<own, Given>, Result>(), type_diagnostic::bad_seed);
        else if constexpr (any_expr<Result>)
            return unless(Result::traits.rank == 0 && kind_of(Result::traits.value.type) == number_kind::real,
                          type_diagnostic::gradient_of_array);
        else
            return type_diagnostic::gradient_of_array;
    }

    template <class Given, std::size_t... N>
    static constexpr auto derived(program& code, const Given& given, std::index_sequence<N...> /*own*/) {
        using result = decltype(inline_call<Body>(std::get<N>(given)...));
        constexpr type_diagnostic diagnosed = [] {
            if constexpr (std::is_void_v<result>)
                return type_diagnostic::nothing_to_differentiate;
            else if constexpr (!has_chosen<Given>())
                return type_diagnostic::bad_derivative_argument;
            else
                return check<Given, result>(std::make_index_sequence<seeds>{});
        }();
        if constexpr (diagnosed != type_diagnostic::none) {
            return erroneous<diagnosed, expression_traits{.is_traced = true}, Body>();
        } else {
            request wanted(code, is_forward);
            const auto input = [&](int id) { return wanted.input(id); };
            // Braces, because they fix the order of evaluation.
            const std::tuple<std::tuple_element_t<Chosen, Given>...> inputs{
                with_leaves(code, std::get<Chosen>(given), input)...};
            if constexpr (is_forward) {
                [&]<std::size_t... Seed>(std::index_sequence<Seed...>) {
                    (add_seed<std::tuple_element_t<Seed, std::remove_const_t<decltype(inputs)>>>(
                         code, wanted, std::get<sizeof...(N) + Seed>(given)),
                     ...);
                }(std::make_index_sequence<seeds>{});
            }
            wanted.enter();
            const result returned = inline_call<Body>(argument<N>(given, inputs)...);
            wanted.leave();
            const result value = with_leaves(code, returned, [&](int id) { return wanted.output(id); });
            if constexpr (seeds == 0) wanted.seed(code.integer(1));
            if constexpr (Mode == mode::vector_jacobian) add_seed<result>(code, wanted, std::get<sizeof...(N)>(given));
            wanted.finish();

            const auto answer = [&](int /*like*/) { return wanted.next_answer(); };
            if constexpr (is_forward) {
                return std::tuple<result, result>(value, with_leaves(code, value, answer));
            } else {
                const auto gradients = with_leaves(code, inputs, answer);
                if constexpr (Mode != mode::gradient)
                    return std::tuple_cat(std::tuple<result>(value), gradients);
                else if constexpr (sizeof...(Chosen) > 1)
                    return gradients;
                else
                    return std::get<0>(gradients);
            }
        }
    }

    template <std::size_t N, class Given, class Inputs>
    static constexpr const auto& argument(const Given& given, const Inputs& inputs) {
        if constexpr (((N == Chosen) || ...)) {
            constexpr std::size_t place = [] {
                std::size_t before = 0;
                static_cast<void>(((N != Chosen && ++before != 0) && ...));
                return before;
            }();
            return std::get<place>(inputs);
        } else {
            return std::get<N>(given);
        }
    }

public:
    template <class... Arguments,
              class Given = decltype(as_values(std::declval<program&>(), std::declval<const Arguments&>()...))>
        requires(sizeof...(Arguments) > seeds &&
                 takes_first<Body, Given, std::make_index_sequence<sizeof...(Arguments) - seeds>>::value)
    constexpr auto operator()(const Arguments&... arguments) const {
        program* code = nullptr;
        (find_trace(arguments, code), ...);
        return derived(*code, as_values(*code, arguments...), std::make_index_sequence<sizeof...(Arguments) - seeds>{});
    }
};

} // namespace memlet::detail::autodiff
