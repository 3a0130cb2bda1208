#pragma once

// The numbers of one call. A frame is plain data, so a device kernel can take it by value.

#include <memlet/support/isa.hpp>
#include <memlet/support/naming.hpp>

#include <cstdint>

namespace memlet::detail::plan {

template <int Rank> struct bound_array {
    void* data;
    std::int64_t origin; // of a tile: how far from `data` subscript 0 would be, in elements
    std::int64_t extents[Rank];
    std::int64_t strides[Rank]; // in elements
};

/// The sizes are at least 1.
template <int Arrays, int Rank, int Arguments, int Symbols, int Counters> struct frame {
    bound_array<Rank> arrays[Arrays];
    std::int64_t scalars[Arguments][2]; // the bytes of each scalar argument
    std::int64_t symbols[Symbols];
    std::int64_t counters[Counters];
    int threads;         // that the caller asks for; 0 leaves it to the executor
    bool has_team;       // threads are standing by, so less work repays using them
    const naming* names; // for messages
};

} // namespace memlet::detail::plan
