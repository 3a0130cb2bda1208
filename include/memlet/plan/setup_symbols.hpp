#pragma once

// The symbols that the setup of a prepared kernel depends on.

#include <memlet/graph/frozen.hpp>

namespace memlet::detail::plan {

template <int Scale> class setup_symbols {
public:
    /// For each symbol, whether a change in it calls for a new setup.
    bool matters[atoms_per_scale * Scale] = {};
    bool has_setup = false;

    constexpr explicit setup_symbols(const frozen_graph<Scale>& g) {
        int first_instruction = 0;
        for (int position = 0; position < g.nodes.size; first_instruction += g.body_sizes[position++]) {
            const node_header& entry = g.nodes[position];
            if (!entry.is_setup()) continue;
            has_setup = true;
            mark(g, entry.counts);
            if (entry.write != none) mark_memlet(g, entry.write);
            for (int id = first_instruction; id < first_instruction + g.body_sizes[position]; ++id) {
                const instruction& part = g.instructions[id];
                if (part.kind == instruction_kind::read || part.kind == instruction_kind::write)
                    mark_memlet(g, part.code);
                if (part.kind == instruction_kind::symbolic) mark(g, part.value);
            }
        }
        // What the setup has made moves when it, or a slot before it, changes its size.
        int last_slot = none;
        for (const detail::array& entry : g.arrays)
            if (entry.where == storage::transient && entry.is_fixed && entry.slot > last_slot) last_slot = entry.slot;
        for (const detail::array& entry : g.arrays)
            if (entry.where == storage::transient && entry.slot <= last_slot) mark(g, entry.extents);
    }

private:
    constexpr void mark(const frozen_graph<Scale>& g, detail::affine expr) {
        for (int at = expr.terms; at != 0; at = g.terms[at].rest) {
            const int id = g.terms[at].symbol - variable_count;
            if (id < 0) continue;
            const detail::atom& entry = g.atoms[id];
            // An atom that depends on an axis has no value of its own in the frame.
            if ((g.terms[entry.a.terms].variables | g.terms[entry.b.terms].variables) != 0)
                mark(g, entry.a), mark(g, entry.b);
            else
                matters[id] = true;
        }
    }

    template <int Size>
    constexpr void mark(const frozen_graph<Scale>& g, const small_list<detail::affine, Size>& exprs) {
        for (const detail::affine expr : exprs) mark(g, expr);
    }

    constexpr void mark_memlet(const frozen_graph<Scale>& g, int id) { mark(g, g.memlets[id].subscripts); }
};

} // namespace memlet::detail::plan
