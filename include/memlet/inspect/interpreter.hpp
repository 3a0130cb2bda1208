#pragma once

// Runs a graph one element at a time, checking every access. It is the oracle for the passes, so it takes every liberty
// that a graph grants a back end: independent points and iterations run backwards, groups run in small tiles, and a
// transient is forgotten when its slot or tile is reused. Once barriers are placed, it also looks for races.

#include <memlet/analysis/dependence.hpp>
#include <memlet/analysis/scattered_sums.hpp>
#include <memlet/graph/graph.hpp>
#include <memlet/inspect/any_number.hpp>
#include <memlet/inspect/first_extremes.hpp>
#include <memlet/inspect/interpreted_routines.hpp>
#include <memlet/inspect/interpreter_memory.hpp>
#include <memlet/inspect/interpreter_observer.hpp>
#include <memlet/inspect/wide_totals.hpp>
#include <memlet/library/kinds.hpp>
#include <memlet/support/error.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <stdexcept>
#include <utility>
#include <vector>

namespace memlet::detail {

class interpreter : public interpreter_memory {
public:
    /// Throws `error` if a check fails, and std::logic_error if the graph does what none may. `patience` bounds
    /// the points, iterations and allocated elements together.
    interpreter(graph source, std::vector<interpreted_array> arguments, bool has_barriers = false,
                std::int64_t patience = std::numeric_limits<std::int64_t>::max(),
                interpreter_observer* observer = nullptr)
        : interpreter_memory(std::move(source), std::move(arguments), has_barriers, patience),
          uses_(usage_of_arrays(g_)) {
        observer_ = observer;
        run_block(0, g_.nodes.size());
        for (int id = 0; id < g_.arrays.size(); ++id)
            if (g_.arrays[id].where == storage::result && std::ranges::count(defined(id), false) != 0)
                throw std::logic_error("a result is incomplete");
    }

private:
    static constexpr std::int64_t tile_size = 2;

    any_number apply(int id, int code, dtype computed, dtype result, const any_number* operands) {
        if (observer_ != nullptr) observer_->applies(id, code, computed, point_.data());
        return apply_operation_code(code, computed, result, operands);
    }

    /// Returns the node.
    const node& turn_to(int at_position) {
        if (observer_ != nullptr) observer_->turns_to(at_position);
        return g_.nodes[at_position];
    }

    /// The value of each instruction.
    list<any_number> evaluate(const tasklet& body) {
        list<any_number> values(body.size());
        for (int n = 0; n < body.size(); ++n) {
            const instruction& entry = body[n];
            if (entry.kind == instruction_kind::read) {
                values[n] = read(entry.code);
            } else if (entry.kind == instruction_kind::write) {
                values[n] = values[entry.operands[0]];
                if (entry.combiner == none) write(entry.code, values[n]);
            } else if (entry.kind == instruction_kind::apply) {
                const int arity = ops::about(entry.code).arity;
                any_number operands[3];
                for (int k = 0; k < arity; ++k) operands[k] = values[entry.operands[k]];
                values[n] = apply(n, entry.code, body[entry.operands[arity - 1]].type, entry.type, operands);
            } else {
                values[n] = entry.type == dtype::boolean ? any_number::of(!entry.value.is(0))
                                                         : any_number::of(value_of(entry.value));
            }
        }
        return values;
    }

    /// Calls `body` at each point of `axes`, in the node's loop order, within the current tile.
    template <class Body> void for_each_point(const node& map, bit_set axes, int depth, const Body& body) {
        spend();
        if (depth == map.counts.size) return body();
        const int axis = map.axis_at(depth);
        if (!has(axes, axis)) return for_each_point(map, axes, depth + 1, body);
        std::int64_t begin = 0;
        const axis_entry along = map.axis(axis);
        std::int64_t end = value_of(along.extent);
        for (int n = 0; n < map.tiled_axes.size; ++n) {
            if (map.tiled_axes[n] != axis) continue;
            begin = tile_[static_cast<std::size_t>(n)] + map.halo_along(n).first;
            end = std::min(end, tile_end_[static_cast<std::size_t>(n)] + map.halo_along(n).last);
        }
        const bool is_atomic = map.shares_ordered_axes() && map.as_map().shared_as == ordering::atomic;
        const bool forwards =
            (along.iterator != iterator_kind::parallel && !is_atomic) || map.kind == node_kind::library;
        for (std::int64_t n = begin; n < end; ++n) {
            position(axis) = forwards ? n : end - 1 - (n - begin);
            for_each_point(map, axes, depth + 1, body);
        }
    }

    static bool is_privatised(const node& map) {
        return map.tiled_axes.size > 0 && has(map.reduced, map.tiled_axes[0]);
    }

    /// A write that takes an instruction's value at each point, and perhaps combines it with what is there.
    struct output {
        int memlet, instruction, combiner;
        update sum; // if its terms need wider totals
        wide_totals totals;
        first_extremes extremes{};
    };

    /// The threads that share such a scan carry a wide total along each row.
    static bool is_running_sum(const node& map) {
        return map.shares_ordered_axes() && map.as_map().shared_as == ordering::scan &&
               map.body.back().is(ops::code<ops::add>);
    }

    /// Those that the tasklet does not store by itself.
    std::vector<output> outputs_of(const node& map) const {
        std::vector<output> found;
        const auto add = [&](int memlet, int id, int combiner) {
            const dtype type = g_.arrays[g_.array_of(memlet)].type;
            const update sum = kind_of(type) < number_kind::real || plain_terms_in(type) == 0 ? update{}
                               : combiner == ops::code<ops::add>                              ? update{combiner, id}
                               : is_running_sum(map) ? update{ops::code<ops::add>, map.as_map().term}
                               : map.ordered != 0    ? sum_in(g_, map)
                                                     : update{};
            found.push_back({memlet, id, combiner, sum, wide_totals(type)});
        };
        if (!map.writes_in_tasklet) add(map.write, map.body.size() - 1, map.combiner);
        for (int n = 0; n < map.body.size(); ++n)
            if (map.body[n].combiner != none) add(map.body[n].code, n, map.body[n].combiner);
        return found;
    }

    void start_reduction(const node& map) {
        for (const output& result : outputs_of(map)) {
            any_number identity;
            visit_dtype(g_.arrays[g_.array_of(result.memlet)].type, [&]<class T>(std::type_identity<T>) {
                identity = any_number::of(ops::identity_of<T>(result.combiner));
            });
            if (ops::finds_position(result.combiner)) identity = any_number::of(ops::nowhere);
            if (!map.accumulates) for_each_point(map, ~map.reduced, 0, [&] { write(result.memlet, identity); });
        }
    }

    void store(output& to, const node& map, const list<any_number>& values) {
        const tasklet& body = map.body;
        const int target = g_.array_of(to.memlet);
        const dtype type = g_.arrays[target].type;
        any_number result = values[to.instruction];
        if (ops::finds_position(to.combiner)) {
            const int extreme = ops::extreme_behind(to.combiner);
            const dtype compared = body[to.instruction].type;
            if (observer_ != nullptr) observer_->applies(to.instruction, extreme, compared, point_.data());
            result = to.extremes.take(offset_of(to.memlet), extreme, compared, result)
                         ? any_number::of(position(lowest(map.reduced)))
                         : read(to.memlet);
        } else if (to.combiner != none) {
            const any_number operands[] = {
                read(to.memlet), apply_operation_code(ops::code<ops::cast>, body[to.instruction].type, type, &result)};
            const bool is_step = body[to.instruction].kind == instruction_kind::write;
            result = apply(is_step ? to.instruction : none, to.combiner, type, type, operands);
        }
        if (const int term = to.sum.term; term != none && is_running_sum(map)) {
            const int* const operands = body.back().operands;
            const std::int64_t along = std::exchange(position(lowest(map.ordered)), 0);
            const std::size_t row = offset_of(to.memlet);
            position(lowest(map.ordered)) = along;
            result = to.totals.add(row, values[operands[operands[0] == term ? 1 : 0]], values[term], type, false);
        } else if (term != none) {
            const std::size_t offset = offset_of(to.memlet);
            result = to.totals.add(offset, at(target).elements[offset], values[term], body[term].type, to.sum.negated);
        }
        write(to.memlet, result);
    }

    void run_map(const node& map) {
        for (const int memlet : map.outputs())
            for (int id = 0, target = g_.array_of(memlet); id < g_.arrays.size(); ++id)
                if (id != target && g_.arrays[id].where == storage::transient && g_.arrays[id].slot != none &&
                    g_.arrays[id].slot == g_.arrays[target].slot)
                    forget(id);
        if (map.is_reduction() && !is_privatised(map)) start_reduction(map);
        std::vector<output> outputs = outputs_of(map);
        for_each_point(map, map.all_axes(), 0, [&] {
            const list<any_number> values = evaluate(map.body);
            for (output& to : outputs) store(to, map, values);
        });
    }

    /// Of a user's node, whose axes from `axis` on are theirs.
    std::vector<interpreted_array> operands_of(const node& call, int axis) {
        std::vector<interpreted_array> operands;
        for (int n = library::user::first_operand; n < call.as_library().inputs.size; n += 2) {
            const int rank = static_cast<int>(call.body[call.input(n)].value.constant);
            if (rank < 0 || rank > call.counts.size - axis) throw std::logic_error("a node has too few axes");
            interpreted_array& operand = operands.emplace_back();
            const bit_set own = first_bits(rank) << axis;
            while (std::ssize(operand.extents) < rank) operand.extents.push_back(value_of(call.counts[axis++]));
            tasklet_builder builder(g_);
            const tasklet part = builder.finish(builder.copy(call.body, {})[call.input(n + 1)]);
            for_each_point(call, own, 0, [&] { operand.elements.push_back(evaluate(part).back()); });
        }
        return operands;
    }

    void run_call(const node& call) {
        if (observer_ == nullptr) throw error("only compiled code can call a callable argument");
        observer_->calls(operands_of(call, 0), arrays);
    }

    void run_routine(const node& call, const index_name& name) {
        const interpreted_routine run = routine_named({name.letters, static_cast<std::size_t>(name.length)});
        std::vector<typed_array> results, operands;
        int axis = 0;
        for (const int memlet : call.outputs()) {
            const array& target = g_.arrays[g_.array_of(memlet)];
            const int end = axis + (axis == 0 ? call.counts.size - count_of(call.reduced) : target.rank());
            if (end > call.counts.size) throw std::logic_error("a node has too few axes");
            results.push_back({{}, target.type});
            while (axis < end) results.back().extents.push_back(value_of(call.counts[axis++]));
        }
        for (interpreted_array& given : operands_of(call, axis)) {
            const int element = library::user::first_operand + (2 * static_cast<int>(operands.size())) + 1;
            operands.push_back({std::move(given), call.body[call.input(element)].type});
        }
        run(results, operands);
        axis = 0;
        auto result = results.begin();
        for (const int memlet : call.outputs()) {
            const int rank = static_cast<int>(result->extents.size());
            auto next = result++->elements.begin();
            for_each_point(call, first_bits(rank) << std::exchange(axis, axis + rank), 0,
                           [&] { write(memlet, *next++); });
        }
    }

    void run_writer(const node& entry) {
        if (entry.kind == node_kind::map) return run_map(entry);
        if (entry.has_effects) return run_call(entry);
        if (library::user::is(entry) && g_.extensions[entry.library_tag() - library::user::tag].is_routine())
            return run_routine(entry, g_.extensions[entry.library_tag() - library::user::tag].name);
        if (library::user::is(entry) && !library::user::can_expand(g_, entry))
            throw error("only compiled code can run an ml::user_node that has no expand");
        library::visit(entry.library_tag(), [&](auto kind) {
            const int known = g_.arrays.size();
            const list<node> maps = kind.expand(g_, entry);
            // An expansion may have transients of its own.
            for (int id = known; id < g_.arrays.size(); ++id) {
                add_array(), uses_.push({});
                allocate(id);
            }
            for (const node& map : maps)
                if (!is_privatised(entry) || map.is_reduction()) run_map(map);
            for (int id = known; id < g_.arrays.size(); ++id) at(id) = {};
        });
    }

    /// What a member whose terms are tiled does once, before or after all tiles.
    void run_beside_tiles(const node& member, bool is_before) {
        if (member.kind == node_kind::map) return start_reduction(member);
        library::visit(member.library_tag(), [&](auto kind) {
            bool is_past_sum = false;
            for (const node& map : kind.expand(g_, member)) {
                if (is_past_sum != is_before) map.is_reduction() ? start_reduction(map) : run_map(map);
                is_past_sum = is_past_sum || map.is_reduction();
            }
        });
    }

    void run_tiles(int group, int axis) {
        spend();
        turn_to(group);
        if (axis < g_.nodes[group].counts.size) {
            std::int64_t& start = tile_[static_cast<std::size_t>(axis)];
            const std::int64_t count = value_of(g_.nodes[group].counts[axis]);
            if (count <= 0) return;
            for (start = (count - 1) / tile_size * tile_size; start >= 0; start -= tile_size) {
                tile_end_[static_cast<std::size_t>(axis)] = std::min(start + tile_size, count);
                run_tiles(group, axis + 1);
            }
            return;
        }
        for (int n = 1; n <= g_.nodes[group].members(); ++n) run_writer(turn_to(group + n));
        for (int id = 0; id < g_.arrays.size(); ++id)
            if (g_.arrays[id].where == storage::tile) forget(id);
    }

    void run_block(int begin, int end) {
        spend();
        for (int n = begin; n < end; n = end_of(g_, n)) run_node(n);
    }

    void run_scope(int at_position) {
        const node& scope = g_.nodes[at_position];
        const int end = end_of(g_, at_position);
        if (scope.kind == node_kind::repeat) {
            do {
                run_block(at_position + 1, end);
                races_.begin_work(turn_to(at_position));
            } while (value_of(scope.counts[0]) > 0);
            return;
        }
        const std::int64_t iterations = value_of(scope.counts[0]);
        const bool is_shared = scope.is_parallel_loop() && scope.is_resident();
        if (is_shared) races_.enter_parallel_loop();
        for (std::int64_t iteration = 0; iteration < iterations; ++iteration) {
            if (scope.kind == node_kind::loop)
                set_counter(scope.counter(), scope.is_parallel_loop() ? iterations - 1 - iteration : iteration);
            run_block(at_position + 1, end);
            if (!scope.is_resident()) races_.synchronise();
        }
        if (is_shared) races_.leave_parallel_loop();
    }

    check check_in(const node& entry) const {
        const check_site& site = g_.sites[entry.as_check().site];
        const auto expr = [&](int n) { return entry.body[n].value; };
        return {
            site.failure,       site.line,         entry.counts, expr(0), expr(1), expr(2), {site.first, site.second},
            {expr(3), expr(4)}, site.may_broadcast};
    }

    void run_node(int at_position) {
        if (observer_ != nullptr) observer_->begins(at_position);
        const node& entry = turn_to(at_position);
        if (entry.kind == node_kind::barrier) return races_.synchronise();
        races_.begin_work(entry);
        if (entry.is_scope()) return run_scope(at_position);
        if (entry.kind == node_kind::check) return run_check(check_in(entry), 0);
        for (int n = at_position; n <= at_position + entry.members(); ++n) {
            for (const int memlet : g_.nodes[n].outputs())
                if (const int id = g_.array_of(memlet);
                    starts_in(g_, uses_, id, {n, n + 1}) || g_.arrays[id].where == storage::tile)
                    allocate(id);
            if (is_privatised(g_.nodes[n])) run_beside_tiles(turn_to(n), true);
        }
        if (entry.kind != node_kind::group) return run_writer(entry);
        run_tiles(at_position, 0);
        for (int n = at_position + 1; n <= at_position + entry.members(); ++n)
            if (is_privatised(g_.nodes[n]) && g_.nodes[n].kind == node_kind::library)
                run_beside_tiles(turn_to(n), false);
    }

    point tile_{}, tile_end_{};
    list<usage> uses_;
};

} // namespace memlet::detail
