#pragma once

// Halos. A transient that only one group or map reads, within a constant distance of its own rows, is computed a tile
// at a time just before that. Neighbouring tiles compute what they both need twice, so the distance is capped.

#include <memlet/analysis/conflicts.hpp>
#include <memlet/analysis/regions.hpp>
#include <memlet/passes/schedule/groups.hpp>
#include <memlet/transform/edit.hpp>

#include <utility>

namespace memlet::detail::passes {

/// Back ends make tiles several times as long as their halo, and beyond this they would not stay in cache.
inline constexpr int max_halo = 16;

class producer_puller {
public:
    /// `start` is a group, or a map that may start one.
    constexpr producer_puller(graph& g, const list<usage>& uses, int start)
        : g_(g), uses_(uses), start_(start), end_(end_of(g, start)) {
        if (g.nodes[start].kind == node_kind::group)
            sizes_ = g.nodes[start].as_group().tile_sizes;
        else
            members_.push({start, axes_of_lone_group(g, g.nodes[start]), {}});
        for (int n = end_ - 1; n > start; --n) members_.push({n, g.nodes[n].tiled_axes, {}});
        own_members_ = members_.size();
        const int axes = members_[0].axes.size;
        kept_ = first_bits(axes < max_tiled_axes ? axes : max_tiled_axes);
        for (int n = start - 1; n >= 0 && n >= start - group_lookahead && kept_ != 0; --n) {
            if (g.nodes[n].depth != g.nodes[start].depth || members_.size() == max_group_members) break;
            if (feeds_members(n)) try_to_pull(n);
        }
    }

    constexpr int pulled() const { return members_.size() - own_members_; }

    /// Returns the position of the group.
    constexpr int rearrange() {
        list<node> nodes(1);
        for (int n = members_.size() - 1; n >= 0; --n) {
            if (n >= own_members_) leave_old_group(members_[n].position);
            nodes.push(as_member(members_[n], n >= own_members_));
            if (n >= own_members_) g_.nodes[members_[n].position].kind = node_kind::removed;
        }
        nodes[0] = group_node(nodes.back(), members_.size());
        nodes[0].as_group().tile_sizes = sizes_;
        list<bool> is_settled(g_.arrays.size());
        for (int n = 1; n < nodes.size(); ++n)
            for (const int output : nodes[n].outputs())
                if (!std::exchange(is_settled[g_.array_of(output)], true)) settle_tile(nodes[n], g_.array_of(output));
        const int behind = g_.nodes.size() - end_ + nodes.size();
        splice(g_, start_, end_, nodes);
        dissolve_emptied_groups();
        sweep_removed_nodes(g_);
        return g_.nodes.size() - behind;
    }

private:
    struct member {
        int position = none;
        axis_list axes;
        halo halos[max_tiled_axes];
    };

    constexpr const member* member_at(int position) const {
        for (const member& entry : members_)
            if (entry.position == position) return &entry;
        return nullptr;
    }

    /// Whether a map alone makes a transient that members go through along all their tiled axes.
    constexpr bool feeds_members(int position) const {
        const node& map = g_.nodes[position];
        if (!may_be_member(g_, map) || sole_producer(g_, uses_, g_.target_of(map)) != position) return false;
        bool feeds = false;
        for (const member& reader : members_) {
            for (const instruction& entry : g_.nodes[reader.position].body) {
                if (entry.kind != instruction_kind::read || g_.array_of(entry.code) != g_.target_of(map)) continue;
                for (int n = 0; n < reader.axes.size; ++n)
                    if (has(kept_, n) && !has(entry.axes, reader.axes[n])) return false;
                feeds = true;
            }
        }
        // It would lose the tiles that the user chose, the input that it shares with its group, or its GEMM.
        const int group = group_of(g_, position);
        for (int n = group; n != none && n < position; ++n) feeds = feeds && g_.nodes[n].kind != node_kind::library;
        return feeds && (group == none || sizes_.size > 0 ||
                         (g_.nodes[group].as_group().tile_sizes.size == 0 && map.reduced == 0));
    }

    constexpr obstacle obstacle_to_moving(int position) {
        const node& producer = g_.nodes[position];
        if (g_.arrays[g_.target_of(producer)].wanted == wish::kept) return obstacle::kept;
        for (const int reader : uses_[g_.target_of(producer)].readers)
            if (member_at(reader) == nullptr) return obstacle::other_readers;
        for (int n = position + 1; n < end_; ++n)
            if (g_.nodes[n].writes() && overwrites_input(g_, g_.nodes[n], producer)) return obstacle::input_changes;
        // Totals are written only after the last tile.
        for (int n = start_; n < end_; ++n)
            if (g_.nodes[n].is_reduction() && reads(g_, producer, g_.target_of(g_.nodes[n])))
                return obstacle::input_changes;
        return obstacle::none;
    }

    /// What the members need of one axis of a transient for a tile along axis `along` of the group; false if that has
    /// no bound.
    constexpr bool find_halo(int transient, int axis, int along, halo& needed) const {
        needed_region region;
        for (const member& reader : members_) {
            for (const instruction& entry : g_.nodes[reader.position].body) {
                if (entry.kind != instruction_kind::read || g_.array_of(entry.code) != transient) continue;
                const affine subscript = g_.memlets[entry.code].subscripts[axis];
                if (!region.add(g_.symbols, subscript, reader.axes[along], reader.halos[along])) return false;
            }
        }
        needed = region.all();
        return true;
    }

    constexpr obstacle fit_axis(member& fitted, int along) const {
        const node& producer = g_.nodes[fitted.position];
        const int transient = g_.target_of(producer);
        for (int n = 0; n < g_.arrays[transient].rank(); ++n) {
            const int axis = g_.symbols.bare_variable(g_.memlets[producer.write].subscripts[n]);
            bool is_free = axis != none;
            for (const int taken : fitted.axes) is_free = is_free && taken != axis;
            halo& needed = fitted.halos[along];
            if (!is_free || !find_halo(transient, n, along, needed)) continue;
            if (needed.last - needed.first > max_halo && sizes_.size == 0) return obstacle::wide_halo;
            if (needed.last > needed.first && g_.arrays[transient].pinned) return obstacle::exact_bits;
            fitted.axes[along] = axis;
            return obstacle::none;
        }
        return obstacle::other_rows;
    }

    constexpr void try_to_pull(int position) {
        member fitted{position, {}, {}};
        while (fitted.axes.size < members_[0].axes.size) fitted.axes.push(none);
        obstacle refusal = obstacle_to_moving(position);
        bit_set fitting = 0;
        for (int along = 0; along < fitted.axes.size && refusal == obstacle::none; ++along) {
            if (!has(kept_, along)) continue;
            const obstacle found = fit_axis(fitted, along);
            if (found == obstacle::none) fitting |= bit(along);
            // An inner axis may stay whole instead.
            if (along == 0 || sizes_.size > 0) refusal = found;
        }
        g_.note(g_.nodes[position], attempt::tiling, refusal,
                refusal == obstacle::none ? motive::near_rows : motive::none);
        if (refusal != obstacle::none) return;
        // Its readers share tiles with it after all.
        for (const remark& note : list<remark>(g_.remarks))
            if (note.tried == attempt::grouping && note.array == g_.target_of(g_.nodes[position]))
                g_.remarks.erase(note);
        kept_ = fitting;
        members_.push(fitted);
    }

    constexpr void leave_old_group(int position) {
        const int group = group_of(g_, position);
        if (group == none) return;
        --g_.nodes[group].as_group().members;
        for (const int memlet : reads_of(g_, g_.nodes[position])) {
            array& input = g_.arrays[g_.array_of(memlet)];
            if (input.where == storage::tile) input.where = storage::transient, input.tiled_axes = {};
        }
    }

    constexpr node as_member(const member& entry, bool is_pulled) const {
        node map = g_.nodes[entry.position];
        map.tiled_axes = {};
        for (int along = 0; along < entry.axes.size; ++along) {
            if (!has(kept_, along)) continue;
            map.tiled_axes.push(entry.axes[along]);
            if (is_pulled) map.as_map().halos.push(entry.halos[along]);
        }
        return map;
    }

    constexpr void settle_tile(const node& writer, int id) {
        array& target = g_.arrays[id];
        const axis_list old = std::exchange(target.tiled_axes, {});
        if (!writer.has_halos()) {
            for (int along = 0; along < old.size; ++along)
                if (has(kept_, along)) target.tiled_axes.push(old[along]);
            return;
        }
        target.where = storage::tile;
        for (const int axis : writer.tiled_axes) target.tiled_axes.push(axis_along(g_, writer.write, axis));
    }

    constexpr void dissolve_emptied_groups() {
        for (int position = 0; position < start_; ++position) {
            node& group = g_.nodes[position];
            if (group.kind != node_kind::group || group.members() > (group.as_group().tile_sizes.size == 0 ? 1 : 0))
                continue;
            group.kind = node_kind::removed;
            int left = position;
            while (group.members() == 1 && g_.nodes[left].kind == node_kind::removed) ++left;
            g_.nodes[left].tiled_axes = {};
        }
    }

    graph& g_;
    const list<usage>& uses_;
    int start_, end_;
    tile_size_list sizes_;
    list<member> members_; // the last to run first
    int own_members_ = 0;
    bit_set kept_ = 0; // the axes of the group along which all members fit
};

constexpr int pull_producers(graph& g) {
    list<usage> uses = usage_of_arrays(g);
    int changes = 0;
    for (int position = g.nodes.size() - 1; position > 0; --position) {
        if (g.nodes[position].kind != node_kind::group && !may_start_group(g, position)) continue;
        if (is_in_cache(g, position) || is_convolution_group(g, position)) continue;
        producer_puller puller(g, uses, position);
        if (puller.pulled() == 0) continue;
        changes += puller.pulled();
        position = puller.rearrange();
        uses = usage_of_arrays(g);
    }
    return changes;
}

} // namespace memlet::detail::passes
