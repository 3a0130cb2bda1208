#include <memlet/cuda/map.hpp>
#include <memlet/memlet.hpp>

#include <doctest/doctest.h>

#include <cmath>
#include <vector>

namespace {

namespace ml = memlet;
namespace plan = ml::detail::plan;
using namespace ml::indices;

constexpr int rows = 37;
constexpr int columns = 19;
constexpr double scale = 0.25;

// Operands with indices of their own on both sides: nvcc and its host compiler trace these in different orders.
constexpr auto blend = ml::kernel([](auto y, auto x, auto bias, auto a) {
    y(j, i) = ml::relu(a * x(i, j) + bias(j)) + ml::exp(-x(i, j)) * ml::where(i > j, 2, 3);
});

using matrix = ml::array_view<float, 2>;
using blend_plan = ml::plan_t<blend, matrix, matrix, ml::array_view<float, 1>, double>::type;

static_assert(blend_plan::nodes::size == 1);

/// The output, then x, then the bias.
std::vector<float> make_data() {
    std::vector<float> data((2 * rows * columns) + columns);
    for (std::size_t at = 0; at < data.size(); ++at) data[at] = static_cast<float>(at % 23) / 8 - 1.5F;
    return data;
}

// The parts of a plan are named only inside templates: elsewhere nvcc spells them out through the kernel's lambda.

template <class Plan> auto frame_over(Plan /*plan*/, float* data) {
    typename Plan::frame frame{};
    ml::detail::runtime::bind(frame, 0, ml::view(data, {columns, rows}));
    ml::detail::runtime::bind(frame, 1, ml::view(data + (rows * columns), {rows, columns}));
    ml::detail::runtime::bind(frame, 2, ml::view(data + (2 * rows * columns), {columns}));
    ml::detail::runtime::bind(frame, 3, scale);
    ml::detail::runtime::define_symbols<ml::detail::host::executor>(typename Plan::symbols{}, frame);
    return frame;
}

template <class Plan> void run_thread(Plan whole, float* data, int thread, int threads) {
    ml::detail::cuda::run_map_thread<plan::type_at<0, typename Plan::nodes>>(frame_over(whole, data),
                                                                             {thread, threads});
}

template <class Plan> void launch(Plan whole, float* data) {
    ml::detail::cuda::launch_map<plan::type_at<0, typename Plan::nodes>>(frame_over(whole, data), nullptr);
}

void check_against_loops(const std::vector<float>& data) {
    for (int row = 0; row < rows; ++row) {
        for (int column = 0; column < columns; ++column) {
            const double x = data[(rows * columns) + (row * columns) + column];
            const double bias = data[(2 * rows * columns) + column];
            const double expected = std::fmax((scale * x) + bias, 0.0) + (std::exp(-x) * (row > column ? 2 : 3));
            REQUIRE(data[(column * rows) + row] == doctest::Approx(expected).epsilon(1e-5));
        }
    }
}

bool has_device() {
    int devices = 0;
    return cudaGetDeviceCount(&devices) == cudaSuccess && devices > 0;
}

} // namespace

TEST_CASE("the body of the CUDA kernel covers every point, thread by thread on the host") {
    for (const int threads : {1, 64, 1024}) {
        std::vector<float> data = make_data();
        for (int thread = 0; thread < threads; ++thread) run_thread(blend_plan{}, data.data(), thread, threads);
        check_against_loops(data);
    }
}

TEST_CASE("the same kernel runs on the host from a .cu file") {
    std::vector<float> data = make_data();
    blend(ml::view(data.data(), {columns, rows}), ml::view(data.data() + (rows * columns), {rows, columns}),
          ml::view(data.data() + (2 * rows * columns), {columns}), scale);
    check_against_loops(data);
}

TEST_CASE("the CUDA kernel runs on a device" * doctest::skip(!has_device())) {
    std::vector<float> data = make_data();
    const std::size_t bytes = data.size() * sizeof(float);
    float* device = nullptr;
    REQUIRE(cudaMalloc(&device, bytes) == cudaSuccess);
    REQUIRE(cudaMemcpy(device, data.data(), bytes, cudaMemcpyHostToDevice) == cudaSuccess);
    launch(blend_plan{}, device);
    REQUIRE(cudaMemcpy(data.data(), device, bytes, cudaMemcpyDeviceToHost) == cudaSuccess);
    REQUIRE(cudaFree(device) == cudaSuccess);
    check_against_loops(data);
}
