#pragma once

// Works out where each index runs: wherever every access is in bounds, unless `.in` says so outright.

#include <memlet/lang/lower/context.hpp>

namespace memlet::detail {

/// One side of one access: `subscript` must stay at or above `axis.low`, or below `axis.high`.
struct demand {
    affine subscript;
    bool upper = false;
    axis_shape axis;
    int source = 0;        // equal for accesses to the same axis of the same array
    bit_set mentioned = 0; // the indices that the user wrote in the subscript
    bool bare = false;
    bool written = false;
    bool usable = true;     // for inference; every access is bounds-checked as well
    bool is_hint = false;   // from an array that has no edge: it gives a range only where nothing else does
    bool is_window = false; // a hint with further indices, as in x(i + k), which counts only if there is no other

    constexpr bool operator==(const demand& other) const {
        return source == other.source && upper == other.upper && subscript == other.subscript &&
               written == other.written && mentioned == other.mentioned && bare == other.bare && usable == other.usable;
    }
};

struct index_range {
    int variable = none;
    affine begin{}, end{}, step{1};
    bool set_outright = false;
    axis_shape narrowed_by{}; // of an inferred range: the axis whose extent a `map` inherits

    constexpr bool operator==(const index_range& other) const {
        return variable == other.variable && begin == other.begin && end == other.end && step == other.step;
    }
};

struct index_constraints {
    list<demand> demands;
    list<index_range> settings;
};

constexpr bit_set dependencies(const algebra& symbols, const index_range& range) {
    return symbols.variables(range.begin) | symbols.variables(range.end) | symbols.variables(range.step);
}

/// Given `factor * v + rest` that must be >= limit (or < limit, if `upper`), tightens the range of v.
constexpr void narrow(algebra& symbols, std::int64_t factor, affine rest, affine limit, bool upper, affine& begin,
                      bound& end) {
    const affine slack = upper ? symbols.add(symbols.subtract(limit, rest), {-1}) : symbols.subtract(rest, limit);
    const affine steps = symbols.floor_div(slack, {factor < 0 ? -factor : factor});
    if (upper != (factor > 0)) {
        begin = symbols.max(begin, symbols.scale(steps, -1));
        return;
    }
    const affine past = symbols.add(steps, {1});
    end = {end.known ? symbols.min(end.value, past) : past, true};
}

/// Requires a target to have the extent of a value, or that of its defined part if that starts at 0.
constexpr void require_equal_or_defined(lowering_context& context, const axis_shape& target, const axis_shape& value,
                                        bool may_broadcast = false) {
    algebra& symbols = context.result.symbols;
    const affine misfit =
        symbols.max(symbols.differs(value.low, {}), symbols.differs(target.extent, symbols.max({}, value.high)));
    context.require_first(check{.failure = diagnostic_kind::extents_differ,
                                .value = symbols.min(symbols.differs(target.extent, value.extent), misfit),
                                .origins = {target.origin, value.origin},
                                .extents = {target.extent, value.extent},
                                .may_broadcast = may_broadcast});
}

class range_solver {
public:
    constexpr range_solver(lowering_context& context, index_constraints& constraints)
        : context_(context), symbols_(context.result.symbols), constraints_(constraints) {}

    /// The ranges of `variables`, in their order but with each after those it depends on. What remains of the
    /// constraints concerns other indices only.
    constexpr list<index_range> solve(const list<int>& variables) {
        list<index_range> ranges(variables.size());
        bit_set all = 0;
        for (const int variable : variables) all |= bit(variable);
        bit_set open = all;
        for (int n = 0; n < variables.size(); ++n) {
            ranges[n] = setting_of(variables[n]);
            if (ranges[n].set_outright) open &= ~bit(variables[n]);
        }
        ranges = in_dependency_order(ranges, all);
        for (int n = ranges.size() - 1; n >= 0; --n)
            if (ranges[n].set_outright) eliminate(ranges[n]);

        // An index that only occurs beside others, as in x(i + k), is inferred once those are known.
        while (open != 0 && !context_.failed()) {
            bit_set inferred = 0;
            for (index_range& range : ranges)
                if (has(open, range.variable) && infer(range, true)) inferred |= bit(range.variable);
            for (const bool windows : {false, true})
                for (index_range& range : ranges)
                    if (inferred == 0 && has(open, range.variable) && take_hints(range, windows))
                        inferred = bit(range.variable);
            if (inferred == 0) context_.fail(diagnostic_kind::unbounded_index, lowest(open));
            for (const index_range& range : ranges)
                if (has(inferred, range.variable)) eliminate(range);
            open &= ~inferred;
        }
        drop(all);
        return ranges;
    }

    /// Infers a range from the accesses that mention only its index. Returns whether they bound it.
    constexpr bool infer(index_range& range, bool with_checks) {
        const bare_axes bare = with_checks ? unify_bare_axes(range.variable) : bare_axes{};
        const list<limit> limits = limits_on(range.variable);
        bound end;
        for (const limit& entry : limits) {
            range.begin = symbols_.max(range.begin, entry.begin);
            if (!entry.end.known) continue;
            range.narrowed_by.extent =
                end.known ? symbols_.min(range.narrowed_by.extent, entry.axis.extent) : entry.axis.extent;
            range.narrowed_by.origin = entry.axis.origin;
            range.narrowed_by.is_thinned = range.narrowed_by.is_thinned || !entry.has_unit_stride;
            end = {end.known ? symbols_.min(end.value, entry.end.value) : entry.end.value, true};
        }
        range.end = end.value;
        if (const demand* const agreed = bare.written != nullptr ? bare.written : bare.read)
            range.narrowed_by = agreed->axis;
        if (!end.known || !with_checks || limits.size() == 1) return end.known;
        for (const demand* const axis : {bare.written, bare.read})
            if (axis != nullptr && !axis->axis.is_thinned) require_covered(range, *axis, limits, true);
        for (const demand& entry : constraints_.demands)
            if (entry.written && entry.upper && bounds(entry, range.variable) && !is_only_bare(entry, range.variable))
                require_covered(range, entry, limits, false);
        // Strided accesses may not narrow a bare axis, so past those checks they need no place in the count. The
        // statements for even and odd elements then have the same one.
        int unit_limits = 0;
        for (const limit& entry : limits) unit_limits += entry.has_unit_stride ? 1 : 0;
        const demand* const whole = bare.written != nullptr ? bare.written : bare.read;
        for (const limit& entry : limits)
            if (whole != nullptr && !whole->axis.is_thinned && unit_limits == 1 && entry.has_unit_stride &&
                entry.end.known)
                range.end = entry.end.value;
        return end.known;
    }

private:
    /// What all axes of one extent allow: in the accesses that take every element, or in those that skip some.
    struct limit {
        axis_shape axis;
        bool has_unit_stride = true;
        affine begin{};
        bound end{};
    };

    /// Of the axes that are subscripted only by the bare index: one that is written, and one that is only read.
    struct bare_axes {
        const demand* written = nullptr;
        const demand* read = nullptr;
    };

    constexpr bool take_hints(index_range& range, bool windows) {
        bool found = false;
        for (const demand& entry : constraints_.demands) {
            if (!entry.is_hint || entry.is_window != windows || entry.mentioned != bit(range.variable)) continue;
            if (found) context_.unify(range.narrowed_by, entry.axis);
            if (!found) range = {range.variable, entry.axis.low, entry.axis.high, {1}, false, entry.axis};
            found = true;
        }
        return found;
    }

    constexpr index_range setting_of(int variable) {
        index_range found{variable};
        for (const index_range& setting : constraints_.settings) {
            if (setting.variable != variable) continue;
            if (has(dependencies(symbols_, setting), end_variable)) context_.fail(diagnostic_kind::misplaced_end);
            if (!found.set_outright) found = setting;
            if (found == setting) continue;
            // One range that ends at ml::end, used on two axes, asks for their extents to agree.
            const bool same_but_for_the_axis = found.begin == setting.begin && found.step == setting.step &&
                                               found.narrowed_by.origin.array != none &&
                                               setting.narrowed_by.origin.array != none &&
                                               symbols_.subtract(found.end, found.narrowed_by.extent) ==
                                                   symbols_.subtract(setting.end, setting.narrowed_by.extent);
            if (same_but_for_the_axis)
                context_.unify(found.narrowed_by, setting.narrowed_by);
            else
                context_.fail(diagnostic_kind::two_ranges, variable);
        }
        if (symbols_.variables(found.step) != 0)
            context_.fail(diagnostic_kind::irregular_range, variable);
        else
            context_.require_nonzero_step(found.step);
        return found;
    }

    constexpr list<index_range> in_dependency_order(const list<index_range>& ranges, bit_set waiting) {
        list<index_range> ordered;
        while (waiting != 0) {
            int n = 0;
            while (n < ranges.size() &&
                   (!has(waiting, ranges[n].variable) || (dependencies(symbols_, ranges[n]) & waiting) != 0))
                ++n;
            if (n == ranges.size()) {
                context_.fail(diagnostic_kind::circular_range, lowest(waiting));
                return ranges;
            }
            ordered.push(ranges[n]);
            waiting &= ~bit(ranges[n].variable);
        }
        return ordered;
    }

    constexpr bool is_only_bare(const demand& entry, int variable) const {
        for (const demand& other : constraints_.demands)
            if (other.source == entry.source && !other.bare && has(other.mentioned, variable)) return false;
        return entry.bare && entry.mentioned == bit(variable);
    }

    /// Axes subscripted only by the bare index must agree.
    constexpr bare_axes unify_bare_axes(int variable) {
        bare_axes found;
        for (const demand& entry : constraints_.demands) {
            if (!entry.upper || !is_only_bare(entry, variable)) continue;
            if (found.written != nullptr && entry.source == found.written->source) continue;
            const demand*& first = entry.written ? found.written : found.read;
            if (first != nullptr) context_.unify(first->axis, entry.axis);
            if (first == nullptr || first->axis.is_thinned) first = &entry;
        }
        if (found.written != nullptr && found.read != nullptr) agree_or_fit(*found.written, *found.read, variable);
        return found;
    }

    /// Instead of agreeing, an output may end just where a stencil stops being defined.
    constexpr void agree_or_fit(const demand& written, const demand& read, int variable) {
        const affine extent = context_.canonical(read.axis.extent);
        affine begin;
        affine end = extent;
        for (const limit& entry : limits_on(variable, &written)) {
            begin = symbols_.max(begin, entry.begin);
            if (entry.end.known) end = symbols_.min(end, entry.end.value);
        }
        if (end == extent || (begin.is_constant() && !begin.is(0))) return context_.unify(written.axis, read.axis);
        require_equal_or_defined(context_, written.axis, {extent, begin, end, read.axis.origin});
    }

    constexpr bool bounds(const demand& entry, int variable) const {
        return entry.usable && symbols_.variables(entry.subscript) == bit(variable) &&
               symbols_.opaque_variables(entry.subscript) == 0;
    }

    /// Those of all accesses but the ones to the axis of `except`.
    constexpr list<limit> limits_on(int variable, const demand* except = nullptr) {
        list<limit> limits;
        for (const demand& entry : constraints_.demands) {
            if (!bounds(entry, variable) || (except != nullptr && entry.source == except->source)) continue;
            axis_shape axis = entry.axis;
            axis.extent = context_.canonical(axis.extent);
            const std::int64_t stride = symbols_.coefficient(entry.subscript, variable);
            const bool is_unit = (stride == 1 || stride == -1) && !axis.is_thinned;
            int n = 0;
            while (n < limits.size() && (limits[n].axis.extent != axis.extent || limits[n].has_unit_stride != is_unit))
                ++n;
            if (n == limits.size()) limits.push({axis, is_unit});
            const affine rest =
                entry.bare ? affine{} : context_.canonical(symbols_.replace_term(entry.subscript, variable, {}));
            narrow(symbols_, stride, rest, context_.canonical(entry.upper ? axis.high : axis.low), entry.upper,
                   limits[n].begin, limits[n].end);
        }
        return limits;
    }

    /// An axis may lose an end only to an axis of its own extent; one that `is_bare`, only to a stencil on that.
    constexpr void require_covered(const index_range& range, const demand& covered, const list<limit>& limits,
                                   bool is_bare) {
        const affine extent = context_.canonical(covered.axis.extent);
        const auto may_narrow = [&](const limit& entry) { return entry.has_unit_stride || !is_bare; };
        affine begin_unexplained = symbols_.min({1}, extent);
        affine end_unexplained = begin_unexplained;
        for (const limit& entry : limits) {
            if (!may_narrow(entry)) continue;
            const affine other_extent = symbols_.differs(entry.axis.extent, extent);
            begin_unexplained =
                symbols_.min(begin_unexplained, symbols_.add(other_extent, symbols_.differs(entry.begin, range.begin)));
            if (entry.end.known)
                end_unexplained = symbols_.min(
                    end_unexplained, symbols_.add(other_extent, symbols_.differs(entry.end.value, range.end)));
        }
        for (const limit& entry : limits) {
            if (entry.axis.extent == extent && may_narrow(entry)) continue;
            const auto blame = [&](affine unexplained, affine own, affine joint) {
                return symbols_.min(unexplained, symbols_.subtract({1}, symbols_.differs(own, joint)));
            };
            affine at_fault = blame(begin_unexplained, entry.begin, range.begin);
            if (entry.end.known) at_fault = symbols_.add(at_fault, blame(end_unexplained, entry.end.value, range.end));
            context_.require(
                check{.failure = covered.written ? diagnostic_kind::partly_written : diagnostic_kind::partly_read,
                      .value = at_fault,
                      .origins = {covered.axis.origin, entry.axis.origin},
                      .extents = {extent, entry.axis.extent}});
        }
    }

    /// Replaces an index, in each demand, by whichever of its first and last values is harder to satisfy.
    constexpr void eliminate(const index_range& range) {
        for (demand& entry : constraints_.demands) {
            if (!has(symbols_.variables(entry.subscript), range.variable)) continue;
            const bool leaves_another =
                (symbols_.variables(entry.subscript) | dependencies(symbols_, range)) != bit(range.variable);
            entry.bare = false;
            entry.usable = entry.usable && leaves_another && !entry.written && range.step.is_constant() &&
                           !range.step.is(0) &&
                           ((symbols_.context(range.begin) | symbols_.context(range.end)) & reads_data) == 0 &&
                           !has(symbols_.opaque_variables(entry.subscript), range.variable);
            if (!entry.usable) continue;
            const bool grows = (symbols_.coefficient(entry.subscript, range.variable) > 0) == (range.step.constant > 0);
            const affine last_step = symbols_.add(iteration_count(symbols_, range.begin, range.end, range.step), {-1});
            entry.subscript = symbols_.replace_term(
                entry.subscript, range.variable,
                grows == entry.upper ? symbols_.add(range.begin, last_step, range.step.constant) : range.begin);
        }
    }

    /// Forgets all about `solved`, since an outer index may have the same name.
    constexpr void drop(bit_set solved) {
        index_constraints outer;
        for (demand entry : constraints_.demands) {
            entry.mentioned &= ~solved;
            if (!entry.usable) entry.subscript = {};
            if ((entry.mentioned | symbols_.variables(entry.subscript)) != 0) outer.demands.push_unique(entry);
        }
        for (const index_range& setting : constraints_.settings) {
            if (has(solved, setting.variable)) continue;
            if ((dependencies(symbols_, setting) & solved) != 0)
                context_.fail(diagnostic_kind::circular_range, setting.variable);
            outer.settings.push(setting);
        }
        constraints_ = static_cast<index_constraints&&>(outer);
    }

    lowering_context& context_;
    algebra& symbols_;
    index_constraints& constraints_;
};

} // namespace memlet::detail
