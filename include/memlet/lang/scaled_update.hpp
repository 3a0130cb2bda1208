#pragma once

// In `c = alpha * matmul(a, b) + beta * c`, a beta of 0 leaves the old c unread, as in BLAS. That is written into the
// program, so that it holds whatever runs the product.

#include <memlet/lang/program.hpp>

namespace memlet::detail {

class scaled_update {
public:
    /// Outside a kernel each use of an array is an argument of its own, and only the call knows which are the target.
    constexpr scaled_update(program& code, int target, bool is_outside_kernel)
        : code_(code), target_(target), is_outside_kernel_(is_outside_kernel) {}

    /// The value to assign, with `beta * where(beta == 0, 0, c)` in the place of `beta * c`.
    constexpr int guarded(int value) {
        const bool is_real =
            code_[value].kind == expression_kind::apply && kind_of(code_[value].value.type) >= number_kind::real;
        return is_real && has_product(value) ? with_guards(value, false) : value;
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
            return e.code == static_cast<int>(reduction::sum) &&
                   (is(e.operands[0], ops::code<ops::multiply>) || is(e.operands[0], ops::code<ops::divide>));
        case expression_kind::conv: return true;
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
        if (e.free != 0 || depth == 0) return false;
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
            if (read.operands[n] != written.operands[n] && !(a.is_index() && b.is_index() && a.code == b.code))
                return false;
        }
        return true;
    }

    /// An expression for whether `id` is the target, or `none` if it surely is not.
    constexpr int is_target_at_call(int id) {
        const expression read = code_[id];
        const expression written = code_[target_];
        if (read.kind != expression_kind::array || written.kind != read.kind || read.rank != written.rank ||
            read.value != written.value || read.code >= 63)
            return none;
        if (aliases_ == none) {
            const array bits{.where = storage::argument, .type = dtype::int64, .extents = {}, .by_value = true};
            aliases_ = code_.read(code_.arrays.push({bits, false}));
        }
        const int own = code_.apply<ops::bit_and>(aliases_, code_.integer(std::int64_t{1} << read.code, dtype::int64));
        return code_.apply<ops::not_equal>(own, code_.integer(0));
    }

    /// Goes through sums, and through scales of those.
    constexpr int with_guards(int id, bool is_added, int depth = reach) {
        const expression e = code_[id];
        if (depth == 0 || e.kind != expression_kind::apply || kind_of(e.value.type) < number_kind::real) return id;
        const bool is_product = is(id, ops::code<ops::multiply>);
        id_list operands = e.operands;
        for (int side = 0; side < operands.size; ++side) {
            const int other = e.operands[operands.size - 1 - side];
            if (is_product && is_added)
                if (const int term = guarded_term(other, e.operands[side], e.value.type); term != none) return term;
            const bool is_scaled = (is_product || (is(id, ops::code<ops::divide>) && side == 0)) && is_uniform(other);
            if (is_sum_of_terms(id) || is_scaled || is(id, ops::code<ops::negate>))
                operands[side] = with_guards(operands[side], is_added || is_sum_of_terms(id), depth - 1);
        }
        return operands == e.operands ? id : code_.apply(e.code, operands);
    }

    /// `none` unless `old` may be the target, and `beta` may be 0.
    constexpr int guarded_term(int beta, int old, dtype type) {
        const bool is_nonzero = code_[beta].kind == expression_kind::constant && code_[beta].payload << 1 != 0;
        if (is_nonzero || code_[beta].rank > 0 || !(is_outside_kernel_ || is_target(old)) || !is_uniform(beta))
            return none;
        const int is_same = is_outside_kernel_ ? is_target_at_call(old) : none;
        if (is_outside_kernel_ && is_same == none) return none;
        const int factor = code_.cast(beta, type);
        const int zero = code_.integer(0);
        int is_unread = code_.apply<ops::equal>(factor, zero);
        if (is_same != none) is_unread = code_.apply<ops::logical_and>(is_unread, is_same);
        return code_.apply<ops::multiply>(factor, code_.apply<ops::where>(is_unread, zero, old));
    }

    program& code_;
    int target_;
    bool is_outside_kernel_;
    int aliases_ = none; // a last argument, with a bit for each other one that is the target
};

/// Records an assignment. `operation` is that of a compound one, or `none`.
constexpr void record_assignment(program& code, int target, int value, int operation, int line,
                                 bool is_outside_kernel = false) {
    code.assign(target, operation == none ? scaled_update(code, target, is_outside_kernel).guarded(value) : value,
                operation, line);
}

} // namespace memlet::detail
