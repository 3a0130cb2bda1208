#pragma once

// Maps with a plain write. This and the other strategies share an interface:
//   phases, main_phase               a node that `is_split` runs all, with a barrier between; else only the main one
//   is_split(frame, threads, bytes)  for so many threads and so much scratch memory
//   wanted_threads(frame, nest)      how many it could keep busy
//   wanted_scratch(frame, threads)
//   run<Phase>(frame, threads, nest) the axes `Fixed` have their values in the nest, from a group
//   wants_many_waves                 optional: whether each thread had best take just one bundle
//   has_packets                      whether `bundling::wide` would differ from `narrow`

#include <memlet/cuda/device/machine.hpp>
#include <memlet/cuda/map/bundles.hpp>
#include <memlet/cuda/map/nest.hpp>

#include <cstdint>

namespace memlet::detail::cuda {

/// Shares out the points of a map, but for those that differ only along `Sequential`. Threads take the `outer` axes; or
/// thread groups do, if there are ragged ones to be `spread` over their members.
template <class Map, bit_set Sequential, bit_set Fixed, bundling Bundling> struct shared_points {
    using loops = nest_of<Map>;
    static constexpr bit_set free = Bundling == bundling::flat ? bit(highest(Map::all_axes)) : Map::all_axes & ~Fixed;
    static constexpr bit_set outer = free & ~Sequential & ~loops::ragged;
    static constexpr bit_set spread = loops::countable(free & ~outer & ~Sequential & ~loops::guards, outer | Fixed);
    static constexpr bit_set inner = free & ~outer & ~spread;

    /// A packet is enough for a thread of a whole grid. Those of a group stop at its barriers, so they need more.
    static constexpr int most_spread =
        Fixed == 0 ? (Bundling >= bundling::wide ? 1 : 4) : (Bundling == bundling::wide ? 4 : 8);
    using bundled = bundles<Map, outer, (spread | inner) == 0 ? Bundling : bundling::none, most_spread>;

    template <class Frame> static std::int64_t wanted_threads(const Frame& frame, const loops& box) {
        return bundled::wanted_threads(frame, box) * thread_group_size(frame, block_size);
    }

    /// `body` takes a machine.
    template <class Frame, class Body>
    MEMLET_DEVICE static void for_each(const Frame& frame, team threads, loops& at, const Body& body) {
        if (!at.template count < free & ~loops::ragged > (frame)) return;
        const auto run_inner = [&](const auto& runner) MEMLET_INLINE_LAMBDA {
            at.template in_order<inner>(frame, {}, [&]() MEMLET_INLINE_LAMBDA { body(runner); });
        };
        if constexpr (spread == 0) {
            bundled::for_each(frame, at, threads.member, threads.size, run_inner);
        } else {
            const team thread_group = threads.thread_group(thread_group_size(frame, threads.size));
            at.template for_each<outer>(threads.member / thread_group.size, threads.size / thread_group.size,
                                        [&]() MEMLET_INLINE_LAMBDA {
                                            if (at.template count<spread>(frame))
                                                bundles<Map, spread, bundling::none, 1>::for_each(
                                                    frame, at, thread_group.member, thread_group.size, run_inner);
                                        });
        }
    }

private:
    template <class Frame>
    MEMLET_HOST_DEVICE MEMLET_INLINE static int thread_group_size(const Frame& frame, int threads) {
        constexpr int loads_of_each = (spread & loops::from_data) != 0 ? 4 : 1;
        return thread_group_size_for(loops::template typical_points<spread>(frame), threads,
                                     lesser(threads, int{warp_size}), loads_of_each);
    }
};

struct single_phase {
    static constexpr int phases = 1, main_phase = 0;

    template <class Frame> MEMLET_HOST_DEVICE static constexpr bool is_split(const Frame&, int, std::int64_t) {
        return false;
    }
    template <class Frame> static constexpr std::int64_t wanted_scratch(const Frame&, int) { return 0; }
};

template <class Map, bit_set Fixed, bundling Bundling> struct plain_map : single_phase {
    using points = shared_points<Map, Map::ordered, Fixed, Bundling>;
    static constexpr bool has_packets = points::bundled::lanes > 1;
    static constexpr int spread = points::bundled::spread;
    static constexpr bool wants_many_waves = points::bundled::start_quickly;

    template <class Frame> static std::int64_t wanted_threads(const Frame& frame, const nest_of<Map>& box) {
        return points::wanted_threads(frame, box);
    }

    template <int Phase, class Frame>
    MEMLET_DEVICE static void run(const Frame& frame, team threads, nest_of<Map>& at) {
        points::for_each(frame, threads, at,
                         [](const auto& runner) MEMLET_INLINE_LAMBDA { write_result<Map>(runner); });
    }
};

/// For a thread that is alone with all that the map writes.
template <class Map, bit_set Fixed> struct map_in_order : single_phase {
    template <int Phase, class Frame> MEMLET_DEVICE static void run(const Frame& frame, team, nest_of<Map>& at) {
        at.template in_order<Map::all_axes & ~Fixed>(
            frame, {}, [&]() MEMLET_INLINE_LAMBDA { write_result<Map>(machine<Frame, Map::depth>{frame, at.point}); });
    }
};

} // namespace memlet::detail::cuda
