#pragma once

// The last stage of lowering: statements become maps and scopes. Each statement computes into a fresh transient and
// copies that to its target, so it has read everything before it writes anything.

#include <memlet/graph/rewrite.hpp>
#include <memlet/lang/lower/value_emitter.hpp>

namespace memlet::detail {

class statement_emitter final : public value_emitter {
public:
    constexpr statement_emitter(lowering_context& context, inference& known)
        : value_emitter(context, known), visited_(code_.expressions.size()) {}

    constexpr void emit_statements() {
        context_.data = {this, load_by};
        list<int> outdated; // arrays that change while they are still needed, in an order that all compilers share
        for (int id = 0; id < sharing_.size(); ++id)
            if (sharing_[id].copied_before != none) outdated.push(id);
        for (statement_ = 0; statement_ < code_.statements.size() && !context_.failed(); ++statement_) {
            const statement& s = code_.statements[statement_];
            context_.line = s.line;
            context_.time = statement_;
            list<int> copied;
            list<int> copies;
            for (int array = 0; array < code_.arrays.size() && !outdated.empty(); ++array)
                for (const int id : outdated)
                    if (code_[id].code == array && sharing_[id].copied_before == statement_)
                        copied.push(id), copies.push(take_snapshot(id));
            emit_late_checks(s);
            emit(s, known_.statements[statement_]);
            for (int n = 0; n < copied.size(); ++n) states_[copied[n]].snapshot = copies[n];
        }
        context_.data = {};
    }

private:
    constexpr void emit(const statement& s, const statement_facts& facts) {
        switch (s.kind) {
        case statement_kind::assign: return emit_assignment(s, facts);
        case statement_kind::define: return emit_definition(s);
        case statement_kind::push: return emit_push(s, facts);
        case statement_kind::end: return close(s.scope);
        default: return facts.is_element_wise ? void() : open(s, facts);
        }
    }

    /// Copies an array that values still to be used have read.
    constexpr int take_snapshot(int id) {
        scope map = open_scope();
        const coordinates position = map.nest.add_box(context_, known_.facts[id].shape);
        return map.store(map.steps.read(graph_.memlet_at(code_[id].code, position)));
    }

    constexpr void emit_late_checks(const statement& s) {
        if (known_.late_checks.empty()) return;
        ++visit_;
        for (const int guard : known_.statements[statement_].guards) emit_late_checks_in(guard);
        if (s.target != none && s.kind != statement_kind::define) emit_late_checks_in(s.target);
        if (s.value != none && !known_.statements[statement_].is_element_wise) emit_late_checks_in(s.value);
        for (const int operand : s.operands) emit_late_checks_in(operand);
        emit_late_checks_of(none - 1 - statement_);
    }

    constexpr void emit_late_checks_in(int id) {
        if (!known_.facts[id].checks_late || visited_[id] == visit_) return;
        visited_[id] = visit_;
        for (const int operand : code_[id].operands) emit_late_checks_in(operand);
        emit_late_checks_of(id);
    }

    constexpr void emit_late_checks_of(int owner) {
        for (const late_check& entry : known_.late_checks)
            if (entry.owner == owner) check_here(context_, entry.condition);
    }

    constexpr void open(const statement& s, const statement_facts& facts) {
        // What was computed before the scope is emitted before it, so that it runs once and serves later uses too.
        list<int> ready;
        ++visit_;
        for (int n = statement_ + 1; n < s.end; ++n)
            for_each_root(code_, code_.statements[n], known_.statements[n], [&](int id) { find_ready(id, ready); });
        ++visit_;
        for (const int id : ready) emit_late_checks_in(id), prepare(id);

        const bool is_loop = s.kind == statement_kind::loop;
        const int counter = is_loop ? context_.free_counter() : none;
        const affine count = loop_nest{}.in_axes(context_, facts.count);
        if (is_loop) loop_nest{}.in_axes(context_, known_.facts[s.counter].form); // reads its begin and step now
        const node_kind kind = is_loop                            ? node_kind::loop
                               : s.kind == statement_kind::branch ? node_kind::branch
                                                                  : node_kind::repeat;
        open_nodes_.push(graph_.nodes.push(scope_node(kind, count, context_.scopes.size(), s.line, counter)));
        context_.scopes.push({statement_, count, counter,
                              kind == node_kind::repeat || (graph_.symbols.context(count) & ~any_counter) != 0});
    }

    constexpr void find_ready(int id, list<int>& ready) {
        if (visited_[id] == visit_ || !sharing_[id].used) return;
        visited_[id] = visit_;
        if (code_[id].born <= statement_ && can_prepare(id)) return static_cast<void>(ready.push(id));
        for (const int operand : code_[id].operands) find_ready(operand, ready);
    }

    constexpr void close(int opener) {
        if (known_.statements[opener].is_element_wise) return;
        node& closed = graph_.nodes[open_nodes_.back()];
        if (closed.kind == node_kind::repeat) closed.counts[0] = last_count_;
        last_count_ = closed.counts[0];
        open_nodes_.pop();
        context_.scopes.pop();
    }

    constexpr void emit_definition(const statement& s) {
        const int target = code_[s.target].code;
        for (int axis = 0; axis < graph_.arrays[target].rank(); ++axis) {
            const affine extent = loop_nest{}.in_axes(context_, graph_.arrays[target].extents[axis]);
            // In a scope that does not run, nothing checks it.
            graph_.arrays[target].extents[axis] = context_.scopes.empty() ? extent : graph_.symbols.max({}, extent);
        }
        write_whole(s.value, target, [](const coordinates& position) { return position; });
    }

    /// Adds the loops of a statement, and returns the position that they are at.
    constexpr coordinates add_loops(scope& map, const statement_facts& facts) {
        const coordinates position = map.nest.add_box(context_, facts.shape);
        for (const index_range& range : facts.ranges) map.nest.add_range(context_, range);
        for (const int guard : facts.guards)
            if (facts.is_irregular) map.nest.add_guard(context_, known_.truth_of(guard));
        return position;
    }

    /// The step that says whether all guards hold, if they are not axes; else `none`.
    constexpr int mask_of(scope& map, const statement_facts& facts, const coordinates& position) {
        int mask = none;
        for (int n = 0; n < facts.guards.size() && !facts.is_irregular; ++n) {
            const int holds = value(map, facts.guards[n], aligned(facts.guards[n], position));
            mask = n == 0 ? holds : map.steps.apply<ops::logical_and>(mask, holds);
        }
        return mask;
    }

    constexpr void emit_assignment(const statement& s, const statement_facts& facts) {
        scope map = open_scope();
        const coordinates position = add_loops(map, facts);
        const int target = locate(map.nest, s.target, position);
        const ops::typed types[] = {code_[s.target].value, code_[s.value].value};
        const auto updated = [&](int operand, int mask) {
            if (s.operands.size > 0) {
                map.parameters[0] = map.steps.read(target), map.parameters[1] = operand;
                operand = value(map, s.operands[0], nowhere_);
            } else if (s.operation != none) {
                const int operands[] = {map.steps.read(target), operand};
                operand = map.combine(s.operation, types, operands);
            }
            operand = map.steps.cast(operand, types[0].type);
            return mask == none ? operand : map.choose(mask, operand, map.steps.read(target));
        };
        int mask = mask_of(map, facts, position);
        const int operand = value(map, s.value, aligned(s.value, position));
        // Where several points may write one element, each must see what the last one left there.
        const bit_set colliding = map.nest.all_axes() & ~determined_axes(graph_, target, map.nest.counts);
        int result = none;
        if (colliding == 0) {
            result = map.steps.read(map.store(map.steps.cast(updated(operand, mask), types[0].type)));
        } else {
            if (mask != none) mask = map.steps.read(map.store(mask));
            result = updated(map.steps.read(map.store(operand)), mask);
        }
        map.write(target, result).ordered = colliding;
    }

    /// Computes all the values as a map, then appends them one by one.
    constexpr void emit_push(const statement& s, const statement_facts& facts) {
        algebra& symbols = graph_.symbols;
        scope map = open_scope();
        const coordinates position = add_loops(map, facts);
        const int mask = mask_of(map, facts, position);
        const int pushed = map.store(value(map, s.value, aligned(s.value, position)));
        if (mask != none) map.nest.add_axis(context_, symbols.differs(graph_.load(map.store(mask)), {}), none);
        const int size = locate(map.nest, s.target, nowhere_);
        const axis_shape& room = known_.facts[s.operands[0]].shape.back();
        coordinates next = graph_.memlets[size].subscripts;
        const affine capacity = map.nest.in_axes(context_, room.extent);
        next.push(symbols.inside(graph_.load(size), capacity,
                                 graph_.number_of({fault_kind::stream_full, s.line, room.origin})));
        const int element = locate(map.nest, s.operands[0], next);

        scope trip = open_scope();
        substitution counters;
        int depth = context_.scopes.size();
        for (int axis = 0; axis < map.nest.counts.size; ++axis) {
            const affine count = symbols.substitute(map.nest.counts[axis], counters);
            const int slot = context_.free_counter() + axis;
            graph_.nodes.push(scope_node(node_kind::loop, count, depth++, s.line, slot));
            counters.bind(axis, symbols.counter(slot, count));
        }
        trip.write(renamed(graph_, element, counters), trip.steps.read(renamed(graph_, pushed, counters))).depth =
            depth;
        const int own_size = renamed(graph_, size, counters);
        const int before = trip.steps.read(own_size);
        trip.write(own_size, trip.steps.apply<ops::add>(before, trip.steps.symbolic({1}))).depth = depth;
    }

    list<int> open_nodes_;
    affine last_count_; // of the scope that ended last
    list<int> visited_;
    int visit_ = 0;
};

} // namespace memlet::detail
