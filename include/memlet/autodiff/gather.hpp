#pragma once

// Adds up the terms that stencils give an array, in one map over its elements.

#include <memlet/autodiff/stencil.hpp>

#include <utility>

namespace memlet::detail::autodiff {

/// Terms are a map whose write names the array that they are for, and whose points may meet in an element.
class gatherer {
public:
    list<node> nodes;     // they make the sum
    list<node> left_over; // terms that must still be added to it point by point

    constexpr gatherer(graph& g, int array, int line)
        : g_(g), symbols_(g.symbols), array_(array), line_(line), all_(g, array) {}

    /// Returns a new array. It starts from `earlier`, unless that is `none`.
    constexpr int sum_of(list<node> terms, int earlier) {
        list<node> inside;
        list<node> clamped;
        for (node& one : terms) {
            const stencil shape(g_, one.counts, one.write, true);
            (shape.clamped == 0 || term_inside_padding(g_, one, shape) != none ? inside : clamped).push(std::move(one));
        }
        tasklet_builder builder(g_);
        formula total{&builder, earlier == none ? none : builder.read(g_.memlet_at(earlier, all_.position))};
        if (!clamped.empty()) add(total, {&builder, builder.read(beyond_edges(clamped))});
        for (node& one : inside) add(total, term_at(builder, one, all_.counts, all_.position));
        const int sum = add_array_like(g_, array_, total.type());
        nodes.push(map_of(all_.counts, g_.memlet_at(sum, all_.position), builder.finish(total.id), line_));
        return sum;
    }

private:
    static constexpr void add(formula& total, formula term) { total = total.id == none ? term : total + term; }

    constexpr formula term_at(tasklet_builder& builder, node& terms, const loop_counts& counts,
                              const coordinates& place) {
        const stencil shape(g_, terms.counts, terms.write, true);
        const int inner = term_inside_padding(g_, terms, shape);
        // Subscripts from data are checked, so they must not be evaluated where there is no point.
        if (context_of_body(terms.body) != 0 || reads_guarded_value(terms)) {
            nodes.push(stored(g_, terms.counts, terms.body, terms.line));
            terms.body = read_of(g_, nodes.back().write);
            return term_at(builder, terms, shape, terms.body.size() - 1, counts, place);
        }
        return term_at(builder, terms, shape, inner == none ? terms.body.size() - 1 : inner, counts, place);
    }

    constexpr formula term_at(tasklet_builder& builder, const node& terms, const stencil& shape, int root,
                              const loop_counts& counts, const coordinates& place) {
        stencil_solver solver(g_, terms, shape, counts, place);
        if (solver.counts.size == counts.size) return solver.term_in(builder, root);
        tasklet_builder inner(g_);
        const int term = solver.term_in(inner, root).id;
        // As one plain map, the passes can give each remainder of a stride its own code.
        if (const std::int64_t taps = strided_taps(shape, solver.counts, counts.size); taps <= max_written_taps) {
            const tasklet one = inner.finish(term);
            formula total{&builder, none};
            for (std::int64_t n = 0; n < taps; ++n) {
                substitution tap;
                std::int64_t rest = n;
                for (int axis = counts.size; axis < solver.counts.size; rest /= solver.counts[axis++].constant)
                    tap.bind(axis, {rest % solver.counts[axis].constant});
                add(total, {&builder, builder.copy(one, tap).back()});
            }
            return total;
        }
        if (const affine suits = pays_for(terms, shape); !suits.is(1)) {
            solver.counts[counts.size] = symbols_.multiply(solver.counts[counts.size], suits);
            left_over.push(terms);
            left_over.back().counts[0] = symbols_.multiply(terms.counts[0], symbols_.subtract({1}, suits));
        }
        nodes.push(stored(g_, solver.counts, inner.finish(term), terms.line,
                          first_bits(solver.counts.size) & ~first_bits(counts.size)));
        return {&builder, builder.read(nodes.back().write)};
    }

    static constexpr std::int64_t max_written_taps = 9;

    /// How many the axes from `first` on make, if the stencil has a stride; else more than are written out.
    static constexpr std::int64_t strided_taps(const stencil& shape, const loop_counts& counts, int first) {
        bool has_stride = false;
        for (const int step : shape.steps) has_stride = has_stride || step > 1;
        std::int64_t taps = 1;
        for (int axis = first; axis < counts.size && has_stride; ++axis) {
            has_stride =
                counts[axis].is_constant() && counts[axis].constant >= 1 && counts[axis].constant <= max_written_taps;
            taps *= has_stride ? counts[axis].constant : 1;
        }
        return has_stride ? taps : max_written_taps + 1;
    }

    constexpr bit_set context_of_body(const tasklet& body) const {
        bit_set context = 0;
        for (const instruction& entry : body)
            context |=
                entry.kind == instruction_kind::read ? g_.memlets[entry.code].context : symbols_.context(entry.value);
        return context & ~any_counter;
    }

    /// Whether a factor of 0 in a count may rule out all terms, and also the map that fills one of their inputs.
    constexpr bool reads_guarded_value(const node& terms) const {
        const auto is_guarded = [&](const node& map) {
            const atom* first = map.counts.size > 0 ? sole_atom(symbols_, map.counts[0]) : nullptr;
            return first != nullptr && first->kind == atom_kind::product &&
                   (is_capped_at(symbols_, first->a, 1) || is_capped_at(symbols_, first->b, 1));
        };
        if (!is_guarded(terms)) return false;
        for (const node& other : g_.nodes)
            if (other.kind == node_kind::map && is_guarded(other) && reads(g_, terms, g_.target_of(other))) return true;
        return false;
    }

    /// Each element tries all taps, which would be quadratic for a window that is nearly as long as its array.
    constexpr affine pays_for(const node& terms, const stencil& shape) const {
        affine pays{1};
        for (int axis = 0; axis < shape.pivots.size; ++axis) {
            const bit_set taps = symbols_.variables(shape.positions[axis]) & shape.taps;
            const affine extent = g_.arrays[array_].extents[axis];
            if (taps == 0 || terms.counts[lowest(taps)].is_constant() || terms.counts[shape.pivots[axis]] == extent)
                continue;
            pays = symbols_.min(pays, symbols_.apply(atom_kind::exceeds,
                                                     symbols_.add({16}, terms.counts[shape.pivots[axis]], 4), extent));
        }
        return pays;
    }

    /// Sums the terms on a clamped array as if that went on. What lies outside is left over for its edges. Returns the
    /// memlet that reads the rest.
    constexpr int beyond_edges(list<node>& terms) {
        const coordinates extents = g_.arrays[array_].extents;
        coordinates before{{}, extents.size};
        coordinates after = before;
        for (const node& one : terms) {
            const stencil shape(g_, one.counts, one.write, true);
            for (int axis = 0; axis < extents.size; ++axis) {
                if (!has(shape.clamped, axis)) continue;
                const affine last = extreme(symbols_, shape.positions[axis], one.counts, true).value;
                before[axis] =
                    symbols_.max(before[axis],
                                 symbols_.scale(extreme(symbols_, shape.positions[axis], one.counts, false).value, -1));
                after[axis] = symbols_.max(after[axis], symbols_.subtract(symbols_.add(last, {1}), extents[axis]));
            }
        }
        coordinates wider = extents;
        for (int axis = 0; axis < extents.size; ++axis)
            wider[axis] = symbols_.add(extents[axis], symbols_.add(before[axis], after[axis]));
        const box around(symbols_, wider);
        coordinates place = around.position;
        coordinates middle = all_.position;
        for (int axis = 0; axis < extents.size; ++axis)
            place[axis] = symbols_.subtract(place[axis], before[axis]),
            middle[axis] = symbols_.add(middle[axis], before[axis]);

        tasklet_builder builder(g_);
        formula total{&builder, none};
        for (node& one : terms) add(total, term_at(builder, one, around.counts, place));
        const int wide = add_array(g_, total.type(), wider);
        nodes.push(map_of(around.counts, g_.memlet_at(wide, around.position), builder.finish(total.id), line_));
        for (int axis = 0; axis < extents.size; ++axis) {
            add_slab(wide, before, axis, {}, before[axis]);
            add_slab(wide, before, axis, symbols_.add(before[axis], extents[axis]), after[axis]);
        }
        return g_.memlet_at(wide, middle);
    }

    /// The layers of `wide` from `first` on along one axis, but for what an earlier axis has taken.
    constexpr void add_slab(int wide, const coordinates& before, int across, affine first, affine layers) {
        if (layers.is(0)) return;
        const coordinates extents = g_.arrays[array_].extents;
        coordinates sizes = g_.arrays[wide].extents;
        for (int axis = 0; axis < across; ++axis) sizes[axis] = extents[axis];
        sizes[across] = layers;
        box slab(symbols_, sizes);
        coordinates edge = slab.position;
        affine has_elements{1};
        for (int axis = 0; axis < extents.size; ++axis) {
            if (axis <= across)
                slab.position[axis] = symbols_.add(slab.position[axis], axis == across ? first : before[axis]);
            const affine last = symbols_.add(extents[axis], {-1});
            if (axis == across) edge[axis] = first.is(0) ? affine{} : last;
            if (axis > across && sizes[axis] != extents[axis])
                edge[axis] = symbols_.max(symbols_.min(symbols_.subtract(edge[axis], before[axis]), last), {});
            if (axis >= across) has_elements = symbols_.min(has_elements, symbols_.max({}, extents[axis]));
        }
        if (slab.counts.size == 0) slab.counts.push({1});
        slab.counts[0] = symbols_.multiply(slab.counts[0], has_elements);
        left_over.push(
            map_of(slab.counts, g_.memlet_at(array_, edge), read_of(g_, g_.memlet_at(wide, slab.position)), line_));
    }

    graph& g_;
    algebra& symbols_;
    int array_, line_;
    box all_;
};

} // namespace memlet::detail::autodiff
