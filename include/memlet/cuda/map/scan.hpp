#pragma once

// Scans whose operation may be regrouped. A thread group takes a row, a stretch at a time, and carries the total so far
// in registers. Where that leaves threads idle, it takes a part of a row, once a first phase has found the parts'
// totals.

#include <memlet/cuda/map/map.hpp>
#include <memlet/cuda/map/row_axes.hpp>
#include <memlet/cuda/map/scatter.hpp>

#include <concepts>
#include <cstdint>

namespace memlet::detail::cuda {

template <class Map> class scan {
    using loops = nest_of<Map>;
    using last = last_operation_of<typename Map::body>;
    using T = typename Map::target::type;
    using combiner = totals_of<typename last::type, T>;
    using total = typename combiner::type;

    static constexpr int axis = lowest(Map::ordered);
    static constexpr bit_set rows = Map::all_axes & ~Map::ordered;
    /// The instruction that reads the result before this one.
    static constexpr int previous = last::first == Map::term ? last::second : last::first;

public:
    static constexpr int phases = 2, main_phase = 1;
    static constexpr bool has_packets = false;
    static constexpr int spread = 4 * Map::body::size <= most_bundled_instructions ? 4 : 1;

    template <class Frame>
    MEMLET_HOST_DEVICE MEMLET_INLINE static bool is_split(const Frame& frame, int threads, std::int64_t scratch_bytes) {
        return layout_for(frame, threads, scratch_bytes).parts > 1;
    }

    template <class Frame> static std::int64_t wanted_threads(const Frame& frame, const loops& /*box*/) {
        constexpr int plenty = 1 << 19;
        const layout shared = layout_for(frame, plenty, INT64_MAX);
        return shared.items * shared.parts * shared.thread_group_size;
    }

    template <class Frame> static std::int64_t wanted_scratch(const Frame& /*frame*/, int threads) {
        return threads * std::int64_t{sizeof(total)};
    }

    template <int Phase, class Frame> MEMLET_DEVICE static void run(const Frame& frame, team threads, loops& at) {
        if (!at.template count < rows | Map::ordered > (frame)) return;
        const layout shared = layout_for(frame, threads.size, frame.scratch_bytes);
        const team thread_group = threads.thread_group(shared.thread_group_size);
        int item = threads.member / thread_group.size, step = threads.size / thread_group.size, part = 0;
        std::int64_t begin = 0, end = at.counts[axis];
        if (shared.parts > 1) {
            step = static_cast<int>(shared.items);
            part = item / step, item %= step;
            if (part >= shared.parts) return;
            const std::int64_t length = parts_of(end, std::int64_t{shared.parts} * warp_size) * warp_size;
            begin = part * length, end = lesser(begin + length, end);
        }
        total* const of_parts = reinterpret_cast<total*>(frame.scratch) + (shared.parts > 1 ? item : 0);
        at.template for_each<rows>(item, step, [&]() MEMLET_INLINE_LAMBDA {
            total sum = nothing();
            if constexpr (Phase == 0) {
                for_each_stretch(frame, at, begin, end, thread_group,
                                 [&](const auto&, total* terms) MEMLET_INLINE_LAMBDA {
                                     MEMLET_UNROLLED
                                     for (int n = 0; n < spread; ++n) sum = combiner{}(sum, terms[n]);
                                 });
                sum = thread_group.combined(sum, combiner{});
                if (thread_group.member == 0) of_parts[part * step] = sum;
            } else {
                for (int earlier = thread_group.member; earlier < part; earlier += thread_group.size)
                    sum = combiner{}(sum, of_parts[earlier * step]);
                if (part > 0) sum = thread_group.combined(sum, combiner{});
                at.point[axis] = 0;
                sum = combiner{}(convert<total>(instruction_at<Map, previous>(frame, at.point)), sum);
                for_each_stretch(frame, at, begin, end, thread_group,
                                 [&](const auto& runner, total* terms)
                                     MEMLET_INLINE_LAMBDA { scan_stretch(runner, terms, thread_group, sum); });
            }
        });
    }

private:
    struct layout {
        std::int64_t items;
        int thread_group_size;
        int parts;
    };

    template <class Frame>
    MEMLET_HOST_DEVICE MEMLET_INLINE static layout layout_for(const Frame& frame, int threads,
                                                              std::int64_t scratch_bytes) {
        const std::int64_t items = loops::template typical_points<rows>(frame);
        const std::int64_t length = loops::template typical_points<Map::ordered>(frame);
        const bool runs_along_rows = has(axes_in_row<typename Map::target>, axis) || items < warp_size;
        layout shared{items, runs_along_rows ? thread_group_size_for(length, items, threads, spread) : 1, 1};
        // A second phase reads all terms again, and each thread group reads the totals of all the parts before its own.
        constexpr std::int64_t least_gain = 4, least_stretches = 4, most_totals_of_a_thread = 128;
        const int size = shared.thread_group_size;
        const auto room = lesser<std::int64_t>(threads / size, scratch_bytes / int{sizeof(total)});
        if (items > 0 && least_gain * items <= room)
            shared.parts = static_cast<int>(
                greater<std::int64_t>(lesser(lesser(room / items, length / (least_stretches * spread * size)),
                                             most_totals_of_a_thread * size),
                                      1));
        return shared;
    }

    /// Adding -0 changes nothing, not even the sign of a zero.
    MEMLET_DEVICE static total nothing() {
        if constexpr (std::floating_point<T> && std::same_as<typename last::type, ops::add>)
            return -0.0;
        else
            return combiner::identity();
    }

    /// Each warp has neighbouring terms, and its lanes take them in turn. `use` gets a machine at this thread's points,
    /// and their terms.
    template <class Frame, class Use>
    MEMLET_DEVICE static void for_each_stretch(const Frame& frame, const loops& at, std::int64_t begin,
                                               std::int64_t end, team thread_group, const Use& use) {
        const team warp = thread_group.own_warp();
        const int own = ((thread_group.member - warp.member) * spread) + warp.member;
        MEMLET_ROLLED_ON_DEVICE
        for (; begin < end; begin += thread_group.size * spread) {
            const int left = static_cast<int>(lesser<std::int64_t>(end - begin, max_block_size * spread)) - own;
            std::int64_t points[spread * Map::depth];
            machine<Frame, Map::depth, 1, spread> runner{frame, points, 0};
            MEMLET_UNROLLED
            for (int n = 0; n < spread; ++n) {
                const bool is_inside = n * warp.size < left;
                runner.count += is_inside ? 1 : 0;
                MEMLET_UNROLLED
                for (int other = 0; other < Map::depth; ++other)
                    points[(n * Map::depth) + other] =
                        other == axis ? begin + own + (is_inside ? n * warp.size : 0) : at.point[other];
            }
            lanes_of<T, spread> found{};
            if (runner.count > 0) found = evaluate<Map::term>(typename Map::body{}, runner);
            total terms[spread];
            MEMLET_UNROLLED
            for (int n = 0; n < spread; ++n) terms[n] = n < runner.count ? convert<total>(found.lanes[n]) : nothing();
            use(runner, terms);
        }
    }

    template <class Machine>
    MEMLET_DEVICE static void scan_stretch(const Machine& runner, total* terms, team thread_group, total& carried) {
        total all = nothing();
        MEMLET_UNROLLED
        for (int n = 0; n < spread; ++n) {
            const auto found = thread_group.own_warp().scanned_in_warp(terms[n], combiner{});
            terms[n] = combiner{}(all, found.so_far);
            all = combiner{}(all, found.all);
        }
        const auto of_warps = thread_group.scanned_across_warps(all, nothing(), combiner{});
        const total before = combiner{}(carried, of_warps.so_far);
        lanes_of<T, spread> results;
        MEMLET_UNROLLED
        for (int n = 0; n < spread; ++n) results.lanes[n] = convert<T>(combiner{}(before, terms[n]));
        if (runner.count > 0) runner.store(typename Map::target{}, results);
        carried = combiner{}(carried, of_warps.all);
    }
};

} // namespace memlet::detail::cuda
