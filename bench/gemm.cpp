#include "comparison.hpp"

#include <cblas.h>

#include <memory>
#include <string>
#include <type_traits>

namespace bench {
namespace {

using namespace ml::indices;

constexpr auto product = ml::kernel([](auto c, auto a, auto b) { c(i, j) = ml::sum(k, a(i, k) * b(k, j)); });

template <class T> sides square_product(int size) {
    struct matrices {
        ml::tensor<T, 2> a, b, c;
    };
    const ml::tensor<T, 2> zeros(size, size);
    const auto data = std::make_shared<matrices>(matrices{zeros, zeros, zeros});
    fill_randomly(data->a);
    fill_randomly(data->b);
    const auto ours = [data] { product(data->c, data->a, data->b); };
    const auto peer = [data, size] {
        const auto call = [&](auto gemm) {
            gemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, size, size, size, 1, data->a.data(), size, data->b.data(),
                 size, 0, data->c.data(), size);
        };
        if constexpr (std::is_same_v<T, float>)
            call(cblas_sgemm);
        else
            call(cblas_dgemm);
    };
    ours();
    const ml::tensor<T, 2> result = data->c;
    peer();
    require_close(result, data->c, 1e-3);
    return {timed(ours), timed(peer)};
}

} // namespace

void add_gemm(std::vector<comparison>& rows) {
    for (const int size : {256, 1024, 2048})
        rows.push_back({"GEMM, float, " + std::to_string(size) + "^3", "OpenBLAS", 0.97, 2,
                        [size] { return square_product<float>(size); }});
    rows.push_back({"GEMM, double, 512^3", "OpenBLAS", 0.97, 2, [] { return square_product<double>(512); }});
}

} // namespace bench
