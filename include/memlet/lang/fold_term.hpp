#pragma once

// The operation of a fold is given the term as an expression, whose indices a reduction in that operation must not
// capture: in `r + sum(k, w(k) * e)`, e is one value, even if it is x(k).

#include <memlet/lang/program.hpp>

namespace memlet::detail {

class capture_avoider {
public:
    /// `term` is the mark that `program::fold_term` has made.
    constexpr capture_avoider(program& code, int term) : code_(code), term_(term) {}

    /// The expression, with new names for the indices of the term that binders around it have.
    constexpr int without_captures(int id) {
        for (int n = term_; n <= id; ++n) {
            bool holds = n == term_;
            for (const int operand : code_[n].operands) holds = holds || holds_term(operand);
            holds_term_.push(holds);
        }
        bool is_bound = false;
        for (int n = term_; n <= id; ++n) is_bound = is_bound || (holds_term(n) && is_binder(code_[n]));
        return is_bound ? renamed(id, {}) : id;
    }

private:
    struct renaming {
        int from = none, to = none;
    };
    struct scope {
        list<renaming> names;
        list<renaming> done; // expressions
    };

    constexpr bool holds_term(int id) const {
        return id >= term_ && id - term_ < holds_term_.size() && holds_term_[id - term_];
    }

    static constexpr bool is_binder(const expression& e) {
        return e.kind == expression_kind::reduce || e.kind == expression_kind::map || e.kind == expression_kind::scan;
    }
    constexpr int renamed(int id, const list<renaming>& names) {
        scope inside{names, {}};
        return rebuilt(id, inside);
    }

    constexpr int rebuilt(int id, scope& around) {
        if (id == term_ || (around.names.empty() && !holds_term(id))) return id;
        for (const renaming& earlier : around.done)
            if (earlier.from == id) return earlier.to;
        expression e = code_[id];
        scope own{around.names, {}};
        const bool binds = is_binder(e) && holds_term(id);
        const bool is_fold = e.is_fold();
        // The indices of a local are out of reach here.
        for (const renaming& name : around.names)
            if (e.kind == expression_kind::array && has(e.free, name.from))
                code_.fail_at_next_statement(diagnostic_kind::local_in_fold);
        const int indices_end = e.kind == expression_kind::scan ? 2 : e.operands.size - (is_fold ? 1 : 0);
        for (int n = 1; n < indices_end && binds; ++n)
            if (const int name = code_[e.operands[n]].code; name < program::max_names)
                own.names.push({name, code_.private_name(name)});
        for (int n = 0; n < e.operands.size; ++n)
            e.operands[n] = rebuilt(e.operands[n], binds && (n < indices_end || !is_fold) ? own : around);
        if (e.kind == expression_kind::accumulator && e.code != none) e.code = rebuilt(e.code, around);
        for (int n = around.names.size() - 1; n >= 0 && e.is_index(); --n)
            if (around.names[n].from == code_[id].code && e.code == code_[id].code) e.code = around.names[n].to;
        return around.done[around.done.push({id, code_.add(e)})].to;
    }

    program& code_;
    int term_;
    list<bool> holds_term_; // from `term_` on
};

} // namespace memlet::detail
