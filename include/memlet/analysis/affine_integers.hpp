#pragma once

// Integer expressions of indices, extents and scalars, as affine expressions.

#include <memlet/ops/registry.hpp>
#include <memlet/symbolic/affine.hpp>
#include <memlet/symbolic/ranges.hpp>

namespace memlet::detail {

/// A uint64 with these bits, or INT64_MAX if it is larger.
constexpr affine saturated(algebra& symbols, affine bits) {
    return symbols.max(bits, symbols.scale(symbols.apply(atom_kind::exceeds, {}, bits), INT64_MAX));
}

/// The affine expression of a 64-bit operation on affine expressions, if it has one. Truth values are 0 and 1.
constexpr bound affine_of_operation(algebra& symbols, int operation, affine a, affine b, affine c) {
    using ops::code;
    const auto exceeds = [&symbols](affine x, affine y) { return symbols.apply(atom_kind::exceeds, x, y); };
    const auto negated = [&symbols](affine truth) { return symbols.subtract({1}, truth); };
    const bool small_shift = b.is_constant() && b.constant >= 0 && b.constant < 63;
    const affine power{small_shift ? std::int64_t{1} << b.constant : 1};
    switch (operation) {
    case code<ops::add>: return {symbols.add(a, b), true};
    case code<ops::subtract>: return {symbols.subtract(a, b), true};
    case code<ops::negate>: return {symbols.scale(a, -1), true};
    case code<ops::multiply>: return {symbols.multiply(a, b), true};
    case code<ops::divide>: return {symbols.apply(atom_kind::truncated_div, a, b), true};
    case code<ops::floor_div>: return {symbols.floor_div(a, b), true};
    case code<ops::mod>: return {symbols.apply(atom_kind::mod, a, b), true};
    case code<ops::modulo>: {
        const affine rest = symbols.subtract(a, symbols.multiply(b, symbols.apply(atom_kind::truncated_div, a, b)));
        return {symbols.multiply(symbols.differs(b, {}), rest), true};
    }
    case code<ops::min>: return {symbols.min(a, b), true};
    case code<ops::max>: return {symbols.max(a, b), true};
    case code<ops::relu>: return {symbols.max(a, {}), true};
    case code<ops::abs>: return {symbols.max(a, symbols.scale(a, -1)), true};
    case code<ops::bit_and>: return {symbols.apply(atom_kind::bit_and, a, b), true};
    case code<ops::bit_or>: return {symbols.apply(atom_kind::bit_or, a, b), true};
    case code<ops::bit_xor>: return {symbols.apply(atom_kind::bit_xor, a, b), true};
    case code<ops::bit_not>: return {symbols.subtract({-1}, a), true};
    case code<ops::shift_left>:
        return {small_shift ? symbols.multiply(a, power) : symbols.apply(atom_kind::shift_left, a, b), true};
    case code<ops::shift_right>:
        return {small_shift ? symbols.floor_div(a, power) : symbols.apply(atom_kind::shift_right, a, b), true};
    case code<ops::not_equal>: return {symbols.differs(a, b), true};
    case code<ops::equal>: return {negated(symbols.differs(a, b)), true};
    case code<ops::greater>: return {exceeds(a, b), true};
    case code<ops::less>: return {exceeds(b, a), true};
    case code<ops::less_equal>: return {negated(exceeds(a, b)), true};
    case code<ops::greater_equal>: return {negated(exceeds(b, a)), true};
    case code<ops::logical_not>: return {negated(symbols.differs(a, {})), true};
    case code<ops::logical_and>: return {symbols.min(symbols.differs(a, {}), symbols.differs(b, {})), true};
    case code<ops::logical_or>: return {symbols.max(symbols.differs(a, {}), symbols.differs(b, {})), true};
    case code<ops::where>:
        return {symbols.add(c, symbols.multiply(symbols.differs(a, {}), symbols.subtract(b, c))), true};
    case code<ops::cast>: return {a, true};
    default: return {};
    }
}

} // namespace memlet::detail
