#pragma once

// How a group is cut into shares for threads, and those into tiles.

#include <memlet/host/map/group_code.hpp>
#include <memlet/host/threads/partition.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>

namespace memlet::detail::host::inline MEMLET_ISA {

class tiling {
public:
    any_box all;
    std::int64_t sizes[max_axes];
    std::int64_t counts[max_group_members][max_axes]; // of each member
    partition cut;
    bool is_whole = false;  // no tiles, and each member divides itself among the threads...
    bool is_serial = false; // ...or, if this is set too, is a map that needs none

    /// `tiles` have their whole extents.
    MEMLET_PLANNING tiling(const group_code& group, const void* frame, std::span<const tile_array> tiles, bool has_team,
                           int available)
        : depth_(group.depth) {
        if (is_small(group, frame, has_team, available)) {
            is_whole = is_serial = true;
            return;
        }
        all = {};
        group.count(frame, all.end);
        for (int axis = 0; axis < depth_; ++axis) needs_[axis] = {1, 1, 0};
        for (const member_code& member : group.members) {
            streamed_[members_] = add_needs(member, counts[members_]);
            ++members_;
        }
        std::int64_t granules[max_axes];
        for (int axis = 0; axis < depth_; ++axis)
            granules[axis] = group.fixed_sizes != nullptr ? group.fixed_sizes[axis] : needs_[axis].granule;
        const double work = points_on(all.end, first_bits(depth_)) * point_work_;
        const int threads = threads_for(work, has_team, available);
        if (threads > 1) cut = divide(all.end, first_bits(depth_), granules, threads);
        if (group.fixed_sizes != nullptr) {
            for (int axis = 0; axis < depth_; ++axis)
                sizes[axis] = std::clamp<std::int64_t>(all.end[axis], 1, granules[axis]);
            return;
        }
        if (is_better_by_shares(threads, work)) {
            is_one_tile_ = true, sizes[0] = longest_share();
            return;
        }
        is_whole = (threads > 1 && shares_badly(threads, work)) ||
                   (is_privatised_ && all.end[0] < min_rows_per_thread * threads) || is_better_whole(tiles, threads);
        if (is_whole) {
            cut = {};
            return;
        }
        choose_sizes();
        // A tile's GEMMs get the engine ready, which takes longer than multiplying a few rows.
        is_whole = products_ > 0 && cut.parts == 1 && points_on(all.end, first_bits(depth_)) <= few_rows_of_tile &&
                   std::equal(all.end, all.end + depth_, sizes);
    }

    tile_shape shape() const { return {sizes, is_one_tile_}; }

private:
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

    static constexpr double few_rows_of_tile = 4;
    /// Bytes of a matrix that all threads may read, as it stays in the cache that they share.
    static constexpr double most_streamed = 8 << 20;

    struct axis_needs {
        std::int64_t granule, least_size, halo;
    };

    /// Reads the members' counts. Maps that are in the L1 cache anyway would spend longer on planning tiles.
    bool is_small(const group_code& group, const void* frame, bool has_team, int available) {
        bool fits = group.fixed_sizes == nullptr;
        double work = 0;
        for (int n = 0; const member_code& member : group.members) {
            member.count(frame, counts[n]);
            const double points = points_on(counts[n++], first_bits(member.depth));
            fits =
                fits && member.map != nullptr && points * static_cast<double>(member.map->result_bytes) <= small_tile;
            work += points * member.point_cost;
        }
        return fits && threads_for(work, has_team, available) == 1;
    }

    /// Returns the bytes that the member streams through for one point of the group.
    double add_needs(const member_code& member, const std::int64_t* own_counts) {
        const auto bytes_of = [own_counts](traffic some) { return points_on(own_counts, some.axes) * some.bytes; };
        const bool repacks = bytes_of(member.packed) > member.most_packed;
        bool has_halo = false;
        std::int64_t inner_rows = 1;
        for (int axis = depth_ - 1; axis >= 0; --axis) {
            member_axis along = member.axes[axis];
            axis_needs& needs = needs_[axis];
            if (along.is_row_of_product) {
                along.granule = inner_rows < along.least_size ? along.granule / std::gcd(along.granule, inner_rows) : 1;
                for (std::int64_t* least : {&along.least_size, &along.least_size_if_repacked})
                    *least = (*least + inner_rows - 1) / inner_rows;
                inner_rows =
                    std::min<std::int64_t>(inner_rows * std::clamp<std::int64_t>(all.end[axis], 1, 1024), 1024);
            }
            needs.granule = std::max(needs.granule, along.granule);
            needs.least_size =
                std::max({needs.least_size, along.granule, along.is_row && depth_ > 1 ? narrowest_strip : 1,
                          repacks ? along.least_size_if_repacked : along.least_size});
            needs.halo = std::max<std::int64_t>(needs.halo, along.last - along.first);
            has_halo = has_halo || along.last > along.first;
        }
        const double work = points_on(own_counts, member.own_axes) * member.point_cost;
        point_work_ += work;
        if (has_halo) halo_work_ += work;
        repacks_ = repacks_ || repacks;
        may_stream_ =
            may_stream_ && (member.map != nullptr || (member.may_stream && bytes_of(member.packed) <= most_streamed));
        products_ += member.map == nullptr ? 1 : 0;
        total_bytes_ += bytes_of(member.totals);
        is_privatised_ = is_privatised_ || member.is_privatised;
        has_total_rows_ = has_total_rows_ || member.has_total_rows;
        return bytes_of(member.streamed[0]) + bytes_of(member.streamed[1]);
    }

    std::int64_t least_size(int axis, std::int64_t halos) const {
        return std::clamp<std::int64_t>(all.end[axis], 1, std::max(needs_[axis].least_size, halos * needs_[axis].halo));
    }

    /// How many times as long as its halo a tile is at least, given the bytes for each of its points.
    std::int64_t halos_per_tile(double bytes) const {
        for (int axis = 0; axis < depth_; ++axis) bytes *= static_cast<double>(least_size(axis, rows_per_halo));
        return bytes > overlarge_tile && 2 * halo_work_ < point_work_ ? rows_per_halo / 2 : rows_per_halo;
    }

    /// Huge rows are not in cache anyway, so they lose nothing by being shared evenly instead.
    bool shares_badly(int threads, double work) const {
        const std::int64_t pieces = (all.end[cut.axis] + cut.granule - 1) / cut.granule;
        const std::int64_t longest = (pieces + cut.parts - 1) / cut.parts;
        return 2 * cut.parts <= threads ||
               (5 * pieces < 4 * longest * threads && work > 20 * work_per_thread * threads);
    }

    std::int64_t longest_share() const {
        const std::int64_t pieces = (all.end[cut.axis] + cut.granule - 1) / cut.granule;
        return (pieces + cut.parts - 1) / cut.parts * cut.granule;
    }

    /// Whole GEMMs share out their columns, so between two of them each thread fetches most rows from other cores. A
    /// few threads with a few dozen rows each do better to keep theirs, and to stream all the weights past them. The
    /// rows then become the lanes of vectors, and must fill those as well as they do together. Narrower vectors gain
    /// nothing.
    bool is_better_by_shares(int threads, double work) const {
        constexpr std::int64_t lanes = 16, least_rows = 3 * lanes, most_rows = 8 * lanes, most_threads = 4;
        if (vector_bytes < 64 || !repacks_ || products_ < 2 || !may_stream_ || depth_ != 1 || needs_[0].halo != 0 ||
            is_privatised_ || threads < 2 || threads > most_threads || shares_badly(threads, work))
            return false;
        const std::int64_t rows = longest_share(), vectors = (rows + lanes - 1) / lanes;
        return rows >= least_rows && rows <= most_rows && vectors * lanes * threads < all.end[0] + lanes;
    }

    /// A large GEMM runs faster in one piece, unless the tiles would then be huge. Nor may its totals take much of the
    /// memory that tiles save.
    bool is_better_whole(std::span<const tile_array> tiles, int threads) const {
        if (!repacks_ && total_bytes_ <= large_tile) return false;
        double bytes = 0;
        for (const tile_array& tile : tiles)
            bytes += points_on(tile.extents, first_bits(tile.rank)) * static_cast<double>(tile.element_bytes);
        return bytes <= 32 << 20 || bytes < 8 * total_bytes_ * threads;
    }

    /// Each axis gets the least that it needs, and then, from the innermost out, what is left of the budget.
    void choose_sizes() {
        double most = 1;
        int heavy = 0;
        for (int n = 0; n < members_; ++n) most = std::max(most, streamed_[n]);
        for (int n = 0; n < members_; ++n) heavy += 8 * streamed_[n] > most ? 1 : 0;
        bool is_large = heavy < 2 || has_total_rows_;
        const std::int64_t halos = halos_per_tile(most);
        double room = 1 / most;
        for (int axis = 0; axis < depth_; ++axis) {
            sizes[axis] = least_size(axis, halos);
            room /= static_cast<double>(sizes[axis]);
            is_large = is_large || needs_[axis].halo > 0;
        }
        room *= is_large ? large_tile : small_tile;
        for (int axis = depth_ - 1; axis >= 0 && room > 1; --axis) {
            room *= static_cast<double>(sizes[axis]);
            const auto fits = static_cast<std::int64_t>(room);
            const std::int64_t unit = fits >= 64 ? 64 : needs_[axis].granule;
            sizes[axis] = std::max(sizes[axis], fits >= all.end[axis] ? all.end[axis] : fits / unit * unit);
            room /= static_cast<double>(sizes[axis]);
        }
    }

    int depth_, members_ = 0, products_ = 0;
    axis_needs needs_[max_axes];
    double streamed_[max_group_members];
    double point_work_ = 0, halo_work_ = 0; // for one point of the group: of all members, and of those with halos
    double total_bytes_ = 0;                // of GEMMs, for each thread
    bool repacks_ = false, is_privatised_ = false, has_total_rows_ = false;
    bool may_stream_ = true, is_one_tile_ = false;
};

} // namespace memlet::detail::host::inline MEMLET_ISA
