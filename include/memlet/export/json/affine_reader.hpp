#pragma once

// Reads the atoms of a saved graph, and the affine expressions over them.

#include <memlet/export/json/document.hpp>
#include <memlet/export/json/vocabulary.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace memlet::detail::json {

inline constexpr int max_atoms = 4096;

/// The graph must have its arrays, with their ranks, and its sites.
class affine_reader {
public:
    explicit affine_reader(subject& shown) : s_(shown), g_(shown.g) {}

    /// Atoms are taken as they stand, unfolded, so that the graph is saved again as it was.
    void read_atom(const value& source) {
        fields in(source);
        const std::int64_t terms_before = expanded_terms_;
        deepest_ = 0;
        atom inner{in["kind"].word<atom_kind>(atom_words), {}, {}};
        if (inner.kind == atom_kind::extent || inner.kind == atom_kind::scalar) {
            read_input(in, inner);
        } else if (inner.kind == atom_kind::counter) {
            inner.tag = in["counter"].below(max_counters);
            if (const std::optional<value> iterations = in.find("below")) inner.a = expr(*iterations, 0), inner.b = {1};
            in.require((g_.symbols.context(inner.a) & ~any_counter) == 0,
                       "the bound of a counter cannot come from data");
        } else if (inner.kind == atom_kind::load) {
            inner.tag = in["array"].below(g_.arrays.size());
            in.require(kind_of(g_.arrays[inner.tag].type) <= number_kind::integer, "only integers can be loaded");
            const affine loaded = g_.symbols.load(inner.tag, subscripts(in["at"], inner.tag, max_axes));
            inner = g_.symbols.atom_of(g_.symbols.terms[loaded.terms].symbol);
        } else if (inner.kind != atom_kind::threads) {
            inner.a = expr(in["a"], max_axes);
            inner.b = expr(in["b"], max_axes);
            if (inner.kind == atom_kind::inside) inner.tag = in["site"].below(g_.sites.size());
        }
        const int id = g_.symbols.atoms.intern(inner);
        atoms_.push_back({g_.symbols.variable(variable_count + id), 1 + expanded_terms_ - terms_before, deepest_ + 1});
        in.require(deepest_ < max_atom_depth, "atoms may be nested at most 128 deep");
        if (s_.has_values) read_value(in, id);
        in.finish();
    }

    /// It may mention the first `axes` axes.
    affine expr(const value& source, int axes) {
        if (!source.is_list()) return {source.integer()};
        const std::vector<value> terms = source.items(0, max_terms);
        affine sum;
        // Last first, so that each term of a list in order just goes in front.
        for (std::size_t n = terms.size(); n-- != 0;) {
            if (!terms[n].is_object()) {
                sum = g_.symbols.add(sum, {terms[n].integer()});
                continue;
            }
            fields in(terms[n]);
            const affine symbol = read_symbol(in, axes);
            const std::optional<value> times = in.find("times");
            sum = g_.symbols.add(sum, symbol, times ? times->integer() : 1);
            in.finish();
        }
        source.require(!g_.symbols.checked.overflowed, "the form overflows 64 bits");
        source.require(expanded_terms_ <= max_expanded_terms && g_.symbols.terms.size() <= max_distinct_terms,
                       "the forms may have at most 2^16 different terms, and 2^22 with all their atoms written out");
        source.require((g_.symbols.variables(sum) & ~first_bits(axes)) == 0, "an atom uses an axis that is not here");
        return sum;
    }

    coordinates subscripts(const value& source, int array, int axes) {
        coordinates position;
        const int rank = g_.arrays[array].rank();
        for (const value& item : source.items(rank, rank)) position.push(expr(item, axes));
        return position;
    }

    loop_counts counts(const std::vector<value>& items) {
        loop_counts all;
        for (const value& item : items) all.push(expr(item, all.size));
        return all;
    }

private:
    static constexpr int max_terms = 256;
    static constexpr int max_distinct_terms = 1 << 16;
    // Whatever evaluates or prints an affine expression walks all of its atoms, recursively.
    static constexpr std::int64_t max_expanded_terms = 1 << 22;
    static constexpr int max_atom_depth = 128;

    struct known_atom {
        affine symbol;
        std::int64_t expanded_terms = 0;
        int depth = 0;
    };

    affine read_symbol(fields& in, int axes) {
        if (const std::optional<value> axis = in.find("axis")) {
            ++expanded_terms_;
            return g_.symbols.variable(axis->below(axes));
        }
        const known_atom& inner = atoms_[static_cast<std::size_t>(in["atom"].below(static_cast<int>(atoms_.size())))];
        expanded_terms_ += inner.expanded_terms;
        deepest_ = std::max(deepest_, inner.depth);
        return inner.symbol;
    }

    void read_input(fields& in, atom& inner) const {
        const int id = in["array"].below(g_.arrays.size());
        const array& argument = g_.arrays[id];
        inner.a = {id};
        in.require(argument.where == storage::argument, "the array is no argument");
        if (inner.kind == atom_kind::extent)
            inner.b = {in["axis"].below(argument.rank())};
        else
            in.require(argument.by_value && (argument.type == dtype::int64 || argument.type == dtype::boolean),
                       "the argument is no integer scalar");
    }

    /// Only those of inputs are saved.
    void read_value(fields& in, int id) {
        const atom_kind kind = g_.symbols.atoms[id].kind;
        const std::int64_t given = is_input(kind) ? in["value"].integer() : 0;
        in.require(given >= 0 || kind == atom_kind::scalar, "the value cannot be negative");
        for (int next = s_.values.size(); next <= id; ++next)
            s_.values.push(!is_input(kind) && s_.is_fixed(variable_count + next) ? s_.fixed_value(variable_count + next)
                                                                                 : given);
    }

    subject& s_;
    graph& g_;
    std::vector<known_atom> atoms_;
    std::int64_t expanded_terms_ = 0; // of all affine expressions so far
    int deepest_ = 0;                 // of the atoms in the one being read
};

} // namespace memlet::detail::json
