#pragma once

// Builds tasklets in which no instruction occurs twice.

#include <memlet/analysis/integer_ranges.hpp>
#include <memlet/analysis/literals.hpp>
#include <memlet/graph/graph.hpp>

#include <algorithm>
#include <bit>
#include <cstdint>

namespace memlet::detail {

constexpr int renamed(graph& owner, int memlet, const substitution& axes) {
    memlet_entry entry = owner.memlets[memlet];
    for (affine& expr : entry.subscripts) expr = owner.symbols.substitute(expr, axes);
    return owner.memlet_at(entry.array, entry.subscripts);
}

class tasklet_builder {
public:
    constexpr explicit tasklet_builder(graph& owner) : graph_(&owner) {}

    constexpr const instruction& operator[](int id) const { return instructions_[id]; }

    constexpr int read(int memlet, int time = 0) {
        const memlet_entry& entry = graph_->memlets[memlet];
        return instructions_.intern(
            {instruction_kind::read, graph_->arrays[entry.array].type, memlet, {none, none, none}, {time}, entry.axes});
    }

    /// A write has the value that it stores. No two have the same `time`.
    constexpr int write(int memlet, int value, int time, int combiner = none) {
        const memlet_entry& entry = graph_->memlets[memlet];
        instruction added{instruction_kind::write, instructions_[value].type, memlet, {value, none, none}, {time}};
        added.axes = entry.axes | instructions_[value].axes;
        added.combiner = combiner;
        return instructions_.intern(added);
    }

    /// `type` is bool, int64 or float64.
    constexpr int constant(dtype type, std::int64_t bits) {
        return instructions_.intern({instruction_kind::constant, type, 0, {none, none, none}, {bits}, 0});
    }

    constexpr int symbolic(affine expr) {
        if (expr.is_constant()) return constant(dtype::int64, expr.constant);
        return instructions_.intern(
            {instruction_kind::symbolic, dtype::int64, 0, {none, none, none}, expr, graph_->symbols.variables(expr)});
    }

    constexpr int apply(int code, dtype result, int a, int b = none, int c = none) {
        const bit_set axes =
            instructions_[a].axes | (b == none ? 0 : instructions_[b].axes) | (c == none ? 0 : instructions_[c].axes);
        return instructions_.intern({instruction_kind::apply, result, code, {a, b, c}, {}, axes});
    }

    /// An operation whose result has the type of its operands.
    template <class Op> constexpr int apply(int a, int b = none) {
        return apply(ops::code<Op>, instructions_[a].type, a, b);
    }

    constexpr int cast(int id, dtype type) {
        const instruction source = instructions_[id];
        if (source.type == type) return id;
        // A choice between invariants is made in the narrow type, which keeps the vectors wide.
        if (source.is(ops::code<ops::where>) &&
            (instructions_[source.operands[1]].axes | instructions_[source.operands[2]].axes) == 0) {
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
        const dtype types[] = {ops::promoted(instructions_[a].type), ops::promoted(instructions_[b].type)};
        if (instructions_[a].type == dtype::boolean && instructions_[b].type == dtype::boolean &&
            (code == ops::code<ops::equal> || code == ops::code<ops::not_equal>)) {
            const int differ = apply<ops::bit_xor>(a, b);
            return code == ops::code<ops::equal> ? apply<ops::logical_not>(differ) : differ;
        }
        if (types[0] == types[1]) return in(types[0], a, b);
        const integer_range first = range_of_instruction(*graph_, instructions_, a);
        const integer_range both = first.joined(range_of_instruction(*graph_, instructions_, b));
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
        if (const int power = code == ops::code<ops::pow> ? small_power(instructions_[operands[1]]) : 0; power != 0) {
            const int square = apply<ops::multiply>(converted[0], converted[0]);
            return power == 2 ? square : apply<ops::multiply>(square, power == 3 ? converted[0] : square);
        }
        return apply(code, signature.result.type, converted[0], converted[1], converted[2]);
    }

    /// One result of a user's function, whose operands already have the types that it takes.
    constexpr int call(int code, dtype result, const operand_list& operands) {
        int all = operands[0];
        for (int n = 1; n < operands.size; ++n)
            all = apply(ops::code_of_operand_list(ops::extension_with(code)), dtype::boolean, all, operands[n]);
        return apply(code, result, all);
    }

    constexpr void keep_rounded(int id) { rounded_.push_unique(id); }

    /// Adds one instruction of another tasklet, whose operands already stand here at `ids`.
    constexpr int copy(const instruction& source, const list<int>& ids, const substitution& axes) {
        switch (source.kind) {
        case instruction_kind::read:
            return read((source.axes & axes.variables) == 0 && axes.counter == 0 ? source.code
                                                                                 : renamed(*graph_, source.code, axes),
                        static_cast<int>(source.value.constant));
        case instruction_kind::write:
            return write(renamed(*graph_, source.code, axes), ids[source.operands[0]],
                         static_cast<int>(source.value.constant), source.combiner);
        case instruction_kind::symbolic: return symbolic(graph_->symbols.substitute(source.value, axes));
        case instruction_kind::constant: return instructions_.intern(source);
        default: break;
        }
        const int* const operands = source.operands;
        if (source.code == ops::code<ops::cast>) return cast(ids[operands[0]], source.type);
        if (source.code == ops::code<ops::modulo> || source.code == ops::code<ops::mod>)
            return remainder(source, ids[operands[0]], ids[operands[1]]);
        const int id = apply(source.code, source.type, ids[operands[0]], operands[1] == none ? none : ids[operands[1]],
                             operands[2] == none ? none : ids[operands[2]]);
        if (source.is_rounded) keep_rounded(id);
        return id;
    }

    /// Adds every instruction of another tasklet, and returns where each one stands.
    constexpr list<int> copy(const tasklet& source, const substitution& axes) {
        list<int> ids(source.size());
        for (int n = 0; n < source.size(); ++n) ids[n] = copy(source[n], ids, axes);
        return ids;
    }

    /// The instructions that `roots` need, and all writes if the first is one. The roots are renumbered to match.
    template <int Capacity> constexpr tasklet finish(small_list<int, Capacity>& roots) const {
        list<int> ids(instructions_.size()); // first how often an instruction is needed, then where it goes
        for (const int root : roots) ids[root] = 1;
        int needed = 0;
        const bool keeps_writes = roots.size > 0 && instructions_[roots[0]].kind == instruction_kind::write;
        for (int n = instructions_.size() - 1; n >= 0; --n) {
            if (keeps_writes && instructions_[n].kind == instruction_kind::write) ids[n] = 1;
            if (ids[n] == 0) continue;
            ++needed;
            for (const int operand : instructions_[n].operands)
                if (operand != none) ++ids[operand];
        }
        tasklet result(needed);
        for (int n = 0, next = 0; n < instructions_.size(); ++n) {
            if (ids[n] == 0) continue;
            result[next] = instructions_[n];
            for (int& operand : result[next].operands)
                if (operand != none) operand = ids[operand];
            if ((ids[n] > 1 && instructions_[n].kind == instruction_kind::apply) ||
                (!rounded_.empty() && rounded_.contains(n)))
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

    /// Gives `target` the instructions that its result or inputs need, given where its old instructions now stand.
    constexpr void install(node& target, const list<int>& ids) const {
        if (target.kind == node_kind::library) {
            for (int& input : target.as_library().inputs) input = ids[input];
            target.body = finish(target.as_library().inputs);
        } else {
            target.body = finish(ids.back());
        }
    }

private:
    /// Leaves out the axes whose steps are multiples of the divisor, as q is in (32 q + r) % 2.
    constexpr int remainder(const instruction& source, int dividend, int divisor) {
        algebra& symbols = graph_->symbols;
        const affine whole = instructions_[dividend].value;
        const std::int64_t period = instructions_[divisor].value.constant;
        bool is_small = instructions_[dividend].kind == instruction_kind::symbolic && source.type == dtype::int64 &&
                        instructions_[divisor].kind == instruction_kind::constant && period > 0 &&
                        whole.constant >= 0 && whole.constant <= INT32_MAX;
        affine rest{whole.constant};
        for (int at = whole.terms; at != 0 && is_small; at = symbols.terms[at].rest) {
            const term part = symbols.terms[at];
            is_small = part.symbol < max_axes && part.coefficient > 0 && part.coefficient <= 256;
            if (part.coefficient % period != 0)
                rest = symbols.add(rest, symbols.variable(part.symbol), part.coefficient);
        }
        if (is_small && rest.is_constant()) return constant(dtype::int64, rest.constant % period);
        return apply(source.code, source.type, is_small ? symbolic(rest) : dividend, divisor);
    }

    constexpr bool is_widening(const instruction& entry) const {
        return entry.is(ops::code<ops::cast>) && instructions_[entry.operands[0]].type <= dtype::uint64 &&
               size_of(instructions_[entry.operands[0]].type) < size_of(entry.type);
    }

    /// Whether the low bits of an instruction follow from the low bits of its operands.
    static constexpr bool wraps(const instruction& entry) {
        using ops::code;
        return entry.is(code<ops::add>) || entry.is(code<ops::subtract>) || entry.is(code<ops::multiply>) ||
               entry.is(code<ops::bit_and>) || entry.is(code<ops::bit_or>) || entry.is(code<ops::bit_xor>);
    }

    /// Whether the low half of a 64-bit instruction needs no 64-bit vectors, as when only a scalar made it wide.
    constexpr bool computes_narrow(int id, int depth = 0) const {
        const instruction& entry = instructions_[id];
        if (depth > 0 && (entry.axes == 0 || entry.kind == instruction_kind::symbolic || is_widening(entry)))
            return true;
        if (depth < 5 && entry.is(ops::code<ops::where>))
            return computes_narrow(entry.operands[1], depth + 1) && computes_narrow(entry.operands[2], depth + 1);
        if (!is_widening(entry) && clamped_source(id) != none) return true;
        return depth < 5 && wraps(entry) && computes_narrow(entry.operands[0], depth + 1) &&
               computes_narrow(entry.operands[1], depth + 1);
    }

    /// The narrow integer of which an `int64` is a chain of minima and maxima with invariants, or `none`.
    constexpr int clamped_source(int id) const {
        const instruction& entry = instructions_[id];
        if (entry.type != dtype::int64) return none;
        if (is_widening(entry)) return entry.operands[0];
        if (!entry.is(ops::code<ops::min>) && !entry.is(ops::code<ops::max>)) return none;
        const int varying = instructions_[entry.operands[0]].axes != 0 ? 0 : 1;
        return instructions_[entry.operands[1 - varying]].axes == 0 ? clamped_source(entry.operands[varying]) : none;
    }

    /// What such a chain makes of a number.
    constexpr int clamped(int id, std::int64_t value) {
        const instruction entry = instructions_[id];
        if (is_widening(entry)) return constant(dtype::int64, value);
        const int varying = instructions_[entry.operands[0]].axes != 0 ? 0 : 1;
        return apply(entry.code, entry.type, entry.operands[1 - varying], clamped(entry.operands[varying], value));
    }

    constexpr int narrowed(int id, dtype type) {
        const instruction entry = instructions_[id];
        if (entry.axes == 0 || is_widening(entry)) return cast(id, type);
        if (const int source = clamped_source(id); source != none) {
            // What it makes of the ends of the narrow type lies within that type, or else is one number.
            const dtype own = ops::promoted(instructions_[source].type);
            const int least = cast(clamped(id, static_cast<std::int64_t>(range_of(own).low)), own);
            const int greatest = cast(clamped(id, static_cast<std::int64_t>(range_of(own).high)), own);
            return cast(apply<ops::min>(apply<ops::max>(cast(source, own), least), greatest), type);
        }
        const bool chooses = entry.is(ops::code<ops::where>);
        if (!chooses && !wraps(entry)) return cast(id, type);
        const int a = narrowed(entry.operands[chooses ? 1 : 0], type);
        const int b = narrowed(entry.operands[chooses ? 2 : 1], type);
        return chooses ? apply(entry.code, type, entry.operands[0], a, b) : apply(entry.code, type, a, b);
    }

    /// A shift count that is out of range must stay so in a narrower type.
    constexpr int clamped_count(int count) {
        return apply<ops::min>(cast(count, dtype::uint64), number(64, dtype::uint64));
    }

    /// The value of a literal 2, 3 or 4; else 0.
    static constexpr int small_power(const instruction& entry) {
        for (int power = 2; power <= 4 && entry.kind == instruction_kind::constant; ++power)
            if (entry.value.constant ==
                (entry.type == dtype::float64 ? std::bit_cast<std::int64_t>(1.0 * power) : power))
                return power;
        return 0;
    }

    graph* graph_;
    interned<instruction> instructions_;
    list<int> rounded_;
};

/// Instructions that are simply these affine expressions, in order.
template <class Affines> constexpr tasklet instructions_for(const graph& g, const Affines& exprs) {
    tasklet body;
    for (const affine& expr : exprs)
        body.push({instruction_kind::symbolic, dtype::int64, 0, {none, none, none}, expr, g.symbols.variables(expr)});
    return body;
}

} // namespace memlet::detail
