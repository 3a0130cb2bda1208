#pragma once

// The values of a Python kernel.

#include "python_peer.hpp"

#include <memlet/npy.hpp>

#include <cstddef>
#include <stdexcept>
#include <string>

namespace bench {

/// Has `peer` run the kernel once, and returns its first result, flat.
template <class... Arrays>
memlet::tensor<float, 1> first_result(python_peer& peer, const std::string& kernel, const Arrays&... arguments) {
    const exchange_folder folder;
    std::size_t at = 0;
    (memlet::save_npy(folder.argument(at++), arguments), ...);
    if (!peer.load(kernel, folder, {})) throw std::runtime_error("the Python peer has no " + kernel);
    return memlet::load_npy<float, 1>(folder.result(0));
}

} // namespace bench
