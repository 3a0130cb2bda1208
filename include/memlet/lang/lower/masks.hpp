#pragma once

// A conditional write computes its value at every point. So that no point which is not chosen raises a floating-point
// exception, a division, root or logarithm is given 1 there.

#include <memlet/lang/lower/sharing.hpp>

namespace memlet::detail {

/// The operand that can be outside the domain of an operation on reals, or `none`.
constexpr int operand_to_mask(int code) {
    for (const int division : {ops::code<ops::divide>, ops::code<ops::mod>, ops::code<ops::floor_div>,
                               ops::code<ops::fmod>, ops::code<ops::remainder>})
        if (code == division) return 1;
    for (const int function : {ops::code<ops::sqrt>, ops::code<ops::pow>, ops::code<ops::log>, ops::code<ops::log2>,
                               ops::code<ops::log10>, ops::code<ops::log1p>, ops::code<ops::logb>, ops::code<ops::asin>,
                               ops::code<ops::acos>, ops::code<ops::acosh>})
        if (code == function) return 0;
    return none;
}

/// For each expression, the guards that every use of it is under, at the point where it is computed.
class mask_finder {
public:
    /// The first `count` of those of a statement.
    struct common_guards {
        int statement = none;
        int count = 0;
    };
    list<common_guards> all; // empty if there is nothing to mask

    constexpr mask_finder(const program& code, const inference& known, const list<sharing>& sharings) : known_(known) {
        bool has_guards = false;
        for (const statement_facts& facts : known.statements) has_guards = has_guards || !facts.guards.empty();
        if (!has_guards || !code.asked.target.raises_float_exceptions) return;
        all = list<common_guards>(code.expressions.size());
        for (int n = 0; n < code.statements.size(); ++n) use_in(code, n);
        for (int id = all.size() - 1; id >= 0; --id) {
            if (all[id].statement == none) continue;
            const expression& e = code[id];
            const bool is_reduction = e.kind == expression_kind::reduce;
            if (known.facts[id].is_datum) all[id].count = 0; // it is part of a subscript or a range
            const int count = e.kind == expression_kind::apply         ? all[id].count
                              : is_reduction && !sharings[id].repeated ? count_around_reduction(id)
                                                                       : 0;
            for (int n = 0; n < e.operands.size; ++n)
                use(e.operands[n], {all[id].statement, is_reduction && n > 0 ? 0 : count});
        }
    }

private:
    constexpr void use_in(const program& code, int position) {
        const statement& s = code.statements[position];
        const statement_facts& facts = known_.statements[position];
        // The guards of an irregular statement are axes, so its own map needs no mask.
        const int count = facts.is_irregular ? 0 : facts.guards.size();
        int guard = 0;
        for_each_root(code, s, facts, [&](int id) {
            // The guards come first, each under those before it.
            const bool is_value =
                id == s.value || (s.kind == statement_kind::assign && s.operands.size > 0 && id == s.operands[0]);
            use(id, {position, guard < facts.guards.size() ? (guard < count ? guard : 0) : is_value ? count : 0});
            ++guard;
        });
    }

    constexpr void use(int id, common_guards user) {
        common_guards& entry = all[id];
        if (entry.statement == none) entry = user;
        const list<int>& known = known_.statements[entry.statement].guards;
        int count = 0;
        while (count < entry.count && count < user.count &&
               known[count] == known_.statements[user.statement].guards[count])
            ++count;
        entry.count = count;
    }

    /// Inside a reduction, an index that it binds is no longer the guard's.
    constexpr int count_around_reduction(int id) const {
        bit_set bound = 0;
        for (const index_range& range : known_.facts[id].ranges) bound |= bit(range.variable);
        const list<int>& guards = known_.statements[all[id].statement].guards;
        int count = 0;
        while (count < all[id].count && (known_.facts[guards[count]].free & bound) == 0) ++count;
        return count;
    }

    const inference& known_;
};

} // namespace memlet::detail
