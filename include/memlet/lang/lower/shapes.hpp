#pragma once

// The shapes of element-wise operations and views on whole arrays.

#include <memlet/lang/lower/context.hpp>
#include <memlet/lang/lower/index_ranges.hpp>

namespace memlet::detail {

using array_shape = list<axis_shape>;

constexpr axis_shape full_axis(affine extent, axis_origin origin) { return {extent, {}, extent, origin}; }

/// The axis of an argument that an extent is taken from, if it is simply that.
constexpr axis_origin origin_of(const algebra& symbols, affine extent) {
    const term& first = symbols.terms[extent.terms];
    if (extent.constant != 0 || first.coefficient != 1 || first.rest != 0 || first.symbol < variable_count) return {};
    const atom& inner = symbols.atom_of(first.symbol);
    if (inner.kind != atom_kind::extent) return {};
    return {static_cast<int>(inner.a.constant), static_cast<int>(inner.b.constant)};
}

constexpr affine size_of(algebra& symbols, const array_shape& shape) {
    affine size{1};
    for (int axis = shape.size() - 1; axis >= 0; --axis) size = symbols.multiply(size, shape[axis].extent);
    return size;
}

/// Meets `other` into `shape`, last axes aligned. Extents known to be 1 broadcast, though not those of a target.
constexpr void broadcast_into(lowering_context& context, array_shape& shape, const array_shape& other,
                              bool is_target = false) {
    algebra& symbols = context.result.symbols;
    const int skipped = shape.size() - other.size();
    for (int n = 0; n < other.size(); ++n) {
        axis_shape& axis = shape[skipped + n];
        const bool other_stretches = other[n].extent.is(1) && !axis.extent.is(1);
        const bool own_stretches = axis.extent.is(1) && !other[n].extent.is(1) && !is_target;
        if (other_stretches || own_stretches) {
            const axis_shape single = other_stretches ? other[n] : axis;
            if (own_stretches) axis = other[n];
            // Where its one element is undefined, so is all that it is stretched over.
            if (single.is_partial())
                axis.high = symbols.multiply(axis.high, symbols.max({}, symbols.subtract(single.high, single.low)));
            continue;
        }
        // An array that is defined throughout may not be narrowed by one that is thinned.
        if (other[n].is_thinned != axis.is_thinned && !(axis.extent.is(1) && !is_target)) {
            const axis_shape& whole = axis.is_thinned ? other[n] : axis;
            const axis_shape& thinned = axis.is_thinned ? axis : other[n];
            context.require(check{
                .failure = is_target ? diagnostic_kind::partly_written : diagnostic_kind::partly_read,
                .value = symbols.max(symbols.apply(atom_kind::exceeds, thinned.low, whole.low),
                                     symbols.apply(atom_kind::exceeds, whole.high, symbols.max({}, thinned.high))),
                .origins = {whole.origin, thinned.origin},
                .extents = {whole.extent, thinned.extent}});
        }
        if (is_target && other[n].is_partial() && other[n].low.is(0)) {
            require_equal_or_defined(context, axis, other[n], true);
            axis.high = symbols.min(axis.high, other[n].high);
            continue;
        }
        context.unify(axis, other[n], true);
        if (!other[n].is_partial()) continue;
        axis.low = symbols.max(axis.low, other[n].low);
        axis.high = axis.high == axis.extent ? other[n].high : symbols.min(axis.high, other[n].high);
    }
}

/// How a view finds its position on one axis of the viewed array: begin + step * (its own position on `from`).
struct axis_mapping {
    affine begin{}, step{};
    int from = none;
};

constexpr axis_shape sliced_axis(lowering_context& context, const axis_shape& base, affine begin, affine end,
                                 affine step, bool has_edge) {
    algebra& symbols = context.result.symbols;
    context.require_nonzero_step(step);
    if (step.is(0)) return base;
    const affine count = symbols.max({}, iteration_count(symbols, begin, end, step));
    axis_shape axis = full_axis(count, {base.origin.array, base.origin.axis, false});
    if (!has_edge) return axis;
    context.require_inside({{count}, 1}, symbols.add(begin, symbols.multiply(step, symbols.variable(0))),
                           full_axis(base.extent, base.origin));
    if (!base.is_partial()) return axis;
    if (step.is_constant()) {
        bound high{count, true};
        narrow(symbols, step.constant, begin, base.low, false, axis.low, high);
        narrow(symbols, step.constant, begin, base.high, true, axis.low, high);
        axis.high = high.value;
    } else {
        const affine rises = symbols.min({1}, symbols.max({}, step));
        const auto steps_to = [&](affine going_up, affine going_down) {
            const affine gap = symbols.multiply(rises, symbols.subtract(going_up, going_down));
            return symbols.max({}, iteration_count(symbols, begin, symbols.add(going_down, gap), step));
        };
        axis.low = steps_to(base.low, symbols.add(base.high, {-1}));
        axis.high = symbols.min(count, steps_to(base.high, symbols.add(base.low, {-1})));
    }
    return axis;
}

/// An axis of `extent` elements, made from one of as many or of 1. Sets the step that reads it.
constexpr axis_shape stretched_axis(lowering_context& context, const axis_shape& base, affine extent, affine& step) {
    algebra& symbols = context.result.symbols;
    step = symbols.differs(base.extent, {1});
    axis_shape axis = full_axis(extent, origin_of(symbols, extent));
    context.require(check{.failure = diagnostic_kind::extents_differ,
                          .value = symbols.multiply(step, symbols.differs(base.extent, extent)),
                          .origins = {base.origin, axis.origin},
                          .extents = {base.extent, extent}});
    if (base.is_partial()) {
        // Where its one element is undefined, so is all that it is stretched over.
        const affine stretched = symbols.multiply(extent, symbols.max({}, symbols.subtract(base.high, base.low)));
        axis.low = symbols.multiply(step, base.low);
        axis.high = symbols.add(stretched, symbols.multiply(step, symbols.subtract(base.high, stretched)));
    }
    return axis;
}

} // namespace memlet::detail
