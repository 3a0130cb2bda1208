#pragma once

// A kernel as it was written: shared expressions, and the statements that assign them. Tracing fills one in, and
// `lower` turns it into a graph.

#include <memlet/graph/fault.hpp>
#include <memlet/graph/graph.hpp>
#include <memlet/ops/registry.hpp>
#include <memlet/support/containers.hpp>

#include <bit>
#include <cstdint>

namespace memlet::detail {

enum class expression_kind : std::uint8_t {
    constant,     // payload: its bits
    scalar,       // code: the argument
    index,        // code: its name
    ranged_index, // likewise; operands: begin, end, step
    axis_end,
    accumulator, // the running value of the fold around it; code and payload tell folds apart
    extent,      // code: the axis; operands: the array
    array,       // code: the array; payload: how often it had been assigned to
    apply,       // code: the operation
    element,     // operands: an array, then a subscript for each axis
    view,        // operands: an array, then selectors in the order of the axes that they make
    selector,    // code: a `selection`; payload: the axis of the viewed array, or `none` for a new one
    reduce,      // code: a `reduction`; operands: the body, then the indices, then for a fold its identity
    map,         // operands: the body, then the indices
};

enum class selection : std::uint8_t {
    whole,
    slice,          // operands: begin, end, step
    fixed,          // operands: the position; makes no axis
    stretch,        // operands: the new extent, which the old one must equal unless it is 1
    stretch_static, // likewise, but only an extent known to be 1 is stretched; others stay as they are
};

enum class reduction : std::uint8_t { sum, prod, mean, min, max, argmin, argmax, any, all, fold };

constexpr dtype reduced_type(reduction kind, dtype value) {
    const bool is_integer = kind_of(value) <= number_kind::integer;
    switch (kind) {
    case reduction::sum:
    case reduction::prod: return ops::accumulated(value);
    case reduction::mean: return is_integer ? dtype::float64 : ops::promoted(value);
    case reduction::min:
    case reduction::max: return is_integer ? value : ops::promoted(value);
    case reduction::argmin:
    case reduction::argmax: return dtype::int64;
    case reduction::fold: return value;
    default: return dtype::boolean;
    }
}

using id_list = small_list<int, max_rank + 2>;

/// Operands have lower ids than their users. Either its rank is 0, or it has no free index.
struct expression {
    expression_kind kind = expression_kind::constant;
    ops::typed value{dtype::int64, true};
    int rank = 0;
    int code = 0;
    std::int64_t payload = 0;
    id_list operands{};

    constexpr std::uint64_t hash() const {
        std::uint64_t hash = hash_step(hash_step(static_cast<std::uint64_t>(kind), code), payload);
        for (int n = 0; n < operands.size; ++n) hash = hash_step(hash, operands.items[n]);
        return hash;
    }
    constexpr bool operator==(const expression& other) const {
        return kind == other.kind && code == other.code && payload == other.payload && value.type == other.value.type &&
               value.weak == other.value.weak && operands == other.operands;
    }
};

struct statement {
    int target = none; // an array, element or view
    int value = none;
    int operation = none; // of a compound assignment
    bool defines = false; // the target is a new array, which takes the shape of the value
    int line = 0;
};

struct declaration {
    array traits; // with an extent of `none` where only the call knows it
    bool writable = true;
    int assignments = 0;
};

class program {
public:
    static constexpr int max_names = 40;

    interned<expression> expressions;
    list<declaration> arrays;
    list<statement> statements;
    list<index_name> names;
    fault mistake;
    int folds = 0; // begun so far

    constexpr const expression& operator[](int id) const { return expressions[id]; }

    constexpr void fail(fault_kind kind, int line) {
        if (mistake.kind == fault_kind::none) mistake = {kind, line, {}};
    }

    constexpr int integer(std::int64_t value) { return constant(dtype::int64, value); }
    constexpr int boolean(bool value) { return constant(dtype::boolean, value ? 1 : 0); }
    constexpr int real(double value) { return constant(dtype::float64, std::bit_cast<std::int64_t>(value)); }

    constexpr int index(const index_name& name) {
        int id = 0;
        while (id < names.size() && names[id] != name) ++id;
        if (id == names.size()) names.push(name);
        return add({.kind = expression_kind::index, .code = id});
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
    constexpr int extent(int of, int axis) {
        return add({.kind = expression_kind::extent, .code = axis, .operands = {{of}, 1}});
    }

    /// What an array or scalar argument holds now.
    constexpr int read(int id) {
        const array& traits = arrays[id].traits;
        const expression_kind kind = traits.by_value ? expression_kind::scalar : expression_kind::array;
        return add({kind, {traits.type, traits.by_value}, traits.rank(), id, arrays[id].assignments});
    }

    constexpr int apply(int code, const id_list& operands) {
        ops::typed types[3];
        int rank = 0;
        for (int n = 0; n < operands.size; ++n) {
            const expression& operand = expressions[operands[n]];
            types[n] = operand.value;
            rank = operand.rank > rank ? operand.rank : rank;
        }
        return add({expression_kind::apply, ops::signature_of(ops::about(code).typing, types, operands.size).result,
                    rank, code, 0, operands});
    }

    template <class Op, std::same_as<int>... Ids> constexpr int apply(Ids... operands) {
        return apply(ops::code<Op>, id_list{{operands...}, sizeof...(Ids)});
    }

    constexpr int cast(int operand, dtype type) {
        return add(
            {expression_kind::apply, {type, false}, (*this)[operand].rank, ops::code<ops::cast>, 0, {{operand}, 1}});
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

    /// The `array` expression at the bottom of a place.
    constexpr int root_of(int place) const {
        while ((*this)[place].kind != expression_kind::array) place = (*this)[place].operands[0];
        return place;
    }

    constexpr void assign(int target, int value, int operation, int line) {
        declaration& written = arrays[(*this)[root_of(target)].code];
        if (!written.writable) fail(fault_kind::read_only_argument, line);
        written.traits.written = true;
        ++written.assignments;
        add_statement({target, value, operation, false, line});
    }

    /// Makes a local or a result that starts as a copy of `value`, and returns the array.
    constexpr int define(storage where, int value, int line) {
        declaration created;
        created.traits.where = where;
        created.traits.type = (*this)[value].value.type;
        created.traits.extents.size = (*this)[value].rank;
        created.traits.unit_axis = (*this)[value].rank - 1;
        const int id = arrays.push(created);
        add_statement({read(id), value, none, true, line});
        return id;
    }

private:
    constexpr void add_statement(const statement& entry) {
        if (names.size() > max_names) fail(fault_kind::too_many_names, entry.line);
        statements.push(entry);
    }

    constexpr int add(const expression& entry) { return expressions.intern(entry); }

    constexpr int constant(dtype type, std::int64_t bits) {
        return add({.kind = expression_kind::constant, .value = {type, true}, .payload = bits});
    }

    static constexpr id_list joined(int first, const id_list& rest) {
        id_list all{{first}, 1};
        for (const int id : rest) all.push(id);
        return all;
    }
};

} // namespace memlet::detail
