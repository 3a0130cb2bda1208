#pragma once

// Chooses a map's loops by its types. A tiny map runs inline, and any other through its `map_code`.

#include <memlet/host/map/driver.hpp>
#include <memlet/host/map/element_wise.hpp>
#include <memlet/host/map/reduction.hpp>
#include <memlet/host/map/reduction/several_sums.hpp>
#include <memlet/host/map/scatter.hpp>
#include <memlet/host/map/settled_frame.hpp>
#include <memlet/host/map/short_rows.hpp>
#include <memlet/host/map/sparse_rows.hpp>
#include <memlet/host/map/strided_points.hpp>
#include <memlet/host/map/transpose.hpp>
#include <memlet/host/node.hpp>

#include <cstddef>
#include <cstdint>
#include <limits>

namespace memlet::detail::host::inline MEMLET_ISA {

/// A reduction that `Joins` combines its results with the wide totals that are there.
template <class Map, bool Joins, class Frame>
MEMLET_INLINE void run_box(const Frame& frame, const std::int64_t* begin, const std::int64_t* end, part_options how) {
    box<Map::depth> part = box_between<Map::depth>(begin, end, how.is_followed);
    if constexpr (adds_up<Map>) {
        add_up_box<Map>(frame, part);
    } else if constexpr (transposition<Map>::source_axis != none) {
        transposition<Map>::run(frame, part);
    } else if constexpr (Map::reduced == 0) {
        if constexpr (may_have_short_rows<Map>())
            if (short_rows<Map>::suit(part, false)) return short_rows<Map>::write_box(frame, part);
        if constexpr (may_pack_rows<Map>(typename Map::body{}))
            if (packed_map<Map>::may_suit(part)) part.begin[0] = packed_map<Map>::write_blocks(frame, part);
        // Fetching ahead goes by the rows of the box.
        if (!part.is_followed) merge_axes<Map>(frame, part);
        if constexpr (strided_points<Map>::may_suit)
            if (strided_points<Map>::suit(frame, part)) return strided_points<Map>::write_box(frame, part);
        if constexpr (may_run_by_points<Map>())
            if (part.count(Map::depth - 1) <= max_points_alone) return write_points<Map>(frame, part);
        write_part<Map>(frame, part, how.streams, unrolled_vectors<Map>{});
    } else if constexpr (writes_in_tasklet<Map>) {
        merge_axes<Map>(frame, part);
        several_sums<Map>::reduce_part(frame, part, static_cast<typename several_sums<Map>::results*>(how.results));
    } else {
        const destination<Map, Joins> results{static_cast<typename destination<Map, Joins>::element*>(how.results)};
        if constexpr (reduces_sparse_rows<Map>() && !Joins) {
            sparse_rows<Map>::reduce_box(frame, part, results);
        } else {
            if constexpr (may_have_short_rows<Map>())
                if (short_rows<Map>::suit(part, how.results != nullptr))
                    return short_rows<Map>::reduce_box(frame, part, results);
            if (!part.is_followed) merge_axes<Map>(frame, part);
            reduce_part<Map>(frame, part, results);
        }
    }
}

/// A `part_kernel`.
template <class Map, class Frame, bool Joins = false>
void run_part(const void* frame, const std::int64_t* begin, const std::int64_t* end, part_options how) {
    run_box<Map, Joins>(*static_cast<const Frame*>(frame), begin, end, how);
}

/// The work at one point, in additions of floats.
template <class Map>
inline constexpr double point_cost = Map::body::cost * (sizeof(typename Map::body::result) > 4 ? 2.0 : 1.0);

template <class Map, class... Instructions> constexpr double streamed_points(plan::tasklet<Instructions...> /*body*/) {
    if (!can_stream<Map>()) return std::numeric_limits<double>::max();
    // Inputs that flow through the caches evict the output as well.
    int first = none;
    bool has_several = false;
    for (const int id : {(streams_from_memory<Map>(Instructions{}) ? array_read_by<Instructions> : none)...}) {
        has_several = has_several || (first != none && id != none && id != first);
        if (first == none) first = id;
    }
    return (has_several ? 0x1p24 : 0x1p25) / sizeof(typename Map::body::result);
}

template <class Map, class Frame, class... Counts> constexpr map_code make_code(plan::types<Counts...> counts) {
    constexpr bit_set ragged = ragged_axes(plan::types<Counts...>{});
    map_code code{Map::depth,
                  Map::all_axes & ~(Map::reduced | Map::ordered),
                  Map::reduced,
                  ragged,
                  sizeof(typename Map::body::result),
                  point_cost<Map>,
                  streamed_points<Map>(typename Map::body{}),
                  read_counts<decltype(counts), Frame>,
                  run_part<Map, Frame>,
                  nullptr,
                  nullptr};
    if constexpr (Map::reduced != 0 && writes_in_tasklet<Map>) {
        code.combine = several_sums<Map>::template combine<Frame>;
        code.result_bytes = sizeof(typename several_sums<Map>::results);
    } else if constexpr (Map::reduced != 0) {
        code.combine = combine_results<Map, Frame, typename Map::body::result>;
    }
    if constexpr (ragged != 0 && !(Counts::needs_data || ...)) code.balance = narrow_to_equal_work<Frame, Counts...>;
    return code;
}

template <class Map, class Frame> inline constexpr map_code code_of = make_code<Map, Frame>(typename Map::counts{});

template <class Counts, class Frame> MEMLET_INLINE double points_of(const Frame& frame) {
    return points_on(whole_box(Counts{}, frame), first_bits(Counts::size));
}

template <class Counts, class Tasklet, class Target, class Write>
struct node_runner<plan::map<Counts, Tasklet, Target, Write>> {
    using map = plan::map<Counts, Tasklet, Target, Write>;

    /// Its one row takes less time than a call would.
    static constexpr bool is_short_row = [] {
        if constexpr (map::role == map_role::strip && map::depth == 1 && has_rows<map>())
            return Tasklet::cost <= 8 * short_tasklet && !is_guarded<map>(Tasklet{}) &&
                   !has_irregular_read<map>(Tasklet{});
        else
            return false;
    }();
    static constexpr bool is_tiny = map::outer == mapping_kind::serial || is_short_row ||
                                    (!adds_up<map> && map::static_points >= 0 && map::static_points <= 1024 &&
                                     map::static_points * point_cost<map> < work_per_thread);

    template <class Frame> MEMLET_INLINE static bool wants_threads(const Frame& frame) {
        return !is_tiny && threads_for(points_of<Counts>(frame) * point_cost<map>, frame.has_team, 2) > 1;
    }

    template <class Frame>
    MEMLET_INLINE static std::int64_t scratch_bytes([[maybe_unused]] const Frame& frame, [[maybe_unused]] int threads) {
        if constexpr (!is_tiny && map::reduced != 0)
            if (threads > 1 && wants_threads(frame))
                return map_division(code_of<map, Frame>, &frame, frame.has_team, threads).scratch_bytes();
        return 0;
    }

    template <class Frame>
    MEMLET_INLINE static void run(const Frame& frame, [[maybe_unused]] std::byte* scratch,
                                  [[maybe_unused]] int threads) {
        const box<map::depth> all = whole_box(Counts{}, frame);
        if constexpr (fits_in_registers<map>()) {
            write_from_registers<map>(frame);
        } else if constexpr (is_tiny && map::reduced != 0 && writes_in_tasklet<map>) {
            several_sums<map>::reduce_part(frame, all, nullptr);
        } else if constexpr (is_tiny && map::reduced != 0) {
            reducer_of<map, Frame>::reduce_box(frame, all, destination<map, false>{nullptr});
        } else if constexpr (is_tiny) {
            write_box<map>(frame, all);
        } else {
            constexpr double huge = streamed_points<map>(Tasklet{});
            const double points = points_on(all, map::all_axes);
            if (threads_for(points * point_cost<map>, frame.has_team, threads) == 1 && points < huge)
                run_box<map, false>(frame, all.begin, all.end, {});
            else
                map_division(code_of<map, Frame>, &frame, frame.has_team, threads).run(scratch);
        }
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
