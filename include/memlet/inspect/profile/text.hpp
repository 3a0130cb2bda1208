#pragma once

// A profile as a table.

#include <memlet/inspect/table.hpp>
#include <memlet/inspect/volume.hpp>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>

namespace memlet::detail {

template <class Node> bool has_rates(const Node& row) { return row.basis != certainty::per_trip && row.seconds > 0; }

/// Marked if the work is only bounded.
template <class Node> std::string rate_text(const Node& row, double rate) {
    if (row.calls == 0 || (row.flops == 0 && row.bytes == 0)) return "-";
    return !has_rates(row) ? "?" : (row.basis == certainty::at_most ? "<=" : "") + rounded(rate);
}

template <class Roofline> std::string roofline_text(const Roofline& roof) {
    return rounded(roof.float_flops / 1e9) + " GFLOP/s in float, " + rounded(roof.double_flops / 1e9) + " in double, " +
           rounded(roof.bytes / 1e9) + " GB/s from memory";
}

template <class Node> std::string counters_text(const Node& row) {
    std::string text;
    for (const auto& count : row.counters) {
        std::int64_t total = 0;
        std::string threads;
        for (const std::int64_t own : count.per_thread) total += own, append(threads, ", ", std::to_string(own));
        const std::string found = count.per_thread.empty() ? "unavailable: " + count.why_not
                                                           : std::to_string(total) + " (by thread: " + threads + ")";
        text.append("  ").append(printable(count.event)).append(": ").append(printable(found)) += '\n';
    }
    return text.empty() ? text : printable(name_and_line(row)) + "\n" + text;
}

template <class Profile> std::string profile_table(const Profile& profile) {
    const auto milliseconds = [](double seconds) { return with_decimals(seconds * 1e3, 4); };
    const auto percent = [&](double seconds) {
        return profile.seconds > 0 ? with_decimals(100 * seconds / profile.seconds, 1) : "-";
    };
    list<list<std::string>> rows;
    rows.push(row_of("calls", "ms", "% time", "GFLOP/s", "GB/s", "% roof", "node"));
    double rest = profile.seconds;
    std::string counters;
    for (const auto& row : profile.nodes) {
        const auto billions = [&](std::int64_t work) {
            return rate_text(row, has_rates(row) ? static_cast<double>(work) / row.seconds / 1e9 : 0);
        };
        rows.push(row_of(std::to_string(row.calls), milliseconds(row.seconds), percent(row.seconds),
                         billions(row.flops), billions(row.bytes), rate_text(row, 100 * row.roofline_share),
                         std::string(static_cast<std::size_t>(2 * row.depth), ' ') + name_and_line(row)));
        rest -= row.seconds;
        counters += counters_text(row);
    }
    rest = rest > 0 ? rest : 0;
    rows.push(row_of("1", milliseconds(rest), percent(rest), "-", "-", "-", "the rest of the call"));
    rows.push(row_of("", milliseconds(profile.seconds), percent(profile.seconds), "", "", "", "total"));
    return table_of(rows) + "roofline: " + roofline_text(profile.roof) + "\n" + (counters.empty() ? "" : "\n") +
           counters;
}

} // namespace memlet::detail
