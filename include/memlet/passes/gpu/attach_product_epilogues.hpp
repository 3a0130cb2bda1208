#pragma once

// A GEMM and a map that only adds a bias, clips at 0 or narrows its result become a group, which cuBLASLt runs in one
// call. The group has all the axes of the result, so that its members say which of theirs correspond.

#include <memlet/library/gemm/cublas.hpp>
#include <memlet/passes/lift/epilogues.hpp>
#include <memlet/passes/schedule/groups.hpp>

#include <utility>

namespace memlet::detail::passes {

/// Whether a step reads, and perhaps widens, a vector that is stored like the map's target.
constexpr bool is_bias(const graph& g, const node& map, int id) {
    const instruction& source = map.body[map.body[id].is(ops::code<ops::cast>) ? map.body[id].operands[0] : id];
    return source.kind == instruction_kind::read && source.type == map.body.back().type && is_single(source.axes) &&
           library::can_address(g, source.code) && g.array_of(source.code) != g.target_of(map);
}

/// Whether a map is `[narrow]([relu](result [+ bias]))`, where it has the result through `read`.
constexpr bool is_product_epilogue(const graph& g, const node& product, const node& map, int read) {
    const tasklet& body = map.body;
    const auto is_result = [&](int id) { return body[id].kind == instruction_kind::read && body[id].code == read; };
    int id = body.size() - 1;
    if (body[id].is(ops::code<ops::cast>)) {
        if (!library::cublas::is_half(body[id].type) ||
            body[id].type != library::cublas::stored_type(product.body, product.input(library::gemm::a)))
            return false;
        id = body[id].operands[0];
    }
    if (body[id].is(ops::code<ops::relu>)) id = body[id].operands[0];
    if (!body[id].is(ops::code<ops::add>)) return is_result(id) && !is_copy(map);
    const int first = body[id].operands[0];
    const int second = body[id].operands[1];
    return is_result(first) ? is_bias(g, map, second) : is_result(second) && is_bias(g, map, first);
}

/// The map's axis for each one of the result, if `read` goes through just what the product writes; else empty.
constexpr axis_list corresponding_axes(graph& g, const node& product, const node& map, int read) {
    const int count = count_of(product.all_axes() & ~product.reduced);
    if (map.counts.size != count || g.memlets[read].axes != map.all_axes()) return {};
    axis_list own;
    substitution renaming;
    for (int axis = 0; axis < count; ++axis) {
        const bit_set found = g.symbols.variables(g.memlets[read].subscripts[axis_along(g, product.write, axis)]);
        if (!is_single(found) || map.counts[lowest(found)] != product.counts[axis]) return {};
        own.push(lowest(found));
        renaming.bind(axis, g.symbols.variable(lowest(found)));
    }
    return renamed(g, product.write, renaming) == read ? own : axis_list{};
}

/// The map that alone uses the result of a GEMM: in place right after it, or through a transient.
constexpr epilogue user_of_product(graph& g, int position) {
    const node& product = g.nodes[position];
    const int result = g.target_of(product);
    if (position + 1 < g.nodes.size()) {
        const node& next = g.nodes[position + 1];
        if (next.is_plain_map() && next.depth == product.depth && g.target_of(next) == result &&
            (context_of(g, next) & ~any_counter) == 0)
            return {position + 1, next.write};
    }
    // Such a layout makes plain matrices of the axes, which that of the map's target would not.
    if (g.arrays[result].keeps_its_layout) return {};
    return fusable_epilogue_of(g, usage_of_arrays(g), position);
}

constexpr bool attach_product_epilogue(graph& g, int position) {
    const epilogue after = user_of_product(g, position);
    if (after.position == none) return false;
    node product = g.nodes[position];
    node map = g.nodes[after.position];
    if (reads(g, product, g.target_of(map)) || !is_product_epilogue(g, product, map, after.read)) return false;
    map.tiled_axes = corresponding_axes(g, product, map, after.read);
    if (map.tiled_axes.size == 0) return false;

    array& result = g.arrays[g.target_of(product)];
    if (g.target_of(product) != g.target_of(map)) result.where = storage::tile;
    for (int axis = 0; axis < map.counts.size; ++axis) {
        product.tiled_axes.push(axis);
        if (result.where == storage::tile) result.tiled_axes.push(axis_along(g, product.write, axis));
    }
    g.note(map, attempt::grouping, obstacle::none, motive::shared_rows);
    list<node> nodes;
    nodes.push(group_node(map, 2)), nodes.push(std::move(product)), nodes.push(std::move(map));
    g.nodes[position].kind = node_kind::removed;
    splice(g, after.position, after.position + 1, nodes);
    sweep_removed_nodes(g);
    return true;
}

constexpr int attach_product_epilogues(graph& g) {
    int changes = 0;
    for (int position = g.nodes.size() - 1; position >= 0; --position) {
        const node& product = g.nodes[position];
        if (library::gemm::is(product) && !product.accumulates && !product.is_setup() &&
            kind_of(g.arrays[g.target_of(product)].type) == number_kind::real && attach_product_epilogue(g, position))
            ++changes;
    }
    return changes;
}

} // namespace memlet::detail::passes
