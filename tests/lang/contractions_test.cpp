// einsum, and products that go to the engine: batched, fused, converted, in other semirings, and with packed weights.

#include "support.hpp"

#include <memlet/eigen.hpp>

#include <complex>
#include <thread>

using namespace ml::indices;
using namespace support;

namespace {

struct product_size {
    int batch, rows, inner, cols;
};

constexpr product_size product_sizes[] = {{0, 2, 3, 2},   {2, 0, 3, 2},      {2, 4, 0, 4},
                                          {2, 3, 2, 0},   {1, 1, 1, 1},      {5, 4, 4, 4},
                                          {3, 17, 33, 9}, {1, 9, 1100, 150}, {2, 150, 70, 131}};

template <class Term> values products(product_size size, const Term& term) {
    return tabulate(size.batch * size.rows, size.cols, [&](int r, int c) {
        return total(size.inner, [&](int t) { return term(r / size.rows, r % size.rows, t, c); });
    });
}

} // namespace

TEST_CASE("all expansions agree, on transposed operands with gaps and repeats") {
    constexpr auto update = ml::kernel(
        [](auto c, auto a, auto b, auto alpha, auto beta) { c = alpha * ml::einsum<"bki,bjk->bij">(a, b) + beta * c; });
    const auto check = [](const auto& kernel) {
        for (const product_size size : product_sizes)
            for (const float alpha : {2.F, 0.F})
                for (const float beta : {0.F, -3.F}) {
                    const auto [batch, rows, inner, cols] = size;
                    INFO(batch, " of ", rows, " x ", inner, " x ", cols, ", ", alpha, ", ", beta);
                    floats data = sample(1, 200'000);
                    const auto a = ml::view(data.data(), {batch, inner, rows}, {(inner * (rows + 1)) + 5, rows + 1, 1});
                    const auto b = ml::view(data.data() + 7, {batch, cols, inner}, {0, inner, 1});
                    auto c = sample(2, batch, rows, cols);
                    values expected =
                        products(size, [&](int s, int r, int t, int u) { return alpha * a(s, t, r) * b(s, u, t); });
                    for (std::size_t at = 0; at < expected.all.size(); ++at) expected.all[at] += beta * c.data()[at];
                    if (beta == 0) std::ranges::fill(c, not_a_number);
                    kernel(c, a, b, alpha, beta);
                    CHECK(elements(c) == expected);
                }
    };
    check(update);
    check(update.with(ml::expansion<"openblas">));
    check(update.with(ml::expansion<"eigen">));
    check(update.with(ml::expansion<"engine">));
    check(update.with(ml::expansion<"maps">));
}

TEST_CASE("a library declines conjugated operands, and the engine takes them") {
    using complex = std::complex<float>;
    constexpr auto update = ml::kernel([](auto c, auto a, auto b, auto alpha) {
                                c += alpha * ml::matmul(ml::conj(a), ml::conj(ml::transpose(b)));
                            }).with(ml::expansion<"openblas">);
    for (const auto [rows, inner, cols] : {std::array{3, 0, 2}, {5, 4, 3}, {37, 300, 41}}) {
        Eigen::MatrixXcf a(rows, inner);
        Eigen::MatrixXcf b(cols, inner);
        int count = 0;
        for (Eigen::MatrixXcf* operand : {&a, &b})
            for (complex& element : operand->reshaped())
                ++count, element = {static_cast<float>(count % 7) - 3, static_cast<float>(count % 5) - 1};
        Eigen::MatrixXcf c = Eigen::MatrixXcf::Constant(rows, cols, {1, -1});
        Eigen::MatrixXcf expected = c;
        for (int r = 0; r < rows; ++r)
            for (int u = 0; u < cols; ++u)
                for (int t = 0; t < inner; ++t) expected(r, u) += complex{2, 1} * std::conj(a(r, t) * b(u, t));
        update(c, a, b, complex{2, 1});
        CHECK(std::equal(c.data(), c.data() + c.size(), expected.data()));
    }
}

TEST_CASE("batches of products with static sizes") {
    const auto check = []<std::size_t Rows, std::size_t Inner, std::size_t Cols>() {
        for (const int batch : {0, 1, 3000}) {
            std::vector<std::array<std::array<float, Inner>, Rows>> a(batch);
            std::vector<std::array<std::array<float, Cols>, Inner>> b(batch);
            for (int at = 0; at < batch * int{Rows * Inner}; ++at)
                a[at / Inner / Rows][at / Inner % Rows][at % Inner] = static_cast<float>(at % 7);
            for (int at = 0; at < batch * int{Inner * Cols}; ++at)
                b[at / Cols / Inner][at / Cols % Inner][at % Cols] = static_cast<float>(at % 5);
            CHECK(elements(ml::eval(ml::einsum<"...ij,...jk">(a, b))) ==
                  products({batch, Rows, Inner, Cols},
                           [&](int s, int r, int t, int u) { return a[s][r][t] * b[s][t][u]; }));
        }
    };
    check.operator()<3, 2, 3>();
    check.operator()<19, 3, 21>();
}

TEST_CASE("a chain takes the order that suits the call") {
    constexpr auto chain =
        ml::kernel([](auto y, auto a, auto b, auto d, auto c) { y = ml::einsum<"ip,pq,q,qj,->ij">(a, b, d, c, 2); });
    constexpr int extents[][4] = {{90, 3, 80, 4}, {4, 80, 3, 90}, {1, 5, 7, 1}, {3, 0, 2, 3}, {0, 2, 2, 3}};
    for (const auto& extent : extents) {
        const matrix a = sample(1, extent[0], extent[1]);
        const matrix b = sample(2, extent[1], extent[2]);
        const floats d = sample(3, extent[2]);
        const matrix c = sample(4, extent[2], extent[3]);
        matrix y = sample(5, extent[0], extent[3]);
        chain(y, a, b, d, c);
        CHECK(elements(y) == tabulate(extent[0], extent[3], [&](int r, int u) {
                  return total(extent[1], [&](int s) {
                      return total(extent[2], [&](int t) { return 2 * a(r, s) * b(s, t) * d(t) * c(t, u); });
                  });
              }));
        // Two products of 3 x 80 x 4 and 90 x 3 x 4 or their mirror images, 240 scalings of b by d, and 360 by 2.
        if (extent[0] >= 4) CHECK(chain.cost(y, a, b, d, c).flops == (2 * 960) + (2 * 1080) + 240 + 360);
    }
}

TEST_CASE("a dense layer of half weights, with an epilogue, and with its weights packed once") {
    constexpr auto dense = ml::kernel([](auto y, auto x, auto w, auto bias) {
                               y(i, j) = ml::relu(ml::sum(k, x(i, k) * w(j, k)) + bias(j));
                           }).on(ml::host{.threads = 3});
    for (const product_size size : product_sizes) {
        const int rows = size.batch * size.rows;
        INFO(rows, " x ", size.inner, " x ", size.cols);
        const matrix x = sample(1, rows, size.inner);
        auto w = sample<Eigen::half>(2, size.cols, size.inner);
        const floats bias = sample(3, size.cols);
        const values expected = tabulate(rows, size.cols, [&](int r, int c) {
            return std::max(0.0,
                            bias(c) + total(size.inner, [&](int t) { return x(r, t) * static_cast<float>(w(c, t)); }));
        });
        matrix y = sample(4, rows, size.cols);
        dense(y, x, w, bias);
        CHECK(elements(y) == expected);
        auto run = dense.prepare(y, x, ml::fixed(w), bias);
        std::ranges::fill(y, not_a_number);
        std::ranges::fill(w, Eigen::half{0});
        run();
        CHECK(elements(y) == expected);
    }
}

TEST_CASE("attention, from several of the user's threads") {
    constexpr auto attention = ml::kernel([](auto out, auto query, auto key, auto value) {
        auto score = ml::einsum<"hid,hjd->hij">(query, key) / 16;
        auto e = ml::exp(score - ml::max_of(ml::keep<2>, score));
        out = ml::matmul(e / ml::sum(ml::keep<2>, e), value);
    });
    for (const product_size size : {product_size{3, 53, 7, 90}, {1, 301, 16, 200}, {2, 3, 0, 5}}) {
        const auto query = sample(1, size.batch, size.rows, size.inner);
        const auto key = sample(2, size.batch, size.cols, size.inner);
        const auto value = sample(3, size.batch, size.cols, 20);
        values expected;
        for (int row = 0; row < size.batch * size.rows; ++row) {
            const int h = row / size.rows;
            const values weights = tabulate(size.cols, [&](int c) {
                return std::exp(total(size.inner, [&](int t) { return query(h, row % size.rows, t) * key(h, c, t); }) /
                                16);
            });
            for (int t = 0; t < 20; ++t)
                expected.all.push_back(total(size.cols, [&](int c) { return weights.all[c] * value(h, c, t); }) /
                                       total(size.cols, [&](int c) { return weights.all[c]; }));
        }
        std::vector<ml::tensor<float, 3>> outs(3, sample(4, size.batch, size.rows, 20));
        {
            std::vector<std::jthread> threads;
            threads.reserve(outs.size());
            for (auto& out : outs) threads.emplace_back([&] { attention(out, query, key, value); });
        }
        for (const auto& out : outs) CHECK(elements(out) == expected.within(2e-5));
    }
    ml::tensor<float, 3> large(2, 4096, 64);
    const auto& input = large;
    CHECK(attention.on(ml::host{.threads = 2}).cost(large, input, input, input).workspace_bytes < 4096 * 4096 * 2);
}

TEST_CASE("shortest paths by min-plus products, through which NaN passes") {
    constexpr auto relax =
        ml::kernel([](auto d, auto a) { d(i, j) = ml::min(d(i, j), ml::min_of(k, a(i, k) + a(k, j))); });
    for (const int size : {0, 1, 53}) {
        matrix a = sample(1, size, size);
        if (size > 1) a(3, 4) = not_a_number, a(5, 6) = infinity;
        matrix d = sample(2, size, size);
        const values expected = tabulate(size, size, [&](int r, int c) {
            float least = d(r, c);
            for (int t = 0; t < size; ++t)
                if (const float path = a(r, t) + a(t, c); path < least || std::isnan(path)) least = path;
            return least;
        });
        relax(d, a);
        CHECK(elements(d) == expected);
    }
}

TEST_CASE("an einsum of sixteen operands") {
    const std::array<double, 2> v{1, 2};
    CHECK(ml::eval(ml::einsum<"i,i,i,i,i,i,i,i,i,i,i,i,i,i,i,i">(v, v, v, v, v, v, v, v, v, v, v, v, v, v, v, v)) ==
          65537);
}

TEST_CASE("the types of einsums") {
    using bytes = ml::tensor<std::int8_t, 2>;
    const auto type_of = [](const auto& value) { return std::remove_cvref_t<decltype(value)>::traits.value.type; };
    const bytes a(2, 2);
    const matrix x(2, 2);
    CHECK(type_of(ml::einsum<"ij->ji">(a)) == ml::detail::dtype::int8);
    CHECK(type_of(ml::einsum<"ii">(a)) == ml::detail::dtype::int64);
    CHECK(type_of(ml::einsum<",ij,jk">(0.5, a, x)) == ml::detail::dtype::float32);
    CHECK(type_of(ml::einsum<"ij,">(a, 0.5)) == ml::detail::dtype::float64);
}
