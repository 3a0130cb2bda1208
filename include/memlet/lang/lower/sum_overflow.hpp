#pragma once

// A sum of indices and 64-bit scalars must not wrap where its order counts. Otherwise `j <= i + window` would hide all
// keys if the window is INT64_MAX, and would mean something else once a pass has solved it for `j`.

#include <memlet/lang/lower/context.hpp>

#include <cstdint>

namespace memlet::detail {

class overflow_checks {
public:
    list<check> found;

    constexpr overflow_checks(lowering_context& context, const loop_counts& counts)
        : context_(context), symbols_(context.result.symbols), counts_(counts) {}

    /// For `sum` itself.
    constexpr void add(affine sum) {
        const term first = symbols_.terms[sum.terms];
        bool has_wide_scalar = false;
        if ((sum.constant == 0 && first.rest == 0) || !is_plain(sum, has_wide_scalar) || !has_wide_scalar) return;
        for (const affine count : counts_)
            if ((symbols_.context(count) & ~any_counter) != 0) return;
        affine indices{sum.constant};
        for (int at = sum.terms; at != 0; at = symbols_.terms[at].rest)
            if (const term one = symbols_.terms[at]; !is_offset(symbols_.variable(one.symbol)))
                indices = symbols_.add(indices, symbols_.variable(one.symbol), one.coefficient);
        const affine offset = symbols_.subtract(sum, indices);
        check condition = fits_int64(indices);
        condition.counts = counts_;
        condition.low = symbols_.apply(atom_kind::span, {INT64_MIN}, offset);
        condition.high = symbols_.add(symbols_.apply(atom_kind::span, {INT64_MAX}, offset), {1});
        condition.extents[1] = condition.extents[0];
        found.push(condition);
    }

    /// For the sums that `expr` compares.
    constexpr void add_within(affine expr) {
        for (int at = expr.terms; at != 0; at = symbols_.terms[at].rest) {
            if (symbols_.terms[at].symbol < variable_count) continue;
            const atom inner = symbols_.atom_of(symbols_.terms[at].symbol);
            if (inner.kind != atom_kind::min && inner.kind != atom_kind::max && inner.kind != atom_kind::exceeds)
                continue;
            for (const affine operand : {inner.a, inner.b})
                if (symbols_.variables(operand) != 0) add(operand), add_within(operand);
        }
    }

private:
    /// Larger numbers are those of hashes, which are meant to wrap.
    static constexpr std::int64_t max_factor = 1024, max_literal = std::int64_t{1} << 40;

    constexpr bool is_offset(affine expr) const { return symbols_.variables(expr) == 0 && symbols_.context(expr) == 0; }

    constexpr bool is_plain(affine sum, bool& has_wide_scalar) const {
        if (sum.constant < -max_literal || sum.constant > max_literal || symbols_.opaque_variables(sum) != 0)
            return false;
        for (int at = sum.terms; at != 0; at = symbols_.terms[at].rest) {
            const term one = symbols_.terms[at];
            if (one.coefficient < -max_factor || one.coefficient > max_factor) return false;
            if (one.symbol < variable_count) continue;
            const atom inner = symbols_.atom_of(one.symbol);
            if (inner.kind == atom_kind::scalar) {
                has_wide_scalar |= context_.code.arrays[static_cast<int>(inner.a.constant)].given >= dtype::int64;
            } else if (inner.kind == atom_kind::min || inner.kind == atom_kind::max) {
                if (!is_plain(inner.a, has_wide_scalar) || !is_plain(inner.b, has_wide_scalar)) return false;
            } else if (inner.kind != atom_kind::extent && inner.kind != atom_kind::counter) {
                return false;
            }
        }
        return true;
    }

    lowering_context& context_;
    algebra& symbols_;
    loop_counts counts_;
};

} // namespace memlet::detail
