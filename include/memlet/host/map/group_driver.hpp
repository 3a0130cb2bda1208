#pragma once

// Runs a group: each thread takes its share of the rows, a tile at a time, through all the members. This is ordinary
// code that all groups share.

#include <memlet/host/map/tiling.hpp>
#include <memlet/runtime/workspace.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

namespace memlet::detail::host::inline MEMLET_ISA {

/// One thread's view of a group, on its own copy of the frame.
class group_share {
public:
    /// Gives the arrays of tiles their extents and strides, and lays them out, and then the members' own memory.
    MEMLET_PLANNING group_share(const group_code& group, const tiling& plan, const void* frame,
                                std::span<const tile_array> tiles)
        : group_(group), plan_(plan), frame_(frame), tiles_(tiles) {
        checked_arithmetic arithmetic;
        for (std::size_t n = 0; n < tiles.size(); ++n) {
            tile_starts_[n] = bytes_;
            bytes_ = arithmetic.add(bytes_, lay_out(tiles[n], arithmetic));
        }
        for (std::size_t n = 0; n < group.members.size(); ++n) {
            own_starts_[n] = bytes_;
            if (!plan.is_whole && group.members[n].own_bytes != nullptr)
                bytes_ = arithmetic.add(bytes_, group.members[n].own_bytes(frame, plan.shape()));
        }
        if (arithmetic.overflowed) plan::refuse_overflow();
    }

    /// For all threads.
    std::int64_t scratch_bytes(bool has_team, int threads) const {
        std::int64_t most = 0;
        for (const member_code& member : group_.members)
            if (plan_.is_whole && !plan_.is_serial)
                most = std::max(most, member.map == nullptr
                                          ? member.scratch_bytes(frame_, threads)
                                          : map_division(*member.map, frame_, has_team, threads).scratch_bytes());
        checked_arithmetic arithmetic;
        const std::int64_t bytes = arithmetic.add(arithmetic.multiply(plan_.cut.parts, bytes_), most);
        if (arithmetic.overflowed) plan::refuse_overflow();
        return bytes;
    }

    void run_whole(std::byte* scratch, bool has_team, int threads) const {
        for (std::size_t n = 0; n < tiles_.size(); ++n)
            *tiles_[n].data = scratch + tile_starts_[n], *tiles_[n].origin = 0;
        static constexpr std::int64_t origin[max_axes] = {};
        for (int n = 0; const member_code& member : group_.members) {
            if (plan_.is_serial)
                member.map->run(frame_, origin, plan_.counts[n++], {});
            else if (member.map == nullptr)
                member.run_whole(frame_, scratch + bytes_, threads);
            else
                map_division(*member.map, frame_, has_team, threads).run(scratch + bytes_);
        }
    }

    MEMLET_PLANNING void run_tiles(std::byte* scratch, int part) const {
        std::byte* const memory = scratch + (part * bytes_);
        const std::size_t members = group_.members.size();
        part_options options[max_group_members];
        bool streams = false;
        for (std::size_t n = 0; n < members; ++n) {
            const member_code& member = group_.members[n];
            options[n].is_followed = member.looks_ahead;
            options[n].streams = member.map != nullptr && !member.is_read &&
                                 points_on(plan_.counts[n], first_bits(member.depth)) >= member.map->streamed_points;
            streams = streams || options[n].streams;
            if (member.start == nullptr) continue;
            options[n].results = memory + own_starts_[n];
            member.start(frame_, plan_.shape(), memory + own_starts_[n]);
        }
        for (std::size_t n = 0; n < tiles_.size(); ++n) *tiles_[n].data = memory + tile_starts_[n];
        any_box share = plan_.all;
        plan_.cut.narrow(share, part);
        any_box tile = share;
        bool has_more = true;
        for (int axis = 0; axis < group_.depth; ++axis) has_more = has_more && share.count(axis) > 0;
        while (has_more) {
            for (int axis = 0; axis < group_.depth; ++axis)
                tile.end[axis] = std::min(tile.begin[axis] + plan_.sizes[axis], share.end[axis]);
            for (const tile_array& array : tiles_) move_origin(array, tile);
            for (std::size_t n = 0; n < members; ++n) run_member(group_.members[n], plan_.counts[n], tile, options[n]);
            int axis = group_.depth - 1;
            for (; axis >= 0 && tile.end[axis] == share.end[axis]; --axis) tile.begin[axis] = share.begin[axis];
            has_more = axis >= 0;
            if (has_more) tile.begin[axis] = tile.end[axis];
        }
        if (streams) simd::finish_streaming();
    }

    /// Once all threads have run their tiles.
    void finish(const std::byte* scratch) const {
        for (std::size_t n = 0; n < group_.members.size(); ++n)
            if (group_.members[n].finish != nullptr)
                group_.members[n].finish(frame_, scratch + own_starts_[n], plan_.cut.parts, bytes_);
    }

private:
    const member_axis* axes_of_writer(const tile_array& array) const {
        return group_.members[static_cast<std::size_t>(array.writer)].axes;
    }

    std::int64_t lay_out(const tile_array& array, checked_arithmetic& arithmetic) const {
        const member_axis* const reach = axes_of_writer(array);
        for (int axis = 0; axis < group_.depth && !plan_.is_whole; ++axis)
            array.extents[array.axes[axis]] = plan_.sizes[axis] + reach[axis].last - reach[axis].first;
        // Rows a power of two apart would all fall into a few sets of the cache.
        if (array.rank > 1 && wrapping_multiply(array.extents[array.unit_axis], array.element_bytes) % 2048 == 0)
            array.extents[array.unit_axis] += runtime::cache_line / array.element_bytes;
        const std::int64_t size = runtime::pack(array.extents, array.strides, array.rank, array.unit_axis, arithmetic);
        return runtime::whole_cache_lines(arithmetic.multiply(size, array.element_bytes), arithmetic);
    }

    /// Members keep their own subscripts, so the origin is moved back to where subscript 0 would be.
    void move_origin(const tile_array& array, const any_box& tile) const {
        const member_axis* const reach = axes_of_writer(array);
        std::int64_t skipped = 0;
        MEMLET_ROLLED for (int axis = 0; axis < group_.depth; ++axis) skipped +=
            (tile.begin[axis] + reach[axis].first) * array.strides[array.axes[axis]];
        *array.origin = -skipped;
    }

    void run_member(const member_code& member, const std::int64_t* counts, const any_box& tile,
                    part_options how) const {
        std::int64_t begin[max_axes] = {};
        std::int64_t end[max_axes];
        for (bit_set rest = member.own_axes; rest != 0; rest &= rest - 1) end[lowest(rest)] = counts[lowest(rest)];
        for (int axis = 0; axis < group_.depth; ++axis) {
            const member_axis& along = member.axes[axis];
            begin[along.own] = tile.begin[axis] + along.first;
            end[along.own] = std::min(counts[along.own], tile.end[axis] + along.last);
            if (end[along.own] <= begin[along.own]) return;
        }
        member.run_tile(frame_, begin, end, how);
    }

    const group_code& group_;
    const tiling& plan_;
    const void* frame_;
    std::span<const tile_array> tiles_;
    std::int64_t tile_starts_[max_group_tiles], own_starts_[max_group_members];
    std::int64_t bytes_ = 0; // for one thread
};

/// Calls `use(frame, tiles)` with a copy of the frame.
template <class Use> void with_copy_of(const void* frame, const group_code& group, const Use& use) {
    group.with_copy(
        frame,
        [](const void* context, const void* copy, std::span<const tile_array> tiles) {
            (*static_cast<const Use*>(context))(copy, tiles);
        },
        &use);
}

/// With no `scratch` it runs nothing, and returns how much of that it needs.
MEMLET_PLANNING inline std::int64_t run_group(const group_code& group, const void* frame, bool has_team, int threads,
                                              std::byte* const* scratch) {
    std::int64_t needed = 0;
    with_copy_of(frame, group, [&](const void* copy, std::span<const tile_array> tiles) {
        const tiling plan(group, copy, tiles, has_team, threads);
        const group_share own(group, plan, copy, tiles);
        if (scratch == nullptr) {
            needed = own.scratch_bytes(has_team, threads);
            return;
        }
        if (plan.is_whole) return own.run_whole(*scratch, has_team, threads);
        // Another thread plans anew, which is quicker than fetching the plan from this one's cache.
        for_each_part(plan.cut.parts, [&group, &own, frame, has_team, threads, memory = *scratch](int part) {
            if (part == 0) return own.run_tiles(memory, 0);
            with_copy_of(frame, group, [&](const void* other, std::span<const tile_array> others) {
                const tiling same(group, other, others, has_team, threads);
                group_share(group, same, other, others).run_tiles(memory, part);
            });
        });
        own.finish(*scratch);
    });
    return needed;
}

} // namespace memlet::detail::host::inline MEMLET_ISA
