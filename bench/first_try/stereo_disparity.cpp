// Computer vision: the shift at which a 5 x 5 window of the left image best matches the right one.

#include "trial.hpp"

#include <algorithm>

namespace {

using namespace ml::indices;

constexpr int rows = 240, columns = 640, shifts = 32, side = 5, stride = columns + shifts + side;

constexpr auto match = ml::kernel([](auto disparity, auto left, auto right) {
    auto cost =
        ml::sum(m.in(0, side), n.in(0, side), ml::abs(left(i + m, j + n) - right(i + m, j + n + k.in(0, shifts))));
    disparity(i.in(0, rows), j.in(0, columns)) = ml::argmin(k, cost);
});

void by_hand(int* __restrict disparity, const float* left, const float* right) {
#pragma omp parallel for
    for (int row = 0; row < rows; ++row) {
        float least[columns], down[columns + 16];
        std::fill_n(least, columns, INFINITY);
        const float* from = left + row * stride;
        int* best = disparity + row * columns;
        for (int shift = 0; shift < shifts; ++shift) {
            const float* to = right + row * stride + shift;
#pragma omp simd
            for (int at = 0; at < columns + side - 1; ++at) {
                float total = 0;
                for (int line = 0; line < side; ++line)
                    total += std::abs(from[line * stride + at] - to[line * stride + at]);
                down[at] = total;
            }
#pragma omp simd
            for (int at = 0; at < columns; ++at) {
                const float cost = down[at] + down[at + 1] + down[at + 2] + down[at + 3] + down[at + 4],
                            old = least[at];
                best[at] = cost < old ? shift : best[at];
                least[at] = cost < old ? cost : old;
            }
        }
    }
}

} // namespace

int main() {
    ml::tensor<float, 2> left(rows + side - 1, stride), right = left;
    ml::tensor<int, 2> disparity(rows, columns), expected = disparity;
    for (auto* image : {&left, &right}) {
        bench::fill_between(*image, 0, 256);
        for (float& grey : *image) grey = std::floor(grey);
    }

    const auto ours = [&] { match(disparity, left, right); };
    const auto peer = [&] { by_hand(expected.data(), left.data(), right.data()); };
    ours();
    peer();
    bench::require_close(disparity, expected, 0);
    bench::race(ours, peer);
}
