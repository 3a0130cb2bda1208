#pragma once

// The arithmetic of a contraction.

#include <memlet/host/simd/simd.hpp>

#include <concepts>
#include <cstdint>
#include <type_traits>

namespace memlet::detail::host::inline MEMLET_ISA::engine {

/// `Pair` makes a term of two operands, and `Combine` joins terms. A run of at most `max_depth` terms is formed in
/// `Computed`, which for narrow integers may be a real that holds it exactly. Bytes may be held in int16 instead: one
/// instruction then adds two of their terms to each sum of 32 bits.
template <class Result, class Combine = ops::add, class Pair = ops::multiply, class Computed = Result> struct ring {
    using result = Result;
    using computed = Computed;
    static constexpr bool takes_pairs = std::same_as<Computed, std::int16_t>;
    using summed = std::conditional_t<takes_pairs, std::int32_t, Computed>;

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

} // namespace memlet::detail::host::inline MEMLET_ISA::engine
