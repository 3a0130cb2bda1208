#pragma once

// Replaces a pattern of whole-array operations in a traced program, before it is lowered. There a product is still one
// expression with its operands' transposes and slices, whatever the passes will make of it.
//
//     y = matmul(transpose(a), transpose(b))        y = transpose(matmul(b, a))

#include <memlet/lang/program.hpp>

#include <bit>
#include <cstdint>
#include <optional>

namespace memlet::detail {

/// For each wildcard, the expression that it stands for.
using bound_expressions = small_list<int, max_wildcards>;

/// Both sides are expressions over wildcards, in the program that they are applied to.
struct program_rule {
    int from = none, to = none;
    bool (*holds)(const program& code, const bound_expressions& bound) = nullptr;
};

/// For each expression up to `root`, whether that is made of it.
constexpr list<bool> parts_of(const program& code, int root) {
    list<bool> is_part(root + 1);
    is_part[root] = true;
    for (int id = root; id >= 0; --id)
        for (int n = 0; n < code[id].operands.size && is_part[id]; ++n) is_part[code[id].operands[n]] = true;
    return is_part;
}

/// For each expression, the first statement that uses it, or `none`.
constexpr list<int> first_uses(const program& code) {
    list<int> first(code.expressions.size());
    for (int& statement : first) statement = none;
    const auto use = [&](int id, int statement) {
        if (id != none && statement != none && (first[id] == none || statement < first[id])) first[id] = statement;
    };
    for (int n = 0; n < code.statements.size(); ++n) {
        use(code.statements[n].target, n), use(code.statements[n].value, n);
        for (const int operand : code.statements[n].operands) use(operand, n);
    }
    for (int id = first.size() - 1; id >= 0; --id)
        for (const int operand : code[id].operands) use(operand, first[id]);
    return first;
}

/// The wildcards in an expression. All bits are set if it holds a table, which belongs to one place in a program.
constexpr bit_set wildcards_in(const program& code, int root) {
    const list<bool> is_part = parts_of(code, root);
    bit_set found = 0;
    for (int id = 0; id <= root; ++id) {
        if (is_part[id] && code[id].kind == expression_kind::wildcard) found |= bit(code[id].code);
        if (is_part[id] && code[id].kind == expression_kind::table) found = ~bit_set{0};
    }
    return found;
}

/// Whether an expression is one number that no index has a part in.
constexpr bool is_invariant(const program& code, int root) {
    const list<bool> is_part = parts_of(code, root);
    for (int id = 0; id <= root; ++id)
        if (is_part[id] && code[id].kind >= expression_kind::index && code[id].kind <= expression_kind::parameter)
            return false;
    return code[root].rank == 0;
}

constexpr std::optional<double> literal_in(const expression& e) {
    if (e.kind != expression_kind::constant) return {};
    if (e.value.type == dtype::float64) return std::bit_cast<double>(e.payload);
    return e.value.type == dtype::uint64 ? static_cast<double>(static_cast<std::uint64_t>(e.payload))
                                         : static_cast<double>(e.payload);
}

class program_rewriter {
public:
    int changes = 0;

    /// Goes over the program once, operands first, so what the rule makes is not matched again.
    constexpr program_rewriter(program& code, const program_rule& rule, const list<bool>& may_match)
        : code_(code), rule_(rule), may_match_(may_match) {
        const list<int> first = first_uses(code);
        for (int id = 0; id < first.size(); ++id)
            successors_.push(first[id] == none ? id : successor_of(id, first[id]));
        for (statement& entry : code.statements) {
            if (entry.target != none) entry.target = place_for(entry.target);
            if (entry.value != none) entry.value = successors_[entry.value];
            for (int& operand : entry.operands)
                operand = entry.kind == statement_kind::push ? place_for(operand) : successors_[operand];
        }
        for (named_value& entry : code.named) entry.expression = successors_[entry.expression];
    }

private:
    struct goal {
        int pattern = 0, found = 0;
    };

    constexpr expression with_new_operands(int id) const {
        expression e = code_[id];
        for (int& operand : e.operands) operand = successors_[operand];
        return e;
    }

    constexpr int successor_of(int id, int statement) {
        int next = code_.add(with_new_operands(id));
        bound_expressions nothing;
        while (nothing.size < max_wildcards) nothing.push(none);
        list<goal> goals;
        goals.push({rule_.from, next});
        if (const std::optional<bound_expressions> bound = solve(goals, nothing)) {
            code_.replaced.push({statement, next});
            list<int> made(rule_.to + 1);
            next = instance_of(rule_.to, *bound, made);
            ++changes;
        }
        while (may_match_.size() <= next) may_match_.push(false);
        may_match_[next] = may_match_[id];
        if (code_.line_of(id) != 0) code_.note_line(next, code_.line_of(id));
        return next;
    }

    /// What is assigned to stays a place. Only its subscripts change.
    constexpr int place_for(int id) {
        if (code_[id].kind == expression_kind::array) return id;
        expression e = with_new_operands(id);
        e.operands[0] = place_for(code_[id].operands[0]);
        return code_.add(e);
    }

    /// A number of the kernel stands for a real wildcard as it would be converted beside an array of that type.
    static constexpr bool fits(const expression& wildcard, const expression& found) {
        const number_kind wanted = kind_of(wildcard.value.type);
        const bool converts = found.value.weak && wanted >= number_kind::real && kind_of(found.value.type) <= wanted;
        return found.rank == wildcard.rank && (found.value.type == wildcard.value.type || converts);
    }

    /// Both orders of an operation that commutes are tried, each with all goals that are left.
    constexpr std::optional<bound_expressions> solve(list<goal> goals, bound_expressions bound) const {
        while (!goals.empty()) {
            const goal next = goals.back();
            goals.pop();
            const expression& wanted = code_[next.pattern];
            const expression& found = code_[next.found];
            if (wanted.kind == expression_kind::wildcard) {
                if (!fits(wanted, found) || next.found >= may_match_.size() || !may_match_[next.found] ||
                    (bound[wanted.code] != none && bound[wanted.code] != next.found))
                    return {};
                bound[wanted.code] = next.found;
                continue;
            }
            if (wanted.kind != found.kind || wanted.code != found.code || wanted.payload != found.payload ||
                wanted.value.type != found.value.type || wanted.operands.size != found.operands.size)
                return {};
            if (wanted.kind == expression_kind::apply && ops::commutes(wanted.code)) {
                list<goal> swapped = goals;
                swapped.push({wanted.operands[0], found.operands[1]});
                swapped.push({wanted.operands[1], found.operands[0]});
                if (const std::optional<bound_expressions> solution = solve(swapped, bound)) return solution;
            }
            for (int n = 0; n < wanted.operands.size; ++n) goals.push({wanted.operands[n], found.operands[n]});
        }
        if (!rule_.holds(code_, bound)) return {};
        return bound;
    }

    /// `made` holds the instance of each part so far, plus one.
    constexpr int instance_of(int pattern, const bound_expressions& bound, list<int>& made) {
        if (made[pattern] != 0) return made[pattern] - 1;
        expression e = code_[pattern];
        int id = none;
        if (e.kind == expression_kind::wildcard) {
            id = code_[bound[e.code]].value.weak ? code_.cast(bound[e.code], e.value.type) : bound[e.code];
        } else {
            for (int& operand : e.operands) operand = instance_of(operand, bound, made);
            id = code_.add(e);
        }
        made[pattern] = id + 1;
        return id;
    }

    program& code_;
    program_rule rule_;
    list<bool> may_match_;
    list<int> successors_;
};

} // namespace memlet::detail
