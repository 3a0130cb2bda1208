#pragma once

// Puts the times of a call together with the work of its nodes.

#include <memlet/inspect/cost/work.hpp>
#include <memlet/inspect/profile/report.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>

namespace memlet::detail {

/// It is made before the call, which may change the data that counts come from, if arguments overlap.
template <class S> class profile_maker {
public:
    /// `data` has an entry for each argument, or is null if they cannot be read; it is not kept. It marks in the log
    /// what `counters` chooses, unless that is null.
    MEMLET_NOINLINE profile_maker(S shown, const strided_data* data, run_log& log, counter_source* counters)
        : s_(std::move(shown)), log_(log) {
        work_counter<S> work(s_, data, traffic_rule::compulsory);
        for (int n = 0; n < s_.g.nodes.size(); n = rows_.back().end) add_row(work, n, counters);
        if (counters != nullptr) counters->finish_choosing();
    }

    /// Once the log is complete.
    MEMLET_NOINLINE kernel_profile finish(const roofline& roof) {
        kernel_profile profile;
        profile.seconds = static_cast<double>(log_.time) / 1e9;
        profile.roof = roof;
        list<int> row_at(s_.g.nodes.size());
        for (const row& entry : rows_) {
            row_at[entry.begin] = static_cast<int>(profile.nodes.size());
            profile.nodes.push_back(figures_of(entry, roof));
        }
        profile.runs_ = std::move(log_.runs);
        for (timed_run& run : profile.runs_) run.node = row_at[run.node];
        return profile;
    }

private:
    /// The work of a node or group in one iteration of a scope whose iterations the call counts, or else in the whole
    /// call.
    struct share {
        amount flops, bytes;
        bool has_narrow_flops = false;
        int scope = none;

        certainty basis() const { return std::max(flops.basis, bytes.basis); }
    };

    /// The nodes from `begin` up to `end`. A scope whose nodes are timed is a row without them.
    struct row {
        int begin = 0, end = 0;
        std::string name;
        int line = 0;
        list<share> shares;
    };

    int end_of_row(int position) const {
        const node& first = s_.g.nodes[position];
        int end = end_of(s_.g, position);
        if (!first.is_resident()) return end > position + 1 && log_.nodes[position + 1].is_timed ? position + 1 : end;
        while (end < s_.g.nodes.size() && s_.g.nodes[end].is_resident() && s_.g.nodes[end].depth == first.depth)
            end = end_of(s_.g, end);
        return end;
    }

    static const char* heading_of(const node& first) {
        if (first.is_resident()) return "persistent kernel";
        switch (first.kind) {
        case node_kind::group: return "group";
        case node_kind::check: return "check";
        case node_kind::loop: return first.is_parallel_loop() ? "parallel loop" : "loop";
        case node_kind::branch: return "when";
        case node_kind::repeat: return "loop_while";
        default: return "";
        }
    }

    void add_row(work_counter<S>& work, int position, counter_source* counters) {
        row entry{position, end_of_row(position), heading_of(s_.g.nodes[position]), s_.g.nodes[position].line, {}};
        node_record& record = log_.nodes[position];
        list<std::string> names;
        for (int n = entry.begin; n < entry.end; ++n) {
            const node& member = s_.g.nodes[n];
            if (member.kind == node_kind::group || (member.writes() && member.tiled_axes.size == 0))
                entry.shares.push(share_of(work, n));
            if (!member.writes()) continue;
            names.push_unique(work.name_of_writer(n));
            if (entry.line == 0) entry.line = member.line;
            record.calls_a_library = record.calls_a_library || member.kind == node_kind::library;
            if (counters != nullptr && counters->chooses(member.line, s_.array_names[s_.g.target_of(member)]))
                record.is_counted = true, record.counts = counters->events();
        }
        for (int n = 0; n < names.size(); ++n) append(entry.name, n == 0 ? ": " : ", ", names[n]);
        rows_.push(std::move(entry));
    }

    /// The most certain one, and of those the one for the innermost scope, whose iterations leave the least to bounds.
    share share_of(work_counter<S>& work, int position) {
        share best = share_within(work, position, none);
        const bool is_known = best.basis() == certainty::exact;
        for (int scope = parent_of(s_.g, position); scope != none && !is_known; scope = parent_of(s_.g, scope)) {
            if (!log_.nodes[scope].counts_iterations) continue;
            const share other = share_within(work, position, scope);
            if (other.basis() < best.basis() || (other.basis() == best.basis() && best.scope == none)) best = other;
        }
        return best;
    }

    static share share_within(work_counter<S>& work, int position, int scope) {
        share all;
        all.scope = scope;
        for (const auto& own : work.of_writers_at(position, scope)) {
            all.flops.add(own.flops.number), all.bytes.add(own.bytes.number);
            all.has_narrow_flops = all.has_narrow_flops || own.has_narrow_flops;
        }
        return all;
    }

    node_profile figures_of(const row& entry, const roofline& roof) {
        node_record& record = log_.nodes[entry.begin];
        std::int64_t time = record.time;
        for (const row& other : rows_)
            if (parent_of(s_.g, other.begin) == entry.begin) time -= log_.nodes[other.begin].time;

        share all;
        double seconds_of_arithmetic = 0;
        for (const share& part : entry.shares) {
            const std::int64_t times = record.calls == 0    ? 0
                                       : part.scope == none ? 1
                                                            : log_.nodes[part.scope].iterations;
            all.flops.add(part.flops, times), all.bytes.add(part.bytes, times);
            seconds_of_arithmetic += static_cast<double>(part.flops.value) * static_cast<double>(times) /
                                     (part.has_narrow_flops ? roof.float_flops : roof.double_flops);
        }
        for (event_count& count : record.counts)
            if (count.per_thread.empty() && count.why_not.empty()) count.why_not = "the node did not run";

        node_profile found{entry.name,
                           entry.line,
                           s_.g.nodes[entry.begin].depth,
                           record.calls,
                           static_cast<double>(time) / 1e9,
                           all.flops.value,
                           all.bytes.value,
                           all.basis(),
                           std::numeric_limits<double>::quiet_NaN(),
                           std::move(record.counts)};
        if (has_rates(found))
            found.roofline_share =
                std::max(seconds_of_arithmetic, static_cast<double>(found.bytes) / roof.bytes) / found.seconds;
        return found;
    }

    S s_;
    run_log& log_;
    list<row> rows_;
};

} // namespace memlet::detail
