#pragma once

// The convolution node: a sum of filters times windows of an input, which is 0 beyond its edges, plus a bias.

#include <memlet/analysis/usage.hpp>
#include <memlet/library/operands.hpp>
#include <memlet/transform/tasklet_builder.hpp>

#include <cstdint>
#include <string_view>

namespace memlet::detail::library {

/// Its axes are: images, filters, the outputs along each spatial axis; then, reduced, the channels of a group and the
/// taps along each spatial axis. One with a count of 1 need not be mentioned.
///
/// It has a window for the channels, one for the images, and one for each spatial axis. A window is a position, which
/// is linear in its two axes, and an extent. X is read only where all positions are inside their extents, and its
/// memlet may leave the array elsewhere. The filters of one group have the same channels, and all groups are whole.
struct conv : descriptor_defaults {
    static constexpr int tag = 3;
    static constexpr std::string_view word = "conv", name = "conv";

    /// Positions in `node::inputs`; a position and an extent follow for each window. `packed` is `w` until a pack node
    /// stands before it, and `bias` is the literal 0 if there is none.
    enum input : std::uint8_t { x, w, packed, bias, filters_per_group, first_window };
    static constexpr std::string_view input_names[] = {"X",       "W",  "packed", "bias", "filters in a group",
                                                       "channel", "of", "image",  "of",   "at",
                                                       "of",      "at", "of",     "at",   "of"};
    static constexpr std::string_view output_name = "Y";

    static constexpr attribute attributes[] = {{"pairing", attribute::type::operation}}; // always a product

    static constexpr int image_axis = 0, filter_axis = 1, first_output_axis = 2;
    static constexpr int max_dimensions = 3;
    /// The extent of a window whose positions are never outside it.
    static constexpr std::int64_t unbounded = -1;

    static constexpr bool is(const node& entry) {
        return entry.kind == node_kind::library && entry.library_tag() == tag;
    }
    static constexpr int pairing_of(const node_header& entry) { return entry.as_library().constants[0]; }
    static constexpr int dimensions_of(const node& entry) { return (entry.counts.size - 3) / 2; }
    static constexpr int channel_axis(const node& entry) { return first_output_axis + dimensions_of(entry); }
    static constexpr int windows_of(const node& entry) { return 2 + dimensions_of(entry); }

    static constexpr affine affine_of(const node& entry, int which) { return entry.body[entry.input(which)].value; }
    static constexpr affine position_of(const node& entry, int window) {
        return affine_of(entry, first_window + (2 * window));
    }
    static constexpr affine extent_of(const node& entry, int window) {
        return affine_of(entry, first_window + (2 * window) + 1);
    }

    /// The start of a node with these counts.
    static constexpr node over(const loop_counts& counts, int line, int depth) {
        node entry;
        entry.become_library(tag);
        entry.line = line;
        entry.depth = depth;
        entry.counts = counts;
        entry.reduced = entry.all_axes() & ~first_bits(channel_axis(entry));
        entry.combiner = ops::code<ops::add>;
        entry.as_library().constants[0] = ops::code<ops::multiply>;
        return entry;
    }

    static constexpr bool is_input(const graph& g, const tasklet& body, int id) {
        const int memlet = memlet_behind(body, id);
        if (memlet == none || g.arrays[g.array_of(memlet)].by_value) return false;
        for (const affine& expr : g.memlets[memlet].subscripts)
            if (!is_linear(g.symbols, expr, g.memlets[memlet].axes & ~bit(filter_axis))) return false;
        return (g.memlets[memlet].context & ~any_counter) == 0;
    }

    static constexpr std::string_view violation(const graph& g, const node& entry) {
        const int dimensions = dimensions_of(entry);
        if (dimensions < 1 || dimensions > max_dimensions || !is_rectangular(g, entry) || entry.accumulates ||
            entry.as_library().inputs.size != first_window + (2 * windows_of(entry)))
            return "a convolution is malformed";
        if (entry.combiner != ops::code<ops::add> || pairing_of(entry) != ops::code<ops::multiply>)
            return "a convolution sums products";
        for (const input which : {x, w, packed, bias})
            if (entry.body[entry.input(which)].type != g.arrays[g.target_of(entry)].type)
                return "an operand of a convolution has the wrong type";
        const bool has_operands =
            is_input(g, entry.body, entry.input(x)) && is_operand(g, entry.body, entry.input(w)) &&
            (is_literal(entry.body, entry.input(bias), 0) || is_operand(g, entry.body, entry.input(bias)));
        return has_operands && can_address(g, entry.write) ? "" : "an operand of a convolution is no array";
    }

    /// Adds the instructions that give X at `axes`, or 0 outside it. They stay inside the array wherever they are.
    static constexpr int padded_input(graph& g, tasklet_builder& builder, const node& entry, const substitution& axes) {
        algebra& symbols = g.symbols;
        int is_inside = none;
        bit_set straying = 0;
        for (int window = 0; window < windows_of(entry); ++window) {
            if (extent_of(entry, window).is(unbounded)) continue;
            straying |= bit(max_axes) | symbols.variables(position_of(entry, window));
            const int here = builder.symbolic(symbols.substitute(position_of(entry, window), axes));
            const int within = builder.apply<ops::logical_and>(
                builder.apply(ops::code<ops::greater_equal>, dtype::boolean, here, builder.symbolic({})),
                builder.apply(ops::code<ops::less>, dtype::boolean, here, builder.symbolic(extent_of(entry, window))));
            is_inside = is_inside == none ? within : builder.apply<ops::logical_and>(is_inside, within);
        }
        const int original = memlet_behind(entry.body, entry.input(x));
        memlet_entry place = g.memlets[original];
        for (int axis = 0; axis < place.subscripts.size; ++axis) {
            affine& expr = place.subscripts[axis];
            const bit_set own = symbols.variables(expr);
            // Beyond its window, an array may hold nothing.
            affine end = g.arrays[place.array].extents[axis];
            for (int window = 0; window < windows_of(entry) && own != 0; ++window)
                if (position_of(entry, window) == expr && !extent_of(entry, window).is(unbounded))
                    end = extent_of(entry, window);
            expr = symbols.substitute(expr, axes);
            if (((own == 0 ? bit(max_axes) : own) & straying) != 0)
                expr = symbols.max(symbols.min(expr, symbols.add(end, {-1})), {});
        }
        const int element = converted(builder, entry.body, entry.input(x), g.memlet_at(place.array, place.subscripts));
        if (is_inside == none) return element;
        const dtype type = builder[element].type;
        return builder.apply(ops::code<ops::where>, type, is_inside, element, builder.number(0, type));
    }

    /// Plain maps with the same effect.
    static constexpr list<node> expand(graph& g, const node& entry) {
        tasklet_builder builder(g);
        const list<int> ids = builder.copy(entry.body, {});
        list<node> maps;
        node sum = map_in_place_of(entry);
        sum.body =
            builder.finish(builder.apply<ops::multiply>(padded_input(g, builder, entry, {}), ids[entry.input(w)]));
        if (!is_literal(entry.body, entry.input(bias), 0)) {
            node start = map_in_place_of(entry);
            start.counts.size = channel_axis(entry);
            start.reduced = 0, start.combiner = none;
            start.body = builder.finish(ids[entry.input(bias)]);
            maps.push(std::move(start));
            sum.accumulates = true;
        }
        maps.push(std::move(sum));
        return maps;
    }

private:
    /// The conversions of an operand, applied to another memlet.
    static constexpr int converted(tasklet_builder& builder, const tasklet& body, int id, int memlet) {
        const instruction& last = body[id];
        if (last.kind == instruction_kind::read) return builder.read(memlet);
        return builder.apply(last.code, last.type, converted(builder, body, last.operands[0], memlet));
    }
};

} // namespace memlet::detail::library
