#pragma once

// How a group is cut into shares for threads, and those into tiles.

#include <memlet/host/map/group_member.hpp>
#include <memlet/host/threads/partition.hpp>

#include <algorithm>
#include <cstdint>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class Group> struct tiling;

template <class Counts, int... Sizes, class... Tiles, class... Members>
struct tiling<plan::group<Counts, std::integer_sequence<int, Sizes...>, plan::types<Tiles...>, Members...>> {
    using loops = plan::loops<Counts>;
    static constexpr int depth = loops::depth;

    box<depth> all;
    std::int64_t sizes[depth]{};
    partition cut;
    bool is_whole = false; // no tiles, and each member divides itself among the threads

    template <class Frame> tiling(const Frame& frame, int available) : all(whole_box<loops>(frame)) {
        std::int64_t granules[depth];
        for (int axis = 0; axis < depth; ++axis) granules[axis] = is_fixed ? fixed_sizes[axis] : granule(axis);
        const double work = points_on(all, loops::all_axes) * (group_member<Members>::work_per_point(frame) + ...);
        const int threads = threads_for(frame, work, available);
        if (threads > 1) cut = divide(all, loops::all_axes, granules, threads);
        is_whole = !is_fixed && ((threads > 1 && shares_badly(threads, work)) || has_too_few_rows(threads) ||
                                 is_better_whole(frame));
        if (is_whole) cut = {};
        if constexpr (is_fixed)
            for (int axis = 0; axis < depth; ++axis)
                sizes[axis] = std::clamp<std::int64_t>(all.count(axis), 1, fixed_sizes[axis]);
        else
            choose_sizes(frame);
    }

private:
    static constexpr bool is_fixed = sizeof...(Sizes) > 0;
    static constexpr std::int64_t fixed_sizes[depth + 1] = {Sizes...};
    static constexpr bool has_total_rows = (group_member<Members>::has_total_rows || ...);

    /// A member's reads and writes for one tile should fit in the L1 cache; where tiles cannot be that small, or no two
    /// members go through much, in L2.
    static constexpr double small_tile = 16384;
    static constexpr double large_tile = 131072;
    /// Totals are cleared and combined for each thread.
    static constexpr std::int64_t min_rows_per_thread = 32;
    /// This caps what is computed twice at an eighth for each axis.
    static constexpr std::int64_t rows_per_halo = 8;
    /// A larger tile falls out of L2, which costs more than computing twice as much of a cheap halo again. Each read
    /// of a stencil counts, so the tile itself is about a third of this.
    static constexpr double overlarge_tile = 2 << 20;

    static constexpr std::int64_t granule(int axis) { return std::max({group_member<Members>::granule(axis)...}); }

    template <class Frame> static std::int64_t least_size(const Frame& frame, int axis, std::int64_t halos) {
        const bool is_row = (group_member<Members>::is_row_axis(axis) || ...);
        const std::int64_t halo = std::max({group_member<Members>::halo(axis)...});
        return std::max({granule(axis), halos * halo, is_row && depth > 1 ? narrowest_strip : 1,
                         group_member<Members>::least_size(frame, axis)...});
    }

    template <class Member> static constexpr bool has_halo() {
        for (int axis = 0; axis < depth; ++axis)
            if (group_member<Member>::halo(axis) > 0) return true;
        return false;
    }

    /// How many times as long as its halo a tile is at least, given the bytes for each of its points.
    template <class Frame>
    std::int64_t halos_per_tile([[maybe_unused]] const Frame& frame, [[maybe_unused]] double bytes) const {
        if constexpr ((has_halo<Members>() || ...)) {
            for (int axis = 0; axis < depth; ++axis)
                bytes *= static_cast<double>(std::min(all.count(axis), least_size(frame, axis, rows_per_halo)));
            const double excess =
                (((has_halo<Members>() ? 1 : -1) * group_member<Members>::work_per_point(frame)) + ...);
            if (bytes > overlarge_tile && excess < 0) return rows_per_halo / 2;
        }
        return rows_per_halo;
    }

    /// Huge rows are not in cache anyway, so they lose nothing by being shared evenly instead.
    bool shares_badly(int threads, double work) const {
        const std::int64_t pieces = (all.count(cut.axis) + cut.granule - 1) / cut.granule;
        const std::int64_t longest = (pieces + cut.parts - 1) / cut.parts;
        return 2 * cut.parts <= threads ||
               (5 * pieces < 4 * longest * threads && work > 20 * work_per_thread * threads);
    }

    bool has_too_few_rows(int threads) const {
        return (group_member<Members>::is_privatised || ...) && all.count(0) < min_rows_per_thread * threads;
    }

    template <class Array, class... Extents, int... Place, class Frame>
    static double whole_bytes(plan::allocation<Array, plan::types<Extents...>, Place...>,
                              [[maybe_unused]] const Frame& frame) {
        return (double{sizeof(typename Array::type)} * ... * static_cast<double>(Extents::at(frame)));
    }

    /// A large GEMM runs faster in one piece, unless the tiles would then be huge.
    template <class Frame> static bool is_better_whole(const Frame& frame) {
        constexpr double huge = 32 << 20;
        return (group_member<Members>::is_better_whole(frame) || ...) &&
               (0.0 + ... + whole_bytes(Tiles{}, frame)) <= huge;
    }

    /// Each axis gets the least that it needs, and then, from the innermost out, what is left of the budget.
    template <class Frame> void choose_sizes(const Frame& frame) {
        const double streamed[] = {group_member<Members>::bytes_per_point(frame)...};
        const double most = std::max(1.0, *std::ranges::max_element(streamed));
        const auto heavy = std::ranges::count_if(streamed, [most](double bytes) { return 8 * bytes > most; });
        bool is_large = heavy < 2 || has_total_rows;
        const std::int64_t halos = halos_per_tile(frame, most);
        double room = 1 / most;
        for (int axis = 0; axis < depth; ++axis) {
            sizes[axis] = std::clamp<std::int64_t>(all.count(axis), 1, least_size(frame, axis, halos));
            room /= static_cast<double>(sizes[axis]);
            is_large = is_large || std::max({group_member<Members>::halo(axis)...}) > 0;
        }
        room *= is_large ? large_tile : small_tile;
        for (int axis = depth - 1; axis >= 0 && room > 1; --axis) {
            room *= static_cast<double>(sizes[axis]);
            const auto fits = static_cast<std::int64_t>(room);
            const std::int64_t unit = fits >= 64 ? 64 : granule(axis);
            sizes[axis] = std::max(sizes[axis], fits >= all.count(axis) ? all.count(axis) : fits / unit * unit);
            room /= static_cast<double>(sizes[axis]);
        }
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
