#pragma once

// A Python kernel as one side of a row.

#include "comparison.hpp"
#include "python_peer.hpp"

#include <memlet/npy.hpp>

#include <cstddef>
#include <memory>
#include <string>

namespace bench {

/// Has `peer` run the kernel once, and returns its first result, flat.
template <class... Arrays>
ml::tensor<float, 1> first_result(python_peer& peer, const std::string& kernel, const Arrays&... arguments) {
    const exchange_folder folder;
    std::size_t at = 0;
    (ml::save_npy(folder.argument(at++), arguments), ...);
    if (!peer.load(kernel, folder, {})) throw std::runtime_error("the Python peer has no " + kernel);
    return ml::load_npy<float, 1>(folder.result(0));
}

/// Times the kernel that `peer` has run last.
inline side timed_by(const std::shared_ptr<python_peer>& peer) {
    return [peer](benchmark::State& state) {
        for ([[maybe_unused]] auto iteration : state) state.SetIterationTime(peer->time_turn(0.04));
    };
}

} // namespace bench
