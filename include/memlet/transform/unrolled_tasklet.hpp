#pragma once

// The tasklet of a jam: each map once for each point of its unrolled axes. A read takes the value of the write before
// it, and an element of a table at a known place becomes a constant. Writes wait until a read needs them in memory, so
// that neighbours are stored together, which a back end can do as one.

#include <memlet/analysis/usage.hpp>
#include <memlet/transform/tasklet_builder.hpp>

#include <cstdint>

namespace memlet::detail {

/// Where an element stands among the graph's constants; `none` unless it is in a table, at a known place inside it.
constexpr int constant_at(const graph& g, int array, const coordinates& position) {
    const detail::array& table = g.arrays[array];
    if (table.where != storage::table || kind_of(table.type) == number_kind::complex) return none;
    std::int64_t offset = 0;
    for (int axis = 0; axis < position.size; ++axis) {
        const std::int64_t at = position[axis].constant;
        if (!position[axis].is_constant() || at < 0 || at >= table.extents[axis].constant) return none;
        offset = (offset * table.extents[axis].constant) + at;
    }
    return table.slot + static_cast<int>(offset);
}

/// An affine expression with the integers that it loads from tables, and without the checks that those pass.
constexpr affine with_tables_folded(graph& g, affine expr) {
    algebra& symbols = g.symbols;
    expr = symbols.replace_atoms(expr, atom_kind::load, reads_data, [&](const atom& loaded) {
        const int place = constant_at(g, loaded.tag, symbols.position_of(loaded));
        const bool is_known = place != none && (g.arrays[loaded.tag].type != dtype::uint64 || g.constants[place] >= 0);
        return is_known ? affine{g.constants[place]} : symbols.rebuilt(loaded, loaded.a, loaded.b);
    });
    return symbols.replace_atoms(expr, atom_kind::inside, may_throw, [&](const atom& checked) {
        return symbols.is_at_most({}, checked.a) && symbols.is_at_most(symbols.add(checked.a, {1}), checked.b)
                   ? checked.a
                   : symbols.rebuilt(checked, checked.a, checked.b);
    });
}

class unrolled_tasklet {
public:
    /// Nothing is stored in the arrays that are `dropped`.
    constexpr unrolled_tasklet(graph& g, list<bool>& dropped) : g_(g), builder_(g), dropped_(dropped) {}

    /// False if it had to read an array that was dropped. That no longer is, and a new attempt is due.
    constexpr bool is_complete() const { return is_complete_; }

    /// `axes` renames those that are not `unrolled`.
    constexpr void add(const node& map, bit_set unrolled, const substitution& axes) {
        const bit_set summed = unrolled & map.reduced;
        const int combiner = (map.reduced & ~unrolled) != 0 ? map.combiner : none;
        list<store> results;
        for (std::int64_t point = 0; point < points_on(map, unrolled & ~summed); ++point) {
            const substitution outer = at_point(map, unrolled & ~summed, point, axes);
            int total = none;
            for (std::int64_t term = 0; term < points_on(map, summed); ++term) {
                const int value = evaluate(map, at_point(map, summed, term, outer));
                total = total == none ? first_term(map, value, combiner != none) : combined(map, total, value);
            }
            if (map.writes_in_tasklet) return;
            const int target = memlet_for(map.write, outer);
            if (map.accumulates && combiner == none) total = combined(map, value_at(target), total);
            // Independent points read nothing that they write.
            if (map.ordered != 0)
                write({target, total, combiner});
            else
                results.push({target, total, combiner});
        }
        for (const store& result : results) write(result);
    }

    constexpr void install(node& map) {
        flush();
        for (const store& sum : sums_) builder_.write(sum.memlet, sum.value, ++time_, sum.combiner), last_ = sum;
        if (last_.memlet == none) {
            map.kind = node_kind::removed;
            return;
        }
        map.write = last_.memlet;
        map.combiner = last_.combiner;
        map.body = builder_.finish(builder_.write(last_.memlet, last_.value, time_, last_.combiner));
        map.writes_in_tasklet = time_ > 1 || ops::finds_position(last_.combiner);
        // With one write, its value is what comes just before.
        if (!map.writes_in_tasklet) map.body.pop();
    }

private:
    struct store {
        int memlet = none, value = none, combiner = none;
        int time = 0; // of the last write to memory, once it is among those
    };

    static constexpr std::int64_t points_on(const node& map, bit_set axes) {
        std::int64_t points = 1;
        for (; axes != 0; axes &= axes - 1) points *= map.counts[lowest(axes)].constant;
        return points;
    }

    static constexpr substitution at_point(const node& map, bit_set axes, std::int64_t point, substitution others) {
        for (int axis = map.counts.size - 1; axis >= 0; --axis) {
            if (!has(axes, axis)) continue;
            others.bind(axis, {point % map.counts[axis].constant});
            point /= map.counts[axis].constant;
        }
        return others;
    }

    constexpr int combined(const node& map, int a, int b) {
        return builder_.apply(map.combiner, builder_[b].type, a, b);
    }

    /// A sum of reals starts from 0, and so is never -0.
    constexpr int first_term(const node& map, int value, bool is_partial) {
        const dtype type = builder_[value].type;
        return map.combiner == ops::code<ops::add> && !map.accumulates && !is_partial &&
                       kind_of(type) >= number_kind::real
                   ? combined(map, builder_.number(0, type), value)
                   : value;
    }

    constexpr affine expr_for(affine expr, const substitution& axes) {
        return with_tables_folded(g_, g_.symbols.substitute(expr, axes));
    }

    constexpr int memlet_for(int memlet, const substitution& axes) {
        memlet_entry place = g_.memlets[memlet];
        for (affine& expr : place.subscripts) expr = expr_for(expr, axes);
        return g_.memlet_at(place.array, place.subscripts);
    }

    constexpr int evaluate(const node& map, const substitution& axes) {
        list<int> ids(map.body.size());
        for (int n = 0; n < ids.size(); ++n) {
            const instruction& entry = map.body[n];
            if (entry.kind == instruction_kind::write)
                write({memlet_for(entry.code, axes), ids[n] = ids[entry.operands[0]], entry.combiner});
            else
                ids[n] = entry.kind == instruction_kind::read       ? value_at(memlet_for(entry.code, axes))
                         : entry.kind == instruction_kind::symbolic ? builder_.symbolic(expr_for(entry.value, axes))
                                                                    : builder_.copy(entry, ids, axes);
        }
        return ids.back();
    }

    constexpr affine unchecked(affine subscript) const {
        const term& first = g_.symbols.terms[subscript.terms];
        if (first.rest != 0 || first.coefficient != 1 || first.symbol < variable_count || subscript.constant != 0)
            return subscript;
        const atom& inner = g_.symbols.atom_of(first.symbol);
        return inner.kind == atom_kind::inside ? inner.a : subscript;
    }

    constexpr bool are_apart(int a, int b) const {
        const coordinates &first = g_.memlets[a].subscripts, &second = g_.memlets[b].subscripts;
        for (int n = 0; n < first.size; ++n)
            if (const affine x = unchecked(first[n]), y = unchecked(second[n]);
                x.terms == y.terms && x.constant != y.constant)
                return true;
        return false;
    }

    constexpr int value_at(int memlet) {
        const int id = g_.array_of(memlet);
        const dtype type = g_.arrays[id].type;
        if (const int place = constant_at(g_, id, g_.memlets[memlet].subscripts); place != none)
            return builder_.cast(builder_.constant(kind_of(type) == number_kind::real ? dtype::float64 : dtype::int64,
                                                   g_.constants[place]),
                                 type);
        int time = 0;
        for (int n = stores_.size() - 1; n >= 0 && time == 0; --n) {
            const store& earlier = stores_[n];
            if (earlier.memlet == memlet) return earlier.value;
            if (g_.array_of(earlier.memlet) != id || are_apart(earlier.memlet, memlet)) continue;
            if (n >= flushed_) flush();
            time = earlier.time + 1;
        }
        if (dropped_[id]) dropped_[id] = is_complete_ = false;
        return builder_.read(memlet, time);
    }

    constexpr void write(store result) { (result.combiner != none ? sums_ : stores_).push(result); }

    /// The waiting store, of those that are `due`, whose element lies `step` after that of another; or `none`.
    constexpr int neighbour_of(int position, int step, const list<bool>& is_due) const {
        memlet_entry place = g_.memlets[stores_[position].memlet];
        const int axis = g_.arrays[place.array].unit_axis;
        if (axis == none) return none;
        place.subscripts[axis].constant += step;
        for (int n = flushed_; n < stores_.size(); ++n)
            if (const memlet_entry& other = g_.memlets[stores_[n].memlet];
                is_due[n] && other.array == place.array && other.subscripts == place.subscripts)
                return n;
        return none;
    }

    constexpr void flush() {
        list<bool> is_due(stores_.size()), keeps_order(g_.arrays.size());
        for (int n = stores_.size() - 1; n >= flushed_; --n) {
            const int memlet = stores_[n].memlet, id = g_.array_of(memlet);
            is_due[n] = !dropped_[id];
            for (int later = n + 1; later < stores_.size() && is_due[n]; ++later) {
                const int other = stores_[later].memlet;
                if (other == memlet)
                    is_due[n] = false;
                else if (g_.array_of(other) == id && !are_apart(memlet, other))
                    keeps_order[id] = true;
            }
        }
        for (int n = flushed_; n < stores_.size(); ++n) {
            if (!is_due[n]) continue;
            const bool is_free = !keeps_order[g_.array_of(stores_[n].memlet)];
            int next = n;
            for (int before = n; is_free && before != none; before = neighbour_of(next, -1, is_due)) next = before;
            for (; next != none; next = is_free ? neighbour_of(next, 1, is_due) : none) {
                last_ = stores_[next], is_due[next] = false;
                builder_.write(last_.memlet, last_.value, ++time_);
            }
        }
        for (; flushed_ < stores_.size(); ++flushed_) stores_[flushed_].time = time_;
    }

    graph& g_;
    tasklet_builder builder_;
    list<bool>& dropped_;
    list<store> stores_, sums_;
    store last_;
    int time_ = 0, flushed_ = 0;
    bool is_complete_ = true;
};

} // namespace memlet::detail
