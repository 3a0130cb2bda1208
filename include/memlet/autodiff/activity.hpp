#pragma once

// Activity analysis: which arrays change with the inputs of a derivative, and change its outputs in their turn.

#include <memlet/autodiff/tasklets.hpp>
#include <memlet/graph/derivative.hpp>
#include <memlet/transform/mask_to_range.hpp>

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

    constexpr activity(graph& g, node_range region, const derivative& wanted)
        : active(g.arrays.size()), g_(g), is_unchosen_(g.arrays.size()), unchosen_pairs_(g.arrays.size()) {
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
                if (!useful[edge.to]) continue;
                const bit_set before = unchosen_pairs_[edge.from];
                spread(is_unchosen_[edge.from], is_unchosen_[edge.to] || !pass_on_pairs(edge));
                grew = grew || unchosen_pairs_[edge.from] != before;
            }
        }
        for (int id = 0; id < active.size(); ++id) active[id] = active[id] && useful[id];
    }

    constexpr bool operator[](int array) const { return array < active.size() && active[array]; }

    /// Whether a `where` may leave some of an array unused. That may be NaN, and still must get nothing.
    constexpr bool may_be_unchosen(int array) const { return is_unchosen_[array] || unchosen_pairs_[array] != 0; }

    constexpr bool writes_active(const node& entry) const {
        for (const int memlet : entry.outputs())
            if ((*this)[g_.array_of(memlet)]) return true;
        return false;
    }

private:
    struct flow {
        int from = none, to = none;
        int read = none, write = none; // memlets; a rule has none
        bool is_masked = false;
        bit_set pair = 0; // the two axes of the map on whose diagonal no mask hides the read
    };

    constexpr void add_flow(const flow& edge) {
        if (is_fractional(g_.arrays[edge.from].type) && is_fractional(g_.arrays[edge.to].type)) flows_.push(edge);
    }

    /// Follows pairs that are unused off their diagonal. Returns false if the edge may leave anything else unused.
    constexpr bool pass_on_pairs(const flow& edge) {
        if (edge.is_masked && edge.pair == 0) return false;
        bit_set pair = edge.pair;
        for (bit_set rest = unchosen_pairs_[edge.to]; rest != 0; rest &= rest - 1) {
            const int axis =
                edge.write == none ? none : g_.symbols.bare_variable(g_.memlets[edge.write].subscripts[lowest(rest)]);
            if (axis == none) return false;
            pair |= bit(axis);
        }
        if (pair == 0) return true;
        if (count_of(pair) != 2) return false;
        // Each row and each column has a pair that is used.
        if ((g_.memlets[edge.read].axes & pair) != pair) return true;
        int n = 0;
        for (const affine subscript : g_.memlets[edge.read].subscripts) {
            const bool has_pair = (g_.symbols.variables(subscript) & pair) != 0;
            if (has_pair && g_.symbols.bare_variable(subscript) == none) return false;
            unchosen_pairs_[edge.from] |= has_pair ? bit(n) : 0;
            ++n;
        }
        return count_of(unchosen_pairs_[edge.from]) == 2;
    }

    /// The two axes of equal length that the first `where` compares, or 0.
    constexpr bit_set compared_axes(const node& map) const {
        const int choice = find_operation(map.body, ops::code<ops::where>);
        const bit_set pair = choice == none ? 0 : map.body[map.body[choice].operands[0]].axes;
        if (count_of(pair) != 2 || !is_rectangular(g_, map)) return 0;
        return map.counts[lowest(pair)] == map.counts[lowest(pair & (pair - 1))] ? pair : 0;
    }

    /// Whether a condition is sure to hold, or else to fail, where both axes of a `pair` are equal.
    constexpr bool on_diagonal(const node& map, int condition, bit_set pair, bool holds) const {
        if (map.body[condition].axes != pair) return false;
        algebra& symbols = g_.symbols;
        range_of_mask kept(g_, map, lowest(pair & (pair - 1)));
        const affine row = symbols.variable(lowest(pair));
        return kept.narrow(condition, holds) && !kept.may_wrap &&
               proves_nonnegative(symbols, symbols.subtract(row, kept.begin), map.counts) &&
               proves_nonnegative(symbols, symbols.subtract(kept.end, symbols.add(row, {1})), map.counts);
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
    /// Given a `pair` of axes, only their diagonal counts.
    constexpr list<bit_set> certain_reads(const node& map, bit_set pair = 0) const {
        const tasklet& body = map.body;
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
            for (int side = 1; side < 3 && pair != 0; ++side)
                if (on_diagonal(map, entry.operands[0], pair, side == 1)) certain[n] |= certain[entry.operands[side]];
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
        const bit_set certain = is_map ? certain_reads(entry).back() : ~bit_set{0};
        const bit_set pair = is_map ? compared_axes(entry) : 0;
        const bit_set certain_on_diagonal = pair != 0 ? certain_reads(entry, pair).back() : 0;
        list<bool> counts(entry.body.size());
        counts.back() = true;
        for (int n = counts.size() - 1; n >= 0; --n) {
            const instruction& step = entry.body[n];
            if (is_map && (!counts[n] || !(is_fractional(step.type) || step.is_operand_list()))) continue;
            for (int k = 0; k < 3 && step.operands[k] != none; ++k)
                counts[step.operands[k]] = counts[step.operands[k]] || depends_smoothly(step.code, k);
            if (step.kind != instruction_kind::read) continue;
            const bool is_masked = !has(certain, n % 64);
            for (const int memlet : entry.outputs())
                add_flow({g_.array_of(step.code), g_.array_of(memlet), step.code, memlet, is_masked,
                          is_masked && has(certain_on_diagonal, n % 64) ? pair : 0});
        }
    }

    graph& g_;
    list<flow> flows_;
    list<bool> is_unchosen_; // for each array
    // For each array that is not, the two axes of any pairs that a mask such as `j <= i` leaves unused.
    list<bit_set> unchosen_pairs_;
};

} // namespace memlet::detail::autodiff
