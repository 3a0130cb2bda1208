#pragma once

// Builds tasklets in which no step occurs twice.

#include <memlet/analysis/integer_ranges.hpp>
#include <memlet/graph/graph.hpp>

#include <algorithm>
#include <bit>
#include <cstdint>

namespace memlet::detail {

constexpr int renamed(graph& owner, int memlet, const substitution& axes) {
    access entry = owner.memlets[memlet];
    for (affine& form : entry.subscripts) form = owner.symbols.substitute(form, axes);
    return owner.memlet_at(entry.array, entry.subscripts);
}

class tasklet_builder {
public:
    constexpr explicit tasklet_builder(graph& owner) : graph_(&owner) {}

    constexpr const step& operator[](int id) const { return steps_[id]; }

    constexpr int read(int memlet, int time = 0) {
        const access& entry = graph_->memlets[memlet];
        return steps_.intern(
            {step_kind::read, graph_->arrays[entry.array].type, memlet, {none, none, none}, {time}, entry.axes});
    }

    constexpr void write(int memlet, int value, int time) {
        steps_.intern(
            {step_kind::write, steps_[value].type, memlet, {value, none, none}, {time}, graph_->memlets[memlet].axes});
    }

    /// A step with the same value that no other follows.
    constexpr int repeat(int id) {
        if (id + 1 == steps_.size()) return id;
        return steps_.intern(
            {step_kind::apply, steps_[id].type, ops::code<ops::cast>, {id, none, none}, {}, steps_[id].axes});
    }

    /// `type` is bool, int64 or float64.
    constexpr int constant(dtype type, std::int64_t bits) {
        return steps_.intern({step_kind::constant, type, 0, {none, none, none}, {bits}, 0});
    }

    constexpr int symbolic(affine form) {
        if (form.is_constant()) return constant(dtype::int64, form.constant);
        return steps_.intern(
            {step_kind::symbolic, dtype::int64, 0, {none, none, none}, form, graph_->symbols.variables(form)});
    }

    constexpr int apply(int code, dtype result, int a, int b = none, int c = none) {
        const bit_set axes = steps_[a].axes | (b == none ? 0 : steps_[b].axes) | (c == none ? 0 : steps_[c].axes);
        return steps_.intern({step_kind::apply, result, code, {a, b, c}, {}, axes});
    }

    /// An operation whose result has the type of its operands.
    template <class Op> constexpr int apply(int a, int b = none) { return apply(ops::code<Op>, steps_[a].type, a, b); }

    constexpr int cast(int id, dtype type) {
        const step source = steps_[id];
        if (source.type == type) return id;
        // A choice between invariants is made in the narrow type, which keeps the vectors wide.
        if (source.is(ops::code<ops::where>) &&
            (steps_[source.operands[1]].axes | steps_[source.operands[2]].axes) == 0) {
            const int a = cast(source.operands[1], type);
            return apply(source.code, type, source.operands[0], a, cast(source.operands[2], type));
        }
        if (type < source.type && type != dtype::boolean && source.type <= dtype::uint64) {
            if (is_widening(source)) return cast(source.operands[0], type);
            if (size_of(source.type) == 8 && size_of(type) < 8 && source.axes != 0 && computes_narrow(id))
                return cast(narrowed(id, ops::promoted(type)), type);
        }
        return apply(ops::code<ops::cast>, type, id);
    }

    /// Compares two integers by their values, whatever their signs, and in the narrowest type that can.
    constexpr int compare(int code, int a, int b) {
        const auto in = [&](dtype type, int left, int right) {
            left = cast(left, type);
            return apply(code, dtype::boolean, left, cast(right, type));
        };
        const dtype types[] = {ops::promoted(steps_[a].type), ops::promoted(steps_[b].type)};
        if (types[0] == types[1]) return in(types[0], a, b);
        const integer_range first = range_of_step(*graph_, steps_, a);
        const integer_range both = first.joined(range_of_step(*graph_, steps_, b));
        for (const dtype type : {std::min(types[0], types[1]), dtype::int64, dtype::uint64})
            if (range_of(type).holds(both)) return in(type, a, b);
        // One is a uint64, which any negative number compares with as -1 does with 0.
        const int is_negative = compare(ops::code<ops::less>, first.low < 0 ? a : b, number(0, dtype::int64));
        const bool says_less = code == ops::code<ops::less> || code == ops::code<ops::less_equal>;
        const bool holds_then =
            code == ops::code<ops::not_equal> || (code != ops::code<ops::equal> && says_less == (first.low < 0));
        const int otherwise = in(dtype::uint64, a, b);
        return holds_then ? apply<ops::logical_or>(is_negative, otherwise)
                          : apply<ops::logical_and>(apply<ops::logical_not>(is_negative), otherwise);
    }

    constexpr int number(std::int64_t value, dtype type) { return cast(constant(dtype::int64, value), type); }

    /// Applies an operation to values of the given types, converting them as its type rule says.
    constexpr int combine(int code, const ops::typed* types, const int* operands) {
        const ops::description& about = ops::about(code);
        const ops::signature signature = ops::signature_of(about, types);
        if (about.typing == ops::rule::comparison && kind_of(signature.computed) == number_kind::integer)
            return compare(code, operands[0], operands[1]);
        int converted[] = {none, none, none};
        for (int n = 0; n < about.arity; ++n) {
            const bool is_condition = about.typing == ops::rule::selection && n == 0;
            converted[n] = cast(operands[n], is_condition ? dtype::boolean : signature.computed);
        }
        if (about.typing == ops::rule::shift && size_of(types[1].type) > size_of(signature.computed))
            converted[1] = cast(clamped_count(operands[1]), signature.computed);
        if (code == ops::code<ops::pow> && is_two(steps_[operands[1]]))
            return apply<ops::multiply>(converted[0], converted[0]);
        return apply(code, signature.result.type, converted[0], converted[1], converted[2]);
    }

    constexpr void keep_rounded(int id) { rounded_.push_unique(id); }

    /// Adds one step of another tasklet, whose operands already stand here at `ids`.
    constexpr int copy(const step& source, const list<int>& ids, const substitution& axes) {
        switch (source.kind) {
        case step_kind::read:
            return read((source.axes & axes.variables) == 0 && axes.counter == 0 ? source.code
                                                                                 : renamed(*graph_, source.code, axes));
        case step_kind::symbolic: return symbolic(graph_->symbols.substitute(source.value, axes));
        case step_kind::constant: return steps_.intern(source);
        default: break;
        }
        const int* const operands = source.operands;
        if (source.code == ops::code<ops::cast>) return cast(ids[operands[0]], source.type);
        const int id = apply(source.code, source.type, ids[operands[0]], operands[1] == none ? none : ids[operands[1]],
                             operands[2] == none ? none : ids[operands[2]]);
        if (source.is_rounded) keep_rounded(id);
        return id;
    }

    /// Adds every step of another tasklet, and returns where each one stands.
    constexpr list<int> copy(const tasklet& source, const substitution& axes) {
        list<int> ids(source.size());
        for (int n = 0; n < source.size(); ++n) ids[n] = copy(source[n], ids, axes);
        return ids;
    }

    /// The steps that `roots` need. The roots are renumbered to match.
    template <int Capacity> constexpr tasklet finish(small_list<int, Capacity>& roots) const {
        list<int> ids(steps_.size()); // first how often a step is needed, then where it goes
        for (const int root : roots) ids[root] = 1;
        int needed = 0;
        for (int n = steps_.size() - 1; n >= 0; --n) {
            if (steps_[n].kind == step_kind::write) ids[n] = 1;
            if (ids[n] == 0) continue;
            ++needed;
            for (const int operand : steps_[n].operands)
                if (operand != none) ++ids[operand];
        }
        tasklet result(needed);
        for (int n = 0, next = 0; n < steps_.size(); ++n) {
            if (ids[n] == 0) continue;
            result[next] = steps_[n];
            for (int& operand : result[next].operands)
                if (operand != none) operand = ids[operand];
            if ((ids[n] > 1 && steps_[n].kind == step_kind::apply) || (!rounded_.empty() && rounded_.contains(n)))
                round_once(result, next);
            ids[n] = next++;
        }
        for (int& root : roots) root = ids[root];
        return result;
    }

    constexpr tasklet finish(int root) const {
        small_list<int, 1> roots{{root}, 1};
        return finish(roots);
    }

    /// Gives `target` the steps that its result or inputs need, given where its old steps now stand.
    constexpr void install(node& target, const list<int>& ids) const {
        for (int& input : target.inputs) input = ids[input];
        if (target.inputs.size == 0)
            target.body = finish(ids.back());
        else
            target.body = finish(target.inputs);
    }

private:
    constexpr bool is_widening(const step& entry) const {
        return entry.is(ops::code<ops::cast>) && steps_[entry.operands[0]].type <= dtype::uint64 &&
               size_of(steps_[entry.operands[0]].type) < size_of(entry.type);
    }

    /// Whether the low bits of a step follow from the low bits of its operands.
    static constexpr bool wraps(const step& entry) {
        using ops::code;
        return entry.is(code<ops::add>) || entry.is(code<ops::subtract>) || entry.is(code<ops::multiply>) ||
               entry.is(code<ops::bit_and>) || entry.is(code<ops::bit_or>) || entry.is(code<ops::bit_xor>);
    }

    /// Whether the low half of a 64-bit step needs no 64-bit vectors, as when only a scalar made it wide.
    constexpr bool computes_narrow(int id, int depth = 0) const {
        const step& entry = steps_[id];
        if (depth > 0 && (entry.axes == 0 || entry.kind == step_kind::symbolic || is_widening(entry))) return true;
        return depth < 5 && wraps(entry) && computes_narrow(entry.operands[0], depth + 1) &&
               computes_narrow(entry.operands[1], depth + 1);
    }

    constexpr int narrowed(int id, dtype type) {
        const step entry = steps_[id];
        if (entry.axes == 0 || !wraps(entry)) return cast(id, type);
        const int a = narrowed(entry.operands[0], type);
        return apply(entry.code, type, a, narrowed(entry.operands[1], type));
    }

    /// A shift count that is out of range must stay so in a narrower type.
    constexpr int clamped_count(int count) {
        return apply<ops::min>(cast(count, dtype::uint64), number(64, dtype::uint64));
    }

    static constexpr bool is_two(const step& entry) {
        return entry.kind == step_kind::constant &&
               entry.value.constant == (entry.type == dtype::float64 ? std::bit_cast<std::int64_t>(2.0) : 2);
    }

    graph* graph_;
    interned<step> steps_;
    list<int> rounded_;
};

/// Steps that are simply these forms, in order.
template <class Forms> constexpr tasklet steps_for(const graph& g, const Forms& forms) {
    tasklet body;
    for (const affine& form : forms)
        body.push({step_kind::symbolic, dtype::int64, 0, {none, none, none}, form, g.symbols.variables(form)});
    return body;
}

/// Whether a step is the literal `value`, in whatever type.
constexpr bool is_literal(const tasklet& body, int id, int value) {
    const step& entry = body[id];
    if (entry.is(ops::code<ops::cast>)) return is_literal(body, entry.operands[0], value);
    const std::int64_t bits =
        entry.type == dtype::float64 ? std::bit_cast<std::int64_t>(static_cast<double>(value)) : value;
    return entry.kind == step_kind::constant && entry.value.constant == bits;
}

} // namespace memlet::detail
