// The energy that the gallery's Maxwell solver leaves.

#include "side.hpp"

#include "gallery/fdtd_2d.hpp"

using namespace gradients;

constexpr auto objective = ml::kernel([](auto start, auto source) {
    auto ex = ml::zeros_like(start), ey = ml::zeros_like(start);
    auto hz = ml::let(start);
    gallery::fdtd_2d(source.extent(0), ex, ey, hz, source);
    return ml::sum(hz * hz);
});

int main(int /*argc*/, char** argv) {
    const folder in{argv[1]};
    return serve<0, 1>(in, objective, in.load<double, 2>("start"), in.load<double, 1>("source"));
}
