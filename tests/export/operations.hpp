#pragma once

// Every operation of the language on the edge cases of a type, with the interpreter's results.

#include "passes/stages.hpp"

#include <memlet/inspect/print.hpp>

#include <string>
#include <vector>

namespace memlet::testing {

/// Row-major. As text, every element is exact; a complex one is two numbers.
struct exact_array {
    std::string name;
    std::vector<std::int64_t> extents;
    std::vector<std::string> elements;
};

struct operation_sweep {
    program code; // takes two vectors, and returns one for each operation and conversion
    std::vector<exact_array> arguments, results;
    std::vector<dtype> result_types;
};

/// Results of a later kind than `highest` are left out.
operation_sweep every_operation_on(dtype type, number_kind highest);

/// The arguments and then the results that a graph leaves, or nothing if one of its checks fails.
std::vector<exact_array> interpret_exactly(const graph& g, const std::vector<numbers>& arguments);

template <number T> std::string exact_text(T value) {
    if constexpr (complex_number<T>)
        return exact_text(value.real()) + " " + exact_text(value.imag());
    else if constexpr (std::integral<T>)
        return std::to_string(value);
    else
        return real_text(ops::convert<double>(value));
}

} // namespace memlet::testing
