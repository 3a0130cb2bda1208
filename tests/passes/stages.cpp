#include "passes/stages.hpp"

#include "passes/collisions.hpp"

#include <memlet/graph/frozen.hpp>
#include <memlet/inspect/describe.hpp>
#include <memlet/inspect/explain.hpp>
#include <memlet/lang/lower.hpp>
#include <memlet/library/kinds.hpp>
#include <memlet/passes/gpu/cuda_target.hpp>
#include <memlet/passes/pipeline.hpp>
#include <memlet/plan/compact.hpp>

#include <algorithm>
#include <memory>

namespace memlet::testing {

graph lowered(const program& code) { return lower(code); }

std::vector<std::string_view> pass_names() {
    std::vector<std::string_view> names;
    names.reserve(passes::labels.size());
    for (const pass_label& label : passes::labels) names.push_back(label.name);
    return names;
}

list<int> optional_passes() {
    schedule asked;
    passes::skip_optional_passes(asked);
    return asked.skipped_passes;
}

target_machine device_target() { return passes::cuda_target(); }

bool serves(std::string_view pass, bool on_device) {
    pass_options asked;
    if (on_device) asked.target = device_target();
    return std::ranges::find(passes::pipeline, pass, &passes::pass::name)->serves(asked);
}

bool is_finished(const graph& g) { return passes::is_finished(g); }

int apply_next_pass(graph& g) { return passes::run_next_pass(g); }

graph optimised(const program& code) {
    graph g = lower(code);
    while (!passes::is_finished(g)) apply_next_pass(g);
    return compact(g);
}

graph compacted(const graph& g) { return compact(g); }

graph frozen_and_thawed(const graph& g) {
    // Too large for the stack, so it is made in place.
    const std::unique_ptr<const frozen_graph<128>> frozen(new auto(freeze<128>(g)));
    return thaw(*frozen);
}

std::string violation_in_form(graph g) { return std::string(library::verify(g)); }

std::string violation_in(const graph& g) {
    const std::string violation = violation_in_form(g);
    return violation.empty() ? doubt_about(g) : violation;
}

std::string listing(const graph& g) { return plan_text(describe(g, {}, nullptr, passes::labels)); }

std::string explanation(const graph& g) { return explain(describe(g, {}, nullptr, passes::labels)); }

} // namespace memlet::testing
