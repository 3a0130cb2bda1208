#pragma once

// A graph with all that it takes to show it.

#include <memlet/graph/graph.hpp>
#include <memlet/support/printable.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace memlet::detail {

struct pass_record {
    std::string name, counted;
    int changes = 0;
    bool is_off = false;

    bool operator==(const pass_record&) const = default;
};

struct subject {
    graph g;
    list<std::string> array_names;
    list<list<std::string>> axis_names; // for each node
    list<std::string> extension_names;
    list<pass_record> passes;
    list<std::string> fused, declined; // the decisions of the passes, as sentences
    bool has_values = false;
    list<std::int64_t> values; // of the atoms that are fixed for one call, by id

    std::string name_of_operation(int code) const {
        return ops::is_user_function(code) ? extension_names[ops::extension_with(code)] : ops::about(code).name;
    }

    /// Whether a symbol is the same throughout a call.
    bool is_fixed(int symbol) const {
        if (symbol < variable_count) return false;
        const atom& inner = g.symbols.atom_of(symbol);
        return (g.symbols.variables(inner.a) | g.symbols.variables(inner.b) | g.symbols.context(inner)) == 0;
    }
    bool is_fixed(affine expr) const { return (g.symbols.variables(expr) | g.symbols.context(expr)) == 0; }

    /// Analyses make atoms that the call knew nothing of.
    std::int64_t fixed_value(int symbol) const {
        if (symbol - variable_count < values.size()) return values[symbol - variable_count];
        const atom& inner = g.symbols.atom_of(symbol);
        return value_of_atom(inner.kind, fixed_value(inner.a), fixed_value(inner.b));
    }

    std::int64_t fixed_value(affine expr) const {
        for (int at = expr.terms; at != 0; at = g.symbols.terms[at].rest) {
            const term& entry = g.symbols.terms[at];
            expr.constant =
                wrapping_add(expr.constant, wrapping_multiply(entry.coefficient, fixed_value(entry.symbol)));
        }
        return expr.constant;
    }
};

/// The large functions on a subject are templates only so that a program can compile them once, with `extern template`.
template <class S>
concept a_subject = std::same_as<S, subject>;

/// Puts `separator` between what is there and `more`.
inline void append(std::string& text, std::string_view separator, std::string_view more) {
    text.append(text.empty() ? "" : separator).append(more);
}

} // namespace memlet::detail
