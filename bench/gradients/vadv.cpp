// The squared tendencies of the gallery's vertical advection.

#include "side.hpp"

#include "gallery/vadv.hpp"

using namespace gradients;

constexpr auto objective = ml::kernel([](auto u_stage, auto wcon, auto u_pos, auto utens) {
    auto tendency = ml::zeros_like(utens);
    gallery::vadv(tendency, u_stage, wcon, u_pos, utens, 3.0);
    return ml::sum(tendency * tendency);
});

int main(int /*argc*/, char** argv) {
    const folder in{argv[1]};
    return serve<0, 1>(in, objective, in.load<double, 3>("u_stage"), in.load<double, 3>("wcon"),
                       in.load<double, 3>("u_pos"), in.load<double, 3>("utens"));
}
