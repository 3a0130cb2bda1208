#pragma once

// A kernel as it was written: shared expressions, and the statements that assign them. Tracing fills one in, and
// `lower` turns it into a graph.

#include <memlet/graph/diagnostic.hpp>
#include <memlet/graph/graph.hpp>
#include <memlet/lang/syntax.hpp>
#include <memlet/ops/registry.hpp>
#include <memlet/support/containers.hpp>

#include <bit>
#include <cstdint>

namespace memlet::detail {

struct declaration {
    array traits; // with an extent of `none` where only the call knows it
    bool writable = true;
    int assigned = 0; // the time of the last assignment
    int scope = none; // of a local
    // Of a local that was made with free indices: the names of those that it has now.
    bool is_indexed = false;
    bit_set free = 0;
    // Of a scalar, as in ops::typed.
    dtype given = dtype::int32;
    bool is_signed = false;
};

struct constant_table {
    dtype type = dtype::int64;
    coordinates extents;
    list<std::int64_t> words; // as in graph::constants

    constexpr bool operator==(const constant_table&) const = default;
};

struct named_value {
    index_name name;
    int expression = none;

    constexpr bool operator==(const named_value&) const = default;
};

/// For an export: an argument that is read in the place of the constant with this name.
struct constant_stand_in {
    index_name name;
    int array = none;
};

/// What a rule has replaced. Its extents are still checked, from the statement that first used it on.
struct replaced_value {
    int statement = 0;
    int expression = none;
};

class program {
public:
    static constexpr int max_names = 36;

    interned<expression> expressions;
    list<declaration> arrays;
    list<statement> statements;
    list<index_name> names;
    list<constant_table> tables;
    list<named_value> named;
    list<constant_stand_in> stand_ins;
    list<replaced_value> replaced;
    schedule asked;
    diagnostic diagnosed;
    int folds = 0;      // begun so far
    int call_depth = 0; // of the inlined kernel at hand
    bool has_indexed_locals = false;

    constexpr const expression& operator[](int id) const { return expressions[id]; }

    constexpr void fail(diagnostic_kind kind, int line) {
        if (diagnosed.kind == diagnostic_kind::none) diagnosed = {kind, line, {}};
    }

    /// For a mistake in an expression, which has no line until a statement takes it.
    constexpr void fail_at_next_statement(diagnostic_kind kind) { pending_ = kind; }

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
        if (lines_[id] == 0 || line < lines_[id]) lines_[id] = line;
    }

    /// Recording more would only risk the compiler's limits before the mistake is reported.
    constexpr bool is_full() const { return statements.size() > max_statements; }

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
    constexpr int table(const constant_table& constants) {
        int id = 0;
        while (id < tables.size() && tables[id] != constants) ++id;
        if (id == tables.size()) tables.push(constants);
        return add({expression_kind::table,
                    {constants.type, false},
                    constants.extents.size,
                    id,
                    last_marker_,
                    {},
                    last_marker_});
    }
    constexpr int extent(int of, int axis) {
        return add({.kind = expression_kind::extent, .code = axis, .operands = {{of}, 1}});
    }

    /// How many elements of an axis are defined.
    constexpr int period(int of, int axis) {
        return add({.kind = expression_kind::extent, .code = axis, .payload = 1, .operands = {{of}, 1}});
    }

    /// What an array or scalar argument holds now. Tracing cannot look ahead to see what a loop assigns to, so every
    /// array counts as new where a scope opens or ends.
    constexpr int read(int id) {
        const declaration& entry = arrays[id];
        const array& traits = entry.traits;
        if (traits.by_value)
            return add({expression_kind::scalar, {traits.type, true, entry.given, entry.is_signed}, 0, id});
        if (entry.scope != none && statements[entry.scope].end != none)
            fail(diagnostic_kind::escaped_value, statements[entry.scope].line);
        const int time = entry.assigned > last_marker_ ? entry.assigned : last_marker_;
        return add({expression_kind::array, {traits.type, false}, traits.rank(), id, time, {}, time, entry.free});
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

    constexpr int conv(dtype type, const id_list& operands) {
        return add({expression_kind::conv, {type, false}, (*this)[operands[0]].rank, 0, 0, operands});
    }

    constexpr int conv_axis(const id_list& options) {
        return add({.kind = expression_kind::conv_axis, .operands = options});
    }

    /// Returns the value, or what stands in for it.
    constexpr int name_value(const index_name& name, int value) {
        for (const constant_stand_in& entry : stand_ins)
            if (entry.name == name) arrays[entry.array].given = (*this)[value].value.given, value = read(entry.array);
        named.push_unique({name, value});
        return value;
    }

    /// The place of a user's function or node among the extensions.
    constexpr int extension_named(const index_name& name, bool runs_on_device) {
        for (int id = 0; id < asked.extensions.size(); ++id)
            if (asked.extensions[id].after == none && asked.extensions[id].name == name) return id;
        return asked.extensions.push({name, runs_on_device});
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

    constexpr bool assigns(const statement& s, int array) const {
        return !s.is_marker() &&
               (array_of(s.target) == array || (s.kind == statement_kind::push && array_of(s.operands[0]) == array));
    }

    /// Whether the scope that a statement opens holds the statement `inner`.
    constexpr bool holds(int scope, int inner) const {
        return scope == none || (scope < inner && inner <= statements[scope].end);
    }

    /// The free indices of the conditions around the statement at hand, inside the scope `outer`.
    constexpr bit_set free_in_guards(int outer = none) const {
        bit_set free = 0;
        for (int scope = scope_; scope > outer; scope = statements[scope].scope)
            if (statements[scope].kind == statement_kind::branch) free |= (*this)[statements[scope].value].free;
        return free;
    }

    /// Whether a condition around the statement at hand chooses for each element.
    constexpr bool is_masked() const {
        for (int scope = scope_; scope != none; scope = statements[scope].scope)
            if (statements[scope].kind == statement_kind::branch && varies_by_element(statements[scope].value))
                return true;
        return false;
    }

    constexpr bool varies_by_element(int id) const { return (*this)[id].free != 0 || (*this)[id].rank > 0; }

    constexpr void assign(int target, int value, int operation, int line) {
        add_statement({statement_kind::assign, line, target, value, operation});
        note_assignment(target, line);
        if (has_indexed_locals) note_indices(target, value, operation != none);
    }

    /// `operation` gives what the target holds next from two `parameter`s.
    constexpr void combine(int target, int value, int operation, int line) {
        add_statement({statement_kind::assign, line, target, value, none, {{operation}, 1}});
        note_assignment(target, line);
        if (has_indexed_locals) note_indices(target, value, true), note_indices(target, operation, true);
    }

    constexpr void push(int elements, int size, int value, int line) {
        add_statement({statement_kind::push, line, size, value, none, {{elements}, 1}});
        note_assignment(elements, line);
        note_assignment(size, line);
    }

    /// Makes a local or a result that starts as a copy of `value`, and returns the array.
    constexpr int define(storage where, int value, int line) {
        declaration created;
        created.traits.where = where;
        created.traits.type = (*this)[value].value.type;
        created.traits.extents.size = (*this)[value].rank;
        created.traits.unit_axis = (*this)[value].rank - 1;
        created.free = where == storage::transient && (*this)[value].rank == 0 ? (*this)[value].free : 0;
        created.is_indexed = created.free != 0;
        has_indexed_locals = has_indexed_locals || created.is_indexed;
        return define(arrays.push(created), value, line);
    }

    /// Likewise for an array that is already declared.
    constexpr int define(int id, int value, int line) {
        arrays[id].assigned = statements.size() + 1;
        arrays[id].scope = scope_;
        add_statement({statement_kind::define, line, read(id), value});
        return id;
    }

    /// Takes back an even number of the last statements, which must be whole scopes.
    constexpr void forget_statements(int count) {
        if (count == 0) return;
        // Times must go on rising, so empty branches stand in for them.
        const int first = statements.size() - count;
        for (int n = first; n < statements.size(); ++n)
            statements[n] = {n % 2 == first % 2 ? statement_kind::branch : statement_kind::end};
        for (int n = first; n < statements.size(); n += 2) {
            statements[n].value = boolean(false), statements[n].scope = scope_, statements[n].end = n + 1;
            statements[n + 1].scope = n;
        }
        last_marker_ = statements.size();
    }

    /// Returns the loop's variable.
    constexpr int open_loop(int begin, int end, int step, int line) {
        open({.kind = statement_kind::loop, .line = line, .operands = {{begin, end, step}, 3}});
        return statements[scope_].counter =
                   add({.kind = expression_kind::counter, .code = scope_, .born = last_marker_});
    }
    constexpr void open_branch(int condition, int line) { open({statement_kind::branch, line, none, condition}); }
    constexpr void open_repeat(int line, bool is_per_element = false) {
        open({.kind = statement_kind::repeat, .line = line, .is_per_element = is_per_element});
    }

    constexpr void close_scope() {
        statements[scope_].end = statements.size();
        add_statement({statement_kind::end, statements[scope_].line});
        scope_ = statements[scope_].scope;
        last_marker_ = statements.size();
    }

private:
    /// The identity of a fold stands outside it.
    constexpr void hide_bound_indices(expression& binder) const {
        const int end = binder.operands.size - (binder.is_fold() ? 1 : 0);
        for (int n = 1; n < end; ++n) binder.free &= ~bit(expressions[binder.operands[n]].code % 64);
        if (binder.is_fold()) binder.free |= expressions[binder.operands[end]].free;
    }

    constexpr void note_indices(int target, int value, bool keeps_old_value) {
        declaration& local = arrays[array_of(target)];
        if (!local.is_indexed) return;
        if (!keeps_old_value && local.scope == scope_) local.free = 0;
        local.free |= (*this)[value].free | free_in_guards(local.scope);
    }

    constexpr void add_statement(statement entry) {
        if (pending_ != diagnostic_kind::none) fail(pending_, entry.line);
        if (names.size() > max_names) fail(diagnostic_kind::too_many_names, entry.line);
        if (statements.size() == max_statements) fail(diagnostic_kind::too_many_statements, entry.line);
        entry.scope = scope_;
        statements.push(entry);
    }

    constexpr void open(const statement& marker) {
        add_statement(marker);
        last_marker_ = statements.size();
        scope_ = last_marker_ - 1;
    }

    constexpr void note_assignment(int place, int line) {
        declaration& written = arrays[array_of(place)];
        if (!written.writable) fail(diagnostic_kind::read_only_argument, line);
        written.traits.written = true;
        written.assigned = statements.size();
    }

    constexpr int constant(dtype type, std::int64_t bits) {
        return add({.kind = expression_kind::constant, .value = ops::weak_number(type), .payload = bits});
    }

    static constexpr id_list joined(int first, const id_list& rest) {
        id_list all{{first}, 1};
        for (const int id : rest) all.push(id);
        return all;
    }

    list<int> lines_;
    diagnostic_kind pending_ = diagnostic_kind::none;
    int scope_ = none;
    int last_marker_ = 0; // the time at which a scope last opened or ended
};

} // namespace memlet::detail
