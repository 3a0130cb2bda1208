#pragma once

// The names in a kernel's source. They stay out of the graph, so that they cost nothing until it is shown.

#include <memlet/graph/diagnostic.hpp>
#include <memlet/support/containers.hpp>
#include <memlet/support/naming.hpp>

namespace memlet::detail {

/// An index in a subscript of an argument.
struct index_use {
    int array = 0, axis = 0, line = 0;
    int index = 0;
    bool is_reduced = false;

    constexpr bool operator==(const index_use&) const = default;
};

/// What does not fit goes without a name.
struct given_names {
    static constexpr int max_names = 64, max_uses = 256;

    small_list<index_name, max_names> arguments, values, indices;
    const naming* of_members = &numbered_arguments;
    small_list<index_use, max_uses> uses;
};

} // namespace memlet::detail
