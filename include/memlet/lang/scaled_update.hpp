#pragma once

// In `c = alpha * matmul(a, b) + beta * c`, a beta of 0 leaves the old c unread, as in BLAS. That is written into the
// program, so that it holds whatever runs the product.

#include <memlet/lang/program.hpp>

namespace memlet::detail {

class scaled_update {
public:
    constexpr scaled_update(program& code, int target) : code_(code), target_(target) {}

    /// The value to assign, with `beta * where(beta == 0, 0, c)` in the place of `beta * c`.
    constexpr int guarded(int value) {
        const bool is_update = is_sum_of_terms(value) && kind_of(code_[value].value.type) >= number_kind::real;
        return is_update && has_product(value) ? with_guards(value) : value;
    }

private:
    /// Shared subexpressions are met again and again, so each search has to end somewhere.
    static constexpr int reach = 8;

    constexpr bool is(int id, int operation) const {
        return code_[id].kind == expression_kind::apply && code_[id].code == operation;
    }
    constexpr bool is_sum_of_terms(int id) const {
        return is(id, ops::code<ops::add>) || is(id, ops::code<ops::subtract>);
    }

    constexpr bool has_product(int id, int depth = reach) const {
        const expression& e = code_[id];
        if (depth == 0) return false;
        switch (e.kind) {
        case expression_kind::reduce:
            return e.code == static_cast<int>(reduction::sum) && is(e.operands[0], ops::code<ops::multiply>);
        case expression_kind::map:
        case expression_kind::element:
        case expression_kind::view: return has_product(e.operands[0], depth - 1);
        case expression_kind::array: {
            if (code_.arrays[e.code].traits.where != storage::transient) return false;
            const statement& last = code_.statements[static_cast<int>(e.payload) - 1];
            return last.kind == statement_kind::define && code_[last.target].code == e.code &&
                   has_product(last.value, depth - 1);
        }
        default: break;
        }
        if (!is_sum_of_terms(id) && !is(id, ops::code<ops::multiply>) && !is(id, ops::code<ops::divide>) &&
            !is(id, ops::code<ops::negate>))
            return false;
        return has_product(e.operands[0], depth - 1) || (e.operands.size > 1 && has_product(e.operands[1], depth - 1));
    }

    /// Whether it is one number for the whole statement.
    constexpr bool is_uniform(int id, int depth = reach) const {
        const expression& e = code_[id];
        if (e.kind == expression_kind::index || e.kind == expression_kind::ranged_index || depth == 0) return false;
        if (e.kind == expression_kind::reduce) return code_[e.operands[1]].code >= program::max_names;
        bool uniform = e.rank == 0;
        for (int n = e.kind == expression_kind::apply ? 0 : 1; n < e.operands.size; ++n)
            uniform = uniform && is_uniform(e.operands[n], depth - 1);
        return uniform;
    }

    /// A range may be given at only one use of an index.
    constexpr bool is_target(int id) const {
        const expression& read = code_[id];
        const expression& written = code_[target_];
        if (id == target_ || read.kind != expression_kind::element || written.kind != read.kind) return id == target_;
        for (int n = 0; n < read.operands.size; ++n) {
            const expression& a = code_[read.operands[n]];
            const expression& b = code_[written.operands[n]];
            const auto is_index = [](const expression& e) {
                return e.kind == expression_kind::index || e.kind == expression_kind::ranged_index;
            };
            if (read.operands[n] != written.operands[n] && !(is_index(a) && is_index(b) && a.code == b.code))
                return false;
        }
        return true;
    }

    constexpr int with_guards(int id, int depth = reach) {
        const expression e = code_[id];
        if (depth > 0 && is_sum_of_terms(id)) {
            const int first = with_guards(e.operands[0], depth - 1);
            return code_.apply(e.code, {{first, with_guards(e.operands[1], depth - 1)}, 2});
        }
        for (int side = 0; side < 2 && is(id, ops::code<ops::multiply>); ++side) {
            const int beta = e.operands[side];
            const int old = e.operands[1 - side];
            const bool is_nonzero = code_[beta].kind == expression_kind::constant && code_[beta].payload << 1 != 0;
            if (!is_target(old) || !is_uniform(beta) || is_nonzero || kind_of(e.value.type) < number_kind::real)
                continue;
            const int factor = code_.cast(beta, e.value.type);
            const int zero = code_.integer(0);
            const int is_zero = code_.apply<ops::equal>(factor, zero);
            return code_.apply<ops::multiply>(factor, code_.apply<ops::where>(is_zero, zero, old));
        }
        return id;
    }

    program& code_;
    int target_;
};

/// Records an assignment. `operation` is that of a compound one, or `none`.
constexpr void record_assignment(program& code, int target, int value, int operation, int line) {
    code.assign(target, operation == none ? scaled_update(code, target).guarded(value) : value, operation, line);
}

} // namespace memlet::detail
