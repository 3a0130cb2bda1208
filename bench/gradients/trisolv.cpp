// The squared length of the gallery's triangular solve.

#include "side.hpp"

#include "gallery/trisolv.hpp"

using namespace gradients;

constexpr auto objective = ml::kernel([](auto lower, auto b) {
    auto x = ml::zeros_like(b);
    gallery::trisolv(lower, x, b);
    return ml::sum(x * x);
});

int main(int /*argc*/, char** argv) {
    const folder in{argv[1]};
    return serve<0, 1>(in, objective, in.load<double, 2>("lower"), in.load<double, 1>("b"));
}
