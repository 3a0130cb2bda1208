#include "comparison.hpp"

#include <Eigen/Core>

#include <array>
#include <cstdint>
#include <memory>
#include <string>

namespace bench {
namespace {

// Five operations on two inputs, so that it moves exactly the bytes that a triad does.
constexpr auto chain = ml::kernel([](auto y, auto a, auto b) { y = (a + b) * (a - b) * 0.5 + a; });

struct vectors {
    ml::tensor<float, 1> y, a, b;

    explicit vectors(std::int64_t size) : y(size), a(size), b(size) {
        fill_randomly(a);
        fill_randomly(b);
    }
};

__attribute__((noinline)) void memlet_chain(vectors& data) { chain(data.y, data.a, data.b); }

__attribute__((noinline)) void eigen_chain(vectors& data) {
    using aligned = Eigen::Map<Eigen::ArrayXf, Eigen::Aligned64>;
    const aligned a(data.a.data(), data.a.size());
    const aligned b(data.b.data(), data.b.size());
    aligned(data.y.data(), data.y.size()) = (a + b) * (a - b) * 0.5F + a;
}

void triad(vectors& data) {
    float* __restrict const y = data.y.data();
    const float* __restrict const a = data.a.data();
    const float* __restrict const b = data.b.data();
    const std::int64_t size = data.y.size();
#pragma omp parallel for simd schedule(static)
    for (std::int64_t at = 0; at < size; ++at) y[at] = a[at] + (0.5F * b[at]);
}

sides chain_beside(void (*peer)(vectors&), std::int64_t size) {
    const auto data = std::make_shared<vectors>(size);
    memlet_chain(*data);
    const ml::tensor<float, 1> result = data->y;
    eigen_chain(*data);
    require_close(result, data->y, 1e-5);
    return {timed([data] { memlet_chain(*data); }), timed([data, peer] { peer(*data); })};
}

using sixteen = std::array<float, 16>;

constexpr auto multiply_add = ml::kernel([](auto y, auto a, auto b, auto c) { y = a * b + c; });

__attribute__((noinline)) void memlet_small(sixteen& y, const sixteen& a, const sixteen& b, const sixteen& c) {
    multiply_add(y, a, b, c);
}

__attribute__((noinline)) void loop_small(sixteen& __restrict y, const sixteen& a, const sixteen& b, const sixteen& c) {
    for (std::size_t at = 0; at < y.size(); ++at) y[at] = (a[at] * b[at]) + c[at];
}

sides small_static() {
    struct alignas(64) operands {
        sixteen y, a, b, c;
    };
    const auto data = std::make_shared<operands>();
    for (sixteen* array : {&data->a, &data->b, &data->c}) fill_randomly(*array);
    const auto ours = [data] { memlet_small(data->y, data->a, data->b, data->c); };
    const auto peer = [data] { loop_small(data->y, data->a, data->b, data->c); };
    ours();
    const sixteen result = data->y;
    peer();
    require_close(result, data->y, 1e-5);
    return {timed(ours), timed(peer)};
}

} // namespace

void add_element_wise(std::vector<comparison>& rows) {
    rows.push_back(
        {"five-operation chain, 2^26 floats", "OpenMP triad", 0.9, 2, [] { return chain_beside(triad, 1 << 26); }});
    for (const int size : {2048, 16384})
        rows.push_back({"five-operation chain, " + std::to_string(size) + " floats", "Eigen", 1.0, 1,
                        [size] { return chain_beside(eigen_chain, size); }});
    rows.push_back({"static multiply-add, 16 floats", "hand-written loop", 1 / 1.2, 2, small_static});
}

} // namespace bench
