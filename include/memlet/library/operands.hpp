#pragma once

// What the kinds of library node share.

#include <memlet/analysis/usage.hpp>
#include <memlet/graph/graph.hpp>
#include <memlet/library/descriptor.hpp>

namespace memlet::detail::library {

constexpr bool has_strides(const graph& g, int memlet) {
    for (const affine& expr : g.memlets[memlet].subscripts)
        if (!is_linear(g.symbols, expr, g.memlets[memlet].axes)) return false;
    return true;
}

/// A library takes a pointer and strides. It is given them even for an empty array, so they must need no data.
constexpr bool can_address(const graph& g, int memlet) {
    return has_strides(g, memlet) && (g.memlets[memlet].context & ~any_counter) == 0;
}

/// The memlet that an instruction reads and at most converts or conjugates, or `none`.
constexpr int memlet_behind(const tasklet& body, int id) {
    while (body[id].is(ops::code<ops::cast>) || body[id].is(ops::code<ops::conj>)) id = body[id].operands[0];
    return body[id].kind == instruction_kind::read ? body[id].code : none;
}

constexpr bool is_operand(const graph& g, const tasklet& body, int id) {
    const int memlet = memlet_behind(body, id);
    return memlet != none && can_address(g, memlet) && !g.arrays[g.array_of(memlet)].by_value;
}

/// A map with the axes and the write of a library node, and no tasklet yet.
constexpr node map_in_place_of(const node& entry) {
    node map{entry, {}};
    map.become(node_kind::map);
    return map;
}

} // namespace memlet::detail::library
