#pragma once

// A Python kernel as one side of a row.

#include "comparison.hpp"
#include "python_result.hpp"

#include <memory>

namespace bench {

/// Times the kernel that `peer` has run last.
inline side timed_by(const std::shared_ptr<python_peer>& peer) {
    return [peer](benchmark::State& state) {
        for ([[maybe_unused]] auto iteration : state) state.SetIterationTime(peer->time_turn(0.08));
    };
}

} // namespace bench
