// Random programs give the same results after every pass as before the first, and those with control flow the same as
// plain C++. A fifth run under a random schedule, and two in seven go through the passes for a device.
// Some run again with calls of a callable among their nodes, which must see the same things in the same order.
// MEMLET_SWEEP_GRAPHS sets how many are tried, and MEMLET_SWEEP_SEED the seed of the first.

#include "dice.hpp"
#include "passes/collisions.hpp"
#include "passes/copies.hpp"
#include "passes/random_program.hpp"

#include <memlet/library/attention/node.hpp>
#include <memlet/library/conv/node.hpp>
#include <memlet/library/einsum/network.hpp>
#include <memlet/library/gemm/node.hpp>
#include <memlet/transform/edit.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace memlet::testing {
namespace {

bool same_numbers(const numbers& a, const numbers& b) {
    return a.extents == b.extents && std::ranges::equal(a.elements, b.elements, [](double x, double y) {
               return x == y || (std::isnan(x) && std::isnan(y));
           });
}

std::string difference(const outcome& found, const outcome& expected) {
    if (!found.violation.empty()) return found.violation;
    if (found.refused != expected.refused || found.arrays.size() != expected.arrays.size()) return "it ends otherwise";
    for (int n = 0; n < std::ssize(found.arrays); ++n)
        if (!same_numbers(found.arrays[n], expected.arrays[n])) return "array " + std::to_string(n + 1) + " differs";
    if (found.refused) return "";
    if (found.observations.size() != expected.observations.size()) return "it makes other calls";
    for (int n = 0; n < std::ssize(found.observations); ++n)
        if (!std::ranges::equal(found.observations[n], expected.observations[n], same_numbers))
            return "call " + std::to_string(n + 1) + " sees something else";
    return "";
}

/// The graph as it would run if the caller passed one array as both arguments.
graph with_alias(graph g, int written, int read) {
    for (node& reader : g.nodes) {
        for (instruction& entry : reader.body) {
            if (entry.kind != instruction_kind::read || g.array_of(entry.code) != read) continue;
            entry.code = g.memlet_at(written, coordinates(g.memlets[entry.code].subscripts));
        }
    }
    return g;
}

bool needs_a_copy(const graph& g, int written, int read) {
    return std::ranges::any_of(g.hazards, [&](const alias_hazard& hazard) {
        return hazard.written == written && hazard.read == read && !hazard.safe_in_place;
    });
}

bool is_read(const graph& g, int array) {
    return std::ranges::any_of(g.memlets.values(), [&](const memlet_entry& entry) { return entry.array == array; });
}

bool is_for_device(int seed) { return seed % 7 >= 5; }

graph without_barriers(graph g) {
    for (node& entry : g.nodes)
        if (entry.kind == node_kind::barrier) entry.kind = node_kind::removed;
    sweep_removed_nodes(g);
    return g;
}

class sweep {
public:
    std::map<std::string_view, int> graphs_with;
    std::map<std::string_view, int> device_graphs_with;
    int failures = 0;

    void try_seed(int seed, random_program (*make)(int)) {
        try_seed(seed, make, false);
        if (seed % period_of_effects < 8 && !is_for_device(seed)) try_seed(seed, make, true);
    }

private:
    /// Eight seeds in a row meet every maker.
    static constexpr int period_of_effects = 41;

    void try_seed(int seed, random_program (*make)(int), bool has_effects) {
        seed_ = seed;
        source_ = make(seed);
        const bool on_device = is_for_device(seed);
        if (on_device) source_.code.asked.target = device_target();
        graph g = lowered(source_.code);
        if (g.diagnosed.kind != diagnostic_kind::none) {
            if (!source_.expected.empty() && g.diagnosed.kind != diagnostic_kind::local_of_chosen)
                accept("lower", "mistake " + std::to_string(static_cast<int>(g.diagnosed.kind)), g);
            return;
        }
        expected_ = source_.expected;
        while (expected_.size() < source_.inputs.size())
            expected_.push_back(interpret(g, source_.inputs[expected_.size()]));
        if (seed % 5 == 0) {
            add_random_schedule(source_.code, seed);
            if (graph scheduled = lowered(source_.code); scheduled.diagnosed.kind == diagnostic_kind::none)
                g = scheduled;
        }
        if (has_effects) add_random_effects(g, seed);
        for (std::size_t n = 0; n < expected_.size() && has_effects; ++n)
            expected_[n].observations = interpret(g, source_.inputs[n]).observations;
        previous_ = {};
        if (!still_holds("lower", g)) return;
        graphs_with["a run"] += expected_[0].refused || has_effects ? 0 : 1;
        graphs_with["a call"] += expected_[0].observations.empty() ? 0 : 1;
        const std::vector<std::string_view> names = pass_names();
        for (int n = 0; n < std::ssize(names); ++n) {
            if (n == g.history.size()) {
                const int changes = apply_next_pass(g);
                (on_device ? device_graphs_with : graphs_with)[names[n]] += changes > 0 ? 1 : 0;
                if (!is_as_before(g) && !still_holds(names[n], g)) return;
            }
            // Large kernels are frozen between any two passes.
            if (n != seed % std::ssize(names)) continue;
            g = frozen_and_thawed(g);
            if (!still_holds("freeze", g)) return;
        }
        g = compacted(g);
        if (!still_holds("compact", g)) return;
        try_aliases(g);
        if (on_device) try_device(g);
    }

    bool accept(std::string_view stage, const std::string& problem, const graph& g) {
        if (problem.empty()) return true;
        ++failures;
        FAIL_CHECK("seed ", seed_, ", after ", stage, ": ", problem, "\nbefore:\n", listing(previous_), "after:\n",
                   listing(g));
        return false;
    }

    /// The last pass settles whether the interpreter looks for races.
    bool is_as_before(const graph& g) const {
        return g.nodes == previous_.nodes && g.arrays == previous_.arrays && !is_finished(g);
    }

    bool still_holds(std::string_view stage, const graph& g) {
        if (!accept(stage, violation_in_form(g), g) || !accept(stage, collision_in(g, source_.inputs), g)) return false;
        for (std::size_t n = 0; n < expected_.size(); ++n)
            if (!accept(stage, difference(interpret(g, source_.inputs[n]), expected_[n]), g)) return false;
        previous_ = g;
        return true;
    }

    /// Where no copy is asked for, a read-only argument may be the very array that is written.
    void try_aliases(const graph& g) {
        const std::vector<numbers>& given = source_.inputs[0];
        for (int written = 0; written < std::ssize(given); ++written) {
            for (int read = 0; read < std::ssize(given) && g.arrays[written].written; ++read) {
                const array& input = g.arrays[read];
                if (input.written || input.by_value || input.is_loaded || input.type != g.arrays[written].type ||
                    !is_read(g, read) || given[read].extents != given[written].extents ||
                    needs_a_copy(g, written, read))
                    continue;
                std::vector<numbers> arguments = given;
                arguments[written] = arguments[read];
                const graph aliased = with_alias(g, written, read);
                ++graphs_with["an alias"];
                if (!accept("aliasing", difference(interpret(aliased, arguments), interpret(g, arguments)), aliased))
                    return;
            }
        }
    }

    void try_device(const graph& g) {
        for (const node& entry : g.nodes)
            if (entry.kind == node_kind::library && !library::gemm::is(entry) && !library::network::is(entry) &&
                !library::attention::is(entry) &&
                !(library::conv::is(entry) && is_literal(entry.body, entry.input(library::conv::bias), 0)))
                accept("all passes", "a node remains that no device runs", g);
        for (std::size_t n = 0; n < expected_.size(); ++n)
            accept("copying touched ranges", difference(interpret_on_copies(g, source_.inputs[n]), expected_[n]), g);
        if (g.history.back() > 0 && !interpret(without_barriers(g), source_.inputs[0]).violation.empty())
            ++device_graphs_with["a race without barriers"];
    }

    int seed_ = 0;
    random_program source_;
    std::vector<outcome> expected_;
    graph previous_;
};

TEST_CASE("a map that is pulled out of its group still finds its subscripts") {
    sweep all;
    all.try_seed(204639, make_random_control);
    all.try_seed(204639, make_random_locals);
    CHECK(all.failures == 0);
    CHECK(all.graphs_with["pull_producers"] > 0);
}

TEST_CASE("a jam leaves a valid graph where a subscript runs past the end of a transient") {
    sweep all;
    all.try_seed(3980, make_random_program);
    CHECK(all.failures == 0);
    CHECK(all.graphs_with["unroll_and_jam"] > 0);
}

TEST_CASE("a value that a schedule stores is not checked where its reader has no points") {
    sweep all;
    all.try_seed(3195, make_random_points);
    CHECK(all.failures == 0);
    CHECK(all.graphs_with["a run"] > 0);
}

TEST_CASE("every pass keeps the results of random programs") {
    const int first = setting("MEMLET_SWEEP_SEED", 1);
    const int count = setting("MEMLET_SWEEP_GRAPHS", 2000);
    sweep all;
    for (int seed = first; seed < first + count && all.failures < 5; ++seed) {
        all.try_seed(seed, make_random_program);
        all.try_seed(seed, make_random_control);
        if (seed % 3 == 0) all.try_seed(seed, make_random_locals);
        if (seed % 2 == 0) all.try_seed(seed, make_random_grids);
        if (seed % 2 == 1) all.try_seed(seed, make_random_points);
        if (seed % 4 == 1) all.try_seed(seed, make_random_contractions);
        if (seed % 4 == 3) all.try_seed(seed, make_random_convolutions);
        if (seed % 2 == 1 && !is_for_device(seed)) all.try_seed(seed, make_random_nodes);
        if (seed % 12 == 0 && is_for_device(seed)) all.try_seed(seed, make_random_attention);
        if (seed % 8 == 0) all.try_seed(seed, make_random_stencils);
        if (seed % 16 == 1) all.try_seed(seed, make_random_pairs);
        if (seed % 16 == 2) all.try_seed(seed, make_random_scaled_weights);
        if (seed % 16 == 3) all.try_seed(seed, make_random_windows);
        if (seed % 16 == 4) all.try_seed(seed, make_random_recurrences);
    }
    REQUIRE(all.failures == 0);
    if (count < 1000) return;

    // The sweep says little unless most programs run, and each pass has work to do.
    const int for_device = count * 2 / 7;
    CHECK(all.graphs_with["a run"] > 2 * count * 3 / 4);
    CHECK(all.graphs_with["a call"] > count / 4);
    CHECK(all.graphs_with["an alias"] > count / 10);
    for (const std::string_view pass : pass_names()) {
        INFO(pass);
        if (serves(pass, false))
            CHECK(all.graphs_with[pass] > (count - for_device) / 100);
        else
            CHECK(all.device_graphs_with[pass] > for_device / 100);
    }
    CHECK(all.device_graphs_with["a race without barriers"] > all.device_graphs_with["place_barriers"] / 2);
}

} // namespace
} // namespace memlet::testing
