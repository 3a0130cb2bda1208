#pragma once

// Stream compaction. A nest of loops that only pushes becomes a scan of its mask, which gives each value its place, one
// map that stores them all, and an update of the stream's size. The values end up in index order, as on the host.

#include <memlet/analysis/dependence.hpp>
#include <memlet/transform/edit.hpp>

#include <utility>

namespace memlet::detail::passes {

/// One thread pushes this many sooner than all can agree on places.
inline constexpr int max_serial_pushes = 32;

class stream_compactor {
public:
    list<node> nodes; // to stand in the place of the nest; none if it is no such nest

    constexpr stream_compactor(graph& g, int outermost)
        : g_(g), symbols_(g.symbols), nest_{outermost, end_of(g, outermost)} {
        if (!is_nest_of_pushes() || !find_counts() || is_small(counts_, max_serial_pushes)) return;
        affine points{1};
        affine offset;
        for (int axis = 0; axis < counts_.size; ++axis) {
            points = symbols_.multiply(points, counts_[axis]);
            offset = symbols_.multiply(offset, counts_[axis]);
            offset = symbols_.add(offset, symbols_.variable(axis));
        }
        if (!mask_.is(1)) {
            const int offsets = add_scan(points);
            offset = g.load(g.memlet_at(offsets, {{offset}, 1}));
            points = g.load(g.memlet_at(offsets, {{points}, 1}));
        }
        add_store(offset);
        tasklet_builder builder(g);
        const int before = builder.read(growth().write);
        add_map({}, growth().write, builder.finish(builder.apply<ops::add>(before, builder.symbolic(points))));
    }

private:
    constexpr const node& store() const { return g_.nodes[nest_.end - 2]; }
    constexpr const node& growth() const { return g_.nodes[nest_.end - 1]; }

    /// The `inside` atom that says where the store goes, or null.
    constexpr const atom* checked_place() const {
        const coordinates& subscripts = g_.memlets[store().write].subscripts;
        if (subscripts.size == 0) return nullptr;
        const affine last = subscripts[subscripts.size - 1];
        const term& only = symbols_.terms[last.terms];
        if (last.constant != 0 || only.rest != 0 || only.coefficient != 1 || only.symbol < variable_count)
            return nullptr;
        return symbols_.atom_of(only.symbol).kind == atom_kind::inside ? &symbols_.atom_of(only.symbol) : nullptr;
    }

    constexpr bool is_nest_of_pushes() {
        const int scopes = nest_.end - nest_.begin - 2;
        if (scopes < 1 || scopes > max_axes) return false;
        for (int n = 0; n < scopes + 2; ++n) {
            const node& entry = g_.nodes[nest_.begin + n];
            const bool fits = n < scopes ? entry.kind == node_kind::loop || entry.kind == node_kind::branch
                                         : entry.is_plain_map() && entry.counts.size == 0;
            if (!fits || entry.depth != g_.nodes[nest_.begin].depth + (n < scopes ? n : scopes)) return false;
        }
        counters_ = counters_in(g_, nest_);
        const update change = update_in(g_, growth());
        if (checked_place() == nullptr || change.combiner != ops::code<ops::add> || change.negated ||
            growth().body.back().type != dtype::int64 || !is_literal(growth().body, change.term, 1))
            return false;
        const atom place = *checked_place();
        return place.a == g_.load(growth().write) && (symbols_.context(place.b) & (counters_ | reads_data)) == 0 &&
               has_one_stream() && depends_on_stream_only_for_place();
    }

    /// The size is updated even if nothing is pushed, so it must be there in any case.
    constexpr bool has_one_stream() {
        const memlet_entry size = g_.memlets[growth().write];
        const memlet_entry element = g_.memlets[store().write];
        if ((size.context & (counters_ | ~any_counter)) != 0 || element.array == size.array) return false;
        for (int axis = 0; axis < size.subscripts.size; ++axis)
            if (!is_surely_inside(g_, size.subscripts[axis], g_.arrays[size.array].extents[axis])) return false;
        for (int axis = 0; axis + 1 < element.subscripts.size; ++axis)
            if ((symbols_.context(element.subscripts[axis]) & (counters_ | ~any_counter)) != 0) return false;
        return true;
    }

    constexpr bool depends_on_stream_only_for_place() const {
        node value = store();
        value.write = none;
        for (const int array : {g_.target_of(store()), g_.target_of(growth())}) {
            if (reads(g_, value, array)) return false;
            for (int n = nest_.begin; n < nest_.end - 2; ++n)
                if (loads(g_, g_.nodes[n], array)) return false;
        }
        return true;
    }

    /// Only the innermost count may depend on the others, and it must then be 0 or 1.
    constexpr bool find_counts() {
        for (int n = nest_.begin; n < nest_.end - 2; ++n) {
            const affine count = g_.nodes[n].counts[0];
            const bit_set context = symbols_.context(count);
            if ((context & counters_) == 0) {
                // An inner count is not evaluated where an outer one is 0, and may then be unable to.
                if (n > nest_.begin && (context & ~any_counter) != 0) return false;
                if (g_.nodes[n].kind == node_kind::loop) axis_of_[g_.nodes[n].counter] = counts_.size;
                counts_.push(symbols_.max({}, count));
                continue;
            }
            const bound most = extreme(symbols_, count, {}, true, ~bit_set{0});
            const bound least = extreme(symbols_, count, {}, false, ~bit_set{0});
            if (n != nest_.end - 3 || !most.known || !most.value.is(1) || !least.known || !least.value.is(0))
                return false;
            if (g_.nodes[n].kind == node_kind::loop) axis_of_[g_.nodes[n].counter] = counts_.size;
            mask_ = in_axes(count);
        }
        return true;
    }

    constexpr affine in_axes(affine expr) {
        return symbols_.replace_atoms(expr, atom_kind::counter, counters_,
                                      [this](const atom& counter) { return symbols_.variable(axis_of_[counter.tag]); });
    }

    constexpr node& add_map(const loop_counts& counts, int write, tasklet&& body) {
        node map;
        map.line = store().line;
        map.depth = g_.nodes[nest_.begin].depth;
        map.counts = counts;
        map.write = write;
        map.body = std::move(body);
        return nodes[nodes.push(std::move(map))];
    }

    /// Returns an array that says, for each point and for the end, how many values come before it.
    constexpr int add_scan(affine points) {
        const int before = add_transient(g_, dtype::int64, {{symbols_.add(points, {1})}, 1}, bit(0));
        const int offsets = g_.array_of(before);
        tasklet_builder builder(g_);
        const int first = g_.memlet_at(offsets, {{affine{}}, 1});
        add_map({}, first, builder.finish(builder.symbolic({})));

        substitution digits;
        affine rest = symbols_.variable(0);
        for (int axis = counts_.size - 1; axis > 0; --axis) {
            digits.bind(axis, symbols_.apply(atom_kind::mod, rest, counts_[axis]));
            rest = symbols_.floor_div(rest, counts_[axis]);
        }
        digits.bind(0, rest);
        const int held = builder.read(before);
        const int sum = builder.apply<ops::add>(held, builder.symbolic(symbols_.substitute(mask_, digits)));
        const int after = g_.memlet_at(offsets, {{symbols_.add(symbols_.variable(0), {1})}, 1});
        add_map({{points}, 1}, after, builder.finish(sum)).ordered = bit(0);
        return offsets;
    }

    constexpr void add_store(affine offset) {
        const atom place = *checked_place();
        node map = with_affines(g_, store(), [this](affine expr) { return in_axes(expr); }, stay);
        memlet_entry element = g_.memlets[map.write];
        element.subscripts[element.subscripts.size - 1] =
            symbols_.inside(symbols_.add(place.a, offset), place.b, place.tag);
        loop_counts counts = counts_;
        if (!mask_.is(1)) counts.push(mask_);
        add_map(counts, g_.memlet_at(element.array, element.subscripts), std::move(map.body)).writes_each_once = true;
    }

    graph& g_;
    algebra& symbols_;
    node_range nest_;
    bit_set counters_ = 0;
    loop_counts counts_; // all but that of the mask
    affine mask_{1};
    int axis_of_[max_counters]{};
};

constexpr int compact_streams(graph& g) {
    int changes = 0;
    for (int position = 0; position < g.nodes.size() && !g.sites.empty(); ++position) {
        if (g.nodes[position].kind != node_kind::loop) continue;
        stream_compactor compacted(g, position);
        if (compacted.nodes.empty()) continue;
        splice(g, position, end_of(g, position), compacted.nodes);
        ++changes;
    }
    return changes;
}

} // namespace memlet::detail::passes
