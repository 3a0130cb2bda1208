#include "cuda/support.hpp"

using namespace ml::indices;
using namespace support;

TEST_CASE("a profile times launches, products and persistent kernels with events") {
    constexpr auto halve = ml::kernel([](auto y, auto x, auto steps) {
        ml::loop(0, steps(0), [&](auto) {
            y = ml::matmul(y, x);
            ml::loop_while([&] { return y(0, 0) > 1; }, [&] { y(0, 0) *= 0.5; });
        });
    });
    constexpr int side = 9;
    matrix doubling(side, side);
    for (int r = 0; r < side; ++r) doubling(r, r) = r == 0 ? 2 : 1;
    const auto x = on_device(doubling);
    // The longer run has more events than are read at once.
    for (const int steps : {0, 3, 200}) {
        matrix start = sample(1, side, side);
        for (int r = 0; r < side; ++r) start(r, 0) = r == 0 ? 0.25F : 0;
        auto y = on_device(start);
        const auto iterations = on_device(vector_of<int>({static_cast<double>(steps)}));
        ml::kernel_profile profile;
        CHECK_COUNTED(live_events, 0, profile = halve.on(gpu()).profile(y, x, iterations));
        start(0, 0) = steps == 0 ? 0.25F : 1;
        CHECK(fetched(y) == elements(start));

        double seconds = 0;
        int products = 0;
        int regions = 0;
        for (const ml::node_profile& row : profile.nodes) {
            INFO(row.name);
            CHECK(row.calls == (row.depth == 0 ? 1 : steps));
            CHECK(row.seconds >= 0);
            seconds += row.seconds;
            if (row.name.starts_with("gemm")) {
                ++products;
                CHECK(row.flops == steps * 2 * side * side * side);
                CHECK(row.basis == ml::certainty::exact);
                CHECK((row.seconds > 0) == (steps > 0));
            } else if (row.name.starts_with("persistent kernel")) {
                ++regions;
                CHECK((row.basis == ml::certainty::per_trip) == (steps > 0));
            }
        }
        CHECK(products == 1);
        CHECK(regions == 1);
        CHECK(seconds <= profile.seconds + 1e-9);
        CHECK(std::min({profile.roof.float_flops, profile.roof.double_flops, profile.roof.bytes}) > 0);
    }

    auto y = on_device(doubling);
    const auto once = on_device(vector_of<int>({1}));
    REQUIRE(cudaStreamBeginCapture(gpu().stream, cudaStreamCaptureModeThreadLocal) == cudaSuccess);
    CHECK_ERROR(halve.on(gpu()).profile(y, x, once), "a profile waits for the stream");
    cudaGraph_t captured = nullptr;
    REQUIRE(cudaStreamEndCapture(gpu().stream, &captured) == cudaSuccess);
    CHECK(cudaGraphDestroy(captured) == cudaSuccess);
}
