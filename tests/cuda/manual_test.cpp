// The code in the manual's page on CUDA.

#include "cuda/support.hpp"

using namespace ml::indices;
using namespace support;

TEST_CASE("the manual's samples") {
    constexpr auto dense = ml::kernel([](auto y, auto x, auto w, auto b) { y = (x * w) + b; });
    const int rows = 2, columns = 3;
    const matrix X = sample(1, rows, columns), W = sample(2, rows, columns), b = sample(3, rows, columns);
    const values expected = tabulate(rows, columns, [&](int r, int c) { return (X(r, c) * W(r, c)) + b(r, c); });
    cudaStream_t stream = nullptr;
    REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
    {
#include <cuda_1.inc>
        CHECK(elements(Y) == expected);

        cudaGraph_t graph = nullptr;
#include <cuda_2.inc>
        CHECK(cudaGraphDestroy(graph) == cudaSuccess);
    }
    CHECK(cudaStreamDestroy(stream) == cudaSuccess);
}
