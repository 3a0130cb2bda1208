#pragma once

// An index as a value, along a row. One that is used in a narrow type is counted in that, not in 64 bits, and one that
// is compared with a bound needs only the numbers of the lanes.

#include <memlet/host/map/cursor.hpp>

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <type_traits>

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

/// Stands for `Index Op Bound`, or the other way round if it `IsSwapped`. The index rises by 1 along the row.
template <class Op, class Index, class Bound, bool IsSwapped> struct compared_index : plan::symbolic<Index> {
    using type = bool;
};

template <class Instruction> struct affine_in {};
template <class Affine> struct affine_in<plan::symbolic<Affine>> : std::type_identity<Affine> {};
template <std::int64_t Value>
struct affine_in<plan::constant<std::int64_t, Value>> : std::type_identity<plan::affine<Value>> {};

template <int Axis, class Index, class Bound>
concept index_and_bound =
    Axis >= 0 && has(affine_in<Index>::type::unit_steps, Axis) && !has(affine_in<Bound>::type::axes, Axis);

/// What a row runs for one of the `Instructions` of a tasklet.
template <int Axis, class Instruction, class Instructions> struct as_run_in_row {
    using type = Instruction;
};
template <int Axis, class T, bit_set Axes, int Operand, class Instructions>
    requires(simd::integer_or_real<T> && sizeof(T) <= 4)
struct as_run_in_row<Axis, plan::operation<ops::cast, T, Axes, Operand>, Instructions>
    : fused_with_index<Axis, plan::operation<ops::cast, T, Axes, Operand>, plan::type_at<Operand, Instructions>> {};

template <int Axis, class Op, bit_set Axes, int Left, int Right, class Instructions>
    requires(Op::about.typing == ops::rule::comparison)
struct as_run_in_row<Axis, plan::operation<Op, bool, Axes, Left, Right>, Instructions> {
    using left = plan::type_at<Left, Instructions>;
    using right = plan::type_at<Right, Instructions>;

    static auto chosen() {
        if constexpr (index_and_bound<Axis, left, right>)
            return compared_index<Op, typename affine_in<left>::type, typename affine_in<right>::type, false>{};
        else if constexpr (index_and_bound<Axis, right, left>)
            return compared_index<Op, typename affine_in<right>::type, typename affine_in<left>::type, true>{};
        else
            return plan::operation<Op, bool, Axes, Left, Right>{};
    }

    using type = decltype(chosen());
};

/// A `compared_index` along a row. Its run is the stretch around the middle in which the result stays the same.
template <class Op, class Index, class Bound, bool IsSwapped, int Lanes> class comparison_cursor : public no_cursor {
public:
    static constexpr bool has_run = true;

    template <class Frame> MEMLET_INLINE void aim(const Frame& frame, std::int64_t* start) {
        first_ = Index::at(frame, start), bound_ = Bound::at(frame, start);
    }

    MEMLET_INLINE bool find_run(const auto& /*frame*/, const std::int64_t* /*start*/, std::int64_t length) {
        middle_ = length / 2;
        if (first_ > INT64_MAX - length) return true;
        const std::int64_t meeting = steps_to_bound(first_, length);
        const std::int64_t apart = holds(bound_, bound_) == holds(first_ + middle_, bound_) ? 0 : 1;
        run_ = meeting < middle_ ? stretch{meeting + apart, length}
                                 : stretch{meeting > middle_ ? 0 : meeting, meeting + 1 - apart};
        return true;
    }

    MEMLET_INLINE void narrow_to_run(std::int64_t& begin, std::int64_t& end) const {
        begin = std::max(begin, run_.begin);
        end = std::min(end, run_.end);
    }

    /// Unless it is `Full`, the lanes from `count` on repeat the first.
    template <bool Full, bool InRun> MEMLET_INLINE simd::pack<bool, Lanes> load(std::int64_t along, int count) const {
        if constexpr (InRun || Lanes == 1) {
            return simd::broadcast<Lanes>(holds(wrapping_add(first_, InRun ? middle_ : along), bound_));
        } else {
            const std::int64_t first = wrapping_add(first_, along);
            if (first > INT64_MAX - Lanes) [[unlikely]]
                return generate_in_loop<bool, Lanes>(
                    count, [&](int lane) MEMLET_INLINE_LAMBDA { return holds(wrapping_add(first, lane), bound_); });
            using T = simd::mask_lane<Lanes>;
            auto lanes = simd::generate<T, Lanes>([](int lane) MEMLET_INLINE_LAMBDA { return lane; });
            if constexpr (!Full) lanes = simd::keep_first(lanes, simd::pack<T, Lanes>{}, count);
            const auto limit = simd::broadcast<Lanes>(static_cast<T>(steps_to_bound(first, Lanes)));
            return IsSwapped ? simd::apply<Op, bool>(limit, lanes) : simd::apply<Op, bool>(lanes, limit);
        }
    }

private:
    MEMLET_INLINE static bool holds(std::int64_t index, std::int64_t bound) {
        return IsSwapped ? Op::apply(bound, index) : Op::apply(index, bound);
    }

    /// From -1 up to `most`.
    MEMLET_INLINE std::int64_t steps_to_bound(std::int64_t from, std::int64_t most) const {
        return bound_ < from ? -1 : std::min(bound_, from + most) - from;
    }

    std::int64_t first_ = 0, bound_ = 0, middle_ = 0;
    stretch run_{0, 0};
};

template <class Op, class Index, class Bound, bool IsSwapped, int Axis, int Lanes, int Channels>
struct cursor_for<compared_index<Op, Index, Bound, IsSwapped>, Axis, Lanes, Channels> {
    using type = comparison_cursor<Op, Index, Bound, IsSwapped, Lanes>;
};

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
        auto steps =
            simd::generate<T, Lanes>([step](int lane) MEMLET_INLINE_LAMBDA { return wrapping_multiply(step, lane); });
        if constexpr (!Full) steps = simd::keep_first(steps, simd::pack<T, Lanes>{}, count);
        return simd::apply<ops::add, T>(simd::broadcast<Lanes>(static_cast<T>(first)), steps);
    }
}

} // namespace memlet::detail::host::inline MEMLET_ISA
