#pragma once

// The first stage of lowering: the shape, free indices and ranges of every expression that a statement uses.

#include <memlet/lang/lower/context.hpp>
#include <memlet/lang/lower/facts.hpp>
#include <memlet/lang/lower/index_ranges.hpp>
#include <memlet/lang/lower/shapes.hpp>

namespace memlet::detail {

class inference : public fact_table {
public:
    list<expression_facts> statements; // the shape or ranges that each one runs over

    constexpr explicit inference(lowering_context& context)
        : fact_table(context), statements(context.code.statements.size()), array_shapes_(code_.arrays.size()) {
        for (int id = 0; id < code_.arrays.size(); ++id) {
            const array& traits = code_.arrays[id].traits;
            context.result.arrays.push(traits);
            for (int axis = 0; axis < traits.rank() && traits.where == storage::argument; ++axis) {
                const affine extent = traits.extents[axis].is(none) ? symbols_.extent(id, axis) : traits.extents[axis];
                array_shapes_[id].push(full_axis(extent, {id, axis}));
            }
        }
        for (int n = 0; n < code_.statements.size() && !context.failed(); ++n) {
            infer_statement(code_.statements[n], statements[n]);
            if (symbols_.checked.overflowed) context.fail(fault_kind::size_overflow);
        }
        for (int id = 0; id < code_.arrays.size() && !context.failed(); ++id)
            for (int axis = 0; axis < array_shapes_[id].size(); ++axis)
                context.result.arrays[id].extents[axis] = context.canonical(array_shapes_[id][axis].extent);
    }

private:
    constexpr void infer_statement(const statement& s, expression_facts& domain) {
        context_.line = s.line;
        if (!s.defines) infer(s.target);
        infer(s.value);
        if (context_.failed()) return;
        const expression_facts& value = facts[s.value];
        if (s.defines) {
            require_closed(value.free, fault_kind::free_index);
            domain.shape = value.shape;
            for (const axis_shape& axis : value.shape)
                array_shapes_[code_[s.target].code].push(full_axis(axis.extent, axis.origin));
            return;
        }
        const expression_facts& target = facts[s.target];
        if (code_[s.target].rank > 0) {
            require_closed(value.free, fault_kind::mixed_notations);
            domain.shape = target.shape;
            return broadcast_into(context_, domain.shape, value.shape, true);
        }
        index_constraints constraints;
        collect(s.target, constraints, ++visits_);
        for (demand& entry : constraints.demands) {
            entry.written = true;
            entry.usable = is_single(entry.mentioned);
        }
        collect(s.value, constraints, ++visits_);
        // An index that only bounds another on the left, as in y(j.in(0, i)), would repeat the write.
        bit_set subscripts = 0;
        for (const demand& entry : constraints.demands) subscripts |= entry.written ? entry.mentioned : 0;
        require_closed((target.free | value.free) & ~subscripts, fault_kind::index_on_right_only);
        list<int> variables;
        for (bit_set rest = subscripts; rest != 0; rest &= rest - 1) variables.push(lowest(rest));
        domain.ranges = solve(constraints, variables, value.guarded);
    }

    constexpr void require_closed(bit_set free, fault_kind otherwise) {
        if (free != 0) context_.fail(has(free, end_variable) ? fault_kind::misplaced_end : otherwise, lowest(free));
    }

    constexpr list<index_range> solve(index_constraints& constraints, const list<int>& variables, bit_set guarded) {
        list<index_range> ranges = range_solver(context_, constraints).solve(variables);
        for (const index_range& range : ranges)
            if (has(guarded, range.variable) && !range.set_outright)
                context_.fail(fault_kind::where_narrows, range.variable);
        return ranges;
    }

    constexpr void infer(int id) {
        expression_facts& own = facts[id];
        if (own.inferred) return;
        own.inferred = true;
        const expression& e = code_[id];
        for (const int operand : e.operands) {
            infer(operand);
            const expression_facts& inner = facts[operand];
            own.free |= inner.free, own.tested |= inner.tested, own.shifted |= inner.shifted,
                own.guarded |= inner.guarded;
            if (has(inner.free, accumulator_variable)) {
                if (own.running != none && own.running != inner.running)
                    context_.fail(fault_kind::accumulator_in_reduction);
                own.running = inner.running;
            }
            own.reads_array = own.reads_array || (inner.reads_array && e.kind != expression_kind::extent);
        }
        if (context_.failed()) return;
        switch (e.kind) {
        case expression_kind::index:
        case expression_kind::ranged_index:
            own.tested = bit(context_.variable_for(e.code));
            own.free |= own.tested;
            break;
        case expression_kind::axis_end: own.free = bit(end_variable); break;
        case expression_kind::accumulator: own.free = bit(accumulator_variable), own.running = id; break;
        case expression_kind::extent:
            if (e.code < 0 || e.code >= code_[e.operands[0]].rank) context_.fail(fault_kind::no_such_axis);
            break;
        case expression_kind::array:
            own.shape = array_shapes_[e.code];
            own.reads_array = true;
            break;
        case expression_kind::apply: return infer_operation(e, own);
        case expression_kind::element: return infer_element(e, own);
        case expression_kind::view: return infer_view(e, own);
        case expression_kind::reduce:
        case expression_kind::map: return infer_binder(e, own);
        default: break;
        }
    }

    constexpr void infer_operation(const expression& e, expression_facts& own) {
        const int first = e.operands[0];
        if (e.code == ops::code<ops::where>)
            own.guarded |= facts[first].tested & (facts[e.operands[1]].shifted | facts[e.operands[2]].shifted);
        const bool starts_with_index =
            code_[first].kind == expression_kind::index || code_[first].kind == expression_kind::ranged_index;
        if ((e.code == ops::code<ops::min> || e.code == ops::code<ops::max>) && starts_with_index) {
            const int variable = context_.variable_for(code_[first].code);
            const expression_facts& second = facts[e.operands[1]];
            if (second.reads_array && has(second.free, variable))
                context_.fail(fault_kind::element_wise_extreme, variable);
        }
        if (e.rank == 0) return;
        require_closed(own.free, fault_kind::mixed_notations);
        own.shape = array_shape(e.rank);
        for (axis_shape& axis : own.shape) axis = full_axis({1}, {});
        for (const int operand : e.operands) {
            const array_shape& shape = facts[operand].shape;
            for (int n = 0; n < shape.size(); ++n) {
                axis_shape& axis = own.shape[e.rank - shape.size() + n];
                if (axis.origin.array == none) axis.origin = shape[n].origin;
            }
            broadcast_into(context_, own.shape, shape);
        }
    }

    constexpr void infer_element(const expression& e, expression_facts& own) {
        own.free &= ~bit(end_variable);
        own.tested = own.guarded = 0;
        const array_shape& base = facts[e.operands[0]].shape;
        for (int axis = 0; axis < base.size(); ++axis) {
            const affine subscript = with_end(form_of(e.operands[axis + 1]), base[axis]);
            own.mappings.push({subscript});
            const affine mirrored = symbols_.subtract(symbols_.add(base[axis].extent, {-1}), subscript);
            const bool spans = symbols_.bare_variable(subscript) != none || symbols_.bare_variable(mirrored) != none;
            if (!spans || base[axis].is_partial())
                own.shifted |= symbols_.variables(subscript) & ~symbols_.opaque_variables(subscript);
        }
    }

    constexpr void infer_view(const expression& e, expression_facts& own) {
        own.free &= ~bit(end_variable);
        require_closed(own.free, fault_kind::mixed_notations);
        const array_shape& base = facts[e.operands[0]].shape;
        own.mappings = list<axis_mapping>(base.size());
        for (int n = 1; n < e.operands.size && !context_.failed(); ++n) {
            const expression& selector = code_[e.operands[n]];
            const int from = static_cast<int>(selector.payload);
            const axis_shape axis = from == none ? full_axis({1}, {}) : base[from];
            affine given[3];
            for (int k = 0; k < selector.operands.size; ++k) given[k] = with_end(form_of(selector.operands[k]), axis);
            axis_mapping mapping{{}, {1}, own.shape.size()};
            const auto kind = static_cast<selection>(selector.code);
            if (kind == selection::fixed) {
                context_.require_inside({}, given[0], axis);
                mapping = {given[0]};
            } else if (kind == selection::slice) {
                own.shape.push(sliced_axis(context_, axis, given[0], given[1], given[2]));
                mapping.begin = given[0], mapping.step = given[2];
            } else if (kind == selection::stretch || (kind == selection::stretch_static && axis.extent.is(1))) {
                require_nonnegative(given[0]);
                own.shape.push(stretched_axis(context_, axis, given[0], mapping.step));
            } else {
                own.shape.push(axis);
            }
            if (from != none) own.mappings[from] = mapping;
        }
    }

    constexpr void require_nonnegative(affine extent) {
        context_.require(check{.failure = fault_kind::negative_extent, .value = symbols_.min(extent, {})});
    }

    constexpr void infer_binder(const expression& e, expression_facts& own) {
        const bool is_fold = e.kind == expression_kind::reduce && e.code == static_cast<int>(reduction::fold);
        const int indices_end = e.operands.size - (is_fold ? 1 : 0);
        list<int> variables;
        bit_set bound_here = 0;
        for (int n = 1; n < indices_end; ++n) {
            variables.push(context_.variable_for(code_[e.operands[n]].code));
            if (has(bound_here, variables.back())) return context_.fail(fault_kind::repeated_index, variables.back());
            bound_here |= bit(variables.back());
        }
        if (variables.empty()) require_closed(own.free, fault_kind::reduction_without_index);
        ++visits_;
        for (int n = 0; n < indices_end; ++n) collect(e.operands[n], own.outer, visits_);
        own.ranges = solve(own.outer, variables, own.guarded);

        const bit_set hidden = bound_here | (is_fold ? bit(accumulator_variable) : 0);
        own.free &= ~hidden, own.tested &= ~hidden, own.shifted &= ~hidden, own.guarded &= ~hidden;
        own.reads_array = true;
        if (is_fold) {
            const int folded_index = own.running == none ? none : code_[own.running].code;
            if (folded_index != none && folded_index != e.operands[1])
                context_.fail(fault_kind::accumulator_in_reduction);
            own.running = none;
            own.free |= facts[e.operands[indices_end]].free;
            collect(e.operands[indices_end], own.outer, ++visits_);
        }
        if (has(own.free, accumulator_variable)) context_.fail(fault_kind::accumulator_in_reduction);
        if (e.kind == expression_kind::map) infer_map(own);
    }

    constexpr void infer_map(expression_facts& own) {
        require_closed(own.free, fault_kind::free_index);
        for (const index_range& range : own.ranges) {
            if (!range.step.is(1) || dependencies(symbols_, range) != 0)
                return context_.fail(fault_kind::irregular_range, range.variable);
            if (range.set_outright) {
                require_nonnegative(range.begin);
                const affine high = symbols_.max({}, range.end);
                const bool inherits = range.narrowed_by.origin.array != none;
                own.shape.push({inherits ? symbols_.max(high, range.narrowed_by.extent) : high, range.begin, high,
                                range.narrowed_by.origin});
            } else {
                const affine extent = context_.canonical(range.narrowed_by.extent);
                own.shape.push({extent, range.begin, symbols_.min(range.end, extent), range.narrowed_by.origin});
            }
        }
    }

    list<array_shape> array_shapes_;
    int visits_ = 0;
};

} // namespace memlet::detail
