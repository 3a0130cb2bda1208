#pragma once

// Scans whose operation may be regrouped. A block takes a row; or a part of one, once a first phase has found the
// totals of the parts. Short rows and columns get one thread each.

#include <memlet/cuda/map/map.hpp>
#include <memlet/cuda/map/scatter.hpp>

#include <cstdint>

namespace memlet::detail::cuda {

template <class Map, bit_set Fixed> class scan {
    using loops = nest_of<Map>;
    using last = last_operation_of<typename Map::body>;
    using totals = totals_of<typename last::type, typename Map::target::type>;
    using total = typename totals::type;

    static constexpr int axis = lowest(Map::ordered);
    static constexpr bit_set rows = Map::all_axes & ~Map::ordered & ~Fixed;
    /// The instruction that reads the result before this one.
    static constexpr int previous = last::first == Map::term ? last::second : last::first;

public:
    static constexpr int phases = 2, main_phase = 1;
    static constexpr bool has_packets = false;

    template <class Frame>
    MEMLET_HOST_DEVICE MEMLET_INLINE static bool is_split(const Frame& frame, int threads, std::int64_t scratch_bytes) {
        return parts_for(frame, threads, scratch_bytes) > 1;
    }

    template <class Frame> static std::int64_t wanted_threads(const Frame& frame, const loops& /*box*/) {
        constexpr int plenty = 1 << 24;
        return loops::template typical_points<rows>(frame) *
               greater(parts_for(frame, plenty, INT64_MAX) * block_size, 1);
    }

    template <class Frame> static std::int64_t wanted_scratch(const Frame& /*frame*/, int threads) {
        return threads / block_size * std::int64_t{sizeof(total)};
    }

    template <int Phase, class Frame> MEMLET_DEVICE static void run(const Frame& frame, team threads, loops& at) {
        const int parts = parts_for(frame, threads.size, frame.scratch_bytes);
        if constexpr (Phase == main_phase)
            if (parts == 0) return plain_map<Map, Fixed, bundling::none>::template run<0>(frame, threads, at);
        const int block = threads.member / block_size;
        const int part = block % parts;
        if (!at.template count < rows | Map::ordered > (frame) || block / parts >= threads.size / block_size / parts)
            return;
        const std::int64_t length = parts_of(at.counts[axis], parts);
        const std::int64_t begin = part * length;
        const std::int64_t end = lesser(begin + length, at.counts[axis]);
        const team thread_group = threads.thread_group(block_size);
        total* const of_parts = reinterpret_cast<total*>(frame.scratch) + (parts > 1 ? block - part : 0);
        at.template for_each<rows>(block / parts, threads.size / block_size / parts, [&]() MEMLET_INLINE_LAMBDA {
            total sum = totals::identity();
            if constexpr (Phase == 0) {
                for (at.point[axis] = begin + thread_group.member; at.point[axis] < end; at.point[axis] += block_size)
                    sum = totals{}(sum, instruction_at_as_total<Map::term>(frame, at));
                sum = thread_group.combined(sum, totals{});
                if (thread_group.member == 0) of_parts[part] = sum;
            } else {
                at.point[axis] = 0;
                total carried = instruction_at_as_total<previous>(frame, at);
                for (int earlier = thread_group.member; earlier < part; earlier += block_size)
                    sum = totals{}(sum, of_parts[earlier]);
                if (part > 0) carried = totals{}(carried, thread_group.combined(sum, totals{}));
                scan_part(frame, at, begin + thread_group.member, end, thread_group, carried);
            }
        });
    }

private:
    /// 0 where each row has one thread.
    template <class Frame>
    MEMLET_HOST_DEVICE MEMLET_INLINE static int parts_for(const Frame& frame, int threads, std::int64_t scratch_bytes) {
        constexpr std::int64_t least_part = 8 * block_size;
        const std::int64_t count = loops::template typical_points<rows>(frame);
        const std::int64_t length = loops::template typical_points<Map::ordered>(frame);
        if (threads < block_size || length < 2 * warp_size || count == 0 || count > 4 * length * block_size) return 0;
        if (!is_contiguous && count >= length) return 0;
        const auto room = lesser<std::int64_t>(threads / block_size, scratch_bytes / int{sizeof(total)});
        return static_cast<int>(greater<std::int64_t>(lesser(room / count, length / least_part), 1));
    }

    static constexpr bool is_contiguous = Map::target::is_contiguous(axis);

    template <int Instruction, class Frame>
    MEMLET_DEVICE static total instruction_at_as_total(const Frame& frame, const loops& at) {
        return convert<total>(instruction_at<Map, Instruction>(frame, at.point));
    }

    template <class Frame>
    MEMLET_DEVICE static void scan_part(const Frame& frame, loops& at, std::int64_t first, std::int64_t end,
                                        team thread_group, total carried) {
        for (at.point[axis] = first; at.point[axis] - thread_group.member < end; at.point[axis] += block_size) {
            const bool is_inside = at.point[axis] < end;
            total of_all;
            const total so_far = thread::scan_block(
                is_inside ? instruction_at_as_total<Map::term>(frame, at) : totals::identity(), totals{}, of_all);
            if (is_inside)
                machine<Frame, Map::depth>{frame, at.point}.store(
                    typename Map::target{}, {convert<typename Map::target::type>(totals{}(carried, so_far))});
            carried = totals{}(carried, of_all);
            thread::sync_block();
        }
    }
};

} // namespace memlet::detail::cuda
