#pragma once

// Extents that a kernel requires to be equal, so that passes see one symbol for all of them.

#include <memlet/symbolic/affine.hpp>

namespace memlet::detail {

class equalities {
public:
    /// Assumes a == b from now on, by expressing the newest atom in older ones; that keeps `canonical` finite.
    constexpr void assume(algebra& symbols, affine a, affine b) {
        const affine left = canonical(symbols, a);
        const affine zero = symbols.subtract(left, canonical(symbols, b));
        term newest;
        for (int at = zero.terms; at != 0; at = symbols.terms[at].rest) {
            const term& next = symbols.terms[at];
            // An input holds no other atom, so an older one may as well be expressed in it.
            if (next.coefficient == 1 || next.coefficient == -1 || !is_input(symbols.atom_of(next.symbol).kind))
                newest = next;
        }
        if (newest.coefficient != 1 && newest.coefficient != -1) return;
        while (replacements_.size() <= newest.symbol - variable_count) replacements_.push({});
        replacement& entry = replacements_[newest.symbol - variable_count];
        if (entry.known) return;
        entry = {symbols.add(symbols.variable(newest.symbol), zero, -newest.coefficient), true};
        ++assumed_;
    }

    /// An equal affine expression in which replaced atoms no longer occur.
    constexpr affine canonical(algebra& symbols, affine expr) {
        if (expr.terms == 0 || assumed_ == 0) return expr;
        while (known_.size() <= expr.terms) known_.push({});
        if (known_[expr.terms].assumed != assumed_) {
            const term first = symbols.terms[expr.terms];
            const affine head = canonical(symbols, first.symbol);
            const affine all = symbols.add(canonical(symbols, affine{0, first.rest}), head, first.coefficient);
            known_[expr.terms] = {all, assumed_};
        }
        return symbols.add(known_[expr.terms].value, {expr.constant});
    }

private:
    struct replacement {
        affine value;
        bool known = false;
    };

    constexpr affine canonical(algebra& symbols, int symbol) {
        const int id = symbol - variable_count;
        if (id >= 0 && id < replacements_.size() && replacements_[id].known)
            return canonical(symbols, replacements_[id].value);
        if (id < 0 || is_input(symbols.atoms[id].kind)) return symbols.variable(symbol);
        const atom inner = symbols.atoms[id];
        const affine a = canonical(symbols, inner.a);
        return symbols.rebuilt(inner, a, canonical(symbols, inner.b));
    }

    /// The canonical affine expression of a list of terms, as of some number of assumptions.
    struct remembered {
        affine value;
        int assumed = 0;
    };

    list<replacement> replacements_;
    list<remembered> known_;
    int assumed_ = 0;
};

} // namespace memlet::detail
