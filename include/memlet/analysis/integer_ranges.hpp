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

/// No loop lasts long enough for its index to pass this, so sums of a few indices do not wrap.
inline constexpr std::int64_t max_index = std::int64_t{1} << 60;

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
    case code<ops::abs>: return {std::max<__int128_t>({a.low, -a.high, 0}), std::max(-a.low, a.high)};
    case code<ops::relu>: return {std::max<__int128_t>(a.low, 0), std::max<__int128_t>(a.high, 0)};
    case code<ops::shift_left>:
        return b.low == b.high && b.low >= 0 && b.low < 32
                   ? integer_range{a.low * (1LL << b.low), a.high * (1LL << b.low)}
                   : unknown;
    case code<ops::bit_or>:
    case code<ops::bit_xor>: {
        __int128_t all_ones = 0;
        while (all_ones < std::max(a.high, b.high)) all_ones = (2 * all_ones) + 1;
        return a.low >= 0 && b.low >= 0 ? integer_range{0, all_ones} : unknown;
    }
    case code<ops::modulo>: return {a.low < 0 ? -most_rest : 0, most_rest};
    case code<ops::mod>: return {b.low < 0 ? -most_rest : 0, most_rest};
    case code<ops::divide>:
    case code<ops::floor_div>:
        return b.low > 0 ? integer_range{a.low < 0 ? (a.low / b.low) - 1 : 0, a.high < 0 ? 0 : a.high / b.low}
                         : unknown;
    case code<ops::bit_and>: return b.low >= 0 ? b.joined({}) : a.low >= 0 ? a.joined({}) : unknown;
    case code<ops::shift_right>:
        return b.low >= 0 && b.low < 64 ? integer_range{a.low >> b.low, a.high >> b.low}.joined({a.low < 0 ? -1 : 0, 0})
                                        : unknown;
    default: return unknown;
    }
}

/// Likewise for an instruction whose operands, its condition aside, have these ranges; after any wrapping.
constexpr integer_range range_of_application(const instruction& entry, integer_range a, integer_range b) {
    const integer_range any = range_of(entry.type);
    integer_range exact = entry.is(ops::code<ops::where>) ? a.joined(b) : range_of_operation(entry.code, a, b, any);
    // That is how a literal of 2^63 or more is spelled.
    if (entry.type == dtype::uint64 && exact.high < 0 && exact.low == exact.high)
        exact.low = exact.high = exact.low + any.high + 1;
    return any.holds(exact) ? exact : any;
}

/// Of every instruction of a map, given those of the arrays. It means nothing for one that is no integer.
constexpr list<integer_range> ranges_in(graph& g, const node& map, const list<integer_range>& of_arrays) {
    list<integer_range> ranges(map.body.size());
    for (int n = 0; n < ranges.size(); ++n) {
        const instruction& entry = map.body[n];
        if (kind_of(entry.type) > number_kind::integer) continue;
        integer_range& own = ranges[n] = range_of(entry.type);
        const int* const operands = entry.operands + (entry.is(ops::code<ops::where>) ? 1 : 0);
        if (entry.kind == instruction_kind::constant) {
            own = {entry.value.constant, entry.value.constant};
        } else if (entry.kind == instruction_kind::read) {
            own = of_arrays[g.array_of(entry.code)];
        } else if (entry.kind == instruction_kind::symbolic) {
            // Only a plain sum is sure not to wrap between its ends.
            const bool is_plain = g.symbols.opaque_variables(entry.value) == 0 && g.symbols.context(entry.value) == 0;
            const checked_arithmetic before = g.symbols.checked;
            const bound low = is_plain ? extreme(g.symbols, entry.value, map.counts, false) : bound{};
            const bound high = is_plain ? extreme(g.symbols, entry.value, map.counts, true) : bound{};
            if (low.known && high.known && low.value.is_constant() && high.value.is_constant() &&
                !g.symbols.checked.overflowed && low.value.constant <= high.value.constant)
                own = {low.value.constant, high.value.constant};
            else if (g.symbols.bare_variable(entry.value) != none)
                own = {0, max_index};
            g.symbols.checked = before;
        } else if (entry.kind == instruction_kind::write) {
            own = ranges[operands[0]];
        } else if (entry.type != dtype::boolean && kind_of(map.body[operands[0]].type) <= number_kind::integer) {
            own = range_of_application(entry, ranges[operands[0]], ranges[operands[operands[1] == none ? 0 : 1]]);
        }
    }
    return ranges;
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
    return range_of_application(entry, a, b);
}

} // namespace memlet::detail
