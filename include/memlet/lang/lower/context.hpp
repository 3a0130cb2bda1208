#pragma once

// What the stages of lowering share: the graph being built, its checks, and the first mistake.

#include <memlet/graph/graph.hpp>
#include <memlet/lang/program.hpp>
#include <memlet/symbolic/equalities.hpp>
#include <memlet/symbolic/ranges.hpp>

namespace memlet::detail {

// Variables above the map axes stand for the program's indices, and for these two.
inline constexpr int end_variable = variable_count - 1;
inline constexpr int accumulator_variable = variable_count - 2;

/// One axis of an array-valued expression. Only [low, high) is defined.
struct axis_shape {
    affine extent, low, high;
    axis_origin origin;

    constexpr bool is_partial() const { return !low.is(0) || high != extent; }
};

class lowering_context {
public:
    const program& code;
    graph result;
    int line = 0; // of the statement at hand

    constexpr explicit lowering_context(const program& source) : code(source) { result.mistake = source.mistake; }

    constexpr bool failed() const { return result.mistake.kind != fault_kind::none; }

    constexpr void fail(fault_kind kind, int variable = none) {
        if (failed()) return;
        // After an overflow the forms are wrong, and so is any other complaint about them.
        result.mistake = {result.symbols.checked.overflowed ? fault_kind::size_overflow : kind, line, {}};
        const int name =
            variable >= max_axes && variable < max_axes + names_.size() ? names_[variable - max_axes] : none;
        if (name != none && name < code.names.size()) result.mistake.index = code.names[name];
    }

    /// Variables are numbered as the statements meet them, not as tracing did: compilers evaluate operands in
    /// different orders, and must all arrive at the same graph.
    constexpr int variable_for(int name) {
        for (int n = 0; n < names_.size(); ++n)
            if (names_[n] == name) return max_axes + n;
        return max_axes + names_.push(name);
    }

    constexpr affine canonical(affine form) { return equal_.canonical(result.symbols, form); }

    /// Requires two extents to be equal.
    constexpr void unify(const axis_shape& a, const axis_shape& b, bool may_broadcast = false) {
        if (a.extent == b.extent) return;
        const affine left = canonical(a.extent);
        const affine right = canonical(b.extent);
        if (left == right) return;
        if (left.terms == right.terms) return fail(fault_kind::extents_differ);
        result.checks.push({fault_kind::extents_differ,
                            line,
                            {},
                            result.symbols.subtract(left, right),
                            {0},
                            {1},
                            {a.origin, b.origin},
                            {left, right},
                            may_broadcast});
        equal_.assume(result.symbols, left, right);
    }

    /// Other checks wait until all equalities are known, which settles most of them.
    constexpr void require(check condition) {
        condition.line = line;
        for (const check& earlier : pending_)
            if (earlier.value == condition.value && earlier.high == condition.high && earlier.low == condition.low &&
                earlier.counts == condition.counts)
                return;
        pending_.push(condition);
    }

    constexpr void require_inside(const loop_counts& counts, affine position, const axis_shape& axis) {
        require({fault_kind::out_of_bounds, 0, counts, position, axis.low, axis.high, {axis.origin}, {axis.extent}});
    }

    constexpr void require_nonzero_step(affine step) {
        if (!step.is(1))
            require(check{
                .failure = fault_kind::zero_step, .value = result.symbols.differs(step, {}), .low = {1}, .high = {2}});
    }

    /// Drops the checks that always hold, reports one that never does, and leaves the rest to the call.
    constexpr void settle_checks() {
        for (check condition : pending_) {
            for (affine& count : condition.counts) count = canonical(count);
            condition.value = canonical(condition.value);
            condition.low = canonical(condition.low);
            condition.high = canonical(condition.high);
            line = condition.line;
            if (!always_holds(condition)) result.checks.push(condition);
        }
    }

private:
    constexpr bool always_holds(const check& condition) {
        algebra& symbols = result.symbols;
        bool runs = true;
        for (const affine& count : condition.counts) {
            if (count.is_constant() && count.constant <= 0) return true;
            runs = runs && count.is_constant();
        }
        const affine margins[] = {symbols.subtract(condition.value, condition.low),
                                  symbols.add(symbols.subtract(condition.high, condition.value), {-1})};
        bool holds = true;
        for (const affine& margin : margins) {
            const bound least = extreme(symbols, margin, condition.counts, false);
            const bool exact = runs && symbols.opaque_variables(margin) == 0;
            if (exact && least.value.is_constant() && least.value.constant < 0) fail(condition.failure);
            holds = holds && least.known && proves_nonnegative(symbols, least.value);
        }
        return holds;
    }

    equalities equal_;
    list<int> names_;
    list<check> pending_;
};

} // namespace memlet::detail
