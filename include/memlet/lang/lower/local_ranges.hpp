#pragma once

// Where an index of a local runs, once that local needs an array. Its first value may not say, as that of a counter
// does not; then the statements around it do.

#include <memlet/lang/program.hpp>

#include <initializer_list>

namespace memlet::detail {

/// Adds the parts of an expression in which the index `name` is free, in an order that all compilers share.
constexpr void add_parts_with(const program& code, int id, int name, list<int>& parts) {
    if (id == none || !has(code[id].free, name) || parts.contains(id)) return;
    parts.push(id);
    for (const int operand : code[id].operands) add_parts_with(code, operand, name, parts);
}

/// Whether a subscript only shifts or mirrors the index `name`.
constexpr bool has_unit_stride(const program& code, int id, int name) {
    const expression& e = code[id];
    if (!has(e.free, name) || e.is_index()) return true;
    const bool shifts = e.code == ops::code<ops::add> || e.code == ops::code<ops::subtract> ||
                        e.code == ops::code<ops::negate> || e.code == ops::code<ops::cast>;
    return e.kind == expression_kind::apply && shifts && has_unit_stride(code, e.operands[0], name) &&
           has_unit_stride(code, e.operands[e.operands.size - 1], name);
}

/// Whether an access among `parts` bounds the index `name` without help from the `others`. A strided one need not be
/// read to its end, so it does not count.
constexpr bool is_bounded_by(const program& code, const list<int>& parts, int name, bit_set others) {
    for (const int id : parts) {
        for (int n = 1; n < code[id].operands.size && code[id].kind == expression_kind::element; ++n) {
            const int subscript = code[id].operands[n];
            if ((code[subscript].free & (others | bit(name))) == bit(name) && has_unit_stride(code, subscript, name))
                return true;
        }
    }
    return false;
}

/// Whether what `id` stands for, or for an array its extents, can be used just before a statement.
constexpr bool is_known_before(const program& code, int id, int position) {
    const expression& e = code[id];
    if (e.kind != expression_kind::array)
        return e.born <= position && code.holds(code.statements[e.born].scope, position);
    for (int n = 0; n < position; ++n)
        if (const statement& s = code.statements[n]; s.kind == statement_kind::define && code[s.target].code == e.code)
            return code.holds(s.scope, position);
    return code.arrays[e.code].traits.where == storage::argument;
}

/// The first part that gives the index `name` a range, and can be used before a statement; or `none`.
constexpr int range_among(const program& code, const list<int>& parts, int name, int position) {
    for (const int id : parts)
        if (code[id].kind == expression_kind::ranged_index && code[id].code == name &&
            (position == none || is_known_before(code, id, position)))
            return id;
    return none;
}

/// The parts with the index `name` of all statements that have to do with a local, if only through other locals.
constexpr list<int> parts_around(const program& code, int local, int name) {
    list<bool> is_related(code.arrays.size());
    is_related[local] = true;
    list<bool> is_taken(code.statements.size());
    list<int> found;
    for (int n = 0; n < code.statements.size(); ++n) {
        const statement& s = code.statements[n];
        if (is_taken[n] || !s.has_target()) continue;
        list<int> parts;
        for (int scope = s.scope; scope != none; scope = code.statements[scope].scope)
            add_parts_with(code, code.statements[scope].value, name, parts);
        add_parts_with(code, s.target, name, parts), add_parts_with(code, s.value, name, parts);
        parts.push(s.target);
        list<int> locals;
        for (const int id : parts)
            if (code[id].kind == expression_kind::array && code.arrays[code[id].code].is_indexed)
                locals.push(code[id].code), is_taken[n] = is_taken[n] || is_related[code[id].code];
        if (!is_taken[n]) continue;
        for (const int id : parts) found.push(id);
        for (const int other : locals) {
            if (!is_related[other]) n = -1; // earlier statements may have to do with that one
            is_related[other] = true;
        }
    }
    return found;
}

/// The names of some indices as the first access that has them all orders them, so that maps run along the rows of
/// both arrays; or else as the program meets them.
constexpr list<int> in_order_of_axes(const program& code, bit_set indices) {
    list<int> names;
    list<bool> is_met;
    const auto meet = [&](const auto& self, int id, bool counts) -> void {
        if (id == none || is_met[id] || (code[id].free & indices) == 0 || names.size() == count_of(indices)) return;
        const expression& e = code[id];
        counts = counts || (e.kind == expression_kind::element && (e.free & indices) == indices);
        is_met[id] = !e.is_index();
        if (counts && e.is_index() && has(indices, e.code)) names.push_unique(e.code);
        for (const int operand : e.operands) self(self, operand, counts);
    };
    for (const bool anywhere : {false, true}) {
        is_met = list<bool>(code.expressions.size());
        for (const statement& s : code.statements) meet(meet, s.target, anywhere), meet(meet, s.value, anywhere);
    }
    // One that only the operation of ml::combine has.
    for (; indices != 0; indices &= indices - 1) names.push_unique(lowest(indices));
    return names;
}

/// An axis of an array-valued expression.
struct array_axis {
    int array = none;
    int axis = 0;
};

/// The first that is subscripted by the bare index `name` among `parts`, and is known before a statement.
constexpr array_axis bare_axis_among(const program& code, const list<int>& parts, int name, int position) {
    for (const int id : parts) {
        const expression& e = code[id];
        for (int n = 1; n < e.operands.size && e.kind == expression_kind::element; ++n)
            if (code[e.operands[n]].kind == expression_kind::index && code[e.operands[n]].code == name &&
                is_known_before(code, e.operands[0], position))
                return {e.operands[0], n - 1};
    }
    return {};
}

} // namespace memlet::detail
