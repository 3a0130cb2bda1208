#pragma once

// The values that the integer instructions of a tasklet can take, as far as that is known while compiling.

#include <memlet/graph/graph.hpp>

#include <algorithm>
#include <cstdint>

namespace memlet::detail {

/// From `low` to `high`, both included. Wide enough for the ends of every integer type, and for sums of those.
struct integer_range {
    __int128_t low = 0, high = 0;

    constexpr bool holds(const integer_range& other) const { return low <= other.low && other.high <= high; }
    constexpr integer_range joined(const integer_range& other) const {
        return {std::min(low, other.low), std::max(high, other.high)};
    }
};

constexpr integer_range range_of(dtype type) {
    if (type == dtype::boolean) return {0, 1};
    const __int128_t values = __int128_t{1} << (8 * size_of(type));
    return is_unsigned(type) ? integer_range{0, values - 1} : integer_range{-values / 2, (values / 2) - 1};
}

/// The exact results of an operation, before any wrapping; `unknown` if little can be said.
constexpr integer_range range_of_operation(int operation, integer_range a, integer_range b, integer_range unknown) {
    using ops::code;
    const __int128_t most_rest = std::max<__int128_t>({-b.low, b.high, 1}) - 1;
    switch (operation) {
    case code<ops::cast>: return a;
    case code<ops::add>: return {a.low + b.low, a.high + b.high};
    case code<ops::subtract>: return {a.low - b.high, a.high - b.low};
    case code<ops::negate>: return {-a.high, -a.low};
    case code<ops::multiply>: {
        if (!range_of(dtype::int64).holds(a.joined(b))) return unknown;
        const auto [low, high] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
        return {low, high};
    }
    case code<ops::min>: return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case code<ops::max>: return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case code<ops::modulo>: return {a.low < 0 ? -most_rest : 0, most_rest};
    case code<ops::mod>: return {b.low < 0 ? -most_rest : 0, most_rest};
    case code<ops::divide>:
    case code<ops::floor_div>: return a.low >= 0 && b.low > 0 ? integer_range{0, a.high / b.low} : unknown;
    case code<ops::bit_and>: return b.low >= 0 ? b.joined({}) : a.low >= 0 ? a.joined({}) : unknown;
    case code<ops::shift_right>:
        return b.low >= 0 && b.low < 64 ? integer_range{a.low >> b.low, a.high >> b.low}.joined({a.low < 0 ? -1 : 0, 0})
                                        : unknown;
    default: return unknown;
    }
}

/// `Instructions` is a tasklet, or one being built. It looks `depth` instructions deep, and into the maps that fill
/// transients.
template <class Instructions>
constexpr integer_range range_of_instruction(const graph& g, const Instructions& body, int id, int depth = 6) {
    const instruction& entry = body[id];
    const integer_range any = range_of(entry.type);
    if (entry.kind == instruction_kind::constant) return {entry.value.constant, entry.value.constant};
    if (entry.kind == instruction_kind::symbolic)
        return {g.symbols.is_at_most({}, entry.value) ? 0 : any.low, any.high};
    if (depth == 0 || entry.type == dtype::boolean) return any;
    if (entry.kind == instruction_kind::read) {
        const array& source = g.arrays[g.array_of(entry.code)];
        if (source.where != storage::transient || source.written) return any;
        integer_range found;
        for (const node& writer : g.nodes)
            if (g.writes_to(writer, g.array_of(entry.code)))
                found = found.joined(writer.is_plain_map()
                                         ? range_of_instruction(g, writer.body, writer.body.size() - 1, depth - 1)
                                         : any);
        return found;
    }
    const int first = entry.is(ops::code<ops::where>) ? 1 : 0;
    if (kind_of(body[entry.operands[first]].type) > number_kind::integer) return any;
    const integer_range a = range_of_instruction(g, body, entry.operands[first], depth - 1);
    const int second = entry.operands[first + 1];
    const integer_range b = second == none ? a : range_of_instruction(g, body, second, depth - 1);
    integer_range exact = first == 1 ? a.joined(b) : range_of_operation(entry.code, a, b, any);
    // That is how a literal of 2^63 or more is spelled.
    if (entry.type == dtype::uint64 && exact.high < 0 && exact.low == exact.high)
        exact.low = exact.high = exact.low + any.high + 1;
    return any.holds(exact) ? exact : any;
}

} // namespace memlet::detail
