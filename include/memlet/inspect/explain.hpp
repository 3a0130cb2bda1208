#pragma once

// A graph as a listing for people.

#include <memlet/inspect/print.hpp>
#include <memlet/library/kinds.hpp>

#include <cstddef>
#include <string>

namespace memlet::detail {

inline std::string line_text(const node& entry) {
    return std::string(entry.is_solo() ? ", on one thread" : "") +
           (entry.line == 0 ? "" : "  (line " + std::to_string(entry.line) + ")");
}

inline std::string loops_text(const printer& print, const node& loops) {
    std::string text;
    for (int id = 0; id < loops.counts.size; ++id) {
        const axis_entry axis = loops.axis(id);
        append(text, ", ", print.symbol(id) + " < " + print.expr(axis.extent));
        if (axis.mapping == mapping_kind::serial) text += " serially";
        if (axis.mapping == mapping_kind::vector) text += " in vectors";
    }
    return text;
}

inline std::string control_text(const printer& print, const node& entry) {
    if (entry.kind == node_kind::barrier) return "barrier";
    if (entry.kind == node_kind::check)
        return "check " + print.expr(entry.body[1].value) + " <= " + print.expr(entry.body[0].value) + " < " +
               print.expr(entry.body[2].value);
    const std::string count = print.expr(entry.counts[0]);
    if (entry.kind != node_kind::loop) return (entry.kind == node_kind::branch ? "when " : "repeat while ") + count;
    return (entry.is_parallel_loop() ? "parallel loop " : "loop ") + counter_name(entry.counter()) + " < " + count;
}

inline std::string group_text(const printer& print, const node& group) {
    std::string sizes;
    for (const int size : group.as_group().tile_sizes)
        sizes += (sizes.empty() ? ", each " : " by ") + std::to_string(size);
    return "group, in tiles of " + loops_text(print, group) + sizes;
}

/// Of a map or library node.
std::string kind_text(const a_subject auto& shown, const node& writer) {
    if (library::user::is(writer)) return shown.extension_names[writer.library_tag() - library::user::tag];
    std::string kind = "map";
    library::visit(writer.library_tag(), [&](auto library_kind) { kind = library_kind.name; });
    return kind;
}

inline std::string heading_text(const printer& print, const node& writer) {
    constexpr const char* strategies[] = {", in order", ", by atomics", ", the last point wins", ", as a scan"};
    std::string text = kind_text(print.shown(), writer) + (writer.counts.size == 0 ? "" : " ") +
                       loops_text(print, writer) +
                       (writer.kind != node_kind::map || writer.ordered == 0
                            ? ""
                            : strategies[static_cast<int>(writer.as_map().shared_as)]) +
                       (writer.is_setup() ? ", once" : "");
    for (int n = 0; writer.has_halos() && n < writer.as_map().halos.size; ++n)
        if (const long long halo = 0LL + writer.as_map().halos[n].last - writer.as_map().halos[n].first; halo > 0)
            text += ", with a halo of " + std::to_string(halo) + " on " + print.symbol(writer.tiled_axes[n]);
    return text + line_text(writer);
}

inline std::string write_text(const printer& print, const node& map, int memlet, int combiner,
                              const std::string& value) {
    const std::string target = print.memlet(memlet);
    if (combiner == none) return target + " = " + value;
    std::string over;
    for (bit_set rest = map.reduced; rest != 0; rest &= rest - 1) over += ", " + print.symbol(lowest(rest));
    return target + " = reduce(" + ops::name_of_combiner(combiner) + (map.accumulates ? ", onto " + target : "") +
           over + "; " + value + ")";
}

/// What a map or library node computes: its shared values, and then its writes.
inline list<std::string> statements_of(const printer& print, const node& writer) {
    tasklet_text instructions(print, writer.body);
    std::string statement;
    if (writer.has_effects) {
        for (int n = library::user::first_operand + 1; n < writer.as_library().inputs.size; n += 2)
            append(statement, ", ", instructions[writer.input(n)]);
        statement = instructions[writer.input(0)] + "(" + statement + ")";
    } else if (writer.kind == node_kind::library) {
        const std::string_view* input_names = nullptr;
        std::string_view output_name;
        library::visit(writer.library_tag(),
                       [&](auto kind) { input_names = kind.input_names, output_name = kind.output_name; });
        for (int n = 0; n < writer.as_library().inputs.size; ++n)
            if (!input_names[n].empty())
                statement.append(input_names[n]).append(" = ").append(instructions[writer.input(n)]).append(", ");
        statement.append(output_name).append(" = ").append(print.memlet(writer.write));
        for (const int memlet : writer.as_library().more_writes) statement.append(" and ").append(print.memlet(memlet));
        if (library::gemm::is(writer) && !library::gemm::scales(writer))
            statement += std::string(", with ") + ops::about(writer.combiner).name + " for + and " +
                         ops::about(library::pairing_of(writer)).name + " for *";
        statement += library::gemm::is_lower_triangle(writer) ? ", its lower triangle only" : "";
    } else if (!writer.writes_in_tasklet) {
        statement = write_text(print, writer, writer.write, writer.combiner, instructions[writer.body.size() - 1]);
    }
    for (const instruction& entry : writer.body)
        if (entry.kind == instruction_kind::write)
            instructions.definitions.push(
                write_text(print, writer, entry.code, entry.combiner, instructions[entry.operands[0]]));
    if (!statement.empty()) instructions.definitions.push(statement);
    return instructions.definitions;
}

inline std::string indent_of(const node& entry) {
    const int levels = 1 + entry.depth + int{entry.tiled_axes.size > 0} + int{entry.is_resident()};
    return std::string(static_cast<std::size_t>(2 * levels), ' '); // NOLINT(modernize-return-braced-init-list)
}

inline std::string node_text(const printer& print, const node& entry) {
    const std::string indent = indent_of(entry);
    if (entry.kind == node_kind::group) return indent + group_text(print, entry) + "\n";
    if (!entry.writes()) return indent + control_text(print, entry) + line_text(entry) + "\n";
    std::string text = indent + heading_text(print, entry) + "\n";
    for (const std::string& line : statements_of(print, entry)) text.append(indent).append("  ").append(line) += '\n';
    return text;
}

/// All nodes, with the persistent kernels around them.
template <a_subject S> std::string plan_text(const S& shown, abbreviations names = {}) {
    const graph& g = shown.g;
    std::string text;
    int region_depth = none;
    for (int n = 0; n < g.nodes.size(); ++n) {
        const node& entry = g.nodes[n];
        if (!entry.is_resident() || entry.depth < region_depth) region_depth = none;
        if (entry.is_resident() && region_depth == none) {
            region_depth = entry.depth;
            text += indent_of(entry).substr(2) + "persistent kernel\n";
        }
        text += node_text(printer(shown, n).abbreviating(names), entry);
    }
    if (!names.texts.empty()) text += "sizes\n";
    for (int n = 0; n < names.texts.size(); ++n) text += "  " + abbreviations::name(n) + " = " + names.texts[n] + "\n";
    return text;
}

std::string array_text(const a_subject auto& shown, int id, abbreviations& names) {
    const array& entry = shown.g.arrays[id];
    std::string text = "  " + shown.array_names[id] + ": " + std::string(name_of(entry.type));
    for (int axis = 0; axis < entry.rank(); ++axis) {
        bool is_tiled = false;
        for (const int tiled : entry.tiled_axes) is_tiled = is_tiled || tiled == axis;
        text += (axis == 0 ? " [" : ", ") +
                (is_tiled ? "tile" : printer(shown).abbreviating(names).expr(entry.extents[axis]));
    }
    text += entry.rank() == 0 ? "" : "]";
    if (entry.rank() > 1 && entry.unit_axis == 0) text += ", column-major";
    if (entry.where == storage::argument) text += entry.by_value ? ", scalar" : entry.written ? ", written" : "";
    if (entry.where == storage::transient) text += ", workspace slot " + std::to_string(entry.slot);
    return text + "\n";
}

template <a_subject S> std::string explain(const S& shown) {
    abbreviations names;
    std::string text = "arrays\n";
    for (int id = 0; id < shown.g.arrays.size(); ++id) text += array_text(shown, id, names);
    text += "plan\n" + plan_text(shown, names) + "passes\n";
    for (const pass_record& pass : shown.passes)
        if (pass.is_off || pass.changes != 0)
            text += "  " + pass.name + ": " +
                    (pass.is_off ? "turned off" : pass.counted + ": " + std::to_string(pass.changes)) + "\n";
    for (const list<std::string>* remarks : {&shown.fused, &shown.declined}) {
        text += remarks->empty() ? "" : remarks == &shown.fused ? "fused\n" : "declined\n";
        for (const std::string& remark : *remarks) text.append("  ").append(remark) += '\n';
    }
    return text;
}

} // namespace memlet::detail
