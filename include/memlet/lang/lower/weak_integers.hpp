#pragma once

// Literals, scalars, indices and extents take the type of an array beside them only if their values fit it. That is
// proven while compiling, or checked before the call; only what depends on data is checked by a sweep on the way.

#include <memlet/analysis/affine_integers.hpp>
#include <memlet/analysis/integer_ranges.hpp>
#include <memlet/lang/lower/bounds.hpp>
#include <memlet/lang/lower/map_builder.hpp>
#include <memlet/lang/lower/sum_overflow.hpp>

namespace memlet::detail {

class weak_integers {
public:
    constexpr weak_integers(lowering_context& context, map_builder& map)
        : context_(context), g_(context.result), symbols_(g_.symbols), map_(map), instructions_(map.instructions) {}

    /// Requires the instruction of a weak integer to be in `range`, which holds 0, so that it can become a `type`.
    constexpr void require(int id, dtype type, integer_range range) {
        if (type == dtype::boolean || type > dtype::uint64 || range.holds(range_of_instruction(g_, instructions_, id)))
            return;
        list<affine> huge_leaves;
        const instruction entry = instructions_[id];
        if (const bound expr = exact_form(id, huge_leaves); expr.known) {
            for (const affine& is_huge : huge_leaves) check_in_time(context_, fits_int64(is_huge, type));
            if (range.holds(range_of(dtype::int64))) return;
            check_in_time(context_, fits(symbols_, counts_for(entry.axes), expr.value, range, type));
        } else if (entry.is(ops::code<ops::where>)) {
            require(entry.operands[1], type, range), require(entry.operands[2], type, range);
        } else {
            sweep(id, type, range);
        }
    }

    constexpr void require(int id, ops::typed value, dtype type) {
        if (ops::is_weak_integer(value) && type != value.type && kind_of(type) <= number_kind::integer)
            require(id, type, range_of(type));
    }

    /// Like `tasklet_builder::combine`, but no weak integer changes its value on the way.
    constexpr int combine(int code, const ops::typed* types, int* operands) {
        const ops::description& about = ops::about(code);
        const dtype computed = ops::signature_of(about, types).computed;
        const int first = about.typing == ops::rule::selection ? 1 : 0;
        const int end = about.typing == ops::rule::shift ? 1 : about.arity;
        if (about.typing == ops::rule::comparison || code == ops::code<ops::min> || code == ops::code<ops::max> ||
            code == ops::code<ops::abs>)
            for (int n = 0; n < end; ++n) require_no_overflow(operands[n], types[n]);
        for (int n = first; n < end && kind_of(computed) == number_kind::integer; ++n) {
            if (!ops::is_weak_integer(types[n])) continue;
            if (about.typing == ops::rule::comparison) return compare(code, types, operands, n);
            if (types[n].type != computed)
                operands[n] = converted(code, operands[n], computed, types[about.arity - 1 - n].weak);
        }
        return instructions_.combine(code, types, operands);
    }

private:
    constexpr void require_no_overflow(int id, ops::typed value) {
        if (!value.weak || (value.type != dtype::int64 && value.type != dtype::uint64)) return;
        const instruction entry = instructions_[id];
        if (!entry.is(ops::code<ops::add>) && !entry.is(ops::code<ops::subtract>)) return;
        list<affine> huge_leaves;
        overflow_checks checks(context_, counts_for(entry.axes));
        if (const bound sum = exact_form(id, huge_leaves); sum.known) checks.add(sum.value);
        if (checks.found.empty()) return;
        // The check of the sum takes an unsigned scalar for a signed one.
        for (const affine& is_huge : huge_leaves) check_in_time(context_, fits_int64(is_huge));
        for (const check& condition : checks.found) check_in_time(context_, condition);
    }

    /// An operand that is ready to be cast to `type`.
    constexpr int converted(int code, int id, dtype type, bool is_beside_weak) {
        const dtype own = instructions_[id].type;
        // What cannot be chosen need not fit.
        if (code == ops::code<ops::min> && own == dtype::uint64)
            id = instructions_.apply<ops::min>(id, instructions_.number(INT64_MAX, own));
        if (code == ops::code<ops::max> && is_unsigned(type) && own == dtype::int64)
            id = instructions_.apply<ops::max>(id, instructions_.number(0, own));
        integer_range range = range_of(type);
        // In `u + -1` and `u & ~15` the bits of a negative number do what is meant.
        const bool adds = (code == ops::code<ops::add> || code == ops::code<ops::subtract>) && !is_beside_weak;
        if (is_unsigned(type) && (adds || ops::about(code).typing == ops::rule::bitwise)) range.low = -range.high;
        require(id, type, range);
        return id;
    }

    /// A comparison in 64 bits would halve the lanes of a whole statement, so a 32-bit array avoids it where it can.
    constexpr int compare(int code, const ops::typed* types, int* operands, int weak) {
        const dtype narrow = ops::promoted(types[1 - weak].type);
        const int id = operands[weak];
        const instruction entry = instructions_[id];
        if (types[1 - weak].weak || size_of(narrow) == 8 ||
            range_of(narrow).holds(range_of_instruction(g_, instructions_, id)))
            return instructions_.compare(code, operands[0], operands[1]);
        if (entry.kind == instruction_kind::symbolic && is_index_or_int(entry.value, types[weak].given, narrow)) {
            require(id, narrow, range_of(narrow));
            operands[weak] = instructions_.cast(id, narrow);
        }
        if (operands[weak] != id || entry.axes != 0 || instructions_[operands[1 - weak]].axes == 0)
            return instructions_.compare(code, operands[0], operands[1]);
        // A number outside the array's type compares with every element as it does with 0.
        operands[weak] = instructions_.cast(id, narrow);
        const int is_inside =
            instructions_.compare(ops::code<ops::equal>, instructions_.cast(operands[weak], dtype::int64), id);
        const int inside =
            instructions_.apply<ops::logical_and>(is_inside, instructions_.compare(code, operands[0], operands[1]));
        operands[weak] = id, operands[1 - weak] = instructions_.number(0, entry.type);
        const int outside = instructions_.compare(code, operands[0], operands[1]);
        return instructions_.apply<ops::logical_or>(
            inside, instructions_.apply<ops::logical_and>(instructions_.apply<ops::logical_not>(is_inside), outside));
    }

    /// Whether an affine expression is a scalar that came as the `narrow` type, or an index that runs from 0.
    constexpr bool is_index_or_int(affine expr, dtype given, dtype narrow) const {
        const term& first = symbols_.terms[expr.terms];
        if (expr.constant != 0 || first.coefficient != 1 || first.rest != 0) return false;
        return first.symbol < variable_count ||
               (given == narrow && symbols_.atom_of(first.symbol).kind == atom_kind::scalar);
    }

    /// An instruction as an affine expression, which is right as long as the `huge_leaves` are all 0.
    constexpr bound exact_form(int id, list<affine>& huge_leaves, int depth = 8) {
        const instruction entry = instructions_[id];
        if (depth == 0 || (entry.type != dtype::boolean && entry.type != dtype::int64 && entry.type != dtype::uint64))
            return {};
        if (entry.kind == instruction_kind::constant || entry.kind == instruction_kind::symbolic)
            return {entry.value, true};
        const affine bits = scalar_bits(id);
        if (!bits.is(0) && entry.type == dtype::uint64) huge_leaves.push(symbols_.apply(atom_kind::exceeds, {}, bits));
        if (!bits.is(0) || entry.kind == instruction_kind::read) return {bits, !bits.is(0)};
        if (entry.type == dtype::uint64 && entry.is(ops::code<ops::min>) && !scalar_bits(entry.operands[0]).is(0)) {
            const bound other = exact_form(entry.operands[1], huge_leaves, depth - 1);
            return {symbols_.min(saturated(symbols_, scalar_bits(entry.operands[0])), other.value), other.known};
        }
        // The rest are what hashes are made of, whose operands may well be huge.
        using ops::code;
        const bool grows_in_step = entry.is(code<ops::cast>) || entry.is(code<ops::add>) ||
                                   entry.is(code<ops::multiply>) || entry.is(code<ops::divide>) ||
                                   entry.is(code<ops::min>) || entry.is(code<ops::max>);
        affine operands[3];
        for (int n = 0; n < 3 && entry.operands[n] != none; ++n) {
            if (instructions_[entry.operands[n]].type == dtype::uint64 && !grows_in_step) return {};
            const bound operand = exact_form(entry.operands[n], huge_leaves, depth - 1);
            if (!operand.known) return {};
            operands[n] = operand.value;
        }
        const checked_arithmetic before = symbols_.checked;
        bound expr = affine_of_operation(symbols_, entry.code, operands[0], operands[1], operands[2]);
        if (entry.type == dtype::boolean) expr.value = symbols_.differs(expr.value, {});
        expr.known = expr.known && !symbols_.checked.overflowed;
        symbols_.checked = before;
        return expr;
    }

    /// The affine expression of an instruction that reads a scalar argument, or is a literal of 2^63 or more; else 0.
    constexpr affine scalar_bits(int id) {
        const instruction& entry = instructions_[id];
        if (entry.kind == instruction_kind::read)
            return g_.arrays[g_.array_of(entry.code)].by_value ? symbols_.scalar(g_.array_of(entry.code)) : affine{};
        const bool converts = entry.is(ops::code<ops::cast>) && entry.type == dtype::uint64;
        const instruction& source = instructions_[converts ? entry.operands[0] : id];
        return converts && source.kind == instruction_kind::constant && source.value.constant < 0 ? source.value
                                                                                                  : affine{};
    }

    /// The map's counts, with 1 for those that neither lead to `axes` nor guard them.
    constexpr loop_counts counts_for(bit_set axes) const {
        loop_counts counts = map_.nest.counts;
        for (int axis = counts.size - 1; axis >= 0; --axis) {
            const bool guards = has(map_.nest.guards, axis) && (symbols_.context(counts[axis]) & reads_data) == 0;
            if (!has(axes, axis) && !guards) counts[axis] = {1};
            axes |= symbols_.variables(counts[axis]);
        }
        while (counts.size > 0 && !has(axes, counts.size - 1) && counts[counts.size - 1].is(1)) --counts.size;
        return counts;
    }

    /// Finds the least and the greatest value by maps of their own, and checks those.
    constexpr void sweep(int id, dtype type, integer_range range) {
        map_builder probe = map_;
        probe.nest.counts = counts_for(instructions_[id].axes);
        const bit_set axes = probe.nest.all_axes();
        const bool is_signed = instructions_[id].type == dtype::int64;
        const auto check_value = [&](affine value) {
            check condition = fits(symbols_, {}, value, range, type);
            condition.line = context_.line;
            check_here(context_, condition);
        };
        if (!is_signed) {
            const int sign =
                probe.instructions.apply<ops::shift_right>(id, probe.instructions.number(63, dtype::uint64));
            check is_small = fits_int64(g_.load(probe.reduce<ops::max>(sign, axes)), type);
            is_small.line = context_.line;
            check_here(context_, is_small);
        } else {
            check_value(symbols_.min({}, g_.load(probe.reduce<ops::min>(id, axes))));
        }
        if (range.high < INT64_MAX) check_value(symbols_.max({}, g_.load(probe.reduce<ops::max>(id, axes))));
    }

    lowering_context& context_;
    graph& g_;
    algebra& symbols_;
    map_builder& map_;
    tasklet_builder& instructions_;
};

} // namespace memlet::detail
