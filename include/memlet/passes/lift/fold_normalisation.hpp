#pragma once

// Batch norm after a convolution: a root or a quotient that is the same for all sums of a filter goes into a table,
// which a prepared kernel makes once. The operations keep their order, and so their values.

#include <memlet/passes/lift/epilogues.hpp>

namespace memlet::detail::passes {

/// The last instruction that varies along `filter` alone, and that is or follows a root or a quotient; or `none`.
constexpr int instruction_for_each_filter(const tasklet& body, int filter) {
    list<bool> is_costly(body.size());
    int last = none;
    for (int n = 0; n < body.size(); ++n) {
        const instruction& entry = body[n];
        if (entry.kind != instruction_kind::apply || entry.axes != bit(filter)) continue;
        is_costly[n] = entry.is(ops::code<ops::sqrt>) || entry.is(ops::code<ops::divide>);
        for (const int operand : entry.operands) is_costly[n] = is_costly[n] || (operand != none && is_costly[operand]);
        if (is_costly[n]) last = n;
    }
    return last;
}

constexpr int fold_normalisation(graph& g) {
    int changes = 0;
    for (int position = 0; position < g.nodes.size(); ++position) {
        if (!library::conv::is(g.nodes[position])) continue;
        const epilogue after = epilogue_of(g, usage_of_arrays(g), position);
        const int filter =
            after.position == none ? none : axis_in_epilogue(g, g.nodes[position], after, library::conv::filter_axis);
        if (filter == none) continue;
        for (int at = after.position;; ++at, ++changes) {
            const int id = instruction_for_each_filter(g.nodes[at].body, filter);
            if (id == none) break;
            list<node> table;
            table.push(extract_instruction(g, g.nodes[at], id));
            splice(g, at, at, table);
        }
    }
    return changes;
}

} // namespace memlet::detail::passes
