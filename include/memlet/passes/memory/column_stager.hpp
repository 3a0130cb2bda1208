#pragma once

// A loop over a tile of columns that lie far apart in memory would gather every vector, and wait for each cache line.
// So the tile's part of an input is transposed first, which reads it in the order of memory.

#include <memlet/analysis/dependence.hpp>
#include <memlet/transform/edit.hpp>

#include <cstdint>
#include <utility>

namespace memlet::detail::passes {

class column_stager {
public:
    list<node> copies;

    constexpr column_stager(graph& g, int loop)
        : g_(g), loop_(g.nodes[loop]), iterations_(g.symbols.max({}, loop_.counts[0])),
          written_(arrays_written_in(g, body_of(g, loop))) {
        const node_range body = body_of(g, loop);
        list<use> uses;
        for (int n = body.begin; n < body.end; n = g.nodes[n].is_scope() ? end_of(g, n) : n + 1)
            for (int id = 0; id < g.nodes[n].body.size() && may_stage_for(g.nodes[n]); ++id)
                if (walks_along_rows(g.nodes[n], g.nodes[n].body[id])) uses.push({n, id, add_to_slab(g.nodes[n], id)});
        for (const slab& rows : slabs_) copies.push(copy_of(rows));
        for (const use& entry : uses) {
            int& memlet = g.nodes[entry.position].body[entry.instruction].code;
            const slab& rows = slabs_[entry.slab];
            substitution at_this_iteration;
            at_this_iteration.bind(rows.map->counts.size, g.symbols.subtract(along_row(memlet), start_of(rows)));
            memlet = renamed(g, copies[entry.slab].write, at_this_iteration);
        }
    }

private:
    /// Reads that differ only by a constant along their rows.
    struct slab {
        const node* map = nullptr;
        memlet_entry place; // without that constant
        std::int64_t lowest = 0, highest = 0;
    };

    struct use {
        int position = none, instruction = none, slab = none;
    };

    static constexpr std::int64_t widest_gap = 8;

    constexpr affine along_row(int memlet) const {
        return g_.memlets[memlet].subscripts[g_.arrays[g_.array_of(memlet)].unit_axis];
    }

    constexpr std::int64_t growth_of(affine subscript) const {
        return growth_per_iteration(g_.symbols, subscript, loop_.counter(), bit(loop_.counter()));
    }

    constexpr bool may_stage_for(const node& map) const {
        if (!map.is_plain_map() || map.counts.size == 0 || map.counts.size >= max_rank || !is_rectangular(g_, map))
            return false;
        for (const affine& count : map.counts)
            if ((g_.symbols.context(count) & (bit(loop_.counter()) | ~any_counter)) != 0) return false;
        return !map.keeps_its_loops();
    }

    /// Whether each point has a row of an argument to itself, along which the iterations go.
    constexpr bool walks_along_rows(const node& map, const instruction& read) const {
        if (read.kind != instruction_kind::read || read.axes != map.all_axes() || size_of(read.type) > 8) return false;
        const memlet_entry& entry = g_.memlets[read.code];
        const array& source = g_.arrays[entry.array];
        if (source.where != storage::argument || source.unit_axis == none || written_[entry.array] ||
            (entry.context & ~any_counter) != 0)
            return false;
        for (int axis = 0; axis < source.rank(); ++axis)
            if (g_.symbols.opaque_variables(entry.subscripts[axis]) != 0 ||
                (axis != source.unit_axis && has(g_.symbols.context(entry.subscripts[axis]), loop_.counter())))
                return false;
        const std::int64_t growth = growth_of(along_row(read.code));
        return growth == 1 || growth == -1;
    }

    constexpr int add_to_slab(const node& map, int id) {
        memlet_entry place = g_.memlets[map.body[id].code];
        const std::int64_t offset = std::exchange(place.subscripts[g_.arrays[place.array].unit_axis].constant, 0);
        for (int n = 0; n < slabs_.size(); ++n) {
            slab& rows = slabs_[n];
            const std::int64_t gap = g_.symbols.subtract({offset}, {rows.lowest}).constant;
            if (!(rows.place == place) || rows.map->counts != map.counts || gap > widest_gap || gap < -widest_gap)
                continue;
            rows.lowest = offset < rows.lowest ? offset : rows.lowest;
            rows.highest = offset > rows.highest ? offset : rows.highest;
            return n;
        }
        return slabs_.push({&map, place, offset, offset});
    }

    constexpr affine start_of(const slab& rows) const {
        const affine subscript = rows.place.subscripts[g_.arrays[rows.place.array].unit_axis];
        substitution iteration;
        iteration.bind_counter(loop_.counter(),
                               growth_of(subscript) > 0 ? affine{} : g_.symbols.add(iterations_, {-1}));
        return g_.symbols.add(g_.symbols.substitute(subscript, iteration), {rows.lowest});
    }

    constexpr node copy_of(const slab& rows) const {
        algebra& symbols = g_.symbols;
        const node& map = *rows.map;
        node copy;
        copy.line = map.line;
        copy.depth = loop_.depth;
        copy.counts = map.counts;
        // Bounds checks say nothing about a loop with no iterations.
        copy.counts.push(symbols.add(iterations_, symbols.min({1}, iterations_), rows.highest - rows.lowest));
        coordinates subscripts = rows.place.subscripts;
        subscripts[g_.arrays[rows.place.array].unit_axis] =
            symbols.add(start_of(rows), symbols.variable(map.counts.size));
        tasklet_builder builder(g_);
        copy.body = builder.finish(builder.read(g_.memlet_at(rows.place.array, subscripts)));

        const int inner = map.axis_at(map.counts.size - 1);
        for (int level = 0; level + 1 < map.counts.size; ++level) copy.loop_order.push(map.axis_at(level));
        copy.loop_order.push(map.counts.size);
        copy.loop_order.push(inner);
        loop_counts room = copy.counts;
        for (affine& count : room)
            if (const bound most = extreme(symbols, count, {}, true, any_counter); most.known)
                count = symbols.max({}, most.value);
        copy.write = add_transient(g_, copy.body[0].type, room, copy.all_axes());
        g_.arrays[g_.target_of(copy)].unit_axis = inner;
        return copy;
    }

    graph& g_;
    node_header loop_;
    affine iterations_;
    list<bool> written_;
    list<slab> slabs_;
};

} // namespace memlet::detail::passes
