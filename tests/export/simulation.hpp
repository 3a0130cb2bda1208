#pragma once

// Runs an exported module in Icarus Verilog.

#include "export/operations.hpp"

#include <memlet/support/dtype.hpp>

#include <ranges>
#include <string>
#include <vector>

namespace memlet::testing {

/// What goes into the ports of this name, or must come out of them.
struct port_stream {
    std::string name;
    dtype type = dtype::int32;
    std::vector<std::string> elements;
};

template <std::ranges::range Elements> port_stream port_with(const std::string& name, const Elements& elements) {
    port_stream stream{name, dtype_of<std::ranges::range_value_t<Elements>>, {}};
    for (const auto element : elements) stream.elements.push_back(exact_text(element));
    return stream;
}

struct test_bench {
    std::vector<port_stream> inputs, outputs;
    std::string parameters{}; // as in `.GAIN(3)`
    std::string values{};     // as in `.scale_value(64'd3)`
};

/// Says so if Icarus is missing.
bool can_simulate();

/// Sends the inputs three times, with a reset in mid-stream before each: with no stalls, when the module must take a
/// beat in every cycle; with ports that stall at random; and to receivers that stall until they see a valid element.
void check_simulation(const std::string& module, const test_bench& bench);

} // namespace memlet::testing
