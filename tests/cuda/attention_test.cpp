#include "cuda/support.hpp"

#include <algorithm>
#include <cmath>
#include <concepts>
#include <random>
#include <vector>

using namespace ml::indices;
using namespace support;

namespace {

/// Two heads of queries share each head of keys. A query sees the `window` keys up to `offset` beyond its own place.
constexpr auto windowed_attention =
    ml::kernel([](auto out, auto query, auto key, auto value, auto bias, auto offset, auto window) {
        auto plain = ml::sum(l, query(i, n, l) * key(n / 2, j, l)) / ml::sqrt(query.extent(2)) + bias(j);
        auto score = ml::where(j <= i + offset && j > i + offset - window, plain, -infinity);
        auto e = ml::exp(score - ml::max_of(j, score));
        out(i, n, k) = ml::sum(j, e / ml::sum(j, e) * value(n / 2, j, k));
    });

template <class T> struct attention_case {
    static constexpr int heads = 2;

    int rows, keys, depth, columns, offset, window;
    ml::tensor<T, 3> query = drawn(rows, heads, depth), key = drawn(1, keys, depth), value = drawn(1, keys, columns);
    ml::tensor<float, 1> bias = sample<float>(1, keys);

    static ml::tensor<T, 3> drawn(int first, int second, int third) {
        static std::minstd_rand random(1);
        ml::tensor<T, 3> made(first, second, third);
        for (T& element : made) element = T(std::uniform_real_distribution<float>(-2, 2)(random));
        return made;
    }

    std::vector<double> weights_of(int row, int head) const {
        std::vector<double> weights =
            tabulate(keys, [&](int at) -> double {
                if (at > row + offset || at <= row + offset - window) return -infinity;
                const auto term = [&](int t) {
                    return static_cast<double>(query(row, head, t)) * static_cast<double>(key(0, at, t));
                };
                return (total(depth, term) / std::sqrt(depth)) + bias(at);
            }).all;
        const double greatest = *std::max_element(weights.begin(), weights.end());
        for (double& weight : weights) weight = std::exp(weight - greatest);
        return weights;
    }

    /// The weights and the result are each rounded once.
    void check() const {
        ml::cuda::tensor<T, 3> out(rows, heads, columns);
        windowed_attention.on(gpu())(out, on_device(query), on_device(key), on_device(value), on_device(bias), offset,
                                     window);
        const auto found = out.to_host();
        int wrong = 0;
        for (int row = 0; row < rows * heads; ++row) {
            const std::vector<double> weights = weights_of(row / heads, row % heads);
            const double sum = total(keys, [&](int at) { return weights[at]; });
            for (int column = 0; column < columns; ++column) {
                const auto term = [&](int at) { return weights[at] / sum * static_cast<double>(value(0, at, column)); };
                const double expected = total(keys, term), own = found(row / heads, row % heads, column);
                const double bound = (std::same_as<T, Eigen::half> ? 0x1.1p-10 : 0x1.1p-7) *
                                     total(keys, [&](int at) { return std::abs(term(at)); });
                wrong += (std::isnan(expected) ? std::isnan(own) : std::abs(own - expected) <= bound + 1e-7) ? 0 : 1;
            }
        }
        CHECK(wrong == 0);
    }
};

} // namespace

TEST_CASE("attention on a half type keeps its scores in registers, at any extents that allow it") {
    using halves = attention_case<Eigen::half>;
    CHECK_COUNTED(cublas_calls, 0, halves{130, 200, 64, 64, 1000, 2000}.check());
    CHECK_COUNTED(cublas_calls, 0, halves{17, 3, 5, 7, 1000, 2000}.check());
    CHECK_COUNTED(cublas_calls, 0, halves{70, 65, 24, 128, 0, 2000}.check());
    CHECK_COUNTED(cublas_calls, 0, attention_case<Eigen::bfloat16>{20, 70, 16, 24, 40, 2000}.check());
    CHECK_COUNTED(cublas_calls, 2, halves{15, 20, 8, 8, 20, 2000}.check());
    CHECK_COUNTED(cublas_calls, 2, halves{16, 20, 129, 8, 20, 2000}.check());
}

TEST_CASE("attention passes over the keys that a mask hides, unless they would make NaN") {
    attention_case<Eigen::half> near{20, 300, 16, 16, 150, 30};
    near.key(0, 100, 0) = Eigen::half(not_a_number);
    near.check();
    near.value(0, 299, 3) = Eigen::half(infinity);
    near.check();
    // The first rows see nothing.
    attention_case<Eigen::half>{20, 70, 8, 8, -5, 30}.check();
}

TEST_CASE("attention keeps tiny weights, and takes huge scores") {
    attention_case<Eigen::half> peaked{16, 130, 8, 8, 1000, 2000};
    for (int at = 0; at < peaked.keys; ++at) {
        peaked.bias(at) = at == 70 ? 0 : -16;
        for (int column = 0; column < 8; ++column) peaked.value(0, at, column) = Eigen::half(at == 70 ? 0 : 30000);
    }
    peaked.check();
    attention_case<Eigen::half> flat{16, 70, 8, 8, 1000, 2000};
    std::ranges::fill(flat.query, Eigen::half(0));
    std::ranges::fill(flat.bias, -3e38F);
    flat.check();
}
