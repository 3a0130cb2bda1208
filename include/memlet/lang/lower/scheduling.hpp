#pragma once

// Holds a schedule against the kernel as it was written, so that what is legal does not depend on the passes.

#include <memlet/analysis/scheduled_loops.hpp>
#include <memlet/lang/lower/context.hpp>
#include <memlet/lang/program.hpp>
#include <memlet/library/user.hpp>

#include <initializer_list>

namespace memlet::detail {

constexpr wish wish_for(const program& code, int expression) {
    for (const named_value& entry : code.named) {
        if (entry.expression != expression) continue;
        if (code.asked.kept.contains(entry.name)) return wish::kept;
        if (code.asked.inlined.contains(entry.name)) return wish::inlined;
    }
    return wish::none;
}

constexpr void check_schedule(lowering_context& context) {
    const program& code = context.code;
    graph& g = context.result;
    const auto refuse = [&](diagnostic_kind kind, int line, const index_name& name = {}) {
        if (!context.failed()) g.diagnosed = {kind, line, name};
    };
    g.extensions = code.asked.extensions;
    g.skipped_passes = code.asked.skipped_passes;
    for (const extension& entry : g.extensions)
        if (!code.asked.target.runs_host_code && !entry.runs_on_device) refuse(diagnostic_kind::host_code_on_device, 0);
    for (int n = 0; n < g.nodes.size() && !code.asked.target.runs_host_code; ++n) {
        if (!library::user::is(g.nodes[n])) continue;
        const extension& called = g.extensions[g.nodes[n].library_tag() - library::user::tag];
        if (called.has_device_code) continue;
        if (called.is_routine()) refuse(diagnostic_kind::routine_on_device, g.nodes[n].line, called.name);
        refuse(diagnostic_kind::host_code_on_device, g.nodes[n].line);
    }
    for (const list<index_name>* indices : {&code.asked.tiled, &code.asked.ordered}) {
        for (const index_name& name : *indices) {
            bool is_used = false;
            for (const index_name& used : code.names) is_used = is_used || used.is_spelled_like(name);
            if (!is_used) refuse(diagnostic_kind::unknown_index, 0, name);
        }
    }
    for (const list<index_name>* values : {&code.asked.kept, &code.asked.inlined}) {
        for (const index_name& name : *values) {
            bool is_given = false;
            for (const named_value& entry : code.named) {
                if (entry.name != name) continue;
                is_given = true;
                const expression_kind kind = code[entry.expression].kind;
                if (values == &code.asked.inlined && (kind == expression_kind::reduce || kind == expression_kind::scan))
                    refuse(diagnostic_kind::cannot_inline, 0, name);
            }
            if (!is_given) refuse(diagnostic_kind::unknown_value, 0, name);
        }
    }
    for (const node& map : g.nodes) {
        if (map.named_axes.size == 0) continue;
        if (!can_tile(g, map)) refuse(diagnostic_kind::illegal_tile, map.line);
        if (const diagnostic_kind kind = obstacle_to_order(g, map, order_asked_for(g, map));
            kind != diagnostic_kind::none)
            refuse(kind, map.line);
    }
}

} // namespace memlet::detail
