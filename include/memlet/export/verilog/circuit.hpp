#pragma once

// Runs a graph on signals instead of numbers, which gives the logic of one beat. Loops are unrolled, branches become
// multiplexers, and locals that outlive an iteration become flip-flops.

#include <memlet/export/verilog/netlist.hpp>
#include <memlet/export/verilog/ports.hpp>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>

namespace memlet::detail::verilog {

struct output_stream {
    int array, data, valid;
};

class circuit {
public:
    static constexpr std::int64_t max_operations = std::int64_t{1} << 18;

    netlist logic;
    list<output_stream> outputs;
    list<bool> is_input;      // for each array: the module takes it from a port or from parameters
    list<std::int64_t> sizes; // of the inputs that are no streams

    circuit(graph& g, const streams& found, const port_names& names, const argument_extents& extents)
        : is_input(g.arrays.size()), sizes(g.arrays.size()), g_(g), streams_(found), names_(names), known_(g, extents),
          always_(logic.constant(1, dtype::boolean)), is_enabled_(always_) {
        for (int id = 0; id < g.arrays.size(); ++id)
            if (found.is_streamed[id]) hide_extents(id);
        found.loop == none ? run_block(0, g.nodes.size()) : run_pipeline();
        if (found.loop != none) require_whole_streams(known_values(g, extents));
        for (int id = 0; id < g.arrays.size(); ++id)
            if (found.is_streamed[id] && (g.arrays[id].written || g.arrays[id].where == storage::result) &&
                g.arrays[id].where <= storage::result)
                add_output(id);
    }

private:
    using cell = std::pair<int, std::int64_t>; // an array, and an offset that is 0 in a stream

    /// A module never learns how long its streams are.
    void hide_extents(int array) {
        known_.unknown_extents.push(array);
        for (const affine& extent : g_.arrays[array].extents)
            if (const atom* same = bare_atom(g_.symbols, extent); same != nullptr && same->kind == atom_kind::extent)
                known_.unknown_extents.push(static_cast<int>(same->a.constant));
    }

    /// An array that only some iterations touch could be shorter, but the module would wait for it on every beat.
    void require_whole_streams(const known_values& of_call) {
        const node& loop = g_.nodes[streams_.loop];
        for (int id = 0; id < g_.arrays.size(); ++id)
            if (streams_.is_streamed[id] && !pushes_.contains(id) &&
                of_call.of(g_.arrays[id].extents[0]) < of_call.of(loop.counts[0]))
                refuse(names_.quoted(id) + " has no element for some iterations of its loop", loop.line);
    }

    void add_output(int array) {
        if (pushes_.contains(array)) return static_cast<void>(outputs.push(pushes_.at(array)));
        if (!cells_.contains({array, 0})) refuse("it never writes " + names_.quoted(array));
        outputs.push({array, cells_.at({array, 0}), always_});
    }

    void run_pipeline() {
        run_block(0, streams_.loop);
        const std::map<cell, int> before = cells_;
        const int end = end_of(g_, streams_.loop);
        list<bool> changes(g_.arrays.size());
        for (int n = streams_.loop; n < end; ++n)
            if (g_.nodes[n].writes()) changes[g_.target_of(g_.nodes[n])] = true;
        std::map<cell, int> flip_flops;
        for (const auto& [place, initial] : before)
            if (changes[place.first]) cells_[place] = flip_flops[place] = logic.flip_flop(initial);
        run_block(streams_.loop + 1, end);
        for (const auto& [place, flip_flop] : flip_flops) logic.feed(flip_flop, cells_.at(place));
    }

    void run_block(int begin, int end) {
        for (int n = begin; n < end; n = end_of(g_, n)) {
            const node& entry = g_.nodes[n];
            line_ = entry.line;
            if (entry.kind == node_kind::repeat) refuse("ml::loop_while takes no fixed number of cycles", line_);
            if (entry.kind == node_kind::check) {
                require(entry);
                continue;
            }
            if (entry.kind == node_kind::map) {
                beat_axes_ = streams_.loop == none && streams_.is_streamed[g_.target_of(entry)]
                                 ? g_.memlets[entry.write].axes
                                 : 0;
                run_map(entry, 0);
                continue;
            }
            for_each_iteration(entry.counts[0], entry.kind == node_kind::branch, [&](std::int64_t iteration) {
                known_.counters[entry.counter()] = iteration;
                run_block(n + 1, end_of(g_, n));
                known_.counters.erase(entry.counter());
            });
        }
    }

    void require(const node& late_check) {
        const check condition = check_in(g_, late_check);
        const int array = g_.sites[late_check.as_check().site].first.array;
        // Only whoever sends or receives a stream knows where it ends.
        if (array >= 0 && streams_.is_streamed[array] && is_beat_number(condition.value)) return;
        known_values for_these_arguments = known_;
        for_these_arguments.unknown_extents = {};
        for_these_arguments.require(condition);
    }

    bool is_beat_number(affine expr) {
        // A loop before the pipeline's may have its counter in the same slot.
        return streams_.loop != none && !known_.counters.contains(g_.nodes[streams_.loop].counter()) &&
               is_iteration_number(g_.symbols, g_.nodes[streams_.loop], expr);
    }

    void for_each_iteration(affine count, bool is_branch, const std::function<void(std::int64_t)>& body) {
        if (const std::optional<std::int64_t> iterations = known_.of(count)) {
            for (std::int64_t iteration = 0; iteration < *iterations; ++iteration) spend(), body(iteration);
            return;
        }
        if (!is_branch && !is_truth(g_.symbols, count))
            refuse("a range depends on data, a parameter or the length of a stream, so it cannot be unrolled", line_);
        const int outer = is_enabled_;
        const int holds = logic.cast(signal_of(count), dtype::boolean);
        is_enabled_ = outer == always_ ? holds : logic.apply(ops::code<ops::logical_and>, outer, holds);
        body(0);
        is_enabled_ = outer;
    }

    void spend() {
        if (++operations_ > max_operations)
            refuse("unrolled, it has more than " + std::to_string(max_operations) + " operations", line_);
    }

    void run_map(const node& map, int axis) {
        if (axis == map.counts.size) {
            const int value = signal_of(map.body);
            return write(map.write, map.combiner == none ? value : logic.apply(map.combiner, read(map.write), value));
        }
        if (has(beat_axes_, axis)) return run_map(map, axis + 1);
        for_each_iteration(map.counts[axis], false, [&](std::int64_t point) {
            known_.axes[axis] = point;
            run_map(map, axis + 1);
            known_.axes.erase(axis);
        });
    }

    int signal_of(const tasklet& body) {
        list<int> ids;
        for (const instruction& entry : body) {
            spend();
            const auto operand = [&](int n) { return entry.operands[n] == none ? none : ids[entry.operands[n]]; };
            if (entry.kind == instruction_kind::read)
                ids.push(read(entry.code));
            else if (entry.kind != instruction_kind::apply)
                ids.push(logic.cast(signal_of(entry.value), entry.type));
            else if (entry.is(ops::code<ops::cast>))
                ids.push(logic.cast(operand(0), entry.type));
            else
                ids.push(logic.apply(entry.code, operand(0), operand(1), operand(2)));
        }
        return ids.back();
    }

    int signal_of(affine expr) {
        int sum = none;
        const auto add = [&](int term) { sum = sum == none ? term : logic.apply(ops::code<ops::add>, sum, term); };
        for (int at = expr.terms; at != 0; at = g_.symbols.terms[at].rest) {
            spend();
            const term entry = g_.symbols.terms[at];
            if (const std::optional<std::int64_t> value = known_.of_symbol(entry.symbol)) {
                expr.constant = wrapping_add(expr.constant, wrapping_multiply(entry.coefficient, *value));
                continue;
            }
            const int factor = logic.cast(signal_of_symbol(entry.symbol), dtype::int64);
            add(entry.coefficient == 1
                    ? factor
                    : logic.apply(ops::code<ops::multiply>, factor, logic.constant(entry.coefficient, dtype::int64)));
        }
        if (sum == none || expr.constant != 0) add(logic.constant(expr.constant, dtype::int64));
        return sum;
    }

    int signal_of_symbol(int symbol) {
        if (symbol < variable_count && !is_single(beat_axes_))
            refuse("it uses an index as a value, but a module does not know where a row ends", line_);
        if (symbol < variable_count) return beat_number();
        if (is_beat_number(g_.symbols.variable(symbol))) return beat_number();
        const atom inner = g_.symbols.atom_of(symbol);
        switch (inner.kind) {
        case atom_kind::scalar: return read(g_.memlet_at(static_cast<int>(inner.a.constant), {}));
        case atom_kind::load: return read(g_.memlet_at(inner.tag, g_.symbols.position_of(inner)));
        case atom_kind::extent:
            refuse("it depends on the length of " + names_.quoted(static_cast<int>(inner.a.constant)) +
                       ", which a module does not know",
                   line_);
        case atom_kind::inside:
        case atom_kind::span: known_values::refuse_unchecked(line_);
        default: break;
        }
        const int a = signal_of(inner.a);
        return logic.apply(operation_behind(inner.kind), a, signal_of(inner.b));
    }

    int beat_number() {
        if (beats_ == none) {
            beats_ = logic.flip_flop(logic.constant(0, dtype::int64));
            logic.feed(beats_, logic.apply(ops::code<ops::add>, beats_, logic.constant(1, dtype::int64)));
        }
        return beats_;
    }

    /// Row-major.
    cell cell_of(int memlet) {
        const memlet_entry place = g_.memlets[memlet];
        std::int64_t offset = 0;
        std::int64_t size = 1;
        for (int axis = 0; axis < place.subscripts.size && !streams_.is_streamed[place.array]; ++axis) {
            const std::optional<std::int64_t> subscript = known_.of(place.subscripts[axis]);
            const std::optional<std::int64_t> extent = known_.of(g_.arrays[place.array].extents[axis]);
            if (!subscript || !extent)
                refuse("a subscript or extent of " + names_.quoted(place.array) +
                           " depends on data, a parameter or a stream",
                       line_);
            if (*subscript < 0 || *subscript >= *extent)
                refuse("a subscript is outside " + names_.quoted(place.array), line_);
            if (*extent > max_operations / size)
                refuse(names_.quoted(place.array) + " is too large to be held in wires", line_);
            offset = (offset * *extent) + *subscript;
            size *= *extent;
        }
        sizes[place.array] = size;
        return {place.array, offset};
    }

    int read(int memlet) {
        const auto [id, offset] = cell_of(memlet);
        if (cells_.contains({id, offset})) return cells_.at({id, offset});
        const array& source = g_.arrays[id];
        if (source.where == storage::table)
            return logic.constant(g_.constants[source.slot + static_cast<int>(offset)], source.type);
        if (source.where != storage::argument)
            refuse("it reads an element of " + names_.quoted(id) + " that holds nothing", line_);
        is_input[id] = true;
        if (names_.is_constant(id)) return logic.given(source.type, names_.parameter(id, offset));
        if (streams_.is_streamed[id]) return logic.given(source.type, names_.stem(id) + "_data");
        if (source.rank() == 0) return logic.given(source.type, names_.stem(id) + "_value");
        return logic.part_of(names_.stem(id) + "_value", source.type, offset);
    }

    void write(int memlet, int value) {
        const int id = g_.array_of(memlet);
        if (size_behind(g_, memlet) != none && streams_.is_streamed[id]) {
            if (!pushes_.try_emplace(id, output_stream{id, value, is_enabled_}).second)
                refuse("it pushes to " + names_.quoted(id) + " more than once in an iteration", line_);
            return;
        }
        const cell place = cell_of(memlet);
        // A temporary that starts in a branch ends with it.
        if (is_enabled_ != always_ && (cells_.contains(place) || g_.arrays[id].where == storage::argument))
            value = logic.choose(is_enabled_, value, read(memlet));
        cells_[place] = value;
    }

    graph& g_;
    const streams& streams_;
    const port_names& names_;
    known_values known_;
    std::map<cell, int> cells_;
    std::map<int, output_stream> pushes_;
    int always_;
    int is_enabled_; // the signal that says whether the branches at hand are taken
    int beats_ = none;
    bit_set beat_axes_ = 0; // those of the map at hand that the streams run along
    int line_ = 0;
    std::int64_t operations_ = 0;
};

} // namespace memlet::detail::verilog
