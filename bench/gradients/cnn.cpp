// A classifier of small images, with three convolutions.

#include "side.hpp"

using namespace gradients;

constexpr auto objective =
    ml::kernel([](auto w1, auto b1, auto w2, auto b2, auto w3, auto b3, auto head, auto x, auto label) {
        auto first = ml::relu(ml::conv(x, w1, b1, {.pad = 1}));
        auto second = ml::relu(ml::conv(first, w2, b2, {.stride = 2, .pad = 1}));
        auto third = ml::relu(ml::conv(second, w3, b3, {.pad = 1}));
        return cross_entropy(ml::matmul(ml::mean(ml::axis<2, 3>, third), head), label);
    });

int main(int /*argc*/, char** argv) {
    const folder in{argv[1]};
    return serve<0, 1, 2, 3, 4, 5, 6>(in, objective, in.load<float, 4>("w1"), in.load<float, 1>("b1"),
                                      in.load<float, 4>("w2"), in.load<float, 1>("b2"), in.load<float, 4>("w3"),
                                      in.load<float, 1>("b3"), in.load<float, 2>("head"), in.load<float, 4>("x"),
                                      in.load<int, 1>("label"));
}
