// The tutorial, and the pages for those who come from another library.

#include "docs/support.hpp"

#include <Eigen/Core>

TEST_CASE_FIXTURE(sample_surroundings, "tutorial: indices, and a mistake") {
#include <tutorial_2.inc>
#include <tutorial_6.inc>
    CHECK(
        printed() ==
        doctest::Contains("memlet: axis 1 of argument 2 (extent 3) must agree with axis 0 of argument 3 (extent 2), "));
    CHECK(elements(y) == values{201, 30});
}

TEST_CASE("tutorial: a stencil") {
#include <tutorial_3.inc>
    CHECK(elements(out) == values{0, 3, 3, 0}.within(1e-12));
}

TEST_CASE_FIXTURE(sample_surroundings, "tutorial: names") {
#include <tutorial_4.inc>
    CHECK(printed() == doctest::Contains("group"));
    CHECK(elements(deviations) == values{2});
    CHECK(elements(y) == values{-1, 1});
}

TEST_CASE("tutorial: a solver") {
#include <tutorial_5.inc>
    CHECK(elements(x) == values{1, 2}.within(1e-8));
    CHECK(steps > 10);
}

TEST_CASE("from Eigen") {
#include <from_eigen_1.inc>
    CHECK(elements(y) == values{2, 2});
}

TEST_CASE("from NumPy") {
#include <from_numpy_1.inc>
    CHECK(elements(distances(matrix_of(2, 2, {1, 1, 4, 5}))) == values{0, 5, 5, 0});
}

TEST_CASE("from NumPy: the less obvious rows of the table") {
    constexpr auto rows = ml::kernel([](auto a, auto count) {
        auto results = std::tuple{ml::map(k, ml::scan(k, std::plus<>{}, a(k))), ml::map(i, ml::periodic(a)(i - 1)),
                                  ml::map(i.in(0, count), i), ml::let(a(ml::end - 1))};
        ml::when(a < 0, [&] { a = 0; });
        return results;
    });
    floats a = vector_of({1, -2, 4});
    const auto [sums, rolled, range, last] = rows(a, 2);
    CHECK(elements(sums) == values{1, -1, 3});
    CHECK(elements(rolled) == values{4, 1, -2});
    CHECK(elements(range) == values{0, 1});
    CHECK(last == 4);
    CHECK(elements(a) == values{1, 0, 4});
}

TEST_CASE("from DaCe") {
#include <from_dace_1.inc>
    floats a = vector_of({8, 0, 0, 0}), b(4);
    jacobi(2, a, b);
    CHECK(elements(a) == values{8, 4, 2, 0});
}
