// Element-wise statements, of several ranks, types and alignments.

#include "beside_copy.hpp"

#include <algorithm>
#include <cstdint>
#include <vector>

namespace bench::gpu {
namespace {

using namespace ml::indices;

template <class T, int... Extents> sides chain() {
    constexpr auto kernel = ml::kernel([](auto y, auto a, auto b, auto c) { y = ml::relu(a * b + c) * 0.5 + a; });
    const auto loops = [](auto& y, const auto& a, const auto& b, const auto& c) {
        for (std::int64_t at = 0; at < y.size(); ++at) {
            const float first = a.data()[at], second = b.data()[at], third = c.data()[at];
            y.data()[at] = T(std::max(first * second + third, 0.F) * 0.5F + first);
        }
    };
    const auto array = [] { return random_on_host<T>(Extents...); };
    return beside_copy(kernel, loops, {sizeof(T) == 2 ? 2e-3 : 1e-5}, array(), array(), array(), array());
}

template <int Side> sides scaled_channels() {
    constexpr auto kernel = ml::kernel(
        [](auto y, auto x, auto scale, auto shift) { y(n, k, i, j) = ml::relu(x(n, k, i, j) * scale(k) + shift(k)); });
    constexpr int images = 48, channels = 256;
    const auto loops = [](auto& y, const auto& x, const auto& scale, const auto& shift) {
        for (int at = 0; at < y.size(); ++at) {
            const int channel = at / (Side * Side) % channels;
            y.data()[at] = std::max(x.data()[at] * scale(channel) + shift(channel), 0.F);
        }
    };
    const auto array = [] { return random_on_host<float>(images, channels, Side, Side); };
    return beside_copy(kernel, loops, {}, array(), array(), random_on_host<float>(channels),
                       random_on_host<float>(channels));
}

sides transpose_and_add() {
    constexpr auto kernel = ml::kernel([](auto y, auto a, auto b) { y = a + ml::transpose(b); });
    constexpr int side = 6000;
    const auto loops = [](auto& y, const auto& a, const auto& b) {
        for (int row = 0; row < side; ++row)
            for (int column = 0; column < side; ++column) y(row, column) = a(row, column) + b(column, row);
    };
    const auto array = [] { return random_on_host<float>(side, side); };
    return beside_copy(kernel, loops, {}, array(), array(), array());
}

} // namespace

void add_element_wise(std::vector<comparison>& rows) {
    add_beside_copy(rows, "element-wise chain, 2^25 floats", 0.9, chain<float, 1 << 25>);
    add_beside_copy(rows, "element-wise chain, 33 x 63 x 127 x 127 floats", 0.9, chain<float, 33, 63, 127, 127>);
    add_beside_copy(rows, "element-wise chain, 2^23 x 3 halves", 0.9, chain<Eigen::half, 1 << 23, 3>);
    add_beside_copy(rows, "scaled channels, 48 x 256 x 56^2 floats", 0.9, scaled_channels<56>);
    add_beside_copy(rows, "scaled channels, 48 x 256 x 55^2 floats", 0.9, scaled_channels<55>);
    add_beside_copy(rows, "transpose and add, 6000^2 floats", 0, transpose_and_add);
}

} // namespace bench::gpu
