#pragma once

// Turns a stencil's terms around. Each element then asks which points have read it, and so has one writer.
//
//     map i: dx(i + 1) += t(i)        map p: dx(p) = where(0 <= p - 1 < n, t(p - 1), 0)

#include <memlet/autodiff/partials.hpp>
#include <memlet/transform/split_by_divisor.hpp>

namespace memlet::detail::autodiff {

/// The atom that an expression is, or null.
constexpr const atom* sole_atom(const algebra& symbols, affine expr) {
    const term& only = symbols.terms[expr.terms];
    const bool is_atom = expr.constant == 0 && only.coefficient == 1 && only.rest == 0 && only.symbol >= variable_count;
    return is_atom ? &symbols.atom_of(only.symbol) : nullptr;
}

/// Whether a count is an extent, over `divisor`, but for a margin, and perhaps among other limits.
constexpr bool follows_extent(const algebra& symbols, affine count, affine extent, std::int64_t divisor = 1) {
    count = unclamped(symbols, count), extent = unclamped(symbols, extent);
    if (extent.is_constant()) return count.is_constant() && count.constant >= extent.constant / 2 / divisor;
    if (count.terms == extent.terms) return true;
    if (symbols.context(count) != 0) return false;
    const term& first = symbols.terms[extent.terms];
    if (symbols.coefficient(count, first.symbol) == first.coefficient) return true;
    const atom* limits = sole_atom(symbols, {0, count.terms});
    if (limits != nullptr && divisor > 1 && divides_by_constant(*limits) && limits->kind != atom_kind::mod)
        return limits->b.constant == divisor && follows_extent(symbols, limits->a, extent);
    const auto is_guard = [&](affine factor) { return is_capped_at(symbols, factor, 1); };
    if (limits != nullptr && limits->kind == atom_kind::product && (is_guard(limits->a) || is_guard(limits->b)))
        return follows_extent(symbols, is_guard(limits->a) ? limits->b : limits->a, extent, divisor);
    return limits != nullptr && limits->kind == atom_kind::min &&
           (follows_extent(symbols, limits->a, extent, divisor) || follows_extent(symbols, limits->b, extent, divisor));
}

/// A memlet that slides over nearly all of its array, with one axis of its map for each of the array's.
struct stencil {
    bool exists = true;
    coordinates positions;             // the subscripts, before they are wrapped or clamped
    axis_list pivots;                  // the axis that each of those is solved for; `none` on an extent of 1
    bit_set periodic = 0, clamped = 0; // axes of the array
    bit_set taps = 0;                  // the other axes of the map...
    bool is_window = false;            // ...some of which move a subscript too
    // For each axis of the array: s in `s * pivot + tap`, as in pooling, or -s in `pivot / s`, as in upsampling;
    // else 1.
    axis_list steps;

    constexpr stencil(graph& g, const loop_counts& counts, int memlet, bool may_resample = false)
        : taps(first_bits(counts.size)) {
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
            steps.push(1);
            if (may_resample && own != 0 && pivots[axis] == none && !has(periodic, axis))
                resample(symbols, counts, extent, axis);
            exists = own == 0 ? extent.is(1) && positions[axis].is(0) : pivots[axis] != none && (own & seen) == 0;
            if (own == 0 || !exists) continue;
            exists = !has(periodic, axis) || counts[pivots[axis]] == extent;
            is_window = is_window || !is_single(own);
            seen |= own, taps &= ~bit(pivots[axis]);
        }
        // With other taps it is a product, which has better ways.
        for (const int step : steps)
            exists = exists && (step == 1 || (taps & ~seen) == 0), is_window = is_window || step != 1;
    }

    constexpr int quotients() const {
        int count = 0;
        for (const int step : steps) count += step < 0 ? 1 : 0;
        return count;
    }

private:
    constexpr void resample(const algebra& symbols, const loop_counts& counts, affine extent, int axis) {
        const bit_set own = symbols.variables(positions[axis]);
        if (const atom* quotient = sole_atom(symbols, positions[axis]); quotient != nullptr) {
            const int pivot = symbols.bare_variable(quotient->a);
            if (takes_quotient(*quotient) && quotient->kind != atom_kind::mod && pivot != none &&
                symbols.context(counts[pivot]) == 0)
                pivots[axis] = pivot, steps[axis] = -static_cast<int>(quotient->b.constant);
            return;
        }
        for (bit_set rest = own; rest != 0 && count_of(own) == 2 && symbols.opaque_variables(positions[axis]) == 0;
             rest &= rest - 1) {
            const int pivot = lowest(rest), tap = lowest(own & ~bit(pivot));
            const std::int64_t step = symbols.coefficient(positions[axis], pivot);
            if (step >= 2 && step <= max_split_divisor && symbols.coefficient(positions[axis], tap) == 1 &&
                counts[tap].is_constant() && counts[tap].constant <= 4 * step &&
                follows_extent(symbols, counts[pivot], extent, step))
                pivots[axis] = pivot, steps[axis] = static_cast<int>(step);
        }
    }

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
        : counts(box_counts), g_(g), symbols_(g.symbols), terms_(terms), shape_(shape), place_(place),
          box_size_(box_counts.size) {
        bit_set strided = 0;
        for (int axis = 0; axis < place.size; ++axis)
            strided |= shape.steps[axis] > 1 ? symbols_.variables(shape.positions[axis]) : 0;
        for (bit_set rest = shape.taps & ~strided; rest != 0; rest &= rest - 1) {
            const affine count = terms.counts[lowest(rest)];
            const affine tap = symbols_.variable(counts.size);
            // Going backwards, the taps move the same way as the points, as those of a convolution do.
            const bool flips = has(g.memlets[terms.write].axes, lowest(rest));
            axes_.bind(lowest(rest), flips ? symbols_.subtract(symbols_.add(count, {-1}), tap) : tap);
            counts.push(count);
        }
        coordinates points{{}, place.size};
        for (int axis = 0; axis < place.size; ++axis) {
            const int pivot = shape.pivots[axis];
            if (pivot == none) continue;
            if (shape.steps[axis] != 1) {
                points[axis] = resampled(axis);
                continue;
            }
            const affine offset = symbols_.substitute(symbols_.replace_term(shape.positions[axis], pivot, {}), axes_);
            points[axis] = symbols_.scale(symbols_.subtract(place[axis], offset),
                                          symbols_.coefficient(shape.positions[axis], pivot));
            if (has(shape.periodic, axis))
                points[axis] = symbols_.apply(atom_kind::mod, points[axis], terms.counts[pivot]);
        }
        for (int axis = 0; axis < place.size; ++axis)
            if (shape.pivots[axis] != none) axes_.bind(shape.pivots[axis], points[axis]);
    }

    /// The instruction `root` of the terms, or 0 where no point reaches.
    constexpr formula term_in(tasklet_builder& builder, int root) {
        const tasklet& body = terms_.body;
        list<int> ids(root + 1);
        const formula exists = point_exists(builder);
        for (int n = 0; n <= root; ++n) {
            const bool may_stray = body[n].kind == instruction_kind::read && exists.id != none;
            ids[n] = may_stray ? builder.read(kept_inside(at_place(body[n].code))) : builder.copy(body[n], ids, axes_);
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
        for (bit_set rest = ragged_taps_; rest != 0; rest &= rest - 1)
            all = all & formula{&builder, builder.symbolic(axes_[lowest(rest)])}.is<ops::less>(
                            formula{&builder, builder.symbolic(terms_.counts[lowest(rest)])});
        return all;
    }

private:
    constexpr affine add_tap(std::int64_t count) {
        if (count == 1) return {};
        counts.push({count});
        return symbols_.variable(counts.size - 1);
    }

    /// The point for an axis with a step. With a stride, only the taps that have the element's remainder can reach it.
    constexpr affine resampled(int axis) {
        const std::int64_t step = shape_.steps[axis];
        if (step < 0) return symbols_.add(add_tap(-step), place_[axis], -step);
        const int tap = lowest(symbols_.variables(shape_.positions[axis]) & shape_.taps);
        const affine offset =
            symbols_.replace_term(symbols_.replace_term(shape_.positions[axis], tap, {}), shape_.pivots[axis], {});
        const affine shifted = symbols_.subtract(place_[axis], offset);
        const std::int64_t taps = terms_.counts[tap].constant;
        const affine back = add_tap((taps + step - 1) / step);
        axes_.bind(tap, symbols_.add(symbols_.apply(atom_kind::mod, shifted, {step}), back, step));
        if (taps % step != 0) ragged_taps_ |= bit(tap);
        return symbols_.subtract(symbols_.floor_div(shifted, {step}), back);
    }

    /// A read of the terms, from the box. What moves as the stencil does is simply the place.
    constexpr int at_place(int memlet) {
        memlet_entry moved = g_.memlets[renamed(g_, memlet, axes_)];
        for (int n = 0; n < moved.subscripts.size; ++n)
            for (int axis = 0; axis < place_.size; ++axis)
                if (const affine own = g_.memlets[memlet].subscripts[n];
                    shape_.steps[axis] != 1 &&
                    (own == shape_.positions[axis] ||
                     (own == g_.memlets[terms_.write].subscripts[axis] &&
                      g_.arrays[moved.array].extents[n] == g_.arrays[g_.target_of(terms_)].extents[axis])))
                    moved.subscripts[n] = place_[axis];
        return g_.memlet_at(moved.array, moved.subscripts);
    }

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
    coordinates place_;
    int box_size_;
    substitution axes_;
    bit_set ragged_taps_ = 0; // of the terms: those that the box's may take beyond their count
};

} // namespace memlet::detail::autodiff
