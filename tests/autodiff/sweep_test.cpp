// Derivatives of random programs. Forward mode agrees with finite differences wherever those show no kink, reverse mode
// is its transpose, and the passes keep both. Some are differentiated twice, and half take checkpoints wherever they
// can. MEMLET_SWEEP_GRAPHS sets how many are tried, and MEMLET_SWEEP_SEED the seed of the first.

#include "autodiff/derived_graph.hpp"
#include "dice.hpp"
#include "passes/random_program.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <map>
#include <string>
#include <vector>

namespace memlet::testing {
namespace {

/// A sum of products, and that of their magnitudes.
struct inner_product {
    double value = 0, size = 0;

    void add(const numbers& a, const numbers& b) {
        REQUIRE(a.extents == b.extents);
        for (std::size_t n = 0; n < a.elements.size(); ++n)
            value += a.elements[n] * b.elements[n], size += std::abs(a.elements[n] * b.elements[n]);
    }
    bool is_near(const inner_product& other, double tolerance) const {
        return std::abs(value - other.value) <= tolerance * (1 + size + other.size);
    }
};

/// Of the last `count` arrays, with the directions that seed the other mode.
inner_product along_seeds(const outcome& found, std::size_t count, bool is_forward) {
    inner_product sum;
    for (std::size_t n = 0; n < count; ++n) {
        const numbers& derivative = found.arrays[found.arrays.size() - count + n];
        sum.add(derivative, direction(!is_forward, static_cast<int>(n), derivative.extents));
    }
    return sum;
}

bool is_finite(const outcome& found) {
    return std::ranges::all_of(found.arrays, [](const numbers& one) {
        return std::ranges::all_of(one.elements, [](double x) { return std::abs(x) < 1e12; });
    });
}

class sweep {
public:
    std::map<std::string, int> passed;
    int failures = 0;

    void try_seed(int seed, random_program (*make)(int), const char* maker) {
        name_ = std::string(maker) + " " + std::to_string(seed);
        random_program source = make(seed);
        if (seed % 7 == 6) source.code.asked.target = device_target();
        original_ = lowered(source.code);
        if (original_.diagnosed.kind != diagnostic_kind::none) return;
        marked_ = original_ = in_double(original_);
        if (inputs_of(original_).empty() || outputs_of(original_).empty()) return;
        const std::int64_t budget = seed % 2 == 0 ? 1 : 1 << 27;
        if (!try_graph(source.inputs, budget, "first order") || seed % 3 != 0) return;
        marked_ = derived_graph(original_, {seed % 4 == 3, true});
        original_ = without_marks(marked_);
        source.inputs.resize(1);
        try_graph(source.inputs, budget, "second order");
    }

private:
    bool accept(const std::string& problem, const graph& g) {
        if (problem.empty()) return true;
        ++failures;
        FAIL_CHECK(name_, ": ", problem, "\nfor:\n", listing(original_), "derived:\n", listing(g));
        return false;
    }

    bool try_graph(const std::vector<std::vector<numbers>>& inputs, std::int64_t budget, const std::string& order) {
        name_ += ", " + order;
        const graph forward = derived_graph(marked_, {true});
        const graph reverse = derived_graph(marked_, {false, false, budget});
        for (const graph* g : {&forward, &reverse})
            if (!accept(g->diagnosed.kind == diagnostic_kind::none ? violation_in_form(*g) : "it is refused", *g))
                return false;
        const graph best[] = {after_passes(forward), after_passes(reverse)};
        for (std::vector<numbers> arguments : inputs) {
            if (++tried_ % 3 != 0) move_off_ties(arguments);
            const outcome plain = interpret(original_, arguments);
            if (plain.refused || !plain.violation.empty() || !is_finite(plain)) continue;
            const outcome tangents = interpret(forward, arguments);
            const outcome cotangents = interpret(reverse, arguments);
            if (!accept(tangents.refused ? "it throws" : tangents.violation, forward) ||
                !accept(cotangents.refused ? "it throws" : cotangents.violation, reverse))
                return false;
            if (!is_finite(tangents) || !is_finite(cotangents)) continue;
            const inner_product slope = along_seeds(tangents, outputs_of(original_).size(), true);
            if (!accept(slope.is_near(along_seeds(cotangents, inputs_of(original_).size(), false), 1e-10)
                            ? ""
                            : "the modes differ",
                        reverse) ||
                !accept(difference_from_steps(arguments, slope, order), forward) ||
                !is_kept_by_passes(forward, best[0], arguments, tangents) ||
                !is_kept_by_passes(reverse, best[1], arguments, cotangents))
                return false;
            ++passed[order];
        }
        return true;
    }

    static graph after_passes(graph g) {
        while (!is_finished(g)) apply_next_pass(g);
        return compacted(g);
    }

    /// Names the first pass that fails.
    bool is_kept_by_passes(graph g, const graph& best, const std::vector<numbers>& arguments, const outcome& expected) {
        const auto problem_in = [&](const graph& stage) {
            const std::string violation = violation_in_form(stage);
            return violation.empty() ? difference(interpret(stage, arguments), expected) : violation;
        };
        if (problem_in(best).empty()) return true;
        while (!is_finished(g)) {
            const graph before = g;
            apply_next_pass(g);
            if (const std::string problem = problem_in(g); !problem.empty())
                return accept(std::string(pass_names()[before.history.size()]) + ": " + problem + "\nbefore:\n" +
                                  listing(before),
                              g);
        }
        return accept(problem_in(best), best);
    }

    void move_off_ties(std::vector<numbers>& arguments) const {
        int count = 0;
        for (const int id : inputs_of(original_))
            for (double& element : arguments[static_cast<std::size_t>(id)].elements) element += std::sin(++count) / 8;
    }

    static std::string difference(const outcome& found, const outcome& expected) {
        if (found.refused || !found.violation.empty()) return "it throws, or " + found.violation;
        for (std::size_t n = 0; n < found.arrays.size(); ++n) {
            double largest = 1;
            for (const double element : expected.arrays[n].elements) largest = std::max(largest, std::abs(element));
            if (!std::ranges::equal(found.arrays[n].elements, expected.arrays[n].elements,
                                    [&](double a, double b) { return std::abs(a - b) <= 1e-9 * largest; }))
                return "the passes change array " + std::to_string(n);
        }
        return "";
    }

    /// The outputs along their direction, after a step of the inputs along theirs.
    inner_product after_step(std::vector<numbers> arguments, double step) const {
        for (int place = 0; const int id : inputs_of(original_)) {
            numbers& input = arguments[static_cast<std::size_t>(id)];
            const numbers along = direction(true, place++, input.extents);
            for (std::size_t n = 0; n < along.elements.size(); ++n) input.elements[n] += step * along.elements[n];
        }
        const outcome found = interpret(original_, arguments);
        inner_product sum{found.refused ? NAN : 0.0};
        int place = 0;
        const std::vector<int> outputs = outputs_of(original_);
        for (int id = 0, n = 0; id < original_.arrays.size() && !found.refused; ++id) {
            if (original_.arrays[id].where != storage::argument && original_.arrays[id].where != storage::result)
                continue;
            const numbers& left = found.arrays[static_cast<std::size_t>(n++)];
            if (std::ranges::count(outputs, id) != 0) sum.add(left, direction(false, place++, left.extents));
        }
        return sum;
    }

    std::string difference_from_steps(const std::vector<numbers>& arguments, const inner_product& slope,
                                      const std::string& order) {
        constexpr double step = 0x1p-22;
        const inner_product here = after_step(arguments, 0);
        const double ahead = (after_step(arguments, step).value - here.value) / step;
        const double behind = (here.value - after_step(arguments, -step).value) / step;
        const double noise = 1e-4 * (1 + slope.size) + 1e-8 * here.size;
        if (!(std::abs(ahead - behind) <= noise) || slope.size * step > 0.01 || has_ties(arguments)) return "";
        ++passed[order + " by steps"];
        return std::abs(((ahead + behind) / 2) - slope.value) <= noise
                   ? ""
                   : "it gives " + std::to_string(slope.value) + ", and finite differences " + std::to_string(ahead);
    }

    /// Whole numbers may put two kinks in one place, where their slopes cancel.
    bool has_ties(const std::vector<numbers>& arguments) const {
        for (const int id : inputs_of(original_))
            for (const double element : arguments[static_cast<std::size_t>(id)].elements)
                if (element == std::round(element)) return true;
        return false;
    }

    std::string name_;
    graph original_, marked_; // the same, as it runs and as it is differentiated
    int tried_ = 0;
};

void check_seed(int seed, random_program (*make)(int), const char* order) {
    sweep all;
    all.try_seed(seed, make, "seed");
    CHECK(all.failures == 0);
    CHECK(all.passed[order] > 0);
}

TEST_CASE("strips of a batch copy no array that is only partly written") {
    check_seed(1176, make_random_points, "first order");
}

TEST_CASE("nor do the checkpoints of a ragged product") { check_seed(13237, make_random_program, "first order"); }

TEST_CASE("a gathered term reads no table that an empty batch has left unwritten") {
    check_seed(738, make_random_convolutions, "second order");
}

TEST_CASE("the last map of a chain of pairs does not pass one that it needs") {
    check_seed(2490, make_random_contractions, "second order");
}

TEST_CASE("random programs have the right derivatives") {
    const int first = setting("MEMLET_SWEEP_SEED", 1);
    const int count = setting("MEMLET_SWEEP_GRAPHS", 300);
    sweep all;
    for (int seed = first; seed < first + count && all.failures < setting("MEMLET_SWEEP_FAILURES", 3); ++seed) {
        all.try_seed(seed, make_random_program, "program");
        all.try_seed(seed, make_random_control, "control");
        if (seed % 3 == 0) all.try_seed(seed / 3, make_random_locals, "locals");
        if (seed % 2 == 0) all.try_seed(seed / 2, make_random_grids, "grids");
        if (seed % 2 == 1) all.try_seed(seed / 2, make_random_points, "points");
        if (seed % 4 == 1) all.try_seed(seed / 4, make_random_contractions, "contractions");
        if (seed % 4 == 3) all.try_seed(seed / 4, make_random_convolutions, "convolutions");
        if (seed % 8 == 0) all.try_seed(seed / 8, make_random_stencils, "stencils");
        if (seed % 16 == 1) all.try_seed(seed / 16, make_random_pairs, "pairs");
    }
    for (const auto& [what, runs] : all.passed) MESSAGE(what, ": ", runs);
    REQUIRE(all.failures == 0);
    if (count < 300) return;
    CHECK(all.passed["first order"] > 3 * count);
    CHECK(all.passed["first order by steps"] > count);
    CHECK(all.passed["second order by steps"] > count / 10);
}

} // namespace
} // namespace memlet::testing
