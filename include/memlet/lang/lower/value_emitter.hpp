#pragma once

// Expressions become instructions of a map's tasklet, and the maps that compute whatever is stored.

#include <memlet/analysis/usage.hpp>
#include <memlet/lang/lower/assembly.hpp>
#include <memlet/lang/lower/bounds.hpp>
#include <memlet/lang/lower/convolution.hpp>
#include <memlet/lang/lower/edges.hpp>
#include <memlet/lang/lower/emitter_state.hpp>
#include <memlet/lang/lower/reductions.hpp>
#include <memlet/lang/lower/scans.hpp>
#include <memlet/lang/lower/user_node.hpp>
#include <memlet/lang/lower/weak_integers.hpp>

#include <utility>

namespace memlet::detail {

class value_emitter : public emitter_state {
public:
    constexpr value_emitter(lowering_context& shared, inference& facts)
        : emitter_state(shared, facts), table_arrays_(code.tables.size()) {}

    static constexpr affine load_by(value_emitter& emit, const loop_nest& nest, int id, bool fleeting) {
        return emit.load_for(nest, id, fleeting);
    }

    /// The position in an operand that goes with `position` in a result that it is broadcast to.
    constexpr coordinates aligned(int id, const coordinates& position) const {
        const array_shape& shape = known.facts[id].shape;
        coordinates own;
        for (int axis = 0; axis < shape.size(); ++axis)
            own.push(shape[axis].extent.is(1) ? affine{} : position[position.size - shape.size() + axis]);
        return own;
    }

    constexpr int locate(const loop_nest& nest, int place, const coordinates& position) {
        if (code[place].kind == expression_kind::array) return g.memlet_at(code[place].code, position);
        const bool is_reshaped = code[place].kind == expression_kind::reshape;
        return locate(nest, code[place].operands[0],
                      is_reshaped ? position_before_reshape(*this, place, position)
                                  : position_in_base(nest, place, position));
    }

    /// A memlet whose subscripts tell two points apart just if `target`, which `locate` has made of the place, does. No
    /// two elements of a reshape are the same, so its own subscripts are all that matters.
    constexpr int telling_memlet(const loop_nest& nest, int place, coordinates position, int target) {
        int reshape = place;
        while (code[reshape].kind == expression_kind::element || code[reshape].kind == expression_kind::view)
            reshape = code[reshape].operands[0];
        if (code[reshape].kind != expression_kind::reshape) return target;
        for (; place != reshape; place = code[place].operands[0]) position = position_in_base(nest, place, position);
        return g.memlet_at(g.array_of(target), position);
    }

    /// The instruction that holds an expression; for an array, its element at `position`.
    constexpr int value(open_map& map, int id, const coordinates& position) {
        if (!sharings[id].stored) return computed(map, id, position);
        const int outer_line = turn_to_line_of(id);
        const int memlet = code[id].rank > 0 ? stored_array(id, position) : stored_scalar(map.nest, id);
        context.value_line = outer_line;
        return map.instructions.read(memlet);
    }

    /// Gives the maps that follow the line of an expression, if it has one. Returns the line that they had.
    constexpr int turn_to_line_of(int id) {
        if (code[id].kind == expression_kind::node_result) id = code[id].operands[0];
        return std::exchange(context.value_line, code.line_of(id) != 0 ? code.line_of(id) : context.value_line);
    }

    /// Whether an expression is made by maps of its own, which `prepare` can emit ahead of its first use.
    constexpr bool can_prepare(int id) const {
        const bool is_assembled = code[id].kind == expression_kind::concat ||
                                  (code[id].kind == expression_kind::reshape && needs_flat_copy(*this, id));
        return known.facts[id].free == 0 && !known.facts[id].is_timeless && (sharings[id].stored || is_assembled);
    }

    constexpr void prepare(int id) {
        open_map unused = begin_map();
        value(unused, id, coordinates{{}, code[id].rank});
    }

    /// Affine expressions that outlast their statement must keep their value, so they load from a copy unless the
    /// source is constant.
    constexpr affine load_for(const loop_nest& nest, int id, bool fleeting) {
        const expression& e = code[id];
        const bool is_closed = known.facts[id].free == 0;
        const int base = e.kind == expression_kind::element ? e.operands[0] : id;
        const bool is_array = code[base].kind == expression_kind::array;
        const array& source = g.arrays[is_array ? code[base].code : 0];
        const bool is_constant = code[base].kind == expression_kind::table ||
                                 (is_array && source.where == storage::argument && !source.written);
        const bool is_current = fleeting && is_array && states[base].snapshot == none &&
                                !code.assigns(code.statements[current], code[base].code);
        const bool needs_copy = is_closed && (!fleeting || find_instance(id, {}) != none);
        if (!needs_copy && (is_constant || is_current)) {
            // A count is evaluated even where other axes are empty, so its check must not depend on them.
            inner_nest loops{nest, {}};
            if (!fleeting) loops = loops_for(context, nest, known.facts[id].free, true);
            open_map map = begin_map(loops.nest);
            const int read = computed(map, id, nowhere);
            const int memlet = renamed(g, map.instructions[read].code, loops.reader_position);
            if (fleeting || (g.memlets[memlet].context & reads_data) == 0) return g.load(memlet);
        }
        return g.load(stored_scalar(nest, id));
    }

    /// Where an element or view stands in its array.
    constexpr coordinates position_in_base(const loop_nest& nest, int id, const coordinates& position) {
        algebra& symbols = g.symbols;
        const int base = code[id].operands[0];
        const bool is_element = code[id].kind == expression_kind::element;
        coordinates result;
        for (const axis_mapping& mapping : known.facts[id].mappings) {
            affine expr = nest.in_axes(context, mapping.begin, is_element);
            if (mapping.from != none)
                expr = symbols.add(expr, symbols.multiply(nest.in_axes(context, mapping.step), position[mapping.from]));
            if (is_element && code[base].kind != expression_kind::extended)
                expr = kept_inside(context, nest, expr, known.facts[base].shape[result.size]);
            result.push(expr);
        }
        return result;
    }

private:
    constexpr int computed(open_map& map, int id, const coordinates& position) {
        const expression& e = code[id];
        switch (e.kind) {
        case expression_kind::constant:
            return e.value.type == dtype::uint64 ? map.instructions.number(e.payload, e.value.type)
                                                 : map.instructions.constant(e.value.type, e.payload);
        case expression_kind::accumulator: return map.instructions.read(map.accumulator);
        case expression_kind::parameter: return map.instructions.cast(map.parameters[e.code], e.value.type);
        case expression_kind::apply:
            return ops::result_with(e.code) >= 0 ? result_of_call(map, id, position) : operation(map, id, position);
        case expression_kind::element:
        case expression_kind::view: {
            if (states[id].snapshot != none) return map.instructions.read(in_saved_row(map.nest, id));
            const coordinates in_base = position_in_base(map.nest, id, position);
            if (code[e.operands[0]].kind == expression_kind::extended)
                return beyond_edge(*this, map, e.operands[0], in_base);
            return value(map, e.operands[0], in_base);
        }
        case expression_kind::extended: return value(map, e.operands[0], position);
        case expression_kind::array:
            if (states[id].snapshot != none) return map.instructions.read(in_box(id, states[id].snapshot, position));
            return map.instructions.read(g.memlet_at(e.code, position));
        case expression_kind::table: return map.instructions.read(g.memlet_at(table_array(e.code), position));
        case expression_kind::reshape: return reshaped(*this, map, id, position);
        case expression_kind::concat: return map.instructions.read(g.memlet_at(assembled(*this, id), position));
        case expression_kind::scalar:
            if (e.value.type != dtype::int64) return map.instructions.read(g.memlet_at(e.code, {}));
            [[fallthrough]];
        default: return map.instructions.symbolic(map.nest.in_axes(context, known.affine_of(id)));
        }
    }

    constexpr int operation(open_map& map, int id, const coordinates& position) {
        if (states[id].scope == map.number) return states[id].instruction;
        const expression& e = code[id];
        ops::typed types[3];
        int operands[3] = {};
        for (int n = 0; n < e.operands.size; ++n) {
            const int operand = e.operands[n];
            types[n] = code[operand].value;
            operands[n] = code[operand].rank == 0 ? value(map, operand, nowhere)
                                                  : value(map, operand, aligned(operand, position));
        }
        if (const int risky = masks.empty() || masks[id].count == 0 ? none : operand_to_mask(e.code); risky != none)
            if (kind_of(e.value.type) >= number_kind::real && !is_square(e))
                operands[risky] = map.masked(mask_for(map, id, position), e.code, types, operands[risky]);
        if (e.payload == expression::as_stored)
            require_storable(*this, map, e.operands[0], aligned(e.operands[0], position), e.value.type);
        states[id].instruction = e.code == ops::code<ops::cast>
                                     ? map.instructions.cast(operands[0], e.value.type)
                                     : weak_integers(context, map).combine(e.code, types, operands);
        states[id].scope = map.number;
        // What reads no array is computed anew for each reader.
        if (sharings[id].repeated && !known.facts[id].reads_array)
            map.instructions.keep_rounded(states[id].instruction);
        return states[id].instruction;
    }

    constexpr int result_of_call(open_map& map, int id, const coordinates& position) {
        if (states[id].scope == map.number) return states[id].instruction;
        operand_list operands;
        for (const int operand : code[id].operands) operands.push(value(map, operand, aligned(operand, position)));
        states[id].instruction = map.instructions.call(code[id].code, code[id].value.type, operands);
        states[id].scope = map.number;
        if (sharings[id].repeated && !known.facts[id].reads_array)
            map.instructions.keep_rounded(states[id].instruction);
        return states[id].instruction;
    }

    constexpr bool is_square(const expression& e) const {
        return e.code == ops::code<ops::pow> && code[e.operands[1]].kind == expression_kind::constant &&
               code[e.operands[1]].payload ==
                   (code[e.operands[1]].value.type == dtype::float64 ? std::bit_cast<std::int64_t>(2.0) : 2);
    }

    /// The instruction that says whether an expression is needed, by those of its guards that this map can ask; or
    /// `none`.
    constexpr int mask_for(open_map& map, int id, const coordinates& position) {
        const list<int>& guards = known.statements[current].guards;
        int mask = none;
        for (int n = 0; n < masks[id].count && n < guards.size(); ++n) {
            if (!can_mask(map, guards[n], id)) continue;
            const int holds =
                map.instructions.cast(value(map, guards[n], aligned(guards[n], position)), dtype::boolean);
            mask = mask == none ? holds : map.instructions.apply<ops::logical_and>(mask, holds);
        }
        return mask;
    }

    /// Whether a guard has one value for each point at which the map computes an expression.
    constexpr bool can_mask(const open_map& map, int guard, int id) const {
        const array_shape& own = known.facts[guard].shape;
        const array_shape& shape = known.facts[id].shape;
        if (own.empty())
            return (known.facts[guard].free & ~map.nest.indices.variables) == 0 &&
                   (known.facts[guard].free & known.facts[id].free) != 0;
        bool fits = own.size() <= shape.size();
        for (int axis = 0; axis < own.size() && fits; ++axis)
            fits = !own[axis].is_partial() &&
                   (own[axis].extent.is(1) || !shape[shape.size() - own.size() + axis].extent.is(1));
        return fits;
    }

    constexpr int table_array(int table) {
        if (table_arrays_[table] == 0) {
            const constant_table& source = code.tables[table];
            table_arrays_[table] = 1 + g.arrays.push(array{.where = storage::table,
                                                           .type = source.type,
                                                           .extents = source.extents,
                                                           .unit_axis = source.extents.size - 1,
                                                           .slot = g.constants.size()});
            for (const std::int64_t word : source.words) g.constants.push(word);
        }
        return table_arrays_[table] - 1;
    }

    /// Turns a memlet over the loops of an array's own box into one that reads it at `position`.
    constexpr int in_box(int id, int memlet, const coordinates& position) {
        loop_nest box;
        const coordinates own = box.add_box(context, known.facts[id].shape);
        substitution axes;
        for (int n = 0; n < own.size; ++n) {
            const bit_set axis = g.symbols.variables(own[n]);
            if (axis != 0)
                axes.bind(lowest(axis),
                          g.symbols.subtract(position[n], g.symbols.replace_term(own[n], lowest(axis), {})));
        }
        return renamed(g, memlet, axes);
    }

    /// A saved part of a computed array is a copy that stays, so that the rest of that array need not be computed.
    constexpr int store(open_map& map, int id, int value) {
        const bool is_part = code[id].kind == expression_kind::element || code[id].kind == expression_kind::view;
        if (sharings[id].saved_before == none || !is_part || code[code[id].operands[0]].kind == expression_kind::array)
            return map.store(value);
        const int copy = map.write(map.transient(code[id].value.type, map.nest.all_axes()), value).write;
        g.arrays[g.array_of(copy)].pinned = true;
        return copy;
    }

    /// The memlet that reads an element from the copy of its row.
    constexpr int in_saved_row(const loop_nest& nest, int id) {
        substitution axes;
        for (int axis = 0; axis + 1 < code[id].operands.size; ++axis) {
            const bool has_indices = known.facts[code[id].operands[axis + 1]].has_indices();
            const affine given = known.facts[id].mappings[axis].begin;
            // A subscript from data was checked when it was saved, and may have changed since.
            if (!has_indices && (g.symbols.context(given) & reads_data) != 0) continue;
            const axis_shape& shape = known.facts[code[id].operands[0]].shape[axis];
            const affine at = kept_inside(context, nest, nest.in_axes(context, given, true), shape);
            // An extent of 1 has no axis.
            if (has_indices && !nest.in_axes(context, shape.extent).is(1)) axes.bind(axes.keys.size, at);
        }
        return renamed(g, states[id].snapshot, axes);
    }

    constexpr int stored_array(int id, const coordinates& position) {
        if (code[id].kind == expression_kind::node_result) {
            const int call = code[id].operands[0];
            return g.memlet_at(g.array_of(stored_array(call, coordinates{{}, code[call].rank})) + code[id].code,
                               position);
        }
        int memlet = find_instance(id, {});
        if (memlet == none && (code[id].kind == expression_kind::conv || code[id].kind == expression_kind::user_node)) {
            memlet = code[id].kind == expression_kind::conv ? emit_convolution(*this, id) : emit_user_node(*this, id);
            add_instance(id, {}, memlet);
        } else if (memlet == none) {
            const expression_facts& facts = known.facts[id];
            open_map map = begin_map();
            const coordinates own = map.nest.add_box(context, facts.shape);
            for (int n = 0; n < facts.ranges.size(); ++n) {
                const index_range& range = facts.ranges[n];
                map.nest.bind(context, range.variable, own[n]);
                if (range.set_outright) map.nest.set_outright |= bit(range.variable);
                if (const bit_set axis = g.symbols.variables(own[n]); axis != 0)
                    map.nest.variables[lowest(axis)] = range.variable;
            }
            const int result = code[id].kind == expression_kind::map ? value(map, code[id].operands[0], nowhere)
                                                                     : computed(map, id, own);
            memlet = store(map, id, result);
            add_instance(id, {}, memlet);
        }
        return in_box(id, memlet, position);
    }

    constexpr int stored_scalar(const loop_nest& reader, int id) {
        expression_facts& facts = known.facts[id];
        if (code[id].kind == expression_kind::scan) return scanned(*this, reader, id);
        const bool is_reduction = code[id].kind == expression_kind::reduce;
        inner_nest loops;
        // Computed over all that it could be asked for, a reduction with several readers never has to be repeated.
        if (!is_reduction || !sharings[id].repeated ||
            !natural_loops(context, reader, facts.free, facts.outer, loops)) {
            const bool is_guarded = facts.is_irregular && facts.free != 0 && !was_tested_everywhere(reader, id);
            // A schedule must not change which calls throw.
            if (sharings[id].on_request && facts.reads_array && facts.free != 0)
                loops = loops_if_read(context, reader, facts.free, is_guarded);
            else
                loops = loops_for(context, reader, facts.free, is_guarded);
        }
        int memlet = find_instance(id, loops.nest);
        if (memlet == none) {
            open_map map = begin_map(loops.nest);
            memlet = is_reduction ? reduce(map, id) : store(map, id, computed(map, id, nowhere));
            add_instance(id, loops.nest, memlet);
            if (!is_reduction && states[id].instances.size() > 1) round_instances(id);
        }
        return renamed(g, memlet, loops.reader_position);
    }

    /// Whether the first guard has computed a value at every point, as in `when(bin < n, count(bin) += 1)`. It then
    /// needs no guard itself, and so has vectors.
    constexpr bool was_tested_everywhere(const loop_nest& reader, int id) const {
        const list<int>& guards = known.statements[current].guards;
        if (reader.guards == 0 || guards.empty() || known.facts[guards[0]].free != known.facts[id].free) return false;
        for (bit_set rest = known.facts[id].free; rest != 0; rest &= rest - 1)
            if ((g.symbols.variables(reader.indices[lowest(rest)]) & ~first_bits(lowest(reader.guards))) != 0)
                return false;
        list<bool> is_part(guards[0] + 1);
        is_part.back() = true;
        for (int n = guards[0]; n > id; --n)
            if (is_part[n] && code[n].kind == expression_kind::apply)
                for (const int operand : code[n].operands) is_part[operand] = true;
        return id <= guards[0] && is_part[id] && code[id].kind == expression_kind::apply;
    }

    /// A value that is computed over several ranges must have the same bits in each.
    constexpr void round_instances(int id) {
        for (const instance& made : states[id].instances)
            for (node& writer : g.nodes)
                if (writer.is_plain_map() && writer.write == made.memlet) round_all(writer.body);
    }

    /// What a fold only adds up, in a type that would stop counting; else `none`.
    constexpr int term_of_sum(const expression& fold) const {
        const expression& next = code[fold.operands[0]];
        if (ops::real_part(fold.value.type) != dtype::float32 || next.kind != expression_kind::apply ||
            next.code != ops::code<ops::add>)
            return none;
        for (const int side : {0, 1})
            if (code[next.operands[side]].kind == expression_kind::accumulator &&
                known.facts[next.operands[1 - side]].running == none)
                return next.operands[1 - side];
        return none;
    }

    constexpr int reduce(open_map& outer, int id) {
        const expression& e = code[id];
        const list<index_range>& ranges = known.facts[id].ranges;
        open_map inner = begin_map(outer.nest);
        for (const index_range& range : ranges) inner.nest.add_range(context, range);
        const auto kind = static_cast<reduction>(e.code);
        if (kind != reduction::fold) {
            const int body = value(inner, e.operands[0], nowhere);
            return reduction_builder(context, outer, inner, ranges).build(kind, body);
        }
        const int identity = value(outer, e.operands[e.operands.size - 1], nowhere);
        weak_integers(context, outer).require(identity, code[e.operands[e.operands.size - 1]].value, e.value.type);
        if (const int term = term_of_sum(e); term != none) {
            const dtype type = code[e.operands[0]].value.type;
            const int added = inner.instructions.cast(value(inner, term, nowhere), type);
            const int sum =
                outer.instructions.read(inner.reduce<ops::add>(added, inner.nest.all_axes() & ~outer.nest.all_axes()));
            const int first = outer.instructions.cast(outer.instructions.cast(identity, e.value.type), type);
            return outer.store(outer.instructions.cast(outer.instructions.apply<ops::add>(first, sum), e.value.type));
        }
        // Nothing is known of the user's operation, so it is applied in order.
        inner.accumulator = outer.write(outer.transient(e.value.type, outer.nest.all_axes()), identity).write;
        const int next = value(inner, e.operands[0], nowhere);
        inner.write(inner.accumulator, next).ordered = inner.nest.all_axes() & ~outer.nest.all_axes();
        return inner.accumulator;
    }

    list<int> table_arrays_; // for each table, its array plus one
};

} // namespace memlet::detail
