#pragma once

// Maps whose last axis stands for a mask, as in a scatter under `when`. A branch at each point would often be
// mispredicted, so the chosen points of a block are listed first, without one.

#include <memlet/host/map/loops.hpp>
#include <memlet/host/map/point.hpp>

#include <algorithm>
#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA {

/// The array that a count of 0 or 1 is read from, or `none`.
template <class Count> inline constexpr int mask_behind = none;
template <class Mask, int Slot>
inline constexpr int
    mask_behind<plan::affine<0, plan::term<1, plan::atom<atom_kind::differs, plan::affine<0>,
                                                         plan::affine<0, plan::term<1, plan::load<Mask>>>, Slot>>>> =
        Mask::needs_data ? none : Mask::array_type::id;

template <class Map, class... Instructions> constexpr bool is_guarded(plan::tasklet<Instructions...> /*body*/) {
    if constexpr (Map::depth < 2 || Map::reduced != 0) {
        return false;
    } else {
        using count = count_of_axis<Map, Map::depth - 1>;
        constexpr int mask = mask_behind<count>;
        return mask != none && has(count::axes, Map::depth - 2) && mask != Map::target::array_type::id &&
               std::min({(array_written_by<Instructions> != mask)...});
    }
}

template <class Map, class Frame> MEMLET_INLINE void write_chosen(const Frame& frame, const box<Map::depth>& part) {
    constexpr int along = Map::depth - 2;
    constexpr int block = 256;
    std::int64_t point[Map::depth + 1] = {};
    for_each_point<Map, 0, along>(frame, part, point, [&]() MEMLET_INLINE_LAMBDA {
        const std::int64_t end = end_of<Map, along>(frame, part, point);
        for (std::int64_t first = part.begin[along]; first < end; first += block) {
            std::int64_t chosen[block];
            std::int64_t count = 0;
            for (point[along] = first; point[along] < std::min(first + block, end); ++point[along]) {
                chosen[count] = point[along];
                count += count_of_axis<Map, along + 1>::at(frame, point);
            }
            for (std::int64_t n = 0; n < count; ++n) {
                point[along] = chosen[n];
                run_point<Map>(typename Map::body{}, frame, point);
            }
        }
    });
}

} // namespace memlet::detail::host::inline MEMLET_ISA
