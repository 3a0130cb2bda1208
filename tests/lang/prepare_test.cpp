#include "lang/support.hpp"

#include <Eigen/Core>

#include <numeric>

#if defined(_OPENMP)
#include <omp.h>
#endif

namespace {

using namespace support;
using namespace ml::indices;

constexpr auto weighted =
    ml::kernel([](auto y, auto x, auto w, auto shift) { y(i, j) = x(i, j) * ml::pow(2, w(j)) + ml::sum(w) + shift; });

TEST_CASE("a prepared kernel writes only when it runs, and takes other arguments of any size") {
    matrix y(1, 2), taller(2, 2);
    matrix x = matrix_of(1, 2, {1, 2});
    auto run = weighted.prepare(y, x, ml::fixed(vector_of({1, 2})), 0.5);
    CHECK(elements(y) == values{0, 0});
    run();
    CHECK(elements(y) == values{5.5, 11.5});
    run(taller, matrix_of(2, 2, {0, 1, 2, 3}), 10.0);
    CHECK(elements(taller) == values{13, 17, 17, 25});
    CHECK_ERROR(run(taller, x, 0.0), "must agree");
    x(0, 0) = 2;
    auto moved = std::move(run);
    moved();
    CHECK(elements(y) == values{7.5, 11.5});
    CHECK_ERROR(weighted.prepare(y, x, ml::fixed(floats(3)), 0.5), "axis 0 of argument 3 (extent 3)");
}

TEST_CASE("work that needs only fixed arguments is done once") {
    matrix y(1, 2);
    const matrix x = matrix_of(1, 2, {1, 2});
    floats w = vector_of({1, 2});
    auto run = weighted.prepare(y, x, ml::fixed(w), 0.5);
    // Breaking the promise shows that w is not read again.
    w(0) = not_a_number;
    run();
    run();
    CHECK(elements(y) == values{5.5, 11.5});
    // Nor for a size that this work does not depend on.
    matrix taller(2, 2);
    run(taller, matrix_of(2, 2, {0, 1, 2, 3}), 10.0);
    CHECK(elements(taller) == values{13, 17, 17, 25});
}

TEST_CASE("each run looks at named containers anew, and keeps its numbers") {
    matrix y(1, 2);
    matrix x = matrix_of(1, 2, {1, 2});
    floats w = vector_of({1, 2});
    double shift = 0.5;
    auto run = weighted.prepare(y, x, ml::fixed(w), shift);
    run();
    std::swap(x, y);
    shift = 100;
    run();
    CHECK(elements(y) == values{14.5, 49.5});
    x = matrix_of(2, 3, {1, 0, 0, 0, 1, 1}), y = matrix(2, 3), w = vector_of({0, 1, 3});
    run();
    CHECK(elements(y) == values{5.5, 4.5, 4.5, 4.5, 6.5, 12.5});
    floats other = vector_of({0, 0, 0});
    std::swap(w, other);
    run();
    CHECK(elements(y) == values{1.5, 0.5, 0.5, 0.5, 1.5, 1.5});
}

TEST_CASE("a run that would write a fixed array throws") {
    matrix y(1, 2);
    const matrix x = matrix_of(1, 2, {1, 2});
    floats w = vector_of({1, 2});
    auto run = weighted.prepare(y, x, ml::fixed(w), 0.5);
    CHECK_ERROR(run(ml::view(w.data(), {1, 2}), x, 0.5),
                "argument 1 is written, but overlaps argument 3, which is fixed");
    CHECK(elements(w) == values{1, 2});
}

TEST_CASE("tuples are kept member by member") {
    std::vector<int> named(2);
    std::tuple<std::vector<int>, int> both;
    const auto held = ml::detail::kept(std::tuple<std::vector<int>&, decltype(both)&>(named, both));
    named = std::vector<int>(70), both = {std::vector<int>(90), 3};
    const auto [first, second] = ml::detail::normalised(held);
    CHECK((first.data() == named.data() && first.size() == 70));
    CHECK((std::get<0>(second).size() == 90 && std::get<1>(second) == 0));
}

TEST_CASE("a stored expression looks at named containers anew") {
    floats a = vector_of({1, 2});
    const auto twice = a + a;
    a = vector_of({3, 4, 5});
    CHECK(elements(ml::eval(twice)) == values{6, 8, 10});
}

TEST_CASE("a product of fixed arguments is done once, though it is the output") {
    constexpr auto square = ml::kernel([](auto y, auto w) { ml::transpose(y) = ml::matmul(w, w); });
    matrix y(2, 2);
    matrix w = matrix_of(2, 2, {1, 2, 3, 4});
    auto run = square.prepare(y, ml::fixed(w));
    w(0, 0) = not_a_number;
    run();
    CHECK(elements(y) == values{7, 15, 10, 22});
}

TEST_CASE("a prepared kernel keeps its temporaries, and returns values") {
    constexpr auto dot = ml::kernel([](auto a, auto b) { return ml::sum(a * b); });
    const Eigen::Vector3f v(1, 2, 3);
    auto run = dot.prepare(std::vector<float>{1, 10, 100}, v + v);
    CHECK(run() == 642);
    CHECK(run() == 642);
}

TEST_CASE("ml::host sets the threads, whatever OpenMP's own setting is") {
    constexpr auto total = ml::kernel([](auto x) { return ml::sum(x); });
    floats x(1000003);
    for (int at = 0; at < x.size(); ++at) x(at) = at % 2 == 0 ? 1e4F / static_cast<float>(at + 1) : -0.1F;
    CHECK_ERROR(total.on(ml::host{.threads = -1}), "ml::host takes");
    const double exact = support::total(x.size(), x);
    for (const int threads : {1, 3}) {
        const float asked = total.on(ml::host{.threads = threads})(x);
        CHECK(asked == doctest::Approx(exact).epsilon(1e-5));
#if defined(_OPENMP)
        // The parts of a sum, and so its last bits, follow the number of threads.
        const int before = omp_get_max_threads();
        omp_set_num_threads(threads);
        CHECK(total(x) == asked);
        omp_set_num_threads(before);
#endif
    }
    constexpr auto histogram = ml::kernel([](auto count, auto bin) { count(bin(i)) += 1; });
    const std::vector<int> bin(1000000);
    CHECK(doctest::String(histogram.on(ml::host{.threads = 1}).explain(ml::view(x.data(), {1}), bin).c_str()) ==
          doctest::Contains("parallel loop r0 < 1 "));
}

} // namespace

TEST_CASE("a long sum whose length follows a counter is grouped alike in plain and prepared calls") {
    constexpr auto tails = ml::kernel([](auto y, auto x) {
        ml::loop(0, y.extent(0), [&](auto r) {
            y(r) = ml::sum(j.in(0, x.extent(1) - r), x(r % 2, j));
            x(0, 0) = y(r) * 0;
        });
    });
    ml::tensor<float, 2> x(2, 100'000);
    for (int at = 0; at < x.size(); ++at) x.data()[at] = static_cast<float>(at % 977) / 7;
    std::vector<float> plain(3), prepared(3);
    tails(plain, x);
    tails.prepare(prepared, x)();
    CHECK(plain == prepared);
    CHECK(plain[0] == doctest::Approx(std::accumulate(x.begin(), x.begin() + 100'000, 0.0)));
}
