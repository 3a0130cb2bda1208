#pragma once

// Maps, divided among threads.

#include <memlet/host/map/element_wise.hpp>
#include <memlet/host/map/reduction.hpp>
#include <memlet/host/map/scatter.hpp>
#include <memlet/host/map/settled_frame.hpp>
#include <memlet/host/map/short_rows.hpp>
#include <memlet/host/map/sparse_rows.hpp>
#include <memlet/host/map/transpose.hpp>
#include <memlet/host/node.hpp>
#include <memlet/host/threads/partition.hpp>
#include <memlet/runtime/workspace.hpp>

#include <cstddef>
#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class Counts, class Tasklet, class Target, class Write>
struct node_runner<plan::map<Counts, Tasklet, Target, Write>> {
    using map = plan::map<Counts, Tasklet, Target, Write>;
    using T = typename Tasklet::result;
    using part_type = box<map::depth>;

    /// The work at one point, in additions of floats.
    static constexpr double point_cost = Tasklet::cost * (sizeof(T) > 4 ? 2.0 : 1.0);
    static constexpr bool is_tiny =
        is_serial<map> || (!adds_up<map> && map::static_points >= 0 && map::static_points <= 1024 &&
                           map::static_points * point_cost < work_per_thread);

    template <class Frame> MEMLET_INLINE static bool wants_threads(const Frame& frame) {
        return !is_tiny && repays_threads(frame, whole_box<map>(frame));
    }

    /// Whether the output is so large that keeping it in the caches would only evict what is useful.
    MEMLET_INLINE static bool is_huge([[maybe_unused]] const part_type& all) {
        if constexpr (can_stream<map>())
            return points_on(all, map::all_axes) * sizeof(T) >= min_streamed_bytes;
        else
            return false;
    }

    template <class Frame>
    MEMLET_INLINE static std::int64_t scratch_bytes([[maybe_unused]] const Frame& frame, [[maybe_unused]] int threads) {
        if constexpr (!is_tiny && map::reduced != 0) {
            const part_type all = whole_box<map>(frame);
            const partition cut = partition_of(frame, all, threads);
            if (splits_reduction(cut)) return cut.parts * partial_spacing(all) * std::int64_t{sizeof(T)};
        }
        return 0;
    }

    template <class Frame>
    MEMLET_INLINE static void run(const Frame& frame, [[maybe_unused]] std::byte* scratch,
                                  [[maybe_unused]] int threads) {
        const part_type all = whole_box<map>(frame);
        if constexpr (fits_in_registers<map>())
            write_from_registers<map>(frame);
        else if constexpr (is_tiny && map::reduced != 0)
            reduce_box(frame, all, destination<map, false>{nullptr});
        else if constexpr (is_tiny)
            write_box<map>(frame, all, false);
        else if ((threads == 1 || !repays_threads(frame, all)) && !is_huge(all))
            run_part(frame, all, nullptr, false);
        else
            run_divided(frame, all, threads, reinterpret_cast<T*>(scratch));
    }

    /// Runs some of the points on this thread. Out of line, so that all callers share one copy of the loops.
    template <class Variant = map, class Frame>
    MEMLET_NOINLINE static void run_part(const Frame& frame, const part_type& given, [[maybe_unused]] T* partial,
                                         [[maybe_unused]] bool streams) {
        // Copies, because any store might otherwise have changed them, for all that the compiler knows.
        Frame copy = frame;
        const part_type part = given;
        if constexpr (adds_up<map>) {
            add_up_box<map>(settled_for<map>(copy), part);
        } else if constexpr (transposition<map>::source_axis != none) {
            transposition<map>::run(settled_for<map>(copy), part);
        } else if constexpr (reduces_sparse_rows<map>()) {
            sparse_rows<map>::reduce_box(frame, part, destination<map, false>{partial});
        } else {
            if constexpr (may_have_short_rows<map>()) {
                if (short_rows<map>::suit(part, partial != nullptr)) {
                    if constexpr (map::reduced == 0)
                        return short_rows<map>::write_box(frame, part);
                    else
                        return short_rows<map>::reduce_box(frame, part, destination<map, false>{partial});
                }
            }
            const auto& own = settled_for<map>(copy);
            // Fetching ahead goes by the rows of the box.
            const part_type rows = axis_ahead<Variant> == none ? with_merged_axes<map>(own, part) : part;
            if constexpr (map::reduced != 0)
                reduce_box(own, rows, destination<Variant, false>{partial});
            else
                write_box<Variant>(own, rows, streams && has_long_rows(rows));
        }
    }

private:
    static constexpr bit_set ragged = ragged_axes(Counts{});
    static constexpr bit_set parallel = map::all_axes & ~(map::reduced | map::ordered);

    MEMLET_INLINE static bool has_long_rows([[maybe_unused]] const part_type& part) {
        constexpr std::int64_t min_streamed_row = 1024 / sizeof(T);
        return map::depth > 0 && part.count(map::depth - 1) >= min_streamed_row;
    }

    template <class Frame> MEMLET_INLINE static bool repays_threads(const Frame& frame, const part_type& all) {
        return threads_for(frame, points_on(all, map::all_axes) * point_cost, 2) > 1;
    }

    /// Inputs that flow through the caches evict the output as well.
    template <class... Instructions> static constexpr int streamed_arrays(plan::tasklet<Instructions...> /*body*/) {
        list<int> arrays;
        for (const int id : {(streams_from_memory<map>(Instructions{}) ? array_read_by<Instructions> : none)...})
            if (id != none) arrays.push_unique(id);
        return arrays.size();
    }
    static constexpr double min_streamed_bytes = (streamed_arrays(Tasklet{}) >= 2 ? 16 : 32) << 20;

    template <class Frame>
    MEMLET_INLINE static partition partition_of(const Frame& frame, const part_type& all, int available) {
        const int threads = threads_for(frame, points_on(all, map::all_axes) * point_cost, available);
        return threads == 1 ? partition{} : partition_among(all, threads, parallel, map::reduced, ragged);
    }

    template <class Frame>
    static part_type share_of([[maybe_unused]] const Frame& frame, const part_type& all, const partition& cut,
                              int part) {
        if constexpr (ragged != 0 && !any_needs_data(Counts{}))
            if (cut.parts > 1 && cut.granule == 1) return balanced_part(Counts{}, frame, all, cut, part);
        return cut.part_of(all, part);
    }

    MEMLET_INLINE static bool splits_reduction(const partition& cut) {
        return cut.parts > 1 && has(map::reduced, cut.axis);
    }

    /// In elements, from one part's partial results to the next one's.
    static std::int64_t partial_spacing(const part_type& all) {
        return ((static_cast<std::int64_t>(points_on(all, parallel)) / runtime::cache_line) + 1) * runtime::cache_line;
    }

    template <class Frame>
    MEMLET_NOINLINE static void run_divided(const Frame& frame, const part_type& all, int threads, T* partials) {
        const partition cut = partition_of(frame, all, threads);
        const bool streams = is_huge(all);
        const std::int64_t spacing = splits_reduction(cut) ? partial_spacing(all) : 0;
        // By value, as each pointer that another thread must follow is a wait for this one's cache.
        for_each_part(cut.parts, [=, &frame](int part) {
            run_part(frame, share_of(frame, all, cut, part), spacing == 0 ? nullptr : partials + (part * spacing),
                     streams);
            if (streams) simd::finish_streaming();
        });
        if constexpr (map::reduced != 0)
            if (spacing != 0) combine_partials<map>(frame, all, partials, cut.parts, spacing);
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
