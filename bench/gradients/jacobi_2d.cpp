// The energy that the gallery's Jacobi sweeps leave.

#include "side.hpp"

#include "gallery/jacobi_2d.hpp"

using namespace gradients;

constexpr auto objective = ml::kernel([](auto start, auto steps) {
    auto a = ml::let(start), b = ml::let(start);
    gallery::jacobi_2d(steps, a, b);
    return ml::sum(a * a);
});

int main(int /*argc*/, char** argv) {
    const folder in{argv[1]};
    return serve<0>(in, objective, in.load<double, 2>("start"), 80);
}
