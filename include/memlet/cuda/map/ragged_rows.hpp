#pragma once

// Reductions of whole rows over a range from data, as when a sparse matrix multiplies a dense one. A thread has several
// results of one row, which share the loads and the checks of the subscripts.

#include <memlet/cuda/map/reduction.hpp>
#include <memlet/cuda/map/row_axes.hpp>
#include <memlet/cuda/map/totals.hpp>

#include <cstdint>

namespace memlet::detail::cuda {

template <class Map> class ragged_rows : public single_phase {
    using loops = nest_of<Map>;
    using total = typename totals_of_map<Map, false>::type;

    static constexpr bit_set results = Map::all_axes & ~Map::reduced;
    static constexpr int last = highest(results);

public:
    static constexpr int spread = 4;
    static constexpr bool has_packets = false;
    static constexpr bool suits = results != 0 && !crosses_rows<typename Map::body, last> &&
                                  (results & loops::ragged) == 0 &&
                                  (Map::reduced & loops::ragged & loops::from_data) != 0 &&
                                  !has(loops::in_counts, last) && spread * Map::body::size <= most_bundled_instructions;

    template <class Frame> static std::int64_t wanted_threads(const Frame& frame, const loops& box) {
        return useful_threads(frame) > 0 ? useful_threads(frame) : by_terms::wanted_threads(frame, box);
    }

    template <int Phase, class Frame> MEMLET_DEVICE static void run(const Frame& frame, team threads, loops& at) {
        if (useful_threads(frame) == 0) return by_terms::template run<Phase>(frame, threads, at);
        if (!at.template count<results>(frame)) return;
        const std::int64_t length = at.counts[last];
        at.counts[last] = parts_of(length, spread);
        at.template for_each<results>(threads.member, threads.size, [&]() MEMLET_INLINE_LAMBDA {
            total sums[spread];
            MEMLET_UNROLLED
            for (total& sum : sums) sum = total::of_nothing();
            std::int64_t points[spread * Map::depth];
            bool has_terms = false;
            at.template in_order<Map::reduced>(frame, {}, [&]() MEMLET_INLINE_LAMBDA {
                const int count = at.template spread_in_row<last, spread>(length, points);
                total::add_to_each(sums, typename Map::body{},
                                   machine<Frame, Map::depth, 1, spread>{frame, points, count});
                has_terms = true;
            });
            const int count = at.template spread_in_row<last, spread>(length, points);
            MEMLET_UNROLLED
            for (int n = 0; n < spread; ++n)
                if (n < count && (has_terms || !Map::accumulates))
                    sums[n].template write<Map::accumulates>(frame, points + (n * Map::depth));
        });
    }

private:
    using by_terms = reduction<Map, 0, bundling::none>;

    /// 0 if the rows are so few or so short that threads had better share the terms of each result.
    template <class Frame> MEMLET_HOST_DEVICE MEMLET_INLINE static std::int64_t useful_threads(const Frame& frame) {
        constexpr int least_length = 8, least_threads = 8192;
        constexpr bit_set rows = results & ~bit(last);
        const std::int64_t length = loops::template typical_points<bit(last)>(frame);
        const std::int64_t threads = loops::template typical_points<rows>(frame) * parts_of(length, spread);
        return length >= least_length && threads >= least_threads ? threads : 0;
    }
};

} // namespace memlet::detail::cuda
