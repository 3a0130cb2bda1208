#pragma once

// A graph as a listing for people.

#include <memlet/inspect/print.hpp>
#include <memlet/inspect/remarks.hpp>
#include <memlet/library/kinds.hpp>

#include <cstdint>
#include <span>
#include <string>

namespace memlet::detail {

inline std::string loops_text(const graph& g, const node& loops, bit_set axes, const std::int64_t* values) {
    std::string text;
    for (int axis = 0; axis < loops.counts.size; ++axis)
        if (has(axes, axis))
            text += (text.empty() ? "" : ", ") + axis_name(axis) + " < " + to_text(g, loops.counts[axis], values);
    return text;
}

inline std::string control_text(const graph& g, const node& entry, const std::int64_t* values) {
    if (entry.kind == node_kind::check)
        return "check " + to_text(g, entry.body[1].value, values) + " <= " + to_text(g, entry.body[0].value, values) +
               " < " + to_text(g, entry.body[2].value, values);
    const std::string count = to_text(g, entry.counts[0], values);
    if (entry.kind != node_kind::loop) return (entry.kind == node_kind::branch ? "when " : "repeat while ") + count;
    return (entry.is_parallel ? "parallel loop " : "loop ") + counter_name(entry.counter) + " < " + count;
}

inline std::string halo_text(const node& member) {
    std::string text;
    for (int n = 0; n < member.reaches.size; ++n)
        if (const int halo = member.reaches[n].last - member.reaches[n].first; halo > 0)
            text += ", with a halo of " + std::to_string(halo) + " on " + axis_name(member.tiled_axes[n]);
    return text;
}

inline std::string order_text(const node& map) {
    constexpr const char* ways[] = {", in order", ", by atomics", ", the last point wins", ", as a scan"};
    return map.ordered == 0 ? "" : ways[static_cast<int>(map.shared_as)];
}

inline std::string indent_of(const node& entry) {
    const int levels = 1 + entry.depth + int{entry.tiled_axes.size > 0} + int{entry.is_resident};
    return std::string(static_cast<std::size_t>(2 * levels), ' '); // NOLINT(modernize-return-braced-init-list)
}

inline std::string node_text(const graph& g, const node& entry, const std::int64_t* values) {
    const std::string indent = indent_of(entry);
    const std::string line = std::string(entry.is_solo ? ", on one thread" : "") +
                             (entry.line == 0 ? "" : "  (line " + std::to_string(entry.line) + ")");
    const std::string loops = loops_text(g, entry, entry.all_axes(), values);
    if (entry.kind == node_kind::group) {
        std::string sizes;
        for (const int size : entry.tile_sizes) sizes += (sizes.empty() ? ", each " : " by ") + std::to_string(size);
        return indent + (entry.is_jammed() ? "group, in one loop over " : "group, in tiles of ") + loops + sizes + "\n";
    }

    if (!entry.writes()) return indent + control_text(g, entry, values) + line + "\n";

    const tasklet_text steps(g, entry.body, values);
    const std::string target = memlet_text(g, entry.write, values);
    std::string kind = "map";
    std::string statement;
    if (entry.kind == node_kind::library) {
        library::visit(entry.library, [&](auto library_kind) {
            kind = library_kind.name;
            for (int n = 0; n < entry.inputs.size; ++n)
                statement += std::string(library_kind.input_names[n]) + " = " + steps[entry.inputs[n]] + ", ";
            statement += std::string(library_kind.output_name) + " = " + target;
            if (entry.pairing != none && !library::gemm::scales(entry))
                statement += std::string(", with ") + ops::about(entry.combiner).name + " for + and " +
                             ops::about(entry.pairing).name + " for *";
            statement += entry.is_lower_triangle ? ", its lower triangle only" : "";
        });
    } else if (entry.is_reduction()) {
        std::string over;
        for (bit_set rest = entry.reduced; rest != 0; rest &= rest - 1) over += ", " + axis_name(lowest(rest));
        statement = target + " = reduce(" + ops::about(entry.combiner).name +
                    (entry.accumulates ? ", onto " + target : "") + over + "; " + steps[entry.body.size() - 1] + ")";
    } else {
        statement = target + " = " + steps[entry.body.size() - 1];
    }
    std::string text = indent + kind + (loops.empty() ? "" : " " + loops) + order_text(entry) +
                       (entry.is_setup ? ", once" : "") + halo_text(entry) + line + "\n";
    for (const std::string& definition : steps.definitions)
        text.append(indent).append("  ").append(definition).append("\n");
    return text + indent + "  " + statement + "\n";
}

/// All nodes, with the persistent kernels around them and the barriers between them.
inline std::string plan_text(const graph& g, const std::int64_t* values) {
    std::string text;
    int region_depth = none;
    for (int n = 0; n < g.nodes.size(); ++n) {
        const node& entry = g.nodes[n];
        if (!entry.is_resident || entry.depth < region_depth) region_depth = none;
        if (entry.is_resident && region_depth == none) {
            region_depth = entry.depth;
            text += indent_of(entry).substr(2) + "persistent kernel\n";
        }
        if (entry.waits) text += indent_of(entry) + "barrier\n";
        text += node_text(g, entry, values);
        for (int scope = n; entry.is_resident && scope != none && end_of(g, scope) == n + 1;
             scope = parent_of(g, scope))
            if (g.nodes[scope].waits_to_repeat) text += indent_of(g.nodes[scope]) + "  barrier\n";
    }
    return text;
}

inline std::string array_text(const graph& g, int id, const std::int64_t* values) {
    const array& entry = g.arrays[id];
    std::string text = "  " + array_name(g, id) + ": " + std::string(name_of(entry.type));
    for (int axis = 0; axis < entry.rank(); ++axis) {
        bool is_tiled = false;
        for (const int tiled : entry.tiled_axes) is_tiled = is_tiled || tiled == axis;
        text += (axis == 0 ? " [" : ", ") + (is_tiled ? "tile" : to_text(g, entry.extents[axis], values));
    }
    text += entry.rank() == 0 ? "" : "]";
    if (entry.rank() > 1 && entry.unit_axis == 0) text += ", column-major";
    if (entry.where == storage::argument) text += entry.by_value ? ", scalar" : entry.written ? ", written" : "";
    if (entry.where == storage::transient) text += ", workspace slot " + std::to_string(entry.slot);
    return text + "\n";
}

/// `values` holds each atom's value for the call, or is null; `passes` says what the counts in the history mean.
inline std::string explain(const graph& g, const std::int64_t* values, std::span<const pass_label> passes) {
    std::string text = "arrays\n";
    for (int id = 0; id < g.arrays.size(); ++id) text += array_text(g, id, values);
    text += "plan\n" + plan_text(g, values) + "passes\n";
    for (int n = 0; n < g.history.size(); ++n) {
        const int changes = g.history[n];
        if (changes == none) continue;
        const pass_label& label = passes[static_cast<std::size_t>(n)];
        text.append("  ").append(label.name).append(": ");
        const bool is_off = has(g.asked.skipped_passes, n);
        text.append(is_off         ? "turned off"
                    : changes == 0 ? "no change"
                                   : std::string(label.counted) + ": " + std::to_string(changes))
            .append("\n");
    }
    return text + remarks_text(g, "fused", true) + remarks_text(g, "declined", false);
}

} // namespace memlet::detail
