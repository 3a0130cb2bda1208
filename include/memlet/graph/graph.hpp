#pragma once

// The dataflow graph: an ordered tree of nodes over arrays. Edges are not stored; they follow from the memlets.

#include <memlet/graph/array.hpp>
#include <memlet/graph/check.hpp>
#include <memlet/graph/derivative.hpp>
#include <memlet/graph/diagnostic.hpp>
#include <memlet/graph/node.hpp>
#include <memlet/graph/remark.hpp>
#include <memlet/graph/schedule.hpp>
#include <memlet/graph/tasklet.hpp>
#include <memlet/symbolic/ranges.hpp>

#include <cstdint>
#include <string_view>

namespace memlet::detail {

/// A pass, and what its count in a graph's history means.
struct pass_label {
    std::string_view name;
    std::string_view counted;
};

struct graph {
    algebra symbols;
    list<array> arrays; // arguments first, in order
    interned<memlet_entry> memlets;
    list<node> nodes;
    list<check> checks;
    list<check_site> sites;       // of the checks that are made while the graph runs
    list<std::int64_t> constants; // the elements of tables, each as the bits of one or two int64s or doubles
    list<alias_hazard> hazards;
    list<remark> remarks;
    list<extension> extensions;
    list<int> history; // for each pass that has run, how many changes it made; `none` if it serves another target
    list<int> skipped_passes;
    list<derivative_entry> derivatives;
    differentiation differentiating;
    pass_options asked;
    diagnostic diagnosed;

    constexpr int memlet_at(int array, const coordinates& subscripts) {
        memlet_entry entry{array, subscripts};
        for (const affine& expr : subscripts) {
            entry.axes |= symbols.terms[expr.terms].variables;
            entry.context |= symbols.terms[expr.terms].context;
        }
        return memlets.intern(entry);
    }

    /// The element that a memlet touches, as an affine expression.
    constexpr affine load(int memlet) {
        arrays[array_of(memlet)].is_loaded = true;
        return symbols.load(array_of(memlet), memlets[memlet].subscripts);
    }

    constexpr int number_of(const check_site& site) {
        for (int n = 0; n < sites.size(); ++n)
            if (sites[n] == site) return n;
        return sites.push(site);
    }

    /// Records a decision about a map.
    constexpr void note(const node& map, attempt tried, obstacle reason, motive gain = motive::none, int array = none) {
        const instruction& last = map.body.back();
        const int operation = map.combiner != none ? ops::extreme_behind(map.combiner)
                              : last.kind == instruction_kind::apply && last.code != ops::code<ops::cast> ? last.code
                                                                                                          : none;
        remarks.push_unique(
            {tried, reason, map.line, array, gain, operation, map.combiner != none, map.kind == node_kind::library});
    }

    /// False spares a graph without loops or data in its affine expressions the search for them.
    constexpr bool has_context() const { return symbols.any_context; }

    /// Whether the extents of an array are known only once the graph has run up to it.
    constexpr bool is_sized_late(int id) const {
        for (const affine& extent : arrays[id].extents)
            if (symbols.context(extent) != 0) return true;
        return false;
    }

    constexpr int array_of(int memlet) const { return memlets[memlet].array; }
    /// The array of a node's `write`.
    constexpr int target_of(const node& writer) const { return memlets[writer.write].array; }

    constexpr bool writes_to(const node& user, int array) const {
        if (user.has_one_output()) return user.writes() && target_of(user) == array;
        for (const int memlet : user.outputs())
            if (array_of(memlet) == array) return true;
        return false;
    }
};

} // namespace memlet::detail
