#pragma once

// What lowering and the passes may assume of the machine that will run a graph.

#include <memlet/support/isa.hpp>

#include <string_view>

namespace memlet::detail {

struct graph;

/// Returns its count of changes.
using pass_function = int (*)(graph&);

struct target_machine {
    /// The host launches its work, and would have to wait to hear of a result or a failure.
    bool is_device = false;
    /// Its products go to cuBLAS, which takes few types and scales, and not to OpenBLAS or the engine.
    bool uses_cublas = false;
    /// Its threads combine their terms in one array, rather than in totals of their own.
    bool has_atomics = false;
    bool raises_float_exceptions = true;
    /// It can call a user's code that is not marked for a device.
    bool runs_host_code = true;
    /// Its own code can multiply tiles of a half type.
    bool has_tensor_cores = false;
    /// Finds the passes that only it has. A loaded graph has none, as it runs no more passes.
    pass_function (*pass_named)(std::string_view) = nullptr;

    static constexpr target_machine host() { return {}; }
    static constexpr target_machine cuda() { return {true, true, true, false, false, true}; }
};

} // namespace memlet::detail
