#pragma once

// The second stage of lowering: which expressions get a transient of their own, and how long each is needed.

#include <memlet/lang/lower/inference.hpp>
#include <memlet/lang/lower/scheduling.hpp>
#include <memlet/lang/program.hpp>

namespace memlet::detail {

struct sharing {
    bool used = false;
    bool stored = false;     // computed by a map of its own; the fusion passes may undo that
    bool on_request = false; // stored only because a schedule asks
    bool shared = false;     // asked for by more than one stored expression or statement...
    bool repeated = false;   // ...or by one that is itself computed more than once
    int owner = none;        // the stored expression, or below `none` the statement, that asks for it
    int last_statement = none;
    int copied_before = none; // of an array that changes while it is still needed: the statement that ends it
    int saved_before = none;  // of a part of such an array, or a value made of it, that is saved in its stead
};

constexpr bool is_element_of_array(const program& code, int id) {
    return code[id].kind == expression_kind::element && code[code[id].operands[0]].kind == expression_kind::array;
}

/// Whether a scope opens or ends from the statement `begin` up to `end`.
constexpr bool has_scope_between(const program& code, int begin, int end) {
    for (int n = begin; n < end; ++n)
        if (code.statements[n].is_marker()) return true;
    return false;
}

class sharing_finder {
public:
    list<sharing> all;

    constexpr sharing_finder(lowering_context& context, const inference& known)
        : all(context.code.expressions.size()), context_(context), code_(context.code), facts_(known.facts) {
        find_uses(known);
        if (save_parts_early()) find_uses(known);
    }

private:
    constexpr void find_uses(const inference& known) {
        for (int n = 0; n < code_.statements.size(); ++n) {
            const statement& s = code_.statements[n];
            for_each_root(code_, s, known.statements[n], [&](int id) { use(id, none - 1 - n, false, n, n + 1); });
        }
        for (int id = all.size() - 1; id >= 0; --id)
            if (all[id].used) pass_on(id);
    }

    /// Copying a whole array to keep an element or a row would make a linear loop quadratic. So what is needed after an
    /// array has changed is saved by itself, where that can be done. Returns whether it has started `all` anew for
    /// that.
    constexpr bool save_parts_early() {
        bool is_copied = false;
        for (const sharing& entry : all) is_copied = is_copied || entry.copied_before != none;
        if (!is_copied) return false;
        list<int> deadlines(all.size());
        list<sharing> fresh(all.size());
        bool saves = false;
        for (int id = 0; id < all.size(); ++id) {
            int& deadline = deadlines[id] = all[id].copied_before;
            for (const int operand : code_[id].operands)
                if (code_[id].kind != expression_kind::extent && deadlines[operand] != none &&
                    (deadline == none || deadlines[operand] < deadline))
                    deadline = deadlines[operand];
            if (deadline == none || code_[id].born > deadline || all[id].last_statement <= deadline ||
                !can_be_saved(id, deadline))
                continue;
            fresh[id].saved_before = deadline;
            saves = true;
        }
        if (saves) all = static_cast<list<sharing>&&>(fresh);
        return saves;
    }

    constexpr bool can_be_saved(int id, int deadline) const {
        const expression& e = code_[id];
        const bool is_closed = facts_[id].free == 0;
        if (e.kind == expression_kind::reduce || e.kind == expression_kind::map) return is_closed;
        if (e.kind != expression_kind::element && e.kind != expression_kind::view) return false;
        bool is_part = false;
        for (int n = 1; n < e.operands.size; ++n) {
            const expression& given = code_[e.operands[n]];
            const bool is_selector = given.kind == expression_kind::selector;
            if (is_selector && given.code >= static_cast<int>(selection::stretch)) return false;
            is_part = is_part || (is_selector ? given.code != static_cast<int>(selection::whole)
                                              : !facts_[e.operands[n]].has_indices());
        }
        if (!is_part) return false;
        // A place is subscripted while it is current. Any other may have been later, under a guard.
        if (code_[e.operands[0]].kind == expression_kind::array) return true;
        return is_closed && !has_scope_between(code_, deadline, all[id].last_statement);
    }

    /// The outermost loop around a statement that opens at `time` or later.
    constexpr int outermost_loop(int statement, int time) const {
        int found = none;
        for (int scope = code_.statements[statement].scope; scope >= time; scope = code_.statements[scope].scope)
            if (code_.statements[scope].kind != statement_kind::branch) found = scope;
        return found;
    }

    /// `time` is when the user was born.
    constexpr void use(int id, int owner, bool repeated, int statement, int time) {
        sharing& entry = all[id];
        const int loop = facts_[id].free == 0 ? outermost_loop(statement, code_[id].born) : none;
        const bool precedes_loop = loop != none && loop < time;
        entry.shared = entry.shared || (entry.used && entry.owner != owner) || precedes_loop;
        entry.repeated = entry.repeated || repeated || entry.shared;
        entry.used = true;
        entry.owner = owner;
        entry.last_statement = statement > entry.last_statement ? statement : entry.last_statement;
    }

    constexpr void pass_on(int id) {
        sharing& entry = all[id];
        const expression& e = code_[id];
        if (e.kind == expression_kind::array || e.kind == expression_kind::counter) return follow_leaf(e, entry);
        if (e.kind == expression_kind::extent &&
            (context_.result.symbols.context(facts_[e.operands[0]].shape[e.code].extent) & reads_data) == 0)
            return;
        const bool is_box = e.kind == expression_kind::reduce || e.kind == expression_kind::map ||
                            e.kind == expression_kind::scan || e.kind == expression_kind::conv ||
                            e.kind == expression_kind::user_node || e.kind == expression_kind::node_result;
        const bool is_worth_sharing = e.kind == expression_kind::apply && entry.shared && facts_[id].reads_array &&
                                      !has(facts_[id].free, accumulator_variable);
        const bool is_asked_for = e.kind == expression_kind::apply && wish_for(code_, id) == wish::kept &&
                                  !has(facts_[id].free, accumulator_variable);
        const bool is_saved = entry.saved_before != none;
        entry.stored = entry.stored || is_box || is_worth_sharing || (is_saved && !is_element_of_array(code_, id));
        entry.on_request = is_asked_for && !entry.stored;
        entry.stored = entry.stored || is_asked_for;
        // These are computed by maps of their own too.
        const bool owns = entry.stored || facts_[id].is_datum || e.kind == expression_kind::concat ||
                          e.kind == expression_kind::reshape;
        // A stored value with free indices is computed once for each set of ranges that it is asked for.
        const bool passes_on = entry.repeated && (!entry.stored || facts_[id].free != 0);
        for (const int operand : e.operands)
            use(operand, owns ? id : entry.owner, passes_on,
                is_saved && !facts_[operand].has_indices() ? entry.saved_before : entry.last_statement, e.born);
        // Keeps every array inside one tasklet at one position.
        const bool moves = e.kind == expression_kind::element || e.kind == expression_kind::view ||
                           e.kind == expression_kind::extended || e.kind == expression_kind::reshape;
        const bool is_library = e.kind == expression_kind::conv || e.kind == expression_kind::user_node ||
                                e.kind == expression_kind::handed;
        for (int n = 0; n < (is_library ? e.operands.size : moves ? 1 : 0); ++n)
            if (code_[e.operands[n]].kind == expression_kind::apply && code_[e.operands[n]].rank > 0)
                all[e.operands[n]].stored = true;
    }

    constexpr void follow_leaf(const expression& e, sharing& entry) {
        const list<statement>& statements = code_.statements;
        if (!code_.holds(statements[e.born].scope, entry.last_statement)) {
            context_.line = statements[entry.last_statement].line;
            return context_.fail(diagnostic_kind::escaped_value);
        }
        if (e.kind != expression_kind::array || !code_.arrays[e.code].traits.written) return;
        // What a loop reads, it needs until its last iteration is over.
        const int loop = outermost_loop(entry.last_statement, e.born);
        const int needed_until = loop == none ? entry.last_statement : statements[loop].end;
        int ends = none;
        for (int n = e.born; n < needed_until && entry.copied_before == none; ++n) {
            const bool changes = code_.assigns(statements[n], e.code);
            if (ends == none && (changes || statements[n].is_marker())) ends = n;
            if (changes) entry.copied_before = ends;
        }
    }

    lowering_context& context_;
    const program& code_;
    const list<expression_facts>& facts_;
};

} // namespace memlet::detail
