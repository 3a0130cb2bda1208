#pragma once

// Picks the strategy that runs a map.

#include <memlet/cuda/map/map.hpp>
#include <memlet/cuda/map/ragged_rows.hpp>
#include <memlet/cuda/map/reduction.hpp>
#include <memlet/cuda/map/scan.hpp>
#include <memlet/cuda/map/scatter.hpp>

#include <type_traits>

namespace memlet::detail::cuda {

template <class Map, bit_set Fixed, bundling Bundling> constexpr auto choose_strategy() {
    if constexpr (requires { typename Map::combiner; })
        return std::conditional<Fixed == 0 && Bundling != bundling::alone && ragged_rows<Map>::suits, ragged_rows<Map>,
                                reduction<Map, Fixed, Bundling>>{};
    else if constexpr (Bundling == bundling::alone)
        return std::type_identity<map_in_order<Map, Fixed>>{};
    else if constexpr (!requires { Map::how; })
        return std::type_identity<plain_map<Map, Fixed, Bundling>>{};
    else if constexpr (Map::how == ordering::atomic)
        return std::type_identity<atomic_scatter<Map, Fixed, Bundling>>{};
    else if constexpr (Map::how == ordering::last_wins)
        return std::type_identity<elected_scatter<Map, Fixed>>{};
    else
        return std::type_identity<scan<Map>>{};
}

template <class Map, bit_set Fixed, bundling Bundling>
struct strategy_of : decltype(choose_strategy<Map, Fixed, Bundling>())::type {};

/// Whether only the device can tell how many points a map has, even roughly.
template <class Loops>
inline constexpr bool is_sized_by_data = (nest_of<Loops>::from_data & ~nest_of<Loops>::ragged) != 0;

} // namespace memlet::detail::cuda
