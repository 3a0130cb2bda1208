#pragma once

// Arrays on the device, and a kernel as one side of a row.

#include "comparison.hpp"
#include "values.hpp"

#include <memlet/cuda.hpp>

#include <memory>
#include <utility>

namespace bench::gpu {

namespace ml = memlet;

template <class T, class... Extents> auto random_array(Extents... extents) {
    ml::tensor<T, sizeof...(Extents)> values(extents...);
    fill_randomly(values);
    return ml::cuda::tensor(values);
}

inline ml::cuda::executor on_stream(bool tf32 = false) { return {stream(), tf32}; }

/// Runs a prepared kernel once. The call keeps `data`, which holds the kernel's arguments, alive.
template <class Prepared> call started(std::shared_ptr<void> data, Prepared prepared) {
    const auto run = std::make_shared<Prepared>(std::move(prepared));
    (*run)();
    return [data, run] { (*run)(); };
}

} // namespace bench::gpu
