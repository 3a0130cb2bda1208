#pragma once

// The first stage of lowering: what each statement runs over, and under which conditions.

#include <memlet/lang/lower/context.hpp>
#include <memlet/lang/lower/expression_inference.hpp>

namespace memlet::detail {

inline constexpr int max_loop_depth = 12;

struct statement_facts {
    array_shape shape;
    list<index_range> ranges;
    list<int> guards;             // the conditions of the element-wise branches around it
    bool is_element_wise = false; // of a branch: it is no scope, but guards the statements in it
    bool is_irregular = false;    // it must not even be computed where a guard fails
    affine count;                 // of a loop or branch
};

/// Calls `visitor` with each expression that a statement computes.
template <class Visitor>
constexpr void for_each_root(const program& code, const statement& s, const statement_facts& facts,
                             const Visitor& visitor) {
    const auto visit_subscripts = [&](int place) {
        for (; code[place].kind != expression_kind::array; place = code[place].operands[0])
            for (int n = 1; n < code[place].operands.size; ++n) visitor(code[place].operands[n]);
    };
    for (const int guard : facts.guards) visitor(guard);
    if (s.target != none) visit_subscripts(s.target);
    if (s.value != none && !facts.is_element_wise) visitor(s.value);
    for (const int operand : s.operands) s.kind == statement_kind::push ? visit_subscripts(operand) : visitor(operand);
}

class inference : public expression_inference {
public:
    list<statement_facts> statements;

    constexpr explicit inference(lowering_context& context)
        : expression_inference(context), statements(context.code.statements.size()) {
        for (int id = 0; id < code_.arrays.size(); ++id) {
            array traits = code_.arrays[id].traits;
            for (const extent_guess& guess : code_.asked.likely)
                if (guess.array == id) traits.extents[guess.axis] = {guess.extent};
            context.result.arrays.push(traits);
            for (int axis = 0; axis < traits.rank() && traits.where == storage::argument; ++axis) {
                const int owner = axis < code_.arrays[id].shared_axes ? traits.first_sibling : id;
                const affine extent = !traits.extents[axis].is(none) ? traits.extents[axis]
                                      : owner == id                  ? symbols_.extent(id, axis)
                                                                     : array_shapes_[owner][axis].extent;
                array_shapes_[id].push(full_axis(extent, {id, axis}));
            }
        }
        for (int n = 0; n < code_.statements.size() && !context.failed(); ++n) {
            infer_statement(n);
            take_late_checks(none - 1 - n);
            if (symbols_.checked.overflowed) context.fail(diagnostic_kind::size_overflow);
        }
        for (int id = 0; id < code_.arrays.size() && !context.failed(); ++id)
            for (int axis = 0; axis < array_shapes_[id].size(); ++axis)
                context.result.arrays[id].extents[axis] = context.canonical(array_shapes_[id][axis].extent);
    }

private:
    constexpr void infer_statement(int position) {
        const statement& s = code_.statements[position];
        statement_facts& own = statements[position];
        context_.line = s.line;
        for (const replaced_value& old : code_.replaced)
            if (old.statement == position) infer(old.expression);
        if (s.target != none && s.kind != statement_kind::define) infer(s.target);
        if (s.value != none) infer(s.value);
        for (const int operand : s.operands) infer(operand);
        if (context_.failed()) return;
        context_.time = position;
        switch (s.kind) {
        case statement_kind::define: return infer_definition(s, own);
        case statement_kind::assign:
        case statement_kind::push:
            own.guards = guards_;
            return s.kind == statement_kind::push ? infer_push(s, own) : infer_assignment(s, own);
        case statement_kind::call:
            if (!guards_.empty()) context_.fail(diagnostic_kind::callable_per_element);
            if (!code_.asked.target.runs_host_code) context_.fail(diagnostic_kind::callable_on_device);
            return require_closed(facts[s.value].free, diagnostic_kind::free_index);
        case statement_kind::loop: return open_loop(position, s, own);
        case statement_kind::branch: return open_branch(position, s, own);
        case statement_kind::repeat: return static_cast<void>(context_.scopes.push({position, {}, none, true}));
        default: return statements[s.scope].is_element_wise ? guards_.pop() : context_.scopes.pop();
        }
    }

    constexpr void open_loop(int position, const statement& s, statement_facts& own) {
        for (const int operand : s.operands) require_closed(facts[operand].free, diagnostic_kind::free_index);
        const int slot = context_.free_counter();
        if (slot == max_loop_depth) context_.fail(diagnostic_kind::too_deep);
        if (context_.failed()) return;
        const affine begin = affine_of(s.operands[0]);
        const affine end = affine_of(s.operands[1]);
        const affine step = affine_of(s.operands[2]);
        context_.require_nonzero_step(step);
        own.count = symbols_.max({}, iteration_count(symbols_, begin, end, step));
        facts[s.counter].expr = symbols_.add(begin, symbols_.multiply(step, symbols_.counter(slot, own.count)));
        context_.scopes.push({position, own.count, slot, (symbols_.context(own.count) & reads_data) != 0});
    }

    constexpr void open_branch(int position, const statement& s, statement_facts& own) {
        own.is_element_wise = facts[s.value].free != 0 || code_[s.value].rank > 0;
        if (!own.is_element_wise) {
            own.count = truth_of(s.value);
            context_.scopes.push({position, own.count, none, (symbols_.context(own.count) & reads_data) != 0});
            return;
        }
        const bool ends_repeat = s.scope != none && code_.statements[s.scope].kind == statement_kind::repeat &&
                                 code_.statements[s.scope].end == s.end + 1;
        if (ends_repeat) context_.fail(diagnostic_kind::not_a_single_truth);
        guards_.push(s.value);
    }

    constexpr void infer_definition(const statement& s, statement_facts& own) {
        require_closed(facts[s.value].free, diagnostic_kind::free_index);
        own.shape = facts[s.value].shape;
        const int id = code_[s.target].code;
        for (const axis_shape& axis : own.shape) {
            array_shapes_[id].push(full_axis(axis.extent, axis.origin));
            if (code_.arrays[id].traits.where == storage::result && symbols_.context(axis.extent) != 0)
                context_.fail(diagnostic_kind::extent_from_data);
        }
        if (s.operands.size > 0) array_shapes_[id] = facts[code_[s.operands[0]].operands[0]].shape;
    }

    /// The value and the guards of a statement on whole arrays all broadcast to its shape.
    constexpr void meet_shapes(const statement& s, statement_facts& own, bool is_target) {
        list<int> parts = own.guards;
        parts.push(s.value);
        for (const int part : parts) {
            require_closed(facts[part].free, diagnostic_kind::mixed_notations);
            if (code_[part].rank > own.shape.size()) return context_.fail(diagnostic_kind::mixed_notations);
            broadcast_into(context_, own.shape, facts[part].shape, is_target);
        }
    }

    constexpr void infer_assignment(const statement& s, statement_facts& own) {
        const int operation = s.operands.size == 0 ? s.value : s.operands[0];
        if (facts[operation].running != none) context_.fail(diagnostic_kind::accumulator_in_reduction);
        if (s.operands.size > 0 && reads(operation, code_.array_of(s.target), ++visits_))
            context_.fail(diagnostic_kind::operation_reads_target);
        bit_set free =
            facts[s.target].free | facts[s.value].free | (facts[operation].free & ~bit(accumulator_variable));
        if (code_[s.target].rank > 0) {
            require_closed(free, diagnostic_kind::mixed_notations);
            own.shape = facts[s.target].shape;
            return meet_shapes(s, own, true);
        }
        index_constraints constraints;
        if (code_[s.target].kind == expression_kind::element)
            collect_accesses(code_[s.target], facts[s.target], constraints, ++visits_, true);
        // An index that only bounds another on the left, as in y(j.in(0, i)), would repeat the write.
        bit_set subscripts = 0;
        for (const demand& entry : constraints.demands) subscripts |= entry.written ? entry.mentioned : 0;
        // Bounds from data are another matter: they may well keep the parts apart.
        for (const index_range& setting : constraints.settings)
            if (((symbols_.context(setting.begin) | symbols_.context(setting.end)) & reads_data) != 0)
                subscripts |= dependencies(symbols_, setting);
        collect(s.value, constraints, ++visits_);
        collect(operation, constraints, visits_);
        free |= collect_guards(s, own, constraints);
        const bool is_number = code_[s.target].kind == expression_kind::array &&
                               code_.arrays[code_[s.target].code].traits.where == storage::transient;
        require_closed(free & ~subscripts,
                       is_number ? diagnostic_kind::local_without_index : diagnostic_kind::index_on_right_only);
        list<int> variables;
        for (bit_set rest = subscripts; rest != 0; rest &= rest - 1) variables.push(lowest(rest));
        own.ranges = solve(constraints, variables, facts[s.value].guarded);
    }

    constexpr bool reads(int id, int array, int visit) {
        const expression& e = code_[id];
        if (facts[id].is_timeless || facts[id].visit == visit) return false;
        facts[id].visit = visit;
        bool found = e.kind == expression_kind::array && e.code == array;
        for (const int operand : e.operands) found = found || reads(operand, array, visit);
        return found;
    }

    /// Whether each index with a range of its own is only a bare subscript, of axes that surely hold that range.
    constexpr bool stays_in_bounds(const index_constraints& constraints) {
        for (const index_range& range : constraints.settings) {
            if (!range.step.is(1) || dependencies(symbols_, range) != 0) return false;
            for (const demand& entry : constraints.demands) {
                if (!has(entry.mentioned, range.variable)) continue;
                const affine margin = entry.upper ? symbols_.subtract(entry.axis.high, range.end)
                                                  : symbols_.subtract(range.begin, entry.axis.low);
                if (!entry.bare || !proves_nonnegative(symbols_, context_.canonical(margin), loop_counts{}))
                    return false;
            }
        }
        return true;
    }

    /// Returns their free indices.
    constexpr bit_set collect_guards(const statement& s, statement_facts& own, index_constraints& constraints) {
        bit_set free = 0;
        bool strays = own.is_irregular = s.kind == statement_kind::push;
        const auto note = [&](int id) {
            own.is_irregular = own.is_irregular || facts[id].is_irregular, strays = strays || facts[id].strays;
        };
        note(s.target), note(s.value);
        if (s.kind == statement_kind::assign && s.operands.size > 0) note(s.operands[0]);
        for (const int guard : own.guards) {
            if (code_[guard].rank > 0) context_.fail(diagnostic_kind::mixed_notations);
            collect(guard, constraints, ++visits_);
            free |= facts[guard].free;
            if (guard != own.guards[0]) note(guard);
        }
        if (own.is_irregular && !strays && !own.guards.empty()) own.is_irregular = !stays_in_bounds(constraints);
        for (const int guard : own.guards)
            if (own.is_irregular && !context_.failed()) truth_of(guard);
        return free;
    }

    constexpr void infer_push(const statement& s, statement_facts& own) {
        int rank = code_[s.value].rank;
        for (const int guard : own.guards) rank = code_[guard].rank > rank ? code_[guard].rank : rank;
        if (rank > 0) {
            require_closed(facts[s.target].free, diagnostic_kind::mixed_notations);
            for (int axis = 0; axis < rank; ++axis) own.shape.push(full_axis({1}, {}));
            return meet_shapes(s, own, false);
        }
        index_constraints constraints;
        bit_set free = collect_guards(s, own, constraints) | facts[s.target].free | facts[s.value].free;
        require_closed(free & bit(end_variable), diagnostic_kind::misplaced_end);
        collect(s.target, constraints, ++visits_);
        collect(s.value, constraints, visits_);
        // The index that is met first runs outermost.
        list<int> variables;
        const auto meet = [&](bit_set found) {
            for (found &= free; found != 0; found &= found - 1) variables.push_unique(lowest(found));
        };
        for (const demand& entry : constraints.demands) meet(entry.mentioned);
        meet(free);
        own.ranges = solve(constraints, variables, facts[s.value].guarded);
    }

    list<int> guards_;
};

} // namespace memlet::detail
