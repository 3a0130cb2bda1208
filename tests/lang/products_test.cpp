// Matrix products, by ml::matmul and in index notation.

#include "support.hpp"

using namespace ml::indices;
using namespace support;

namespace {

struct product_size {
    int rows, inner, cols;
};

constexpr product_size product_sizes[] = {{0, 3, 2}, {4, 0, 4}, {3, 2, 0},   {1, 1, 1},     {3, 1, 2},
                                          {1, 9, 1}, {2, 2, 2}, {17, 33, 9}, {150, 70, 131}};

template <class A, class B> values product(const A& a, const B& b) {
    return tabulate(a.extent(0), b.extent(1),
                    [&](int r, int c) { return total(a.extent(1), [&](int t) { return a(r, t) * b(t, c); }); });
}

constexpr auto multiply = ml::kernel([](auto c, auto a, auto b) { c = ml::matmul(a, b); });

} // namespace

TEST_CASE("transposes, alpha and beta") {
    constexpr auto gemm = ml::kernel([](auto c, auto d, auto a, auto b, auto alpha, auto beta) {
        c = alpha * ml::matmul(ml::transpose(a), b) + beta * c;
        d(j, i) -= ml::sum(k, b(k, j) * 2 * a(k, i));
    });
    for (const product_size size : product_sizes) {
        INFO(size.rows, " x ", size.inner, " x ", size.cols);
        const matrix a = sample(1, size.inner, size.rows);
        const matrix b = sample(2, size.inner, size.cols);
        const matrix old_c = sample(3, size.rows, size.cols);
        const matrix old_d = sample(4, size.cols, size.rows);
        const auto term = [&](int r, int c) { return total(size.inner, [&](int t) { return a(t, r) * b(t, c); }); };
        matrix c = old_c;
        matrix d = old_d;
        gemm(c, d, a, b, 0.5, 3);
        CHECK(elements(c) ==
              tabulate(size.rows, size.cols, [&](int r, int s) { return (term(r, s) / 2) + (3 * old_c(r, s)); }));
        CHECK(elements(d) ==
              tabulate(size.cols, size.rows, [&](int s, int r) { return old_d(s, r) - (2 * term(r, s)); }));
    }
}

TEST_CASE("any strides, into an output full of NaN") {
    for (const product_size size : product_sizes)
        for (const int step : {1, 2, -1, 0}) {
            INFO(size.rows, " x ", size.inner, " x ", size.cols, " by ", step);
            const floats data = sample(1, 100000);
            const auto a = ml::view(data.data() + 50000, {size.rows, size.inner}, {size.inner * 2, step});
            const auto b = ml::view(data.data() + 50000, {size.inner, size.cols}, {step, -size.inner});
            matrix c(size.rows, size.cols);
            std::ranges::fill(c, not_a_number);
            multiply(c, a, b);
            CHECK(elements(c) == product(a, b));
        }
}

TEST_CASE("thin products, whose long operand is read once") {
    for (const auto [rows, inner, cols] : {product_size{3, 8200, 530}, {16, 500, 1100}, {1100, 500, 5}}) {
        const matrix a = sample(1, rows, inner);
        const matrix b = sample(2, inner, cols);
        matrix c(rows, cols);
        std::ranges::fill(c, not_a_number);
        multiply(c, ml::view(a.data(), {rows, inner}, {inner, 1}), ml::view(b.data(), {inner, cols}, {cols, 1}));
        CHECK(elements(c) == product(a, b));
    }
}

TEST_CASE("axes of extent 1 may have any stride") {
    const float data[] = {1, 2, 3, 1, 10};
    for (const int stride : {0, 1, -7, 1000}) {
        matrix c(3, 2);
        multiply(c, ml::view(&data[0], {3, 1}, {1, stride}), ml::view(&data[3], {1, 2}, {stride, 1}));
        CHECK(elements(c) == values{1, 10, 2, 20, 3, 30});
    }
}

TEST_CASE("vectors on either side") {
    constexpr auto with_vectors = ml::kernel([](auto a, auto u, auto v) {
        return std::tuple{ml::matmul(a, v), ml::matmul(u, a), ml::matmul(ml::matmul(u, a), v)};
    });
    for (const size_2d size : sizes) {
        INFO(size.rows, " x ", size.cols);
        const auto a = sample<double>(1, size.rows, size.cols);
        const auto u = sample<double>(2, size.rows);
        const auto v = sample<double>(3, size.cols);
        const auto [right, left, both] = with_vectors(a, u, v);
        const values expected = product(a, ml::view(v.data(), {size.cols, 1}));
        CHECK(elements(right) == expected);
        CHECK(elements(left) == product(ml::view(u.data(), {1, size.rows}), a));
        CHECK(both == total(size.rows, [&](int r) { return u(r) * expected.all[r]; }));
    }
}

TEST_CASE("batches, with gaps and in column-major order") {
    constexpr auto batched = ml::kernel([](auto a, auto b, auto shared, auto v) {
        return std::tuple{ml::matmul(a, b), ml::matmul(a, shared), ml::matmul(v, b)};
    });
    for (const int batch : {0, 1, 3})
        for (const auto [rows, inner, cols] : product_sizes) {
            INFO(batch, " of ", rows, " x ", inner, " x ", cols);
            const floats data = sample(1, 40000);
            const auto a = ml::view(data.data(), {batch, rows, inner}, {(rows * inner) + 6, 1, rows});
            const auto b = sample(2, batch, inner, cols);
            const matrix shared = sample(3, inner, cols);
            const floats v = sample(4, inner);
            values expected[3];
            for (int s = 0; s < batch; ++s) {
                const auto left = ml::view(data.data() + (s * a.stride(0)), {rows, inner}, {1, rows});
                const auto right = ml::view(b.data() + (s * inner * cols), {inner, cols});
                const values parts[] = {product(left, right), product(left, shared),
                                        product(ml::view(v.data(), {1, inner}), right)};
                for (int t = 0; t < 3; ++t) std::ranges::copy(parts[t].all, std::back_inserter(expected[t].all));
            }
            const auto [each, with_shared, with_vector] = batched(a, b, shared, v);
            CHECK(elements(each) == expected[0]);
            CHECK(elements(with_shared) == expected[1]);
            CHECK(elements(with_vector) == expected[2]);
        }
}

TEST_CASE("products that look like a plain GEMM, and are not") {
    constexpr auto odd_ones = ml::kernel([](auto wide, auto identity, auto nine, auto u, auto v) {
        return std::tuple{ml::matmul(wide(ml::whole, ml::slice(1, ml::end, 2)), identity),
                          ml::sum(i, j, nine(i, j) * nine(j, i)), ml::matmul(u, v(ml::slice(ml::end - 1, -1, -1))),
                          ml::map(i, k, j, wide(i, j) * u(k)), ml::map(i, ml::sum(k, nine(i, k) * nine(k, i)))};
    });
    const matrix wide = matrix_of(2, 4, {1, 2, 3, 4, 5, 6, 7, 8});
    const floats u = vector_of({2, 5, 11});
    const auto [sliced, crossed, reversed, outer, diagonal] = odd_ones(
        wide, matrix_of(2, 2, {1, 0, 0, 1}), matrix_of(3, 3, {0, 1, 2, 3, 4, 5, 6, 7, 8}), u, vector_of({3, 7, 13}));
    CHECK(elements(sliced) == values{2, 4, 6, 8});
    CHECK(crossed == 180);
    CHECK(reversed == 94);
    CHECK(elements(outer) == tabulate(6, 4, [&](int r, int c) { return wide(r / 3, c) * u(r % 3); }));
    CHECK(elements(diagonal) == values{15, 54, 111});
}

TEST_CASE("integer, complex and mixed products") {
    using complex = std::complex<double>;
    constexpr auto products = ml::kernel([](auto bytes, auto z, auto x) {
        auto gram = ml::matmul(ml::conj(ml::transpose(z)), z);
        return std::tuple{ml::matmul(bytes, bytes), ml::real(gram), ml::imag(gram), ml::matmul(bytes, x)};
    });
    for (const int size : {1, 3, 70}) {
        auto bytes = sample<std::int8_t>(1, size, size);
        for (std::int8_t& byte : bytes) byte = static_cast<std::int8_t>(byte * 30);
        const matrix x = sample(2, size, size);
        ml::tensor<complex, 2> z(size, size);
        for (int t = 0; t < z.size(); ++t) z.data()[t] = complex(x.data()[t], bytes.data()[t]);
        const auto gram = [&](int r, int c) {
            complex sum = 0;
            for (int t = 0; t < size; ++t) sum += std::conj(z(t, r)) * z(t, c);
            return sum;
        };
        const auto [wide, real, imag, mixed] = products(bytes, z, x);
        CHECK(elements(wide) == product(bytes, bytes));
        CHECK(elements(real) == tabulate(size, size, [&](int r, int c) { return gram(r, c).real(); }));
        CHECK(elements(imag) == tabulate(size, size, [&](int r, int c) { return gram(r, c).imag(); }));
        CHECK(elements(mixed) == product(bytes, x));
    }
}

TEST_CASE("a product of 32-bit integers is exact in 64 bits") {
    const std::vector<std::int32_t> a{400'000, -300'000};
    CHECK(ml::eval(ml::matmul(a, a)) == 250'000'000'000);
}
