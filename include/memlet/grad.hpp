#pragma once

// Derivatives of kernels. Each is a kernel too.

#include <memlet/memlet.hpp>

#include <memlet/support/hide_macros.inc>

#include <memlet/autodiff/derived_body.hpp>

#include <cstdint>
#include <utility>

namespace memlet::inline MEMLET_ISA {
namespace detail {

template <autodiff::mode Mode, int... Chosen, class Body, class... Options>
constexpr auto derivative_of(const kernel<Body, Options...>& original) {
    if constexpr (!std::is_empty_v<Body> || !std::default_initializable<Body>)
        return original; // calling it says that a kernel cannot capture
    else if constexpr (sizeof...(Chosen) == 0)
        return original.template with_body<autodiff::derived_body<Body, Mode, 0>>();
    else
        return original.template with_body<autodiff::derived_body<Body, Mode, Chosen...>>();
}

struct stop_gradient_tag {
    template <expression_traits Operand> static constexpr expression_traits describe() {
        return made_of<Operand>(Operand.value, Operand.rank);
    }
    static constexpr int record(program& code, const id_list& ids) {
        const ops::typed type = code[ids[0]].value;
        if (code.derivative_order == 0 || !autodiff::is_fractional(type.type)) return ids[0];
        return code.retyped(code.apply(ops::marks::stop, ids), type);
    }
};

template <std::int64_t Bytes> struct tape_budget_option {
    static constexpr type_diagnostic diagnosed = type_diagnostic::none;
    static constexpr void add_to(schedule& asked) { asked.tape_bytes = Bytes; }
};

} // namespace detail

/// The gradient of a kernel that returns one real number, for its argument 0 or those named. Several come as a tuple.
template <int... Arguments, class Body, class... Options>
constexpr auto grad(const kernel<Body, Options...>& original) {
    return detail::derivative_of<detail::autodiff::mode::gradient, Arguments...>(original);
}

/// Likewise, in a tuple that starts with the value.
template <int... Arguments, class Body, class... Options>
constexpr auto value_and_grad(const kernel<Body, Options...>& original) {
    return detail::derivative_of<detail::autodiff::mode::value_and_gradient, Arguments...>(original);
}

/// Takes the kernel's arguments and then a cotangent like its result. Gives the value, and a derivative for each
/// argument named.
template <int... Arguments, class Body, class... Options> constexpr auto vjp(const kernel<Body, Options...>& original) {
    return detail::derivative_of<detail::autodiff::mode::vector_jacobian, Arguments...>(original);
}

/// Takes the kernel's arguments and then a tangent for each that is named. Gives the value and its tangent.
template <int... Arguments, class Body, class... Options> constexpr auto jvp(const kernel<Body, Options...>& original) {
    return detail::derivative_of<detail::autodiff::mode::jacobian_vector, Arguments...>(original);
}

/// The value of `x`, through which no derivative flows.
template <detail::operand X> constexpr auto stop_gradient(X&& x) {
    if constexpr (detail::plain_number<X>)
        return x;
    else
        return detail::make_value({}, detail::stop_gradient_tag{}, std::forward<X>(x));
}

/// An option of `kernel::with`: a loop that would store more than this for a gradient takes checkpoints.
template <std::int64_t Bytes>
    requires(Bytes > 0)
inline constexpr detail::tape_budget_option<Bytes> tape_budget{};

} // namespace memlet::inline MEMLET_ISA

#include <memlet/support/restore_macros.inc>
