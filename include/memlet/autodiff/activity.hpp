#pragma once

// Activity analysis: which arrays change with the inputs of a derivative, and change its outputs in their turn.

#include <memlet/autodiff/tasklets.hpp>
#include <memlet/graph/derivative.hpp>

namespace memlet::detail::autodiff {

/// As in `derivative_entry`.
struct derivative {
    bool is_forward = false, is_nested = false;
    list<int> inputs{}, outputs{}, seeds{}, derivatives{};

    constexpr list<int>& arrays(derivative_part part) {
        list<int>* const all[] = {&inputs, &outputs, &seeds, &derivatives};
        return *all[static_cast<int>(part)];
    }
};

/// The nodes that a derivative is of. The maps that define its derivatives follow them.
constexpr node_range region_of(const graph& g, const derivative& wanted) {
    node_range region{0, none};
    for (int n = 0; n < g.nodes.size() && region.end == none; ++n) {
        if (!g.nodes[n].writes()) continue;
        if (wanted.inputs.contains(g.target_of(g.nodes[n]))) region.begin = n + 1;
        if (wanted.derivatives.contains(g.target_of(g.nodes[n]))) region.end = n;
    }
    return region;
}

class activity {
public:
    list<bool> active; // for each array
    /// For each array, whether a `where` may leave some of it unused. That may be NaN, and still must get nothing.
    list<bool> may_be_unchosen;
    /// Likewise, but only by comparing two indices, as in `j <= i`. That leaves no whole row of pairs unused.
    list<bool> has_unchosen_pairs;

    constexpr activity(const graph& g, node_range region, const derivative& wanted)
        : active(g.arrays.size()), may_be_unchosen(g.arrays.size()), has_unchosen_pairs(g.arrays.size()), g_(g) {
        for (int n = region.begin; n < region.end; ++n) {
            if (opens_rule(g.nodes, n))
                add_rule(n), n = end_of(g, n) - 1;
            else if (g.nodes[n].writes() && !g.nodes[n].has_effects)
                add_node(g.nodes[n]);
        }
        list<bool> useful(g.arrays.size());
        for (const int id : wanted.inputs) active[id] = is_fractional(g.arrays[id].type);
        for (const int id : wanted.outputs) useful[id] = true;
        for (bool grew = true; grew;) {
            grew = false;
            const auto spread = [&grew](bool& to, bool from) { grew = grew || (from && !to), to = to || from; };
            for (const flow& edge : flows_) spread(active[edge.to], active[edge.from]);
            for (int n = flows_.size() - 1; n >= 0; --n) {
                const flow& edge = flows_[n];
                spread(useful[edge.from], useful[edge.to]);
                const bool is_masked = edge.is_masked && useful[edge.to];
                spread(may_be_unchosen[edge.from], may_be_unchosen[edge.to] || (is_masked && !edge.masks_pairs));
                spread(has_unchosen_pairs[edge.from], edge.keeps_pairs && (has_unchosen_pairs[edge.to] || is_masked));
            }
        }
        for (int id = 0; id < active.size(); ++id) active[id] = active[id] && useful[id];
    }

    constexpr bool operator[](int array) const { return array < active.size() && active[array]; }

    constexpr bool writes_active(const node& entry) const {
        for (const int memlet : entry.outputs())
            if ((*this)[g_.array_of(memlet)]) return true;
        return false;
    }

private:
    struct flow {
        int from = none, to = none;
        bool is_masked = false, masks_pairs = false;
        bool keeps_pairs = true; // it is read along all axes that are written
    };

    constexpr void add_flow(const flow& edge) {
        if (is_fractional(g_.arrays[edge.from].type) && is_fractional(g_.arrays[edge.to].type)) flows_.push(edge);
    }

    /// Whether the condition of every `where` only compares two indices or more.
    static constexpr bool only_masks_pairs(const tasklet& body) {
        list<bool> needs_data(body.size());
        list<bool> has_pairs(body.size());
        for (int n = 0; n < body.size(); ++n) {
            const instruction& entry = body[n];
            if (entry.is(ops::code<ops::where>) && !has_pairs[entry.operands[0]]) return false;
            needs_data[n] = entry.kind == instruction_kind::read;
            for (const int operand : entry.operands)
                needs_data[n] = needs_data[n] || (operand != none && needs_data[operand]);
            const bool joins = entry.is(ops::code<ops::logical_and>) || entry.is(ops::code<ops::logical_or>);
            has_pairs[n] = joins ? has_pairs[entry.operands[0]] && has_pairs[entry.operands[1]]
                                 : !needs_data[n] && count_of(entry.axes) > 1;
        }
        return true;
    }

    constexpr void add_rule(int position) {
        const node_range rule = body_of(g_, position);
        for (int first = rule.begin; first < rule.end; first = end_of(g_, first)) {
            const int result = marked_memlet(g_.nodes[first], ops::marks::cotangent_of);
            for (int last = first; last < rule.end && result != none; last = end_of(g_, last))
                if (const int operand = marked_memlet(g_.nodes[last], ops::marks::passes_to); operand != none)
                    add_flow({g_.array_of(operand), g_.array_of(result)});
        }
    }

    /// For each instruction, the reads that it needs whatever any `where` chooses, each as its place modulo 64.
    constexpr list<bit_set> certain_reads(const tasklet& body) const {
        list<bit_set> certain(body.size());
        for (int n = 0; n < body.size(); ++n) {
            const instruction& entry = body[n];
            if (entry.kind == instruction_kind::read)
                certain[n] = body.size() <= 64 || find_operation(body, ops::code<ops::where>) == none ? bit(n % 64) : 0;
            for (const int operand : entry.operands) certain[n] |= operand == none ? 0 : certain[operand];
            if (!entry.is(ops::code<ops::where>)) continue;
            // Padding only stands beside an array, which is all used.
            const instruction& inner = body[entry.operands[1]];
            const bool pads =
                certain[entry.operands[0]] == 0 && inner.kind == instruction_kind::read && is_clamped(inner.code);
            certain[n] = pads ? certain[n] : certain[entry.operands[1]] & certain[entry.operands[2]];
        }
        return certain;
    }

    constexpr bool is_clamped(int memlet) const {
        for (const affine& subscript : g_.memlets[memlet].subscripts)
            if (g_.symbols.opaque_variables(subscript) != 0) return g_.memlets[memlet].context == 0;
        return false;
    }

    constexpr void add_node(const node& entry) {
        const bool is_map = entry.kind == node_kind::map;
        const bit_set certain = is_map ? certain_reads(entry.body).back() : ~bit_set{0};
        const bool masks_pairs = certain != ~bit_set{0} && only_masks_pairs(entry.body);
        list<bool> counts(entry.body.size());
        counts.back() = true;
        for (int n = counts.size() - 1; n >= 0; --n) {
            const instruction& step = entry.body[n];
            if (is_map && (!counts[n] || !(is_fractional(step.type) || step.is_operand_list()))) continue;
            for (int k = 0; k < 3 && step.operands[k] != none; ++k)
                counts[step.operands[k]] = counts[step.operands[k]] || depends_smoothly(step.code, k);
            if (step.kind != instruction_kind::read) continue;
            for (const int memlet : entry.outputs())
                add_flow({g_.array_of(step.code), g_.array_of(memlet), !has(certain, n % 64), masks_pairs,
                          (g_.memlets[memlet].axes & ~step.axes) == 0});
        }
    }

    const graph& g_;
    list<flow> flows_;
};

} // namespace memlet::detail::autodiff
