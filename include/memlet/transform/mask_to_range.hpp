#pragma once

// A reduction whose terms are masked by comparisons of its last axis runs over just the range that those leave.
//
//     map i, k < n: y(i) = sum of where(k <= i, x(i, k), 0)          map i, k < min(n, i + 1): y(i) = sum of x(i, k)

#include <memlet/transform/edit.hpp>
#include <memlet/transform/simplify_subscripts.hpp>

#include <cstdint>
#include <limits>
#include <optional>

namespace memlet::detail {

class range_of_mask {
public:
    affine begin, end;
    bool may_wrap = false; // a sum with an element of 64 bits could, and the range is then all positions

    constexpr range_of_mask(graph& g, const node& map, int axis)
        : end(map.counts[axis]), g_(g), symbols_(g.symbols), map_(map), axis_(axis) {}

    /// Keeps the positions at which an instruction `holds`, or fails. Returns false if it has had to keep others too.
    constexpr bool narrow(int id, bool holds) {
        using ops::code;
        const instruction& entry = map_.body[id];
        if (entry.is(code<ops::logical_not>)) return narrow(entry.operands[0], !holds);
        if (entry.is(holds ? code<ops::logical_and> : code<ops::logical_or>)) {
            const bool is_range = narrow(entry.operands[0], holds);
            return narrow(entry.operands[1], holds) && is_range;
        }
        const bool rises = entry.is(code<ops::greater>) || entry.is(code<ops::greater_equal>);
        const bool is_strict = (entry.is(code<ops::greater>) || entry.is(code<ops::less>)) == holds;
        if (!rises && !entry.is(code<ops::less>) && !entry.is(code<ops::less_equal>)) return false;
        const int lesser = entry.operands[rises == holds ? 1 : 0];
        const sum high = side(entry.operands[rises == holds ? 0 : 1]);
        if (!map_.body[lesser].is(code<ops::abs>)) return keep(side(lesser), high, is_strict);
        const sum inner = side(map_.body[lesser].operands[0]);
        if (!inner.known || !inner.offset.is(0) || inner.is_narrowed) return false;
        const bool is_range = keep(inner, high, is_strict);
        return keep({symbols_.scale(inner.indices, -1), {}, true}, high, is_strict) && is_range;
    }

private:
    /// Beyond any index, and small enough that a few such add up without overflow.
    static constexpr std::int64_t far = std::int64_t{1} << 59;

    /// Offsets such as times may be huge and yet close, so only the difference of the two sides' is cut off.
    struct sum {
        affine indices, offset;
        bool known = false;
        bool is_narrowed = false; // an index was cast to 32 bits, as beside an `int`
        bool has_element = false; // of 64 bits
        affine wraps{};           // not 0 if the sum may have, with such an element
    };

    /// Keeps the positions at which `low` is below `high`, or else at most that.
    constexpr bool keep(sum low, sum high, bool is_strict) {
        if (!low.known || !high.known) return false;
        // The mask holds where this is not negative.
        const affine margin =
            symbols_.add(symbols_.add(symbols_.subtract(high.indices, low.indices), {is_strict ? -1 : 0}),
                         limited(symbols_.apply(atom_kind::span, high.offset, low.offset)));
        const std::int64_t slope = symbols_.coefficient(margin, axis_);
        const affine at_start = symbols_.replace_term(margin, axis_, {});
        // An index that could wrap leaves all positions.
        affine slack;
        for (const sum& one : {low, high})
            if (one.is_narrowed)
                slack = symbols_.add(
                    slack,
                    symbols_.apply(atom_kind::exceeds, map_.counts[symbols_.bare_variable(one.indices)], {INT32_MAX}),
                    far);
        const bool is_exact = slack.is(0);
        const affine wraps = symbols_.max(low.wraps, high.wraps);
        may_wrap = may_wrap || !wraps.is(0);
        slack = symbols_.add(slack, wraps, 2 * far);
        if (slope == 1) begin = symbols_.max(begin, symbols_.scale(symbols_.add(at_start, slack), -1));
        if (slope == -1) end = symbols_.min(end, symbols_.add(symbols_.add(at_start, slack), {1}));
        return (slope == 1 || slope == -1) && is_exact;
    }

    /// Of up to four indices and other integers.
    constexpr sum side(int id, int depth = 2) {
        const instruction& entry = map_.body[id];
        const bool is_widened = entry.is(ops::code<ops::cast>) && map_.body[entry.operands[0]].type < dtype::int64;
        if (entry.type == dtype::int32 && depth == 2 && entry.is(ops::code<ops::cast>)) {
            const instruction& index = map_.body[entry.operands[0]];
            const bool is_bare =
                index.kind == instruction_kind::symbolic && symbols_.bare_variable(index.value) != none;
            return {index.value, {}, is_bare && is_rectangular(g_, map_), true};
        }
        if (entry.type != dtype::int64 && (entry.type != dtype::int32 || entry.kind != instruction_kind::read))
            return {};
        if (const instruction& source = is_widened ? map_.body[entry.operands[0]] : entry;
            source.kind == instruction_kind::read) {
            const array& data = g_.arrays[g_.array_of(source.code)];
            if (data.where != storage::argument || data.written || data.by_value || has(source.axes, axis_)) return {};
            return {{}, g_.load(source.code), true, false, source.type == dtype::int64};
        }
        if (entry.kind != instruction_kind::apply) {
            if (entry.axes == 0) return {{}, entry.value, true};
            return {
                {0, entry.value.terms}, {entry.value.constant}, symbols_.bare_variable({0, entry.value.terms}) != none};
        }
        if (depth == 0 || !(entry.is(ops::code<ops::add>) || entry.is(ops::code<ops::subtract>))) return {};
        const sum a = side(entry.operands[0], depth - 1), b = side(entry.operands[1], depth - 1);
        const int sign = entry.is(ops::code<ops::add>) ? 1 : -1;
        sum both{symbols_.add(a.indices, b.indices, sign), symbols_.add(a.offset, b.offset, sign), a.known && b.known};
        if (!both.known || !(a.has_element || b.has_element)) return both;
        // Unlike one of scalars, such a sum is not checked before the call.
        both.offset = symbols_.add(limited(a.offset, 7 * far), limited(b.offset, 7 * far), sign);
        both.has_element = true;
        both.wraps = symbols_.max(symbols_.max(a.wraps, symbols_.differs(a.offset, limited(a.offset, 7 * far))),
                                  symbols_.max(b.wraps, symbols_.differs(b.offset, limited(b.offset, 7 * far))));
        return both;
    }

    constexpr affine limited(affine number, std::int64_t most = far) {
        return symbols_.max({-most}, symbols_.min({most}, number));
    }

    graph& g_;
    algebra& symbols_;
    const node& map_;
    int axis_;
};

/// Returns false, and changes nothing, unless the other points only add the identity.
constexpr bool mask_to_range(graph& g, node& map) {
    const int axis = map.counts.size - 1;
    if (!map.is_reduction() || map.accumulates || axis < 0 || !has(map.reduced, axis)) return false;
    const int last = map.body.size() - 1;
    const int choice = map.body[last].is(ops::code<ops::cast>) ? map.body[last].operands[0] : last;
    if (!map.body[choice].is(ops::code<ops::where>) || (context_of(g, map) & may_throw) != 0) return false;
    constexpr double infinity = std::numeric_limits<double>::infinity();
    const std::optional<double> identity = map.combiner == ops::code<ops::add>   ? std::optional(0.0)
                                           : map.combiner == ops::code<ops::min> ? std::optional(infinity)
                                           : map.combiner == ops::code<ops::max> ? std::optional(-infinity)
                                                                                 : std::nullopt;
    const int* const operands = map.body[choice].operands;
    const bool keeps_first = literal_in(map.body, operands[2]) == identity;
    if (!identity || (!keeps_first && literal_in(map.body, operands[1]) != identity)) return false;
    range_of_mask kept(g, map, axis);
    if (!kept.narrow(operands[0], keeps_first)) return false;

    algebra& symbols = g.symbols;
    const affine begin = without_idle_limits(symbols, kept.begin, map.counts);
    substitution shifted;
    shifted.bind(axis, symbols.add(symbols.variable(axis), begin));
    tasklet_builder builder(g);
    const int term = builder.copy(map.body, shifted)[kept.may_wrap ? choice : operands[keeps_first ? 1 : 2]];
    map.body = builder.finish(builder.cast(term, map.body[last].type));
    const affine count = symbols.subtract(without_idle_limits(symbols, kept.end, map.counts), begin);
    map.counts[axis] = symbols.variables(count) == 0 ? symbols.max({}, count) : count;
    return true;
}

} // namespace memlet::detail
