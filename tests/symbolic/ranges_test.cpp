#include "symbolic/random_forms.hpp"

#include <memlet/symbolic/ranges.hpp>

#include <doctest/doctest.h>

#include <limits>

namespace memlet::testing {
namespace {

struct interval {
    std::int64_t least = std::numeric_limits<std::int64_t>::max();
    std::int64_t most = std::numeric_limits<std::int64_t>::min();
};

/// Visits every point of the nest.
void widen(interval& seen, const affine_maker& maker, affine expr, const loop_counts& counts, valuation at, int axis) {
    if (axis == counts.size) {
        seen = {std::min(seen.least, maker.value(expr, at)), std::max(seen.most, maker.value(expr, at))};
        return;
    }
    for (at.axes.at(axis) = 0; at.axes.at(axis) < maker.value(counts[axis], at); ++at.axes.at(axis))
        widen(seen, maker, expr, counts, at, axis + 1);
}

interval values_of(const affine_maker& maker, affine expr, const loop_counts& counts, const valuation& at) {
    interval seen;
    widen(seen, maker, expr, counts, at, 0);
    return seen;
}

loop_counts some_counts(affine_maker& maker) {
    loop_counts counts;
    for (int left = maker.random.between(1, 3); left > 0; --left) {
        const affine count = maker.make(counts.size, maker.random.below(2)).expr;
        counts.push(maker.random.one_in(2) ? maker.symbols.max({}, count) : count);
    }
    return counts;
}

TEST_CASE("no value in a nest lies beyond the extremes") {
    int bounded = 0;
    for (int seed = 0; seed < affine_count(); ++seed) {
        CAPTURE(seed);
        affine_maker maker(seed);
        const loop_counts counts = some_counts(maker);
        const affine expr = maker.make(counts.size, 3).expr;
        const bound low = extreme(maker.symbols, expr, counts, false);
        const bound high = extreme(maker.symbols, expr, counts, true);
        bounded += low.known && high.known && maker.symbols.variables(expr) != 0 ? 1 : 0;
        for (int trial = 0; trial < 6; ++trial) {
            const valuation at = maker.some_valuation();
            const interval seen = values_of(maker, expr, counts, at);
            if (low.known) REQUIRE(maker.value(low.value, at) <= seen.least);
            if (high.known) REQUIRE(maker.value(high.value, at) >= seen.most);
        }
    }
    CHECK(bounded > affine_count() / 4);
}

TEST_CASE("the extremes of an affine form over a box are attained") {
    for (int seed = 0; seed < affine_count() / 10; ++seed) {
        CAPTURE(seed);
        affine_maker maker(seed);
        algebra& symbols = maker.symbols;
        loop_counts counts;
        affine expr = maker.make(0, 1).expr;
        for (int axis = 0; axis < 3; ++axis) {
            counts.push(symbols.add(symbols.extent(axis, 0), {1}));
            expr = symbols.add(expr, symbols.variable(axis), maker.random.between(-3, 3));
        }
        const valuation at = maker.some_valuation();
        const interval seen = values_of(maker, expr, counts, at);
        REQUIRE(maker.value(extreme(symbols, expr, counts, false).value, at) == seen.least);
        REQUIRE(maker.value(extreme(symbols, expr, counts, true).value, at) == seen.most);
    }
}

TEST_CASE("what is proved not to be negative never is") {
    int proved = 0;
    for (int seed = 0; seed < affine_count(); ++seed) {
        CAPTURE(seed);
        affine_maker maker(seed);
        const loop_counts counts = some_counts(maker);
        const affine expr = maker.make(counts.size, 3).expr;
        if (!proves_nonnegative(maker.symbols, expr, counts)) continue;
        proved += expr.is_constant() ? 0 : 1;
        for (int trial = 0; trial < 12; ++trial)
            REQUIRE(values_of(maker, expr, counts, maker.some_valuation()).least >= 0);
    }
    CHECK(proved > affine_count() / 10);
}

TEST_CASE("the prover sees that a stencil and a triangle stay inside their array") {
    algebra symbols;
    const affine size = symbols.extent(0, 0);
    const affine i = symbols.variable(0);
    const auto is_below_size = [&](affine subscript, const loop_counts& counts) {
        return proves_nonnegative(symbols, symbols.subtract(size, symbols.add(subscript, {1})), counts);
    };
    const loop_counts interior{{symbols.max({}, symbols.add(size, {-2}))}, 1};
    CHECK(is_below_size(symbols.add(i, {2}), interior));
    CHECK(!is_below_size(symbols.add(i, {3}), interior));
    CHECK(is_below_size(symbols.add(i, symbols.variable(1)), {{size, symbols.subtract(size, i)}, 2}));
}

TEST_CASE("an iteration count is the number of steps that a loop takes") {
    algebra symbols;
    for (const std::int64_t step : {-3, -2, -1, 1, 2, 3}) {
        for (std::int64_t begin = -4; begin <= 4; ++begin) {
            const affine count = iteration_count(symbols, {begin}, symbols.extent(0, 0), symbols.scalar(3));
            for (std::int64_t end = 0; end <= 7; ++end) {
                std::int64_t taken = 0;
                for (std::int64_t n = begin; step > 0 ? n < end : n > end; n += step) ++taken;
                REQUIRE(std::max<std::int64_t>(0, value_of(symbols, count, {{}, {end}, step})) == taken);
            }
        }
    }
}

} // namespace
} // namespace memlet::testing
