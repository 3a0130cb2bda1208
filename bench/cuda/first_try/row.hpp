#pragma once

// A plainly written kernel beside its peer in python/torch_cuda_first_try_kernels.py.

#include "../memlet_side.hpp"
#include "python_result.hpp"

#include <algorithm>
#include <memory>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

namespace bench::gpu::first_try {

/// One process serves all rows, since it is slow to start. Null if there is no Python with PyTorch.
inline python_peer* peer() {
    static python_peer torch("torch_cuda_first_try");
    return python_peer::is_wanted("torch") ? &torch : nullptr;
}

/// Random numbers from `low` to `high`. Integers stay below `high`.
template <class T, class... Extents> auto between(double low, double high, Extents... extents) {
    const auto drawn = random_on_host<float>(extents...);
    const double most = std::is_integral_v<T> ? high - 1 : high;
    ml::tensor<T, sizeof...(Extents)> values(extents...);
    std::transform(drawn.begin(), drawn.end(), values.begin(),
                   [=](double value) { return static_cast<T>(std::min(low + (value + 2) / 4 * (high - low), most)); });
    return values;
}

/// The last two arguments of `require_close`.
struct closeness {
    double tolerance, floor = 1;
};

template <class... Arrays> std::vector<float> joined(const Arrays&... arrays) {
    std::vector<float> values;
    (values.insert(values.end(), arrays.begin(), arrays.end()), ...);
    return values;
}

/// All arrays are on the host. The kernel takes the outputs and then the inputs; the peer takes the inputs, and returns
/// the outputs.
template <class Kernel, class... Outputs, class... Inputs>
sides beside_torch(const std::string& name, const Kernel& kernel, closeness close,
                   const std::tuple<Outputs...>& outputs, const Inputs&... inputs) {
    if (peer() == nullptr) return {};
    const auto on_device = [](const auto&... arrays) { return std::make_tuple(ml::cuda::tensor(arrays)...); };
    auto arrays = std::make_pair(std::apply(on_device, outputs), on_device(inputs...));
    const auto data = std::make_shared<decltype(arrays)>(std::move(arrays));
    const auto references = [](auto&... each) { return std::tie(each...); };
    const auto start = [&](auto&... each) { return started(data, kernel.on(on_stream()).prepare(each...)); };
    const call ours =
        std::apply(start, std::tuple_cat(std::apply(references, data->first), std::apply(references, data->second)));
    const auto results = std::apply([](const auto&... each) { return joined(each.to_host()...); }, data->first);
    require_close(results, first_result(*peer(), name, inputs...), close.tolerance, close.floor);
    return {timed(ours), [] { return peer()->time_turn(seconds_per_turn); }};
}

inline comparison row(const std::string& work, sides (*prepare)(), const std::string& peer_name = "torch.compile") {
    return {"first try: " + work, peer_name, 0, prepare};
}

} // namespace bench::gpu::first_try
