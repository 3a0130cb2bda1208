#pragma once

// A profile in Chrome's trace event format: one complete event for each run of a node.

#include <memlet/inspect/json_text.hpp>
#include <memlet/inspect/table.hpp>
#include <memlet/support/run_log.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>

namespace memlet::detail {

template <class Real> json::object trace_event(const std::string& name, Real start, Real nanoseconds) {
    json::object event;
    event.add_text("name", name).add_text("ph", "X").add_integer("pid", 1).add_integer("tid", 1);
    event.add("ts", with_decimals(start / 1e3, 3)).add("dur", with_decimals(nanoseconds / 1e3, 3));
    return event;
}

/// What is known of all the runs of a node together.
template <class Node> std::string trace_totals(const Node& row) {
    constexpr const char* bases[] = {"exact", "at most", "with 1 for each unknown count"};
    json::object totals;
    totals.add_integer("line", row.line).add_integer("calls", row.calls);
    totals.add_integer("flops in all calls", row.flops).add_integer("bytes in all calls", row.bytes);
    totals.add_text("flops and bytes are", bases[static_cast<int>(row.basis)]);
    for (const auto& count : row.counters)
        totals.add(count.event + " in all calls, by thread",
                   count.per_thread.empty()
                       ? json::string_of("unavailable: " + count.why_not)
                       : json::array_of(count.per_thread, [](std::int64_t own) { return std::to_string(own); }));
    return totals.text();
}

template <class Profile, class Runs> std::string chrome_trace(const Profile& profile, Runs runs) {
    // Viewers nest events that start together in the order that they come in.
    std::sort(runs.begin(), runs.end(),
              [](const auto& a, const auto& b) { return a.start != b.start ? a.start < b.start : a.node < b.node; });
    std::int64_t left_out = -std::int64_t{runs.size()};
    for (const auto& row : profile.nodes) left_out += row.calls;
    std::string events = trace_event("call", 0.0, profile.seconds * 1e9)
                             .add("args", json::object().add_integer("runs left out", left_out).text())
                             .text();
    list<bool> is_described(static_cast<int>(profile.nodes.size()));
    for (const auto& run : runs) {
        const auto& row = profile.nodes.at(static_cast<std::size_t>(run.node));
        json::object event = trace_event(row.name, static_cast<double>(run.start), static_cast<double>(run.time));
        if (!is_described[run.node]) event.add("args", trace_totals(row));
        is_described[run.node] = true;
        append(events, ",\n", event.text());
    }
    return "{\"displayTimeUnit\": \"ns\", \"traceEvents\": [\n" + events + "\n]}\n";
}

} // namespace memlet::detail
