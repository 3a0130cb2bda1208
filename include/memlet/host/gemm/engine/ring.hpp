#pragma once

// The arithmetic of a contraction.

#include <memlet/host/simd/simd.hpp>

#include <algorithm>
#include <concepts>
#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA::engine {

template <class Dot, class Words = simd::pack<std::int32_t, std::max(vector_bytes / 4, 1)>>
inline constexpr bool has_dot = simd::has_native<Dot, Words, Words, Words>;

/// How many products of bytes one instruction adds to a sum of 32 bits.
inline constexpr int terms_in_a_dot = has_dot<simd::add_products_of_bytes>    ? 4
                                      : has_dot<simd::add_products_of_halves> ? 2
                                                                              : 1;

/// `Pair` makes a term of two operands, and `Combine` joins terms. A run of at most `max_depth` terms is formed in
/// `Computed`, which for narrow integers may be a real that holds it exactly. For bytes it may be int32, of which each
/// holds a `group` of terms.
template <class Result, class Combine = ops::add, class Pair = ops::multiply, class Computed = Result> struct ring {
    using result = Result;
    using computed = Computed;
    static constexpr int group =
        std::same_as<Result, std::int64_t> && std::same_as<Computed, std::int32_t> ? terms_in_a_dot : 1;

    /// Otherwise alpha is 1, and beta is 0 or 1.
    static constexpr bool scales = std::same_as<Combine, ops::add> && std::same_as<Pair, ops::multiply>;
    static constexpr bool loses_accuracy =
        std::same_as<Combine, ops::add> && (std::same_as<Result, float> || std::same_as<Result, std::complex<float>>);

    template <class T> static constexpr T identity = ops::identity_of<T>(ops::code<Combine>);

    template <class T, int Lanes>
    MEMLET_INLINE static simd::pack<T, Lanes> with_term(simd::pack<T, Lanes> sum, simd::pack<T, Lanes> a,
                                                        simd::pack<T, Lanes> b) {
        if constexpr (complex_number<T>) { // As in BLAS, with no care for infinities.
            using part = typename T::value_type;
            const auto real = with_term(sum.real, a.real, b.real);
            return {simd::apply<ops::subtract, part>(real, simd::apply<ops::multiply, part>(a.imaginary, b.imaginary)),
                    with_term(with_term(sum.imaginary, a.real, b.imaginary), a.imaginary, b.real)};
        } else if constexpr (group == 4) {
            return simd::native(simd::add_products_of_bytes{}, sum, a, b);
        } else if constexpr (group == 2) {
            // GCC would put off the additions, and spill the products.
            return simd::loaded_once(simd::native(simd::add_products_of_halves{}, sum, a, b));
        } else {
            return simd::apply<Combine, T>(sum, simd::apply<Pair, T>(a, b));
        }
    }

    template <int Lanes>
    MEMLET_INLINE static simd::pack<Result, Lanes> scaled([[maybe_unused]] Result factor,
                                                          simd::pack<Result, Lanes> value) {
        if constexpr (!scales)
            return value;
        else if constexpr (complex_number<Result>)
            return factor == Result{1} ? value : with_term(decltype(value){}, simd::broadcast<Lanes>(factor), value);
        else
            return simd::apply<ops::multiply, Result>(simd::broadcast<Lanes>(factor), value);
    }

    template <int Lanes>
    MEMLET_INLINE static simd::pack<Result, Lanes> combined(simd::pack<Result, Lanes> a, simd::pack<Result, Lanes> b) {
        return simd::apply<Combine, Result>(a, b);
    }
};

inline constexpr int max_depth = 1024;
/// Likewise for groups. Their terms are too few to overflow a sum of 32 bits.
inline constexpr int max_groups = 512;

} // namespace memlet::detail::host::inline MEMLET_ISA::engine
