#pragma once

// Makes a subject of a graph: names its arrays and axes, and words what the passes did.

#include <memlet/graph/given_names.hpp>
#include <memlet/inspect/remarks.hpp>
#include <memlet/inspect/subject.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>

namespace memlet::detail {

inline std::string text_of(const index_name& name) {
    return printable({name.letters, static_cast<std::size_t>(name.length)});
}

inline list<std::string> name_arrays(const graph& g, const given_names& given) {
    constexpr const char* nouns[] = {"arg", "result", "temp", "tile", "table"};
    int ordinals[std::size(nouns)] = {};
    list<std::string> names;
    for (const array& entry : g.arrays) {
        const int kind = static_cast<int>(entry.where);
        const bool is_argument = entry.where == storage::argument;
        const int place = is_argument ? entry.number - 1 : entry.name;
        const auto& known = is_argument ? given.arguments : given.values;
        std::string name = place >= 0 && place < known.size
                               ? text_of(known[place])
                               : nouns[kind] + std::to_string(is_argument ? entry.number : ++ordinals[kind]);
        if (entry.member != 0) name += path_to(entry.member, given.of_members->outline_of(entry.number)).text();
        while (names.contains(name)) name += "'";
        names.push(name);
    }
    return names;
}

/// Passes split, join and reorder loops, so an axis is named after the index that the user has put where it stands in
/// a subscript. Any distinct names would be right.
class axis_namer {
public:
    axis_namer(const graph& g, const given_names& given) : g_(g), given_(given) {
        for (const index_use& use : given.uses) uses_.push(use);
    }

    list<std::string> names_for(const node& entry) {
        list<std::string> names(entry.counts.size);
        for (int axis = 0; axis < names.size() && entry.write != none; ++axis) {
            const int index = best_index(entry, axis, names);
            if (index == none) continue;
            names[axis] = text_of(given_.indices[index]);
            const memlet_entry& target = g_.memlets[entry.write];
            for (int n = 0; n < target.subscripts.size && g_.arrays[target.array].where != storage::argument; ++n)
                if (g_.symbols.variables(target.subscripts[n]) == bit(axis))
                    uses_.push_unique({target.array, n, entry.line, index});
        }
        const char* letter = "ijklmnpqrstu";
        for (std::string& name : names) {
            while (name.empty() && names.contains({*letter})) ++letter;
            if (name.empty()) name = *letter;
        }
        return names;
    }

private:
    int best_index(const node& entry, int axis, const list<std::string>& taken) const {
        int best = none;
        int best_score = 0;
        const auto consider = [&](int memlet) {
            const memlet_entry& place = g_.memlets[memlet];
            for (const index_use& use : uses_) {
                if (use.array != place.array || g_.symbols.variables(place.subscripts[use.axis]) != bit(axis)) continue;
                const int score = 1 + (use.line == entry.line ? 4 : 0) +
                                  (use.is_reduced == has(entry.reduced, axis) ? 2 : 0) +
                                  (memlet == entry.write ? 1 : 0);
                if (score > best_score && !taken.contains(text_of(given_.indices[use.index])))
                    best = use.index, best_score = score;
            }
        };
        consider(entry.write);
        for (const instruction& operation : entry.body)
            if (operation.kind == instruction_kind::read) consider(operation.code);
        return best;
    }

    const graph& g_;
    const given_names& given_;
    list<index_use> uses_;
};

/// `values` holds each fixed atom's value for a call, or is null; `labels` says what the counts in the history mean.
template <a_subject S = subject>
S describe(graph source, const given_names& given, const std::int64_t* values, std::span<const pass_label> labels) {
    S shown;
    const graph& g = shown.g = std::move(source);
    shown.array_names = name_arrays(g, given);
    axis_namer namer(g, given);
    for (const node& entry : g.nodes) shown.axis_names.push(namer.names_for(entry));
    for (int n = 0; n < g.nodes.size(); ++n)
        for (int axis = 0; axis < g.nodes[n].counts.size && g.nodes[n].members() > 0; ++axis)
            shown.axis_names[n][axis] = shown.axis_names[n + 1][g.nodes[n + 1].tiled_axes[axis]];

    for (const extension& entry : g.extensions) shown.extension_names.push(text_of(entry.name));
    const auto add_rewrites = [&](int after) {
        for (const extension& entry : g.extensions)
            if (entry.after == after) shown.passes.push({text_of(entry.name), "matches replaced", entry.changes});
    };
    add_rewrites(before_passes);
    for (int n = 0; n < g.history.size(); ++n) {
        if (const pass_label& label = labels[static_cast<std::size_t>(n)]; g.history[n] != none)
            shown.passes.push(
                {std::string(label.name), std::string(label.counted), g.history[n], g.skipped_passes.contains(n)});
        add_rewrites(n);
    }
    for (const remark& note : g.remarks)
        (note.reason == obstacle::none ? shown.fused : shown.declined).push(remark_text(shown, note));

    shown.has_values = values != nullptr;
    for (int id = 0; id < g.symbols.atoms.size() && shown.has_values; ++id)
        shown.values.push(shown.is_fixed(variable_count + id) ? values[id] : 0);
    return shown;
}

} // namespace memlet::detail
