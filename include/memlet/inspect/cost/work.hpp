#pragma once

// The arithmetic and the memory traffic of maps and library nodes, as numbers and as formulas.

#include <memlet/inspect/cost/points.hpp>
#include <memlet/inspect/explain.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>

namespace memlet::detail {

struct figure {
    amount number;
    formula symbolic; // only for a whole call
};

struct work {
    figure flops, bytes;
    bool has_narrow_flops = false;
};

template <a_subject S> class work_counter {
public:
    /// `data` has an entry for each argument, or is null if they cannot be read.
    work_counter(S& shown, const strided_data* data, traffic_rule rule) : s_(shown), data_(data), rule_(rule) {}

    static void add(figure& sum, const figure& more) {
        sum.number.add(more.number);
        sum.symbolic.add(more.symbolic, 1);
    }

    /// The node at `position`, or the members of the group there.
    node_range writers_at(int position) const {
        return s_.g.nodes[position].writes() ? node_range{position, position + 1} : body_of(s_.g, position);
    }

    /// The work of each of those, in one iteration of the scope `within`, or in the whole call. Members pass their
    /// tiles and inputs on in the cache, so an array counts only for the one that moves the most of it.
    list<work> of_writers_at(int position, int within = none) {
        const node_range writers = writers_at(position);
        list<work> all(writers.end - writers.begin);
        for (int n = writers.begin; n < writers.end; ++n) {
            term_finder<S> finder(s_, n);
            work& own = all[n - writers.begin];
            own.flops = figure_of(n, within, finder.flops(), INT64_MAX);
            own.flops.number.doubt(finder.basis);
            own.flops.symbolic.basis = std::max(own.flops.symbolic.basis, finder.basis);
            own.has_narrow_flops = finder.has_narrow_flops;
        }
        for (int id = 0; id < s_.g.arrays.size(); ++id)
            if (s_.g.arrays[id].where != storage::tile && !s_.g.arrays[id].by_value)
                for (const bool writes : {false, true}) add_traffic(all, writers, within, id, writes);
        return all;
    }

    std::int64_t value_of(const formula& given) const {
        const double value = std::round(volume_finder(s_).value_of(given.value));
        return value >= 0x1p63 ? INT64_MAX : static_cast<std::int64_t>(std::max(value, 0.0));
    }

    /// Such as "reduction y", after what it writes.
    std::string name_of_writer(int position) const {
        const node& writer = s_.g.nodes[position];
        const bool copies = writer.body.size() == 1 && writer.body[0].kind == instruction_kind::read;
        const char* const kind = writer.is_reduction()     ? "reduction"
                                 : copies                  ? "copy"
                                 : writer.counts.size == 0 ? "tasklet"
                                                           : "map";
        list<int> targets;
        for (const int memlet : writer.outputs()) targets.push_unique(s_.g.array_of(memlet));
        std::string names;
        for (const int id : targets) append(names, ", ", s_.array_names[id]);
        return (writer.kind == node_kind::library ? kind_text(s_, writer) : kind) + " " + names;
    }

private:
    void add_traffic(list<work>& all, node_range writers, int within, int array, bool writes) {
        figure most;
        int mover = none;
        for (int n = writers.begin; n < writers.end; ++n) {
            term_finder<S> finder(s_, n);
            const list<cost_term> terms = writes ? finder.writes(array) : finder.reads(array, rule_);
            figure own = figure_of(n, within, terms, cap_on(array));
            if (!terms.empty() && (mover == none || own.number.value > most.number.value))
                std::swap(own, most), mover = n;
            most.number.doubt(own.number.basis);
            if (!writes && s_.g.writes_to(s_.g.nodes[n], array)) break;
        }
        if (mover != none) add(all[mover - writers.begin].bytes, most);
    }

    std::int64_t cap_on(int array) const {
        if (rule_ == traffic_rule::volumes || s_.g.is_sized_late(array)) return INT64_MAX;
        std::int64_t bytes = size_of(s_.g.arrays[array].type);
        for (const affine& extent : s_.g.arrays[array].extents) {
            amount product;
            product.add({bytes}, std::max<std::int64_t>(s_.fixed_value(extent), 0));
            bytes = product.value;
        }
        return bytes;
    }

    figure figure_of(int position, int within, const list<cost_term>& terms, std::int64_t cap) {
        figure found;
        if (terms.empty()) return found;
        volume_finder volumes(s_);
        for (const cost_term& term : terms)
            found.symbolic.add(volumes.points(position, term.loops, term.axes), static_cast<double>(term.weight));
        found.symbolic = volumes.in_all_runs(position, found.symbolic, within);

        // Walking is exact to the last digit, and sees data, but takes time: a formula stands in for a long walk.
        const bool formula_serves = found.symbolic.basis == certainty::exact && rule_ == traffic_rule::volumes;
        point_counter<S> counter(s_, data_, position, within, formula_serves ? 1 << 16 : 1 << 26);
        found.number = counter.total(terms, cap);
        if (counter.has_given_up())
            found.number = {std::max<std::int64_t>(value_of(found.symbolic), 1), found.symbolic.basis};
        return found;
    }

    S& s_;
    const strided_data* data_;
    traffic_rule rule_;
};

} // namespace memlet::detail
