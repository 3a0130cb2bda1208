// The logarithm of a sum of exponentials, as GradBench defines it.

#include "side.hpp"

using namespace gradients;

constexpr auto objective =
    ml::kernel([](auto x) { return ml::max_of(x) + ml::log(ml::sum(ml::exp(x - ml::max_of(x)))); });

int main(int /*argc*/, char** argv) {
    const folder in{argv[1]};
    return serve<0>(in, objective, in.load<double, 1>("x"));
}
