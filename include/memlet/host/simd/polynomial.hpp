#pragma once

// What the elementary functions are built from. Their coefficients are minimax fits of the error of the function's
// result, by the Remez exchange, on the intervals named beside them.

#include <memlet/host/simd/arithmetic.hpp>
#include <memlet/host/simd/pack.hpp>
#include <memlet/host/simd/real.hpp>
#include <memlet/ops/registry.hpp>

#include <cstddef>

namespace memlet::detail::host::inline MEMLET_ISA::simd {

template <class T, int Lanes>
concept has_fused_multiply_add = has_native<ops::fma, pack<T, Lanes>, pack<T, Lanes>, pack<T, Lanes>>;

/// a * b + c, fused where the hardware can.
template <class T, int Lanes>
MEMLET_INLINE pack<T, Lanes> multiply_add(pack<T, Lanes> a, pack<T, Lanes> b, pack<T, Lanes> c) {
    if constexpr (has_fused_multiply_add<T, Lanes>)
        return as_rounded(native(ops::fma{}, as_rounded(a), as_rounded(b), as_rounded(c)));
    else
        return as_rounded(pack<T, Lanes>{(as_rounded(a).lanes * as_rounded(b).lanes) + as_rounded(c).lanes});
}

/// a * b - c, for a `c` so near the product that the product's own rounding would swamp the difference.
template <class T, int Lanes>
MEMLET_INLINE pack<T, Lanes> product_excess(pack<T, Lanes> a, pack<T, Lanes> b, pack<T, Lanes> c) {
    if constexpr (has_fused_multiply_add<T, Lanes>) {
        return multiply_add(a, b, pack<T, Lanes>{-c.lanes});
    } else { // The product of the upper halves of the digits is exact.
        constexpr auto upper_half = ~unsigned_like<T>{0} << ((format<T>::fraction_bits + 2) / 2);
        const auto a_head = reinterpret_cast<vector<T, Lanes>>(bits_of(a).lanes & upper_half);
        const auto b_head = reinterpret_cast<vector<T, Lanes>>(bits_of(b).lanes & upper_half);
        const auto a_tail = as_rounded(pack<T, Lanes>{a.lanes - a_head}).lanes;
        const auto b_tail = as_rounded(pack<T, Lanes>{b.lanes - b_head}).lanes;
        const auto of_heads = as_rounded(pack<T, Lanes>{(a_head * b_head) - as_rounded(c).lanes}).lanes;
        return as_rounded(
            pack<T, Lanes>{of_heads + as_rounded(pack<T, Lanes>{(a_head * b_tail) + (a_tail * b.lanes)}).lanes});
    }
}

/// A number with more digits than T has.
template <class T, int Lanes> struct two_parts {
    pack<T, Lanes> head, tail;
};

/// The sum and what its rounding lost. `a` must be the greater in size, unless the sum is exact.
template <class T, int Lanes> MEMLET_INLINE two_parts<T, Lanes> exact_sum(pack<T, Lanes> a, pack<T, Lanes> b) {
    a = as_rounded(a), b = as_rounded(b);
    const pack<T, Lanes> sum = as_rounded(pack<T, Lanes>{a.lanes + b.lanes});
    return {sum, as_rounded(pack<T, Lanes>{as_rounded(pack<T, Lanes>{a.lanes - sum.lanes}).lanes + b.lanes})};
}

template <class T, int Lanes> MEMLET_INLINE two_parts<T, Lanes> exact_product(pack<T, Lanes> a, pack<T, Lanes> b) {
    const pack<T, Lanes> product = as_rounded(pack<T, Lanes>{a.lanes * b.lanes});
    return {product, product_excess(a, b, product)};
}

/// Horner's rule in x^2 over pairs of terms: as few operations as in x, in a chain half as long.
template <std::size_t First = 0, class T, int Lanes, std::size_t Count>
MEMLET_INLINE pack<T, Lanes> polynomial(const T (&coefficients)[Count], pack<T, Lanes> x, pack<T, Lanes> square) {
    pack<T, Lanes> sum = broadcast<Lanes>(coefficients[First]);
    if constexpr (First + 1 < Count) sum = multiply_add(broadcast<Lanes>(coefficients[First + 1]), x, sum);
    if constexpr (First + 2 < Count) sum = multiply_add(polynomial<First + 2>(coefficients, x, square), square, sum);
    return sum;
}

/// The `Span` terms from `First` on, as a tree, which has the shortest chain. `powers[k]` is x^(2^k).
template <std::size_t First, std::size_t Span, class T, int Lanes, std::size_t Count>
MEMLET_INLINE pack<T, Lanes> tree_of_terms(const T (&coefficients)[Count], const pack<T, Lanes>* powers) {
    if constexpr (Span == 1) {
        return broadcast<Lanes>(coefficients[First]);
    } else {
        constexpr std::size_t low = Span > 4 ? 4 : Span > 2 ? 2 : 1;
        return multiply_add(tree_of_terms<First + low, Span - low>(coefficients, powers), powers[low / 2],
                            tree_of_terms<First, low>(coefficients, powers));
    }
}

/// Adds the first term last, so that the sum is rounded only once at its full size.
template <class T, int Lanes, std::size_t Count>
MEMLET_INLINE pack<T, Lanes> careful_polynomial(const T (&coefficients)[Count], pack<T, Lanes> x) {
    const pack<T, Lanes> square{x.lanes * x.lanes};
    const pack<T, Lanes> powers[] = {x, square, {square.lanes * square.lanes}};
    const pack<T, Lanes> rest =
        Count > 9 ? tree_of_terms<1, Count - 1>(coefficients, powers) : polynomial<1>(coefficients, x, square);
    return multiply_add(rest, x, broadcast<Lanes>(coefficients[0]));
}

} // namespace memlet::detail::host::inline MEMLET_ISA::simd
