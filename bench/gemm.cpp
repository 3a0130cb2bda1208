#include "comparison.hpp"
#include "engine_avx2.hpp"

#include <cblas.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <random>
#include <string>
#include <type_traits>

namespace bench {
namespace {

using namespace ml::indices;

constexpr auto product = ml::kernel([](auto c, auto a, auto b) { c(i, j) = ml::sum(k, a(i, k) * b(k, j)); });
constexpr auto scaled_product = ml::kernel([](auto c, auto a, auto b, auto s) { c = ml::matmul(a, s * b); });

template <class T, class Ours> sides product_of(int rows, int columns, int depth, const Ours& multiply) {
    struct matrices {
        ml::tensor<T, 2> a, b, c;
    };
    using matrix = ml::tensor<T, 2>;
    const auto data =
        std::make_shared<matrices>(matrices{matrix(rows, depth), matrix(depth, columns), matrix(rows, columns)});
    fill_randomly(data->a);
    fill_randomly(data->b);
    const auto ours = [data, multiply] { multiply(data->c, data->a, data->b); };
    const auto peer = [=] {
        const auto call = [&](auto gemm) {
            gemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, rows, columns, depth, 1, data->a.data(), depth,
                 data->b.data(), columns, 0, data->c.data(), columns);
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

/// Floats hold these sums exactly, since the bytes are random and mostly cancel.
sides product_of_bytes(int rows, int columns, int depth) {
    struct matrices {
        ml::tensor<std::int8_t, 2> a, b;
        ml::tensor<std::int32_t, 2> c;
        ml::tensor<float, 2> real_a, real_b, real_c;
    };
    using bytes = ml::tensor<std::int8_t, 2>;
    using reals = ml::tensor<float, 2>;
    const auto data = std::make_shared<matrices>(
        matrices{bytes(rows, depth), bytes(depth, columns), ml::tensor<std::int32_t, 2>(rows, columns),
                 reals(rows, depth), reals(depth, columns), reals(rows, columns)});
    std::mt19937 random(1);
    for (bytes* const filled : {&data->a, &data->b})
        for (std::int8_t& element : *filled) element = static_cast<std::int8_t>(random());
    std::ranges::copy(data->a, data->real_a.begin());
    std::ranges::copy(data->b, data->real_b.begin());
    const auto ours = [data] { product(data->c, data->a, data->b); };
    const auto peer = [data] { product(data->real_c, data->real_a, data->real_b); };
    ours();
    peer();
    require_close(data->c, data->real_c, 0);
    return {timed(ours), timed(peer)};
}

} // namespace

void add_gemm(std::vector<comparison>& rows) {
    for (const int size : {256, 1024, 2048})
        rows.push_back({"GEMM, float, " + std::to_string(size) + "^3", "OpenBLAS", 0.97, 2,
                        [size] { return product_of<float>(size, size, size, product); }});
    rows.push_back(
        {"GEMM, double, 512^3", "OpenBLAS", 0.97, 2, [] { return product_of<double>(512, 512, 512, product); }});
    rows.push_back({"GEMM, float, 8 x 4096, k = 4096", "OpenBLAS", 0, 2,
                    [] { return product_of<float>(8, 4096, 4096, product); }});
    rows.push_back({"GEMM, float, 8 x 4096, k = 4096, scaled B", "OpenBLAS, unscaled", 0, 2, [] {
                        const auto scaled = [](auto& c, const auto& a, const auto& b) { scaled_product(c, a, b, 1.F); };
                        return product_of<float>(8, 4096, 4096, scaled);
                    }});
    rows.push_back({"GEMM, double, 20000 x 64, k = 64", "OpenBLAS", 0, 2,
                    [] { return product_of<double>(20000, 64, 64, product); }});
    for (const auto size : {std::array{1024, 1024, 1024}, {128, 1536, 576}, {8, 4096, 4096}, {1, 4096, 4096}})
        rows.push_back({"GEMM, int8, " + std::to_string(size[0]) + " x " + std::to_string(size[1]) +
                            ", k = " + std::to_string(size[2]),
                        "memlet, float", 1.5, 2, [size] { return product_of_bytes(size[0], size[1], size[2]); }});
}

void add_engine(std::vector<comparison>& rows) {
    // Each side must have the same instruction set.
    const bool is_narrow = ml::detail::host::vector_bytes == 64 && std::string(openblas_get_corename()) == "Haswell";
    const auto add = [&]<class T>(const std::string& type, T /*zero*/) {
        const auto on_engine = [=](auto& c, const auto& a, const auto& b) {
            is_narrow ? multiply_with_avx2(c, a, b) : product.with(ml::expansion<"engine">)(c, a, b);
        };
        rows.push_back({"engine, " + type + ", 1536^3" + (is_narrow ? ", AVX2" : ""), "OpenBLAS", 0.95, 2,
                        [on_engine] { return product_of<T>(1536, 1536, 1536, on_engine); }});
    };
    add("float", 0.F);
    add("double", 0.0);
}

} // namespace bench
