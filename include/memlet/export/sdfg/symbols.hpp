#pragma once

// What an SDFG calls a graph's arrays, sizes and axes, and which affine expressions DaCe's own symbolic expressions can
// hold.

#include <memlet/export/identifiers.hpp>
#include <memlet/inspect/print.hpp>

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace memlet::detail::sdfg {

inline constexpr std::string_view format_name = "an SDFG";

/// DaCe counts the points of a map, and takes minima and maxima, in `int`.
inline constexpr std::int64_t size_limit = std::int64_t{1} << 31;

/// Whatever a user may have named ends in an underscore. That keeps it apart from the export's own names, and from all
/// that Python, SymPy and C++ reserve.
class symbol_table {
public:
    list<std::string> arrays;
    list<list<std::string>> shapes; // of rank 1 or more
    list<std::string> declared;

    explicit symbol_table(const subject& shown) : shapes(shown.g.arrays.size()), g_(shown.g) {
        const auto results = std::ranges::count(g_.arrays, storage::result, &array::where);
        for (int id = 0, result = 0; id < g_.arrays.size(); ++id) {
            if (g_.arrays[id].where == storage::result)
                arrays.push(result_name(result++, results));
            else
                arrays.push(pool_.stem_for(shown.array_names[id]) + "_");
        }
    }

    /// An integer argument is a symbol, so that it can bound ranges.
    bool is_symbol(int array) const { return g_.arrays[array].by_value && g_.arrays[array].type == dtype::int64; }

    /// Whether the SDFG computes the extents of an array, just before its first writer.
    bool is_sized_by_states(int array) const {
        const auto is_plain = [&](affine extent) { return can_spell(extent, true); };
        return g_.arrays[array].where == storage::transient &&
               (g_.is_sized_late(array) || !std::ranges::all_of(g_.arrays[array].extents, is_plain));
    }

    std::string extent(int array, int axis) const { return arrays[array] + "n" + std::to_string(axis); }

    /// Makes these the names of the variables in affine expressions.
    void enter_axes(const list<std::string>& names) {
        axes_ = {};
        for (const std::string& name : names) {
            if (!indices_.contains(name)) indices_[name] = pool_.stem_for(name) + "_";
            axes_.push(indices_[name]);
        }
    }
    const std::string& axis(int number) const { return axes_[number]; }

    /// The name of a variable or atom that is one symbol of the SDFG, or else nothing.
    std::string name_of(int symbol) const {
        if (symbol < variable_count) return axes_[symbol];
        const atom& inner = g_.symbols.atom_of(symbol);
        const auto array = static_cast<int>(inner.a.constant);
        if (inner.kind == atom_kind::extent) return extent(array, static_cast<int>(inner.b.constant));
        if (inner.kind == atom_kind::scalar) return arrays[array];
        return inner.kind == atom_kind::counter ? counter_name(inner.tag) : "";
    }

    /// DaCe's quotients and remainders round one way in SymPy and another in C++, so they are left to tasklets. So is
    /// a minimum or maximum of a scalar, which may not fit an `int`, unless it is known to be a size.
    bool can_spell(affine expr, bool is_size = false, bool allows_scalars = true) const {
        const auto fits = [](std::int64_t value) { return value > -size_limit && value < size_limit; };
        for (int at = expr.terms; at != 0; at = g_.symbols.terms[at].rest) {
            const term& entry = g_.symbols.terms[at];
            if (!fits(entry.coefficient)) return false;
            if (entry.symbol < variable_count) continue;
            const atom& inner = g_.symbols.atom_of(entry.symbol);
            if (inner.kind == atom_kind::extent || inner.kind == atom_kind::counter) continue;
            if (inner.kind == atom_kind::scalar && allows_scalars) continue;
            const bool is_choice = inner.kind == atom_kind::min || inner.kind == atom_kind::max;
            const bool inside = allows_scalars && (is_size || !is_choice);
            if ((!is_choice && inner.kind != atom_kind::product) || !can_spell(inner.a, is_size, inside) ||
                !can_spell(inner.b, is_size, inside))
                return false;
        }
        return fits(expr.constant);
    }

    /// As SymPy, Python and DaCe's C++ all read it.
    std::string spelled(affine expr) const {
        std::string text;
        for (int at = expr.terms; at != 0; at = g_.symbols.terms[at].rest)
            add_term(text, g_.symbols.terms[at].coefficient, spelled_symbol(g_.symbols.terms[at].symbol));
        if (text.empty() || expr.constant != 0) add_term(text, expr.constant, "");
        return text;
    }

    /// With no `factor`, the term is a constant.
    static void add_term(std::string& sum, std::int64_t coefficient, const std::string& factor) {
        std::string digits = std::to_string(coefficient).substr(coefficient < 0 ? 1 : 0);
        if (coefficient <= -size_limit || coefficient >= size_limit) digits += "ull"; // only in tasklets
        sum += coefficient < 0 ? (sum.empty() ? "-" : " - ") : (sum.empty() ? "" : " + ");
        sum += factor.empty() ? digits : digits == "1" ? factor : digits + "*" + factor;
    }

private:
    /// DaCe returns them in alphabetical order, so all numbers have the same length.
    static std::string result_name(int position, std::int64_t results) {
        if (results == 1) return "__return";
        const std::string digits = std::to_string(position);
        return "__return_" + std::string(std::to_string(results - 1).size() - digits.size(), '0') + digits;
    }

    std::string spelled_symbol(int symbol) const {
        if (std::string name = name_of(symbol); !name.empty()) return name;
        const atom& inner = g_.symbols.atom_of(symbol);
        if (inner.kind == atom_kind::product) return "(" + spelled(inner.a) + ")*(" + spelled(inner.b) + ")";
        return (inner.kind == atom_kind::min ? "Min(" : "Max(") + spelled(inner.a) + ", " + spelled(inner.b) + ")";
    }

    const graph& g_;
    identifier_pool pool_;
    std::map<std::string, std::string> indices_; // by the user's name
    list<std::string> axes_;
};

} // namespace memlet::detail::sdfg
