#pragma once

// The caller's own lambdas, functions and other callable objects, as arguments of a kernel.

#include <memlet/data/view.hpp>
#include <memlet/lang/callable.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

namespace memlet::detail {

struct with_a_call_operator {
    void operator()() const;
};
template <class X> struct with_two_bases : X, with_a_call_operator {};

/// A generic one has no address to take, but makes that of another base ambiguous.
template <class X>
concept has_call_operator =
    std::is_class_v<X> &&
    (requires { &X::operator(); } || (!std::is_final_v<X> && !requires { &with_two_bases<X>::operator(); }));

/// Matrices have a call operator too. One that is no argument should be refused as an array.
template <class X>
concept looks_like_an_array = requires { typename X::value_type; } || requires { typename X::Scalar; } ||
                              requires(const X& x) { x.data(); } || requires(const X& x) { x.rows(); };

template <class X, class Plain = std::remove_cvref_t<X>>
concept callable = std::is_function_v<std::remove_pointer_t<Plain>> ||
                   (!any_expr<X> && !looks_like_an_array<Plain> && has_call_operator<Plain>);

template <class OperandType> struct handed_as;
template <dtype Type, int Rank> struct handed_as<operand_type<Type, Rank>> {
    using type = std::conditional_t<Rank == 0, type_of<Type>, array_view<const type_of<Type>, Rank, layout::strided>>;
};

/// Refers to an object or a function.
template <class F> struct callable_argument {
    F* target;

    std::uint64_t address() const { return reinterpret_cast<std::uintptr_t>(target); }

    template <class... Types> static constexpr bool takes = std::invocable<F&, typename handed_as<Types>::type...>;

    template <class... Types> static void invoke(std::uint64_t address, [[maybe_unused]] const void* const* operands) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): a frame holds only numbers and arrays.
        F& function = *reinterpret_cast<F*>(static_cast<std::uintptr_t>(address));
        [&]<std::size_t... N>(std::index_sequence<N...>) {
            static_cast<void>(function(
                typename handed_as<Types>::type(*static_cast<const typename handed_as<Types>::type*>(operands[N]))...));
        }(std::index_sequence_for<Types...>{});
    }
};

template <class X> inline constexpr bool is_callable_argument = false;
template <class F> inline constexpr bool is_callable_argument<callable_argument<F>> = true;

template <callable X> auto refer_to_callable(X& x) {
    if constexpr (std::is_pointer_v<X>)
        return callable_argument<std::remove_pointer_t<X>>{x};
    else
        return callable_argument<X>{std::addressof(x)};
}

} // namespace memlet::detail
