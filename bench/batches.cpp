// Batches of small products, which together fit in the L2 caches.

#include "comparison.hpp"

#include <Eigen/Core>
#include <cblas.h>

#include <array>
#include <memory>
#include <span>
#include <string>

namespace bench {
namespace {

constexpr auto batched = ml::kernel([](auto c, auto a, auto b) { c = ml::einsum<"bik,bkj->bij">(a, b); });

struct batch {
    int size, count;
    ml::tensor<float, 3> a, b, c;

    explicit batch(int extent) : size(extent), count(131072 / size / size), a(count, size, size), b(a), c(a) {
        fill_randomly(a);
        fill_randomly(b);
    }
};

using work = void (*)(batch&);

void with_open_sizes(batch& data) { batched(data.c, data.a, data.b); }

template <int Size> void with_static_sizes(batch& data) {
    const auto matrices = [&](ml::tensor<float, 3>& all) {
        return std::span(reinterpret_cast<std::array<std::array<float, Size>, Size>*>(all.data()), data.count);
    };
    batched(matrices(data.c), matrices(data.a), matrices(data.b));
}

void loop_over_cblas(batch& data) {
    const int size = data.size;
#pragma omp parallel for schedule(static)
    for (int at = 0; at < data.count; ++at)
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, size, size, size, 1, &data.a(at, 0, 0), size,
                    &data.b(at, 0, 0), size, 0, &data.c(at, 0, 0), size);
}

template <int Size> void loop_over_eigen(batch& data) {
    using matrix = Eigen::Map<Eigen::Matrix<float, Size, Size, Eigen::RowMajor>, Eigen::Aligned64>;
#pragma omp parallel for schedule(static)
    for (int at = 0; at < data.count; ++at)
        matrix(&data.c(at, 0, 0)).noalias() = matrix(&data.a(at, 0, 0)) * matrix(&data.b(at, 0, 0));
}

sides compared(int size, work ours, work peer) {
    const auto data = std::make_shared<batch>(size);
    ours(*data);
    const ml::tensor<float, 3> result = data->c;
    peer(*data);
    require_close(result, data->c, 1e-4);
    return {timed([data, ours] { ours(*data); }), timed([data, peer] { peer(*data); })};
}

template <int Size> void add_size(std::vector<comparison>& rows) {
    const std::string name = "batch of " + std::to_string(Size) + "^3 products";
    rows.push_back(
        {name, "OpenMP loop over cblas", 1.5, 2, [] { return compared(Size, with_open_sizes, loop_over_cblas); }});
    rows.push_back({name + ", static", "OpenMP loop over Eigen", 1, 2,
                    [] { return compared(Size, with_static_sizes<Size>, loop_over_eigen<Size>); }});
}

} // namespace

void add_batches(std::vector<comparison>& rows) {
    add_size<4>(rows);
    add_size<8>(rows);
    add_size<16>(rows);
    add_size<32>(rows);
}

} // namespace bench
