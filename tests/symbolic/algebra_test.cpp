#include "symbolic/random_forms.hpp"

#include <memlet/symbolic/equalities.hpp>

#include <doctest/doctest.h>

#include <limits>

namespace memlet::testing {
namespace {

TEST_CASE("a simplified form has the value of the expression it came from") {
    for (int seed = 0; seed < affine_count(); ++seed) {
        CAPTURE(seed);
        affine_maker maker(seed);
        const random_affine made = maker.make(3, 4);
        for (int trial = 0; trial < 8; ++trial) {
            const valuation at = maker.some_valuation();
            REQUIRE(maker.value(made.expr, at) == made.value(at));
        }
    }
}

TEST_CASE("equal sums are the same form") {
    for (int seed = 0; seed < affine_count(); ++seed) {
        CAPTURE(seed);
        affine_maker maker(seed);
        algebra& symbols = maker.symbols;
        const affine a = maker.make(3, 2).expr;
        const affine b = maker.make(3, 2).expr;
        REQUIRE(symbols.add(a, b) == symbols.add(b, a));
        REQUIRE(symbols.subtract(symbols.add(a, b), a) == b);
        REQUIRE(symbols.scale(symbols.add(a, b), 3) == symbols.add(symbols.scale(a, 3), b, 3));
        REQUIRE(symbols.multiply(a, b) == symbols.multiply(b, a));
    }
}

TEST_CASE("substitution replaces all its variables at once") {
    for (int seed = 0; seed < affine_count(); ++seed) {
        CAPTURE(seed);
        affine_maker maker(seed);
        const random_affine made = maker.make(3, 3);
        const valuation at = maker.some_valuation();
        valuation moved = at;
        substitution changes;
        for (const int axis : {0, 2}) {
            // An axis is never negative, and affine expressions rely on that.
            const affine replacement = maker.symbols.max({}, maker.make(3, 1).expr);
            changes.bind(axis, replacement);
            moved.axes.at(axis) = maker.value(replacement, at);
        }
        REQUIRE(maker.value(maker.symbols.substitute(made.expr, changes), at) == made.value(moved));
    }
}

TEST_CASE("overflow is remembered") {
    algebra symbols;
    const affine huge = symbols.scale(symbols.variable(0), std::numeric_limits<std::int64_t>::max());
    CHECK(!symbols.checked.overflowed);
    symbols.add(huge, symbols.variable(0));
    CHECK(symbols.checked.overflowed);
}

TEST_CASE("a canonical form keeps its value wherever the assumptions hold") {
    int changed = 0;
    for (int seed = 0; seed < affine_count(); ++seed) {
        CAPTURE(seed);
        affine_maker maker(seed);
        const valuation at = maker.some_valuation();
        equalities known;
        for (int assumption = 0; assumption < 3; ++assumption) {
            const random_affine a = maker.make(0, maker.random.below(3));
            const random_affine b = maker.make(0, maker.random.below(3));
            known.assume(maker.symbols, a.expr, maker.symbols.add(b.expr, {a.value(at) - b.value(at)}));
        }
        const random_affine made = maker.make(3, 3);
        const affine canonical = known.canonical(maker.symbols, made.expr);
        REQUIRE(maker.value(canonical, at) == made.value(at));
        changed += canonical == made.expr ? 0 : 1;
    }
    CHECK(changed > affine_count() / 4);
}

TEST_CASE("extents that are assumed equal become one symbol") {
    algebra symbols;
    const affine a = symbols.extent(0, 0);
    const affine b = symbols.extent(1, 0);
    const affine c = symbols.extent(2, 0);
    equalities known;
    known.assume(symbols, c, b);
    known.assume(symbols, a, symbols.add(c, {2}));
    CHECK(known.canonical(symbols, b) == symbols.add(a, {-2}));
    CHECK(known.canonical(symbols, symbols.differs(b, c)).is(0));
    known.assume(symbols, b, {5});
    CHECK(known.canonical(symbols, a).is(7));
}

} // namespace
} // namespace memlet::testing
