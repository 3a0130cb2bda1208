#pragma once

// The second stage of lowering: which expressions get a transient of their own, and how long each is needed.

#include <memlet/lang/lower/inference.hpp>
#include <memlet/lang/program.hpp>

namespace memlet::detail {

struct sharing {
    bool used = false;
    bool stored = false;   // computed by a map of its own; the fusion passes may undo that
    bool shared = false;   // asked for by more than one stored expression or statement...
    bool repeated = false; // ...or by one that is itself computed more than once
    int owner = none;      // the stored expression, or below `none` the statement, that asks for it
    int last_statement = none;
};

constexpr list<sharing> find_sharing(const program& code, const list<expression_facts>& facts) {
    list<sharing> all(code.expressions.size());
    const auto use = [&all](int id, int owner, bool repeated, int statement) {
        sharing& entry = all[id];
        entry.shared = entry.shared || (entry.used && entry.owner != owner);
        entry.repeated = entry.repeated || repeated || entry.shared;
        entry.used = true;
        entry.owner = owner;
        entry.last_statement = statement > entry.last_statement ? statement : entry.last_statement;
    };
    for (int n = 0; n < code.statements.size(); ++n) use(code.statements[n].value, none - 1 - n, false, n);

    for (int id = all.size() - 1; id >= 0; --id) {
        sharing& entry = all[id];
        const expression& e = code[id];
        if (!entry.used || e.kind == expression_kind::extent) continue;
        if (e.kind == expression_kind::reduce || e.kind == expression_kind::map) entry.stored = true;
        if (e.kind == expression_kind::apply && entry.shared && facts[id].reads_array &&
            !has(facts[id].free, accumulator_variable))
            entry.stored = true;
        // A stored value with free indices is computed once for each set of ranges that it is asked for.
        const bool passes_on = entry.repeated && (!entry.stored || facts[id].free != 0);
        for (const int operand : e.operands)
            use(operand, entry.stored ? id : entry.owner, passes_on, entry.last_statement);
        // Keeps every array inside one tasklet at one position.
        const bool moves = e.kind == expression_kind::element || e.kind == expression_kind::view;
        if (moves && code[e.operands[0]].kind == expression_kind::apply && code[e.operands[0]].rank > 0)
            all[e.operands[0]].stored = true;
    }
    return all;
}

} // namespace memlet::detail
