#include "lang/support.hpp"

#include <tuple>

namespace {

using namespace support;
using namespace ml::indices;

TEST_CASE("a stream takes values in index order, and a later map reads them") {
    constexpr auto by_index = ml::kernel([](auto out, auto x) {
        auto s = ml::stream(out);
        ml::when(x(i) > 0, [&] { s.push(x(i) + i); });
        return std::tuple{s.size(), ml::sum(out(ml::slice(0, s.size())))};
    });
    constexpr auto by_point = ml::kernel([](auto out, auto x) {
        auto s = ml::stream(out);
        ml::parallel(0, x.extent(0), [&](auto r) { ml::when(x(r) > 0, [&] { s.push(x(r) + r); }); });
        return std::tuple{s.size(), ml::sum(k.in(0, s.size()), out(k))};
    });
    const auto test = [](auto run) {
        for (const int length : {0, 1, 9, 300001}) {
            const floats x = sample(1, length);
            std::vector<double> expected;
            for (int at = 0; at < length; ++at)
                if (x(at) > 0) expected.push_back(x(at) + static_cast<double>(at));
            std::vector<double> out(expected.size() + 1, -1);
            const auto [size, sum] = run(out, x);
            CHECK(size == std::ssize(expected));
            CHECK(sum == total(size, [&](int at) { return expected[at]; }));
            expected.push_back(-1);
            CHECK(out == expected);
        }
        std::vector<double> memory{0, 0, -1};
        CHECK_ERROR(run(ml::view(memory.data(), {2}), vector_of({1, -1, 1, 1})),
                    "a stream is full: it fills axis 0 of argument 1 (extent 2)");
        CHECK(memory[2] == -1);
    };
    with_and_without_passes(by_index, test);
    test(by_point);
}

TEST_CASE("whole arrays and several indices are pushed in row-major order") {
    constexpr auto kernel = ml::kernel([](auto out, auto a) {
        auto s = ml::stream(out);
        s.push(ml::transpose(a));
        const auto so_far = s.size();
        ml::when(a > 1, [&] { s.push(-a); });
        ml::when(a(i, j) != 2, [&] { s.push(j); });
        s.push(so_far);
    });
    floats out(11);
    kernel(out, matrix_of(2, 2, {1, 2, 3, 4}));
    CHECK(elements(out) == values{1, 3, 2, 4, -2, -3, -4, 0, 0, 1, 4});

    // Rows on both sides of a block of points.
    for (const size_2d size : {size_2d{0, 40}, {70, 33}, {3, 2048}, {41, 4100}}) {
        const matrix a = sample(1, size.rows, size.cols);
        values wanted = tabulate(size.cols, size.rows, [&](int c, int r) { return a(r, c); });
        for (const float element : a)
            if (element > 1) wanted.all.push_back(-element);
        for (int at = 0; at < a.size(); ++at)
            if (a.data()[at] != 2) wanted.all.push_back(at % size.cols);
        wanted.all.push_back(static_cast<double>(a.size()));
        floats all(wanted.all.size());
        kernel(all, a);
        CHECK(elements(all) == wanted);
    }
}

TEST_CASE("an array of streams") {
    constexpr auto sort = ml::kernel([](auto buckets, auto bucket, auto x) {
        auto s = ml::stream(buckets);
        s(bucket(i)).push(x(i));
        s(i).push(ml::sum(k.in(0, s(i).size()), buckets(i, k)));
        return s.size();
    });
    with_and_without_passes(sort, [](auto run) {
        matrix buckets(3, 3);
        CHECK(elements(run(buckets, std::vector<int>{2, 0, 2}, vector_of({5, 6, 7}))) == values{2, 1, 3});
        CHECK(elements(buckets) == values{6, 6, 0, 0, 0, 0, 5, 7, 12});
        CHECK_ERROR(run(buckets, std::vector<int>{1, 1, 1}, floats(3)),
                    "a stream is full: it fills axis 1 of argument 1 (extent 3)");
        CHECK_ERROR(run(buckets, std::vector<int>{3}, floats(1)), "subscript 3 is outside axis 0 of argument 1");
    });
}

/// Pushes, for each iteration, a number whose digits are: in init, in main, in drain, row, column.
template <bool InitOverlaps, bool DrainOverlaps>
std::vector<int> iterations_of(int rows, int cols, int init, int drain) {
    constexpr auto kernel = ml::kernel([](auto out, auto extents, auto before, auto after) {
        auto s = ml::stream(out);
        ml::pipeline(extents, InitOverlaps ? ml::overlapping_phase(before) : ml::phase(before),
                     DrainOverlaps ? ml::overlapping_phase(after) : ml::phase(after),
                     [&](auto iteration, auto r, auto c) {
                         s.push((iteration.in_init * 10000) + (iteration.in_main * 1000) + (iteration.in_drain * 100) +
                                (r * 10) + c);
                     });
        return s.size();
    });
    std::vector<int> out(30);
    out.resize(kernel(out, std::tuple{rows, cols}, init, drain));
    return out;
}

TEST_CASE("the phases of a pipeline") {
    CHECK(iterations_of<false, false>(3, 4, 2, 5) == std::vector{10000, 10000, 1000, 1001, 1002, 1003, 1010, 1011, 1012,
                                                                 1013, 1020, 1021, 1022, 1023, 123, 123, 123, 123,
                                                                 123});
    CHECK(iterations_of<true, true>(2, 2, 1, 2) == std::vector{11000, 1001, 1110, 1111});
    CHECK(iterations_of<true, false>(1, 2, 1, 1) == std::vector{11000, 1001, 101});
    CHECK(iterations_of<false, true>(1, 2, 1, 1) == std::vector{10000, 1000, 1101});
    CHECK(iterations_of<false, false>(3, 0, 1, 1) == std::vector{10000, 100});
}

} // namespace
