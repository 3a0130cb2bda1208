#pragma once

// A stand-in for PAPI. It has the events TICKS and TWICE, which count the calling thread's ticks, and CLASHING, which
// cannot be counted with TICKS. It refuses what PAPI does, and any use of an event set by another thread.

#include <atomic>

namespace stand_in {

inline std::atomic<int> live_sets = 0, misuses = 0;
inline std::atomic<bool> starts_only_on_the_first_thread = false;

} // namespace stand_in
