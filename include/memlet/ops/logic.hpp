#pragma once

// Comparisons, logic, bits and selection on scalars.

#include <memlet/ops/arithmetic.hpp>
#include <memlet/ops/type_rules.hpp>
#include <memlet/support/config.hpp>

namespace memlet::detail::ops {

// NOLINTBEGIN(bugprone-macro-parentheses): `symbol` is an operator.
#define MEMLET_INFIX_OPERATION(name, symbol, typing, defined, Result)                                                  \
    struct name {                                                                                                      \
        static constexpr description about{#symbol, 2, rule::typing, domain::defined, 1};                              \
        MEMLET_EITHER_SIDE                                                                                             \
        template <class T> MEMLET_HOST_DEVICE static constexpr Result apply(T a, T b) {                                \
            /* Of the comparisons only != holds for NaN, as only it holds both strategies round. */                    \
            if constexpr (under_fast_math<T>)                                                                          \
                if (a = opaque(a), b = opaque(b); is_nan(a) || is_nan(b)) return (1 symbol 2) && (2 symbol 1);         \
            return static_cast<Result>(a symbol b);                                                                    \
        }                                                                                                              \
    }
// NOLINTEND(bugprone-macro-parentheses)

MEMLET_INFIX_OPERATION(equal, ==, comparison, all, bool);
MEMLET_INFIX_OPERATION(not_equal, !=, comparison, all, bool);
MEMLET_INFIX_OPERATION(less, <, comparison, ordered, bool);
MEMLET_INFIX_OPERATION(less_equal, <=, comparison, ordered, bool);
MEMLET_INFIX_OPERATION(greater, >, comparison, ordered, bool);
MEMLET_INFIX_OPERATION(greater_equal, >=, comparison, ordered, bool);
MEMLET_INFIX_OPERATION(logical_and, &&, logical, all, bool);
MEMLET_INFIX_OPERATION(logical_or, ||, logical, all, bool);
MEMLET_INFIX_OPERATION(bit_and, &, bitwise, integers, T);
MEMLET_INFIX_OPERATION(bit_or, |, bitwise, integers, T);
MEMLET_INFIX_OPERATION(bit_xor, ^, bitwise, integers, T);

#undef MEMLET_INFIX_OPERATION

struct logical_not {
    static constexpr description about{"!", 1, rule::logical, domain::all, 1};
    MEMLET_HOST_DEVICE static constexpr bool apply(bool a) { return !a; }
};

struct bit_not {
    static constexpr description about{"~", 1, rule::arithmetic, domain::integers, 1};
    template <class T> MEMLET_HOST_DEVICE static constexpr T apply(T a) { return ~a; }
};

/// As in NumPy, a count that is negative or at least the width shifts every bit out.
struct shift_left {
    static constexpr description about{"<<", 2, rule::shift, domain::integers, 1};
    template <class T> MEMLET_HOST_DEVICE static constexpr T apply(T a, T count) {
        return wrapping(count) < 8 * sizeof(T) ? static_cast<T>(wrapping(a) << count) : T{0};
    }
};

struct shift_right {
    static constexpr description about{">>", 2, rule::shift, domain::integers, 1};
    template <class T> MEMLET_HOST_DEVICE static constexpr T apply(T a, T count) {
        if (wrapping(count) < 8 * sizeof(T)) return static_cast<T>(a >> count);
        return static_cast<T>(is_negative(a) ? -1 : 0);
    }
};

/// `where(mask, a, 1)` keeps an operation on it from raising exceptions. Clang ignores those, and would rather choose
/// after the operation, so it must not see through that choice.
template <class T> MEMLET_HOST_DEVICE MEMLET_INLINE constexpr T kept_apart(T chosen, [[maybe_unused]] T alternative) {
#if defined(__clang__) && !defined(__CUDA_ARCH__)
    if constexpr (std::same_as<T, float> || std::same_as<T, double>)
        if (!std::is_constant_evaluated() && __builtin_constant_p(alternative) && alternative == 1)
            __asm__("" : MEMLET_IN_REAL_REGISTER(chosen));
#endif
    return chosen;
}

struct where {
    static constexpr description about{"where", 3, rule::selection, domain::all, 1};
    template <class T> MEMLET_HOST_DEVICE static constexpr T apply(bool condition, T a, T b) {
        return kept_apart(condition ? opaque(a) : opaque(b), b);
    }
};

} // namespace memlet::detail::ops
