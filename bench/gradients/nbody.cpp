// How far the gallery's bodies spread in some leapfrog steps.

#include "side.hpp"

#include "gallery/nbody.hpp"

using namespace gradients;

constexpr auto objective = ml::kernel([](auto places, auto speeds, auto mass, auto steps) {
    constexpr double dt = 0.01;
    auto pos = ml::let(places), vel = ml::let(speeds);
    ml::loop(0, steps, [&](auto) {
        vel += dt * gallery::accelerations(pos, mass, 1.0, 0.1);
        pos += dt * vel;
    });
    return ml::sum(pos * pos);
});

int main(int /*argc*/, char** argv) {
    const folder in{argv[1]};
    return serve<0, 1>(in, objective, in.load<double, 2>("places"), in.load<double, 2>("speeds"),
                       in.load<double, 2>("mass"), 20);
}
