#pragma once

// Bounds on the values of affine expressions, for the numbers of one call.

#include <memlet/graph/graph.hpp>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>

namespace memlet::detail {

/// From `low` to `high`, both included.
struct interval {
    std::int64_t low = std::numeric_limits<std::int64_t>::min(), high = std::numeric_limits<std::int64_t>::max();

    bool is_point() const { return low == high; }

    /// Values wrap, so one that does not fit could be anything.
    static interval between(__int128_t a, __int128_t b) {
        const auto fits = [](__int128_t value) { return value == static_cast<std::int64_t>(value); };
        if (!fits(a) || !fits(b)) return {};
        return {static_cast<std::int64_t>(std::min(a, b)), static_cast<std::int64_t>(std::max(a, b))};
    }

    interval joined(interval other) const { return {std::min(low, other.low), std::max(high, other.high)}; }
    interval plus(interval other) const { return between(__int128_t{low} + other.low, __int128_t{high} + other.high); }
    interval times(std::int64_t factor) const { return between(__int128_t{low} * factor, __int128_t{high} * factor); }
};

inline interval interval_of_atom(atom_kind kind, interval a, interval b) {
    const auto at = [kind](std::int64_t x, std::int64_t y) { return value_of_atom(kind, x, y); };
    // One that fails may still be evaluated, and stand for any position that is allowed.
    if (kind == atom_kind::inside)
        return a.low >= 0 && a.high < b.low ? a : interval{0, std::max<std::int64_t>(b.high, 1) - 1};
    if (a.is_point() && b.is_point()) return {at(a.low, b.low), at(a.low, b.low)};
    switch (kind) {
    case atom_kind::product: return a.times(b.low).joined(a.times(b.high));
    case atom_kind::min:
    case atom_kind::max: return {at(a.low, b.low), at(a.high, b.high)};
    case atom_kind::exceeds: return {at(a.low, b.high), at(a.high, b.low)};
    case atom_kind::differs: return {0, 1};
    case atom_kind::floor_div:
    case atom_kind::truncated_div:
        if (b.low <= 0) return {};
        return {std::min(at(a.low, b.low), at(a.low, b.high)), std::max(at(a.high, b.low), at(a.high, b.high))};
    case atom_kind::mod:
        if (b.low <= 0) return {};
        return a.low >= 0 && a.high < b.low ? a : interval{0, b.high - 1};
    case atom_kind::bit_and:
        if (a.low >= 0 || b.low >= 0) return {0, std::min(a.low < 0 ? b.high : a.high, b.low < 0 ? a.high : b.high)};
        return {};
    case atom_kind::bit_or:
    case atom_kind::bit_xor:
        if (a.low < 0 || b.low < 0) return {};
        return {0, static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(a.high | b.high) + 1) - 1)};
    case atom_kind::shift_right: return b.is_point() ? interval{at(a.low, b.low), at(a.high, b.low)} : interval{};
    default: return {};
    }
}

class interval_evaluator {
public:
    interval axes[max_axes], counters[max_counters];

    /// `values` holds each atom that is fixed for the call.
    interval_evaluator(const algebra& symbols, const std::int64_t* values) : symbols_(&symbols), values_(values) {}

    interval of(affine expr) const {
        interval sum{expr.constant, expr.constant};
        for (int at = expr.terms; at != 0; at = symbols_->terms[at].rest)
            sum = sum.plus(of_symbol(symbols_->terms[at].symbol).times(symbols_->terms[at].coefficient));
        return sum;
    }

private:
    interval of_symbol(int symbol) const {
        if (symbol < variable_count) return axes[symbol];
        const atom& inner = symbols_->atom_of(symbol);
        if ((symbols_->variables(inner.a) | symbols_->variables(inner.b) | symbols_->context(inner)) == 0)
            return {values_[symbol - variable_count], values_[symbol - variable_count]};
        if (inner.kind == atom_kind::counter) return counters[inner.tag];
        return inner.kind == atom_kind::load ? interval{} : interval_of_atom(inner.kind, of(inner.a), of(inner.b));
    }

    const algebra* symbols_;
    const std::int64_t* values_;
};

} // namespace memlet::detail
