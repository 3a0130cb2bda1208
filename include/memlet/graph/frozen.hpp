#pragma once

// A graph in fixed arrays, so that it can outlive one constant evaluation.

#include <memlet/graph/graph.hpp>

namespace memlet::detail {

// A graph that outgrows its room is computed again. Tiling adds many terms and atoms, and GCC has room for those for
// free.
#if defined(__clang__) || defined(__NVCC__)
inline constexpr int atoms_per_scale = 16;
#else
inline constexpr int atoms_per_scale = 64;
#endif

/// Clang and nvcc pay for every unused element, so room comes in sizes: `Scale` is a power of two.
template <int Scale> struct frozen_graph {
    small_list<term, 4 * atoms_per_scale * Scale> terms;
    small_list<atom, atoms_per_scale * Scale> atoms;
    small_list<array, 12 * Scale> arrays;
    small_list<memlet_entry, 24 * Scale> memlets;
    small_list<node_header, 8 * Scale> nodes;
    small_list<int, 8 * Scale> body_sizes;
    small_list<instruction, 48 * Scale> instructions;
    small_list<check, 8 * Scale> checks;
    small_list<alias_hazard, 16 * Scale> hazards;
    small_list<check_site, 4 * Scale> sites;
    small_list<std::int64_t, 32 * Scale> constants;
    small_list<remark, 12 * Scale> remarks;
    small_list<extension, Scale> extensions;
    small_list<int, 16 * Scale> history, skipped_passes;
    small_list<derivative_entry, 4 * Scale> derivatives;
    differentiation differentiating;
    pass_options asked;
    diagnostic diagnosed;
    int needed_scale = 1; // if this exceeds Scale, the tables are empty and the graph must be frozen anew
};

constexpr int scale_for(const graph& source) {
    int instructions = 0;
    for (const node& entry : source.nodes) instructions += entry.body.size();
    int scale = 1;
    while (source.symbols.terms.size() > 4 * atoms_per_scale * scale ||
           source.symbols.atoms.size() > atoms_per_scale * scale || source.arrays.size() > 12 * scale ||
           source.memlets.size() > 24 * scale || source.nodes.size() > 8 * scale || instructions > 48 * scale ||
           source.checks.size() > 8 * scale || source.hazards.size() > 16 * scale || source.sites.size() > 4 * scale ||
           source.constants.size() > 32 * scale || source.remarks.size() > 12 * scale ||
           source.extensions.size() > scale || source.history.size() > 16 * scale ||
           source.skipped_passes.size() > 16 * scale || source.derivatives.size() > 4 * scale)
        scale *= 2;
    return scale;
}

template <int Scale> constexpr frozen_graph<Scale> freeze(const graph& source) {
    frozen_graph<Scale> frozen;
    frozen.diagnosed = source.diagnosed;
    frozen.asked = source.asked;
    frozen.differentiating = source.differentiating;
    frozen.needed_scale = scale_for(source);
    if (frozen.needed_scale > Scale) return frozen;
    const auto copy = [](const auto& from, auto& to) {
        for (const auto& entry : from) to.items[to.size++] = entry;
    };
    copy(source.symbols.terms.values(), frozen.terms);
    copy(source.symbols.atoms.values(), frozen.atoms);
    copy(source.arrays, frozen.arrays);
    copy(source.memlets.values(), frozen.memlets);
    copy(source.nodes, frozen.nodes);
    copy(source.checks, frozen.checks);
    copy(source.hazards, frozen.hazards);
    copy(source.sites, frozen.sites);
    copy(source.constants, frozen.constants);
    copy(source.remarks, frozen.remarks);
    copy(source.extensions, frozen.extensions);
    copy(source.derivatives, frozen.derivatives);
    copy(source.history, frozen.history);
    copy(source.skipped_passes, frozen.skipped_passes);
    for (const node& entry : source.nodes) {
        frozen.body_sizes.push(entry.body.size());
        copy(entry.body, frozen.instructions);
    }
    return frozen;
}

template <int Scale> constexpr graph thaw(const frozen_graph<Scale>& frozen) {
    graph result;
    result.diagnosed = frozen.diagnosed;
    result.asked = frozen.asked;
    result.differentiating = frozen.differentiating;
    const auto copy = [](const auto& from, auto& to) {
        to.reserve(from.size);
        for (const auto& entry : from) to.push(entry);
    };
    for (const term& entry : frozen.terms) {
        result.symbols.terms.intern(entry);
        result.symbols.any_context = result.symbols.any_context || entry.context != 0;
    }
    for (const atom& entry : frozen.atoms) result.symbols.atoms.intern(entry);
    for (const memlet_entry& entry : frozen.memlets) result.memlets.intern(entry);
    copy(frozen.arrays, result.arrays);
    copy(frozen.checks, result.checks);
    copy(frozen.hazards, result.hazards);
    copy(frozen.sites, result.sites);
    copy(frozen.constants, result.constants);
    copy(frozen.remarks, result.remarks);
    copy(frozen.extensions, result.extensions);
    copy(frozen.derivatives, result.derivatives);
    copy(frozen.history, result.history);
    copy(frozen.skipped_passes, result.skipped_passes);
    result.nodes = list<node>(frozen.nodes.size);
    const instruction* next = frozen.instructions.begin();
    for (int n = 0; n < frozen.nodes.size; ++n) {
        static_cast<node_header&>(result.nodes[n]) = frozen.nodes[n];
        result.nodes[n].body = tasklet(frozen.body_sizes[n]);
        for (instruction& entry : result.nodes[n].body) entry = *next++;
    }
    return result;
}

} // namespace memlet::detail
