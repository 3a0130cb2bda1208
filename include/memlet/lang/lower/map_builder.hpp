#pragma once

// One map under construction, and the ways to finish it.

#include <memlet/lang/lower/context.hpp>
#include <memlet/lang/lower/loop_nest.hpp>
#include <memlet/transform/edit.hpp>
#include <memlet/transform/tasklet_builder.hpp>

namespace memlet::detail {

class map_builder {
public:
    loop_nest nest;
    tasklet_builder instructions;

    constexpr map_builder(lowering_context& context, const loop_nest& loops)
        : nest(loops), instructions(context.result), context_(context) {}

    constexpr int choose(int condition, int a, int b) {
        const ops::typed types[] = {
            {dtype::boolean, false}, {instructions[a].type, false}, {instructions[b].type, false}};
        const int operands[] = {condition, a, b};
        return instructions.combine(ops::code<ops::where>, types, operands);
    }

    /// The operand of an operation on `types`, or 1 where `mask` fails. Integers raise no exceptions.
    constexpr int masked(int mask, int operation, const ops::typed* types, int operand) {
        const ops::description& about = ops::about(operation);
        const dtype type = ops::signature_of(about.typing, types, about.arity).computed;
        if (mask == none || kind_of(type) < number_kind::real ||
            instructions[operand].kind == instruction_kind::constant)
            return operand;
        const int converted = instructions.cast(operand, type);
        return instructions.apply(ops::code<ops::where>, type, mask, converted, instructions.number(1, type));
    }

    constexpr int is_between(affine position, affine low, affine high) {
        const int here = instructions.symbolic(position);
        const int after =
            instructions.apply(ops::code<ops::greater_equal>, dtype::boolean, here, instructions.symbolic(low));
        const int before = instructions.apply(ops::code<ops::less>, dtype::boolean, here, instructions.symbolic(high));
        return instructions.apply<ops::logical_and>(after, before);
    }

    /// Adds the map to the graph. The reference holds until the next one is added.
    constexpr node& write(int memlet, int value) {
        node map;
        map.line = context_.value_line;
        map.depth = context_.scopes.size();
        map.counts = nest.counts;
        map.write = memlet;
        for (const index_name& name : context_.code.asked.tiled) map.named_axes.push(axis_named(name));
        for (const index_name& name : context_.code.asked.ordered) map.named_axes.push(axis_named(name));
        map.body = instructions.finish(
            instructions.cast(value, context_.result.arrays[context_.result.array_of(memlet)].type));
        return context_.result.nodes[context_.result.nodes.push(std::move(map))];
    }

    /// For points that are known to write different elements. Where passes could not tell, they run in order.
    constexpr void write_apart(int memlet, int value) {
        const bit_set unclear = nest.all_axes() & ~determined_axes(context_.result, memlet, nest.counts);
        write(memlet, value).ordered = unclear;
    }

    /// A transient with an element for each point of `axes`.
    constexpr int transient(dtype type, bit_set axes) {
        if (count_of(axes) > max_rank) {
            context_.fail(diagnostic_kind::too_many_axes);
            axes = 0;
        }
        loop_counts room = nest.counts;
        for (int axis = 0; axis < room.size; ++axis)
            if (has(axes, axis) && !extreme(context_.result.symbols, room[axis], room, true).known)
                room[axis] = longest(axis);
        return add_transient(context_.result, type, room, axes);
    }

    /// Returns a memlet that gives `value` at each point, whatever later statements assign to.
    constexpr int store(int value) {
        const instruction& entry = instructions[value];
        if (entry.kind == instruction_kind::read &&
            context_.result.array_of(entry.code) >= context_.code.arrays.size() &&
            (context_.result.memlets[entry.code].context & reads_data) == 0)
            return entry.code;
        return write(transient(entry.type, nest.all_axes()), value).write;
    }

    /// Combines `value` over the axes `reduced`, and returns the memlet of the result.
    template <class Combiner> constexpr int reduce(int value, bit_set reduced) {
        if (reduced == 0) return store(value);
        node& map = write(transient(instructions[value].type, nest.all_axes() & ~reduced), value);
        map.reduced = reduced;
        map.combiner = ops::code<Combiner>;
        return map.write;
    }

private:
    constexpr int axis_named(const index_name& name) const {
        int axis = nest.counts.size - 1;
        while (axis != none && !context_.name_of(nest.variables[axis]).is_spelled_like(name)) --axis;
        return axis;
    }

    /// The largest count of an axis, found by a map of its own.
    constexpr affine longest(int axis) {
        map_builder search(context_, nest);
        search.nest.counts.size = axis;
        const int found = search.reduce<ops::max>(search.instructions.symbolic(nest.counts[axis]), first_bits(axis));
        return context_.result.symbols.max({}, context_.result.load(found));
    }

    lowering_context& context_;
};

} // namespace memlet::detail
