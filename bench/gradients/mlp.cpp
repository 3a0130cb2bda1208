// A classifier with two hidden layers.

#include "side.hpp"

using namespace gradients;

constexpr auto objective = ml::kernel([](auto w1, auto b1, auto w2, auto b2, auto w3, auto b3, auto x, auto label) {
    auto hidden = ml::relu(ml::matmul(ml::relu(ml::matmul(x, w1) + b1), w2) + b2);
    return cross_entropy(ml::matmul(hidden, w3) + b3, label);
});

int main(int /*argc*/, char** argv) {
    const folder in{argv[1]};
    return serve<0, 1, 2, 3, 4, 5>(in, objective, in.load<float, 2>("w1"), in.load<float, 1>("b1"),
                                   in.load<float, 2>("w2"), in.load<float, 1>("b2"), in.load<float, 2>("w3"),
                                   in.load<float, 1>("b3"), in.load<float, 2>("x"), in.load<int, 1>("label"));
}
