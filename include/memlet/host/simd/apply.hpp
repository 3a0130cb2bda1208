#pragma once

// Every operation on packs: by an instruction, by generic vector code, or failing those lane by lane.

#include <memlet/host/simd/arithmetic.hpp>
#include <memlet/host/simd/complex.hpp>
#include <memlet/host/simd/convert.hpp>
#include <memlet/host/simd/derived.hpp>
#include <memlet/host/simd/division.hpp>
#include <memlet/host/simd/each_lane.hpp>
#include <memlet/host/simd/error_function.hpp>
#include <memlet/host/simd/exponential.hpp>
#include <memlet/host/simd/logic.hpp>
#include <memlet/host/simd/memory.hpp>
#include <memlet/host/simd/pack.hpp>
#include <memlet/host/simd/power.hpp>
#include <memlet/host/simd/real.hpp>
#include <memlet/host/simd/remainders.hpp>
#include <memlet/host/simd/trigonometric.hpp>
#include <memlet/ops/registry.hpp>
#include <memlet/ops/rounded.hpp>

namespace memlet::detail::host::inline MEMLET_ISA::simd {

/// Above this cost an operation is a library call, beside which one more call is nothing.
inline constexpr int most_inlined_cost = 10;

/// `ops::apply` in each lane. The results are the same, except for the sign of a zero from min and max, and the last
/// bits of the elementary functions and of complex products, quotients and sizes.
template <class Op, class Result, int Lanes, class... T>
MEMLET_INLINE pack<Result, Lanes> apply(pack<T, Lanes>... operands) {
    if constexpr (std::same_as<Op, ops::cast>) {
        return convert<Result>(operands...);
    } else if constexpr (ops::is_rounded<Op> && Lanes > 1) {
        return {ops::hide_origin(apply<typename Op::operation, Result>(operands...).lanes)};
    } else if constexpr (Lanes == 1) {
        if constexpr (requires { fusable(Op{}, lane(operands, 0)...); })
            return broadcast<1>(fusable(Op{}, lane(operands, 0)...));
        else
            return broadcast<1>(ops::apply<Op, Result>(lane(operands, 0)...));
    } else if constexpr (requires { despite_fast_math(Op{}, operands...); }) {
        return despite_fast_math(Op{}, operands...);
    } else if constexpr (has_native<Op, pack<T, Lanes>...>) {
        return native(Op{}, operands...);
    } else if constexpr (requires { vectorised(Op{}, operands...); }) {
        return vectorised(Op{}, operands...);
    } else if constexpr (Op::about.cost > most_inlined_cost || (complex_number<T> || ...)) {
        return apply_in_loop<Op, Result>(operands...);
    } else {
        return generate<Result, Lanes>(
            [&](int n) MEMLET_INLINE_LAMBDA { return ops::apply<Op, Result>(lane(operands, n)...); });
    }
}

template <class Op, int Width, class T, int Lanes> MEMLET_INLINE T reduce_first(pack<T, Lanes> a) {
    if constexpr (Width == 1) {
        return lane(a, 0);
    } else if constexpr (complex_number<T> && std::same_as<Op, ops::add>) {
        return {reduce_first<Op, Width>(a.real), reduce_first<Op, Width>(a.imaginary)};
    } else if constexpr (sizeof(a) > 16 || !vector_backed<T, Lanes>) {
        return reduce_first<Op, Width / 2>(apply<Op, T>(low_half(a), high_half(a)));
    } else { // There is no narrower register, so the lanes change places within this one.
        const auto partners = generate<T, Lanes>([a](int n) MEMLET_INLINE_LAMBDA { return lane(a, n ^ (Width / 2)); });
        return reduce_first<Op, Width / 2>(apply<Op, T>(a, partners));
    }
}

/// Combines lane n with lane n + Lanes / 2, and so on until one is left.
template <class Op, class T, int Lanes> MEMLET_INLINE T reduce(pack<T, Lanes> a) {
    if constexpr (std::same_as<T, bool> && Lanes > 1) {
        // Masks change width as they halve; plain integers do not.
        constexpr bool needs_all = std::same_as<Op, ops::logical_and> || std::same_as<Op, ops::min>;
        static_assert(needs_all || std::same_as<Op, ops::logical_or> || std::same_as<Op, ops::max>);
        return reduce<std::conditional_t<needs_all, ops::bit_and, ops::bit_or>>(bits_as<mask_lane<Lanes>>(a)) != 0;
    } else {
        return reduce_first<Op, Lanes>(a);
    }
}

/// Of `Rows` packs, each reduced as far as it then takes `Lanes / Rows` lanes of the result.
template <class Op, int Rows, class T, int Lanes>
MEMLET_INLINE pack<T, Lanes> reduce_rows_partly(const pack<T, Lanes>* rows) {
    if constexpr (Rows == 1) {
        return rows[0];
    } else {
        const auto a = reduce_rows_partly<Op, Rows / 2>(rows), b = reduce_rows_partly<Op, Rows / 2>(rows + (Rows / 2));
        constexpr int width = Lanes / Rows;
        return apply<Op, T>(shuffle<Lanes>(a, b, [](int n) { return n + (n / width * width); }),
                            shuffle<Lanes>(a, b, [](int n) { return n + (n / width * width) + width; }));
    }
}

/// `results[n]` becomes what `reduce` makes of `rows[n]`, for `count` of them. Many together take fewer shuffles, and
/// need not wait for each other. Both arrays have room for `Lanes`.
template <class Op, integer_or_real T, int Lanes>
MEMLET_NOINLINE void reduce_rows(pack<T, Lanes>* rows, int count, T* results) {
    if (4 * count <= Lanes) {
        MEMLET_ROLLED for (int n = 0; n < count; ++n) results[n] = reduce<Op>(rows[n]);
        return;
    }
    MEMLET_ROLLED for (int n = count; n < Lanes; ++n) rows[n] = rows[0];
    store(results, reduce_rows_partly<Op, Lanes>(rows));
}

} // namespace memlet::detail::host::inline MEMLET_ISA::simd
