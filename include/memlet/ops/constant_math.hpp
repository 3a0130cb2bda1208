#pragma once

// Operations on plain numbers inside a kernel. Those are constant-evaluated, which only GCC allows of std's functions.

#include <memlet/ops/constant_exact.hpp>
#include <memlet/ops/constant_series.hpp>
#include <memlet/ops/registry.hpp>

#include <concepts>
#include <type_traits>

namespace memlet::detail::ops {
namespace constant {

#define MEMLET_EXACT(operation, function)                                                                              \
    template <class Result, class... T> constexpr Result evaluate(ops::operation /*tag*/, T... operands) {             \
        return static_cast<Result>(constant::function(operands...));                                                   \
    }

MEMLET_EXACT(sqrt, sqrt)
MEMLET_EXACT(floor, floor)
MEMLET_EXACT(ceil, ceil)
MEMLET_EXACT(trunc, trunc)
MEMLET_EXACT(round, round)
MEMLET_EXACT(rint, rint)
MEMLET_EXACT(nearbyint, rint)
MEMLET_EXACT(abs, fabs)
MEMLET_EXACT(fabs, fabs)
MEMLET_EXACT(fmod, fmod)
MEMLET_EXACT(mod, mod)
MEMLET_EXACT(floor_div, floor_div)
MEMLET_EXACT(copysign, copysign)
MEMLET_EXACT(fmin, fmin)
MEMLET_EXACT(fmax, fmax)
MEMLET_EXACT(isnan, isnan)
MEMLET_EXACT(isinf, isinf)
MEMLET_EXACT(isfinite, isfinite)
MEMLET_EXACT(signbit, signbit)

#undef MEMLET_EXACT

/// NaN gives NaN, except where the other operand settles the result.
template <class Op> constexpr double result_with_nan(double a, double b = not_a_number) {
    if (std::same_as<Op, ops::pow> && (a == 1 || b == 0)) return 1;
    return std::same_as<Op, ops::hypot> && (isinf(a) || isinf(b)) ? infinity : not_a_number;
}

#define MEMLET_ROUNDED(name)                                                                                           \
    template <class Result, class... T> constexpr Result evaluate(ops::name /*tag*/, T... operands) {                  \
        const bool has_nan = (isnan(operands) || ...);                                                                 \
        return narrow<Result>(has_nan ? result_with_nan<ops::name>(operands...) : constant::name(operands...));        \
    }

MEMLET_ROUNDED(cbrt)
MEMLET_ROUNDED(hypot)
MEMLET_ROUNDED(pow)
MEMLET_ROUNDED(exp)
MEMLET_ROUNDED(exp2)
MEMLET_ROUNDED(expm1)
MEMLET_ROUNDED(log)
MEMLET_ROUNDED(log2)
MEMLET_ROUNDED(log10)
MEMLET_ROUNDED(log1p)
MEMLET_ROUNDED(sin)
MEMLET_ROUNDED(cos)
MEMLET_ROUNDED(tan)
MEMLET_ROUNDED(asin)
MEMLET_ROUNDED(acos)
MEMLET_ROUNDED(atan)
MEMLET_ROUNDED(atan2)
MEMLET_ROUNDED(sinh)
MEMLET_ROUNDED(cosh)
MEMLET_ROUNDED(tanh)
MEMLET_ROUNDED(erf)
MEMLET_ROUNDED(sigmoid)

#undef MEMLET_ROUNDED

} // namespace constant

/// `apply`, made usable in constant evaluation for the common functions of real numbers, to within 1 ULP.
template <class Op, class Result, class... T> constexpr Result apply_constant(T... operands) {
    if constexpr ((std::floating_point<T> && ...) && requires { constant::evaluate<Result>(Op{}, operands...); }) {
        if (std::is_constant_evaluated()) return constant::evaluate<Result>(Op{}, operands...);
    }
    return ops::apply<Op, Result>(operands...);
}

} // namespace memlet::detail::ops
