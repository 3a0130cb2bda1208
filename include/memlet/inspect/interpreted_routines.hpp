#pragma once

// The routines of the numerical library that the interpreter can run. A file adds those of a header when it includes
// both that and <memlet/json.hpp>, so no other pays for compiling them.

#include <memlet/inspect/interpreter_observer.hpp>
#include <memlet/support/error.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace memlet::detail {

struct typed_array : interpreted_array {
    dtype type = dtype::float64;
};

/// The results come with their extents and types, and gain their elements.
using interpreted_routine = void (*)(std::vector<typed_array>& results, const std::vector<typed_array>& operands);

struct routine_entry {
    std::string_view name;
    interpreted_routine run;
    const routine_entry* next;
};

inline constinit const routine_entry* known_routines = nullptr;

inline interpreted_routine routine_named(std::string_view name) {
    for (const routine_entry* entry = known_routines; entry != nullptr; entry = entry->next)
        if (entry->name == name) return entry->run;
    throw error("to run " + std::string(name) + ", include its header in a file that also includes <memlet/json.hpp>");
}

} // namespace memlet::detail
