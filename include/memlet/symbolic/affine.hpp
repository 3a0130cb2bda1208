#pragma once

// Sizes and subscripts: a constant plus integer multiples of variables and opaque atoms. Term lists are interned and
// sorted, so equal affine expressions compare equal, and affine expressions that differ by a constant share their list.

#include <memlet/support/containers.hpp>
#include <memlet/support/limits.hpp>
#include <memlet/symbolic/atom.hpp>

#include <cstdint>

namespace memlet::detail {

/// Symbols below this are variables; the first `max_axes` of them are the axes of the map at hand. Atoms follow.
inline constexpr int variable_count = 64;

struct affine {
    std::int64_t constant = 0;
    int terms = 0; // 0 is the empty list

    constexpr bool is_constant() const { return terms == 0; }
    constexpr bool is(std::int64_t value) const { return terms == 0 && constant == value; }
    constexpr bool operator==(const affine& other) const { return terms == other.terms && constant == other.constant; }
};

/// An affine expression that may be unknown.
struct bound {
    affine value;
    bool known = false;
};

// The context of an affine expression is why it cannot be computed once for a call, axes aside: the slots of the
// counters in it, and these.
inline constexpr bit_set any_counter = first_bits(max_counters);
inline constexpr bit_set reads_data = bit(max_counters);
inline constexpr bit_set may_throw = bit(max_counters + 1);
inline constexpr bit_set has_datum = bit(max_counters + 2);

struct term {
    std::int64_t coefficient = 0;
    int symbol = 0;
    int rest = 0;
    bit_set variables = 0; // of the whole list, inside atoms too
    bit_set opaque = 0;    // those that occur inside an atom
    bit_set context = 0;
    bool is_nonnegative = true; // of the whole list, whatever the inputs are

    constexpr std::uint64_t hash() const { return hash_step(hash_step(hash_step(0, coefficient), symbol), rest); }
    constexpr bool operator==(const term& other) const {
        return symbol == other.symbol && rest == other.rest && coefficient == other.coefficient;
    }
};

struct atom {
    atom_kind kind = atom_kind::extent;
    affine a, b;
    int tag = 0;

    constexpr std::uint64_t hash() const {
        return hash_step(hash_step(hash_step(hash_step(0, a.constant), a.terms), b.constant), b.terms);
    }
    constexpr bool operator==(const atom& other) const {
        return kind == other.kind && a == other.a && b == other.b && tag == other.tag;
    }
};

/// One affine expression for each axis of an array.
using coordinates = small_list<affine, max_rank>;

/// Replaces several variables at once, and perhaps a counter.
struct substitution {
    bit_set variables = 0;
    small_list<int, 2 * max_axes> keys;
    affine values[2 * max_axes]{};
    bit_set counter = 0;
    affine counter_value;

    constexpr void bind_counter(int slot, affine value) { counter = bit(slot), counter_value = value; }

    /// A later binding hides an earlier one.
    constexpr void bind(int variable, affine value) {
        variables |= bit(variable);
        values[keys.size] = value;
        keys.push(variable);
    }

    constexpr affine operator[](int variable) const {
        int position = keys.size - 1;
        while (keys.items[position] != variable) --position;
        return values[position];
    }
};

/// Owns the tables that affine expressions refer to, and does arithmetic on them.
class algebra {
public:
    interned<term, 251> terms;
    interned<atom> atoms;
    checked_arithmetic checked;
    bool any_context = false;

    constexpr algebra() { terms.intern({}); }

    constexpr affine variable(int id) {
        while (bare_terms_.size() <= id) bare_terms_.push(0);
        if (bare_terms_[id] == 0) bare_terms_[id] = prepend(1, id, 0);
        return {0, bare_terms_[id]};
    }
    constexpr affine extent(int array, int axis) { return opaque({atom_kind::extent, {array}, {axis}}); }
    constexpr affine scalar(int array) { return opaque({atom_kind::scalar, {array}, {}}); }
    constexpr affine threads() { return opaque({atom_kind::threads, {}, {}}); }
    /// `iterations` is the count of its loop.
    constexpr affine counter(int slot, affine iterations) {
        const bool known = (context(iterations) & ~any_counter) == 0;
        return opaque({atom_kind::counter, known ? iterations : affine{}, {known ? 1 : 0}, slot});
    }
    constexpr affine load(int array, const coordinates& position) {
        return opaque({atom_kind::load, listed(position), {}, array});
    }
    constexpr affine datum(int expression, bit_set free) {
        affine indices;
        for (; free != 0; free &= free - 1) indices = opaque({atom_kind::subscripts, variable(lowest(free)), indices});
        return opaque({atom_kind::datum, indices, {}, expression});
    }
    constexpr affine inside(affine position, affine extent, int site) {
        return opaque({atom_kind::inside, position, extent, site});
    }
    /// An atom like `model`, with other operands.
    constexpr affine rebuilt(const atom& model, affine a, affine b) {
        return is_tagged(model.kind) || is_input(model.kind) ? opaque({model.kind, a, b, model.tag})
                                                             : apply(model.kind, a, b);
    }

    constexpr coordinates position_of(const atom& loaded) const {
        coordinates position;
        for (affine rest = loaded.a; rest.terms != 0; rest = atom_of(terms[rest.terms].symbol).b)
            position.push(atom_of(terms[rest.terms].symbol).a);
        return position;
    }

    constexpr const atom& atom_of(int symbol) const { return atoms[symbol - variable_count]; }

    constexpr bit_set variables(affine expr) const { return terms[expr.terms].variables; }
    /// The variables in which `expr` is not affine.
    constexpr bit_set opaque_variables(affine expr) const { return terms[expr.terms].opaque; }

    constexpr bit_set context(affine expr) const { return terms[expr.terms].context; }

    constexpr bit_set context(const atom& inner) const {
        const bit_set own = inner.kind == atom_kind::counter  ? bit(inner.tag)
                            : inner.kind == atom_kind::load   ? reads_data
                            : inner.kind == atom_kind::inside ? may_throw
                            : inner.kind == atom_kind::datum  ? reads_data | has_datum
                                                              : 0;
        return own | context(inner.a) | context(inner.b);
    }

    constexpr std::int64_t coefficient(affine expr, int symbol) const {
        for (int at = expr.terms; at != 0; at = terms[at].rest)
            if (terms[at].symbol == symbol) return terms[at].coefficient;
        return 0;
    }

    /// The variable that `expr` is, or -1.
    constexpr int bare_variable(affine expr) const {
        const term& first = terms[expr.terms];
        const bool bare = expr.constant == 0 && first.coefficient == 1 && first.rest == 0;
        return bare && first.symbol < variable_count ? first.symbol : -1;
    }

    /// a + factor * b
    constexpr affine add(affine a, affine b, std::int64_t factor = 1) {
        if (b.constant != 0)
            a.constant = checked.add(a.constant, factor == 1 ? b.constant : checked.multiply(factor, b.constant));
        if (b.terms != 0 && factor != 0) a.terms = merge(a.terms, b.terms, factor);
        return a;
    }
    constexpr affine subtract(affine a, affine b) { return add(a, b, -1); }
    constexpr affine scale(affine expr, std::int64_t factor) { return add({}, expr, factor); }
    constexpr affine multiply(affine a, affine b) { return apply(atom_kind::product, a, b); }
    constexpr affine floor_div(affine a, affine b) { return apply(atom_kind::floor_div, a, b); }
    constexpr affine min(affine a, affine b) { return apply(atom_kind::min, a, b); }
    constexpr affine max(affine a, affine b) { return apply(atom_kind::max, a, b); }
    constexpr affine differs(affine a, affine b) { return apply(atom_kind::differs, a, b); }

    /// Folds what is plain to see, and makes an atom of the rest.
    constexpr affine apply(atom_kind kind, affine a, affine b) {
        if (a.is_constant() && b.is_constant()) return {checked.atom(kind, a.constant, b.constant)};
        const bool divides = kind == atom_kind::floor_div || kind == atom_kind::truncated_div;
        const bool out_of_order = b.terms < a.terms || (b.terms == a.terms && b.constant < a.constant);
        const bool commutes = !divides && kind != atom_kind::mod && kind < atom_kind::shift_left;
        if (commutes && out_of_order) return apply(kind, b, a);
        if (kind == atom_kind::product && a.is_constant()) return scale(b, a.constant);
        if (divides && (b.is(1) || b.is(-1))) return scale(a, b.constant);
        if (kind == atom_kind::differs && a.terms == b.terms) return {a.constant != b.constant ? 1 : 0};
        if (kind == atom_kind::exceeds && a.terms == b.terms) return {a.constant > b.constant ? 1 : 0};
        if (kind == atom_kind::min || kind == atom_kind::max) {
            if (is_at_most(a, b)) return kind == atom_kind::min ? a : b;
            if (is_at_most(b, a)) return kind == atom_kind::min ? b : a;
        }
        return opaque({kind, a, b});
    }

    /// True only if a <= b whatever the inputs are. Variables count as non-negative only if they are map axes.
    constexpr bool is_at_most(affine a, affine b) const {
        if (a.constant > b.constant) return false;
        // Term by term, since making the difference would cost several times as much.
        while (a.terms != b.terms) {
            const term& x = terms[a.terms];
            const term& y = terms[b.terms];
            if (a.terms == 0) return y.is_nonnegative;
            const int symbol = b.terms != 0 && y.symbol < x.symbol ? y.symbol : x.symbol;
            const std::int64_t low = x.symbol == symbol ? x.coefficient : 0;
            const std::int64_t high = b.terms != 0 && y.symbol == symbol ? y.coefficient : 0;
            if (low > high || (low < high && !is_nonnegative(symbol))) return false;
            if (low != 0) a.terms = x.rest;
            if (high != 0) b.terms = y.rest;
        }
        return true;
    }

    constexpr affine substitute(affine expr, const substitution& changes) {
        const term first = terms[expr.terms];
        if ((first.variables & changes.variables) == 0 && (first.context & changes.counter) == 0) return expr;
        affine value;
        if (first.symbol >= variable_count) {
            const atom inner = atom_of(first.symbol);
            if (inner.kind == atom_kind::counter && has(changes.counter, inner.tag)) {
                value = changes.counter_value;
            } else {
                const affine a = substitute(inner.a, changes);
                value = rebuilt(inner, a, substitute(inner.b, changes));
            }
        } else {
            value = has(changes.variables, first.symbol) ? changes[first.symbol] : variable(first.symbol);
        }
        return add(substitute({expr.constant, first.rest}, changes), value, first.coefficient);
    }

    /// Replaces each atom of one kind by what `rule` makes of it, inner ones first. `within` is the context that such
    /// atoms bring.
    template <class Rule>
    constexpr affine replace_atoms(affine expr, atom_kind kind, bit_set within, const Rule& rule) {
        const term first = terms[expr.terms];
        if ((first.context & within) == 0) return expr;
        affine value = variable(first.symbol);
        if ((context(value) & within) != 0) {
            atom inner = atom_of(first.symbol);
            inner.a = replace_atoms(inner.a, kind, within, rule);
            inner.b = replace_atoms(inner.b, kind, within, rule);
            value = inner.kind == kind ? rule(inner) : rebuilt(inner, inner.a, inner.b);
        }
        return add(replace_atoms({expr.constant, first.rest}, kind, within, rule), value, first.coefficient);
    }

    /// Calls `visitor` with each load in `expr`.
    template <class Visitor> constexpr void for_each_load(affine expr, const Visitor& visitor) const {
        for (int at = expr.terms; (terms[at].context & reads_data) != 0; at = terms[at].rest) {
            if (terms[at].symbol < variable_count) continue;
            const atom inner = atom_of(terms[at].symbol);
            for_each_load(inner.a, visitor);
            for_each_load(inner.b, visitor);
            if (inner.kind == atom_kind::load) visitor(inner);
        }
    }

    /// `expr` with its term in `symbol` replaced. Occurrences inside atoms stay.
    constexpr affine replace_term(affine expr, int symbol, affine value) {
        const std::int64_t factor = coefficient(expr, symbol);
        return factor == 0 ? expr : add(add(expr, variable(symbol), checked.multiply(-1, factor)), value, factor);
    }

private:
    constexpr bool is_nonnegative(affine expr) const { return expr.constant >= 0 && terms[expr.terms].is_nonnegative; }

    constexpr bool is_nonnegative(int symbol) const {
        if (symbol < variable_count) return symbol < max_axes;
        const atom& inner = atom_of(symbol);
        switch (inner.kind) {
        case atom_kind::extent:
        case atom_kind::threads:
        case atom_kind::counter:
        case atom_kind::inside:
        case atom_kind::exceeds:
        case atom_kind::differs: return true;
        case atom_kind::scalar:
        case atom_kind::load:
        case atom_kind::datum:
        case atom_kind::span:
        case atom_kind::shift_left: return false;
        case atom_kind::max: return is_nonnegative(inner.a) || is_nonnegative(inner.b);
        default: return is_nonnegative(inner.a) && is_nonnegative(inner.b);
        }
    }

    constexpr affine opaque(const atom& inner) { return variable(variable_count + atoms.intern(inner)); }

    constexpr affine listed(const coordinates& position) {
        affine rest;
        for (int n = position.size - 1; n >= 0; --n) rest = opaque({atom_kind::subscripts, position[n], rest});
        return rest;
    }

    constexpr int prepend(std::int64_t factor, int symbol, int rest) {
        if (factor == 0) return rest;
        term first = terms[rest];
        if (symbol < variable_count) {
            first.variables |= bit(symbol);
        } else {
            const bit_set within = variables(atom_of(symbol).a) | variables(atom_of(symbol).b);
            first.variables |= within;
            first.opaque |= within;
            first.context |= context(atom_of(symbol));
            any_context = any_context || first.context != 0;
        }
        return terms.intern({factor, symbol, rest, first.variables, first.opaque, first.context,
                             first.is_nonnegative && factor > 0 && is_nonnegative(symbol)});
    }

    constexpr int merge(int a, int b, std::int64_t factor) {
        if (b == 0) return a;
        if (a == 0 && factor == 1) return b;
        const term x = terms[a];
        const term y = terms[b];
        if (a != 0 && x.symbol < y.symbol) return prepend(x.coefficient, x.symbol, merge(x.rest, b, factor));
        const std::int64_t scaled = checked.multiply(factor, y.coefficient);
        if (a == 0 || y.symbol < x.symbol) return prepend(scaled, y.symbol, merge(a, y.rest, factor));
        return prepend(checked.add(x.coefficient, scaled), x.symbol, merge(x.rest, y.rest, factor));
    }

    list<int> bare_terms_; // for each symbol, the list of just that; 0 until it is asked for
};

} // namespace memlet::detail
