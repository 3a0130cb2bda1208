#pragma once

// Each built-in reduction as maps with a combining write.

#include <memlet/lang/lower/map_builder.hpp>
#include <memlet/lang/program.hpp>

#include <cstdint>

namespace memlet::detail {

/// `inner` runs over the axes of `outer`, then over the reduced ones. Each function returns the memlet of its result.
class reduction_builder {
public:
    constexpr reduction_builder(lowering_context& context, map_builder& outer, map_builder& inner,
                                const list<index_range>& ranges)
        : context_(context), outer_(outer), inner_(inner), ranges_(ranges),
          reduced_(inner.nest.all_axes() & ~outer.nest.all_axes()) {}

    constexpr int build(reduction kind, int value) {
        const bool finds_position = kind == reduction::argmin || kind == reduction::argmax;
        value = inner_.instructions.cast(
            value, reduced_type(finds_position ? reduction::max : kind, inner_.instructions[value].type));
        switch (kind) {
        case reduction::sum: return inner_.reduce<ops::add>(value, reduced_);
        case reduction::prod: return inner_.reduce<ops::multiply>(value, reduced_);
        case reduction::min: return inner_.reduce<ops::min>(value, reduced_);
        case reduction::max: return inner_.reduce<ops::max>(value, reduced_);
        case reduction::any: return inner_.reduce<ops::logical_or>(value, reduced_);
        case reduction::all: return inner_.reduce<ops::logical_and>(value, reduced_);
        case reduction::mean: return mean(value);
        default: return position_of_extreme(kind, value);
        }
    }

private:
    constexpr bool counts_depend_on_reduced_axes() const {
        for (const affine& count : inner_.nest.counts)
            if ((context_.result.symbols.variables(count) & reduced_) != 0) return true;
        return false;
    }

    constexpr int mean(int value) {
        tasklet_builder& instructions = outer_.instructions;
        const dtype type = inner_.instructions[value].type;
        const int total = instructions.read(inner_.reduce<ops::add>(value, reduced_));
        algebra& symbols = context_.result.symbols;
        affine points{1};
        for (int axis = outer_.nest.counts.size; axis < inner_.nest.counts.size; ++axis)
            points = symbols.multiply(points, symbols.max({}, inner_.nest.counts[axis]));
        const int count =
            counts_depend_on_reduced_axes()
                ? instructions.read(inner_.reduce<ops::add>(inner_.instructions.number(1, dtype::int64), reduced_))
                : instructions.symbolic(points);
        return outer_.store(instructions.apply<ops::divide>(total, instructions.cast(count, type)));
    }

    /// Finds the extreme, then the first point that has it. As in NumPy, that is the first NaN if there is one.
    constexpr int position_of_extreme(reduction kind, int value) {
        if (counts_depend_on_reduced_axes()) context_.fail(diagnostic_kind::irregular_range, ranges_.back().variable);
        tasklet_builder& instructions = inner_.instructions;
        if (instructions[value].kind != instruction_kind::read) value = instructions.read(inner_.store(value));
        context_.result.arrays[context_.result.array_of(instructions[value].code)].pinned = true;
        int ordinal = instructions.symbolic({});
        for (int axis = outer_.nest.counts.size; axis < inner_.nest.counts.size; ++axis) {
            const int position = instructions.symbolic(context_.result.symbols.variable(axis));
            ordinal = axis == outer_.nest.counts.size
                          ? position
                          : instructions.apply<ops::add>(instructions.apply<ops::multiply>(
                                                             ordinal, instructions.symbolic(inner_.nest.counts[axis])),
                                                         position);
        }
        // A fixed number of points has a best one, and ordinals that `narrow_integers` can bound.
        if (const std::int64_t points = fixed_points(); points > 0) {
            const int found = first_extreme(inner_, kind, value, ordinal, reduced_, points).ordinal;
            return outer_.store(position_at(outer_.instructions.read(found)));
        }
        // Over several axes, each row finds its own first, so that the values need never be stored all at once.
        const bit_set first = bit(lowest(reduced_));
        if (reduced_ == 0 || reduced_ == first || inner_.nest.counts[lowest(reduced_)].is_constant())
            return index_at(first_extreme(inner_, kind, value, ordinal, reduced_).ordinal);
        const extreme_found in_row = first_extreme(inner_, kind, value, ordinal, reduced_ & ~first);
        map_builder rows(context_, inner_.nest);
        rows.nest.counts.size = lowest(reduced_) + 1;
        const int best = rows.instructions.read(in_row.value);
        return index_at(first_extreme(rows, kind, best, rows.instructions.read(in_row.ordinal), first).ordinal);
    }

    /// Memlets.
    struct extreme_found {
        int value, ordinal;
    };

    static constexpr extreme_found first_extreme(map_builder& map, reduction kind, int value, int ordinal, bit_set axes,
                                                 std::int64_t beyond = ops::nowhere) {
        tasklet_builder& instructions = map.instructions;
        const int best =
            kind == reduction::argmin ? map.reduce<ops::min>(value, axes) : map.reduce<ops::max>(value, axes);
        const dtype compared = ops::promoted(instructions[value].type);
        const int extreme = instructions.cast(instructions.read(best), compared);
        value = instructions.cast(value, compared);
        int is_best = instructions.apply(ops::code<ops::equal>, dtype::boolean, value, extreme);
        if (kind_of(compared) == number_kind::real)
            is_best = instructions.apply<ops::logical_or>(
                is_best, instructions.apply(ops::code<ops::not_equal>, dtype::boolean, value, value));
        const int candidate =
            instructions.apply(ops::code<ops::where>, dtype::int64, is_best, ordinal, instructions.symbolic({beyond}));
        return {best, map.reduce<ops::min>(candidate, axes)};
    }

    /// How many points are reduced, if that is a constant of 32 bits; else 0.
    constexpr std::int64_t fixed_points() const {
        std::int64_t points = 1;
        for (bit_set rest = reduced_; rest != 0; rest &= rest - 1) {
            const affine count = inner_.nest.counts[lowest(rest)];
            if (!count.is_constant() || count.constant < 1 || count.constant > INT32_MAX / points) return 0;
            points *= count.constant;
        }
        return points;
    }

    /// For a single index, its value at an ordinal; for several, that ordinal.
    constexpr int position_at(int ordinal) {
        tasklet_builder& instructions = outer_.instructions;
        int position = ordinal;
        if (ranges_.size() == 1) {
            if (!ranges_[0].step.is(1))
                position = instructions.apply<ops::multiply>(
                    position, instructions.symbolic(outer_.nest.in_axes(context_, ranges_[0].step)));
            if (!ranges_[0].begin.is(0))
                position = instructions.apply<ops::add>(
                    position, instructions.symbolic(outer_.nest.in_axes(context_, ranges_[0].begin)));
        }
        return position;
    }

    /// The position for the ordinal that `found` holds, or -1 for nowhere.
    constexpr int index_at(int found) {
        tasklet_builder& instructions = outer_.instructions;
        const int ordinal = instructions.read(found);
        const int position = position_at(ordinal);
        const int is_empty =
            instructions.apply(ops::code<ops::equal>, dtype::boolean, ordinal, instructions.symbolic({ops::nowhere}));
        return outer_.store(
            instructions.apply(ops::code<ops::where>, dtype::int64, is_empty, instructions.symbolic({-1}), position));
    }

    lowering_context& context_;
    map_builder& outer_;
    map_builder& inner_;
    const list<index_range>& ranges_;
    bit_set reduced_;
};

} // namespace memlet::detail
