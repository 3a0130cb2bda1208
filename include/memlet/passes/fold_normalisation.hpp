#pragma once

// Batch norm after a convolution, however it is spelled: all that scales the sums of a filter becomes one factor, in a
// table that a prepared kernel makes once.

#include <memlet/passes/epilogues.hpp>
#include <memlet/passes/factors.hpp>

#include <utility>

namespace memlet::detail::passes {

/// A run of multiplications and one division by a root, each by what is the same for all sums of a filter.
struct scaling_chain {
    int first = none, last = none; // the steps before and after it
    list<int> factors;
    int divisor = none;
};

constexpr int only_user_of(const tasklet& body, int id) {
    int user = none;
    for (int n = id + 1; n < body.size(); ++n)
        for (const int operand : body[n].operands)
            if (operand == id && std::exchange(user, n) != none) return none;
    return user;
}

/// No root but 0 is so small that its reciprocal overflows, and dividing by 0 is multiplying by infinity.
constexpr bool is_root(const graph& g, const list<usage>& uses, const step& entry) {
    if (entry.kind != step_kind::read) return entry.is(ops::code<ops::sqrt>);
    const int source = sole_producer(g, uses, g.array_of(entry.code));
    return source != none && g.nodes[source].is_plain_map() && g.nodes[source].body.back().is(ops::code<ops::sqrt>);
}

/// The chain that follows the step `sums` and any shifts of it.
constexpr scaling_chain chain_after(const graph& g, const list<usage>& uses, const tasklet& body, int sums,
                                    bit_set filter) {
    scaling_chain chain{sums, sums, {}};
    for (int next = only_user_of(body, sums); next != none; next = only_user_of(body, chain.last = next)) {
        const step& entry = body[next];
        const int other = entry.operands[entry.operands[0] == chain.last ? 1 : 0];
        if (other == none || (body[other].axes & ~filter) != 0) break;
        const bool divides = entry.is(ops::code<ops::divide>) && other == entry.operands[1];
        if (entry.is(ops::code<ops::multiply>))
            chain.factors.push(other);
        else if (divides && chain.divisor == none && is_root(g, uses, body[other]))
            chain.divisor = other;
        else if (chain.first == chain.last && (entry.is(ops::code<ops::add>) || entry.is(ops::code<ops::subtract>)))
            chain.first = next;
        else
            break;
    }
    return chain;
}

/// Has the map multiply once in the place of the chain, and returns the step that is its factor.
constexpr int fold_chain(graph& g, node& map, const scaling_chain& chain) {
    const substitution unchanged;
    tasklet_builder builder(g);
    list<int> ids(map.body.size());
    input_list roots{{}, 2};
    for (int n = 0; n < ids.size(); ++n) {
        if (n != chain.last) {
            ids[n] = builder.copy(map.body[n], ids, unchanged);
            continue;
        }
        const int factors = product_of(builder, ids, chain.factors, map.body[n].type);
        roots[0] = builder.apply<ops::divide>(factors, ids[chain.divisor]);
        ids[n] = builder.apply<ops::multiply>(ids[chain.first], roots[0]);
    }
    roots[1] = builder.repeat(ids.back());
    map.body = builder.finish(roots);
    return roots[0];
}

constexpr int fold_normalisation(graph& g) {
    int changes = 0;
    for (int position = 0; position < g.nodes.size(); ++position) {
        if (!library::conv::is(g.nodes[position])) continue;
        const list<usage> uses = usage_of_arrays(g);
        const epilogue after = epilogue_of(g, uses, position);
        const int filter =
            after.position == none ? none : axis_in_epilogue(g, g.nodes[position], after, library::conv::filter_axis);
        if (filter == none || kind_of(g.arrays[g.array_of(after.read)].type) != number_kind::real) continue;
        node& map = g.nodes[after.position];
        int sums = 0;
        while (map.body[sums].kind != step_kind::read || map.body[sums].code != after.read) ++sums;
        const scaling_chain chain = chain_after(g, uses, map.body, sums, bit(filter));
        if (chain.divisor == none || map.body[chain.divisor].axes == 0) continue;
        const int factor = fold_chain(g, map, chain);
        list<node> table;
        table.push(extract_step(g, map, factor));
        splice(g, after.position, after.position, table);
        ++changes;
    }
    return changes;
}

} // namespace memlet::detail::passes
