#pragma once

// The functions of <cmath> on scalars.

#include <memlet/ops/ieee.hpp>
#include <memlet/ops/type_rules.hpp>
#include <memlet/support/config.hpp>

#include <cmath>
#include <complex>

/// Name, arity, type rule, domain and cost of each function that is std's function of the same name.
#define MEMLET_FOR_EACH_MATH_FUNCTION(X)                                                                               \
    X(sqrt, 1, analytic, all, 6)                                                                                       \
    X(cbrt, 1, analytic, ordered, 60)                                                                                  \
    X(hypot, 2, analytic, ordered, 40)                                                                                 \
    X(pow, 2, analytic, all, 100)                                                                                      \
    X(exp, 1, analytic, all, 14)                                                                                       \
    X(exp2, 1, analytic, ordered, 40)                                                                                  \
    X(expm1, 1, analytic, ordered, 60)                                                                                 \
    X(log, 1, analytic, all, 40)                                                                                       \
    X(log2, 1, analytic, ordered, 40)                                                                                  \
    X(log10, 1, analytic, all, 60)                                                                                     \
    X(log1p, 1, analytic, ordered, 60)                                                                                 \
    X(logb, 1, analytic, ordered, 20)                                                                                  \
    X(sin, 1, analytic, all, 30)                                                                                       \
    X(cos, 1, analytic, all, 30)                                                                                       \
    X(tan, 1, analytic, all, 80)                                                                                       \
    X(asin, 1, analytic, all, 60)                                                                                      \
    X(acos, 1, analytic, all, 60)                                                                                      \
    X(atan, 1, analytic, all, 60)                                                                                      \
    X(atan2, 2, analytic, ordered, 40)                                                                                 \
    X(sinh, 1, analytic, all, 80)                                                                                      \
    X(cosh, 1, analytic, all, 80)                                                                                      \
    X(tanh, 1, analytic, all, 60)                                                                                      \
    X(asinh, 1, analytic, all, 80)                                                                                     \
    X(acosh, 1, analytic, all, 80)                                                                                     \
    X(atanh, 1, analytic, all, 80)                                                                                     \
    X(erf, 1, analytic, ordered, 30)                                                                                   \
    X(erfc, 1, analytic, ordered, 60)                                                                                  \
    X(tgamma, 1, analytic, ordered, 150)                                                                               \
    X(lgamma, 1, analytic, ordered, 150)                                                                               \
    X(floor, 1, analytic, ordered, 1)                                                                                  \
    X(ceil, 1, analytic, ordered, 1)                                                                                   \
    X(trunc, 1, analytic, ordered, 1)                                                                                  \
    X(round, 1, analytic, ordered, 4)                                                                                  \
    X(rint, 1, analytic, ordered, 1)                                                                                   \
    X(nearbyint, 1, analytic, ordered, 1)                                                                              \
    X(fabs, 1, analytic, ordered, 1)                                                                                   \
    X(fmod, 2, analytic, ordered, 40)                                                                                  \
    X(remainder, 2, analytic, ordered, 40)                                                                             \
    X(copysign, 2, analytic, ordered, 2)                                                                               \
    X(nextafter, 2, analytic, ordered, 20)                                                                             \
    X(fdim, 2, analytic, ordered, 3)                                                                                   \
    X(fmin, 2, analytic, ordered, 3)                                                                                   \
    X(fmax, 2, analytic, ordered, 3)                                                                                   \
    X(fma, 3, analytic, ordered, 1)                                                                                    \
    X(isnan, 1, predicate, ordered, 1)                                                                                 \
    X(isinf, 1, predicate, ordered, 2)                                                                                 \
    X(isfinite, 1, predicate, ordered, 2)                                                                              \
    X(signbit, 1, predicate, ordered, 1)

namespace memlet::detail::ops {

#define MEMLET_MATH_OPERATION(name, arity, typing, defined, cost)                                                      \
    struct name {                                                                                                      \
        static constexpr description about{#name, arity, rule::typing, domain::defined, cost};                         \
        template <class... T> MEMLET_HOST_DEVICE static auto apply(T... operands) {                                    \
            return ieee::name(opaque(operands)...);                                                                    \
        }                                                                                                              \
        /* For the host alone. */                                                                                      \
        template <complex_number... T> static auto apply(T... operands) { return std::name(operands...); }             \
    };

MEMLET_FOR_EACH_MATH_FUNCTION(MEMLET_MATH_OPERATION)

#undef MEMLET_MATH_OPERATION

struct sigmoid {
    static constexpr description about{"sigmoid", 1, rule::analytic, domain::ordered, 20};
    template <class T> MEMLET_HOST_DEVICE static T apply(T a) {
        // Only a negative argument goes to exp, which then cannot overflow.
        const T small = std::exp(-std::fabs(a));
        return quotient_of<T>(a < 0 ? small : T{1}, 1 + small);
    }
};

} // namespace memlet::detail::ops
