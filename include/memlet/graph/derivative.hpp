#pragma once

// The derivatives that a graph is still to get, in terms of its arrays.

#include <memlet/support/containers.hpp>

#include <cstdint>

namespace memlet::detail {

struct graph;

/// Each array is a local that the nodes define. Those between the inputs and the derivatives compute the outputs, and
/// the derivatives hold zeros until those nodes are differentiated.
enum class derivative_part : std::uint8_t {
    input,
    output,
    seed,       // a tangent for each input in forward mode, else a cotangent for each output
    derivative, // the other way round
};

/// One array of one derivative.
struct derivative_entry {
    int number = 0; // of its derivative; inner ones come first
    derivative_part part = derivative_part::input;
    int array = 0;
    bool is_forward = false;
    bool is_nested = false; // it is differentiated in its turn
};

struct differentiation {
    /// Adds the next derivative, or tidies up after the last and clears this. Only a program with derivatives parses
    /// it.
    void (*step)(graph&) = nullptr;
    int done = 0;
    int own_arrays = 0; // how many the program has
    std::int64_t tape_bytes = 0;
};

} // namespace memlet::detail
