#pragma once

// The two operations behind random numbers. Each gives the same bits on every processor.

#include <memlet/ops/math.hpp>
#include <memlet/ops/rounded.hpp>
#include <memlet/ops/type_rules.hpp>
#include <memlet/support/config.hpp>

#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

namespace memlet::detail::ops {

/// Words 0 and 1 of Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). Each operand holds two words, the first in
/// its low half.
struct philox {
    static constexpr description about{"philox", 3, rule::arithmetic, domain::integers, 60};
    static constexpr int rounds = 10;
    static constexpr std::uint32_t first_factor = 0xD2511F53, second_factor = 0xCD9E8D57;
    static constexpr std::uint32_t first_key_step = 0x9E3779B9, second_key_step = 0xBB67AE85;

    template <class T> MEMLET_HOST_DEVICE static constexpr T apply(T key, T first_words, T last_words) {
        std::uint32_t k0 = word(key, 0), k1 = word(key, 1);
        std::uint32_t c0 = word(first_words, 0), c1 = word(first_words, 1);
        std::uint32_t c2 = word(last_words, 0), c3 = word(last_words, 1);
        for (int round = 0; round < rounds; ++round, k0 += first_key_step, k1 += second_key_step) {
            const std::uint64_t first = std::uint64_t{first_factor} * c0, second = std::uint64_t{second_factor} * c2;
            c0 = word(second, 1) ^ c1 ^ k0, c1 = word(second, 0);
            c2 = word(first, 1) ^ c3 ^ k1, c3 = word(first, 0);
        }
        return static_cast<T>((std::uint64_t{c1} << 32U) | c0);
    }

private:
    template <class T> MEMLET_HOST_DEVICE static constexpr std::uint32_t word(T pair, unsigned which) {
        return static_cast<std::uint32_t>(static_cast<std::uint64_t>(pair) >> (32 * which));
    }
};

/// `sqrt(-2 log u) sin(t)` for u in (0, 1] and t in [-pi/2, pi/2]. Libraries differ in the last bits of log and sin, so
/// both are series of correctly rounded steps.
struct box_muller {
    static constexpr description about{"box_muller", 2, rule::analytic, domain::ordered, 50};

    template <class T> using bits_for = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

    /// `Values` are numbers of type T or vectors of them, which `Lanes` knows how to make and to work on.
    MEMLET_EITHER_SIDE
    template <class T, class Lanes, class Values>
    MEMLET_HOST_DEVICE MEMLET_INLINE static Values with(Values u, Values t) {
        constexpr bool is_float = sizeof(T) == 4;
        Values exponent = u;
        const Values mantissa = Lanes::split(u, exponent), one = Lanes::all(T{1});
        const Values s = Lanes::template of<divide>(Lanes::template of<subtract>(mantissa, one),
                                                    Lanes::template of<add>(mantissa, one));
        const Values of_mantissa = odd_series<T, Lanes, is_float ? 9 : 21, false>(s, T{-4});
        const Values of_exponent = times<Lanes>(exponent, Lanes::all(static_cast<T>(-1.3862943611198906188)));
        const Values radius = Lanes::template of<sqrt>(Lanes::template of<add>(of_exponent, of_mantissa));
        return times<Lanes>(radius, odd_series<T, Lanes, is_float ? 13 : 21, true>(t, T{1}));
    }

    /// The constants with which `split` takes a number apart into a power of two and a factor near 1.
    template <class T> struct format {
        using bits = bits_for<T>;
        static constexpr unsigned shift = std::numeric_limits<T>::digits - 1;
        static constexpr bits bias = std::numeric_limits<T>::max_exponent - 1, fraction = (bits{1} << shift) - 1;
        static constexpr auto root_of_half = static_cast<bits>(sizeof(T) == 4 ? 0x3F3504F3 : 0x3FE6A09E667F3BCD);
        static constexpr bits carry = (bias << shift) - root_of_half;
        static constexpr bits counting = (bias + shift) << shift; // the fraction field of this counts whole numbers
        static constexpr auto zero_exponent = static_cast<T>((bits{1} << shift) + bias);
    };

    MEMLET_EITHER_SIDE
    template <class T> MEMLET_HOST_DEVICE static T apply(T u, T t) { return with<T, one_lane>(u, t); }

private:
    struct one_lane {
        template <class T> MEMLET_HOST_DEVICE static T all(T value) { return value; }
        MEMLET_EITHER_SIDE
        template <class Op, class... T> MEMLET_HOST_DEVICE static auto of(T... operands) {
            return Op::apply(operands...);
        }
        template <class T> MEMLET_HOST_DEVICE static T split(T u, T& exponent) {
            using known = format<T>;
            bits_for<T> bits = 0;
            std::memcpy(&bits, &u, sizeof(u));
            bits += known::carry;
            const bits_for<T> high = (bits >> known::shift) | known::counting;
            const bits_for<T> low = (bits & known::fraction) + known::root_of_half;
            std::memcpy(&exponent, &high, sizeof(u)), std::memcpy(&u, &low, sizeof(u));
            exponent -= known::zero_exponent;
            return u;
        }
    };

    MEMLET_EITHER_SIDE
    template <class Lanes, class Values> MEMLET_HOST_DEVICE MEMLET_INLINE static Values times(Values a, Values b) {
        return Lanes::template of<rounded<multiply>>(a, b);
    }

    /// Of the series of sin, or else of atanh.
    template <int Power, bool IsSine>
    static constexpr double coefficient = [] {
        double value = IsSine ? 1 : 1.0 / Power;
        for (int n = 3; IsSine && n <= Power; n += 2) value /= -n * (n - 1);
        return value;
    }();

    MEMLET_EITHER_SIDE
    template <class T, class Lanes, int Last, bool IsSine, int Power, class Values>
    MEMLET_HOST_DEVICE MEMLET_INLINE static Values terms_from(Values square, T factor) {
        constexpr auto own = static_cast<T>(coefficient<Power, IsSine>);
        if constexpr (Power == Last)
            return Lanes::all(factor * own);
        else
            return Lanes::template of<add>(
                Lanes::all(factor * own),
                times<Lanes>(square, terms_from<T, Lanes, Last, IsSine, Power + 2>(square, factor)));
    }

    /// `factor` is a power of two.
    MEMLET_EITHER_SIDE
    template <class T, class Lanes, int Last, bool IsSine, class Values>
    MEMLET_HOST_DEVICE MEMLET_INLINE static Values odd_series(Values x, T factor) {
        return times<Lanes>(x, terms_from<T, Lanes, Last, IsSine, 1>(times<Lanes>(x, x), factor));
    }
};

} // namespace memlet::detail::ops
