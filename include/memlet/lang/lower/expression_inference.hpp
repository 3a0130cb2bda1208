#pragma once

// The shape, free indices and ranges of an expression.

#include <memlet/lang/lower/context.hpp>
#include <memlet/lang/lower/conv_shape.hpp>
#include <memlet/lang/lower/facts.hpp>
#include <memlet/lang/lower/index_ranges.hpp>
#include <memlet/lang/lower/shapes.hpp>

namespace memlet::detail {

/// A check that the graph makes when it reaches an expression, or below `none` a statement.
struct late_check {
    int owner = none;
    check condition;
};

class expression_inference : public fact_table {
public:
    list<late_check> late_checks;

protected:
    constexpr explicit expression_inference(lowering_context& context)
        : fact_table(context), array_shapes_(code_.arrays.size()) {}

    /// Returns whether there were any.
    constexpr bool take_late_checks(int owner) {
        if (context_.late.empty()) return false;
        for (const check& condition : context_.late) late_checks.push({owner, condition});
        context_.late = {};
        return true;
    }

    constexpr void require_closed(bit_set free, diagnostic_kind otherwise) {
        if (free != 0)
            context_.fail(has(free, end_variable) ? diagnostic_kind::misplaced_end : otherwise, lowest(free));
    }

    constexpr list<index_range> solve(index_constraints& constraints, const list<int>& variables, bit_set guarded) {
        list<index_range> ranges = range_solver(context_, constraints).solve(variables);
        for (const index_range& range : ranges)
            if (has(guarded, range.variable) && !range.set_outright)
                context_.fail(diagnostic_kind::where_narrows, range.variable);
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
            own.is_irregular = own.is_irregular || (inner.is_irregular && code_[operand].rank == 0);
            own.strays = own.strays || (inner.strays && code_[operand].rank == 0);
            own.checks_late = own.checks_late || inner.checks_late;
            own.is_timeless = own.is_timeless && (inner.is_timeless || e.kind == expression_kind::extent);
            if (inner.running != none) {
                if (own.running != none && own.running != inner.running)
                    context_.fail(diagnostic_kind::accumulator_in_reduction);
                own.running = inner.running;
            }
            own.reads_array = own.reads_array || (inner.reads_array && e.kind != expression_kind::extent);
        }
        if (context_.failed()) return;
        // Later uses of it may stand outside the scopes that have opened since.
        context_.time = e.born;
        own.is_timeless = own.is_timeless && e.kind != expression_kind::array && e.kind != expression_kind::table;
        context_.checks_each_use = own.is_timeless && !context_.scopes.empty();
        infer_own_part(id, own);
        context_.checks_each_use = false;
        own.checks_late = take_late_checks(id) || own.checks_late;
    }

    list<array_shape> array_shapes_;
    int visits_ = 0;

private:
    constexpr void infer_own_part(int id, expression_facts& own) {
        const expression& e = code_[id];
        switch (e.kind) {
        case expression_kind::ranged_index: own.is_irregular = true; [[fallthrough]];
        case expression_kind::index:
            own.tested = bit(context_.variable_for(e.code));
            own.free |= own.tested;
            break;
        case expression_kind::axis_end: own.free = bit(end_variable); break;
        case expression_kind::accumulator: own.free = bit(accumulator_variable), own.running = id; break;
        case expression_kind::parameter: own.free = bit(accumulator_variable); break;
        case expression_kind::table:
            for (const affine& extent : code_.tables[e.code].extents) own.shape.push(full_axis(extent, {}));
            own.reads_array = true;
            break;
        case expression_kind::extended:
            require_closed(own.free, diagnostic_kind::mixed_notations);
            own.shape = facts[e.operands[0]].shape;
            break;
        case expression_kind::reshape: return infer_reshape(e, own);
        case expression_kind::concat: return infer_concat(e, own);
        case expression_kind::conv: return infer_conv(e, own);
        case expression_kind::node_shape: return infer_node_shape(e, own);
        case expression_kind::user_node:
            require_closed(own.free, diagnostic_kind::mixed_notations);
            if (!context_.failed())
                affine_of(e.operands[static_cast<int>(e.payload)]); // its flops must be an affine expression
            own.shape = facts[e.operands[0]].shape;
            break;
        case expression_kind::node_result: own.shape = facts[code_[e.operands[0]].operands[e.code]].shape; break;
        case expression_kind::scan: return infer_scan(e, own);
        case expression_kind::extent:
            if (e.code < 0 || e.code >= code_[e.operands[0]].rank) context_.fail(diagnostic_kind::no_such_axis);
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
        if ((e.code == ops::code<ops::min> || e.code == ops::code<ops::max>) && code_[first].is_index()) {
            const int variable = context_.variable_for(code_[first].code);
            const expression_facts& second = facts[e.operands[1]];
            if (second.reads_array && has(second.free, variable))
                context_.fail(diagnostic_kind::element_wise_extreme, variable);
        }
        if (e.rank == 0) return;
        require_closed(own.free, diagnostic_kind::mixed_notations);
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
            const bool is_extended = code_[e.operands[0]].kind == expression_kind::extended;
            const affine subscript = with_end(subscript_of(e.operands[axis + 1], is_extended), base[axis]);
            own.mappings.push({subscript});
            if (is_extended) continue;
            own.strays = own.strays || count_of(symbols_.variables(subscript)) > 1 ||
                         (symbols_.opaque_variables(subscript) | (symbols_.context(subscript) & reads_data)) != 0;
            own.is_irregular = own.is_irregular || own.strays;
            const affine mirrored = symbols_.subtract(symbols_.add(base[axis].extent, {-1}), subscript);
            const bool spans = symbols_.bare_variable(subscript) != none || symbols_.bare_variable(mirrored) != none;
            if (!spans || base[axis].is_partial())
                own.shifted |= symbols_.variables(subscript) & ~symbols_.opaque_variables(subscript);
        }
    }

    constexpr void infer_view(const expression& e, expression_facts& own) {
        own.free &= ~bit(end_variable);
        require_closed(own.free, diagnostic_kind::mixed_notations);
        const array_shape& base = facts[e.operands[0]].shape;
        own.mappings = list<axis_mapping>(base.size());
        for (int n = 1; n < e.operands.size && !context_.failed(); ++n) {
            const expression& selector = code_[e.operands[n]];
            const int from = static_cast<int>(selector.payload);
            const axis_shape axis = from == none ? full_axis({1}, {}) : base[from];
            affine given[3];
            for (int k = 0; k < selector.operands.size; ++k) given[k] = with_end(affine_of(selector.operands[k]), axis);
            axis_mapping mapping{{}, {1}, own.shape.size()};
            const auto kind = static_cast<selection>(selector.code);
            const bool has_edge = code_[e.operands[0]].kind != expression_kind::extended;
            if (kind == selection::fixed) {
                if (has_edge) context_.require_inside({}, given[0], axis);
                mapping = {given[0]};
            } else if (kind == selection::slice) {
                own.shape.push(sliced_axis(context_, axis, given[0], given[1], given[2], has_edge));
                mapping.begin = given[0], mapping.step = given[2];
            } else if (kind == selection::counted) {
                context_.require(check{.failure = diagnostic_kind::bad_count,
                                       .value = given[0],
                                       .high = symbols_.add(axis.extent, {1}),
                                       .origins = {axis.origin},
                                       .extents = {axis.extent}});
                own.shape.push(full_axis(given[0], origin_of(symbols_, given[0])));
            } else if (kind == selection::stretch || (kind == selection::stretch_static && axis.extent.is(1))) {
                require_nonnegative(given[0]);
                own.shape.push(stretched_axis(context_, axis, given[0], mapping.step));
            } else {
                if (kind == selection::agreeing)
                    context_.unify(axis, full_axis(given[0], origin_of(symbols_, given[0])));
                if (kind == selection::checked)
                    context_.require(check{.failure = diagnostic_kind::bad_matrix,
                                           .value = given[0],
                                           .low = {-1},
                                           .high = {},
                                           .extents = {given[1], given[2]}});
                own.shape.push(axis);
            }
            if (from != none) own.mappings[from] = mapping;
        }
    }

    constexpr void require_nonnegative(affine extent) {
        context_.require(check{.failure = diagnostic_kind::negative_extent, .value = symbols_.min(extent, {})});
    }

    constexpr void infer_reshape(const expression& e, expression_facts& own) {
        require_closed(own.free, diagnostic_kind::mixed_notations);
        const array_shape& base = facts[e.operands[0]].shape;
        if (e.only_completes()) {
            for (const axis_shape& axis : base) own.shape.push(full_axis(axis.extent, axis.origin));
            return;
        }
        for (int n = 1; n < e.operands.size && !context_.failed(); ++n) {
            const affine extent = affine_of(e.operands[n]);
            require_nonnegative(extent);
            own.shape.push(full_axis(extent, origin_of(symbols_, extent)));
        }
        const affine before = size_of(symbols_, base);
        const affine after = size_of(symbols_, own.shape);
        context_.require(check{.failure = diagnostic_kind::sizes_differ,
                               .value = symbols_.subtract(before, after),
                               .origins = {base.empty() ? axis_origin{} : base[0].origin, {}},
                               .extents = {before, after}});
    }

    constexpr void infer_concat(const expression& e, expression_facts& own) {
        const array_shape& first = facts[e.operands[0]].shape;
        const array_shape& second = facts[e.operands[1]].shape;
        for (int axis = 0; axis < first.size(); ++axis) {
            if (axis != e.code) context_.unify(first[axis], second[axis]);
            own.shape.push(axis == e.code ? full_axis(symbols_.add(first[axis].extent, second[axis].extent), {})
                                          : full_axis(first[axis].extent, first[axis].origin));
        }
    }

    constexpr void infer_conv(const expression& e, expression_facts& own) {
        require_closed(own.free, diagnostic_kind::mixed_notations);
        list<conv_axis_options> options;
        for (int n = 4; n < e.operands.size && !context_.failed(); ++n) {
            const id_list& given = code_[e.operands[n]].operands;
            options.push({affine_of(given[0]), affine_of(given[1]), affine_of(given[2]), affine_of(given[3]),
                          given.size > 4 ? affine_of(given[4]) : affine{}});
        }
        if (context_.failed()) return;
        const auto shape_of = e.code == 0 ? convolved_shape : transposed_conv_shape;
        own.shape = shape_of(context_, facts[e.operands[0]].shape, facts[e.operands[1]].shape,
                             facts[e.operands[2]].shape, affine_of(e.operands[3]), options);
    }

    constexpr void infer_node_shape(const expression& e, expression_facts& own) {
        require_closed(own.free, diagnostic_kind::mixed_notations);
        for (int n = 0; n < e.operands.size && !context_.failed(); ++n) {
            const affine extent = affine_of(e.operands[n]);
            require_nonnegative(extent);
            own.shape.push(full_axis(extent, origin_of(symbols_, extent)));
        }
    }

    /// It runs over a range of its own, and is read at the index of the same name outside it.
    constexpr void infer_scan(const expression& e, expression_facts& own) {
        const int variable = context_.variable_for(code_[e.operands[1]].code);
        const expression_facts& operation = facts[e.operands[2]];
        if (has(facts[e.operands[0]].free, accumulator_variable) || operation.running != none)
            return context_.fail(diagnostic_kind::accumulator_in_reduction);
        own.free &= ~bit(accumulator_variable);
        ++visits_;
        for (const int operand : e.operands) collect(operand, own.outer, visits_);
        index_constraints inner = own.outer;
        list<int> variables;
        variables.push(variable);
        own.ranges = solve(inner, variables, own.guarded);
        own.guarded &= ~bit(variable), own.tested &= ~bit(variable);
        own.strays = own.is_irregular;
        own.reads_array = true;
    }

    constexpr void infer_binder(const expression& e, expression_facts& own) {
        const bool is_fold = e.is_fold();
        const int indices_end = e.operands.size - (is_fold ? 1 : 0);
        list<int> variables;
        bit_set bound_here = 0;
        for (int n = 1; n < indices_end; ++n) {
            variables.push(context_.variable_for(code_[e.operands[n]].code));
            if (has(bound_here, variables.back()))
                return context_.fail(diagnostic_kind::repeated_index, variables.back());
            bound_here |= bit(variables.back());
        }
        if (variables.empty()) require_closed(own.free, diagnostic_kind::reduction_without_index);
        ++visits_;
        for (int n = 0; n < indices_end; ++n) collect(e.operands[n], own.outer, visits_);
        own.ranges = solve(own.outer, variables, own.guarded);

        const bit_set hidden = bound_here | (is_fold ? bit(accumulator_variable) : 0);
        own.free &= ~hidden, own.tested &= ~hidden, own.shifted &= ~hidden, own.guarded &= ~hidden;
        own.strays = own.is_irregular;
        own.reads_array = true;
        if (is_fold) {
            if (has(facts[e.operands[0]].free, accumulator_variable) && own.running == none)
                context_.fail(diagnostic_kind::accumulator_in_reduction);
            const int folded_index = own.running == none ? none : code_[own.running].code;
            if (folded_index != none && folded_index != e.operands[1])
                context_.fail(diagnostic_kind::accumulator_in_reduction);
            own.running = none;
            own.free |= facts[e.operands[indices_end]].free;
            collect(e.operands[indices_end], own.outer, ++visits_);
        }
        if (has(own.free, accumulator_variable)) context_.fail(diagnostic_kind::accumulator_in_reduction);
        if (e.kind == expression_kind::map) infer_map(own);
    }

    constexpr void infer_map(expression_facts& own) {
        require_closed(own.free, diagnostic_kind::free_index);
        for (const index_range& range : own.ranges) {
            if (!range.step.is(1) || dependencies(symbols_, range) != 0)
                return context_.fail(diagnostic_kind::irregular_range, range.variable);
            if (range.set_outright) {
                require_nonnegative(range.begin);
                const affine high = symbols_.max({}, range.end);
                const bool inherits = range.narrowed_by.origin.array != none;
                own.shape.push({inherits ? symbols_.max(high, range.narrowed_by.extent) : high, range.begin, high,
                                range.narrowed_by.origin});
            } else {
                const affine extent = context_.canonical(range.narrowed_by.extent);
                own.shape.push({extent, range.begin, symbols_.min(range.end, extent), range.narrowed_by.origin,
                                range.narrowed_by.is_thinned});
            }
        }
    }
};

} // namespace memlet::detail
