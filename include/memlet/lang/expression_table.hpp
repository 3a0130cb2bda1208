#pragma once

// The expressions of a traced program, each kept once, and the ways to make one of others.

#include <memlet/graph/diagnostic.hpp>
#include <memlet/graph/graph.hpp>
#include <memlet/lang/syntax.hpp>
#include <memlet/ops/registry.hpp>
#include <memlet/support/containers.hpp>

#include <bit>
#include <concepts>
#include <cstdint>

namespace memlet::detail {

class expression_table {
public:
    static constexpr int max_names = 36;

    interned<expression> expressions;
    list<index_name> names;
    int call_depth = 0;       // of the inlined kernel at hand
    int borrowed_line = none; // while a function of the library is traced, the line of its call stands for all its own

    constexpr int shown_line(int line) const { return borrowed_line == none ? line : borrowed_line; }

    constexpr const expression& operator[](int id) const { return expressions[id]; }

    constexpr int add(expression entry) {
        if (entry.kind != expression_kind::array) entry.free = entry.is_index() ? bit(entry.code % 64) : 0;
        for (int n = 0; n < entry.operands.size; ++n) {
            const expression& operand = expressions[entry.operands.items[n]];
            entry.free |= operand.free;
            if (operand.born > entry.born) entry.born = operand.born;
        }
        if (entry.kind == expression_kind::reduce || entry.kind == expression_kind::map) hide_bound_indices(entry);
        return expressions.intern(entry);
    }

    /// The first of the lines on which an expression was written; 0 if none is known.
    constexpr int line_of(int id) const { return id < lines_.size() ? lines_[id] : 0; }

    /// A view is no more than the array that it shows.
    constexpr void note_line(int id, int line) {
        while (expressions[id].kind == expression_kind::view) id = expressions[id].operands[0];
        if (expressions[id].kind <= expression_kind::array || expressions[id].kind == expression_kind::element) return;
        while (lines_.size() <= id) lines_.push(0);
        if (borrowed_line != none) line = lines_[id] == 0 ? borrowed_line : lines_[id];
        if (lines_[id] == 0 || line < lines_[id]) lines_[id] = line;
    }

    /// `given` is its C++ type. One of uint64 comes as its bits.
    constexpr int integer(std::int64_t value, dtype given = dtype::int32) { return constant(given, value); }
    constexpr int boolean(bool value) { return constant(dtype::boolean, value ? 1 : 0); }
    constexpr int real(double value) { return constant(dtype::float64, std::bit_cast<std::int64_t>(value)); }

    constexpr int index(index_name name) {
        name.call = call_depth;
        int id = 0;
        while (id < names.size() && names[id] != name) ++id;
        if (id == names.size()) names.push(name);
        return add({.kind = expression_kind::index, .code = id});
    }

    /// A name that is spelled like another, but that no expression has yet.
    constexpr int private_name(int like) {
        index_name name = names[like];
        name.call = -names.size();
        return names.push(name);
    }

    /// An index for spelling out whole-array operations, which no user's index can collide with.
    constexpr int hidden_index(int number) { return add({.kind = expression_kind::index, .code = max_names + number}); }

    constexpr int ranged(int index, int begin, int end, int step) {
        return add(
            {.kind = expression_kind::ranged_index, .code = (*this)[index].code, .operands = {{begin, end, step}, 3}});
    }

    constexpr int axis_end() { return add({.kind = expression_kind::axis_end}); }
    constexpr int accumulator(dtype type, int index = none, int term = none, int serial = 0) {
        const std::int64_t fold = term + (std::int64_t{serial} << 32);
        return add({.kind = expression_kind::accumulator, .value = {type, false}, .code = index, .payload = fold});
    }
    constexpr int parameter(dtype type, int which) {
        return add({.kind = expression_kind::parameter, .value = {type, false}, .code = which});
    }

    constexpr int extent(int of, int axis) {
        return add({.kind = expression_kind::extent, .code = axis, .operands = {{of}, 1}});
    }

    /// How many elements of an axis are defined.
    constexpr int period(int of, int axis) {
        return add({.kind = expression_kind::extent, .code = axis, .payload = 1, .operands = {{of}, 1}});
    }

    /// Of an extent, rounded up.
    constexpr int log2_of_extent(int of, int axis) {
        return add({.kind = expression_kind::extent, .code = axis, .payload = 2, .operands = {{of}, 1}});
    }

    constexpr int apply(int code, const id_list& operands) {
        ops::typed types[3];
        int rank = 0;
        for (int n = 0; n < operands.size; ++n) {
            const expression& operand = expressions[operands[n]];
            types[n] = operand.value;
            rank = operand.rank > rank ? operand.rank : rank;
        }
        return add(
            {expression_kind::apply, ops::signature_of(ops::about(code), types).result, rank, code, 0, operands});
    }

    template <class Op, std::same_as<int>... Ids> constexpr int apply(Ids... operands) {
        return apply(ops::code<Op>, id_list{{operands...}, sizeof...(Ids)});
    }

    constexpr int cast(int operand, dtype type) {
        return add(
            {expression_kind::apply, {type, false}, (*this)[operand].rank, ops::code<ops::cast>, 0, {{operand}, 1}});
    }

    /// Likewise, to a type that may be weak.
    constexpr int retyped(int operand, ops::typed type) {
        if ((*this)[operand].value == type) return operand;
        return add({expression_kind::apply, type, (*this)[operand].rank, ops::code<ops::cast>, 0, {{operand}, 1}});
    }

    /// What a place of this type would hold once `value` is assigned to it.
    constexpr int as_stored(int value, dtype type) {
        const expression& given = (*this)[value];
        if (given.value == ops::typed{type, false}) return value;
        return add({expression_kind::apply,
                    {type, false},
                    given.rank,
                    ops::code<ops::cast>,
                    expression::as_stored,
                    {{value}, 1}});
    }

    /// The same value for each value of an index, which is then free in it.
    constexpr int spread(int value, int index) {
        const ops::typed type{(*this)[value].value.type, false};
        return add({expression_kind::apply, type, 0, ops::code<ops::cast>, 0, {{value, index}, 2}});
    }

    constexpr int element(int of, const id_list& subscripts) {
        if (subscripts.size == 0) return of;
        return add({expression_kind::element, (*this)[of].value, 0, 0, 0, joined(of, subscripts)});
    }

    constexpr int selector(selection kind, int axis, const id_list& operands = {}) {
        return add(
            {.kind = expression_kind::selector, .code = static_cast<int>(kind), .payload = axis, .operands = operands});
    }

    constexpr int view(int of, const id_list& selectors) {
        int rank = 0;
        for (const int id : selectors) rank += (*this)[id].code == static_cast<int>(selection::fixed) ? 0 : 1;
        return add({expression_kind::view, (*this)[of].value, rank, 0, 0, joined(of, selectors)});
    }

    constexpr int reduce(reduction kind, int body, const id_list& indices) {
        const ops::typed result{reduced_type(kind, (*this)[body].value.type), false};
        return add({expression_kind::reduce, result, 0, static_cast<int>(kind), 0, joined(body, indices)});
    }

    /// The term of the fold with the number `serial`, marked by a conversion that changes nothing.
    constexpr int fold_term(int term, int serial) {
        return add({expression_kind::apply, (*this)[term].value, 0, ops::code<ops::cast>, serial + 1, {{term}, 1}});
    }

    /// `body` gives the next running value from the `accumulator`; both have the type `type`.
    constexpr int fold(dtype type, int body, id_list indices, int identity) {
        indices.push(identity);
        return add(
            {expression_kind::reduce, {type, false}, 0, static_cast<int>(reduction::fold), 0, joined(body, indices)});
    }

    constexpr int map(int body, const id_list& indices) {
        if (indices.size == 0) return body;
        return add({expression_kind::map, (*this)[body].value, indices.size, 0, 0, joined(body, indices)});
    }

    constexpr int scan(dtype type, int term, int index, int operation) {
        return add({expression_kind::scan, {type, false}, 0, 0, 0, {{term, index, operation}, 3}});
    }

    constexpr int extended(boundary kind, const id_list& operands) {
        const expression& base = (*this)[operands[0]];
        const ops::typed value = operands.size == 1 ? base.value : padded_type(base.value, (*this)[operands[1]].value);
        return add({expression_kind::extended, value, base.rank, static_cast<int>(kind), 0, operands});
    }

    constexpr int reshape(int of, const id_list& extents) {
        return add({expression_kind::reshape, (*this)[of].value, extents.size, 0, 0, joined(of, extents)});
    }

    /// An array with 0 wherever it was not defined, as beyond the interior of a stencil.
    constexpr int completed(int of) {
        if ((*this)[of].rank == 0) return of;
        return add({expression_kind::reshape, (*this)[of].value, (*this)[of].rank, 1, 0, {{of}, 1}});
    }

    constexpr int concat(dtype type, int axis, int first, int second) {
        return add({expression_kind::concat, {type, false}, (*this)[first].rank, axis, 0, {{first, second}, 2}});
    }

    constexpr int conv(dtype type, const id_list& operands, bool is_transposed = false) {
        return add({expression_kind::conv, {type, false}, (*this)[operands[0]].rank, int{is_transposed}, 0, operands});
    }

    constexpr int conv_axis(const id_list& options) {
        return add({.kind = expression_kind::conv_axis, .operands = options});
    }

    /// One result of a user's function, whose operands already have the types that it takes.
    constexpr int function_result(int extension, int which, dtype type, const id_list& operands) {
        int rank = 0;
        for (const int operand : operands) rank = (*this)[operand].rank > rank ? (*this)[operand].rank : rank;
        return add({expression_kind::apply, {type, false}, rank, ops::code_of_result(extension, which), 0, operands});
    }

    constexpr int node_shape(dtype type, const id_list& extents) {
        return add({expression_kind::node_shape, {type, false}, 0, 0, 0, extents});
    }

    /// One of its results. `operands` start with the shapes of all `results`.
    constexpr int user_node(int extension, int results, const id_list& operands, int which = 0) {
        const expression shape = (*this)[operands[which]];
        if (which == 0)
            return add({expression_kind::user_node, shape.value, shape.operands.size, extension, results, operands});
        const int call = user_node(extension, results, operands);
        return add({expression_kind::node_result, shape.value, shape.operands.size, which, 0, {{call}, 1}});
    }

    constexpr int wildcard(dtype type, int rank, int which) {
        return add({expression_kind::wildcard, {type, false}, rank, which, rank});
    }

    /// The `array` expression at the bottom of a place.
    constexpr int root_of(int place) const {
        while ((*this)[place].kind != expression_kind::array) place = (*this)[place].operands[0];
        return place;
    }
    constexpr int array_of(int place) const { return (*this)[root_of(place)].code; }

    constexpr bool varies_by_element(int id) const { return (*this)[id].free != 0 || (*this)[id].rank > 0; }

protected:
    static constexpr id_list joined(int first, const id_list& rest) {
        id_list all{{first}, 1};
        for (const int id : rest) all.push(id);
        return all;
    }

private:
    /// The identity of a fold stands outside it.
    constexpr void hide_bound_indices(expression& binder) const {
        const int end = binder.operands.size - (binder.is_fold() ? 1 : 0);
        for (int n = 1; n < end; ++n) binder.free &= ~bit(expressions[binder.operands[n]].code % 64);
        if (binder.is_fold()) binder.free |= expressions[binder.operands[end]].free;
    }

    constexpr int constant(dtype type, std::int64_t bits) {
        return add({.kind = expression_kind::constant, .value = ops::weak_number(type), .payload = bits});
    }

    list<int> lines_;
};

} // namespace memlet::detail
