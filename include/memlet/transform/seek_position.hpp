#pragma once

// Lowering finds an extreme, and then its first position. One sweep can do without the extreme.
//
//     map i, k: m(i) = min of x(i, k)
//     map i, k: p(i) = min of where(x(i, k) == m(i), k, nowhere)          map i, k: p(i) = argmin of x(i, k)

#include <memlet/analysis/conflicts.hpp>
#include <memlet/transform/edit.hpp>

namespace memlet::detail {

/// The read that an instruction is, or that it only widens to an integer; else `none`.
constexpr int read_behind(const tasklet& body, int id) {
    if (body[id].is(ops::code<ops::cast>) && kind_of(body[id].type) == number_kind::integer) {
        const dtype source = body[body[id].operands[0]].type;
        if (kind_of(source) != number_kind::integer || !range_of(body[id].type).holds(range_of(source))) return none;
        id = body[id].operands[0];
    }
    return body[id].kind == instruction_kind::read ? id : none;
}

/// The comparison by which a map picks the positions whose least it takes, or `none`.
constexpr int test_for_extreme(graph& g, const node& map) {
    if (!map.is_reduction() || map.combiner != ops::code<ops::min> || !is_single(map.reduced) || map.accumulates ||
        map.writes_in_tasklet || !map.body.back().is(ops::code<ops::where>) || map.body.back().type != dtype::int64)
        return none;
    const int* const choice = map.body.back().operands;
    const instruction &test = map.body[choice[0]], &position = map.body[choice[1]], &beyond = map.body[choice[2]];
    const int axis = lowest(map.reduced);
    if (position.kind != instruction_kind::symbolic || g.symbols.bare_variable(position.value) != axis ||
        beyond.kind != instruction_kind::constant ||
        !(beyond.value.is(ops::nowhere) || beyond.value == map.counts[axis]))
        return none;
    if (test.is(ops::code<ops::equal>))
        return kind_of(map.body[test.operands[0]].type) == number_kind::integer ? choice[0] : none;
    if (!test.is(ops::code<ops::logical_or>)) return none;
    const instruction &equals = map.body[test.operands[0]], &is_nan = map.body[test.operands[1]];
    return equals.is(ops::code<ops::equal>) && is_nan.is(ops::code<ops::not_equal>) &&
                   is_nan.operands[0] == equals.operands[0] && is_nan.operands[1] == equals.operands[0]
               ? test.operands[0]
               : none;
}

/// Returns false, and changes nothing, unless the map at `position` is the second of such two.
constexpr bool seek_position(graph& g, int position) {
    node& map = g.nodes[position];
    const int test = test_for_extreme(g, map);
    if (test == none) return false;
    const int term = read_behind(map.body, map.body[test].operands[0]);
    const int best = read_behind(map.body, map.body[test].operands[1]);
    if (term == none || best == none || !ops::has_an_extreme(map.body[term].type)) return false;
    const int source = sole_producer(g, usage_of_arrays(g), g.array_of(map.body[best].code));
    if (source == none || source > position) return false;
    const node& extreme = g.nodes[source];
    const int own = extreme.is_reduction() ? read_behind(extreme.body, extreme.body.size() - 1) : none;
    if (own == none || extreme.body[own].code != map.body[term].code || extreme.write != map.body[best].code ||
        (extreme.combiner != ops::code<ops::min> && extreme.combiner != ops::code<ops::max>) ||
        extreme.counts != map.counts || extreme.reduced != map.reduced || !can_delay(g, source, position))
        return false;
    tasklet_builder builder(g);
    map.combiner = ops::code_of_position(extreme.combiner);
    map.body = builder.finish(builder.write(map.write, builder.read(map.body[term].code), 1, map.combiner));
    map.writes_in_tasklet = true;
    return true;
}

} // namespace memlet::detail
