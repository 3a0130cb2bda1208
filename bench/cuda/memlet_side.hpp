#pragma once

// Arrays on the device, and a kernel as one side of a row.

#include "comparison.hpp"
#include "values.hpp"

#include <memlet/cuda.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

namespace bench::gpu {

namespace ml = memlet;

/// The numbers repeat after a prime count of them, since time on a GPU is too dear to spend on drawing more.
template <class T, class... Extents> auto random_on_host(Extents... extents) {
    ml::tensor<T, sizeof...(Extents)> values(extents...);
    std::span<T> period(values.data(), std::min<std::size_t>(values.size(), 1'000'003));
    fill_randomly(period);
    for (std::int64_t at = std::ssize(period); at < values.size(); at += std::ssize(period))
        std::copy_n(period.begin(), std::min(std::ssize(period), values.size() - at), values.data() + at);
    return values;
}

template <class T, class... Extents> auto random_array(Extents... extents) {
    return ml::cuda::tensor(random_on_host<T>(extents...));
}

inline ml::cuda::executor on_stream(bool tf32 = false) { return {stream(), tf32}; }

/// Runs a prepared kernel once. The call keeps `data`, which holds the kernel's arguments, alive.
template <class Prepared> call started(std::shared_ptr<void> data, Prepared prepared) {
    const auto run = std::make_shared<Prepared>(std::move(prepared));
    (*run)();
    return [data, run] { (*run)(); };
}

} // namespace bench::gpu
