#pragma once

// Finds the names that a program gives to its arguments, values and indices.

#include <memlet/graph/given_names.hpp>
#include <memlet/lang/program.hpp>

namespace memlet::detail {

class name_collector {
public:
    given_names found;

    constexpr explicit name_collector(const program& code) : code_(code), visited_(code.expressions.size()) {
        const auto add = [](auto& names, const index_name& name) {
            if (names.size < given_names::max_names) names.push(name);
        };
        for (const index_name& name : code.asked.arguments) add(found.arguments, name);
        for (const named_value& value : code.named) add(found.values, value.name);
        for (const index_name& name : code.names) add(found.indices, name);
        for (const statement& entry : code.statements) {
            ++visit_;
            for (const int root : {entry.target, entry.value})
                if (root != none) visit(root, entry.line, 0);
        }
    }

private:
    /// Those that the user has named, outside of any subscript or reduction.
    constexpr bit_set indices_in(int id, int depth = 0) const {
        const expression& e = code_[id];
        if (e.kind == expression_kind::index || e.kind == expression_kind::ranged_index)
            return e.code < code_.names.size() ? bit(e.code) : 0;
        bit_set indices = 0;
        for (int n = 0; n < e.operands.size && e.kind == expression_kind::apply && depth < 4; ++n)
            indices |= indices_in(e.operands[n], depth + 1);
        return indices;
    }

    constexpr void visit(int id, int line, bit_set reduced) {
        if (visited_[id] == visit_) return;
        visited_[id] = visit_;
        const expression& e = code_[id];
        if (code_.line_of(id) != 0) line = code_.line_of(id);
        for (int n = 1; n < e.operands.size; ++n) {
            if (e.kind == expression_kind::reduce) reduced |= indices_in(e.operands[n]);
            const expression& base = code_[e.operands[0]];
            if (e.kind != expression_kind::element || base.kind != expression_kind::array ||
                code_.arrays[base.code].traits.where != storage::argument)
                continue;
            if (const bit_set own = indices_in(e.operands[n]); is_single(own))
                note({base.code, n - 1, line, lowest(own), (own & reduced) != 0});
        }
        for (const int operand : e.operands) visit(operand, line, reduced);
    }

    constexpr void note(const index_use& use) {
        for (const index_use& earlier : found.uses)
            if (earlier == use) return;
        if (found.uses.size < given_names::max_uses) found.uses.push(use);
    }

    const program& code_;
    list<int> visited_;
    int visit_ = 0;
};

constexpr given_names names_in(const program& code) { return name_collector(code).found; }

} // namespace memlet::detail
