#pragma once

// The last stage of lowering: statements become maps. Each one computes into a fresh transient and copies that to its
// target, so it has read everything before it writes anything.

#include <memlet/graph/analysis.hpp>
#include <memlet/lang/lower/inference.hpp>
#include <memlet/lang/lower/map_builder.hpp>
#include <memlet/lang/lower/reductions.hpp>
#include <memlet/lang/lower/sharing.hpp>

namespace memlet::detail {

class emitter {
public:
    constexpr emitter(lowering_context& context, inference& known)
        : context_(context), code_(context.code), graph_(context.result), known_(known),
          sharing_(find_sharing(code_, known.facts)), states_(code_.expressions.size()) {}

    constexpr void emit_statements() {
        for (int n = 0; n < code_.statements.size() && !context_.failed(); ++n) {
            const statement& s = code_.statements[n];
            context_.line = s.line;
            if (s.defines) {
                emit_definition(s, known_.statements[n].shape);
                continue;
            }
            const int overwritten = code_.root_of(s.target);
            const int snapshot = sharing_[overwritten].last_statement > n ? take_snapshot(overwritten) : none;
            emit_assignment(s, known_.statements[n]);
            states_[overwritten].snapshot = snapshot;
        }
    }

private:
    /// A stored expression, computed over one set of loops.
    struct instance {
        loop_nest nest;
        int memlet = none;
    };

    struct expression_state {
        list<instance> instances;
        int snapshot = none; // of an array that has been assigned to since: the memlet that wrote its copy
        int scope = 0;       // the last tasklet that it was computed in...
        int step = none;     // ...and where it stands there
    };

    struct scope : map_builder {
        int number;
        int accumulator = none;
    };

    constexpr scope open_scope(const loop_nest& nest = {}) { return {{context_, nest}, ++scopes_}; }

    constexpr void emit_definition(const statement& s, const array_shape& shape) {
        const int target = code_[s.target].code;
        array_shape all;
        bool partial = false;
        for (const axis_shape& axis : shape) {
            all.push(full_axis(axis.extent, axis.origin));
            partial = partial || !axis.low.is(0) || context_.canonical(axis.high) != context_.canonical(axis.extent);
        }
        if (partial) {
            scope zeros = open_scope();
            const int memlet = graph_.memlet_at(target, zeros.nest.add_box(context_, all));
            zeros.write(memlet, zeros.steps.symbolic({}));
        }
        scope map = open_scope();
        const coordinates position = map.nest.add_box(context_, shape);
        const int result = value(map, s.value, position);
        map.write(graph_.memlet_at(target, position), result);
    }

    constexpr void emit_assignment(const statement& s, const expression_facts& domain) {
        scope map = open_scope();
        const coordinates position = map.nest.add_box(context_, domain.shape);
        for (const index_range& range : domain.ranges) map.nest.add_range(context_, range);
        const int target = locate(map, s.target, position);
        const ops::typed types[] = {code_[s.target].value, code_[s.value].value};
        const auto updated = [&](int operand) {
            if (s.operation == none) return map.steps.cast(operand, types[0].type);
            const int operands[] = {map.steps.read(target), operand};
            return map.steps.cast(map.combine(s.operation, types, operands), types[0].type);
        };
        const int operand = value(map, s.value, aligned(s.value, position));
        // Where several points may write one element, each must see what the last one left there.
        const bit_set colliding = map.nest.all_axes() & ~determined_axes(graph_, target);
        const int result =
            colliding == 0 ? map.steps.read(map.store(updated(operand))) : updated(map.steps.read(map.store(operand)));
        map.write(target, result).ordered = colliding;
    }

    /// Copies an array that values still to be used have read.
    constexpr int take_snapshot(int id) {
        scope map = open_scope();
        const coordinates position = map.nest.add_box(context_, known_.facts[id].shape);
        return map.store(map.steps.read(graph_.memlet_at(code_[id].code, position)));
    }

    /// The position in an operand that goes with `position` in a result that it is broadcast to.
    constexpr coordinates aligned(int id, const coordinates& position) const {
        const array_shape& shape = known_.facts[id].shape;
        coordinates own;
        for (int axis = 0; axis < shape.size(); ++axis)
            own.push(shape[axis].extent.is(1) ? affine{} : position[position.size - shape.size() + axis]);
        return own;
    }

    /// Where an element or view stands in its array.
    constexpr coordinates position_in_base(const scope& map, int id, const coordinates& position) {
        algebra& symbols = graph_.symbols;
        const array_shape& base = known_.facts[code_[id].operands[0]].shape;
        coordinates result;
        for (const axis_mapping& mapping : known_.facts[id].mappings) {
            affine form = map.nest.in_axes(context_, mapping.begin);
            if (mapping.from != none)
                form = symbols.add(form, symbols.multiply(context_.canonical(mapping.step), position[mapping.from]));
            const axis_shape& axis = base[result.size];
            const int bare = symbols.bare_variable(form);
            const bool plainly_inside =
                bare != none && axis.low.is(0) && map.nest.counts[bare] == context_.canonical(axis.high);
            if (code_[id].kind == expression_kind::element && !plainly_inside)
                context_.require_inside(map.nest.counts, form, axis);
            result.push(form);
        }
        return result;
    }

    constexpr int locate(const scope& map, int place, const coordinates& position) {
        if (code_[place].kind == expression_kind::array) return graph_.memlet_at(code_[place].code, position);
        return locate(map, code_[place].operands[0], position_in_base(map, place, position));
    }

    /// The step that holds an expression; for an array, its element at `position`.
    constexpr int value(scope& map, int id, const coordinates& position) {
        const expression& e = code_[id];
        if (sharing_[id].stored)
            return map.steps.read(e.rank > 0 ? stored_array(id, position) : stored_scalar(map, id));
        switch (e.kind) {
        case expression_kind::constant: return map.steps.constant(e.value.type, e.payload);
        case expression_kind::accumulator: return map.steps.read(map.accumulator);
        case expression_kind::apply: return operation(map, id, position);
        case expression_kind::element:
        case expression_kind::view: return value(map, e.operands[0], position_in_base(map, id, position));
        case expression_kind::array:
            if (states_[id].snapshot != none) return map.steps.read(in_box(id, states_[id].snapshot, position));
            return map.steps.read(graph_.memlet_at(e.code, position));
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

    constexpr int stored_array(int id, const coordinates& position) {
        if (states_[id].instances.empty()) {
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
            states_[id].instances.push({{}, map.store(result)});
        }
        return in_box(id, states_[id].instances[0].memlet, position);
    }

    constexpr int stored_scalar(const scope& reader, int id) {
        expression_facts& facts = known_.facts[id];
        const bool is_reduction = code_[id].kind == expression_kind::reduce;
        inner_nest loops;
        // Computed over all that it could be asked for, a reduction with several readers never has to be repeated.
        if (!is_reduction || !sharing_[id].repeated ||
            !natural_loops(context_, reader.nest, facts.free, facts.outer, loops))
            loops = loops_for(context_, reader.nest, facts.free);

        for (const instance& earlier : states_[id].instances) {
            bool same = earlier.nest.counts == loops.nest.counts;
            for (const int variable : loops.nest.indices.keys)
                same = same && earlier.nest.indices[variable] == loops.nest.indices[variable];
            if (same) return renamed(graph_, earlier.memlet, loops.reader_position);
        }
        scope map = open_scope(loops.nest);
        const int memlet = is_reduction ? reduce(map, id) : map.store(operation(map, id, nowhere_));
        states_[id].instances.push({loops.nest, memlet});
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

    lowering_context& context_;
    const program& code_;
    graph& graph_;
    inference& known_;
    list<sharing> sharing_;
    list<expression_state> states_;
    coordinates nowhere_; // the position in a value of rank 0
    int scopes_ = 0;
};

} // namespace memlet::detail
