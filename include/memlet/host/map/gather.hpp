#pragma once

// Where the lanes of a gather lie. Subscripts, their checks and the strides are worked out on vectors where that is
// less work than lane by lane.

#include <memlet/graph/atom_operations.hpp>
#include <memlet/host/isa.hpp>
#include <memlet/host/simd/simd.hpp>
#include <memlet/plan/affine.hpp>

#include <algorithm>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA {

/// A point that moves along `Axis`, for whatever has to be evaluated lane by lane.
template <int Axis> struct moving_point {
    std::int64_t at[Axis + 1];

    MEMLET_INLINE moving_point(const std::int64_t* start, std::int64_t steps) {
        for (int axis = 0; axis <= Axis; ++axis) at[axis] = start[axis];
        at[Axis] += steps;
    }
};

/// The values of a part of a subscript at `Lanes` points along `Axis`. It `exists` unless they must be found one by
/// one. A check that fails sets the sign of its lane in `stray`. `work` counts the operations for one lane.
template <int Axis, int Lanes, class Part> struct subscript_lanes {
    static constexpr bool exists = false;
    static constexpr int work = 0;
};

template <int Axis, int Lanes, class Part>
inline constexpr bool has_subscript_lanes = !has(Part::axes, Axis) || subscript_lanes<Axis, Lanes, Part>::exists;

template <int Axis, int Lanes, class Part>
inline constexpr int subscript_work = has(Part::axes, Axis) ? subscript_lanes<Axis, Lanes, Part>::work : 0;

template <int Axis, class Part, class Frame, int Lanes>
MEMLET_INLINE simd::pack<std::uint64_t, Lanes> subscripts_at(const Frame& frame, const std::int64_t* point,
                                                             [[maybe_unused]] simd::pack<std::uint64_t, Lanes>& stray) {
    wrapping_arithmetic arithmetic;
    if constexpr (has(Part::axes, Axis))
        return subscript_lanes<Axis, Lanes, Part>::at(frame, point, stray);
    else
        return simd::broadcast<Lanes>(static_cast<std::uint64_t>(Part::value(frame, point, arithmetic)));
}

template <int Axis, int Lanes> struct subscript_lanes<Axis, Lanes, plan::axis<Axis>> {
    static constexpr bool exists = true;
    static constexpr int work = 1;

    MEMLET_INLINE static auto at(const auto& /*frame*/, const std::int64_t* point, auto& /*stray*/) {
        return simd::bits_as<std::uint64_t>(simd::iota<Lanes>(point[Axis], 1));
    }
};

template <int Axis, int Lanes, std::int64_t Constant, std::int64_t... Coefficient, class... Symbol>
struct subscript_lanes<Axis, Lanes, plan::affine<Constant, plan::term<Coefficient, Symbol>...>> {
    static constexpr bool exists = (has_subscript_lanes<Axis, Lanes, Symbol> && ...);
    static constexpr int work = ((sizeof...(Symbol) > 1 ? 1 : 0) + ... + subscript_work<Axis, Lanes, Symbol>);

    MEMLET_INLINE static auto at(const auto& frame, const std::int64_t* point, auto& stray) {
        auto sum = simd::broadcast<Lanes>(static_cast<std::uint64_t>(Constant));
        ((sum.lanes +=
          subscripts_at<Axis, Symbol>(frame, point, stray).lanes * static_cast<std::uint64_t>(Coefficient)),
         ...);
        return sum;
    }
};

template <int Axis, int Lanes, class Memlet> struct subscript_lanes<Axis, Lanes, plan::load<Memlet>> {
    using T = typename Memlet::type;
    static constexpr bool exists = Memlet::is_contiguous(Axis) && simd::integer<T> && !std::same_as<T, std::uint64_t>;
    static constexpr int work = 0;

    MEMLET_INLINE static auto at(const auto& frame, const std::int64_t* point, auto& /*stray*/) {
        return simd::convert<std::uint64_t>(simd::load<Lanes>(Memlet::address(frame, point)));
    }
};

template <int Axis, int Lanes, class Label, class Position, class Extent>
struct subscript_lanes<Axis, Lanes, plan::inside<Label, Position, Extent>> {
    static constexpr bool exists = !has(Extent::axes, Axis) && has_subscript_lanes<Axis, Lanes, Position>;
    static constexpr int work = 1 + subscript_work<Axis, Lanes, Position>;

    MEMLET_INLINE static auto at(const auto& frame, const std::int64_t* point, auto& stray) {
        const auto position = subscripts_at<Axis, Position>(frame, point, stray);
        stray.lanes |= position.lanes | (static_cast<std::uint64_t>(Extent::at(frame, point)) - 1 - position.lanes);
        return position;
    }
};

template <int Axis, int Lanes, atom_kind Kind, class A, class B, int Slot>
    requires(operation_behind(Kind) != none && ops::about(operation_behind(Kind)).cost == 1 &&
             ops::about(operation_behind(Kind)).typing != ops::rule::comparison)
struct subscript_lanes<Axis, Lanes, plan::atom<Kind, A, B, Slot>> {
    static constexpr bool exists = has_subscript_lanes<Axis, Lanes, A> && has_subscript_lanes<Axis, Lanes, B>;
    static constexpr int work = 1 + subscript_work<Axis, Lanes, A> + subscript_work<Axis, Lanes, B>;

    MEMLET_INLINE static auto at(const auto& frame, const std::int64_t* point, auto& stray) {
        const auto a = simd::bits_as<std::int64_t>(subscripts_at<Axis, A>(frame, point, stray));
        const auto b = simd::bits_as<std::int64_t>(subscripts_at<Axis, B>(frame, point, stray));
        return simd::bits_as<std::uint64_t>(
            simd::apply<ops::operation_with<operation_behind(Kind)>, std::int64_t>(a, b));
    }
};

/// Less is done as fast lane by lane, since each offset must pass through memory.
inline constexpr int min_vectorised_work = 3;

template <int Axis, int Lanes, class Memlet, class Last = Memlet> class gathered_lanes;

/// Gives the address of a memlet for each lane. `Last` differs from it only by a constant, and is checked too.
template <int Axis, int Lanes, class Array, class... Subscripts, class... LastSubscripts>
class gathered_lanes<Axis, Lanes, plan::memlet<Array, Subscripts...>, plan::memlet<Array, LastSubscripts...>> {
    using first = plan::memlet<Array, Subscripts...>;
    using last = plan::memlet<Array, LastSubscripts...>;
    using T = typename Array::type;
    static constexpr int step = std::clamp(vector_bytes / 8, 1, Lanes);

public:
    static constexpr bool is_vectorised = [] {
        if constexpr (step < 4) {
            return false;
        } else {
            int n = 0, work = std::is_same_v<first, last> ? 0 : 2;
            ((work += subscript_work<Axis, step, Subscripts> +
                      (n++ != Array::unit_axis && has(Subscripts::axes, Axis) ? 2 : 0)),
             ...);
            return work >= min_vectorised_work && (has_subscript_lanes<Axis, step, Subscripts> && ...);
        }
    }();

    /// For the vector that starts at `point`.
    template <class Frame>
    MEMLET_INLINE gathered_lanes(const Frame& frame, const std::int64_t* point)
        : data_(static_cast<const T*>(frame.arrays[Array::id].data)) {
        if constexpr (is_vectorised) {
            simd::pack<std::uint64_t, step> stray{};
            [&]<int... N>(std::integer_sequence<int, N...>) MEMLET_INLINE_LAMBDA {
                (find_offsets(frame, moving_point<Axis>(point, N * step).at, offsets_ + (N * step), stray), ...);
            }(std::make_integer_sequence<int, Lanes / step>{});
            if (simd::any_lane(simd::apply<ops::less, bool>(simd::bits_as<std::int64_t>(stray),
                                                            simd::broadcast<step>(std::int64_t{0})))) [[unlikely]] {
                MEMLET_ROLLED for (int lane = 0; lane < Lanes; ++lane) offsets_[lane] = offset_at(frame, point, lane);
            }
            // Loading them costs less than taking them from the registers would.
            __asm__("" : "+m"(offsets_));
        } else {
            [&]<int... N>(std::integer_sequence<int, N...>) MEMLET_INLINE_LAMBDA {
                ((offsets_[N] = offset_at(frame, point, N)), ...);
            }(std::make_integer_sequence<int, Lanes>{});
        }
    }

    MEMLET_INLINE const T* operator()(int lane) const { return data_ + offsets_[lane]; }

private:
    /// Throws if a check fails.
    template <class Frame>
    MEMLET_INLINE static std::int64_t offset_at(const Frame& frame, const std::int64_t* point, int lane) {
        const moving_point<Axis> own(point, lane);
        const std::int64_t offset = first::offset(frame, own.at);
        if constexpr (!std::is_same_v<first, last>) static_cast<void>(last::offset(frame, own.at));
        return offset;
    }

    template <class Frame>
    MEMLET_INLINE static void find_offsets(const Frame& frame, const std::int64_t* point, std::int64_t* offsets,
                                           simd::pack<std::uint64_t, step>& stray) {
        const auto& bound = frame.arrays[Array::id];
        auto sum = simd::broadcast<step>(static_cast<std::uint64_t>(Array::is_tile ? bound.origin : 0));
        int n = -1;
        ((++n, sum.lanes += subscripts_at<Axis, Subscripts>(frame, point, stray).lanes *
                            static_cast<std::uint64_t>(n == Array::unit_axis ? 1 : bound.strides[n])),
         ...);
        if constexpr (!std::is_same_v<first, last>)
            subscripts_at<Axis, plan::type_at<Array::unit_axis, plan::types<LastSubscripts...>>>(frame, point, stray);
        simd::store(offsets, simd::bits_as<std::int64_t>(sum));
    }

    const T* data_;
    // A store that straddles cache lines cannot pass its value on to a load.
    alignas(is_vectorised ? vector_bytes : 8) std::int64_t offsets_[Lanes];
};

} // namespace memlet::detail::host::inline MEMLET_ISA
