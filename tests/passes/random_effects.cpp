// Calls of a callable at random places in any graph.

#include "dice.hpp"
#include "passes/random_program.hpp"

#include <memlet/analysis/usage.hpp>
#include <memlet/library/user.hpp>
#include <memlet/transform/edit.hpp>

namespace memlet::testing {
namespace {

/// Equal calls follow each other, so that a pass would be tempted to merge them.
class call_maker {
public:
    call_maker(graph& g, int seed) : g_(g), random_(seed) {
        // A constant stands for the address, which tempts them to hoist it too.
        callable_ =
            g.arrays.push({.where = storage::table, .type = dtype::int64, .extents = {}, .slot = g.constants.size()});
        g.constants.push(0);
        extension_ = g.extensions.push({.name = {}, .argument = callable_});
    }

    void add_calls() {
        int position = random_.below(g_.nodes.size() + 1);
        while (is_amid_pieces(position)) ++position;
        int depth = position < g_.nodes.size() ? g_.nodes[position].depth : 0;
        if (position > 0 && g_.nodes[position - 1].depth > depth && !random_.one_in(3))
            depth = g_.nodes[position - 1].depth;
        const int operand = random_.one_in(3) ? none : some_array(position, depth);
        list<node> calls;
        for (int left = random_.one_in(4) ? 2 : 1; left > 0; --left) calls.push(call_with(operand, depth));
        splice(g_, position, position, calls);
    }

private:
    /// No statement comes between the maps that fill one transient piece by piece, such as those of a scan.
    bool is_amid_pieces(int position) const {
        const list<usage> uses = usage_of_arrays(g_);
        for (int id = 0; id < uses.size(); ++id) {
            const list<int>& writers = uses[id].writers;
            if (g_.arrays[id].where == storage::transient && !writers.empty() && writers[0] < position &&
                position <= writers.back() && !spans_array(g_, g_.nodes[writers[0]].write, g_.nodes[writers[0]].counts))
                return true;
        }
        return false;
    }

    /// One that is defined throughout, or `none`.
    int some_array(int position, int depth) {
        if (position > 0 && random_.one_in(2)) {
            const node& last = g_.nodes[position - 1];
            if (last.is_plain_map() && last.depth == depth && spans_array(g_, last.write, last.counts) &&
                !g_.is_sized_late(g_.target_of(last)))
                return g_.target_of(last);
        }
        const int id = random_.below(g_.arrays.size());
        return g_.arrays[id].where == storage::argument && !g_.arrays[id].by_value ? id : none;
    }

    node call_with(int operand, int depth) {
        node call;
        call.become_library(library::user::tag + extension_), call.has_effects = true;
        call.depth = depth, call.line = ++line_, call.combiner = ops::code<ops::add>;
        tasklet_builder builder(g_);
        call.as_library().inputs.push(builder.read(g_.memlet_at(callable_, {})));
        if (operand != none) {
            coordinates position;
            for (const affine& extent : g_.arrays[operand].extents) {
                position.push(extent.is(1) ? affine{} : g_.symbols.variable(call.counts.size));
                call.counts.push(extent);
            }
            call.as_library().inputs.push(builder.symbolic({position.size}));
            call.as_library().inputs.push(builder.read(g_.memlet_at(operand, position)));
        }
        call.body = builder.finish(call.as_library().inputs);
        call.reduced = call.all_axes();
        call.write = add_transient(g_, dtype::boolean, {}, 0);
        return call;
    }

    graph& g_;
    dice random_;
    int callable_ = none, extension_ = none;
    int line_ = 1000;
};

} // namespace

void add_random_effects(graph& g, int seed) {
    call_maker maker(g, seed);
    for (int left = 1 + (seed % 3); left > 0; --left) maker.add_calls();
}

} // namespace memlet::testing
