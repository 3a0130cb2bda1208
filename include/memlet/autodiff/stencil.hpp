#pragma once

// Turns a stencil's terms around. Each element then asks which points have read it, and so has one writer.
//
//     map i: dx(i + 1) += t(i)        map p: dx(p) = where(0 <= p - 1 < n, t(p - 1), 0)

#include <memlet/autodiff/partials.hpp>

namespace memlet::detail::autodiff {

/// The atom that an expression is, or null.
constexpr const atom* sole_atom(const algebra& symbols, affine expr) {
    const term& only = symbols.terms[expr.terms];
    const bool is_atom = expr.constant == 0 && only.coefficient == 1 && only.rest == 0 && only.symbol >= variable_count;
    return is_atom ? &symbols.atom_of(only.symbol) : nullptr;
}

/// Whether a count is an extent but for a margin, perhaps among other limits.
constexpr bool follows_extent(const algebra& symbols, affine count, affine extent) {
    count = unclamped(symbols, count), extent = unclamped(symbols, extent);
    if (extent.is_constant()) return count.is_constant() && count.constant >= extent.constant / 2;
    if (count.terms == extent.terms) return true;
    if (symbols.context(count) != 0) return false;
    const term& first = symbols.terms[extent.terms];
    if (symbols.coefficient(count, first.symbol) == first.coefficient) return true;
    const atom* limits = sole_atom(symbols, {0, count.terms});
    const auto is_guard = [&](affine factor) { return is_capped_at(symbols, factor, 1); };
    if (limits != nullptr && limits->kind == atom_kind::product && (is_guard(limits->a) || is_guard(limits->b)))
        return follows_extent(symbols, is_guard(limits->a) ? limits->b : limits->a, extent);
    return limits != nullptr && limits->kind == atom_kind::min &&
           (follows_extent(symbols, limits->a, extent) || follows_extent(symbols, limits->b, extent));
}

/// A memlet that slides over nearly all of its array, with one axis of its map for each of the array's.
struct stencil {
    bool exists = true;
    coordinates positions;             // the subscripts, before they are wrapped or clamped
    axis_list pivots;                  // the axis that each of those is solved for; `none` on an extent of 1
    bit_set periodic = 0, clamped = 0; // axes of the array
    bit_set taps = 0;                  // the other axes of the map...
    bool is_window = false;            // ...some of which move a subscript too

    constexpr stencil(graph& g, const loop_counts& counts, int memlet) : taps(first_bits(counts.size)) {
        algebra& symbols = g.symbols;
        const memlet_entry place = g.memlets[memlet];
        exists = (place.context & ~any_counter) == 0;
        for (const affine& count : counts) exists = exists && symbols.variables(count) == 0;
        bit_set seen = 0;
        for (int axis = 0; axis < place.subscripts.size && exists; ++axis) {
            const affine extent = g.arrays[place.array].extents[axis];
            positions.push(unwrapped(symbols, place.subscripts[axis], extent, axis));
            const bit_set own = symbols.variables(positions[axis]);
            pivots.push(pivot_of(symbols, positions[axis], counts, extent));
            exists = own == 0 ? extent.is(1) && positions[axis].is(0) : pivots[axis] != none && (own & seen) == 0;
            if (own == 0 || !exists) continue;
            exists = !has(periodic, axis) || counts[pivots[axis]] == extent;
            is_window = is_window || !is_single(own);
            seen |= own, taps &= ~bit(pivots[axis]);
        }
    }

private:
    constexpr affine unwrapped(algebra& symbols, affine subscript, affine extent, int axis) {
        const affine last = symbols.add(extent, {-1});
        const affine last_if_any = symbols.max(last, {});
        const atom* outer = sole_atom(symbols, subscript);
        if (outer == nullptr || symbols.variables(subscript) == 0) return subscript;
        if (outer->kind == atom_kind::mod && outer->b == extent && !has(clamped, axis))
            return periodic |= bit(axis), outer->a;
        const bool is_first = symbols.variables(outer->a) != 0;
        const affine limit = is_first ? outer->b : outer->a;
        if (outer->kind == atom_kind::max ? !limit.is(0)
                                          : outer->kind != atom_kind::min || (limit != last && limit != last_if_any))
            return subscript;
        clamped |= bit(axis);
        return unwrapped(symbols, is_first ? outer->a : outer->b, extent, axis);
    }

    static constexpr int pivot_of(const algebra& symbols, affine position, const loop_counts& counts, affine extent) {
        int found = none;
        for (bit_set rest = symbols.variables(position); rest != 0; rest &= rest - 1) {
            const std::int64_t step = symbols.coefficient(position, lowest(rest));
            if (has(symbols.opaque_variables(position), lowest(rest))) {
                if (!is_linear(symbols, position, bit(lowest(rest)))) return none;
            } else if ((step == 1 || step == -1) && follows_extent(symbols, counts[lowest(rest)], extent) &&
                       found == none) {
                found = lowest(rest);
            }
        }
        return found;
    }
};

/// The axes of its array along which `condition` says that a stencil is inside, as `padded` writes that. All bits are
/// set if it says anything else.
constexpr bit_set axes_tested_by(const graph& g, const node& terms, const stencil& shape, int condition) {
    const tasklet& body = terms.body;
    if (!body[condition].is(ops::code<ops::logical_and>)) return ~bit_set{0};
    const instruction& after = body[body[condition].operands[0]];
    const instruction& before = body[body[condition].operands[1]];
    if (!after.is(ops::code<ops::greater_equal>))
        return axes_tested_by(g, terms, shape, body[condition].operands[0]) |
               axes_tested_by(g, terms, shape, body[condition].operands[1]);
    const auto is = [&body](int id, affine value) {
        return body[id].type == dtype::int64 && body[id].value == value &&
               (body[id].kind == instruction_kind::symbolic || body[id].kind == instruction_kind::constant);
    };
    for (int axis = 0; axis < shape.positions.size && before.is(ops::code<ops::less>); ++axis)
        if (before.operands[0] == after.operands[0] && is(after.operands[0], shape.positions[axis]) &&
            is(after.operands[1], {}) && is(before.operands[1], g.arrays[g.target_of(terms)].extents[axis]))
            return bit(axis);
    return ~bit_set{0};
}

/// The instruction that holds the term of a stencil on a padded array, where that is inside; else `none`.
constexpr int term_inside_padding(const graph& g, const node& terms, const stencil& shape) {
    const instruction& last = terms.body.back();
    const bool pads = shape.clamped != 0 && last.is(ops::code<ops::where>) &&
                      is_literal(terms.body, last.operands[2], 0) &&
                      axes_tested_by(g, terms, shape, last.operands[0]) == shape.clamped;
    return pads ? last.operands[1] : none;
}

/// Gives the term that reaches each point of a box, which may stick out of the array.
class stencil_solver {
public:
    loop_counts counts; // those of the box, then the taps

    /// `place` is where each point of the box stands in the array.
    constexpr stencil_solver(graph& g, const node& terms, const stencil& shape, const loop_counts& box_counts,
                             const coordinates& place)
        : counts(box_counts), g_(g), symbols_(g.symbols), terms_(terms), shape_(shape), box_size_(box_counts.size) {
        for (bit_set rest = shape.taps; rest != 0; rest &= rest - 1) {
            const affine count = terms.counts[lowest(rest)];
            const affine tap = symbols_.variable(counts.size);
            // Going backwards, the taps move the same way as the points, as those of a convolution do.
            const bool flips = has(g.memlets[terms.write].axes, lowest(rest));
            axes_.bind(lowest(rest), flips ? symbols_.subtract(symbols_.add(count, {-1}), tap) : tap);
            counts.push(count);
        }
        for (int axis = 0; axis < place.size; ++axis) {
            const int pivot = shape.pivots[axis];
            if (pivot == none) continue;
            const affine offset = symbols_.substitute(symbols_.replace_term(shape.positions[axis], pivot, {}), axes_);
            affine point = symbols_.scale(symbols_.subtract(place[axis], offset),
                                          symbols_.coefficient(shape.positions[axis], pivot));
            if (has(shape.periodic, axis)) point = symbols_.apply(atom_kind::mod, point, terms.counts[pivot]);
            points_.push(point);
        }
        for (int axis = 0, n = 0; axis < place.size; ++axis)
            if (shape.pivots[axis] != none) axes_.bind(shape.pivots[axis], points_[n++]);
    }

    /// The instruction `root` of the terms, or 0 where no point reaches.
    constexpr formula term_in(tasklet_builder& builder, int root) {
        const tasklet& body = terms_.body;
        list<int> ids(root + 1);
        const formula exists = point_exists(builder);
        for (int n = 0; n <= root; ++n) {
            const bool may_stray = body[n].kind == instruction_kind::read && exists.id != none;
            ids[n] = may_stray ? builder.read(kept_inside(renamed(g_, body[n].code, axes_)))
                               : builder.copy(body[n], ids, axes_);
        }
        const auto masked = [&](int id) {
            return exists.id == none ? formula{&builder, id}
                                     : exists.choose({&builder, id}, {&builder, builder.number(0, builder[id].type)});
        };
        // A product of a padded array and a filter can become a convolution.
        for (int side = 0; side < 2 && shape_.is_window && body[root].is(ops::code<ops::multiply>); ++side)
            if ((body[body[root].operands[1 - side]].axes & ~shape_.taps) == 0)
                return masked(ids[body[root].operands[side]]) * formula{&builder, ids[body[root].operands[1 - side]]};
        return masked(ids[root]);
    }

    /// Has no `id` if every point of the box is reached.
    constexpr formula point_exists(tasklet_builder& builder) {
        formula all{&builder, none};
        for (int axis = 0; axis < shape_.pivots.size; ++axis) {
            if (shape_.pivots[axis] == none || has(shape_.periodic, axis)) continue;
            const affine point = axes_[shape_.pivots[axis]];
            const affine count = terms_.counts[shape_.pivots[axis]];
            if (const int own = symbols_.bare_variable(point); own != none && counts[own] == count) continue;
            const formula here{&builder, builder.symbolic(point)};
            const formula low = here.is<ops::greater_equal>(formula{&builder, builder.symbolic({})});
            const formula high = here.is<ops::less>(formula{&builder, builder.symbolic(count)});
            // A convolution is known by both tests.
            const formula inside = !shape_.is_window && proves_nonnegative(symbols_, point, counts) ? high : low & high;
            all = all.id == none ? inside : all & inside;
        }
        return all;
    }

private:
    /// A read where no point exists takes the nearest element instead.
    constexpr int kept_inside(int memlet) {
        memlet_entry place = g_.memlets[memlet];
        for (int axis = 0; axis < place.subscripts.size; ++axis) {
            affine& subscript = place.subscripts[axis];
            const affine extent = g_.arrays[place.array].extents[axis];
            bool has_elements = extent.is_constant() && extent.constant > 0;
            for (int n = 0; n < box_size_; ++n) has_elements = has_elements || counts[n] == extent;
            if (const int own = symbols_.bare_variable(subscript); own != none && counts[own] == extent) continue;
            const affine last = symbols_.add(extent, {-1});
            const bool clears_low = proves_nonnegative(symbols_, subscript, counts);
            const bool clears_high = proves_nonnegative(symbols_, symbols_.subtract(last, subscript), counts);
            if (clears_low && clears_high) continue;
            if (!clears_high) subscript = symbols_.min(subscript, has_elements ? last : symbols_.max(last, {}));
            if (!clears_low) subscript = symbols_.max(subscript, {});
            if (!has_elements) g_.arrays[place.array].is_padded = true;
        }
        return g_.memlet_at(place.array, place.subscripts);
    }

    graph& g_;
    algebra& symbols_;
    const node& terms_;
    const stencil& shape_;
    int box_size_;
    substitution axes_;
    coordinates points_;
};

} // namespace memlet::detail::autodiff
