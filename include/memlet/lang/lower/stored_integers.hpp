#pragma once

// An integer that is stored wraps, as in C++. A literal, scalar, index or extent that would be stored as it is must
// fit.

#include <memlet/lang/lower/emitter_state.hpp>
#include <memlet/lang/lower/weak_integers.hpp>

namespace memlet::detail {

/// What can be added to an integer of up to 32 bits without surely making it wrap.
inline constexpr integer_range possible_addends{-(__int128_t{1} << 32), __int128_t{1} << 32};

/// `mask` is the instruction that says where the value is stored, or `none` for everywhere.
constexpr void require_weak_in(emitter auto& emit, open_map& map, int id, const coordinates& position, dtype type,
                               integer_range range, int mask) {
    if (!ops::is_weak_integer(emit.code[id].value)) return;
    int value = emit.value(map, id, emit.aligned(id, position));
    const dtype own = map.instructions[value].type;
    if (mask != none)
        value = map.instructions.apply(ops::code<ops::where>, own, mask, value, map.instructions.number(0, own));
    weak_integers(emit.context, map).require(value, type, range);
}

/// `min(max(low, x), high)` is at least the lesser of its two bounds.
constexpr void require_clamp_to_fit(emitter auto& emit, open_map& map, const expression& outer,
                                    const coordinates& position, dtype type) {
    if (outer.code != ops::code<ops::min>) return;
    const expression& inner = emit.code[outer.operands[0]];
    if (inner.kind != expression_kind::apply || inner.code != ops::code<ops::max> ||
        emit.sharings[outer.operands[0]].stored)
        return;
    for (const int low : inner.operands) {
        const ops::typed types[] = {emit.code[low].value, emit.code[outer.operands[1]].value};
        if (!ops::is_weak_integer(types[0]) || !ops::is_weak_integer(types[1])) continue;
        int bounds[] = {emit.value(map, low, emit.aligned(low, position)),
                        emit.value(map, outer.operands[1], emit.aligned(outer.operands[1], position))};
        weak_integers weak(emit.context, map);
        weak.require(weak.combine(outer.code, types, bounds), type, {INT64_MIN, range_of(type).high});
    }
}

/// Requires that of the expression `id`, and of the operands that it may give unchanged.
constexpr void require_storable(emitter auto& emit, open_map& map, int id, const coordinates& position, dtype type,
                                int mask = none) {
    const expression& e = emit.code[id];
    if (kind_of(type) != number_kind::integer || kind_of(e.value.type) != number_kind::integer || type == e.value.type)
        return;
    const integer_range range = range_of(type);
    const auto require_in = [&](int part, integer_range wanted) {
        require_weak_in(emit, map, part, position, type, wanted, mask);
    };
    if (e.value.weak) return require_in(id, range);
    if (emit.sharings[id].stored) return;
    if (e.kind == expression_kind::element || e.kind == expression_kind::view) {
        const expression& base = emit.code[e.operands[0]];
        if (base.kind == expression_kind::extended && base.operands.size > 1) require_in(base.operands[1], range);
    }
    if (e.kind != expression_kind::apply) return;
    if (e.code == ops::code<ops::where>) {
        const int chosen = map.instructions.cast(emit.value(map, e.operands[0], emit.aligned(e.operands[0], position)),
                                                 dtype::boolean);
        for (const int branch : {1, 2}) {
            const int taken = branch == 1 ? chosen : map.instructions.apply<ops::logical_not>(chosen);
            require_storable(emit, map, e.operands[branch], emit.aligned(e.operands[branch], position), type,
                             mask == none ? taken : map.instructions.apply<ops::logical_and>(mask, taken));
        }
        return;
    }
    require_clamp_to_fit(emit, map, e, position, type);
    const bool adds = e.code == ops::code<ops::add> || e.code == ops::code<ops::subtract>;
    for (int n = 0; n < 2 && e.operands.size == 2; ++n) {
        if (e.code == ops::code<ops::min>) require_in(e.operands[n], {range.low, UINT64_MAX});
        if (e.code == ops::code<ops::max>) require_in(e.operands[n], {INT64_MIN, range.high});
        if (adds && size_of(type) < 8 && size_of(emit.code[e.operands[1 - n]].value.type) < 8)
            require_in(e.operands[n], possible_addends);
    }
}

} // namespace memlet::detail
