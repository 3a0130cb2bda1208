#pragma once

// Work that memory bounds, beside a copy that reads and writes as many bytes in all.

#include "memlet_side.hpp"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <tuple>

namespace bench::gpu {

inline side copy_that_moves(std::int64_t bytes) {
    const std::int64_t count = bytes / 2 / std::int64_t{sizeof(float)};
    const auto from = std::make_shared<ml::cuda::tensor<float, 1>>(random_array<float>(count));
    const auto to = std::make_shared<ml::cuda::tensor<float, 1>>(count);
    return timed([from, to, count] {
        require(cudaMemcpyAsync(to->data(), from->data(), static_cast<std::size_t>(count) * sizeof(float),
                                cudaMemcpyDeviceToDevice, stream()));
    });
}

struct copy_terms {
    double tolerance = 1e-5, floor = 1; // as in require_close
    int passes = 1;                     // over all the arguments
};

/// `kernel` and `loops` both take a result and then the inputs. These are arrays on the host.
template <class Kernel, class Loops, class Result, class... Inputs>
sides beside_copy(Kernel kernel, Loops loops, copy_terms terms, Result expected, Inputs... inputs) {
    auto arrays = std::tuple{ml::cuda::tensor(expected), ml::cuda::tensor(inputs)...};
    const auto data = std::make_shared<decltype(arrays)>(std::move(arrays));
    const call ours =
        started(data, std::apply([&](auto&... each) { return kernel.on(on_stream()).prepare(each...); }, *data));
    loops(expected, inputs...);
    require_close(std::get<0>(*data).to_host(), expected, terms.tolerance, terms.floor);
    const auto bytes = [](const auto& array) { return array.size() * std::int64_t{sizeof(*array.data())}; };
    const side copy = copy_that_moves((bytes(expected) + ... + bytes(inputs)));
    return {timed(ours), [=] { return terms.passes * copy(); }};
}

inline void add_beside_copy(std::vector<comparison>& rows, const char* work, double goal, sides (*prepare)()) {
    rows.push_back({work, "a copy of as many bytes", goal, prepare});
}

} // namespace bench::gpu
