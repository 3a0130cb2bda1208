#pragma once

// Forward mode: each active array gets a tangent, and each map that writes one gets a map that writes that.

#include <memlet/autodiff/activity.hpp>
#include <memlet/autodiff/extremes.hpp>
#include <memlet/library/gradients.hpp>

#include <utility>

namespace memlet::detail::autodiff {

class forward_sweep {
public:
    list<node> nodes; // in the place of the region and its derivatives
    /// The rule of a user's node is linear in its cotangents, so its own reverse derivative gives the tangents.
    list<derivative> transposed_rules;

    constexpr forward_sweep(graph& g, node_range region, const derivative& wanted)
        : g_(g), active_(g, region, wanted), base_(g.nodes[region.end].depth) {
        for (int n = 0; n < wanted.inputs.size(); ++n) tangents_.add(wanted.inputs[n], wanted.seeds[n]);
        for (int position = region.begin; position < region.end; ++position) {
            const bool is_rule = opens_rule(g.nodes, position);
            depth_ = g.nodes[position].depth - base_;
            if (!is_rule && active_.writes_active(g.nodes[position])) add_tangent_of(g.nodes[position]);
            const node_range own{position, is_rule ? end_of(g, position) : position + 1};
            for (int n = own.begin; n < own.end; ++n) nodes[nodes.push(g.nodes[n])].depth -= base_;
            if (is_rule) transpose_rule(body_of(g, position), wanted.is_nested);
            position = own.end - 1;
        }
        for (int n = 0; n < wanted.outputs.size(); ++n) {
            const int line = g.nodes[region.end].line;
            if (active_[wanted.outputs[n]])
                nodes.push(copy_of_array(g, wanted.derivatives[n], tangents_[wanted.outputs[n]], line));
            else
                nodes.push(zeros_in(g, wanted.derivatives[n], line));
        }
    }

private:
    /// What a `library::gradient` asks for.
    struct library_sweep {
        forward_sweep& own;

        constexpr bool is_active(int memlet) const { return own.active_[own.g_.array_of(memlet)]; }
        constexpr int tangent_of(int memlet) const { return own.tangent_of(memlet); }
        constexpr void emit(node entry) const { own.emit(std::move(entry)); }
    };

    constexpr void emit(node entry) { nodes[nodes.push(std::move(entry))].depth += depth_; }

    constexpr int tangent_of(int memlet) {
        const int array = g_.array_of(memlet);
        if (!tangents_.has(array))
            tangents_.add(array, add_array_like(g_, array, derivative_type(g_.arrays[array].type)));
        if (g_.arrays[array].is_padded) g_.arrays[tangents_[array]].is_padded = true;
        return in_array(g_, memlet, tangents_[array]);
    }

    /// It runs first, while the map's target still holds what the map reads of it.
    constexpr void add_tangent_of(node map) {
        if (const library_sweep sweep{*this}; map.kind == node_kind::library)
            return library::visit_gradient(map, [&](auto rule) { rule.forward(g_, map, sweep); });
        const auto tangent_in = [this](chain_rule& chain) {
            return chain.forwards([&](int memlet) { return chain.builder.read(tangent_of(memlet)); });
        };
        if (finds_extreme(map)) {
            ties tied(g_, map);
            for (node& entry : tied.nodes) emit(std::move(entry));
            chain_rule chain(g_, map, active_.active);
            const formula term = tangent_in(chain);
            const formula chosen = tied.has(chain.at(chain.values.back())).choose(term, term.literal(0));
            emit(stored(g_, map.counts, chain.builder.finish(chosen.id), map.line, map.reduced));
            const formula mean = tied.share_of(chain.at(chain.builder.read(nodes.back().write)));
            return emit(map_of(results_of(map), tangent_of(map.write), chain.builder.finish(mean.id), map.line));
        }
        chain_rule chain(g_, map, active_.active);
        const int root = tangent_in(chain).id;
        node tangent = map_of(map.counts, tangent_of(map.write), chain.builder.finish(root), map.line);
        tangent.reduced = map.reduced, tangent.ordered = map.ordered, tangent.combiner = map.combiner;
        emit(std::move(tangent));
    }

    constexpr void transpose_rule(node_range range, bool is_nested) {
        list<node> rule;
        for (int n = range.begin; n < range.end; ++n) rule[rule.push(g_.nodes[n])].depth -= g_.nodes[range.begin].depth;
        const auto marked = [](const node& entry, int mark) {
            return entry.depth == 0 ? marked_memlet(entry, mark) : none;
        };
        bool is_needed = false;
        for (const node& entry : rule)
            if (const int result = marked(entry, ops::marks::cotangent_of); result != none)
                is_needed = is_needed || active_[g_.array_of(result)];
        if (!is_needed) return;

        array_renaming twins;
        const list<int> locals = add_twins(g_, arrays_written_by(g_, rule, [](int /*id*/) { return true; }), twins);
        derivative transposed{false, is_nested};
        list<node> zeros;
        list<node> tangents;
        for (node& entry : moved(g_, rule, {}, twins, locals)) {
            const int result = marked(entry, ops::marks::cotangent_of);
            const int operand = marked(entry, ops::marks::passes_to);
            if (result != none) {
                entry.body = zero_of(g_, entry.body.back().type);
                transposed.inputs.push(g_.target_of(entry));
                transposed.derivatives.push(
                    add_array_like(g_, g_.target_of(entry), derivative_type(entry.body.back().type)));
                zeros.push(zeros_in(g_, transposed.derivatives.back(), entry.line));
                tangents.push(map_of(entry.counts, tangent_of(result),
                                     read_of(g_, in_array(g_, entry.write, transposed.derivatives.back())),
                                     entry.line));
            }
            if (operand != none && !active_[g_.array_of(operand)]) continue;
            if (operand != none) {
                tasklet_builder builder(g_);
                const int term = builder.copy(
                    entry.body, {})[entry.body[find_operation(entry.body, ops::marks::passes_to)].operands[1]];
                entry.body = builder.finish(builder.cast(term, entry.body.back().type));
                transposed.outputs.push(g_.target_of(entry));
                transposed.seeds.push(add_array_like(g_, g_.target_of(entry), derivative_type(entry.body.back().type)));
                const int tangent =
                    builder.cast(builder.read(tangent_of(operand)), g_.arrays[transposed.seeds.back()].type);
                emit(map_of(entry.counts, in_array(g_, entry.write, transposed.seeds.back()), builder.finish(tangent),
                            entry.line));
            }
            emit(std::move(entry));
        }
        for (node& entry : zeros) emit(std::move(entry));
        for (node& entry : tangents) emit(std::move(entry));
        transposed_rules.push(std::move(transposed));
    }

    graph& g_;
    activity active_;
    array_renaming tangents_;
    int base_;      // the depth of the region
    int depth_ = 0; // of the node at hand, below that
};

} // namespace memlet::detail::autodiff
