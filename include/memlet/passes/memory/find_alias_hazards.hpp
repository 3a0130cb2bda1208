#pragma once

// An argument that is only read behaves as if copied at the call. This finds where that could show: where it is still
// read after another argument, which it might overlap, has begun to be written.

#include <memlet/analysis/usage.hpp>
#include <memlet/graph/graph.hpp>

namespace memlet::detail::passes {

/// Whether, if the two arrays are one, the instruction `read` of `reader` is done with each element before `writer`
/// writes it through `output`.
constexpr bool is_read_in_time(const graph& g, const node& reader, int read, const node& writer, int output) {
    const coordinates& from = g.memlets[reader.body[read].code].subscripts;
    const coordinates& to = g.memlets[output].subscripts;
    if (&reader == &writer) {
        bool comes_first = writer.kind == node_kind::map && writer.combiner == none && writer.ordered == 0;
        for (int n = 0; writer.writes_in_tasklet && n < read; ++n)
            comes_first =
                comes_first && !(writer.body[n].kind == instruction_kind::write && writer.body[n].code == output);
        for (int axis = 0; writer.writes_in_tasklet && from.size == to.size && axis < to.size; ++axis)
            if (from[axis].is_constant() && to[axis].is_constant() && from[axis] != to[axis]) return true;
        return comes_first && from == to;
    }
    // An earlier member of the same group: safe if it reads only rows of the tile that is about to be written.
    for (int n = 0; n < writer.tiled_axes.size; ++n) {
        bool aligned = false;
        for (int axis = 0; axis < to.size && axis < from.size; ++axis)
            aligned = aligned || (g.symbols.bare_variable(to[axis]) == writer.tiled_axes[n] &&
                                  g.symbols.bare_variable(from[axis]) == reader.tiled_axes[n]);
        if (!aligned || reader.halo_along(n) != halo{}) return false;
    }
    return true;
}

constexpr int find_alias_hazards(graph& g) {
    const list<usage> uses = usage_of_arrays(g);
    g.hazards = {};
    for (int written = 0; written < g.arrays.size() && g.arrays[written].where == storage::argument; ++written) {
        if (uses[written].writers.empty()) continue;
        const list<int>& writers = uses[written].writers;
        int start = writers[0]; // of the first writer, or of the outermost group or scope around it
        while (g.nodes[start].tiled_axes.size > 0 || g.nodes[start].depth > 0) --start;

        for (int read = 0; read < g.arrays.size() && g.arrays[read].where == storage::argument; ++read) {
            const list<int>& readers = uses[read].readers;
            if (g.arrays[read].written || g.arrays[read].by_value || readers.empty() || readers.back() < start)
                continue;
            bool safe = readers.back() <= writers[0] && !g.nodes[start].is_scope() && !g.arrays[read].is_loaded;
            for (const int output : g.nodes[writers[0]].outputs()) {
                for (const int position : readers) {
                    const node& reader = g.nodes[position];
                    for (int n = 0; n < reader.body.size() && position >= start && g.array_of(output) == written; ++n)
                        if (reader.body[n].kind == instruction_kind::read && g.array_of(reader.body[n].code) == read)
                            safe = safe && is_read_in_time(g, reader, n, g.nodes[writers[0]], output);
                }
            }
            // With further writers in the group, the first one's memlet no longer says where the tile is written.
            safe = safe && (writers.size() == 1 || writers[1] > start + g.nodes[start].members());
            // cuBLASLt runs such a group whole, and may write before it has read.
            if (g.asked.target.is_device && g.nodes[start].members() > 0 &&
                g.nodes[start + 1].kind == node_kind::library)
                safe = false;
            g.hazards.push({written, read, safe});
        }
    }
    return g.hazards.size();
}

} // namespace memlet::detail::passes
