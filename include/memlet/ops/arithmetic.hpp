#pragma once

// Arithmetic on scalars. Every operation is total: integers wrap, and dividing one by 0 gives 0.

#include <memlet/ops/ieee.hpp>
#include <memlet/ops/type_rules.hpp>
#include <memlet/support/config.hpp>

#include <cmath>
#include <complex>
#include <concepts>
#include <type_traits>

namespace memlet::detail::ops {

/// At least as wide as `unsigned`, since C++ would promote a narrower one to `int`.
template <std::integral T>
MEMLET_HOST_DEVICE constexpr std::common_type_t<std::make_unsigned_t<T>, unsigned> wrapping(T value) {
    return static_cast<std::make_unsigned_t<T>>(value);
}

template <class T> MEMLET_HOST_DEVICE constexpr bool is_negative(T value) {
    if constexpr (std::is_unsigned_v<T>)
        return false;
    else
        return value < T{0};
}

struct add {
    static constexpr description about{"+", 2, rule::arithmetic, domain::all, 1};
    MEMLET_EITHER_SIDE
    template <class T> MEMLET_HOST_DEVICE static constexpr T apply(T a, T b) {
        if constexpr (std::integral<T>)
            return static_cast<T>(wrapping(a) + wrapping(b));
        else
            return a + b;
    }
};

struct subtract {
    static constexpr description about{"-", 2, rule::arithmetic, domain::all, 1, mixed_signs::difference};
    MEMLET_EITHER_SIDE
    template <class T> MEMLET_HOST_DEVICE static constexpr T apply(T a, T b) {
        if constexpr (std::integral<T>)
            return static_cast<T>(wrapping(a) - wrapping(b));
        else
            return a - b;
    }
};

struct multiply {
    static constexpr description about{"*", 2, rule::arithmetic, domain::all, 1};
    MEMLET_EITHER_SIDE
    template <class T> MEMLET_HOST_DEVICE static constexpr T apply(T a, T b) {
        if constexpr (std::integral<T>)
            return static_cast<T>(wrapping(a) * wrapping(b));
        else
            return a * b;
    }
};

struct negate {
    static constexpr description about{"-", 1, rule::arithmetic, domain::all, 1, mixed_signs::difference};
    MEMLET_EITHER_SIDE
    template <class T> MEMLET_HOST_DEVICE static constexpr T apply(T a) {
        if constexpr (std::integral<T>)
            return subtract::apply(T{0}, a);
        else
            return -a;
    }
};

struct divide {
    static constexpr description about{"/", 2, rule::arithmetic, domain::all, 4, mixed_signs::as_left};
    MEMLET_EITHER_SIDE
    template <class T> MEMLET_HOST_DEVICE static constexpr T apply(T a, T b) {
        if constexpr (std::integral<T>) {
            if (b == 0) return 0;
            if (is_negative(b) && b == static_cast<T>(-1)) return negate::apply(a);
        }
        return quotient_of(a, b);
    }
};

/// C++'s `%`: the result has the sign of the dividend.
struct modulo {
    static constexpr description about{"%", 2, rule::arithmetic, domain::integers, 8, mixed_signs::as_left};
    template <class T> MEMLET_HOST_DEVICE static constexpr T apply(T a, T b) {
        return b == 0 || (is_negative(b) && b == static_cast<T>(-1)) ? T{0} : static_cast<T>(a % b);
    }
};

/// Python's `%`: the result has the sign of the divisor.
struct mod {
    static constexpr description about{"mod", 2, rule::arithmetic, domain::ordered, 12, mixed_signs::as_left};
    template <class T> MEMLET_HOST_DEVICE static constexpr T apply(T a, T b) {
        T rest{};
        if constexpr (std::integral<T>)
            rest = modulo::apply(a, b);
        else
            rest = std::fmod(a, b);
        if (rest == 0) return is_negative(b) ? negate::apply(T{0}) : T{0};
        return is_negative(rest) != is_negative(b) ? add::apply(rest, b) : rest;
    }
};

/// Python's `//`.
struct floor_div {
    static constexpr description about{"floor_div", 2, rule::arithmetic, domain::ordered, 12, mixed_signs::as_left};
    template <class T> MEMLET_HOST_DEVICE static constexpr T apply(T a, T b) {
        if constexpr (std::integral<T>) {
            const bool rounded_up = modulo::apply(a, b) != 0 && is_negative(a) != is_negative(b);
            return divide::apply(a, b) - T{rounded_up};
        } else {
            if (b == 0) return a / b;
            // floor(a / b) would disagree with mod where the quotient rounds up to a whole number.
            const T rest = std::fmod(a, b);
            const bool rounded_up = rest != 0 && is_negative(rest) != is_negative(b);
            const T quotient = quotient_of<T>(a - rest, b) - static_cast<T>(rounded_up);
            if (quotient == 0) return std::copysign(T{0}, a / b);
            const T below = std::floor(quotient);
            return quotient - below > T{0.5} ? below + 1 : below;
        }
    }
};

struct abs {
    static constexpr description about{"abs", 1, rule::component, domain::all, 1};
    MEMLET_EITHER_SIDE
    template <class T> MEMLET_HOST_DEVICE static constexpr auto apply(T a) {
        if constexpr (complex_number<T>)
            return std::abs(a);
        else if constexpr (std::integral<T>)
            return is_negative(a) ? negate::apply(a) : a;
        else
            return std::fabs(a);
    }
};

/// NaN in either operand passes through. A branch of its own keeps that test out of the chain of a recurrence.
struct min {
    static constexpr description about{"min", 2, rule::choice, domain::ordered, 1, mixed_signs::never};
    template <class T> MEMLET_HOST_DEVICE static constexpr T apply(T a, T b) {
        if constexpr (!std::integral<T>)
            if (is_nan(b)) [[unlikely]]
                return b;
        if constexpr (under_fast_math<T>)
            if (a = opaque(a), b = opaque(b); is_nan(a)) return a;
        return unbranched<T>(b < a ? b : a);
    }
};

struct max {
    static constexpr description about{"max", 2, rule::choice, domain::ordered, 1, mixed_signs::always};
    template <class T> MEMLET_HOST_DEVICE static constexpr T apply(T a, T b) {
        if constexpr (!std::integral<T>)
            if (is_nan(b)) [[unlikely]]
                return b;
        if constexpr (under_fast_math<T>)
            if (a = opaque(a), b = opaque(b); is_nan(a)) return a;
        return unbranched<T>(b > a ? b : a);
    }
};

struct relu {
    static constexpr description about{"relu", 1, rule::choice, domain::ordered, 1};
    template <class T> MEMLET_HOST_DEVICE static constexpr T apply(T a) {
        if constexpr (under_fast_math<T>)
            if (is_nan(a)) return a;
        return is_negative(a) ? T{0} : a;
    }
};

struct complex {
    static constexpr description about{"complex", 2, rule::complexify, domain::ordered, 0};
    template <class T> static constexpr std::complex<T> apply(T real, T imaginary) { return {real, imaginary}; }
};

struct real {
    static constexpr description about{"real", 1, rule::component, domain::all, 0};
    MEMLET_EITHER_SIDE
    template <class T> MEMLET_HOST_DEVICE static constexpr auto apply(T a) {
        if constexpr (complex_number<T>)
            return a.real();
        else
            return a;
    }
};

struct imag {
    static constexpr description about{"imag", 1, rule::component, domain::all, 0};
    MEMLET_EITHER_SIDE
    template <class T> MEMLET_HOST_DEVICE static constexpr auto apply([[maybe_unused]] T a) {
        if constexpr (complex_number<T>)
            return a.imag();
        else
            return T{0};
    }
};

struct conj {
    static constexpr description about{"conj", 1, rule::arithmetic, domain::all, 1};
    MEMLET_EITHER_SIDE
    template <class T> MEMLET_HOST_DEVICE static constexpr T apply(T a) {
        if constexpr (complex_number<T>)
            return {a.real(), -a.imag()};
        else
            return a;
    }
};

} // namespace memlet::detail::ops
