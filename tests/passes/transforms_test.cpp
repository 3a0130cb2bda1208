// The laws of the analyses and transforms that the passes share, on random cases.

#include "dice.hpp"
#include "passes/random_program.hpp"

#include <memlet/analysis/dependence.hpp>
#include <memlet/analysis/scheduled_loops.hpp>
#include <memlet/transform/double_buffer.hpp>
#include <memlet/transform/in_place.hpp>
#include <memlet/transform/skew.hpp>
#include <memlet/transform/split.hpp>
#include <memlet/transform/tile.hpp>
#include <memlet/transform/unroll_for_twin.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

namespace memlet::testing {
namespace {

bool same_results(const outcome& a, const outcome& b) {
    const auto same_number = [](double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); };
    return a.violation == b.violation && a.refused == b.refused &&
           std::ranges::equal(a.arrays, b.arrays, [&](const numbers& x, const numbers& y) {
               return std::ranges::equal(x.elements, y.elements, same_number);
           });
}

/// Returns whether the transform has accepted the axis.
bool split_in_place(graph& g, int position, int axis, int size) {
    node map = g.nodes[position];
    list<node> nodes;
    if (g.arrays[g.target_of(map)].rank() > 0) nodes.push(start_of_life(g, g.target_of(map), map.depth, map.line));
    if (nodes.empty() && usage_of_arrays(g)[g.target_of(map)].writers[0] == position) return false;
    if (!split(g, map, axis, {size}, lowest(~counters_around(g, position)), nodes)) return false;
    nodes.push(map);
    splice(g, position, position + 1, nodes);
    return true;
}

TEST_CASE("a split that is accepted changes no result") {
    int accepted = 0;
    int in_order = 0;
    int refused = 0;
    for (int seed = 1; seed <= setting("MEMLET_SWEEP_GRAPHS", 2000) / 10; ++seed) {
        const random_program source = seed % 2 == 0 ? make_random_program(seed) : make_random_control(seed);
        graph g = lowered(source.code);
        if (g.diagnosed.kind != diagnostic_kind::none) continue;
        // So far, the passes make sums that accumulate, and tile nothing.
        while (pass_names()[static_cast<std::size_t>(g.history.size())] != "fold_gemm_scaling") apply_next_pass(g);
        const outcome wanted = interpret(g, source.inputs[0]);
        for (int position = 0; position < g.nodes.size() && !wanted.refused; ++position) {
            for (int axis = 0; axis < g.nodes[position].counts.size && g.nodes[position].writes(); ++axis) {
                graph cut = g;
                if (!split_in_place(cut, position, axis, 1 + ((seed + axis) % 3))) {
                    ++refused;
                    continue;
                }
                ++accepted;
                in_order += has(g.nodes[position].ordered, axis) ? 1 : 0;
                INFO("seed ", seed, ", node ", position, ", axis ", axis);
                REQUIRE(same_results(interpret(cut, source.inputs[0]), wanted));
            }
        }
    }
    CHECK((accepted > 300 && in_order > 10 && refused > 30));
}

struct verdicts {
    int accepted = 0, refused = 0;
};

/// Tries a transform on each node that `is_candidate` in graphs that have been simplified, whatever it would gain.
verdicts try_everywhere(const std::function<bool(const node&)>& is_candidate,
                        const std::function<bool(graph&, int position, int seed)>& transform) {
    verdicts all;
    for (int seed = 1; seed <= setting("MEMLET_SWEEP_GRAPHS", 2000) / 4; ++seed) {
        const random_program source = seed % 3 == 0    ? make_random_control(seed)
                                      : seed % 12 == 1 ? make_random_stencils(seed)
                                                       : make_random_grids(seed);
        graph g = lowered(source.code);
        if (g.diagnosed.kind != diagnostic_kind::none) continue;
        while (pass_names()[static_cast<std::size_t>(g.history.size())] != "fold_gemm_scaling") apply_next_pass(g);
        const outcome wanted = interpret(g, source.inputs[0]);
        for (int position = 0; position < g.nodes.size() && !wanted.refused; ++position) {
            if (!is_candidate(g.nodes[position])) continue;
            graph changed = g;
            const bool is_accepted = transform(changed, position, seed);
            ++(is_accepted ? all.accepted : all.refused);
            INFO("seed ", seed, ", node ", position, "\n", listing(g));
            REQUIRE((is_accepted || changed.nodes == g.nodes));
            REQUIRE(violation_in_form(changed) == "");
            REQUIRE(same_results(interpret(compacted(changed), source.inputs[0]), wanted));
        }
    }
    return all;
}

TEST_CASE("an interchange that is accepted changes no result") {
    const auto is_nest = [](const node& map) { return map.kind == node_kind::map && map.counts.size > 1; };
    const verdicts found = try_everywhere(is_nest, [](graph& g, int position, int seed) {
        axis_list order{{}, g.nodes[position].counts.size};
        std::iota(order.begin(), order.end(), 0);
        for (int turn = 0; turn <= (seed + position) % 5 * 2; ++turn) std::ranges::next_permutation(order);
        if (obstacle_to_order(g, g.nodes[position], order) != diagnostic_kind::none) return false;
        g.nodes[position].loop_order = order;
        return true;
    });
    CHECK(found.accepted > 300);
    CHECK(found.refused > 10);
}

TEST_CASE("tiles of columns change no result, whether or not they are transposed") {
    const auto is_map = [](const node& map) { return map.kind == node_kind::map && map.counts.size > 0; };
    int arrays_staged = 0;
    const verdicts found = try_everywhere(is_map, [&](graph& g, int position, int seed) {
        const list<usage> uses = usage_of_arrays(g);
        const int first = seed % 4 == 0 && g.nodes[position].depth > 0 ? parent_of(g, position) : position;
        columns all(g, uses, {first, end_of(g, first)}, position, (seed + position) % g.nodes[position].counts.size);
        if (!all.exist()) return false;
        all.take_in_neighbours(uses, [](const node& /*any*/) { return true; });
        list<staged_array> staged;
        for (int id = 0; id < uses.size(); ++id)
            for (int axis = 0; axis < g.arrays[id].rank() && g.arrays[id].where == storage::argument; ++axis)
                if (can_stage(g, all, id, axis) && all.alignments[id].axis == axis) staged.push({id, axis, true, true});
        list<node> nodes = lives_started_for(g, uses, all);
        const column_tiler tiled(g, uses, all, {1 + (seed % 3)}, 0, staged, seed % 5 < 3);
        for (const node& entry : tiled.nodes) nodes.push(entry);
        splice(g, all.range.begin, all.range.end, nodes);
        arrays_staged += staged.size();
        return true;
    });
    CHECK(found.accepted > 300);
    CHECK(found.refused > 30);
    CHECK(arrays_staged > 100);
}

/// Two loops around statements that update two grids from neighbours on any side, and now and then from afar.
random_program make_random_nest(int seed) {
    constexpr int halo = 3;
    dice random(seed);
    random_program made;
    program& code = made.code;
    const std::vector<std::int64_t> extents{random.between(5, 15), random.between(5, 24)};
    made.inputs.emplace_back();
    for (int grid = 1; grid <= 2; ++grid) {
        code.arrays.push({{.where = storage::argument,
                           .type = dtype::float64,
                           .extents = {{{none}, {none}}, 2},
                           .unit_axis = 1,
                           .number = grid}});
        numbers& cells = made.inputs[0].emplace_back(numbers{extents, {}});
        for (std::int64_t left = extents[0] * extents[1]; left > 0; --left) cells.elements.push_back(random.below(97));
    }
    const auto plus = [&](int value, int offset) { return code.apply<ops::add>(value, code.integer(offset)); };
    const auto open = [&](int axis) {
        return code.open_loop(code.integer(halo), plus(code.extent(code.read(0), axis), -halo), code.integer(1), 1);
    };
    const int row = open(0), column = open(1);
    const auto at = [&](int grid, int down, int across) {
        return code.element(code.read(grid), {{plus(row, down), plus(column, across)}, 2});
    };
    for (int grid = random.below(2); grid >= 0; --grid) {
        int value = code.apply<ops::add>(at(grid, 0, -1), at(grid, -1, random.between(-halo, halo)));
        for (int left = random.below(3); left > 0; --left) {
            const int other = random.one_in(8)
                                  ? code.element(code.read(grid), {{plus(row, -1), code.integer(4)}, 2})
                                  : at(random.below(2), random.between(-2, 2), random.between(-halo, halo));
            value = code.apply<ops::add>(code.apply<ops::multiply>(value, code.real(3)), other);
        }
        code.assign(at(grid, 0, 0), code.apply<ops::fmod>(value, code.real(97)), none, 2);
    }
    code.close_scope(), code.close_scope();
    return made;
}

TEST_CASE("a wavefront changes no result, whatever its tiles") {
    verdicts all;
    for (int seed = 1; seed <= setting("MEMLET_SWEEP_GRAPHS", 2000) / 5; ++seed) {
        const random_program source = make_random_nest(seed);
        graph g = lowered(source.code);
        const outcome wanted = interpret(g, source.inputs[0]);
        while (pass_names()[static_cast<std::size_t>(g.history.size())] != "parallelise_loops") apply_next_pass(g);
        for (int loop = 0; loop < g.nodes.size(); ++loop) {
            if (g.nodes[loop].kind != node_kind::loop || g.nodes[loop].depth > 0) continue;
            graph skewed = g;
            const list<usage> uses = usage_of_arrays(skewed);
            wavefront nest(skewed, uses, loop);
            ++(nest.exists() ? all.accepted : all.refused);
            if (!nest.exists()) continue;
            const std::int64_t depth = nest.has_locals ? 1 : 1 + (seed % 3);
            list<node> nodes = nest.in_tiles(uses, depth * (1 + (seed % 2)), {seed % 7}, depth);
            splice(skewed, loop, end_of(g, loop), nodes);
            INFO("seed ", seed, "\n", listing(skewed));
            REQUIRE(violation_in_form(skewed) == "");
            REQUIRE(same_results(interpret(compacted(skewed), source.inputs[0]), wanted));
        }
    }
    CHECK(all.accepted > 200);
    CHECK(all.refused > 10);
}

TEST_CASE("each way to remove a copy back changes no result, or declines") {
    const auto is_loop = [](const node& entry) { return entry.kind == node_kind::loop; };
    const auto in_place = [](graph& g, int position, int) { return work_in_place(g, usage_of_arrays(g), position); };
    for (const verdicts& found :
         {try_everywhere(is_copy, in_place),
          try_everywhere(is_copy, [](graph& g, int position, int) { return double_buffer(g, position); }),
          try_everywhere(is_loop, [](graph& g, int position, int) { return unroll_for_twin(g, position, 100); })}) {
        CHECK(found.accepted > 10);
        CHECK(found.refused > 10);
    }
}

TEST_CASE("a dependence has the distance between the iterations that touch one element") {
    constexpr int iterations = 20;
    for (int growth = -3; growth <= 3; ++growth) {
        for (int lead = -7; lead <= 7 && growth != 0; ++lead) {
            graph g;
            g.arrays.push({.where = storage::argument, .extents = {{{1000}}, 1}});
            g.nodes.push({});
            const affine moving = g.symbols.add({500}, g.symbols.counter(0, {iterations}), growth);
            const touch first{0, g.memlet_at(0, {{g.symbols.add(moving, {lead})}, 1}), 0, true};
            const touch second{0, g.memlet_at(0, {{moving}, 1}), 0, false};
            const dependence found = dependence_of(g, first, second, 0, 0);
            REQUIRE(found.has_distance);
            for (int early = 0; early < iterations; ++early)
                for (int late = 0; late < iterations; ++late)
                    REQUIRE(((growth * early) + lead == growth * late) ==
                            (found.exists && found.distance == late - early));
        }
    }
}

} // namespace
} // namespace memlet::testing
