#pragma once

// An index as a value, along a row. One that is used in a narrow type is counted in that, not in 64 bits.

#include <memlet/host/map/cursor.hpp>

#include <concepts>
#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA {

/// Stands for the conversion of a linear `symbolic`.
template <class Affine, class T> struct converted_index : plan::symbolic<Affine> {
    using type = T;
};

template <int Axis, class Conversion, class Operand> struct fused_with_index {
    using type = Conversion;
};
template <int Axis, class Conversion, class Affine>
    requires(has(Affine::axes & ~Affine::nonlinear, Axis))
struct fused_with_index<Axis, Conversion, plan::symbolic<Affine>> {
    using type = converted_index<Affine, typename Conversion::type>;
};

/// What a row runs for one of the `Instructions` of a tasklet.
template <int Axis, class Instruction, class Instructions> struct as_run_in_row {
    using type = Instruction;
};
template <int Axis, class T, bit_set Axes, int Operand, class Instructions>
    requires(simd::integer_or_real<T> && sizeof(T) <= 4)
struct as_run_in_row<Axis, plan::operation<ops::cast, T, Axes, Operand>, Instructions>
    : fused_with_index<Axis, plan::operation<ops::cast, T, Axes, Operand>, plan::type_at<Operand, Instructions>> {};

/// `first`, `first + step` and so on as a `T`. Unless it is `Full`, the lanes from `count` on repeat the first.
template <class T, int Lanes, bool Full>
MEMLET_INLINE simd::pack<T, Lanes> counted_from(std::int64_t first, std::int64_t step, [[maybe_unused]] int count) {
    if constexpr (std::same_as<T, std::int64_t>) {
        return Full ? simd::iota<Lanes>(first, step) : simd::iota_repeating<Lanes>(first, step, count, 0);
    } else if constexpr (std::floating_point<T>) {
        constexpr std::int64_t most = 1 << 30;
        if (first > -most && first < most && step > -most / Lanes && step < most / Lanes) [[likely]]
            return simd::convert<T>(counted_from<std::int32_t, Lanes, Full>(first, step, count));
        return generate_in_loop<T, Lanes>(count, [=](int lane) MEMLET_INLINE_LAMBDA {
            return static_cast<T>(wrapping_add(first, wrapping_multiply(step, lane)));
        });
    } else {
        const auto start = simd::broadcast<Lanes>(static_cast<T>(first));
        const auto steps =
            simd::generate<T, Lanes>([step](int lane) MEMLET_INLINE_LAMBDA { return wrapping_multiply(step, lane); });
        const auto all = simd::apply<ops::add, T>(start, steps);
        return Full ? all : simd::keep_first(all, start, count);
    }
}

} // namespace memlet::detail::host::inline MEMLET_ISA
