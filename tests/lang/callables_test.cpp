// Callable arguments: what they are handed, when, and on which thread.

#include "support.hpp"

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <tuple>
#include <type_traits>
#include <vector>

using namespace ml::indices;
using namespace support;

namespace {

constexpr auto smooth = ml::kernel([](auto u, auto steps, auto observe) {
    ml::loop(0, steps, [&](auto t) {
        u(i) = u(i - 1) + u(i + 1) - u(i);
        ml::when(t % 3 == 0, [&] { observe(u, t); });
    });
});

using view_of_floats = ml::array_view<const float, 1, ml::layout::strided>;
using observer = std::function<void(view_of_floats, int64_t)>;

values smoothed(const floats& start, int64_t steps) {
    values now = elements(start);
    for (; steps > 0; --steps) {
        const std::vector<double> old = now.all;
        for (std::size_t n = 1; n + 1 < old.size(); ++n) now.all[n] = old[n - 1] + old[n + 1] - old[n];
    }
    return now;
}

values shown(const view_of_floats& all) {
    return tabulate(all.extent(0), [&](int at) { return all(at); });
}

std::vector<double> noted;
void note(double value) { noted.push_back(value); }

} // namespace

TEST_CASE("a callable sees each state in order on the calling thread, in its view and in the caller's array") {
    for (const int length : {0, 5, 400'000}) {
        const floats start = sample(1, length);
        floats u = start;
        std::vector<int64_t> times;
        const std::thread::id caller = std::this_thread::get_id();
        smooth(u, 8, observer([&](view_of_floats now, int64_t t) {
                   times.push_back(t);
                   CHECK(std::this_thread::get_id() == caller);
                   CHECK(shown(now) == smoothed(start, t + 1));
                   CHECK(elements(u) == smoothed(start, t + 1));
               }));
        CHECK(times == std::vector<int64_t>{0, 3, 6});
        CHECK(elements(u) == smoothed(start, 8));
    }
}

TEST_CASE("one that throws leaves the arrays as it saw them") {
    const floats start = sample(1, 100'000);
    floats u = start;
    const observer stop = [](view_of_floats /*now*/, int64_t t) {
        if (t == 3) throw std::range_error("enough");
    };
    CHECK_THROWS_AS(smooth(u, 8, observer(stop)), std::range_error);
    CHECK(elements(u) == smoothed(start, 4));
}

TEST_CASE("prepare, explain and cost call nothing, and each run and profile does") {
    floats u = sample(1, 9);
    int count = 0;
    observer counts = [&](view_of_floats /*now*/, int64_t /*t*/) { ++count; };
    auto run = smooth.prepare(u, 4, counts);
    CHECK(smooth.explain(u, 4, counts).find("arg3(arg1(i), r0)") != std::string::npos);
    CHECK(smooth.cost(u, 4, counts).flops == 4 * 7 * 2);
    CHECK(count == 0);
    run();
    counts = [&](view_of_floats /*now*/, int64_t /*t*/) { count += 10; };
    run();
    CHECK(count == 22);
    smooth.profile(u, 4, counts);
    CHECK(count == 42);
}

TEST_CASE("equal calls on fixed arguments all happen, through inlined kernels too, with values of any kind") {
    static constexpr auto twice = ml::kernel([](auto x, auto report) { report(ml::sum(x)), report(ml::sum(x)); });
    constexpr auto show = ml::kernel([](auto a, auto both) {
        auto [report, look] = both;
        twice(a, report);
        look();
        look(ml::transpose(a) + 1, a(1, ml::whole), a.extent(0) > 1);
    });
    const matrix a = matrix_of(2, 2, {1, 2, 3, 4});
    // The prepared kernel must own it.
    auto look = [calls = std::make_unique<int>()](const auto&... given) mutable {
        note(100 + ++*calls);
        if constexpr (sizeof...(given) == 3) {
            const auto [turned, row, is_tall] = std::tuple(given...);
            static_assert(std::is_same_v<decltype(is_tall), const bool>);
            note(turned(0, 1)), note(row(1)), note(is_tall);
        }
    };
    auto run = show.prepare(ml::fixed(a), std::tuple(&note, std::move(look)));
    run();
    run();
    CHECK(noted == std::vector<double>{10, 10, 101, 102, 4, 4, 1, 10, 10, 103, 104, 4, 4, 1});
}
