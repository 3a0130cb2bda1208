#pragma once

// The compiler's stages and the interpreter, at run time. They are slow to compile, so each is compiled only once.

#include <memlet/graph/graph.hpp>
#include <memlet/inspect/interpreter_observer.hpp>
#include <memlet/lang/program.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace memlet::testing {

using namespace detail;

/// An array of any real or integer type, row-major.
struct numbers {
    std::vector<std::int64_t> extents;
    std::vector<double> elements;
};

/// What running a graph left: its arguments and then its results, or else why it stopped.
struct outcome {
    std::vector<numbers> arrays;
    bool refused = false;  // by one of the graph's checks
    std::string violation; // the graph did what none may
    // For each call of a callable, in order: its line as an array, its operands, and then all written arguments.
    std::vector<std::vector<numbers>> observations{};
};

outcome interpret(const graph& g, const std::vector<numbers>& arguments, interpreter_observer* observer = nullptr);

graph lowered(const program& code);
std::vector<std::string_view> pass_names();
list<int> optional_passes();
target_machine device_target();
/// Whether a pass of this name runs for the host, or else for a device.
bool serves(std::string_view pass, bool on_device);
bool is_finished(const graph& g);
/// Returns the pass's count of changes.
int apply_next_pass(graph& g);
graph optimised(const program& code);
graph compacted(const graph& g);
graph frozen_and_thawed(const graph& g);
std::string violation_in_form(graph g);
/// That, or else a `doubt_about` it.
std::string violation_in(const graph& g);
std::string listing(const graph& g);
std::string explanation(const graph& g);

} // namespace memlet::testing
