#pragma once

// cuBLAS cannot join a group. So where a product and its neighbours pass each other more than they take or give, as in
// attention or a search for nearest neighbours, they go through strips of their rows together, and that transient
// shrinks to one strip.
//
//     gemm i < n: s(i, j) = ...               loop t < ceil(n / b):
//     map i < n: y(i) = min(j; s(i, j))           gemm i < min(b, n - b t): s(i, j) = ...
//                                                 map i < min(b, n - b t): y(b t + i) = min(j; s(i, j))

#include <memlet/passes/schedule/form_groups.hpp>
#include <memlet/transform/split.hpp>

#include <cstdint>
#include <utility>

namespace memlet::detail::passes {

class product_group_splitter {
public:
    constexpr product_group_splitter(graph& g, const list<usage>& uses, const group_builder& group)
        : g_(g), uses_(uses), group_(group), shrunk_(g.arrays.size()) {
        for (const int position : group.members)
            for (const int output : g.nodes[position].outputs())
                if (!g.is_sized_late(g.array_of(output)))
                    shrunk_[g.array_of(output)] = axes_to_shrink(g, uses, group, output);
    }

    constexpr bool gains() const {
        bool has_product = false, has_large_transient = false;
        for (const int position : group_.members) {
            const node& member = g_.nodes[position];
            if ((context_of(g_, member) & ~any_counter) != 0) return false;
            has_product = has_product || member.kind == node_kind::library;
            for (const int id : targets_at(position)) has_large_transient = has_large_transient || is_large(id);
        }
        return has_product && has_large_transient &&
               count_of(counters_around(g_, group_.members[0])) + group_.axes.size() <= max_counters;
    }

    /// A strip has about so many `elements` in its largest transient.
    constexpr void append_to(list<node>& nodes, std::int64_t elements, std::int64_t least_rows) {
        algebra& symbols = g_.symbols;
        const node& first = g_.nodes[group_.members[0]];
        for (const int position : group_.members)
            for (const int id : targets_at(position))
                if (g_.arrays[id].where != storage::argument && shrunk_[id].size == 0 &&
                    uses_[id].writers[0] == position)
                    nodes.push(start_of_life(g_, id, first.depth, g_.nodes[position].line));
        const list<affine> sizes = sizes_for(symbols.max({least_rows}, symbols.floor_div({elements}, row_length())));
        list<strip> strips;
        bit_set taken = counters_around(g_, group_.members[0]);
        for (int n = 0; n < sizes.size(); ++n) {
            const affine count = symbols.max({}, tiles_in(symbols, group_.axes[n].count, sizes[n]));
            const int slot = lowest(~taken);
            taken |= bit(slot);
            nodes[nodes.push(scope_node(node_kind::loop, count, first.depth + n, first.line, slot))].as_scope().role =
                scope_role::expansion;
            strips.push(strip_of(symbols, symbols.counter(slot, count), sizes[n], group_.axes[n].count));
        }
        for (int member = 0; member < group_.members.size(); ++member) {
            node part = g_.nodes[group_.members[member]];
            for (int n = 0; n < strips.size(); ++n) {
                part = on_strip(g_, part, group_.axes[n].of_member[member], strips[n], [&](memlet_entry& place) {
                    if (shrunk_[place.array].size == 0) return;
                    affine& subscript = place.subscripts[shrunk_[place.array][n]];
                    subscript = symbols.subtract(subscript, strips[n].first);
                });
            }
            part.depth += strips.size();
            nodes.push(std::move(part));
        }
        for (int id = 0; id < shrunk_.size(); ++id)
            for (int n = 0; n < shrunk_[id].size; ++n) g_.arrays[id].extents[shrunk_[id][n]] = sizes[n];
    }

private:
    constexpr list<int> targets_at(int position) const {
        list<int> targets;
        for (const int output : g_.nodes[position].outputs()) targets.push_unique(g_.array_of(output));
        return targets;
    }

    /// Whether it would shrink, and no whole array of the group has its size in any case.
    constexpr bool is_large(int id) const {
        if (shrunk_[id].size == 0 || g_.arrays[id].rank() == shrunk_[id].size) return false;
        const auto is_as_large = [&](int other) {
            bool has_all = shrunk_[other].size == 0;
            list<affine> left;
            for (const affine& extent : g_.arrays[other].extents) left.push(extent);
            for (const affine& extent : g_.arrays[id].extents) {
                int at = 0;
                while (at < left.size() && left[at] != extent) ++at;
                has_all = has_all && at < left.size();
                if (has_all) left[at] = {-1};
            }
            return has_all;
        };
        for (const int position : group_.members) {
            for (const int target : targets_at(position))
                if (is_as_large(target)) return false;
            for (const int memlet : reads_of(g_, g_.nodes[position]))
                if (is_as_large(g_.array_of(memlet))) return false;
        }
        return true;
    }

    constexpr affine row_length() {
        affine longest{1};
        for (int id = 0; id < shrunk_.size(); ++id) {
            affine length{1};
            coordinates row = shrunk_[id].size > 0 ? g_.arrays[id].extents : coordinates{};
            for (const int axis : shrunk_[id]) row[axis] = {1};
            for (const affine& extent : row) length = g_.symbols.multiply(length, extent);
            longest = g_.symbols.max(longest, length);
        }
        return longest;
    }

    /// The inner axes are filled first.
    constexpr list<affine> sizes_for(affine rows) {
        list<affine> sizes(group_.axes.size());
        for (int n = sizes.size() - 1; n >= 0; --n) {
            sizes[n] = g_.symbols.max({1}, g_.symbols.min(rows, group_.axes[n].count));
            rows = g_.symbols.floor_div(rows, sizes[n]);
        }
        return sizes;
    }

    graph& g_;
    const list<usage>& uses_;
    const group_builder& group_;
    list<axis_list> shrunk_; // for each array, its axis for each of the group's
};

constexpr int split_product_groups_into(graph& g, std::int64_t elements, std::int64_t least_rows) {
    bool has_product = false;
    for (const node& entry : g.nodes) has_product = has_product || is_product_by_rows(entry);
    if (!has_product) return 0;
    const list<usage> uses = usage_of_arrays(g);
    const auto remarks = g.remarks;
    const int changes = for_each_group(g, true, [&](const group_builder& group, list<node>& nodes) {
        product_group_splitter splitter(g, uses, group);
        if (splitter.gains()) return splitter.append_to(nodes, elements, least_rows), true;
        for (const int position : group.members) nodes.push(g.nodes[position]);
        return false;
    });
    g.remarks = remarks;
    return changes;
}

/// Thinner strips would leave a large device idle.
constexpr int split_product_groups(graph& g) { return split_product_groups_into(g, 1 << 26, 512); }

} // namespace memlet::detail::passes
