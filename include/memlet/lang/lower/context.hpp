#pragma once

// What the stages of lowering share: the graph being built, its checks, and the first mistake.

#include <memlet/analysis/integer_ranges.hpp>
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
    bool is_thinned = false; // a strided access has cut it short, so its defined part is no interior

    constexpr bool is_partial() const { return !low.is(0) || high != extent; }
};

constexpr check is_inside(const loop_counts& counts, affine position, const axis_shape& axis) {
    return {diagnostic_kind::out_of_bounds, 0, counts, position, axis.low, axis.high, {axis.origin}, {axis.extent}};
}

/// That a uint64 is below 2^63, given whether it `is_huge`. The message names the types that stand for the extents.
constexpr check fits_int64(affine is_huge, dtype wanted = dtype::int64) {
    check condition{.failure = diagnostic_kind::does_not_fit, .value = is_huge};
    condition.extents[0] = {static_cast<int>(wanted)}, condition.extents[1] = {static_cast<int>(dtype::uint64)};
    return condition;
}

/// That a signed value is in `range`, which holds 0, as it must be to take the type `wanted`.
constexpr check fits(algebra& symbols, const loop_counts& counts, affine value, integer_range range, dtype wanted) {
    // The ends of int64 would overflow in a margin, so an open end is cut off at 0.
    if (range.high >= INT64_MAX) value = symbols.min(value, {}), range.high = 0;
    if (range.low <= INT64_MIN) value = symbols.max(value, {}), range.low = 0;
    check condition = fits_int64(value, wanted);
    condition.counts = counts;
    condition.low = {static_cast<std::int64_t>(range.low)},
    condition.high = {static_cast<std::int64_t>(range.high) + 1};
    condition.extents[1] = {static_cast<int>(dtype::int64)};
    return condition;
}

/// A loop or branch around the statement at hand.
struct enclosing_scope {
    int start = 0; // the statement that opens it
    affine count;  // of a branch: 0 or 1
    int counter = none;
    bool depends_on_data = false;
};

struct loop_nest;

class value_emitter;

/// Turns what an integer expression reads from arrays into a load. A `fleeting` one is evaluated only by the statement
/// at hand, at the points of `nest`. Not a virtual function, which nvcc would call on the wrong object.
struct data_source {
    value_emitter* emitter = nullptr;
    affine (*load_for)(value_emitter&, const loop_nest& nest, int expression, bool fleeting) = nullptr;
};

class lowering_context {
public:
    const program& code;
    graph result;
    int line = 0;       // of the statement at hand
    int value_line = 0; // of the value that is being computed, or else of its statement
    list<enclosing_scope> scopes;
    int time = 0;     // what is checked now belongs to the scopes that opened before this
    list<check> late; // checks that the graph must make when it gets there; whoever asked for them takes them
    bool checks_each_use = false; // leaves all checks in `late`
    data_source data;

    constexpr explicit lowering_context(const program& source) : code(source) {
        result.diagnosed = source.diagnosed;
        result.asked = source.asked;
    }

    constexpr bool failed() const { return result.diagnosed.kind != diagnostic_kind::none; }

    constexpr void fail(diagnostic_kind kind, int variable = none) {
        if (failed()) return;
        // After an overflow the affine expressions are wrong, and so is any other complaint about them.
        result.diagnosed = {result.symbols.checked.overflowed ? diagnostic_kind::size_overflow : kind, line, {}};
        result.diagnosed.index = name_of(variable);
    }

    /// Empty for what is no index of the user's.
    constexpr index_name name_of(int variable) const {
        const int name =
            variable >= max_axes && variable < max_axes + names_.size() ? names_[variable - max_axes] : none;
        return name != none && name < code.names.size() ? code.names[name] : index_name{};
    }

    /// Variables are numbered as the statements meet them, not as tracing did: compilers evaluate operands in
    /// different orders, and must all arrive at the same graph.
    constexpr int variable_for(int name) {
        for (int n = 0; n < names_.size(); ++n)
            if (names_[n] == name) return max_axes + n;
        return max_axes + names_.push(name);
    }

    constexpr affine canonical(affine expr) { return equal_.canonical(result.symbols, expr); }

    /// The lowest slot that no enclosing loop has.
    constexpr int free_counter() const {
        int loops = 0;
        for (const enclosing_scope& scope : scopes) loops += scope.counter == none ? 0 : 1;
        return loops;
    }

    /// Requires two extents to be equal.
    constexpr void unify(const axis_shape& a, const axis_shape& b, bool may_broadcast = false) {
        if (a.extent == b.extent) return;
        const affine left = canonical(a.extent);
        const affine right = canonical(b.extent);
        if (left == right) return;
        const check equal{diagnostic_kind::extents_differ,
                          line,
                          {},
                          result.symbols.subtract(left, right),
                          {0},
                          {1},
                          {a.origin, b.origin},
                          {left, right},
                          may_broadcast};
        if ((result.symbols.context(left) | result.symbols.context(right)) != 0 || is_optional()) return require(equal);
        if (left.terms == right.terms) return fail(diagnostic_kind::extents_differ);
        result.checks.push(equal);
        equal_.assume(result.symbols, left, right);
    }

    /// For a check without counts whose failure would make later ones fail too, with messages that mislead.
    constexpr void require_first(check condition) {
        bit_set context = 0;
        for_each_affine(condition, [&](affine& expr) { context |= result.symbols.context(expr = canonical(expr)); });
        if (context != 0 || is_optional()) return require(condition);
        condition.line = line;
        if (!always_holds(condition, true)) result.checks.push(condition);
    }

    /// Other checks wait until all equalities are known, which settles most of them.
    constexpr void require(check condition) {
        condition.line = line;
        if (result.has_context() || !scopes.empty()) {
            const check given = condition;
            if (checks_each_use || !spans_scopes(condition)) return static_cast<void>(late.push(given));
        }
        for (const check& earlier : pending_)
            if (earlier.value == condition.value && earlier.high == condition.high && earlier.low == condition.low &&
                earlier.counts == condition.counts)
                return;
        pending_.push(condition);
    }

    constexpr void require_inside(const loop_counts& counts, affine position, const axis_shape& axis) {
        require(is_inside(counts, position, axis));
    }

    constexpr void require_nonzero_step(affine step) {
        if (!step.is(1))
            require(check{.failure = diagnostic_kind::zero_step,
                          .value = result.symbols.differs(step, {}),
                          .low = {1},
                          .high = {2}});
    }

    /// Drops the checks that always hold, reports one that never does, and leaves the rest to the call.
    constexpr void settle_checks() {
        for (check condition : pending_) {
            for_each_affine(condition, [this](affine& expr) { expr = canonical(expr); });
            line = condition.line;
            if (!always_holds(condition, true)) result.checks.push(condition);
        }
    }

    /// Sets the margin of one that does not. One that `is_reached` and never holds is a mistake.
    constexpr bool always_holds(check& condition, bool is_reached = false) {
        algebra& symbols = result.symbols;
        bool ragged = false;
        for (const affine& count : condition.counts) {
            if (count.is_constant() && count.constant <= 0) return true;
            is_reached = is_reached && count.is_constant();
            ragged = ragged || symbols.variables(count) != 0;
        }
        if (condition.failure == diagnostic_kind::does_not_fit && condition.value.is_constant() &&
            condition.low.is_constant()) {
            // Its margins could overflow.
            const bool holds = condition.value.constant >= condition.low.constant &&
                               condition.value.constant < condition.high.constant;
            if (!holds && is_reached) fail(condition.failure);
            return holds;
        }
        ragged = ragged ||
                 (condition.failure == diagnostic_kind::does_not_fit && symbols.opaque_variables(condition.value) != 0);
        const affine margins[] = {symbols.subtract(condition.value, condition.low),
                                  symbols.add(symbols.subtract(condition.high, condition.value), {-1})};
        bound unproven[2] = {{{}, true}, {{}, true}};
        bool holds = true;
        for (int n = 0; n < 2; ++n) {
            const bound least = extreme(symbols, margins[n], condition.counts, false);
            const bool exact = is_reached && symbols.opaque_variables(margins[n]) == 0;
            if (exact && least.value.is_constant() && least.value.constant < 0) fail(condition.failure);
            if (least.known && proves_nonnegative(symbols, least.value, condition.counts)) continue;
            holds = false;
            unproven[n] = least;
        }
        // Ragged loops would have to be walked, which may take as long as the work itself.
        if (!holds && ragged && unproven[0].known && unproven[1].known) {
            const affine margin = symbols.min(unproven[0].value, unproven[1].value);
            if (symbols.context(margin) == 0) condition.margin = margin;
        }
        return holds;
    }

private:
    /// Whether the call's own arguments may rule out what is being checked, as a flag does for a bias that is empty.
    constexpr bool is_optional() const {
        for (const enclosing_scope& scope : scopes)
            if (scope.start < time && scope.counter == none && !scope.depends_on_data &&
                result.symbols.context(scope.count) == 0)
                return true;
        return false;
    }

    /// Whether data decides how often a scope runs, if only through the counter of a loop around it.
    constexpr bool follows_data(int position) const {
        bit_set counters = 0;
        bool follows = false;
        for (int n = 0; n <= position; ++n) {
            follows = scopes[n].depends_on_data || (result.symbols.context(scopes[n].count) & counters) != 0;
            if (follows && scopes[n].counter != none) counters |= bit(scopes[n].counter);
        }
        return follows;
    }

    constexpr bool uses_counter(check condition, int slot) const {
        bit_set context = 0;
        for_each_affine(condition, [&](affine expr) { context |= result.symbols.context(expr); });
        return slot != none && has(context, slot);
    }

    /// Gives a check one more axis for each scope around it, so that it can be made before the call. Returns false if
    /// that would need data.
    constexpr bool spans_scopes(check& condition) {
        algebra& symbols = result.symbols;
        bit_set context = 0;
        for_each_affine(condition, [&](affine& expr) { context |= symbols.context(expr); });
        if ((context & ~any_counter) != 0) return false;
        // Extents that do not fit are an error whatever the data is.
        const bool concerns_extents = condition.failure == diagnostic_kind::extents_differ ||
                                      condition.failure == diagnostic_kind::sizes_differ ||
                                      condition.failure == diagnostic_kind::partly_written ||
                                      condition.failure == diagnostic_kind::partly_read;
        for (int n = scopes.size() - 1; n >= 0; --n) {
            const enclosing_scope& scope = scopes[n];
            const bool needs_data = follows_data(n);
            if (scope.start >= time || (needs_data && concerns_extents && context == 0)) continue;
            // So is a number that does not fit.
            if (needs_data && condition.failure == diagnostic_kind::does_not_fit &&
                !uses_counter(condition, scope.counter))
                continue;
            if (needs_data || condition.counts.size == max_axes) return false;
            substitution inward;
            for (int axis = 0; axis < condition.counts.size; ++axis) inward.bind(axis, symbols.variable(axis + 1));
            if (scope.counter != none) inward.bind_counter(scope.counter, symbols.variable(0));
            for_each_affine(condition, [&](affine& expr) { expr = symbols.substitute(expr, inward); });
            loop_counts counts{{scope.count}, 1};
            for (const affine& count : condition.counts) counts.push(count);
            condition.counts = counts;
        }
        return true;
    }

    equalities equal_;
    list<int> names_;
    list<check> pending_;
};

} // namespace memlet::detail
