#pragma once

// The affine expressions whose values are settled when a module is written: by the extents of the arguments, and by
// unrolling.

#include <memlet/export/verilog/streams.hpp>

#include <cstdint>
#include <map>
#include <optional>

namespace memlet::detail::verilog {

/// For each of the kernel's own arguments.
using argument_extents = list<list<std::int64_t>>;

/// Whether a count can only be 0 or 1.
inline bool is_truth(const algebra& symbols, affine count) {
    const atom* const inner = bare_atom(symbols, count);
    return inner != nullptr && (inner->kind == atom_kind::differs || inner->kind == atom_kind::exceeds);
}

class known_values {
public:
    std::map<int, std::int64_t> axes, counters; // those that are being unrolled
    list<int> unknown_extents;                  // the arguments that have them

    known_values(const graph& g, const argument_extents& extents) : g_(g), extents_(extents) {}

    std::optional<std::int64_t> of(affine expr) const {
        for (int at = expr.terms; at != 0; at = g_.symbols.terms[at].rest) {
            const std::optional<std::int64_t> value = of_symbol(g_.symbols.terms[at].symbol);
            if (!value) return {};
            expr.constant = wrapping_add(expr.constant, wrapping_multiply(g_.symbols.terms[at].coefficient, *value));
        }
        return expr.constant;
    }

    std::optional<std::int64_t> of_symbol(int symbol) const {
        if (symbol < variable_count) return found_in(axes, symbol);
        const atom& inner = g_.symbols.atom_of(symbol);
        if (inner.kind == atom_kind::counter) return found_in(counters, inner.tag);
        const auto array = static_cast<int>(inner.a.constant);
        if (inner.kind == atom_kind::extent && !unknown_extents.contains(array))
            return extents_[array][static_cast<int>(inner.b.constant)];
        if (is_input(inner.kind) || inner.kind == atom_kind::load) return {};
        const std::optional<std::int64_t> a = of(inner.a);
        const std::optional<std::int64_t> b = a ? of(inner.b) : a;
        if (!b) return {};
        if (inner.kind == atom_kind::inside) return *a >= 0 && *a < *b ? a : std::nullopt;
        return value_of_atom(inner.kind, *a, *b);
    }

    /// A module cannot throw, so a check must hold whatever comes through its ports.
    void require(const check& condition, int axis = 0) {
        // What drives a port or sets a parameter must see to it that the number fits.
        if (condition.failure == diagnostic_kind::does_not_fit) return;
        const auto known = [&](affine expr) {
            const std::optional<std::int64_t> value = of(expr);
            if (!value) refuse_unchecked(condition.line);
            return *value;
        };
        if (axis == condition.counts.size) {
            if (known(condition.value) < known(condition.low) || known(condition.value) >= known(condition.high))
                refuse("a call with these arguments would throw: " + sentence_for(condition.failure), condition.line);
            return;
        }
        const affine count = condition.counts[axis];
        const std::int64_t points = is_truth(g_.symbols, count) ? of(count).value_or(1) : known(count);
        for (axes[axis] = 0; axes[axis] < points; ++axes[axis]) require(condition, axis + 1);
    }

    [[noreturn]] static void refuse_unchecked(int line) {
        refuse("whether it stays inside its arrays depends on data or a parameter, and a module cannot throw", line);
    }

private:
    static std::optional<std::int64_t> found_in(const std::map<int, std::int64_t>& values, int key) {
        return values.contains(key) ? std::optional(values.at(key)) : std::nullopt;
    }

    const graph& g_;
    const argument_extents& extents_;
};

} // namespace memlet::detail::verilog
