// Single statements and ml::eval, outside any kernel.

#include "support.hpp"

#include <Eigen/Core>

using namespace ml::indices;
using namespace support;

namespace {

auto scaled_difference(const floats& a, const floats& b) {
    const float scale = 3;
    return (a - b) * scale;
}

auto plus_temporary(const floats& a) { return a + vector_of({10, 20}); }

} // namespace

TEST_CASE("a dense layer as one statement on Eigen matrices") {
    Eigen::MatrixXf x(2, 2);
    x << 1, 2, 3, -4;
    Eigen::MatrixXf y(2, 2);
    const std::vector<float> bias{1, 2};
    ml::view(y) = ml::relu(ml::matmul(x, x) + ml::view(bias));
    CHECK(tabulate(2, 2, y) == values{8, 0, 0, 24});
    ml::view(x) = ml::view(x) + ml::transpose(x);
    CHECK(tabulate(2, 2, x) == values{2, 5, 5, -8});
}

TEST_CASE("an element-wise statement at every length") {
    for (const int length : lengths) {
        const floats a = sample(1, length);
        const floats b = sample(2, length);
        floats padded(length + 2);
        ml::view(padded.data() + 1, {length}) = a * b - a;
        CHECK(elements(padded) ==
              tabulate(length + 2, [&](int t) { return t == 0 || t > length ? 0 : a(t - 1) * (b(t - 1) - 1); }));
    }
}

TEST_CASE("compound assignment, slices and numbers") {
    floats x = vector_of({1, 2, 3, 4});
    x *= 2;
    x(ml::slice(1, ml::end)) += x(ml::slice(0, ml::end - 1));
    CHECK(elements(x) == values{2, 6, 10, 14});
    x(ml::slice(0, 4, 2)) = 0;
    CHECK(elements(x) == values{0, 6, 0, 14});
    CHECK_ERROR(x(ml::slice(0, 6, 2)) = 0, "subscript 4 is outside axis 0");
}

TEST_CASE("assigning a view to a view writes elements, and reads them first") {
    floats v = vector_of({1, 2, 3});
    auto tail = ml::view(v.data() + 1, {2});
    const auto head = ml::view(v.data(), {2});
    tail = head;
    CHECK(elements(v) == values{1, 1, 2});
    CHECK(tail.data() == v.data() + 1);
    CHECK_ERROR(tail = ml::view(v.data(), {3}),
                "(extent 2) must agree with axis 0 of the statement's array 2 (extent 3)");
}

TEST_CASE("ml::eval gives a tensor, or a number") {
    const matrix a = matrix_of(2, 2, {1, 2, 3, 4});
    const matrix square = ml::eval(ml::matmul(a, a));
    CHECK(elements(square) == values{7, 10, 15, 22});
    const float sum = ml::eval(ml::sum(a * a));
    CHECK(sum == 30);
}

TEST_CASE("index notation in a statement") {
    matrix a = matrix_of(2, 2, {1, 2, 3, 4});
    a(i, j) = a(j, i) - ml::max_of(k, a(i, k));
    CHECK(elements(a) == values{-1, 1, -2, 0});
}

TEST_CASE("an expression keeps its numbers and temporaries alive, and is evaluated at its assignment") {
    floats a = vector_of({5, 7});
    const floats b = vector_of({1, 2});
    const auto expression = scaled_difference(a, b) + plus_temporary(b);
    a(0) = 6;
    CHECK(elements(ml::eval(expression)) == values{26, 37});
}
