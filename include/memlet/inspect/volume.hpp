#pragma once

// How many points a node has, as a formula.

#include <memlet/analysis/dependence.hpp>
#include <memlet/inspect/polynomial.hpp>
#include <memlet/inspect/print.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <string>

namespace memlet::inline MEMLET_ISA {

/// What a count says where the work depends on data that only a run could see.
enum class certainty : std::uint8_t {
    exact,
    at_most,  // such counts are taken at their upper bounds
    per_trip, // some have none, such as the iterations of a `loop_while`, and are taken as 1
};

namespace detail {

constexpr affine unchecked(const algebra& symbols, affine subscript) {
    const term& first = symbols.terms[subscript.terms];
    const bool is_checked =
        first.symbol >= variable_count && first.rest == 0 && symbols.atom_of(first.symbol).kind == atom_kind::inside;
    return is_checked ? symbols.atom_of(first.symbol).a : subscript;
}

/// An affine expression that is fixed for the call, and that a count of a node never exceeds. If nothing else bounds an
/// axis, the extent of an array that it subscripts does.
inline bound most_of(graph& g, const node& user, int axis) {
    algebra& symbols = g.symbols;
    const auto highest = [&](affine expr) { return extreme(symbols, expr, user.counts, true, ~bit_set{0}); };
    bound most = user.kind == node_kind::branch ? bound{{1}, true} : highest(user.counts[axis]);
    list<int> memlets = reads_of(g, user);
    if (user.write != none) memlets.push(user.write);
    for (const int memlet : memlets) {
        for (int n = 0; n < g.memlets[memlet].subscripts.size && !most.known && user.writes(); ++n) {
            const affine subscript = unchecked(symbols, g.memlets[memlet].subscripts[n]);
            if (symbols.coefficient(subscript, axis) != 0 && !has(symbols.opaque_variables(subscript), axis) &&
                (symbols.variables(subscript) >> axis) == 1)
                most = highest(g.arrays[g.array_of(memlet)].extents[n]);
        }
    }
    return {symbols.max({}, most.value), most.known};
}

/// Likewise for the iterations of a scope. A loop that steps along an array in every iteration ends with that array.
template <std::same_as<graph> Graph> bound most_iterations(Graph& g, int position) {
    const node& scope = g.nodes[position];
    if (scope.kind == node_kind::repeat) return {};
    bound most = most_of(g, scope, 0);
    const node_range body = body_of(g, position);
    const auto steps_along = [&](affine subscript) {
        bool is_invariant = true;
        g.symbols.for_each_load(subscript, [&](const atom& loaded) {
            for (int n = body.begin; n < body.end; ++n)
                is_invariant = is_invariant && !g.writes_to(g.nodes[n], loaded.tag);
        });
        return is_invariant && growth_per_iteration(g.symbols, subscript, scope.counter(), bit(scope.counter())) != 0;
    };
    for (int n = body.begin; n < body.end && !most.known; n = end_of(g, n)) {
        if (g.nodes[n].kind != node_kind::map || g.nodes[n].counts.size > 0) continue;
        list<int> memlets = reads_of(g, g.nodes[n]);
        memlets.push(g.nodes[n].write);
        for (const int memlet : memlets) {
            const memlet_entry place = g.memlets[memlet];
            for (int axis = 0; axis < place.subscripts.size && !most.known; ++axis)
                if (!g.is_sized_late(place.array) && steps_along(unchecked(g.symbols, place.subscripts[axis])))
                    most = {g.arrays[place.array].extents[axis], true};
        }
    }
    return most;
}

struct formula {
    polynomial value;
    certainty basis = certainty::exact;

    void add(const formula& more, double factor) {
        if (factor == 0) return;
        value.add(more.value, factor);
        basis = std::max(basis, more.basis);
    }
};

/// The symbols of its polynomials are axes, the counters after them, and fixed atoms. Below 0 they are the unknown
/// counts of nodes.
template <a_subject S> class volumes_of {
public:
    explicit volumes_of(S& shown) : s_(shown), symbols_(shown.g.symbols) {}

    /// The points of one run of `loops` on `axes`, and on those that their counts depend on.
    formula points(int position, const node& loops, bit_set axes) {
        formula all{polynomial::constant(1)};
        for (int axis = loops.counts.size - 1; axis >= 0; --axis) {
            const affine count = loops.counts[axis];
            if (has(axes, axis)) {
                axes |= symbols_.variables(count);
                all.value = all.value.summed(axis, count_along(position, loops, axis, all.basis));
            } else if (!s_.is_fixed(count)) {
                if (!proves_nonnegative(symbols_, symbols_.add(count, {-1}), loops.counts))
                    all.basis = std::max(all.basis, certainty::at_most);
            } else if (s_.has_values && s_.fixed_value(count) <= 0) {
                return {};
            }
        }
        return all;
    }

    /// Sums what one run of a node takes over all iterations of the scopes around it, as far as they lie in `within`.
    formula in_all_runs(int position, formula each, int within = none) {
        while ((position = parent_of(s_.g, position)) != within) {
            const node& scope = s_.g.nodes[position];
            each.value = each.value.summed(max_axes + (scope.counter() == none ? max_counters : scope.counter()),
                                           count_along(position, scope, 0, each.basis));
        }
        return each;
    }

    /// The elements of an array that a node writes, at their most.
    formula size_of_target(int position, int memlet) {
        const node& writer = s_.g.nodes[position];
        const memlet_entry place = s_.g.memlets[memlet];
        formula size{polynomial::constant(1)};
        for (int n = 0; n < place.subscripts.size; ++n) {
            const affine extent = s_.g.arrays[place.array].extents[n];
            bound most = extreme(symbols_, extent, {}, true, ~bit_set{0});
            if (const int axis = symbols_.bare_variable(place.subscripts[n]);
                !most.known && axis != none && writer.counts[axis] == extent)
                most = most_of(s_.g, writer, axis);
            if (!s_.is_fixed(extent))
                size.basis = std::max(size.basis, most.known ? certainty::at_most : certainty::per_trip);
            size.value = size.value.times(most.known ? of_fixed_count(symbols_.max({}, most.value))
                                                     : polynomial::of_symbol(-1 - position));
        }
        return size;
    }

    /// For the call. An unknown count is 1.
    double value_of(const polynomial& sum) const {
        double total = 0;
        for (const monomial& entry : sum.terms) {
            double product = entry.coefficient;
            for (const int symbol : entry.symbols)
                product *= symbol < variable_count ? 1 : static_cast<double>(s_.fixed_value(symbol));
            total += product;
        }
        return total;
    }

    /// Highest degree first. If the printer has values, only what varies during the call stays a symbol.
    std::string text_of(const formula& given, const printer& print) const {
        polynomial sum;
        for (const monomial& entry : given.value.terms) {
            monomial kept{entry.coefficient, {}};
            for (const int symbol : entry.symbols) {
                if (symbol >= variable_count && print.gives_values())
                    kept.coefficient *= static_cast<double>(s_.fixed_value(symbol));
                else
                    kept.symbols.push(symbol);
            }
            sum.add(kept);
        }
        int highest = 0;
        for (const monomial& entry : sum.terms) highest = std::max(highest, entry.symbols.size());
        std::string text;
        for (int degree = highest; degree >= 0; --degree)
            for (const monomial& entry : sum.terms)
                if (entry.symbols.size() == degree) add_term(text, entry, print);
        return (given.basis == certainty::exact ? "" : "<= ") + (text.empty() ? "0" : text);
    }

private:
    bool is_polynomial(affine expr) const {
        for (int at = expr.terms; at != 0; at = symbols_.terms[at].rest) {
            const int symbol = symbols_.terms[at].symbol;
            if (symbol < variable_count || s_.is_fixed(symbol)) continue;
            const atom& inner = symbols_.atom_of(symbol);
            if (inner.kind != atom_kind::counter &&
                !(inner.kind == atom_kind::product && is_polynomial(inner.a) && is_polynomial(inner.b)))
                return false;
        }
        return true;
    }

    polynomial of(affine expr) const {
        polynomial sum = polynomial::constant(static_cast<double>(expr.constant));
        for (int at = expr.terms; at != 0; at = symbols_.terms[at].rest) {
            const term& entry = symbols_.terms[at];
            const atom inner = entry.symbol < variable_count ? atom{} : symbols_.atom_of(entry.symbol);
            const int symbol = inner.kind == atom_kind::counter ? max_axes + inner.tag : entry.symbol;
            sum.add(inner.kind == atom_kind::product ? of(inner.a).times(of(inner.b)) : polynomial::of_symbol(symbol),
                    static_cast<double>(entry.coefficient));
        }
        return sum;
    }

    /// It is taken not to be negative, unless it is so for the call.
    polynomial of_fixed_count(affine count) const {
        count = unclamped(symbols_, count);
        const bool is_known = s_.has_values || count.is_constant();
        return is_known && s_.fixed_value(count) < 0 ? polynomial{} : of(count);
    }

    polynomial count_along(int position, const node& loops, int axis, certainty& basis) {
        if (loops.kind != node_kind::repeat) {
            if (s_.is_fixed(loops.counts[axis])) return of_fixed_count(loops.counts[axis]);
            const affine count = unclamped(symbols_, loops.counts[axis]);
            if (is_polynomial(count) && proves_nonnegative(symbols_, count, loops.counts)) return of(count);
            basis = std::max(basis, certainty::at_most);
            const bound most = loops.is_scope() ? most_iterations(s_.g, position) : most_of(s_.g, loops, axis);
            if (most.known) return of_fixed_count(most.value);
        }
        basis = certainty::per_trip;
        return polynomial::of_symbol(-1 - position);
    }

    void add_term(std::string& text, const monomial& entry, const printer& print) const {
        const double size = std::abs(entry.coefficient);
        int divisor = 1;
        while (divisor < 720 && std::abs((size * divisor) - std::round(size * divisor)) > 1e-6) ++divisor;
        const double whole = std::round(size * divisor);
        std::string product = whole == 1 && !entry.symbols.empty() ? ""
                              : whole < 1e18                       ? std::to_string(std::llround(whole))
                                                                   : real_text(whole);
        for (int n = 0, power = 1; n < entry.symbols.size(); ++n, ++power) {
            const int symbol = entry.symbols[n];
            if (n + 1 < entry.symbols.size() && entry.symbols[n + 1] == symbol) continue;
            append(product, "*",
                   symbol < 0 ? "trips(line " + std::to_string(s_.g.nodes[-1 - symbol].line) + ")"
                   : symbol >= max_axes && symbol < variable_count ? counter_name(symbol - max_axes)
                                                                   : print.symbol(symbol));
            if (power > 1) product += "^" + std::to_string(power);
            power = 0;
        }
        text += entry.coefficient < 0 ? (text.empty() ? "-" : " - ") : (text.empty() ? "" : " + ");
        text += divisor == 1 ? product : product + "/" + std::to_string(divisor);
    }

    S& s_;
    algebra& symbols_;
};

using volume_finder = volumes_of<subject>;

} // namespace detail
} // namespace memlet::inline MEMLET_ISA
