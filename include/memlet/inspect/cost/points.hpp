#pragma once

// Counts the points of a node for the numbers of one call, through all the scopes around it.

#include <memlet/inspect/cost/terms.hpp>

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace memlet::detail {

/// A count that stops at the largest integer.
struct amount {
    std::int64_t value = 0;
    certainty basis = certainty::exact;

    void doubt(certainty other) { basis = other > basis ? other : basis; }

    void add(const amount& more, std::int64_t times = 1) {
        if (times == 0) return;
        checked_arithmetic arithmetic;
        value = arithmetic.add(value, arithmetic.multiply(more.value, times));
        if (arithmetic.overflowed) value = INT64_MAX;
        doubt(more.basis);
    }
};

/// Where the elements of an argument are.
struct strided_data {
    const void* data;
    const std::int64_t* extents;
    const std::int64_t* strides;
};

/// Counts that come from arguments which the kernel only reads are exact. What only a run could tell is taken at its
/// upper bound, or as 1 if it has none.
template <a_subject S> class point_counter {
public:
    /// It counts the node at `position` in one iteration of the scope `within`, or in the whole call if that is `none`.
    /// `data` has an entry for each argument, or is null if they cannot be read. It gives up after `patience` steps.
    point_counter(S& shown, const strided_data* data, int position, int within, std::int64_t patience)
        : s_(shown), data_(data), patience_(patience) {
        for (int scope = parent_of(s_.g, position); scope != within; scope = parent_of(s_.g, scope)) {
            const node& entry = s_.g.nodes[scope];
            scopes_.push({&entry, limit_of(most_iterations(s_.g, scope)), false});
        }
    }

    bool has_given_up() const { return patience_ < 0; }

    /// No run counts for more than `cap`.
    amount total(const list<cost_term>& terms, std::int64_t cap = INT64_MAX) {
        cap_ = cap, terms_ = {};
        bit_set context = 0;
        for (const cost_term& term : terms) {
            terms_.push({&term, {}});
            for (int axis = 0; axis < term.loops.counts.size; ++axis) {
                terms_.back().limits[axis] = limit_of(most_of(s_.g, term.loops, axis));
                context |= s_.g.symbols.context(term.loops.counts[axis]);
            }
        }
        for (enclosing& scope : scopes_) {
            scope.iterations_differ = scope.entry->kind == node_kind::loop && has(context, scope.entry->counter());
            context |= s_.g.symbols.context(scope.entry->counts[0]);
        }
        return terms.empty() ? amount{} : in_scope(scopes_.size() - 1);
    }

private:
    struct number {
        std::int64_t value = 0;
        bool known = false;
    };
    struct enclosing {
        const node* entry = nullptr;
        amount limit;
        bool iterations_differ = false;
    };
    struct bounded_term {
        const cost_term* term = nullptr;
        amount limits[max_axes];
    };

    amount limit_of(const bound& most) const {
        return most.known ? amount{s_.fixed_value(most.value), certainty::at_most} : amount{1, certainty::per_trip};
    }

    number value_of(affine expr) const {
        for (int link = expr.terms; link != 0; link = s_.g.symbols.terms[link].rest) {
            const term& entry = s_.g.symbols.terms[link];
            const number part = entry.symbol < variable_count ? point_[entry.symbol] : value_of_symbol(entry.symbol);
            if (!part.known) return {};
            expr.constant = wrapping_add(expr.constant, wrapping_multiply(entry.coefficient, part.value));
        }
        return {expr.constant, true};
    }

    number value_of_symbol(int symbol) const {
        if (s_.is_fixed(symbol)) return {s_.fixed_value(symbol), true};
        const atom& inner = s_.g.symbols.atom_of(symbol);
        if (inner.kind == atom_kind::counter) return counters_[inner.tag];
        if (inner.kind == atom_kind::load) return element_of(inner);
        const number a = value_of(inner.a);
        if (inner.kind == atom_kind::inside) return a;
        const number b = value_of(inner.b);
        return {value_of_atom(inner.kind, a.value, b.value), a.known && b.known};
    }

    number element_of(const atom& loaded) const {
        const array& source = s_.g.arrays[loaded.tag];
        if (data_ == nullptr || source.where != storage::argument || source.written || source.by_value) return {};
        const strided_data& memory = data_[loaded.tag];
        const coordinates subscripts = s_.g.symbols.position_of(loaded);
        std::int64_t offset = 0;
        for (int axis = 0; axis < subscripts.size; ++axis) {
            const number subscript = value_of(subscripts[axis]);
            if (!subscript.known || subscript.value < 0 || subscript.value >= memory.extents[axis]) return {};
            offset += subscript.value * memory.strides[axis];
        }
        number element;
        visit_dtype(source.type, [&]<class T>(std::type_identity<T>) {
            if constexpr (std::integral<T>) {
                T value;
                std::memcpy(&value, static_cast<const T*>(memory.data) + offset, sizeof(T));
                element = {ops::convert<std::int64_t>(value), true};
            }
        });
        return element;
    }

    amount count_or(affine count, const amount& limit) const {
        const number found = value_of(count);
        return found.known ? amount{std::max<std::int64_t>(found.value, 0)} : limit;
    }

    /// The points on `axes` from `axis` inwards, and on those that their counts depend on; none if the map has none.
    amount points_of(const bounded_term& bounded, bit_set axes, int axis) {
        const loop_counts& counts = bounded.term->loops.counts;
        if (axis == counts.size) return {1};
        bool is_needed = false;
        for (int inner = counts.size - 1; inner > axis; --inner) {
            if (has(axes, inner)) axes |= s_.g.symbols.variables(counts[inner]);
            is_needed = is_needed || has(s_.g.symbols.variables(counts[inner]), axis);
        }
        const amount count = count_or(counts[axis], bounded.limits[axis]);
        amount points{0, count.basis};
        if (count.value == 0) return points;
        point_[axis] = {};
        // A count that stands in for an unknown one says nothing of the values that the axis takes.
        if (!is_needed || count.basis == certainty::per_trip) {
            points.add(points_of(bounded, axes, axis + 1), has(axes, axis) ? count.value : 1);
            return points;
        }
        for (std::int64_t n = 0; n < count.value && --patience_ >= 0; ++n) {
            point_[axis] = {n, true};
            const amount inside = points_of(bounded, axes, axis + 1);
            if (has(axes, axis))
                points.add(inside);
            else
                points.value = std::max(points.value, inside.value), points.doubt(inside.basis);
        }
        return points;
    }

    amount in_one_run() {
        amount all;
        for (const bounded_term& bounded : terms_)
            all.add(points_of(bounded, bounded.term->axes, 0), bounded.term->weight);
        return {std::min(all.value, cap_), all.basis};
    }

    amount in_scope(int level) {
        if (level < 0) return in_one_run();
        const enclosing& scope = scopes_[level];
        const node& entry = *scope.entry;
        const amount iterations =
            entry.kind == node_kind::repeat ? scope.limit : count_or(entry.counts[0], scope.limit);
        amount all{0, iterations.basis};
        if (iterations.value == 0) return all;
        if (entry.kind == node_kind::loop) counters_[entry.counter()] = {};
        if (!scope.iterations_differ || iterations.basis == certainty::per_trip) {
            all.add(in_scope(level - 1), iterations.value);
            return all;
        }
        for (std::int64_t iteration = 0; iteration < iterations.value && --patience_ >= 0; ++iteration) {
            counters_[entry.counter()] = {iteration, true};
            all.add(in_scope(level - 1));
        }
        return all;
    }

    S& s_;
    const strided_data* data_;
    std::int64_t patience_;
    list<enclosing> scopes_; // innermost first
    list<bounded_term> terms_;
    std::int64_t cap_ = 0;
    number point_[max_axes];
    number counters_[max_counters];
};

} // namespace memlet::detail
