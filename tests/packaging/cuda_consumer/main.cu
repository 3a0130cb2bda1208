// Needs each library that memlet::cuda brings. With no device, it checks that the real runtime's answer is made clear.

#include <memlet/cuda.hpp>

#include <Eigen/Core>

#include <cstdio>
#include <string_view>

namespace ml = memlet;
using namespace ml::indices;

constexpr auto dense =
    ml::kernel([](auto y, auto x, auto w, auto bias) { y(i, j) = ml::relu(ml::sum(k, x(i, k) * w(k, j)) + bias(j)); });

int main() {
    constexpr int size = 300;
    const Eigen::MatrixXf ones = Eigen::MatrixXf::Ones(size, size);
    Eigen::MatrixXf y(size, size);
    try {
        const ml::cuda::executor gpu;
        dense.on(gpu)(y, ones, ones, ones.col(0));
        gpu.wait();
        return (y.array() == size + 1).all() ? 0 : 1;
    } catch (const ml::error& failure) {
        std::puts(failure.what());
        return std::string_view(failure.what()).find("there is no CUDA device") == std::string_view::npos ? 1 : 0;
    }
}
