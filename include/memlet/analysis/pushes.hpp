#pragma once

// A nest of loops that only pushes to one stream, perhaps under a mask.

#include <memlet/analysis/dependence.hpp>
#include <memlet/analysis/literals.hpp>

namespace memlet::detail {

class push_nest {
public:
    node_range range;
    loop_counts counts; // all but that of the mask
    affine mask{1};     // in their axes

    constexpr push_nest(graph& g, int outermost) : range{outermost, end_of(g, outermost)}, g_(g), symbols_(g.symbols) {
        exists_ = is_nest_of_pushes() && find_counts();
    }

    constexpr bool exists() const { return exists_; }
    constexpr const node& store() const { return g_.nodes[range.end - 2]; }
    constexpr const node& growth() const { return g_.nodes[range.end - 1]; }

    /// The `inside` atom that says where the store goes, or null.
    constexpr const atom* checked_place() const {
        const coordinates& subscripts = g_.memlets[store().write].subscripts;
        if (subscripts.size == 0) return nullptr;
        const affine last = subscripts[subscripts.size - 1];
        const term& only = symbols_.terms[last.terms];
        if (last.constant != 0 || only.rest != 0 || only.coefficient != 1 || only.symbol < variable_count)
            return nullptr;
        return symbols_.atom_of(only.symbol).kind == atom_kind::inside ? &symbols_.atom_of(only.symbol) : nullptr;
    }

    /// With an axis for each counter of the nest. That of the mask comes last.
    constexpr affine in_axes(affine expr) const {
        return symbols_.replace_atoms(expr, atom_kind::counter, counters_,
                                      [this](const atom& counter) { return symbols_.variable(axis_of_[counter.tag]); });
    }

private:
    constexpr bool is_nest_of_pushes() {
        const int scopes = range.end - range.begin - 2;
        if (scopes < 1 || scopes > max_axes) return false;
        for (int n = 0; n < scopes + 2; ++n) {
            const node& entry = g_.nodes[range.begin + n];
            const bool fits = n < scopes ? entry.kind == node_kind::loop || entry.kind == node_kind::branch
                                         : entry.is_plain_map() && entry.counts.size == 0;
            if (!fits || entry.depth != g_.nodes[range.begin].depth + (n < scopes ? n : scopes)) return false;
        }
        counters_ = counters_in(g_, range);
        const update change = update_in(g_, growth());
        if (checked_place() == nullptr || change.combiner != ops::code<ops::add> || change.negated ||
            growth().body.back().type != dtype::int64 || !is_literal(growth().body, change.term, 1))
            return false;
        const atom place = *checked_place();
        return place.a == g_.load(growth().write) && (symbols_.context(place.b) & (counters_ | reads_data)) == 0 &&
               has_one_stream() && depends_on_stream_only_for_place();
    }

    /// The size is updated even if nothing is pushed, so it must be there in any case.
    constexpr bool has_one_stream() {
        const memlet_entry size = g_.memlets[growth().write];
        const memlet_entry element = g_.memlets[store().write];
        if ((size.context & (counters_ | ~any_counter)) != 0 || element.array == size.array) return false;
        for (int axis = 0; axis < size.subscripts.size; ++axis)
            if (!is_surely_inside(g_, size.subscripts[axis], g_.arrays[size.array].extents[axis])) return false;
        for (int axis = 0; axis + 1 < element.subscripts.size; ++axis)
            if ((symbols_.context(element.subscripts[axis]) & (counters_ | ~any_counter)) != 0) return false;
        return true;
    }

    constexpr bool depends_on_stream_only_for_place() const {
        node value = store();
        value.write = none;
        for (const int array : {g_.target_of(store()), g_.target_of(growth())}) {
            if (reads(g_, value, array)) return false;
            for (int n = range.begin; n < range.end - 2; ++n)
                if (loads(g_, g_.nodes[n], array)) return false;
        }
        return true;
    }

    /// Only the innermost count may depend on the others, and it must then be 0 or 1.
    constexpr bool find_counts() {
        for (int n = range.begin; n < range.end - 2; ++n) {
            const affine count = g_.nodes[n].counts[0];
            const bit_set context = symbols_.context(count);
            if ((context & counters_) == 0) {
                // An inner count is not evaluated where an outer one is 0, and may then be unable to.
                if (n > range.begin && (context & ~any_counter) != 0) return false;
                if (g_.nodes[n].kind == node_kind::loop) axis_of_[g_.nodes[n].counter()] = counts.size;
                counts.push(symbols_.max({}, count));
                continue;
            }
            const bound most = extreme(symbols_, count, {}, true, ~bit_set{0});
            const bound least = extreme(symbols_, count, {}, false, ~bit_set{0});
            if (n != range.end - 3 || !most.known || !most.value.is(1) || !least.known || !least.value.is(0))
                return false;
            if (g_.nodes[n].kind == node_kind::loop) axis_of_[g_.nodes[n].counter()] = counts.size;
            mask = in_axes(count);
        }
        return true;
    }

    graph& g_;
    algebra& symbols_;
    bit_set counters_ = 0;
    int axis_of_[max_counters]{};
    bool exists_ = false;
};

} // namespace memlet::detail
