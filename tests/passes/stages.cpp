#include "passes/stages.hpp"

#include <memlet/graph/frozen.hpp>
#include <memlet/inspect/print.hpp>
#include <memlet/lang/lower.hpp>
#include <memlet/library/kinds.hpp>
#include <memlet/passes/pipeline.hpp>
#include <memlet/plan/compact.hpp>

#include <memory>

namespace memlet::testing {
namespace {

std::string node_listing(const graph& g, const node& entry) {
    std::string line = entry.tiled_axes.size > 0 ? "    " : "  ";
    line += entry.kind == node_kind::group ? "group" : entry.kind == node_kind::library ? "library" : "map";
    for (int axis = 0; axis < entry.counts.size; ++axis)
        line += (has(entry.ordered, axis) ? " [ordered " : " [") + axis_name(axis) + " < " +
                to_text(g, entry.counts[axis]) + "]";
    for (const int axis : entry.tiled_axes) line += " tiled " + axis_name(axis);
    if (entry.kind == node_kind::group) return line;
    line += ": " + memlet_text(g, entry.write) + (entry.accumulates ? " onto itself " : " ") +
            (entry.combiner == none ? "" : ops::about(entry.combiner).name) + "= ";
    const tasklet_text steps(g, entry.body, nullptr);
    for (const int input : entry.inputs) line += steps[input] + "; ";
    if (entry.inputs.size == 0) line += steps[entry.body.size() - 1];
    for (const std::string& definition : steps.definitions) line += ", " + definition;
    return line;
}

} // namespace

graph lowered(const program& code) { return lower(code); }

std::vector<std::string_view> pass_names() {
    std::vector<std::string_view> names;
    names.reserve(passes::labels.size());
    for (const pass_label& label : passes::labels) names.push_back(label.name);
    return names;
}

int apply_next_pass(graph& g) {
    passes::run_next_pass(g, true);
    return g.history.back();
}

graph optimised(const program& code) {
    graph g = lower(code);
    while (!passes::is_finished(g)) apply_next_pass(g);
    return compact(g);
}

graph compacted(const graph& g) { return compact(g); }

graph frozen_and_thawed(const graph& g) {
    // Too large for the stack, so it is made in place.
    const std::unique_ptr<const frozen_graph<64>> frozen(new auto(freeze<64>(g)));
    return thaw(*frozen);
}

std::string flaw_of(graph g) { return std::string(library::validate(g)); }

std::string listing(const graph& g) {
    std::string lines;
    for (const node& entry : g.nodes) lines += node_listing(g, entry) + "\n";
    return lines;
}

} // namespace memlet::testing
