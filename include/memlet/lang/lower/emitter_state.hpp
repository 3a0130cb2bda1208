#pragma once

// What the parts of the emitter share: the maps under construction, and where stored expressions have been put.

#include <memlet/lang/lower/inference.hpp>
#include <memlet/lang/lower/map_builder.hpp>
#include <memlet/lang/lower/masks.hpp>
#include <memlet/lang/lower/sharing.hpp>

#include <concepts>

namespace memlet::detail {

/// A stored expression, computed over one set of loops.
struct instance {
    loop_nest nest;
    int memlet = none;
    int made_in = none; // the scope that it lives in
};

struct expression_state {
    list<instance> instances;
    int snapshot = none; // of an array that has been assigned to since, or a row of one: the memlet that wrote its copy
    int scope = 0;       // the last tasklet that it was computed in...
    int instruction = none; // ...and where it stands there
};

struct open_map : map_builder {
    int number;
    int accumulator = none;           // a memlet
    int parameters[2] = {none, none}; // instructions
};

class emitter_state {
public:
    lowering_context& context;
    const program& code;
    graph& g;
    inference& known;
    list<sharing> sharings;
    list<mask_finder::common_guards> masks;
    list<expression_state> states;
    coordinates nowhere; // the position in a value of rank 0
    int current = 0;     // the statement at hand

    constexpr emitter_state(lowering_context& shared, inference& facts)
        : context(shared), code(shared.code), g(shared.result), known(facts),
          sharings(sharing_finder(shared, facts).all), masks(mask_finder(code, facts, sharings).all),
          states(code.expressions.size()) {}

    constexpr open_map begin_map(const loop_nest& nest = {}) { return {{context, nest}, ++scopes_}; }

    /// The memlet that wrote an expression over these very loops, in a scope that is still open; else `none`.
    constexpr int find_instance(int id, const loop_nest& nest) const {
        for (const instance& earlier : states[id].instances) {
            bool same = code.holds(earlier.made_in, current) && earlier.nest.counts == nest.counts;
            for (const int variable : nest.indices.keys)
                same = same && earlier.nest.indices[variable] == nest.indices[variable];
            if (same) return earlier.memlet;
        }
        return none;
    }

    constexpr void add_instance(int id, const loop_nest& nest, int memlet) {
        if (!code.named.empty() && g.arrays[g.array_of(memlet)].wanted == wish::none)
            g.arrays[g.array_of(memlet)].wanted = wish_for(code, id);
        for (int n = 0; n < code.named.size(); ++n)
            if (code.named[n].expression == id) g.arrays[g.array_of(memlet)].name = n;
        states[id].instances.push({nest, memlet, context.scopes.empty() ? none : context.scopes.back().start});
    }

private:
    int scopes_ = 0;
};

/// One that can also give the `value` of any expression.
template <class Emitter>
concept emitter = std::derived_from<Emitter, emitter_state>;

} // namespace memlet::detail
