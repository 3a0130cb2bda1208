// Work that memory bounds, beside a copy that reads and writes as many bytes in all.

#include "memlet_side.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace bench::gpu {
namespace {

// Far more than any cache holds.
constexpr std::int64_t chain_size = 1 << 26;
constexpr std::int64_t sum_size = 1 << 28;

constexpr auto chain = ml::kernel([](auto y, auto a, auto b, auto c) { y = ml::relu(a * b + c) * 0.5 + a; });
constexpr auto sum_of_all = ml::kernel([](auto total, auto x) { total = ml::sum(x); });

using floats = ml::cuda::tensor<float, 1>;

side copy_that_moves(std::int64_t elements) {
    const auto from = std::make_shared<floats>(random_array<float>(elements / 2));
    const auto to = std::make_shared<floats>(elements / 2);
    return timed([from, to] {
        require(cudaMemcpyAsync(to->data(), from->data(), static_cast<std::size_t>(to->size()) * sizeof(float),
                                cudaMemcpyDeviceToDevice, stream()));
    });
}

sides chain_beside_copy() {
    struct operands {
        floats a = random_array<float>(chain_size), b = random_array<float>(chain_size);
        floats c = random_array<float>(chain_size), y{chain_size};
    };
    const auto data = std::make_shared<operands>();
    const call ours = started(data, chain.on(on_stream()).prepare(data->y, data->a, data->b, data->c));
    const auto a = data->a.to_host();
    const auto b = data->b.to_host();
    auto expected = data->c.to_host();
    for (std::int64_t at = 0; at < chain_size; ++at)
        expected(at) = std::max(a(at) * b(at) + expected(at), 0.F) * 0.5F + a(at);
    require_close(data->y.to_host(), expected, 1e-5);
    return {timed(ours), copy_that_moves(4 * chain_size)};
}

sides sum_beside_copy() {
    struct operands {
        floats x = random_array<float>(sum_size);
        ml::cuda::tensor<float, 0> total;
    };
    const auto data = std::make_shared<operands>();
    const call ours = started(data, sum_of_all.on(on_stream()).prepare(data->total, data->x));
    std::array<double, 1> expected{};
    for (const float term : data->x.to_host()) expected[0] += term;
    require_close(data->total.to_host(), expected, 1e-4, std::sqrt(sum_size));
    return {timed(ours), copy_that_moves(sum_size)};
}

} // namespace

void add_bandwidth(std::vector<comparison>& rows) {
    rows.push_back({"element-wise chain, 2^26 floats", "a copy of as many bytes", 0.9, chain_beside_copy});
    rows.push_back({"full sum, 2^28 floats", "a copy of as many bytes", 0.9, sum_beside_copy});
}

} // namespace bench::gpu
