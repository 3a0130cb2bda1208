#pragma once

// Element-wise maps over rows of a few points that follow each other without gaps, as y(i, j) = x(i, j) * s(i) + t(j)
// does on N x 3 coordinates. Each vector is a piece of memory, and what is broadcast is permuted to match.

#include <memlet/host/map/columns.hpp>
#include <memlet/host/map/row.hpp>
#include <memlet/host/map/settled_frame.hpp>
#include <memlet/host/simd/packed_rows.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA {

template <int Lanes, class Instruction> inline constexpr bool fits_packed_rows = Instruction::axes == 0;
template <int Lanes, class Op, class T, bit_set Axes, int... Operands>
inline constexpr bool fits_packed_rows<Lanes, plan::operation<Op, T, Axes, Operands...>> = true;
template <int Lanes, class Memlet>
inline constexpr bool fits_packed_rows<Lanes, plan::read<Memlet>> =
    Memlet::axes == 0 ||
    (Memlet::nonlinear == 0 &&
     (Memlet::axes == 3 ? Memlet::is_contiguous(1) : simd::spreads_lanes<typename Memlet::type, Lanes>));

template <class Map, class... Instructions> constexpr bool may_pack_rows(plan::tasklet<Instructions...> /*body*/) {
    if constexpr (Map::depth != 2 || Map::reduced != 0 || !has_plain_columns<Map>())
        return false;
    else
        return lanes_of<Map> >= simd::max_packed_length && Map::body::cost <= short_tasklet && Map::target::axes == 3 &&
               Map::target::is_contiguous(1) && !count_of_axis<Map, 1>::is_constant &&
               std::min({fits_packed_rows<lanes_of<Map>, Instructions>...});
}

template <class Map, class = typename Map::body, class = std::make_index_sequence<Map::body::size>> class packed_map;

template <class Map, class... Instructions, std::size_t... At>
class packed_map<Map, plan::tasklet<Instructions...>, std::index_sequence<At...>> {
    static constexpr int lanes = lanes_of<Map>;
    using evaluator = plan::evaluator<typename Map::body>;
    using packs = plan::registers<simd::pack<typename Instructions::type, lanes>...>;

    template <bool Varying> struct instructions {
        template <std::size_t, class Instruction> static constexpr bool includes = (Instruction::axes != 0) == Varying;
    };

    /// For one of the vectors of a block, whose rows start at `point`.
    template <class Frame> struct machine {
        using arithmetic = vector_arithmetic;

        const Frame& frame;
        std::int64_t* point;
        const simd::packed_rows<lanes>& places;
        const packs& held;
        int vector;

        template <std::size_t Position, class Memlet> MEMLET_INLINE auto fetch(plan::read<Memlet> /*read*/) const {
            if constexpr (Memlet::axes == 3)
                return simd::load<lanes>(Memlet::address(frame, point) + (vector * lanes));
            else if constexpr (Memlet::axes == 2)
                return places.by_column(plan::get<Position>(held), vector);
            else
                return places.by_row(plan::get<Position>(held), vector);
        }
    };

    template <class Instruction> static bool is_packed(Instruction, const auto&, std::int64_t*, std::int64_t) {
        return true;
    }
    template <class Memlet, class Frame>
    MEMLET_INLINE static bool is_packed(plan::read<Memlet> /*read*/, const Frame& frame, std::int64_t* point,
                                        std::int64_t length) {
        return Memlet::axes != 3 || Memlet::stride(frame, point, 0) == length;
    }

    /// Loads what has only the axis `Axis`.
    template <int Axis, class Instruction>
    static void hold(Instruction, const auto&, std::int64_t*, std::int64_t, auto&) {}
    template <int Axis, class Memlet, class Frame, class Pack>
        requires(Memlet::axes == bit(Axis))
    MEMLET_INLINE static void hold(plan::read<Memlet> /*read*/, const Frame& frame, std::int64_t* point,
                                   std::int64_t count, Pack& held) {
        const auto* const first = Memlet::address(frame, point);
        if constexpr (Axis == 0 && Memlet::is_contiguous(0))
            held = simd::load<lanes>(first);
        else
            held = gather_column<lanes>(first, Memlet::stride(frame, point, Axis), count);
    }

public:
    MEMLET_INLINE static bool may_suit(const box<2>& part) {
        return part.count(1) > 0 && part.count(1) < simd::max_packed_length && part.count(0) >= lanes;
    }

    /// Returns the first row that it has left: all, if there are gaps.
    template <class Frame> MEMLET_NOINLINE static std::int64_t write_blocks(const Frame& shared, const box<2> part) {
        Frame copy = shared;
        const auto& frame = settled_for<Map>(copy);
        using target = typename Map::target;
        std::int64_t point[] = {part.begin[0], part.begin[1]};
        const auto length = static_cast<int>(part.count(1));
        if (target::stride(frame, point, 0) != length ||
            !std::min({is_packed(Instructions{}, frame, point, length)...}))
            return point[0];
        const simd::packed_rows<lanes> places(length);
        typename evaluator::scalars invariants;
        evaluator::template run<instructions<false>>(
            invariants, plan::scalar_machine<std::remove_cvref_t<decltype(frame)>>{frame, point});
        packs values, held;
        [[maybe_unused]] const bool done[] = {
            (Instructions::axes != 0 ||
             (plan::get<At>(values) = simd::broadcast<lanes>(plan::get<At>(invariants)), true))...};
        (hold<1>(Instructions{}, frame, point, length, plan::get<At>(held)), ...);
        for (; point[0] + lanes <= part.end[0]; point[0] += lanes) {
            (hold<0>(Instructions{}, frame, point, lanes, plan::get<At>(held)), ...);
            MEMLET_ROLLED for (int vector = 0; vector < length; ++vector) {
                evaluator::template run<instructions<true>>(
                    values, machine<std::remove_cvref_t<decltype(frame)>>{frame, point, places, held, vector});
                simd::store(target::address(frame, point) + (vector * lanes), plan::get<sizeof...(At) - 1>(values));
            }
        }
        return point[0];
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
