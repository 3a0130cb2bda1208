#include "support.hpp"

#include <memlet/grad.hpp>

using namespace support;
using namespace ml::indices;

TEST_CASE("a gradient through a loop and a gather") {
    constexpr auto energy = ml::kernel([](auto x, auto places) {
        auto u = ml::let(x);
        ml::loop(0, x.constant(2), [&](auto) { u *= u; });
        return ml::sum(i, u(places(i)));
    });
    const floats x = vector_of({1, 2, 3});
    const auto [value, slope] = ml::value_and_grad(energy).on(gpu())(x, vector_of<int>({2, 0, 2}));
    CHECK(value == 163);
    CHECK(elements(slope.to_host()) == values{4, 0, 216});
}
