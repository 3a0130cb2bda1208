#include "support.hpp"

#include <vector>

using namespace support;
using namespace ml::indices;

namespace {

struct particle {
    float position[2], charge;
    int site;
};

struct field {
    ml::cuda::tensor<float, 1> strength;
    float scale;
};

} // namespace

MEMLET_STRUCT(particle, position, charge, site);
MEMLET_STRUCT(field, strength, scale);

TEST_CASE("an array of structs on the host, and a struct of arrays on the device") {
    constexpr auto push = ml::kernel([](auto particles, auto f) {
        particles.position(i, k) += f.scale * f.strength(particles.site(i));
        particles.charge *= 2;
    });
    std::vector<particle> particles(300);
    for (int n = 0; n < 300; ++n) particles[n] = {{1, 2}, static_cast<float>(n), n % 2};
    const field f{on_device(vector_of({10, 20})), 3};
    push.on(gpu())(particles, f);
    CHECK(tabulate(300, 2, [&](int n, int c) { return particles[n].position[c]; }) ==
          tabulate(300, 2, [](int n, int c) { return 31 + c + (30 * (n % 2)); }));
    CHECK(tabulate(300, [&](int n) { return particles[n].charge; }) == tabulate(300, [](int n) { return 2 * n; }));

    particles[7].site = 2;
    CHECK_ERROR(push.on(gpu())(particles, f), "axis 0 of member strength of argument 2");
}
