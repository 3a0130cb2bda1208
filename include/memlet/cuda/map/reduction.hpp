#pragma once

// Reductions. Each result has a thread group, which is one thread if neighbouring results are neighbours in memory.
// Where that leaves threads idle, several thread groups share the terms of a result, and a second phase combines their
// parts.

#include <memlet/cuda/map/map.hpp>
#include <memlet/cuda/map/totals.hpp>

#include <cstdint>

namespace memlet::detail::cuda {

template <class Map, bit_set Fixed, bundling Bundling> class reduction {
    using loops = nest_of<Map>;
    static constexpr bool is_alone = Bundling == bundling::alone;
    /// As many as an element of a scatter takes in `float`.
    static constexpr bool has_few_terms = is_alone && loops::template static_points<Map::reduced>() <= 255;
    using total = typename totals_of_map<Map, has_few_terms>::type;

    static constexpr bit_set results = Map::all_axes & ~Map::reduced & ~Fixed;
    static constexpr bit_set outer = results & ~loops::ragged;
    static constexpr bit_set terms = loops::countable(Map::reduced, Map::all_axes & ~Map::reduced);
    static constexpr bit_set nested_terms = Map::reduced & ~terms;
    static constexpr bool runs_along_terms = outer == 0 || highest(results) < highest(Map::reduced);
    /// Many devices are slow in `double`, so even a thread that is alone takes a bundle of terms to such a total.
    static constexpr bool widens = sizeof(total) > sizeof(typename totals_of_map<Map, true>::type);
    static constexpr bundling term_bundling = is_alone && !widens ? bundling::alone
                                              : nested_terms != 0 ? bundling::none
                                              : is_alone || (Bundling == bundling::wide && !runs_along_terms)
                                                  ? bundling::narrow
                                                  : Bundling;
    using bundled = bundles<Map, terms, term_bundling,
                            term_bundling == bundling::narrow && runs_along_terms && loops::is_box ? 8 : 4>;
    static constexpr int lanes = bundled::lanes;
    /// Whether a group leaves it one result, for all its threads.
    static constexpr bool is_of_a_row = Fixed != 0 && outer == 0;
    static constexpr bool may_split =
        Fixed == 0 && !is_alone && ((results | terms) & loops::ragged) == 0 && (nested_terms == 0 || !Map::accumulates);

public:
    static constexpr int phases = may_split ? 2 : 1, main_phase = 0;
    static constexpr bool has_packets = lanes > 1;
    static constexpr int spread = bundled::spread;

    template <class Frame>
    MEMLET_HOST_DEVICE MEMLET_INLINE static bool is_split(const Frame& frame, int threads, std::int64_t scratch_bytes) {
        return layout_for(frame, threads, scratch_bytes).parts > 1;
    }

    template <class Frame> static std::int64_t wanted_threads(const Frame& frame, const loops& /*box*/) {
        constexpr int plenty = 1 << 24;
        const layout shared = layout_for(frame, plenty, INT64_MAX);
        return shared.items * shared.parts * shared.thread_group_size;
    }

    template <class Frame> static std::int64_t wanted_scratch(const Frame& /*frame*/, int threads) {
        return may_split ? threads * std::int64_t{sizeof(total)} : 0;
    }

    template <int Phase, class Frame> MEMLET_DEVICE static void run(const Frame& frame, team threads, loops& at) {
        if (!at.template count<outer>(frame)) return;
        const layout shared = layout_for(frame, threads.size, frame.scratch_bytes);
        if constexpr (Phase == 0)
            combine_terms(frame, threads, at, shared);
        else
            combine_parts(frame, threads, at, shared.parts, shared.items);
    }

private:
    struct layout {
        std::int64_t items;
        int thread_group_size;
        int parts;
    };

    template <class Frame>
    MEMLET_HOST_DEVICE MEMLET_INLINE static layout layout_for(const Frame& frame, int threads,
                                                              [[maybe_unused]] std::int64_t scratch_bytes) {
        if constexpr (is_of_a_row || is_alone) return {1, threads, 1};
        const std::int64_t items = loops::template typical_points<outer>(frame);
        const std::int64_t loads = parts_of(loops::template typical_points<terms>(frame), lanes);
        layout shared{items, runs_along_terms ? thread_group_size_for(loads, items, threads, spread) : 1, 1};
        // The blocks of a group have sizes of their own.
        if (Fixed != 0 && shared.thread_group_size > warp_size) shared.thread_group_size = threads;
        if constexpr (may_split) {
            constexpr std::int64_t least_loads = nested_terms == 0 ? 16 : 1;
            constexpr std::int64_t most_parts = 16384;
            const auto room =
                lesser<std::int64_t>(threads / shared.thread_group_size, scratch_bytes / int{sizeof(total)});
            if (items > 0 && 2 * items <= room)
                shared.parts = static_cast<int>(greater<std::int64_t>(
                    lesser(lesser(room / items, loads / (shared.thread_group_size * least_loads)), most_parts), 1));
        }
        return shared;
    }

    template <class Frame>
    MEMLET_DEVICE static void combine_terms(const Frame& frame, team threads, loops& at, const layout& shared) {
        const team thread_group = is_of_a_row ? threads : threads.thread_group(shared.thread_group_size);
        int item = is_of_a_row ? 0 : threads.member / thread_group.size;
        int part = 0;
        int step = is_of_a_row ? 1 : threads.size / thread_group.size;
        if (may_split && shared.parts > 1) {
            step = static_cast<int>(shared.items);
            part = item / step, item %= step;
            if (part >= shared.parts) return;
        }
        const auto combine_one = [&]() MEMLET_INLINE_LAMBDA {
            total sum = total::of_nothing();
            bool has_terms = at.template count<terms>(frame);
            const bool has_nested_terms =
                has_terms && add_terms(frame, at, (part * thread_group.size) + thread_group.member,
                                       shared.parts * thread_group.size, sum);
            sum.share_among(thread_group);
            if constexpr (Map::accumulates && nested_terms != 0) has_terms = thread_group.any(has_nested_terms);
            if (thread_group.member != 0) return;
            if (may_split && shared.parts > 1)
                reinterpret_cast<total*>(frame.scratch)[(item * shared.parts) + part] = sum;
            else if (has_terms || !Map::accumulates)
                sum.template write<Map::accumulates>(frame, at.point);
        };
        if constexpr (is_alone)
            at.template in_order<results>(frame, {}, combine_one);
        else
            at.template for_each<outer>(item, step, [&]() MEMLET_INLINE_LAMBDA {
                at.template in_order<results & ~outer>(frame, thread_group, combine_one);
            });
    }

    /// Returns whether this thread had any.
    template <class Frame>
    MEMLET_DEVICE static bool add_terms(const Frame& frame, loops& at, int first, int step, total& sum) {
        bool has_terms = false;
        const auto add = [&](const auto& runner) MEMLET_INLINE_LAMBDA {
            at.template in_order<nested_terms>(frame, {}, [&]() MEMLET_INLINE_LAMBDA {
                sum.add(typename Map::body{}, runner);
                has_terms = true;
            });
        };
        // A few terms, as of a window or of a point's coordinates, would leave most of a spread empty.
        if (spread == 8 && loops::template typical_points<terms>(frame) <= std::int64_t{spread / 2} * step)
            bundles<Map, terms, bundling::none, 1>::for_each(frame, at, first, step, add);
        else
            bundled::for_each(frame, at, first, step, add);
        return has_terms;
    }

    template <class Frame>
    MEMLET_DEVICE static void combine_parts(const Frame& frame, team threads, loops& at, int parts,
                                            std::int64_t items) {
        const team thread_group = threads.thread_group(thread_group_size_for(parts, items, threads.size));
        at.template for_each<outer>(threads.member / thread_group.size, threads.size / thread_group.size,
                                    [&]() MEMLET_INLINE_LAMBDA {
                                        const total* const own = reinterpret_cast<const total*>(frame.scratch) +
                                                                 (at.template ordinal<outer>() * parts);
                                        total sum = total::of_nothing();
                                        for (int part = thread_group.member; part < parts; part += thread_group.size)
                                            sum.add(own[part]);
                                        sum.share_among(thread_group);
                                        if (thread_group.member == 0)
                                            sum.template write<Map::accumulates>(frame, at.point);
                                    });
    }
};

} // namespace memlet::detail::cuda
