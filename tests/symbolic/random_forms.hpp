#pragma once

// Random affine expressions, each with a function that computes its value without the algebra.

#include "dice.hpp"

#include <memlet/symbolic/affine.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

namespace memlet::testing {

using namespace detail;

/// Values for everything that an affine expression can mention.
struct valuation {
    std::array<std::int64_t, 3> axes{}, extents{};
    std::int64_t scalar = 0;
};

inline std::int64_t value_of(const algebra& symbols, affine expr, const valuation& at) {
    std::int64_t sum = expr.constant;
    for (int link = expr.terms; link != 0; link = symbols.terms[link].rest) {
        const term& entry = symbols.terms[link];
        if (entry.symbol < variable_count) {
            sum += entry.coefficient * at.axes.at(entry.symbol);
            continue;
        }
        const atom& inner = symbols.atom_of(entry.symbol);
        sum += entry.coefficient *
               (inner.kind == atom_kind::extent ? at.extents.at(inner.a.constant)
                : inner.kind == atom_kind::scalar
                    ? at.scalar
                    : value_of_atom(inner.kind, value_of(symbols, inner.a, at), value_of(symbols, inner.b, at)));
    }
    return sum;
}

/// What the language says each operation gives.
inline std::int64_t by_definition(atom_kind kind, std::int64_t a, std::int64_t b) {
    const auto floored = b == 0 ? 0 : std::llround(std::floor(static_cast<double>(a) / static_cast<double>(b)));
    switch (kind) {
    case atom_kind::product: return a * b;
    case atom_kind::floor_div: return floored;
    case atom_kind::truncated_div: return b == 0 ? 0 : a / b;
    case atom_kind::mod: return b == 0 ? 0 : a - (b * floored);
    case atom_kind::min: return std::min(a, b);
    case atom_kind::max: return std::max(a, b);
    case atom_kind::differs: return a != b ? 1 : 0;
    case atom_kind::bit_and: return a & b;
    case atom_kind::bit_or: return a | b;
    default: return a ^ b;
    }
}

struct random_affine {
    affine expr;
    std::function<std::int64_t(const valuation&)> value;
};

class affine_maker {
public:
    dice random;
    algebra symbols;

    explicit affine_maker(int seed) : random(static_cast<std::uint64_t>(seed)) {}

    /// It may mention the first `axes` axes.
    random_affine make(int axes, int depth) {
        if (depth == 0 || random.one_in(5)) return leaf(axes);
        const random_affine a = make(axes, depth - 1);
        const random_affine b = make(axes, depth - 1);
        if (random.one_in(2)) {
            const int factor = random.pick({1, 1, -1, -1, 2, -3});
            return {symbols.add(a.expr, b.expr, factor),
                    [=](const valuation& at) { return a.value(at) + (factor * b.value(at)); }};
        }
        const auto kind = random.one_in(3)
                              ? random.pick({atom_kind::min, atom_kind::max})
                              : static_cast<atom_kind>(random.between(static_cast<int>(atom_kind::product),
                                                                      static_cast<int>(atom_kind::bit_xor)));
        return {symbols.apply(kind, a.expr, b.expr),
                [=](const valuation& at) { return by_definition(kind, a.value(at), b.value(at)); }};
    }

    valuation some_valuation() {
        valuation at;
        for (std::int64_t& axis : at.axes) axis = random.below(5);
        for (std::int64_t& extent : at.extents) extent = random.below(5);
        at.scalar = random.between(-4, 4);
        return at;
    }

    std::int64_t value(affine expr, const valuation& at) const { return value_of(symbols, expr, at); }

private:
    random_affine leaf(int axes) {
        const int choice = random.below(axes > 0 ? 8 : 5);
        if (choice < 2) return constant(random.between(-3, 4));
        if (choice == 2) return {symbols.scalar(3), [](const valuation& at) { return at.scalar; }};
        const int n = random.below(choice < 5 ? 3 : axes);
        if (choice < 5) return {symbols.extent(n, 0), [n](const valuation& at) { return at.extents.at(n); }};
        return {symbols.variable(n), [n](const valuation& at) { return at.axes.at(n); }};
    }

    static random_affine constant(std::int64_t number) {
        return {{number}, [number](const valuation& /*at*/) { return number; }};
    }
};

/// MEMLET_SWEEP_FORMS lengthens the property tests.
inline int affine_count() { return setting("MEMLET_SWEEP_FORMS", 10000); }

} // namespace memlet::testing
