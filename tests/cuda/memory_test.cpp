#include "cuda/support.hpp"

#include <functional>
#include <numeric>
#include <optional>
#include <thread>
#include <utility>

using namespace ml::indices;
using namespace support;

namespace {

/// It needs workspace, and touches only part of `x` and of `y`.
constexpr auto centred_window = ml::kernel([](auto y, auto x, auto first, auto count) {
    auto window = x(ml::slice(first, first + count));
    y(ml::slice(1, 1 + count)) = window - ml::max_of(window);
});

/// The window of `counting(1000)` from 100 on, in an array of nines.
values expected_window(int count) {
    return tabulate(20, [&](int at) { return at >= 1 && at <= count ? at - count : 9; });
}

floats counting(int count) {
    floats x(count);
    std::iota(x.begin(), x.end(), 0.F);
    return x;
}

floats nines() {
    return vector_of(tabulate(20, [](int) { return 9; }));
}

} // namespace

TEST_CASE("device tensors start as zeros or as a copy, and move") {
    ml::cuda::tensor<double, 2> zeros(2, 3);
    CHECK(fetched(zeros) == values{0, 0, 0, 0, 0, 0});
    const matrix source = matrix_of(2, 3, {1, 2, 3, 4, 5, 6});
    ml::cuda::tensor transposed(ml::view(source.data(), {3, 2}, {1, 3}));
    const ml::cuda::tensor<float, 2> moved = std::move(transposed);
    CHECK(fetched(moved) == values{1, 4, 2, 5, 3, 6});
    CHECK_ERROR((ml::cuda::tensor<float, 2>(2, -3)), "negative");
    CHECK_ERROR((ml::cuda::tensor<float, 2>(1 << 20, 1 << 18)), "not enough memory");
}

TEST_CASE("explicit copies follow the stream, and from pinned memory do not wait") {
    ml::cuda::pinned_tensor<float, 1> there(5);
    ml::cuda::pinned_tensor<float, 1> back(5);
    ml::cuda::tensor<float, 1> between(5);
    std::iota(there.begin(), there.end(), 1.F);
    CHECK_COUNTED(waits, 0, gpu().copy(between, there), gpu().copy(back, between));
    gpu().wait();
    CHECK(elements(back) == values{1, 2, 3, 4, 5});
    floats reversed(5);
    gpu().copy(ml::view(reversed.data() + 4, {5}, {-1}), between);
    CHECK(elements(reversed) == values{5, 4, 3, 2, 1});
}

TEST_CASE("of arguments on the host, only what is read goes in and only what is written comes out") {
    const floats x = counting(1000);
    floats y = nines();
    constexpr int bytes = 10 * sizeof(float);
    CHECK_COUNTED(bytes_to_device, bytes, centred_window.on(gpu())(y, x, 100, 10));
    CHECK(elements(y) == expected_window(10));
    centred_window.on(ml::cuda::executor{})(y, x, 100, 10);
    CHECK_COUNTED(bytes_to_host, bytes, centred_window.on(ml::cuda::executor{})(y, x, 100, 10));
}

TEST_CASE("a call on device memory does not wait, and gives its workspace back") {
    const auto x = on_device(counting(1000));
    auto y = on_device(nines());
    CHECK_COUNTED(waits, 0, CHECK_COUNTED(live_bytes, 0, centred_window.on(gpu())(y, x, 100, 10)));
    CHECK(fetched(y) == expected_window(10));
    CHECK_ERROR(centred_window.on(gpu())(y, x, 995, 10), "argument 2");
}

TEST_CASE("destroying a tensor does not wait, and its memory outlasts the work on every stream") {
    cudaStream_t stream = nullptr;
    REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
    std::optional x = on_device(counting(1000));
    auto first = on_device(nines()), second = on_device(nines());
    centred_window.on(gpu())(first, std::as_const(*x), 100, 10);
    centred_window.on(ml::cuda::executor{stream})(second, std::as_const(*x), 100, 15);
    REQUIRE(cudaStreamDestroy(stream) == cudaSuccess);
    CHECK_COUNTED(waits, 0, x.reset());
    CHECK(fetched(first) == expected_window(10));
    CHECK(fetched(second) == expected_window(15));

    // Work that memlet knows nothing of.
    REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
    x = on_device(counting(20));
    REQUIRE(cudaMemcpyAsync(first.data(), x->data(), 20 * sizeof(float), cudaMemcpyDefault, stream) == cudaSuccess);
    x.reset();
    CHECK(cudaStreamDestroy(stream) == cudaSuccess);
    CHECK(fetched(first) == elements(counting(20)));
}

TEST_CASE("tensors and calls leave the capture of another thread alone") {
    auto y = on_device(nines());
    cudaGraphExec_t graph = captured([&] {
        std::thread([&] {
            const ml::cuda::executor own{cudaStreamPerThread};
            const auto x = on_device(counting(1000));
            const ml::cuda::tensor<float, 1> lent(5);
            const ml::cuda::pinned_tensor<float, 1> pinned(5);
            CHECK(lent.data() != nullptr);
            centred_window.on(own).prepare(y, x, 100, 10)();
            own.wait();
        }).join();
    });
    CHECK(cudaGraphExecDestroy(graph) == cudaSuccess);
    CHECK(fetched(y) == expected_window(10));
}

TEST_CASE("a prepared kernel allocates nothing, and can be captured in a graph") {
    const auto x = on_device(counting(1000));
    auto y = on_device(nines());
    auto run = centred_window.on(gpu()).prepare(y, x, 100, 10);
    cudaGraphExec_t graph = nullptr;
    CHECK_COUNTED(allocations, 0, graph = captured([&] { run(); }));
    CHECK(fetched(y) == expected_window(0));
    REQUIRE(cudaGraphLaunch(graph, gpu().stream) == cudaSuccess);
    CHECK(fetched(y) == expected_window(10));
    REQUIRE(cudaGraphExecDestroy(graph) == cudaSuccess);
    run(y, x, 100, 15);
    CHECK(fetched(y) == expected_window(15));
}

TEST_CASE("destroying a captured kernel waits for its graphs") {
    const int size = emulation::is_linked() ? 1000 : 1 << 26;
    ml::cuda::tensor<float, 1> x(size);
    ml::cuda::tensor<float, 1> y(size + 1);
    std::optional run = centred_window.on(gpu()).prepare(y, std::as_const(x), 0, size);
    cudaGraphExec_t graph = captured([&] { (*run)(); });
    cudaEvent_t done = nullptr;
    REQUIRE(cudaEventCreate(&done) == cudaSuccess);
    for (int launch = 0; launch < 20; ++launch) REQUIRE(cudaGraphLaunch(graph, gpu().stream) == cudaSuccess);
    REQUIRE(cudaEventRecord(done, gpu().stream) == cudaSuccess);
    run.reset();
    CHECK(cudaEventQuery(done) == cudaSuccess);
    CHECK(cudaEventDestroy(done) == cudaSuccess);
    CHECK(cudaGraphExecDestroy(graph) == cudaSuccess);
}

TEST_CASE("the work on fixed arguments survives overlap, and a graph of other sizes") {
    constexpr auto shifted = ml::kernel([](auto y, auto x, auto w) {
        y(i) = 1;
        auto sums = ml::let(ml::map(i, ml::scan(i, std::plus<>{}, x(i))));
        y(i) += sums(i) + sums(sums.extent(0) - 1 - i) + ml::sum(w * w);
    });
    // For counting(size) as x, and counting(4) as w.
    const auto expected = [](int size) {
        return tabulate(size, [=](int t) { return 15 + (t * (t + 1) / 2) + ((size - 1 - t) * (size - t) / 2); });
    };
    const auto many = on_device(counting(100));
    const auto few = on_device(counting(4));
    auto large = on_device(counting(100));
    auto small = on_device(counting(4));
    CHECK_ERROR(shifted.on(gpu()).prepare(small, few, ml::fixed(small)), "which is fixed");
    shifted.on(gpu()).prepare(small, few, ml::fixed(few))();
    CHECK(fetched(small) == expected(4));

    auto run = shifted.on(gpu()).prepare(large, many, ml::fixed(few));
    cudaGraphExec_t graph = captured([&] { run(); });
    run(small, few);
    REQUIRE(cudaGraphLaunch(graph, gpu().stream) == cudaSuccess);
    run(small, few);
    CHECK(fetched(large) == expected(100));
    CHECK(fetched(small) == expected(4));
    REQUIRE(cudaGraphExecDestroy(graph) == cudaSuccess);
}

TEST_CASE("what cannot be captured says why") {
    const auto x = on_device(counting(1000));
    floats y = nines();
    auto run = centred_window.on(gpu()).prepare(y, x, 100, 10);
    cudaGraphExec_t graph = captured([&] {
        CHECK_ERROR(centred_window.on(gpu())(y, x, 100, 10), "prepared");
        CHECK_ERROR(run(), "not pinned");
    });
    REQUIRE(cudaGraphExecDestroy(graph) == cudaSuccess);
}

EMULATED_TEST_CASE("no device and no memory give clear errors") {
    const floats x = counting(1000);
    floats y = nines();
    const ml::cuda::executor executor = gpu();
    {
        const emulation::scoped_switches missing({.no_device = true, .quiet = true});
        CHECK_ERROR(centred_window.on(executor)(y, x, 100, 10), "there is no CUDA device");
        CHECK_ERROR(on_device(x), "there is no CUDA device");
    }
    const emulation::scoped_switches full({.memory_limit = 0, .quiet = true});
    CHECK_ERROR(centred_window.on(executor)(y, x, 100, 10), "there is not enough memory");
    CHECK(elements(y) == expected_window(0));
}

EMULATED_TEST_CASE("whichever call of CUDA fails, the kernel throws") {
    const floats x = counting(1000);
    for (int call = 1;; ++call) {
        floats y = nines();
        const std::int64_t before = emulation::counted().injected_failures;
        const emulation::scoped_switches failing({.failing_call = call, .quiet = true});
        const std::string error = error_of([&] { centred_window.on(gpu())(y, x, 100, 10); });
        const bool has_failed = emulation::counted().injected_failures > before;
        emulation::set_switches({});
        gpu().wait();
        CHECK((error != "nothing was thrown") == has_failed);
        if (has_failed) continue;
        CHECK(call > 8);
        break;
    }
}

TEST_CASE("an array of more than 2^32 elements" * doctest::skip(emulation::is_linked())) {
    constexpr auto last = ml::kernel([](auto x) {
        x(i) = ml::cast<std::int8_t>(i >> 26);
        return ml::argmax(x);
    });
    ml::cuda::tensor<std::int8_t, 1> x((std::int64_t{1} << 32) + 5);
    CHECK(last.on(gpu())(x) == std::int64_t{1} << 32);
}
