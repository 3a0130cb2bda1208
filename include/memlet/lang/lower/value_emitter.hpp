#pragma once

// Expressions become steps of a map's tasklet, and the maps that compute whatever is stored.

#include <memlet/graph/analysis.hpp>
#include <memlet/lang/lower/bounds.hpp>
#include <memlet/lang/lower/inference.hpp>
#include <memlet/lang/lower/map_builder.hpp>
#include <memlet/lang/lower/reductions.hpp>
#include <memlet/lang/lower/sharing.hpp>

namespace memlet::detail {

class value_emitter {
protected:
    constexpr value_emitter(lowering_context& context, inference& known)
        : context_(context), code_(context.code), graph_(context.result), known_(known),
          sharing_(sharing_finder(context, known).all), states_(code_.expressions.size()),
          table_arrays_(code_.tables.size()) {}

    static constexpr affine load_by(value_emitter& emitter, const loop_nest& nest, int id, bool fleeting) {
        return emitter.load_for(nest, id, fleeting);
    }

    /// A stored expression, computed over one set of loops.
    struct instance {
        loop_nest nest;
        int memlet = none;
        int made_in = none; // the scope that it lives in
    };

    struct expression_state {
        list<instance> instances;
        int snapshot = none; // of an array that has been assigned to since: the memlet that wrote its copy
        int scope = 0;       // the last tasklet that it was computed in...
        int step = none;     // ...and where it stands there
    };

    struct scope : map_builder {
        int number;
        int accumulator = none;           // a memlet
        int parameters[2] = {none, none}; // steps
    };

    constexpr scope open_scope(const loop_nest& nest = {}) { return {{context_, nest}, ++scopes_}; }

    /// Writes all of an array-valued expression to `target`, at `place(position)`, with 0 where it is not defined.
    template <class Place> constexpr void write_whole(int id, int target, const Place& place) {
        const array_shape& shape = known_.facts[id].shape;
        array_shape all;
        for (const axis_shape& axis : shape) all.push(full_axis(axis.extent, axis.origin));
        if (is_partial(shape)) {
            scope zeros = open_scope();
            const coordinates position = zeros.nest.add_box(context_, all);
            zeros.write_apart(graph_.memlet_at(target, place(position)), zeros.steps.symbolic({}));
        }
        scope map = open_scope();
        const coordinates position = map.nest.add_box(context_, shape);
        const int result = value(map, id, position);
        map.write_apart(graph_.memlet_at(target, place(position)), result);
    }

    /// The position in an operand that goes with `position` in a result that it is broadcast to.
    constexpr coordinates aligned(int id, const coordinates& position) const {
        const array_shape& shape = known_.facts[id].shape;
        coordinates own;
        for (int axis = 0; axis < shape.size(); ++axis)
            own.push(shape[axis].extent.is(1) ? affine{} : position[position.size - shape.size() + axis]);
        return own;
    }

    constexpr int locate(const loop_nest& nest, int place, const coordinates& position) {
        if (code_[place].kind == expression_kind::array) return graph_.memlet_at(code_[place].code, position);
        return locate(nest, code_[place].operands[0], position_in_base(nest, place, position));
    }

    /// The step that holds an expression; for an array, its element at `position`.
    constexpr int value(scope& map, int id, const coordinates& position) {
        if (!sharing_[id].stored) return computed(map, id, position);
        return map.steps.read(code_[id].rank > 0 ? stored_array(id, position) : stored_scalar(map.nest, id));
    }

    /// Whether an expression is made by maps of its own, which `prepare` can emit ahead of its first use.
    constexpr bool can_prepare(int id) const {
        const bool is_assembled = code_[id].kind == expression_kind::concat ||
                                  (code_[id].kind == expression_kind::reshape && needs_flat_copy(id));
        return known_.facts[id].free == 0 && (sharing_[id].stored || is_assembled);
    }

    constexpr void prepare(int id) {
        scope unused = open_scope();
        value(unused, id, coordinates{{}, code_[id].rank});
    }

    /// Forms that outlast their statement must keep their value, so they load from a copy unless the source is
    /// constant.
    constexpr affine load_for(const loop_nest& nest, int id, bool fleeting) {
        const expression& e = code_[id];
        const bool is_closed = known_.facts[id].free == 0;
        const int base = e.kind == expression_kind::element ? e.operands[0] : id;
        const bool is_array = code_[base].kind == expression_kind::array;
        const array& source = graph_.arrays[is_array ? code_[base].code : 0];
        const bool is_constant = code_[base].kind == expression_kind::table ||
                                 (is_array && source.where == storage::argument && !source.written);
        const bool is_current = fleeting && is_array && states_[base].snapshot == none &&
                                !code_.assigns(code_.statements[statement_], code_[base].code);
        const bool needs_copy = is_closed && (!fleeting || find_instance(id, {}) != none);
        if (!needs_copy && (is_constant || is_current)) {
            // A count is evaluated even where other axes are empty, so its check must not depend on them.
            inner_nest loops{nest, {}};
            if (!fleeting) loops = loops_for(context_, nest, known_.facts[id].free, true);
            scope map = open_scope(loops.nest);
            const int read = computed(map, id, nowhere_);
            const int memlet = renamed(graph_, map.steps[read].code, loops.reader_position);
            if (fleeting || (graph_.memlets[memlet].context & reads_data) == 0) return graph_.load(memlet);
        }
        return graph_.load(stored_scalar(nest, id));
    }

    lowering_context& context_;
    const program& code_;
    graph& graph_;
    inference& known_;
    list<sharing> sharing_;
    list<expression_state> states_;
    coordinates nowhere_; // the position in a value of rank 0
    int statement_ = 0;

private:
    constexpr bool is_partial(const array_shape& shape) {
        for (const axis_shape& axis : shape)
            if (!axis.low.is(0) || context_.canonical(axis.high) != context_.canonical(axis.extent)) return true;
        return false;
    }

    /// Where an element or view stands in its array.
    constexpr coordinates position_in_base(const loop_nest& nest, int id, const coordinates& position) {
        algebra& symbols = graph_.symbols;
        const int base = code_[id].operands[0];
        const bool is_element = code_[id].kind == expression_kind::element;
        coordinates result;
        for (const axis_mapping& mapping : known_.facts[id].mappings) {
            affine form = nest.in_axes(context_, mapping.begin, is_element);
            if (mapping.from != none)
                form =
                    symbols.add(form, symbols.multiply(nest.in_axes(context_, mapping.step), position[mapping.from]));
            if (is_element && code_[base].kind != expression_kind::extended)
                form = kept_inside(context_, nest, form, known_.facts[base].shape[result.size]);
            result.push(form);
        }
        return result;
    }

    constexpr int computed(scope& map, int id, const coordinates& position) {
        const expression& e = code_[id];
        switch (e.kind) {
        case expression_kind::constant: return map.steps.constant(e.value.type, e.payload);
        case expression_kind::accumulator: return map.steps.read(map.accumulator);
        case expression_kind::parameter: return map.steps.cast(map.parameters[e.code], e.value.type);
        case expression_kind::apply: return operation(map, id, position);
        case expression_kind::element:
        case expression_kind::view: {
            const coordinates in_base = position_in_base(map.nest, id, position);
            if (code_[e.operands[0]].kind == expression_kind::extended) return beyond_edge(map, e.operands[0], in_base);
            return value(map, e.operands[0], in_base);
        }
        case expression_kind::extended: return value(map, e.operands[0], position);
        case expression_kind::array:
            if (states_[id].snapshot != none) return map.steps.read(in_box(id, states_[id].snapshot, position));
            return map.steps.read(graph_.memlet_at(e.code, position));
        case expression_kind::table: return map.steps.read(graph_.memlet_at(table_array(e.code), position));
        case expression_kind::reshape: return reshaped(map, id, position);
        case expression_kind::concat: return map.steps.read(graph_.memlet_at(assembled(id), position));
        case expression_kind::scalar:
            if (e.value.type != dtype::int64) return map.steps.read(graph_.memlet_at(e.code, {}));
            [[fallthrough]];
        default: return map.steps.symbolic(map.nest.in_axes(context_, known_.form_of(id)));
        }
    }

    constexpr int operation(scope& map, int id, const coordinates& position) {
        if (states_[id].scope == map.number) return states_[id].step;
        const expression& e = code_[id];
        ops::typed types[3];
        int operands[3] = {};
        for (int n = 0; n < e.operands.size; ++n) {
            const int operand = e.operands[n];
            types[n] = code_[operand].value;
            operands[n] = code_[operand].rank == 0 ? value(map, operand, nowhere_)
                                                   : value(map, operand, aligned(operand, position));
        }
        states_[id].step = e.code == ops::code<ops::cast> ? map.steps.cast(operands[0], e.value.type)
                                                          : map.combine(e.code, types, operands);
        states_[id].scope = map.number;
        return states_[id].step;
    }

    /// An element of a periodic, clamped or padded array, at any position.
    constexpr int beyond_edge(scope& map, int id, const coordinates& position) {
        const expression& e = code_[id];
        const auto kind = static_cast<boundary>(e.code);
        coordinates within;
        int is_inside = none;
        for (int axis = 0; axis < position.size; ++axis) {
            const axis_shape& shape = known_.facts[id].shape[axis];
            within.push(brought_inside(context_, map.nest, position[axis], shape, kind == boundary::periodic));
            if (kind != boundary::padded || within[axis] == position[axis]) continue;
            const int here = map.is_between(position[axis], map.nest.in_axes(context_, shape.low),
                                            map.nest.in_axes(context_, shape.high));
            is_inside = is_inside == none ? here : map.steps.apply<ops::logical_and>(is_inside, here);
        }
        const int element = value(map, e.operands[0], within);
        if (is_inside == none) return element;
        const int padding = value(map, e.operands[1], nowhere_);
        return map.steps.cast(map.choose(is_inside, element, map.steps.cast(padding, e.value.type)), e.value.type);
    }

    constexpr int table_array(int table) {
        if (table_arrays_[table] == 0) {
            const constant_table& source = code_.tables[table];
            table_arrays_[table] = 1 + graph_.arrays.push(array{.where = storage::table,
                                                                .type = source.type,
                                                                .extents = source.extents,
                                                                .unit_axis = source.extents.size - 1,
                                                                .slot = graph_.constants.size()});
            for (const std::int64_t word : source.words) graph_.constants.push(word);
        }
        return table_arrays_[table] - 1;
    }

    constexpr bool needs_flat_copy(int id) const {
        const array_shape& base = known_.facts[code_[id].operands[0]].shape;
        return base.size() != 1 || base[0].is_partial();
    }

    /// The place of an element in row-major order.
    constexpr coordinates flattened(const array_shape& shape, const coordinates& position) {
        affine offset;
        affine stride{1};
        for (int axis = shape.size() - 1; axis >= 0; --axis) {
            offset = graph_.symbols.add(offset, graph_.symbols.multiply(stride, position[axis]));
            if (axis > 0) stride = graph_.symbols.multiply(stride, loop_nest{}.in_axes(context_, shape[axis].extent));
        }
        return {{offset}, 1};
    }

    /// Goes through a flat array, which spares every element a division.
    constexpr int reshaped(scope& map, int id, const coordinates& position) {
        const coordinates flat = flattened(known_.facts[id].shape, position);
        if (!needs_flat_copy(id)) return value(map, code_[id].operands[0], flat);
        return map.steps.read(graph_.memlet_at(assembled(id), flat));
    }

    /// The array that holds a concatenation, or the flat copy for a reshape.
    constexpr int assembled(int id) {
        if (const int earlier = find_instance(id, {}); earlier != none) return graph_.array_of(earlier);
        const expression& e = code_[id];
        const array_shape& shape = known_.facts[id].shape;
        loop_counts extents;
        if (e.kind == expression_kind::reshape)
            extents.push(size_of(graph_.symbols, shape));
        else
            for (const axis_shape& axis : shape) extents.push(axis.extent);
        for (affine& extent : extents) extent = graph_.symbols.max({}, loop_nest{}.in_axes(context_, extent));
        const int memlet = add_transient(graph_, e.value.type, extents, first_bits(extents.size));
        const int target = graph_.array_of(memlet);
        if (e.kind == expression_kind::concat)
            write_pieces(id, e.code, target, {});
        else
            write_whole(e.operands[0], target, [&](const coordinates& position) {
                return flattened(known_.facts[e.operands[0]].shape, position);
            });
        add_instance(id, {}, memlet);
        return target;
    }

    constexpr void write_pieces(int id, int axis, int target, affine offset) {
        const expression& e = code_[id];
        if (e.kind == expression_kind::concat && e.code == axis && e.value.type == graph_.arrays[target].type) {
            write_pieces(e.operands[0], axis, target, offset);
            const affine length = loop_nest{}.in_axes(context_, known_.facts[e.operands[0]].shape[axis].extent);
            return write_pieces(e.operands[1], axis, target, graph_.symbols.add(offset, length));
        }
        write_whole(id, target, [&](coordinates position) {
            position[axis] = graph_.symbols.add(position[axis], offset);
            return position;
        });
    }

    /// Turns a memlet over the loops of an array's own box into one that reads it at `position`.
    constexpr int in_box(int id, int memlet, const coordinates& position) {
        loop_nest box;
        const coordinates own = box.add_box(context_, known_.facts[id].shape);
        substitution axes;
        for (int n = 0; n < own.size; ++n) {
            const bit_set axis = graph_.symbols.variables(own[n]);
            if (axis != 0)
                axes.bind(lowest(axis),
                          graph_.symbols.subtract(position[n], graph_.symbols.replace_term(own[n], lowest(axis), {})));
        }
        return renamed(graph_, memlet, axes);
    }

    /// The memlet that wrote an expression over these very loops, in a scope that is still open; else `none`.
    constexpr int find_instance(int id, const loop_nest& nest) const {
        for (const instance& earlier : states_[id].instances) {
            bool same = code_.holds(earlier.made_in, statement_) && earlier.nest.counts == nest.counts;
            for (const int variable : nest.indices.keys)
                same = same && earlier.nest.indices[variable] == nest.indices[variable];
            if (same) return earlier.memlet;
        }
        return none;
    }

    constexpr void add_instance(int id, const loop_nest& nest, int memlet) {
        states_[id].instances.push({nest, memlet, context_.scopes.empty() ? none : context_.scopes.back().start});
    }

    constexpr int stored_array(int id, const coordinates& position) {
        int memlet = find_instance(id, {});
        if (memlet == none) {
            const expression_facts& facts = known_.facts[id];
            scope map = open_scope();
            const coordinates own = map.nest.add_box(context_, facts.shape);
            for (int n = 0; n < facts.ranges.size(); ++n) {
                const index_range& range = facts.ranges[n];
                map.nest.bind(context_, range.variable, own[n]);
                if (range.set_outright) map.nest.set_outright |= bit(range.variable);
                if (const bit_set axis = graph_.symbols.variables(own[n]); axis != 0)
                    map.nest.variables[lowest(axis)] = range.variable;
            }
            const int result = code_[id].kind == expression_kind::map ? value(map, code_[id].operands[0], nowhere_)
                                                                      : operation(map, id, own);
            memlet = map.store(result);
            add_instance(id, {}, memlet);
        }
        return in_box(id, memlet, position);
    }

    constexpr int stored_scalar(const loop_nest& reader, int id) {
        expression_facts& facts = known_.facts[id];
        if (code_[id].kind == expression_kind::scan) return scanned(reader, id);
        const bool is_reduction = code_[id].kind == expression_kind::reduce;
        inner_nest loops;
        // Computed over all that it could be asked for, a reduction with several readers never has to be repeated.
        if (!is_reduction || !sharing_[id].repeated || !natural_loops(context_, reader, facts.free, facts.outer, loops))
            loops = loops_for(context_, reader, facts.free, facts.is_irregular && facts.free != 0);
        int memlet = find_instance(id, loops.nest);
        if (memlet == none) {
            scope map = open_scope(loops.nest);
            memlet = is_reduction ? reduce(map, id) : map.store(computed(map, id, nowhere_));
            add_instance(id, loops.nest, memlet);
        }
        return renamed(graph_, memlet, loops.reader_position);
    }

    constexpr int reduce(scope& outer, int id) {
        const expression& e = code_[id];
        const list<index_range>& ranges = known_.facts[id].ranges;
        scope inner = open_scope(outer.nest);
        for (const index_range& range : ranges) inner.nest.add_range(context_, range);
        const auto kind = static_cast<reduction>(e.code);
        if (kind != reduction::fold) {
            const int body = value(inner, e.operands[0], nowhere_);
            return reduction_builder(context_, outer, inner, ranges).build(kind, body);
        }
        // Nothing is known of the user's operation, so it is applied in order.
        const int identity = value(outer, e.operands[e.operands.size - 1], nowhere_);
        inner.accumulator = outer.write(outer.transient(e.value.type, outer.nest.all_axes()), identity).write;
        const int next = value(inner, e.operands[0], nowhere_);
        inner.write(inner.accumulator, next).ordered = inner.nest.all_axes() & ~outer.nest.all_axes();
        return inner.accumulator;
    }

    /// The memlet that reads a scan where `reader` has its index.
    constexpr int scanned(const loop_nest& reader, int id) {
        algebra& symbols = graph_.symbols;
        const expression_facts& facts = known_.facts[id];
        const index_range& range = facts.ranges[0];
        // A guard on its own index cannot spare it any term, as each is needed by all later ones.
        bool is_guarded = facts.is_irregular;
        for (bit_set rest = reader.guards; rest != 0; rest &= rest - 1)
            is_guarded = is_guarded && (symbols.variables(reader.counts[lowest(rest)]) &
                                        symbols.variables(reader.indices[range.variable])) == 0;
        inner_nest loops = loops_for(context_, reader, facts.free & ~bit(range.variable), is_guarded);
        const int axis = loops.nest.counts.size;
        loops.nest.add_range(context_, range);
        int memlet = find_instance(id, loops.nest);
        if (memlet == none) {
            memlet = scan_over(loops.nest, id, axis);
            add_instance(id, loops.nest, memlet);
        }
        const affine begin = reader.in_axes(context_, range.begin);
        const affine step = reader.in_axes(context_, range.step);
        affine along = symbols.floor_div(symbols.subtract(reader.indices[range.variable], begin), step);
        const affine count = trip_count(symbols, range.begin, range.end, range.step);
        along = kept_inside(context_, reader, along, full_axis(symbols.max({}, count), range.narrowed_by.origin));
        loops.reader_position.bind(axis, along);
        return renamed(graph_, memlet, loops.reader_position);
    }

    /// The index runs along `axis`, which the nest lacks if it is known to have one point.
    constexpr int scan_over(const loop_nest& nest, int id, int axis) {
        algebra& symbols = graph_.symbols;
        const expression& e = code_[id];
        scope terms = open_scope(nest);
        const int term = terms.store(terms.steps.cast(value(terms, e.operands[0], nowhere_), e.value.type));
        if (axis == nest.counts.size) return term;
        const int running = terms.transient(e.value.type, nest.all_axes());

        scope first = open_scope(nest);
        first.nest.counts[axis] = symbols.min({1}, nest.counts[axis]);
        first.write(running, first.steps.read(term));

        substitution next;
        next.bind(axis, symbols.add(symbols.variable(axis), {1}));
        scope rest = open_scope(nest);
        rest.nest.counts[axis] = symbols.max({}, symbols.add(unclamped(symbols, nest.counts[axis]), {-1}));
        const int variable = known_.facts[id].ranges[0].variable;
        rest.nest.bind(context_, variable, symbols.substitute(nest.indices[variable], next));
        rest.parameters[0] = rest.steps.read(running);
        rest.parameters[1] = rest.steps.read(renamed(graph_, term, next));
        const int result = value(rest, e.operands[2], nowhere_);
        rest.write(renamed(graph_, running, next), result).ordered = bit(axis);
        return running;
    }

    list<int> table_arrays_; // for each table, its array plus one
    int scopes_ = 0;
};

} // namespace memlet::detail
