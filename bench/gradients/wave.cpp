// The energy of a wave after so many steps that its gradient takes checkpoints.

#include "side.hpp"

using namespace gradients;

constexpr auto objective = ml::kernel([](auto speed, auto start, auto steps) {
    auto u = ml::let(start), before = ml::let(start);
    ml::loop(0, steps, [&](auto) {
        auto next =
            ml::let(ml::map(i, j,
                            2 * u(i, j) - before(i, j) +
                                speed(i, j) * (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1) - 4 * u(i, j))));
        before = u;
        u = next;
    });
    return ml::sum(u * u);
});

int main(int /*argc*/, char** argv) {
    const folder in{argv[1]};
    return serve<0>(in, objective, in.load<float, 2>("speed"), in.load<float, 2>("start"), 2000);
}
