#pragma once

// An integer literal or table that the kernel has given a name with ml::named.

#include <memlet/graph/graph.hpp>

#include <cstdint>

namespace memlet::detail {

struct named_constant {
    index_name name;
    dtype type = dtype::int64;
    coordinates extents{};
    list<std::int64_t> elements{};
    bool is_ambiguous = false; // something else has the same name
};

} // namespace memlet::detail
