#pragma once

// The last stage of lowering: statements become maps and scopes. Each statement computes into a fresh transient and
// copies that to its target, so it has read everything before it writes anything.

#include <memlet/lang/lower/value_emitter.hpp>
#include <memlet/transform/edit.hpp>
#include <memlet/transform/split_merged_axes.hpp>

namespace memlet::detail {

class statement_emitter final : public value_emitter {
public:
    constexpr statement_emitter(lowering_context& shared, inference& facts)
        : value_emitter(shared, facts), visited_(code.expressions.size()) {}

    constexpr void emit_statements() {
        context.data = {this, load_by};
        list<int> outdated; // arrays that change while they are still needed, in an order that all compilers share
        bool saves_parts = false;
        for (int id = 0; id < sharings.size(); ++id) {
            if (sharings[id].copied_before != none) outdated.push(id);
            saves_parts = saves_parts || sharings[id].saved_before != none;
        }
        for (current = 0; current < code.statements.size() && !context.failed(); ++current) {
            const statement& s = code.statements[current];
            context.line = context.value_line = s.line;
            context.time = current;
            list<int> copied;
            list<int> copies;
            for (int array = 0; array < code.arrays.size() && !outdated.empty(); ++array)
                for (const int id : outdated)
                    if (code[id].code == array && sharings[id].copied_before == current)
                        copied.push(id), copies.push(take_snapshot(id));
            if (saves_parts) save_parts();
            emit_late_checks(s);
            emit(s, known.statements[current]);
            for (int n = 0; n < copied.size(); ++n) states[copied[n]].snapshot = copies[n];
        }
        context.data = {};
    }

private:
    constexpr void emit(const statement& s, const statement_facts& facts) {
        switch (s.kind) {
        case statement_kind::assign: return emit_assignment(s, facts);
        case statement_kind::define: return emit_definition(s);
        case statement_kind::push: return emit_push(s, facts);
        case statement_kind::call: return emit_call(*this, s.value);
        case statement_kind::end: return close(s.scope);
        default: return facts.is_element_wise ? void() : open(s, facts);
        }
    }

    /// Copies an array that values still to be used have read.
    constexpr int take_snapshot(int id) {
        open_map map = begin_map();
        const coordinates position = map.nest.add_box(context, known.facts[id].shape);
        return map.store(map.instructions.read(g.memlet_at(code[id].code, position)));
    }

    /// Saves what later statements need of the arrays that the one at hand ends, in the order in which they do.
    constexpr void save_parts() {
        bool is_due = false;
        for (const sharing& entry : sharings) is_due = is_due || entry.saved_before == current;
        if (!is_due) return;
        list<int> parts;
        ++visit_;
        for (int n = current + 1; n < code.statements.size(); ++n)
            for_each_root(code, code.statements[n], known.statements[n], [&](int id) { find_due(id, parts); });
        ++visit_;
        for (const int id : parts) {
            emit_late_checks_in(id);
            is_element_of_array(code, id) ? save_row(id) : prepare(id);
        }
    }

    constexpr void find_due(int id, list<int>& parts) {
        if (visited_[id] == visit_ || !sharings[id].used) return;
        visited_[id] = visit_;
        if (sharings[id].saved_before == current) parts.push(id);
        if (sharings[id].saved_before == current && known.facts[id].free == 0) return;
        for (const int operand : code[id].operands) find_due(operand, parts);
    }

    /// Copies an element, or the axes along which its subscripts have indices.
    constexpr void save_row(int id) {
        const int base = code[id].operands[0];
        open_map map = begin_map();
        coordinates position;
        bool may_be_empty = false;
        for (int axis = 0; axis < code[base].rank; ++axis) {
            const axis_shape& shape = known.facts[base].shape[axis];
            if (known.facts[code[id].operands[axis + 1]].has_indices()) {
                position.push(map.nest.add_axis(context, map.nest.in_axes(context, shape.extent), none));
            } else {
                const affine at = loop_nest{}.in_axes(context, known.facts[id].mappings[axis].begin, true);
                // Its uses may stand under a guard, so they are what checks it.
                const bool checks_later = (g.symbols.context(at) & reads_data) == 0 &&
                                          has_scope_between(code, current, sharings[id].last_statement);
                position.push(checks_later ? brought_inside(context, {}, at, shape, stand_in_element::nearest_if_any)
                                           : kept_inside(context, {}, at, shape));
                may_be_empty = may_be_empty || checks_later;
            }
        }
        states[id].snapshot =
            map.store(may_be_empty ? read_even_if_empty(*this, map, base, position) : value(map, base, position));
    }

    constexpr void emit_late_checks(const statement& s) {
        if (known.late_checks.empty()) return;
        ++visit_;
        for (const int guard : known.statements[current].guards) emit_late_checks_in(guard);
        if (s.target != none && s.kind != statement_kind::define) emit_late_checks_in(s.target);
        if (s.value != none && !known.statements[current].is_element_wise) emit_late_checks_in(s.value);
        for (const int operand : s.operands) emit_late_checks_in(operand);
        emit_late_checks_of(none - 1 - current);
    }

    constexpr void emit_late_checks_in(int id) {
        if (!known.facts[id].checks_late || visited_[id] == visit_) return;
        visited_[id] = visit_;
        for (const int operand : code[id].operands) emit_late_checks_in(operand);
        emit_late_checks_of(id);
    }

    constexpr void emit_late_checks_of(int owner) {
        for (const late_check& entry : known.late_checks)
            if (entry.owner == owner) check_in_time(context, entry.condition);
    }

    constexpr void open(const statement& s, const statement_facts& facts) {
        // What was computed before the scope is emitted before it, so that it runs once and serves later uses too.
        list<int> ready;
        ++visit_;
        for (int n = current + 1; n < s.end; ++n)
            for_each_root(code, code.statements[n], known.statements[n], [&](int id) { find_ready(id, ready); });
        ++visit_;
        for (const int id : ready) emit_late_checks_in(id), prepare(id);

        const bool is_loop = s.kind == statement_kind::loop;
        const int counter = is_loop ? context.free_counter() : none;
        const affine count = loop_nest{}.in_axes(context, facts.count);
        if (is_loop) loop_nest{}.in_axes(context, known.facts[s.counter].expr); // reads its begin and step now
        const node_kind kind = is_loop                            ? node_kind::loop
                               : s.kind == statement_kind::branch ? node_kind::branch
                                                                  : node_kind::repeat;
        open_nodes_.push(g.nodes.push(scope_node(kind, count, context.scopes.size(), s.line, counter)));
        if (s.is_per_element) g.nodes.back().as_scope().role = scope_role::per_element;
        context.scopes.push(
            {current, count, counter, kind == node_kind::repeat || (g.symbols.context(count) & ~any_counter) != 0});
    }

    constexpr void find_ready(int id, list<int>& ready) {
        if (visited_[id] == visit_ || !sharings[id].used) return;
        visited_[id] = visit_;
        if (code[id].born <= current && can_prepare(id)) return static_cast<void>(ready.push(id));
        for (const int operand : code[id].operands) find_ready(operand, ready);
    }

    constexpr void close(int opener) {
        if (known.statements[opener].is_element_wise) return;
        node& closed = g.nodes[open_nodes_.back()];
        if (closed.kind == node_kind::repeat) closed.counts[0] = last_count_;
        last_count_ = closed.counts[0];
        open_nodes_.pop();
        context.scopes.pop();
    }

    constexpr void emit_definition(const statement& s) {
        const int target = code[s.target].code;
        for (int axis = 0; axis < g.arrays[target].rank(); ++axis) {
            const affine extent = loop_nest{}.in_axes(context, g.arrays[target].extents[axis]);
            // In a scope that does not run, nothing checks it.
            g.arrays[target].extents[axis] = context.scopes.empty() ? extent : g.symbols.max({}, extent);
        }
        turn_to_line_of(s.value);
        write_whole(*this, s.value, target, [](const coordinates& position) { return position; });
    }

    /// Adds the loops of a statement, and returns the position that they are at.
    constexpr coordinates add_loops(open_map& map, const statement_facts& facts) {
        const coordinates position = map.nest.add_box(context, facts.shape);
        for (const index_range& range : facts.ranges) map.nest.add_range(context, range);
        for (const int guard : facts.guards)
            if (facts.is_irregular) map.nest.add_guard(context, known.truth_of(guard));
        return position;
    }

    /// The step that says whether all guards hold, if they are not axes; else `none`.
    constexpr int mask_of(open_map& map, const statement_facts& facts, const coordinates& position) {
        int mask = none;
        for (int n = 0; n < facts.guards.size() && !facts.is_irregular; ++n) {
            const int holds = value(map, facts.guards[n], aligned(facts.guards[n], position));
            mask = n == 0 ? holds : map.instructions.apply<ops::logical_and>(mask, holds);
        }
        return mask;
    }

    /// Requires a weak integer that a statement assigns to fit what takes it.
    constexpr void require_fit(const statement& s, open_map& map, const coordinates& position, int mask) {
        const ops::typed target = code[s.target].value;
        const bool adds = s.operation == ops::code<ops::add> || s.operation == ops::code<ops::subtract>;
        if (kind_of(target.type) != number_kind::integer) return;
        if (s.operands.size > 0) {
            const dtype arriving = ops::common(target, code[s.value].value).type;
            if (arriving > dtype::uint64) return;
            // A maximum or a minimum may store it as it is.
            const expression& operation = code[s.operands[0]];
            const bool is_applied = operation.kind == expression_kind::apply;
            integer_range range = range_of(arriving);
            const bool raises = is_applied && operation.code == ops::code<ops::max>;
            const bool lowers = is_applied && operation.code == ops::code<ops::min>;
            if (raises) range.high = range_of(target.type).high;
            if (lowers) range.low = range_of(target.type).low;
            require_weak_in(*this, map, s.value, position, raises || lowers ? target.type : arriving, range, mask);
        } else if (s.operation == none) {
            require_storable(*this, map, s.value, aligned(s.value, position), target.type, mask);
        } else if (adds && size_of(target.type) < 8) {
            require_weak_in(*this, map, s.value, position, target.type, possible_addends, mask);
        }
    }

    constexpr void emit_assignment(const statement& s, const statement_facts& facts) {
        open_map map = begin_map();
        const coordinates position = add_loops(map, facts);
        const int target = locate(map.nest, s.target, position);
        const ops::typed types[] = {code[s.target].value, code[s.value].value};
        const auto updated = [&](int operand, int mask) {
            if (s.operands.size > 0) {
                map.parameters[0] = map.instructions.read(target), map.parameters[1] = operand;
                operand = value(map, s.operands[0], nowhere);
            } else if (s.operation != none) {
                if (operand_to_mask(s.operation) == 1 && !masks.empty())
                    operand = map.masked(mask, s.operation, types, operand);
                int operands[] = {map.instructions.read(target), operand};
                operand = weak_integers(context, map).combine(s.operation, types, operands);
            }
            operand = map.instructions.cast(operand, types[0].type);
            return mask == none ? operand : map.choose(mask, operand, map.instructions.read(target));
        };
        int mask = mask_of(map, facts, position);
        const int operand = value(map, s.value, aligned(s.value, position));
        require_fit(s, map, position, mask);
        // Where several points may write one element, each must see what the last one left there.
        const int telling = telling_memlet(map.nest, s.target, position, target);
        const bit_set colliding = map.nest.all_axes() & ~determined_axes(g, telling, map.nest.counts);
        int result = none;
        if (colliding == 0) {
            if (s.operation == none && s.operands.size == 0) turn_to_line_of(s.value);
            result = map.instructions.read(map.store(map.instructions.cast(updated(operand, mask), types[0].type)));
            context.value_line = s.line;
        } else {
            if (mask != none) mask = map.instructions.read(map.store(mask));
            // A weak integer that reads no array stays in sight of the check that it fits.
            const bool stays = ops::is_weak_integer(types[1]) && !known.facts[s.value].reads_array;
            result = updated(stays ? operand : map.instructions.read(map.store(operand)), mask);
        }
        node& written = map.write(target, result);
        written.ordered = colliding;
        if (colliding == 0 && telling != target) split_merged_axes(g, written);
    }

    /// Computes all the values as a map, then appends them one by one.
    constexpr void emit_push(const statement& s, const statement_facts& facts) {
        algebra& symbols = g.symbols;
        open_map map = begin_map();
        const coordinates position = add_loops(map, facts);
        const int mask = mask_of(map, facts, position);
        const int computed = value(map, s.value, aligned(s.value, position));
        require_storable(*this, map, s.value, aligned(s.value, position), code[s.operands[0]].value.type, mask);
        const instruction source = map.instructions[computed];
        const bool stays = source.kind == instruction_kind::read && !code.assigns(s, g.array_of(source.code));
        const int pushed = stays ? source.code : map.store(computed);
        if (mask != none) map.nest.add_axis(context, symbols.differs(g.load(map.store(mask)), {}), none);
        const int size = locate(map.nest, s.target, nowhere);
        const axis_shape& room = known.facts[s.operands[0]].shape.back();
        coordinates next = g.memlets[size].subscripts;
        const affine capacity = map.nest.in_axes(context, room.extent);
        next.push(
            symbols.inside(g.load(size), capacity, g.number_of({diagnostic_kind::stream_full, s.line, room.origin})));
        const int element = locate(map.nest, s.operands[0], next);

        open_map iteration = begin_map();
        substitution counters;
        int depth = context.scopes.size();
        for (int axis = 0; axis < map.nest.counts.size; ++axis) {
            const affine count = symbols.substitute(map.nest.counts[axis], counters);
            const int slot = context.free_counter() + axis;
            g.nodes.push(scope_node(node_kind::loop, count, depth++, s.line, slot));
            counters.bind(axis, symbols.counter(slot, count));
        }
        iteration.write(renamed(g, element, counters), iteration.instructions.read(renamed(g, pushed, counters)))
            .depth = depth;
        const int own_size = renamed(g, size, counters);
        const int before = iteration.instructions.read(own_size);
        iteration.write(own_size, iteration.instructions.apply<ops::add>(before, iteration.instructions.symbolic({1})))
            .depth = depth;
    }

    list<int> open_nodes_;
    affine last_count_; // of the scope that ended last
    list<int> visited_;
    int visit_ = 0;
};

} // namespace memlet::detail
