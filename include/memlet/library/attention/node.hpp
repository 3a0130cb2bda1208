#pragma once

// The attention node: result(i, c) = the sum over j of softmax_j(score(i, j)) * V(j, c), where the score is a function
// of the sum over l of Q(i, l) * K(j, l). It needs no array of scores.

#include <memlet/library/gemm/cublas.hpp>
#include <memlet/library/operands.hpp>
#include <memlet/transform/edit.hpp>

#include <bit>
#include <cstdint>
#include <limits>
#include <string_view>

namespace memlet::detail::library {

/// Its last two axes, j and l, are the reduced ones. Any besides those, i and c are a batch. Q, K and V have one half
/// type, to which the weights may be rounded.
struct attention : descriptor_defaults {
    static constexpr int tag = 5;
    static constexpr std::string_view word = "attention", name = "attention";
    static constexpr int max_depth = 128; // of l and of c

    /// Positions in `node::inputs`.
    enum input : std::uint8_t {
        query,
        key,
        value,
        dot, // Q * K, which in the score stands for its sum
        score,
        first_key, // outside the range from here...
        end_key,   // ...up to here, the score is minus infinity
        may_skip,  // V is finite, so a key with no weight adds nothing
    };
    static constexpr std::string_view input_names[] = {"Q", "K", "V", "", "score", "first key", "end key", ""};
    static constexpr std::string_view output_name = "result";

    static constexpr bool is(const node_header& entry) {
        return entry.kind == node_kind::library && entry.library_tag() == tag;
    }

    /// Each is `none` if the operands' axes leave no such.
    struct axis_roles {
        int row, column, key, term;

        constexpr axis_roles(int depth, bit_set of_query, bit_set of_key, bit_set of_value, bit_set of_score)
            : row(last_of(of_query & ~of_key & ~of_value)), column(last_of(of_value & ~of_score)), key(depth - 2),
              term(depth - 1) {}

    private:
        static constexpr int last_of(bit_set axes) { return static_cast<int>(std::bit_width(axes)) - 1; }
    };

    static constexpr axis_roles roles_of(const node& entry) {
        const auto axes = [&](input which) { return entry.body[entry.input(which)].axes; };
        return {entry.counts.size, axes(query), axes(key), axes(value), axes(score)};
    }

    static constexpr std::string_view violation(const graph& g, const node& entry) {
        if (entry.as_library().inputs.size != may_skip + 1 || entry.counts.size < 4 || !is_rectangular(g, entry) ||
            entry.accumulates || entry.reduced != (entry.all_axes() & ~first_bits(entry.counts.size - 2)))
            return "an attention node is malformed";
        const auto at = [&](input which) -> const instruction& { return entry.body[entry.input(which)]; };
        const axis_roles axis = roles_of(entry);
        if (axis.row == none || axis.column == none || (at(query).axes & entry.reduced) != bit(axis.term) ||
            (at(key).axes & entry.reduced) != entry.reduced || (at(value).axes & entry.reduced) != bit(axis.key) ||
            ((at(first_key).axes | at(end_key).axes) & (entry.reduced | bit(axis.column))) != 0 ||
            at(may_skip).axes != 0)
            return "an operand of attention has the wrong axes";
        if (!cublas::are_widened_halves(entry.body, entry.input(query), entry.input(key)) ||
            !cublas::are_widened_halves(entry.body, entry.input(query), entry.input(value)) ||
            !at(dot).is(ops::code<ops::multiply>) || at(score).type != dtype::float32 ||
            at(first_key).type != dtype::int64 || at(end_key).type != dtype::int64 ||
            at(may_skip).type != dtype::boolean)
            return "an operand of attention has the wrong type";
        const bit_set of_matrices = entry.reduced | bit(axis.row) | bit(axis.column);
        const auto is_matrix = [&](int memlet) {
            for (const affine& subscript : g.memlets[memlet].subscripts)
                if (!is_linear(g.symbols, subscript, g.memlets[memlet].axes & of_matrices)) return false;
            return (g.memlets[memlet].context & ~any_counter) == 0;
        };
        for (const input which : {query, key, value})
            if (!is_matrix(memlet_behind(entry.body, entry.input(which))))
                return "an operand of attention is no matrix";
        return is_matrix(entry.write) ? "" : "the result of attention is no matrix";
    }

    static constexpr list<node> expand(graph& g, const node& entry) {
        const axis_roles axis = roles_of(entry);
        const bit_set rows = entry.all_axes() & ~entry.reduced & ~bit(axis.column), pairs = rows | bit(axis.key);
        tasklet_builder builder(g);
        list<node> maps;
        // Adds a map, and returns the instruction that reads its result.
        const auto stored = [&](int id, bit_set kept, bit_set reduced = 0, int combiner = none) {
            node map = map_in_place_of(entry);
            for (int n = 0; n < map.counts.size; ++n)
                if (!has(kept | reduced, n)) map.counts[n] = {1};
            map.reduced = reduced, map.combiner = combiner;
            map.body = builder.finish(id);
            map.write = add_transient(g, dtype::float32, entry.counts, kept);
            return builder.read(maps[maps.push(map)].write);
        };
        list<int> ids(entry.body.size());
        for (int n = 0; n < ids.size(); ++n) {
            ids[n] = builder.copy(entry.body[n], ids, {});
            if (n == entry.input(dot)) ids[n] = stored(ids[n], pairs, bit(axis.term), ops::code<ops::add>);
        }
        const auto operand = [&](input which) { return ids[entry.input(which)]; };
        const int position = builder.symbolic(g.symbols.variable(axis.key));
        const int has_begun = builder.compare(ops::code<ops::less_equal>, operand(first_key), position);
        const int goes_on = builder.compare(ops::code<ops::less>, position, operand(end_key));
        const int is_seen = builder.apply<ops::logical_and>(has_begun, goes_on);
        const int least = builder.cast(
            builder.constant(dtype::float64, std::bit_cast<std::int64_t>(-std::numeric_limits<double>::infinity())),
            dtype::float32);
        const int scores =
            stored(builder.apply(ops::code<ops::where>, dtype::float32, is_seen, operand(score), least), pairs);
        const int greatest = stored(scores, rows, bit(axis.key), ops::code<ops::max>);
        const int weights = stored(builder.apply<ops::exp>(builder.apply<ops::subtract>(scores, greatest)), pairs);
        const int total = stored(weights, rows, bit(axis.key), ops::code<ops::add>);
        const int term = builder.apply<ops::multiply>(builder.apply<ops::divide>(weights, total), operand(value));
        const int sum = stored(term, rows | bit(axis.column), bit(axis.key), ops::code<ops::add>);
        node last = map_in_place_of(entry);
        last.counts.size -= 2, last.reduced = 0, last.combiner = none;
        last.body = builder.finish(builder.cast(sum, g.arrays[g.target_of(entry)].type));
        maps.push(last);
        return maps;
    }
};

} // namespace memlet::detail::library
