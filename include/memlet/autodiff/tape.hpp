#pragma once

// Carries the locals that the backward sweep needs from each iteration of a loop to its mirror image. Each gets one
// more axis, and is then a tape. A long loop keeps tapes for one segment only, and runs the others again from
// checkpoints.
//
//     loop t: v = f(u); u = g(v)            loop t: v(t) = f(u); u = g(v(t))
//                                           loop t backwards: du = f'(g'(v(t), du))

#include <memlet/autodiff/slice.hpp>

#include <algorithm>
#include <cstdint>
#include <utility>

namespace memlet::detail::autodiff {

struct sweeps {
    list<node> forward, backward;
};

/// A loop or branch whose count is known when it begins, with the bodies of both sweeps.
struct taped_scope {
    node scope;
    sweeps body;
    list<int> forward_locals, backward_locals;
    list<int> tapes;         // those of the former that the backward body needs...
    list<coordinates> sizes; // ...and the most that each takes
    list<node> replay;       // the part of the forward body that makes them...
    list<int> state;         // ...and the arrays from outside that it reads, and that change
};

class tape_builder {
public:
    sweeps made;

    /// A `budget` of 0 rules checkpoints out. `taken` are the counters around the scope. Tapes that
    /// `are_differentiated` start as zeros, since any part of them may be copied.
    constexpr tape_builder(graph& g, taped_scope& given, bit_set taken, std::int64_t budget, bool are_differentiated)
        : g_(g), symbols_(g.symbols), given_(given), count_(given.scope.counts[0]), line_(given.scope.line) {
        const int slot = free_counter(taken);
        for (list<node>* nodes : {&given.body.forward, &given.replay}) drop_starts_of_tapes(*nodes);
        const bool takes_checkpoints = budget > 0 && slot < max_counters - 1 && gains_by_checkpoints();
        length_ = takes_checkpoints ? kept(segment_length(budget)) : count_;
        for (int n = 0; n < given.tapes.size(); ++n) {
            const int tape = given.tapes[n];
            if (given.sizes[n].size == max_rank) refuse(g, diagnostic_kind::too_many_axes, line_);
            if (given.sizes[n].size == max_rank) return;
            given.forward_locals.erase(tape), given.backward_locals.erase(tape);
            g.arrays[tape].extents = with_first(length_, given.sizes[n]);
            g.arrays[tape].unit_axis = given.sizes[n].size;
            if (are_differentiated)
                made.forward.push(zeros_in(g, tape, line_));
            else
                made.forward.push(start_of_life(g, tape, 0, line_));
        }
        takes_checkpoints ? run_by_segments(slot) : run_at_once();
    }

private:
    /// Those of inner loops now start before this one.
    constexpr void drop_starts_of_tapes(list<node>& nodes) const {
        list<node> kept;
        for (node& entry : nodes)
            if (!entry.writes() || entry.counts.size != 1 || !entry.counts[0].is(0) ||
                !given_.tapes.contains(g_.target_of(entry)))
                kept.push(std::move(entry));
        nodes = std::move(kept);
    }

    constexpr void run_at_once() {
        const affine step = counter_of(count_);
        append_scope(made.forward, given_.scope, at(given_.body.forward, step, step, {}, given_.forward_locals));
        const affine back =
            given_.scope.kind == node_kind::loop ? symbols_.subtract(symbols_.add(count_, {-1}), step) : affine{};
        append_scope(made.backward, given_.scope, at(given_.body.backward, back, back, {}, given_.backward_locals));
    }

    static constexpr coordinates with_first(affine first, const coordinates& rest) {
        coordinates all{{first}, 1};
        for (const affine& expr : rest) all.push(expr);
        return all;
    }

    constexpr affine counter_of(affine count) const {
        return given_.scope.kind == node_kind::loop ? symbols_.counter(given_.scope.counter(), count) : affine{};
    }

    constexpr int free_counter(bit_set taken) const {
        if (given_.scope.kind == node_kind::loop) taken |= bit(given_.scope.counter());
        for (const list<node>* nodes : {&given_.body.forward, &given_.body.backward})
            for (const node& entry : *nodes) taken |= entry.kind == node_kind::loop ? bit(entry.counter()) : 0;
        return lowest(~taken);
    }

    /// A body in one iteration, with its tapes at `place`.
    constexpr list<node> at(const list<node>& body, affine iteration, affine place, const array_renaming& renaming,
                            const list<int>& locals) const {
        substitution changes;
        if (given_.scope.kind == node_kind::loop) changes.bind_counter(given_.scope.counter(), iteration);
        const auto relocate = [&](memlet_entry& entry) {
            if (given_.tapes.contains(entry.array)) entry.subscripts = with_first(place, entry.subscripts);
            renaming(entry);
        };
        return moved(g_, body, changes, relocate, locals);
    }

    /// Not if the state has a row for each iteration that is like the rest of it, and so is as large as the tapes.
    constexpr bool gains_by_checkpoints() const {
        if (given_.scope.kind != node_kind::loop || given_.tapes.empty() || is_small(given_.scope.counts, 8))
            return false;
        for (const int id : given_.state)
            if (g_.arrays[id].rank() == max_rank) return false;
        const int slot = given_.scope.counter();
        int rows = none;   // the highest rank of one
        int others = none; // and of an array that each iteration replaces
        for (const node& entry : given_.replay) {
            if (!entry.writes() || !given_.state.contains(g_.target_of(entry))) continue;
            bool moves = false;
            for (const affine subscript : g_.memlets[entry.write].subscripts)
                moves = moves || growth_per_iteration(symbols_, {0, without_axes(subscript)}, slot,
                                                      reads_data | may_throw | bit(slot)) != 0;
            const int rank = g_.arrays[g_.target_of(entry)].rank();
            int& highest = moves ? rows : others;
            highest = std::max(highest, moves ? rank - 1 : rank);
        }
        return others > rows;
    }

    constexpr int without_axes(affine subscript) const {
        while (symbols_.variables(subscript) != 0 && symbols_.terms[subscript.terms].symbol < variable_count)
            subscript.terms = symbols_.terms[subscript.terms].rest;
        return subscript.terms;
    }

    constexpr affine bytes_in(int array, const coordinates& extents) const {
        affine bytes{size_of(g_.arrays[array].type)};
        for (const affine& extent : extents) bytes = symbols_.multiply(bytes, extent);
        return bytes;
    }

    /// All iterations if they fit in the budget, and else at least so many that the checkpoints are no larger than the
    /// tapes.
    constexpr affine segment_length(std::int64_t budget) const {
        affine tapes;
        affine state;
        for (int n = 0; n < given_.tapes.size(); ++n)
            tapes = symbols_.add(tapes, bytes_in(given_.tapes[n], given_.sizes[n]));
        for (const int id : given_.state) state = symbols_.add(state, bytes_in(id, coordinates(g_.arrays[id].extents)));
        tapes = symbols_.max({1}, tapes);
        const affine square = symbols_.multiply(count_, symbols_.max({1}, symbols_.floor_div(state, tapes)));
        // One step of Newton's method from the best of several guesses is within 60% of the root.
        affine root = count_;
        for (int bits = 2; bits < 20; bits += 3)
            root = symbols_.min(root, symbols_.add({1 << (bits - 1)}, symbols_.floor_div(square, {2 << bits})));
        const affine fits =
            symbols_.apply(atom_kind::exceeds, symbols_.add(symbols_.floor_div({budget}, tapes), {1}), count_);
        // Once most iterations run twice anyway, shorter tapes stay in the cache.
        const affine shorter = symbols_.max(root, symbols_.floor_div({budget / 16}, tapes));
        return symbols_.max({1}, symbols_.min(count_, symbols_.max(shorter, symbols_.multiply(fits, count_))));
    }

    /// A length that depends on data goes in a local, or each search for loads would walk its whole formula.
    constexpr affine kept(affine length) {
        if ((symbols_.context(length) & reads_data) == 0) return length;
        tasklet_builder builder(g_);
        made.forward.push(stored(g_, {}, builder.finish(builder.symbolic(length)), line_));
        return symbols_.max({1}, g_.load(made.forward.back().write));
    }

    constexpr node loop_of(affine count, int slot) const { return scope_node(node_kind::loop, count, 0, line_, slot); }

    /// The last segment is a whole one, and its tapes come from the forward sweep. The others write to one place.
    constexpr void run_by_segments(int slot) {
        const int own = given_.scope.counter();
        const affine segments = symbols_.floor_div(symbols_.add(count_, symbols_.add(length_, {-1})), length_);
        const affine last = symbols_.add(segments, {-1});
        const affine number = symbols_.counter(slot, segments);
        const auto end_before = [&](affine later) {
            return symbols_.subtract(count_, symbols_.multiply(later, length_));
        };

        array_renaming twins;
        list<int> locals = add_twins(
            g_, arrays_written_by(g_, given_.replay, [&](int id) { return given_.forward_locals.contains(id); }),
            twins);
        const list<int> state = add_twins(g_, given_.state, twins);
        list<node> saves;
        list<node> again;
        for (int n = 0; n < state.size(); ++n) {
            const box all(g_, state[n]);
            const int checkpoints = add_array(g_, g_.arrays[state[n]].type,
                                              with_first(symbols_.max({}, last), g_.arrays[state[n]].extents));
            const auto checkpoint = [&](affine place) {
                return g_.memlet_at(checkpoints, with_first(place, all.position));
            };
            made.forward.push(start_of_life(g_, checkpoints, 0, line_));
            saves.push(map_of(all.counts, checkpoint(number), read_of(g_, g_.memlet_at(given_.state[n], all.position)),
                              line_));
            again.push(map_of(all.counts, g_.memlet_at(state[n], all.position),
                              read_of(g_, checkpoint(symbols_.subtract(last, number))), line_));
        }

        affine end = end_before(symbols_.subtract(last, number));
        affine length = symbols_.min(length_, end);
        affine step = counter_of(length);
        const affine is_early = symbols_.apply(atom_kind::exceeds, last, number);
        list<node> segment;
        append_scope(segment, scope_node(node_kind::branch, is_early, 0, line_), std::move(saves));
        append_scope(segment, loop_of(length, own),
                     at(given_.body.forward, symbols_.add(symbols_.subtract(end, length), step),
                        symbols_.multiply(step, symbols_.subtract({1}, is_early)), {}, given_.forward_locals));
        append_scope(made.forward, loop_of(segments, slot), std::exchange(segment, {}));

        end = end_before(number), length = symbols_.min(length_, end), step = counter_of(length);
        const affine begin = symbols_.subtract(end, length);
        append_scope(again, loop_of(length, own), at(given_.replay, symbols_.add(begin, step), step, twins, locals));
        append_scope(segment, scope_node(node_kind::branch, symbols_.apply(atom_kind::exceeds, number, {}), 0, line_),
                     std::move(again));
        const affine back = symbols_.subtract(symbols_.add(length, {-1}), step);
        append_scope(segment, loop_of(length, own),
                     at(given_.body.backward, symbols_.add(begin, back), back, {}, given_.backward_locals));
        append_scope(made.backward, loop_of(segments, slot), std::move(segment));
    }

    graph& g_;
    algebra& symbols_;
    taped_scope& given_;
    affine count_;
    affine length_; // of the tapes
    int line_;
};

} // namespace memlet::detail::autodiff
