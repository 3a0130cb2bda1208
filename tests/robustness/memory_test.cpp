// Memory that runs out, and loops that must not use it up.

#include "allocations.hpp"
#include "robustness/workloads.hpp"

using namespace ml::indices;
using namespace support;

namespace robustness {
namespace {

/// Makes the allocation with this number fail, counting from 1. Returns whether the call threw for it.
template <class Call> bool fails_at(int number, const Call& call) {
    failing_allocation = allocations + number;
    bool has_thrown = false;
    try {
        call();
    } catch (const std::bad_alloc&) {
        has_thrown = true;
    }
    failing_allocation = 0;
    return has_thrown;
}

} // namespace

TEST_CASE("whichever allocation fails, the call throws, and has written and leaked nothing") {
    int failures = 0;
    for (const workload& work : workloads()) {
        for (const int threads : {1, 3}) {
            INFO(work.name, " on ", threads);
            matrix target = work.start;
            for (int number = 1;; ++number, ++failures) {
                ml::release_workspace();
                const int live = live_allocations;
                const bool has_thrown = fails_at(number, [&] { work.run(target, threads); });
                ml::release_workspace();
                const int leaked = live_allocations - live;
                CHECK(leaked == 0);
                if (!has_thrown) break;
                REQUIRE(std::ranges::equal(target, work.start));
            }
            CHECK(elements(target) == work.expected);
        }
    }
#if defined(_OPENMP)
    CHECK(failures >= 16);
#else // No memory is set aside for other threads.
    CHECK(failures >= 14);
#endif
}

TEST_CASE("results that cannot be allocated leak nothing, and a prepared kernel survives a failure to grow") {
    constexpr auto twice = ml::kernel([](auto y, auto x) {
        y = x + ml::transpose(y);
        return std::tuple{x + 1, x + 2};
    });
    matrix small(2, 2);
    auto run = twice.prepare(small, matrix(2, 2));
    const matrix x = sample(1, 100, 100), start = sample(2, 100, 100);
    matrix y = start;
    const int live = live_allocations;
    int number = 1;
    for (; fails_at(number, [&] { run(y, x); }); ++number) REQUIRE(std::ranges::equal(y, start));
    const int kept = live_allocations - live;
    CHECK(number == 4); // two results and the workspace
    CHECK(kept <= 1);
    CHECK(elements(y) == tabulate(100, 100, [&](int r, int c) { return x(r, c) + start(c, r); }));
}

TEST_CASE("a local that would be huge takes no memory while data keeps the kernel from it") {
    constexpr auto refine = ml::kernel([](auto y, auto levels) {
        ml::loop(0, 1'000'000 * levels, [&](auto r) {
            ml::when(y(0) < 3, [&] {
                auto cells = ml::zeros<float>(r * r + 1);
                cells(r * r) = 1;
                y(0) += ml::sum(cells);
            });
        });
    });
    floats y(1);
    refine(y, 1);
    CHECK(y(0) == 3);
}

TEST_CASE("100,000 steps take no more memory than 100") {
    constexpr auto rotate = ml::kernel([](auto x, auto a, auto steps) {
        ml::loop(0, steps, [&](auto step) {
            auto history = ml::zeros<float>((step % 50) + 1);
            history(0) = x(0, 0);
            x = ml::matmul(a, x);
            x(0, 1) += ml::sum(history) - history(0);
        });
    });
    constexpr int size = 7;
    matrix shift(size, size);
    for (int r = 0; r < size; ++r) shift(r, (r + 1) % size) = 1;
    const matrix start = sample(1, size, size);
    const auto allocations_for = [&](int steps) {
        matrix x = start;
        const int count = allocations_of([&] { rotate(x, shift, steps); });
        CHECK(elements(x) == tabulate(size, size, [&](int r, int c) { return start((r + steps) % size, c); }));
        return count;
    };
    // Buffers grow by doubling, so where the sizes are first tried may cost a few more.
    CHECK(allocations_for(100'000) <= allocations_for(100) + 2);
}

} // namespace robustness
