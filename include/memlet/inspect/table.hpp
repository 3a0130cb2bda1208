#pragma once

// Numbers and tables as text, the same in every locale.

#include <memlet/inspect/subject.hpp>

#include <algorithm>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <string>

namespace memlet::detail {

template <std::floating_point Real> std::string with_decimals(Real value, int decimals) {
    char digits[400];
    return {digits, std::to_chars(digits, digits + sizeof(digits), value, std::chars_format::fixed, decimals).ptr};
}

/// Three digits or so, with no exponent.
template <std::floating_point Real> std::string rounded(Real value) {
    return with_decimals(value, value >= Real{100} ? 0 : value >= Real{10} ? 1 : value >= Real{0.1} ? 2 : 3);
}

/// All columns but the last hold numbers and are set flush right, so the width of a name's letters does not matter.
template <std::same_as<std::string> Text> std::string table_of(const list<list<Text>>& rows) {
    list<std::size_t> widths(rows[0].size());
    for (const list<Text>& row : rows)
        for (int n = 0; n < row.size(); ++n) widths[n] = std::max(widths[n], row[n].size());
    Text text;
    for (const list<Text>& row : rows) {
        for (int n = 0; n + 1 < row.size(); ++n) text.append(widths[n] - row[n].size(), ' ').append(row[n]) += "  ";
        text.append(printable(row.back())) += '\n';
    }
    return text;
}

template <class... Cells> list<std::string> row_of(const Cells&... cells) {
    list<std::string> row;
    (row.push(cells), ...);
    return row;
}

/// Of a `node_cost` or a `node_profile`.
template <class Node> std::string name_and_line(const Node& entry) {
    return entry.name + (entry.line == 0 ? "" : " (line " + std::to_string(entry.line) + ")");
}

} // namespace memlet::detail
