#pragma once

// A read such as x(j / 2), in a map whose axis could not be split by the divisor, takes half a vector and repeats each
// element.

#include <memlet/host/isa.hpp>
#include <memlet/host/simd/simd.hpp>
#include <memlet/plan/evaluate.hpp>

#include <cstdint>
#include <type_traits>

namespace memlet::detail::host::inline MEMLET_ISA {

/// What a part of a subscript halves, if that grows by 1 along `Axis`; else void.
template <int Axis, class Part> struct halved {
    using type = void;
};
template <int Axis, atom_kind Kind, class A, int Slot>
    requires((Kind == atom_kind::floor_div || Kind == atom_kind::truncated_div) && has(A::unit_steps, Axis))
struct halved<Axis, plan::atom<Kind, A, plan::affine<2>, Slot>> {
    using type = A;
};
template <int Axis, std::int64_t Constant, std::int64_t Coefficient, class Symbol, class... Others>
struct halved<Axis, plan::affine<Constant, plan::term<Coefficient, Symbol>, Others...>>
    : std::conditional_t<
          !has(Symbol::axes, Axis), halved<Axis, plan::affine<0, Others...>>,
          halved<Axis,
                 std::conditional_t<Coefficient == 1 && !has(plan::affine<0, Others...>::axes, Axis), Symbol, void>>> {
};

template <int Axis, int Lanes, class Memlet> struct upsampled {
    static constexpr bool exists = false;
};

template <int Axis, int Lanes, class Array, class... Subscripts>
    requires((0 + ... + int{has(Subscripts::axes, Axis)}) == 1 &&
             (!std::is_void_v<typename halved<Axis, Subscripts>::type> || ...) &&
             std::is_arithmetic_v<typename Array::type> && !std::is_same_v<typename Array::type, bool> && Lanes >= 8)
struct upsampled<Axis, Lanes, plan::memlet<Array, Subscripts...>> {
    static constexpr bool exists = true;
    using T = typename Array::type;

    /// For the vector at `point`. Returns false if its dividends are not all positive or 0.
    template <class Frame>
    MEMLET_INLINE static bool find(const Frame& frame, std::int64_t* point, simd::pack<T, Lanes>& found) {
        constexpr int along = [] {
            int n = 0;
            static_cast<void>(((has(Subscripts::axes, Axis) || (++n, false)) || ...));
            return n;
        }();
        const std::int64_t dividend =
            halved<Axis, plan::type_at<along, plan::types<Subscripts...>>>::type::at(frame, point);
        if (dividend < 0) return false;
        const T* const first = plan::memlet<Array, Subscripts...>::address(frame, point);
        const std::int64_t stride = along == Array::unit_axis ? 1 : frame.arrays[Array::id].strides[along];
        const auto half = [&](const T* from) MEMLET_INLINE_LAMBDA {
            return stride == 1   ? simd::load<Lanes / 2>(from)
                   : stride == 2 ? simd::load_every<2, Lanes / 2>(from)
                                 : simd::load_strided<Lanes / 2>(from, stride, Lanes / 2);
        };
        const auto even = half(first);
        const auto odd = dividend % 2 == 0 ? even : half(first + stride);
        found = simd::shuffle<Lanes>(even, odd, [](int n) { return (n / 2) + (n % 2 * Lanes / 2); });
        return true;
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
