#include "cuda/support.hpp"
#include "dice.hpp"

#include <functional>
#include <thread>
#include <vector>

using namespace ml::indices;
using namespace support;

namespace {

constexpr auto spmv = ml::kernel([](auto y, auto start, auto col, auto val, auto x) {
    y(i) = ml::sum(p.in(start(i), start(i + 1)), val(p) * x(col(p)));
});

ml::tensor<int, 1> positions_below(int end, int count) {
    ml::testing::dice random(static_cast<std::uint64_t>(count));
    ml::tensor<int, 1> positions(count);
    for (int& position : positions) position = random.below(end);
    return positions;
}

} // namespace

TEST_CASE("a sparse matrix times a vector") {
    constexpr int rows = 301;
    auto start = positions_below(2000, rows + 1);
    std::ranges::sort(start);
    const auto col = positions_below(50, 2000);
    const floats val = sample(1, 2000);
    const floats x = sample(2, 50);
    floats y(rows);
    spmv.on(gpu())(y, std::as_const(start), col, val, x);
    CHECK(elements(y) == tabulate(rows, [&](int r) {
              return total(start(r + 1) - start(r), [&](int t) { return val(start(r) + t) * x(col(start(r) + t)); });
          }));
}

TEST_CASE("a bad subscript or bound from data throws at the wait, once") {
    ml::cuda::tensor<float, 1> y(2);
    const auto run = [&](const values& start, const values& col) {
        const auto bounds = on_device(vector_of<int>(start));
        const auto columns = on_device(vector_of<int>(col));
        const auto x = on_device(vector_of({1, 2, 3}));
        spmv.on(gpu())(y, bounds, columns, x, x);
    };
    run({0, 1, 3}, {0, 1, 3});
    CHECK_ERROR(gpu().wait(), "argument 5");
    CHECK_NOTHROW(gpu().wait());
    run({0, 1, 2'000'000'000}, {0, 1, 2});
    CHECK_THROWS_AS(y.to_host(), ml::error);
    // Another thread that meets the error does not take it away.
    run({0, 1, 3}, {0, 1, 3});
    std::thread([&] { CHECK_THROWS_AS(y.to_host(), ml::error); }).join();
    CHECK_ERROR(gpu().wait(), "argument 5");
    run({0, 1, 3}, {2, 1, 0});
    CHECK(fetched(y) == values{3, 7});
}

TEST_CASE("the records of finished streams go, but for those that hold a failure") {
    const auto bounds = on_device(vector_of<int>({0, 1, 3}));
    const auto good = on_device(vector_of<int>({2, 1, 0})), bad = on_device(vector_of<int>({0, 1, 3}));
    const auto x = on_device(vector_of({1, 2, 3}));
    ml::cuda::tensor<float, 1> y(2);
    for (int count = 0; count < 200; ++count) {
        cudaStream_t stream = nullptr;
        REQUIRE(cudaStreamCreate(&stream) == cudaSuccess);
        spmv.on(ml::cuda::executor{stream})(y, bounds, count == 5 ? bad : good, x, x);
        REQUIRE(cudaStreamSynchronize(stream) == cudaSuccess);
        REQUIRE(cudaStreamDestroy(stream) == cudaSuccess);
    }
    if (emulation::is_linked()) CHECK(emulation::counted().live_events < 40);
    CHECK_ERROR(y.to_host(), "argument 5");
    CHECK(fetched(y) == values{3, 7});
}

TEST_CASE("tensors and streams wait for their own device, whichever is current") {
    int devices = 0;
    REQUIRE(cudaGetDeviceCount(&devices) == cudaSuccess);
    if (devices < 2) return;
    const auto switch_to = [](int device) { REQUIRE(cudaSetDevice(device) == cudaSuccess); };
    switch_to(1);
    cudaStream_t stream = nullptr;
    REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
    const ml::cuda::executor second{stream};
    const auto bounds = on_device(vector_of<int>({0, 1, 3}));
    const auto good = on_device(vector_of<int>({2, 1, 0})), bad = on_device(vector_of<int>({0, 1, 3}));
    const auto x = on_device(vector_of({1, 2, 3}));
    ml::cuda::tensor<float, 1> y(2);
    const auto queue = [&](const auto& columns, const auto& terms) {
        switch_to(1);
        spmv.on(second)(y, bounds, columns, terms, x);
        switch_to(0);
    };

    queue(good, x);
    floats on_host(2);
    CHECK_ERROR(gpu().copy(on_host, y), "CUDA device 1");
    CHECK(fetched(y) == values{3, 7});
    queue(bad, x);
    CHECK_ERROR(second.wait(), "argument 5");
    queue(bad, x);
    CHECK_ERROR(y.to_host(), "argument 5");

    // Each of these is destroyed with device 0 current, while device 1 has yet to use it.
    switch_to(1);
    queue(good, on_device(vector_of({2, 4, 6})));
    CHECK(fetched(y) == values{6, 14});
    {
        ml::cuda::pinned_tensor<float, 1> pinned(2);
        pinned(0) = 8, pinned(1) = 9;
        switch_to(1);
        second.copy(y, pinned);
        switch_to(0);
    }
    CHECK(fetched(y) == values{8, 9});
    {
        const floats terms = vector_of({3, 6, 9});
        switch_to(1);
        auto run = spmv.on(second).prepare(y, bounds, good, ml::fixed(terms), x);
        run();
        switch_to(0);
    }
    CHECK(fetched(y) == values{9, 21});

    int current = -1;
    CHECK((cudaGetDevice(&current) == cudaSuccess && current == 0));
    CHECK(cudaStreamDestroy(stream) == cudaSuccess);
}

TEST_CASE("colliding writes are combined, or the last one stays") {
    constexpr auto scatter = ml::kernel([](auto sums, auto greatest, auto last, auto bin, auto x) {
        ml::when(x(i) != 3, [&] { sums(bin(i)) += x(i); });
        ml::combine(greatest(bin(i)), [](auto held, auto next) { return ml::max(held, next); }, ml::cast<int>(x(i)));
        last(bin(i)) = x(i);
    });
    for (const auto [bins, count] : {size_2d{3, 0}, {7, 20}, {900, 3000}, {2, 5000}, {37, 9001}}) {
        const auto bin = positions_below(bins, count);
        const floats x = sample(1, count);
        floats sums = sample(2, bins);
        auto greatest = sample<int>(3, bins);
        floats last = sample(4, bins);
        auto expected = std::tuple{elements(sums), elements(greatest), elements(last)};
        auto& [all_sums, all_greatest, all_last] = expected;
        for (int t = 0; t < count; ++t) {
            all_sums.all[bin(t)] += x(t) != 3 ? x(t) : 0;
            all_greatest.all[bin(t)] = std::max<double>(all_greatest.all[bin(t)], x(t));
            all_last.all[bin(t)] = x(t);
        }
        scatter.on(gpu())(sums, greatest, last, bin, x);
        CHECK(elements(sums) == all_sums);
        CHECK(elements(greatest) == all_greatest);
        CHECK(elements(last) == all_last);
    }

    // Subnormals count, as terms and as totals.
    constexpr float tiny = 0x1p-140F;
    const auto bin = vector_of<int>({0, 0, 1, 2, 2});
    const floats x = vector_of({tiny, tiny, 0, 0x1.8p-126F, -0x1p-126F});
    floats sums = vector_of({0, tiny, 0}), last(3);
    ml::tensor<int, 1> greatest(3);
    scatter.on(gpu())(sums, greatest, last, bin, x);
    CHECK(elements(sums) == values{2 * tiny, tiny, 0x1p-127F});
}

EMULATED_TEST_CASE("a few writes into a huge array need no memory of its size") {
    constexpr auto put = ml::kernel([](auto y, auto at) { y(at(i)) = i; });
    ml::cuda::tensor<std::uint8_t, 1> y(1 << 24);
    const auto at = on_device(vector_of<int>(tabulate(40, [](int t) { return t % 2; })));
    const emulation::scoped_switches small({.memory_limit = 100 << 20});
    put.on(gpu())(y, at);
    const auto after = y.to_host();
    CHECK(after(0) == 38);
    CHECK(after(1) == 39);
}

TEST_CASE("a sparse matrix times a dense one, and a bad subscript in it") {
    constexpr auto product = ml::kernel([](auto y, auto start, auto item, auto x) {
        y(i, j) += ml::sum(p.in(start(i), start(i + 1)), (p + 1) * x(item(p), j));
    });
    const auto start = vector_of<int>({0, 3, 3, 4, 7});
    auto item = vector_of<int>({2, 0, 2, 1, 4, 3, 0});
    for (const int width : {1, 130, 8201}) {
        const matrix x = sample(1, 5, width), before = sample(2, 4, width);
        matrix y = before;
        product.on(gpu())(y, start, item, x);
        CHECK(elements(y) == tabulate(4, width, [&](int r, int c) {
                  const auto term = [&](int n) { return (start(r) + n + 1) * x(item(start(r) + n), c); };
                  return before(r, c) + total(start(r + 1) - start(r), term);
              }));
    }
    item(5) = 5;
    matrix y(4, 8200);
    CHECK_ERROR(product.on(gpu())(y, start, item, sample(1, 5, 8200)), "subscript 5 is outside axis 0 of argument 4");
}

TEST_CASE("scans of short rows, of long ones and of one that blocks share") {
    constexpr auto running = ml::kernel([](auto y, auto x) { y(i, j) = ml::scan(j, std::plus<>{}, x(i, j)); });
    for (const auto [rows, cols] : {size_2d{3, 0}, {40, 7}, {70, 30}, {5, 256}, {9, 700}, {2, 2500}, {1, 9001}}) {
        const matrix x = sample(1, rows, cols);
        matrix y(rows, cols);
        running.on(gpu())(y, x);
        double sum = 0;
        CHECK(elements(y) == tabulate(rows, cols, [&](int r, int c) { return sum = (c == 0 ? 0 : sum) + x(r, c); }));
    }
}

TEST_CASE("a scan down the columns still counts small terms after a large one") {
    constexpr auto running = ml::kernel([](auto y, auto x) { y(i, j) = ml::scan(i, std::plus<>{}, x(i, j)); });
    for (const auto [rows, cols] : {size_2d{9, 700}, {301, 33}, {1100, 3}}) {
        matrix x = sample(1, rows, cols);
        x(0, 1) = 0x1p30F, x(rows - 2, 1) = -0x1p30F;
        auto y = on_device(x);
        running.on(gpu())(y, y);
        std::vector<double> sums(cols);
        CHECK(fetched(y) == tabulate(rows, cols, [&](int r, int c) { return static_cast<float>(sums[c] += x(r, c)); }));
    }
}

TEST_CASE("a stream keeps the order of the indices, and throws when it is full") {
    constexpr auto positives = ml::kernel([](auto out, auto x) {
        auto s = ml::stream(out);
        ml::when(x(i) > 0, [&] { s.push(x(i)); });
        return s.size();
    });
    for (const int count : {0, 5, 9001}) {
        const floats x = sample(1, count);
        values expected;
        std::ranges::copy_if(x, std::back_inserter(expected.all), [](float value) { return value > 0; });
        floats out(expected.all.size());
        CHECK(positives.on(gpu())(out, x) == out.size());
        CHECK(elements(out) == expected);
    }
    floats small(100);
    const floats many = sample(1, 1000);
    CHECK_THROWS_AS(positives.on(gpu())(small, many), ml::error);
}
