#pragma once

// Maps with a plain write. This and the other strategies share an interface:
//   phases, main_phase               a node that `is_split` runs all, with a barrier between; else only the main one
//   is_split(frame, threads, bytes)  for so many threads and so much scratch memory
//   wanted_threads(frame)            how many it could keep busy
//   wanted_scratch(frame, threads)
//   run<Phase>(frame, threads, nest) the axes `Fixed` have their values in the nest, from a group

#include <memlet/cuda/device/machine.hpp>
#include <memlet/cuda/map/nest.hpp>
#include <memlet/cuda/map/packets.hpp>

#include <cstdint>

namespace memlet::detail::cuda {

/// Shares out the points of a map, but for those that differ only along `Sequential`. Threads take the `outer` axes; or
/// thread groups do, if there are ragged ones to be `spread` over their members.
template <class Map, bit_set Sequential, bit_set Fixed, bool MayWiden> struct shared_points {
    using loops = nest_of<Map>;
    static constexpr bit_set free = Map::all_axes & ~Fixed;
    static constexpr bit_set outer = free & ~Sequential & ~loops::ragged;
    static constexpr bit_set spread = loops::countable(free & ~outer & ~Sequential & ~loops::guards, outer | Fixed);
    static constexpr bit_set inner = free & ~outer & ~spread;

    template <class Frame> static std::int64_t wanted_threads(const Frame& frame) {
        constexpr int lanes = MayWiden ? packets_of<Map>::lanes : 1;
        return parts_of(loops::template typical_points<outer>(frame), lanes) * thread_group_size(frame, block_size);
    }

    /// `body` takes a machine.
    template <class Frame, class Body>
    MEMLET_DEVICE static void for_each(const Frame& frame, team threads, loops& at, const Body& body) {
        if (!at.template count < free & ~loops::ragged > (frame)) return;
        const auto run_inner = [&](const auto& runner) MEMLET_INLINE_LAMBDA {
            at.template in_order<inner>(frame, {}, [&]() MEMLET_INLINE_LAMBDA { body(runner); });
        };
        if constexpr (spread == 0) {
            packets_of<Map>::template for_each<outer, MayWiden>(frame, at, threads.member, threads.size, run_inner);
        } else {
            const team thread_group = threads.thread_group(thread_group_size(frame, threads.size));
            at.template for_each<outer>(threads.member / thread_group.size, threads.size / thread_group.size,
                                        [&]() MEMLET_INLINE_LAMBDA {
                                            if (at.template count<spread>(frame))
                                                packets_of<Map>::template for_each<spread, false>(
                                                    frame, at, thread_group.member, thread_group.size, run_inner);
                                        });
        }
    }

private:
    template <class Frame>
    MEMLET_HOST_DEVICE MEMLET_INLINE static int thread_group_size(const Frame& frame, int threads) {
        return thread_group_size_for(loops::template typical_points<spread>(frame), threads,
                                     lesser(threads, int{warp_size}));
    }
};

struct single_phase {
    static constexpr int phases = 1, main_phase = 0;

    template <class Frame> MEMLET_HOST_DEVICE static constexpr bool is_split(const Frame&, int, std::int64_t) {
        return false;
    }
    template <class Frame> static constexpr std::int64_t wanted_scratch(const Frame&, int) { return 0; }
};

template <class Map, bit_set Fixed, bool MayWiden> struct plain_map : single_phase {
    using points = shared_points<Map, Map::ordered, Fixed, MayWiden && Map::ordered == 0>;

    template <class Frame> static std::int64_t wanted_threads(const Frame& frame) {
        return points::wanted_threads(frame);
    }

    template <int Phase, class Frame>
    MEMLET_DEVICE static void run(const Frame& frame, team threads, nest_of<Map>& at) {
        points::for_each(frame, threads, at,
                         [](const auto& runner) MEMLET_INLINE_LAMBDA { write_result<Map>(runner); });
    }
};

} // namespace memlet::detail::cuda
