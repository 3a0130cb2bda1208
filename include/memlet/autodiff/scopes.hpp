#pragma once

// Decides how the backward body of a scope gets the locals of the forward one. Those that need no changing array are
// computed again, and the others go on tapes. Where only running the scope tells how long those are, as for a while, it
// runs once to count, and again in the backward sweep to fill them.

#include <memlet/autodiff/tape.hpp>

#include <cstdint>
#include <utility>

namespace memlet::detail::autodiff {

/// Where a scope stands.
struct surroundings {
    list<bool> changes; // for each array from outside: whether it is written once the scope has begun
    bit_set counters = 0;
    bool is_outermost = true;
    bool is_nested = false; // in another derivative
    std::int64_t budget = 0;
};

class scope_reversal {
public:
    sweeps made;

    constexpr scope_reversal(graph& g, taped_scope given, surroundings around)
        : g_(g), symbols_(g.symbols), scope_(std::move(given)), around_(std::move(around)), line_(scope_.scope.line) {
        while (around_.changes.size() < g.arrays.size()) around_.changes.push(false);
        choose_tapes();
        if (!scope_.tapes.empty()) find_state();
        bool is_foreseen = scope_.scope.kind != node_kind::repeat;
        for (const int tape : scope_.tapes) is_foreseen = is_foreseen && has_known_size(tape);
        if (!is_foreseen) run_to_count();
        for (int n = scope_.sizes.size(); n < scope_.tapes.size(); ++n) {
            coordinates size = g.arrays[scope_.tapes[n]].extents;
            for (affine& extent : size) extent = most_of(extent).value;
            scope_.sizes.push(size);
        }
        tape_builder tapes(g, scope_, around_.counters, budget(), around_.is_nested);
        if (is_foreseen || !scope_.tapes.empty())
            append(is_foreseen ? made.forward : made.backward, std::move(tapes.made.forward));
        append(made.backward, std::move(tapes.made.backward));
    }

private:
    constexpr bool is_local(int array) const { return scope_.forward_locals.contains(array); }

    /// A bound for all iterations that can be evaluated before the scope.
    constexpr bound most_of(affine extent) const {
        bool is_safe = (symbols_.context(extent) & may_throw) == 0;
        symbols_.for_each_load(extent, [&](const atom& loaded) {
            is_safe =
                is_safe && g_.arrays[loaded.tag].rank() == 0 && !is_local(loaded.tag) && !around_.changes[loaded.tag];
        });
        if (!is_safe) return {};
        const bit_set own = scope_.scope.kind == node_kind::loop ? bit(scope_.scope.counter()) : 0;
        if ((symbols_.context(extent) & own) == 0) return {symbols_.max({}, extent), true};
        const bound most = extreme(symbols_, extent, {}, true, own);
        return {symbols_.max({}, most.value), most.known};
    }

    constexpr bool has_known_size(int array) const {
        for (const affine extent : coordinates(g_.arrays[array].extents))
            if (!most_of(extent).known) return false;
        return true;
    }

    constexpr void choose_tapes() {
        list<int> needed;
        for (const node& entry : scope_.body.backward) {
            for_each_input(g_, entry, [&](int array) {
                if (is_local(array)) needed.push_unique(array);
            });
            if (entry.writes() && is_local(g_.target_of(entry))) needed.push_unique(g_.target_of(entry));
        }
        if (needed.empty()) return;
        const list<bool> has_history = dependents_of(g_, scope_.body.forward, around_.changes);
        list<int> repeated;
        for (const int id : needed)
            (has_history[id] || (scope_.scope.kind == node_kind::branch && has_known_size(id)) ? scope_.tapes
                                                                                               : repeated)
                .push(id);
        if (repeated.empty()) return;

        const list<node> slice = slice_of(g_, scope_.body.forward, repeated, has_history, around_.is_nested);
        array_renaming twins;
        const list<int> locals = add_twins(g_, arrays_written_by(g_, slice, [](int /*id*/) { return true; }), twins);
        array_renaming instead;
        for (const int id : repeated) instead.add(id, twins[id]);
        list<node> body = moved(g_, slice, {}, twins, locals);
        append(body, moved(g_, scope_.body.backward, {}, instead, scope_.backward_locals));
        scope_.body.backward = std::move(body);
        for (const int id : locals) scope_.backward_locals.push(id);
    }

    constexpr void find_state() {
        scope_.replay = slice_of(g_, scope_.body.forward, scope_.tapes, {}, around_.is_nested);
        for (const node& entry : scope_.replay)
            for_each_input(g_, entry, [&](int array) {
                if (around_.changes[array]) scope_.state.push_unique(array);
            });
    }

    /// An inner loop's tapes may be stored for many iterations of an outer one, and a few numbers are not worth the
    /// code.
    constexpr std::int64_t budget() const {
        if (around_.is_nested) return 0;
        if (around_.is_outermost) return around_.budget;
        for (const coordinates& size : scope_.sizes)
            if (!is_small(size, 64)) return (around_.budget / 4) + 1;
        return 0;
    }

    /// An integer that starts at 0.
    constexpr int add_number() {
        made.forward.push(stored(g_, {}, zero_of(g_, dtype::int64), line_));
        return made.forward.back().write;
    }

    template <class Op> constexpr node update_of(int number, affine value) const {
        tasklet_builder builder(g_);
        const int old = builder.read(number);
        return map_of({}, number, builder.finish(builder.apply<Op>(old, builder.symbolic(value))), line_);
    }

    /// The forward body, which also notes the largest extents of the tapes.
    constexpr list<node> measuring_body() {
        list<node> body = scope_.body.forward;
        for (const int tape : scope_.tapes) {
            coordinates size = g_.arrays[tape].extents;
            for (affine& extent : size) {
                if (const bound most = most_of(extent); most.known) {
                    extent = most.value;
                    continue;
                }
                const int largest = add_number();
                body.push(update_of<ops::max>(largest, extent));
                extent = symbols_.max({}, g_.load(largest));
            }
            scope_.sizes.push(size);
        }
        return body;
    }

    /// Leaves a scope with a known count, on a copy of the state that it started from.
    constexpr void run_to_count() {
        array_renaming copies;
        const list<int> state = add_twins(g_, scope_.state, copies);
        for (int n = 0; n < state.size(); ++n) made.forward.push(copy_of_array(g_, state[n], scope_.state[n], line_));

        list<node> body = measuring_body();
        node counted = scope_.scope;
        if (counted.kind == node_kind::repeat) {
            const int iterations = add_number();
            body.push(update_of<ops::add>(iterations, {1}));
            bit_set taken = around_.counters;
            for (const list<node>* nodes : {&scope_.body.forward, &scope_.body.backward})
                for (const node& entry : *nodes) taken |= entry.kind == node_kind::loop ? bit(entry.counter()) : 0;
            if (lowest(~taken) >= max_counters - 1) refuse(g_, diagnostic_kind::too_deep, line_);
            counted = scope_node(node_kind::loop, symbols_.max({}, g_.load(iterations)), 0, line_,
                                 lowest(~taken) % max_counters);
        }
        list<node> first_run;
        append_scope(first_run, scope_node(scope_.scope.kind, scope_.scope.counts[0], 0, line_, scope_.scope.counter()),
                     std::move(body));
        array_renaming twins;
        const list<int> locals = add_twins(g_, scope_.forward_locals, twins);
        append(made.forward, moved(g_, first_run, {}, twins, locals));

        scope_.scope = counted;
        scope_.state = state;
        scope_.body.forward = scope_.replay = moved(g_, scope_.replay, {}, copies, {});
    }

    graph& g_;
    algebra& symbols_;
    taped_scope scope_;
    surroundings around_;
    int line_;
};

} // namespace memlet::detail::autodiff
