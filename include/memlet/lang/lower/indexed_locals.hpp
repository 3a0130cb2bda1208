#pragma once

// Locals with free indices leave the program before it is lowered. Such a local is a name for its latest value, until
// a loop or branch assigns to it; that needs an array.
//
//     auto v = let(x(i));
//     v += w(i);                                auto t = let(map(i, x(i) + w(i)));
//     loop(0, n, [&](auto) { v *= v; });        loop(0, n, [&](auto) { t(i) *= t(i); });
//     y(i) = v;                                 y(i) = t(i);
//
// Tracing cannot do this, since it reads a local in a loop before it sees the loop assign to it.

#include <memlet/lang/lower/local_ranges.hpp>
#include <memlet/lang/program.hpp>
#include <memlet/lang/whole_arrays.hpp>

#include <utility>

namespace memlet::detail {

class local_resolver {
public:
    /// The same arrays first, and statements that are recorded anew, so that versions and times follow.
    program resolved;

    constexpr explicit local_resolver(const program& code)
        : code_(code), locals_(code.arrays.size()), successors_(code.expressions.size()),
          masked_(code.expressions.size()) {
        resolved.arrays = code.arrays, resolved.names = code.names, resolved.tables = code.tables;
        resolved.stand_ins = code.stand_ins, resolved.asked = code.asked;
        resolved.derivatives = code.derivatives, resolved.differentiate = code.differentiate;
        for (declaration& entry : resolved.arrays) entry.assigned = 0, entry.scope = none;
        list<list<int>> leaves(code.statements.size() + 1);
        for (int id = 0; id < successors_.size(); ++id) {
            successors_[id] = none;
            if (code[id].kind == expression_kind::array || code[id].kind == expression_kind::table)
                leaves[code[id].born].push(id);
        }
        for (int n = 0; n < leaves.size(); ++n) {
            for (const int id : leaves[n]) successors_[id] = as_it_is_now(id);
            if (n < code.statements.size()) replay(n);
        }
        for (const named_value& entry : code.named) resolved.named.push({entry.name, successor(entry.expression)});
    }

private:
    struct local {
        int line = 0;
        int value = none; // unless it is in an array
        int array = none;
        id_list subscripts{};
        bit_set masked = 0; // the indices along which it holds only the elements that a condition has chosen
    };

    constexpr int value_of(int id) {
        const local& own = locals_[id];
        if (own.array != none) return resolved.element(resolved.read(own.array), own.subscripts);
        return own.value != none ? own.value : resolved.read(id);
    }

    constexpr int as_it_is_now(int leaf) {
        const expression& e = code_[leaf];
        if (e.kind == expression_kind::table) return resolved.table(code_.tables[e.code]);
        masked_[leaf] = locals_[e.code].masked;
        return value_of(e.code);
    }

    constexpr int successor(int id) {
        if (successors_[id] != none) return successors_[id];
        expression e = code_[id];
        e.born = 0;
        for (int& operand : e.operands) {
            const int old = std::exchange(operand, successor(operand));
            masked_[id] |= masked_[old];
        }
        const bool binds =
            e.kind == expression_kind::reduce || e.kind == expression_kind::map || e.kind == expression_kind::scan;
        for (int n = 1; n < e.operands.size && binds; ++n)
            if (const expression& index = resolved[e.operands[n]]; index.is_index() && has(masked_[id], index.code))
                resolved.fail_at_next_statement(diagnostic_kind::local_of_chosen);
        if (e.kind == expression_kind::accumulator && e.code != none) e.code = successor(e.code);
        successors_[id] = resolved.add(e);
        if (code_.line_of(id) != 0) resolved.note_line(successors_[id], code_.line_of(id));
        return successors_[id];
    }

    /// The local with free indices that a statement defines or assigns to, or `none`.
    constexpr int local_in(const statement& s) const {
        const int id = s.has_target() ? code_.array_of(s.target) : none;
        return id != none && code_.arrays[id].is_indexed ? id : none;
    }

    constexpr void replay(int position) {
        const statement& s = code_.statements[position];
        if (const int id = local_in(s); id != none) return assign_to_local(id, position);
        for (int n = position + 1; n < s.end; ++n)
            if (const int id = local_in(code_.statements[n]); id != none && code_.arrays[id].scope == s.scope)
                keep_in_array(id, position, s.end);
        const int value = s.value == none ? none : successor(s.value);
        switch (s.kind) {
        case statement_kind::define: return static_cast<void>(resolved.define(code_[s.target].code, value, s.line));
        case statement_kind::assign: return assign(successor(s.target), value, s);
        case statement_kind::push: {
            const int elements = successor(s.operands[0]);
            return resolved.push(elements, successor(s.target), value, s.line);
        }
        case statement_kind::call: return resolved.call(value, s.line);
        case statement_kind::loop: {
            const id_list bounds{{successor(s.operands[0]), successor(s.operands[1]), successor(s.operands[2])}, 3};
            successors_[s.counter] = resolved.open_loop(bounds[0], bounds[1], bounds[2], s.line);
            return;
        }
        case statement_kind::branch: {
            const bool asks_for_any = s.scope != none && code_.statements[s.scope].is_per_element &&
                                      code_[s.value].kind == expression_kind::array;
            return resolved.open_branch(
                asks_for_any ? resolved.reduce(reduction::any, value, locals_[code_[s.value].code].subscripts) : value,
                s.line);
        }
        case statement_kind::repeat: return resolved.open_repeat(s.line, s.is_per_element);
        default: return resolved.close_scope();
        }
    }

    constexpr void assign(int target, int value, const statement& s) {
        if (s.operands.size == 0) return resolved.assign(target, value, s.operation, s.line);
        resolved.combine(target, value, successor(s.operands[0]), s.line);
    }

    constexpr void assign_to_local(int id, int position) {
        const statement& s = code_.statements[position];
        if (code_[s.target].kind != expression_kind::array)
            return resolved.fail(diagnostic_kind::mixed_notations, s.line);
        int value = successor(s.value);
        if (s.kind == statement_kind::define) locals_[id].line = s.line;
        const bool is_own_scope = s.scope == code_.arrays[id].scope;
        if (is_own_scope) locals_[id].masked |= masked_[s.value];
        if (is_own_scope && s.operands.size > 0) keep_in_array(id, position, position + 1);
        if (!is_own_scope || s.operands.size > 0) return assign(value_of(id), value, s);
        if (s.operation != none) value = resolved.apply(s.operation, id_list{{value_of(id), value}, 2});
        locals_[id].value = resolved.as_stored(value, code_.arrays[id].traits.type);
        locals_[id].array = none;
        resolved.note_line(locals_[id].value, s.line);
    }

    /// The indices that a local has, or gains in the statements from `begin` up to `end`.
    constexpr bit_set indices_of(int id, int begin, int end) {
        bit_set free = resolved[value_of(id)].free | resolved.free_in_guards();
        for (int n = begin; n < end; ++n) {
            const statement& s = code_.statements[n];
            if (local_in(s) != id) continue;
            free |= code_[s.value].free | (s.operands.size > 0 ? code_[s.operands[0]].free : 0);
            for (int scope = s.scope; scope >= begin; scope = code_.statements[scope].scope)
                if (code_.statements[scope].kind == statement_kind::branch)
                    free |= code_[code_.statements[scope].value].free;
        }
        return free;
    }

    /// Gives a local an array for the statements from `begin` up to `end`, unless it has one that serves.
    constexpr void keep_in_array(int id, int begin, int end) {
        local& own = locals_[id];
        const int first = value_of(id);
        const bit_set indices = indices_of(id, begin, end);
        if (own.array != none && indices == resolved[first].free) return;
        if (count_of(indices) > max_rank) return resolved.fail(diagnostic_kind::too_many_axes, own.line);
        id_list binders;
        own.subscripts = {};
        for (const int name : in_order_of_axes(code_, indices)) add_axis(id, first, name, indices, begin, binders);
        const int whole = resolved.map(first, binders);
        // What a condition does not choose must not be computed.
        const bool is_masked = resolved.is_masked();
        const int zero = resolved.cast(resolved.integer(0), resolved[first].value.type);
        own.array =
            resolved.define(storage::transient, is_masked ? filled_like(resolved, whole, zero) : whole, own.line);
        if (binders.size > 0) resolved.statements.back().operands.push(resolved.extent(whole, 0));
        if (is_masked) resolved.assign(value_of(id), first, none, own.line);
        own.masked |= resolved.free_in_guards();
    }

    /// `first` is the value that the array starts with, before the statement at `position`.
    constexpr void add_axis(int id, int first, int name, bit_set indices, int position, id_list& binders) {
        list<int> parts;
        add_parts_with(resolved, first, name, parts);
        const int bare = resolved.add({.kind = expression_kind::index, .code = name});
        int range = range_among(resolved, parts, name, none);
        int binder = bare;
        if (range == none && !is_bounded_by(resolved, parts, name, indices)) {
            parts = parts_around(code_, id, name);
            if (const array_axis like = bare_axis_among(code_, parts, name, position); like.array != none) {
                const expression& source = code_[like.array];
                const int array =
                    source.kind == expression_kind::array ? resolved.read(source.code) : successor(like.array);
                const id_list ends{{resolved.integer(0), resolved.extent(array, like.axis), resolved.integer(1)}, 3};
                binder = resolved.ranged(bare, ends[0], ends[1], ends[2]);
            } else if (const int given = range_among(code_, parts, name, position); given != none) {
                range = successor(given);
            }
        }
        binders.push(range != none ? range : binder);
        locals_[id].subscripts.push(range != none ? range : bare);
    }

    const program& code_;
    list<local> locals_; // for each array
    list<int> successors_;
    list<bit_set> masked_; // for each expression, as for the locals in it
};

} // namespace memlet::detail
