#pragma once

// Which part of an array a tile needs. A tile from b up to e of an axis touches b + first up to e + last of the array.

#include <memlet/graph/graph.hpp>

#include <algorithm>

namespace memlet::detail {

/// What a subscript adds to `axis`; unknown unless it is that axis plus something that no axis changes.
constexpr bound offset_from_axis(const algebra& symbols, affine subscript, int axis) {
    // Axes come first among the terms of a sum.
    const term& first = symbols.terms[subscript.terms];
    const affine rest{subscript.constant, first.rest};
    return {rest, first.coefficient == 1 && first.symbol == axis && symbols.variables(rest) == 0};
}

/// What some readers need of one axis of an array, for a tile.
class needed_region {
public:
    /// Adds a reader that covers `own` of the tile along its `axis`. Returns false unless it stays within a fixed
    /// distance after the start of the tile.
    constexpr bool add(const algebra& symbols, affine subscript, int axis, halo own) {
        const bound offset = offset_from_axis(symbols, subscript, axis);
        if (!offset.known || !offset.value.is_constant() || offset.value.constant < 0 ||
            offset.value.constant >= farthest - own.last)
            return false;
        const int shift = static_cast<int>(offset.value.constant);
        all_ = {std::min(all_.first, own.first + shift), std::max(all_.last, own.last + shift)};
        return true;
    }

    constexpr halo all() const { return all_; }

private:
    static constexpr int farthest = 1 << 20;

    halo all_{farthest, 0};
};

} // namespace memlet::detail
