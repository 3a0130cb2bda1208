#pragma once

// A monotonic clock. <chrono> would add up to a second to the build of each file.

#include <memlet/host/isa.hpp>

#include <cstdint>
#include <ctime>

namespace memlet::detail::host::inline MEMLET_ISA {

inline std::int64_t nanoseconds() {
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (std::int64_t{now.tv_sec} * 1'000'000'000) + now.tv_nsec;
}

} // namespace memlet::detail::host::inline MEMLET_ISA
