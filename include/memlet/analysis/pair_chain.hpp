#pragma once

// Maps that pass each other a value for each pair of a row and a key, and in the end reduce all of those along the
// keys, as attention does. Each row, in each item of a batch, can go through all of them by itself.
//
// A backward sweep that computes the pairs again also sums them over the rows. Such members are the chain's totals.
// Over a ragged range, or for each distance between a row and a key, they are scatters.

#include <memlet/analysis/conflicts.hpp>
#include <memlet/analysis/dependence.hpp>
#include <memlet/analysis/scheduled_loops.hpp>

#include <algorithm>

namespace memlet::detail {

class pair_chain {
public:
    /// The labels are the axes of the map that the chain was found from.
    struct member {
        int position = none;
        axis_list axes; // its own for each label, or `none`
    };

    list<member> members; // in the order of the graph; empty if there is no such chain
    loop_counts counts;   // of each label
    int key;
    bit_set shared;   // the labels of the row and the batch
    list<int> behind; // nodes among the members that need a total or update an array, and so must follow the chain

    constexpr pair_chain(graph& g, const list<usage>& uses, int seed, int key_axis)
        : counts(g.nodes[seed].counts), key(key_axis),
          shared(g.nodes[seed].all_axes() & ~g.nodes[seed].reduced & ~bit(key_axis)), g_(g), uses_(uses),
          depth_(g.nodes[seed].depth), allows_totals_(g.arrays[g.target_of(g.nodes[seed])].is_recomputed) {
        axis_list axes;
        for (int axis = 0; axis < counts.size; ++axis) axes.push(has(shared | bit(key), axis) ? axis : none);
        if (!add({seed, axes}) || !take_in_between() || !is_closed()) members = {};
        if (!members.empty() && members[0].position > 0) take_in_rows(members[0].position - 1);
    }

    /// The shared labels that a member sums over. Only a total has any.
    constexpr bit_set summed_by(const member& one) const {
        bit_set labels = 0;
        for (bit_set rest = shared; rest != 0; rest &= rest - 1)
            if (has(g_.nodes[one.position].reduced | g_.nodes[one.position].ordered, one.axes[lowest(rest)]))
                labels |= bit(lowest(rest));
        return labels;
    }

    constexpr bool is_total(const member& one) const { return summed_by(one) != 0; }

    /// The labels that any total sums over.
    constexpr bit_set summed() const {
        bit_set labels = 0;
        for (const member& one : members) labels |= summed_by(one);
        return labels;
    }

    constexpr bool writes_pairs(const member& one) const {
        return one.axes[key] != none && !is_total(one) && !has(g_.nodes[one.position].reduced, one.axes[key]);
    }

    /// The member that writes an array, or null.
    constexpr const member* writer_of(int array) const {
        for (const member& one : members)
            if (g_.target_of(g_.nodes[one.position]) == array) return &one;
        return nullptr;
    }

    /// Whether only members need what this one writes.
    constexpr bool stays_inside(const member& one) const {
        const int target = g_.target_of(g_.nodes[one.position]);
        bool inside = !is_total(one) && sole_producer(g_, uses_, target) == one.position &&
                      g_.arrays[target].wanted != wish::kept && !g_.arrays[target].is_padded;
        for (const int reader : uses_[target].readers) inside = inside && find(reader) != nullptr;
        return inside;
    }

    /// From labels to the axes of a member, or else back.
    constexpr substitution renaming(const member& one, bool to_labels = false) const {
        substitution axes;
        for (int label = 0; label < counts.size; ++label)
            if (const int own = one.axes[label]; own != none)
                axes.bind(to_labels ? own : label, g_.symbols.variable(to_labels ? label : own));
        return axes;
    }

private:
    /// Bounds the time that the search takes.
    static constexpr int max_members = 32;

    constexpr const member* find(int position) const {
        for (const member& one : members)
            if (one.position == position) return &one;
        return nullptr;
    }

    /// The axes that have the labels where `to` touches the element that `from` does.
    constexpr axis_list carried(const axis_list& axes, int from, int to) const {
        axis_list found;
        for (const int axis : axes) {
            found.push(none);
            for (int n = 0; n < g_.memlets[from].subscripts.size && axis != none; ++n)
                if (g_.symbols.bare_variable(g_.memlets[from].subscripts[n]) == axis)
                    found[found.size - 1] = g_.symbols.bare_variable(g_.memlets[to].subscripts[n]);
        }
        return found;
    }

    constexpr member as_reader(int position, const member& source) const {
        const node& writer = g_.nodes[source.position];
        for (const instruction& entry : g_.nodes[position].body)
            if (entry.kind == instruction_kind::read && g_.array_of(entry.code) == g_.target_of(writer))
                return {position, carried(source.axes, writer.write, entry.code)};
        return {};
    }

    constexpr bool fits(const member& one) const {
        if (one.position == none) return false;
        const node& map = g_.nodes[one.position];
        const bool scatters = map.ordered != 0 && allows_totals_ && one.axes[key] != none &&
                              update_in(g_, map).combiner == ops::code<ops::add>;
        if (map.kind != node_kind::map || map.depth != depth_ || (map.ordered != 0 && !scatters) || map.accumulates ||
            !map.has_one_output() || is_scheduled(g_, map))
            return false;
        for (const affine count : map.counts)
            if ((g_.symbols.context(count) & ~any_counter) != 0) return false;
        const substitution own = renaming(one);
        const bool may_sum = allows_totals_ && one.axes[key] != none && map.combiner == ops::code<ops::add> &&
                             map.body.back().type == g_.arrays[g_.target_of(map)].type;
        const bit_set apart = determined_axes(g_, map.write, map.counts) | (may_sum ? map.reduced : 0) | map.ordered;
        bit_set taken = 0;
        for (int label = 0; label < counts.size; ++label) {
            const int axis = one.axes[label];
            if (has(shared, label) && (axis == none || !has(apart, axis))) return false;
            if (axis == none) continue;
            if (has(taken, axis) || g_.symbols.substitute(counts[label], own) != map.counts[axis]) return false;
            taken |= bit(axis);
        }
        for (int axis = 0; axis < map.counts.size; ++axis)
            if (axis != one.axes[key] && g_.symbols.variables(map.counts[axis]) != 0) return false;
        return scatters ? is_total(one) : !is_total(one) || is_rectangular(g_, map);
    }

    /// With all that read its pairs, and those that make the pairs which it reads.
    constexpr bool add(const member& one) {
        if (const member* known = find(one.position)) return known->axes == one.axes;
        if (members.size() == max_members || !fits(one)) return false;
        members.push(one);
        for (int n = members.size() - 1; n > 0 && members[n - 1].position > one.position; --n)
            std::swap(members[n - 1], members[n]);
        const node& map = g_.nodes[one.position];
        for (int n = 0; writes_pairs(one) && n < uses_[g_.target_of(map)].readers.size(); ++n)
            if (const member reader = as_reader(uses_[g_.target_of(map)].readers[n], one);
                reader.position == none || reader.axes[key] == none || !add(reader))
                return false;
        for (const instruction& entry : map.body) {
            if (entry.kind != instruction_kind::read || one.axes[key] == none || !has(entry.axes, one.axes[key]))
                continue;
            const int source = sole_producer(g_, uses_, g_.array_of(entry.code));
            if (source == none || find(source) != nullptr) continue;
            const list<member> before = members;
            const member writer{source, carried(one.axes, entry.code, g_.nodes[source].write)};
            if (writer.axes[key] == none || !add(writer)) members = before;
        }
        return true;
    }

    /// A node between the members becomes one if it needs their results. Otherwise they must be able to pass it.
    constexpr bool take_in_between() {
        behind = {};
        for (int position = members[0].position; position <= members.back().position; ++position) {
            const node& other = g_.nodes[position];
            if (!other.writes() || other.depth != depth_) return false;
            if (must_follow(other)) {
                if (find(position) != nullptr) return false;
                behind.push(position);
                continue;
            }
            for (int n = 0; n < members.size() && members[n].position < position && find(position) == nullptr; ++n) {
                const node& earlier = g_.nodes[members[n].position];
                if (reads(g_, other, g_.target_of(earlier)) ? !add(as_reader(position, members[n]))
                                                            : may_conflict(g_, earlier, other))
                    return false;
            }
        }
        for (const int position : behind)
            if (find(position) != nullptr) return false;
        return true;
    }

    /// An update in place cannot join the chain, since a tile may run twice.
    constexpr bool must_follow(const node& other) const {
        const bool updates = other.ordered == 0 && reads(g_, other, g_.target_of(other));
        for (const member& one : members)
            if ((updates || is_total(one)) && &other != &g_.nodes[one.position] &&
                reads(g_, other, g_.target_of(g_.nodes[one.position])))
                return true;
        for (const int position : behind)
            if (may_conflict(g_, g_.nodes[position], other)) return true;
        return false;
    }

    /// A map just before the chain joins it if it only makes rows for the first member, such as turned queries.
    constexpr void take_in_rows(int position) {
        const node& map = g_.nodes[position];
        if (!map.is_plain_map() || sole_producer(g_, uses_, g_.target_of(map)) != position) return;
        const list<member> before = members;
        const list<int> behind_before = behind;
        for (const instruction& entry : g_.nodes[position + 1].body) {
            if (entry.kind != instruction_kind::read || g_.array_of(entry.code) != g_.target_of(map)) continue;
            const member writer{position, carried(before[0].axes, entry.code, map.write)};
            if (writer.axes[key] != none || !add(writer) || !stays_inside(writer) || !take_in_between() || !is_closed())
                members = before, behind = behind_before;
            return;
        }
    }

    /// Whether no pair leaves the chain, and each member needs of the others only its own row, and no subscript.
    constexpr bool is_closed() const {
        for (const member& one : members) {
            const node& map = g_.nodes[one.position];
            if ((writes_pairs(one) && !stays_inside(one)) || writer_of(g_.target_of(map)) != &one) return false;
            for (const member& other : members)
                if (loads(g_, map, g_.target_of(g_.nodes[other.position]))) return false;
            for (const instruction& entry : map.body) {
                const member* source =
                    entry.kind == instruction_kind::read ? writer_of(g_.array_of(entry.code)) : nullptr;
                if (source == nullptr || (source == &one && map.ordered != 0)) continue;
                if (is_total(*source)) return false;
                axis_list expected = one.axes;
                if (!writes_pairs(*source)) expected[key] = none;
                if (source->position >= one.position ||
                    carried(source->axes, g_.nodes[source->position].write, entry.code) != expected)
                    return false;
            }
        }
        return true;
    }

    graph& g_;
    const list<usage>& uses_;
    int depth_;
    bool allows_totals_;
};

} // namespace memlet::detail
