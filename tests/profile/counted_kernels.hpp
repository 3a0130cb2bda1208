#pragma once

// Kernels for the tests of PAPI, which know on which thread they do their work.

#include <memlet/memlet.hpp>
#include <memlet/papi.hpp>

#include <string_view>

namespace counted {

/// How often this thread has called the function `tick`.
inline thread_local long long ticks = 0;

inline constexpr int size = 600'000;

#if defined(_OPENMP)
inline constexpr int threads = 3;
#else
inline constexpr int threads = 1;
#endif

extern const int line_of_the_sum;

/// Statement by statement: a map into `y` with `size` ticks, a sum into `total` with as many, a tasklet with one, a
/// node of the user's with five, and the copies of their results. The map runs `iterations` times, and throws if it
/// `fails`.
memlet::kernel_profile profile(const memlet::papi& wanted, int most_threads = threads, int iterations = 1,
                               bool fails = false);

/// The first whose name starts so.
const memlet::node_profile& row(const memlet::kernel_profile& profile, std::string_view name);

} // namespace counted
