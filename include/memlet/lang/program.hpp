#pragma once

// A kernel as it was written: shared expressions, and the statements that assign them. Tracing fills one in, and
// `lower` turns it into a graph.

#include <memlet/graph/derivative.hpp>
#include <memlet/graph/diagnostic.hpp>
#include <memlet/graph/graph.hpp>
#include <memlet/lang/expression_table.hpp>
#include <memlet/lang/syntax.hpp>
#include <memlet/support/containers.hpp>

#include <cstdint>

namespace memlet::detail {

struct declaration {
    array traits; // with an extent of `none` where only the call knows it
    bool writable = true;
    int shared_axes = 0; // whose extents are those of its `first_sibling`
    int assigned = 0;    // the time of the last assignment
    int scope = none;    // of a local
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

class program : public expression_table {
public:
    list<declaration> arrays;
    list<statement> statements;
    list<constant_table> tables;
    list<named_value> named;
    list<constant_stand_in> stand_ins;
    list<replaced_value> replaced;
    schedule asked;
    diagnostic diagnosed;
    int folds = 0; // begun so far
    bool has_indexed_locals = false;

    int derivative_order = 0; // how often what is being traced will be differentiated, at most
    list<derivative_entry> derivatives;
    void (*differentiate)(graph&) = nullptr; // as in `differentiation`

    constexpr void fail(diagnostic_kind kind, int line) {
        if (diagnosed.kind == diagnostic_kind::none) diagnosed = {kind, line, {}};
    }

    /// For a mistake in an expression, which has no line until a statement takes it.
    constexpr void fail_at_next_statement(diagnostic_kind kind) { pending_ = kind; }

    /// Recording more would only risk the compiler's limits before the mistake is reported.
    constexpr bool is_full() const { return statements.size() > max_statements; }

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
            if (const extension& entry = asked.extensions[id];
                entry.after == none && entry.argument == none && entry.name == name)
                return id;
        return asked.extensions.push({name, runs_on_device});
    }

    constexpr bool assigns(const statement& s, int array) const {
        return s.has_target() &&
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

    /// `callable` is the scalar that holds its address.
    constexpr void call(int callable, callback invoke, const id_list& operands, int line) {
        extension way{.name = {{'c', 'a', 'l', 'l'}, 4}, .argument = (*this)[callable].code, .invoke = invoke};
        for (const int id : operands)
            way.signature = with_operand(way.signature, (*this)[id].value.type, (*this)[id].rank);
        list<extension>& known = asked.extensions;
        int place = 0;
        while (place < known.size() &&
               (known[place].argument != way.argument || known[place].signature != way.signature))
            ++place;
        if (place == known.size()) known.push(way);
        call(add({.kind = expression_kind::handed, .code = place, .operands = joined(callable, operands)}), line);
    }
    constexpr void call(int handed, int line) { add_statement({statement_kind::call, line, none, handed}); }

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
    constexpr void note_indices(int target, int value, bool keeps_old_value) {
        declaration& local = arrays[array_of(target)];
        if (!local.is_indexed) return;
        if (!keeps_old_value && local.scope == scope_) local.free = 0;
        local.free |= (*this)[value].free | free_in_guards(local.scope);
    }

    constexpr void add_statement(statement entry) {
        entry.line = shown_line(entry.line);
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

    diagnostic_kind pending_ = diagnostic_kind::none;
    int scope_ = none;
    int last_marker_ = 0; // the time at which a scope last opened or ended
};

} // namespace memlet::detail
