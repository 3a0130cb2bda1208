#pragma once

// A read such as x(j / 2), in a map whose axis could not be split by the divisor, takes part of a vector and repeats
// each element. The divisor is 2, 4 or 8, as for the weights in a byte or a word.

#include <memlet/host/isa.hpp>
#include <memlet/host/simd/simd.hpp>
#include <memlet/plan/evaluate.hpp>

#include <cstdint>
#include <type_traits>

namespace memlet::detail::host::inline MEMLET_ISA {

/// What a part of a subscript divides, if that grows by 1 along `Axis`; else void.
template <int Axis, class Part> struct divided {
    using type = void;
    static constexpr int divisor = 0;
};
template <int Axis, atom_kind Kind, class A, std::int64_t Divisor, int Slot>
    requires((Kind == atom_kind::floor_div || Kind == atom_kind::truncated_div) && has(A::unit_steps, Axis) &&
             (Divisor == 2 || Divisor == 4 || Divisor == 8))
struct divided<Axis, plan::atom<Kind, A, plan::affine<Divisor>, Slot>> {
    using type = A;
    static constexpr int divisor = Divisor;
};
template <int Axis, std::int64_t Constant, std::int64_t Coefficient, class Symbol, class... Others>
struct divided<Axis, plan::affine<Constant, plan::term<Coefficient, Symbol>, Others...>>
    : std::conditional_t<
          !has(Symbol::axes, Axis), divided<Axis, plan::affine<0, Others...>>,
          divided<Axis,
                  std::conditional_t<Coefficient == 1 && !has(plan::affine<0, Others...>::axes, Axis), Symbol, void>>> {
};

template <int Axis, int Lanes, class Memlet> struct upsampled {
    static constexpr bool exists = false;
};

template <int Axis, int Lanes, class Array, class... Subscripts>
    requires((0 + ... + int{has(Subscripts::axes, Axis)}) == 1 &&
             ((divided<Axis, Subscripts>::divisor != 0 && divided<Axis, Subscripts>::divisor < Lanes) || ...) &&
             std::is_arithmetic_v<typename Array::type> && !std::is_same_v<typename Array::type, bool> && Lanes >= 8)
struct upsampled<Axis, Lanes, plan::memlet<Array, Subscripts...>> {
    static constexpr bool exists = true;
    using T = typename Array::type;

    /// For the vector at `point`. Returns false if its dividends are not all positive or 0, or if it starts within a
    /// run of more than two.
    template <class Frame>
    MEMLET_INLINE static bool find(const Frame& frame, std::int64_t* point, simd::pack<T, Lanes>& found) {
        constexpr int along = [] {
            int n = 0;
            static_cast<void>(((has(Subscripts::axes, Axis) || (++n, false)) || ...));
            return n;
        }();
        using quotient = divided<Axis, plan::type_at<along, plan::types<Subscripts...>>>;
        constexpr int divisor = quotient::divisor, count = Lanes / divisor;
        const std::int64_t dividend = quotient::type::at(frame, point);
        if (dividend < 0 || (divisor > 2 && dividend % divisor != 0)) return false;
        const T* const first = plan::memlet<Array, Subscripts...>::address(frame, point);
        const std::int64_t stride = along == Array::unit_axis ? 1 : frame.arrays[Array::id].strides[along];
        const auto distinct = [&](const T* from) MEMLET_INLINE_LAMBDA {
            return stride == 1   ? simd::load<count>(from)
                   : stride == 2 ? simd::load_every<2, count>(from)
                                 : simd::load_strided<count>(from, stride, count);
        };
        const auto even = distinct(first);
        const auto odd = dividend % divisor == 0 ? even : distinct(first + stride);
        found = interleaved<count>(even, odd);
        return true;
    }

private:
    /// GCC takes a shuffle through memory if it more than doubles the length.
    template <int Count>
    MEMLET_INLINE static simd::pack<T, Lanes> interleaved(simd::pack<T, Count> even, simd::pack<T, Count> odd) {
        const auto both = simd::shuffle<2 * Count>(even, odd, [](int n) { return (n / 2) + (n % 2 * Count); });
        if constexpr (2 * Count == Lanes)
            return both;
        else
            return interleaved<2 * Count>(both, both);
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
