#pragma once

// A little arithmetic on elements that lie far apart, as the members of an array of structs do. Filling and emptying
// vectors lane by lane would cost more than they save, so the points run one by one.

#include <memlet/host/map/element_wise.hpp>
#include <memlet/plan/adjoining_rows.hpp>

#include <cstdint>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class Map> class strided_points {
    static constexpr int inner = Map::depth - 1;

    /// Rows of a known few points, such as coordinates, which are far from each other unless they merge.
    static constexpr bool has_short_rows = [] {
        if constexpr (inner > 0) {
            using length = count_of_axis<Map, inner>;
            return length::is_constant && length::constant > 0 && length::constant <= 4 &&
                   Map::target::is_contiguous(inner) && plan::may_merge<Map>(typename Map::body{}, inner - 1);
        } else {
            return false;
        }
    }();

    template <class... Instructions> static constexpr bool is_cheap(plan::tasklet<Instructions...> /*body*/) {
        int accesses = writes_in_tasklet<Map> ? 0 : 1;
        for (const bool is_access : {(has(Instructions::axes, inner) && (array_read_by<Instructions> != none ||
                                                                         array_written_by<Instructions> != none))...})
            accesses += is_access ? 1 : 0;
        return Map::body::cost <= 3 * accesses && !has_irregular_read<Map>(typename Map::body{});
    }

public:
    static constexpr bool may_suit = [] {
        if constexpr (!has_rows<Map>() || Map::ordered != 0 || !Map::is_rectangular ||
                      Map::innermost == mapping_kind::vector || Map::target::nonlinear != 0 || Map::target::needs_data)
            return false;
        else
            return lanes_of<Map> > 1 && (has_short_rows || Map::target::array_type::unit_axis == none) &&
                   is_cheap(typename Map::body{});
    }();

    /// For a box whose axes have been merged as far as they can be.
    template <class Frame> MEMLET_INLINE static bool suit(const Frame& frame, const box<Map::depth>& part) {
        if constexpr (has_short_rows) {
            return part.begin[inner] == 0 && part.end[inner] == count_of_axis<Map, inner>::constant;
        } else {
            std::int64_t origin[Map::depth] = {};
            return Map::target::stride(frame, origin, inner) != 1;
        }
    }

    template <class Frame> MEMLET_NOINLINE static void write_box(const Frame& shared, const box<Map::depth> part) {
        Frame copy = shared;
        const auto& frame = settled_for<Map>(copy);
        constexpr int along = has_short_rows ? inner - 1 : inner;
        constexpr int length = has_short_rows ? static_cast<int>(count_of_axis<Map, inner>::constant) : 1;
        std::int64_t point[Map::depth] = {};
        odometer<typename Map::counts, 0, along> outer;
        for (bool more = outer.start(frame, part, point); more; more = outer.next(frame, part, point)) {
            MEMLET_ROLLED for (std::int64_t at = part.begin[along]; at < part.end[along]; ++at) {
                point[along] = at;
                [&]<int... N>(std::integer_sequence<int, N...>) MEMLET_INLINE_LAMBDA {
                    ((point[inner] = has_short_rows ? N : at, run_point<Map>(typename Map::body{}, frame, point)), ...);
                }(std::make_integer_sequence<int, length>{});
            }
        }
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
