// Statistical physics: the energy and the magnetisation of each replica of a periodic lattice of spins.

#include "trial.hpp"

#include <cstdint>

namespace {

using namespace ml::indices;

constexpr int replicas = 64, side = 512;

constexpr auto measure = ml::kernel([](auto energy, auto magnetisation, auto spin) {
    auto around = ml::periodic(spin);
    energy(n) = -ml::sum(i, j, spin(n, i, j) * (around(n, i + 1, j) + around(n, i, j + 1)));
    magnetisation(n) = ml::sum(i, j, spin(n, i, j));
});

void by_hand(int* __restrict energy, int* __restrict magnetisation, const std::int8_t* spin) {
#pragma omp parallel for
    for (int replica = 0; replica < replicas; ++replica) {
        int bonds = 0, total = 0;
        for (int row = 0; row < side; ++row) {
            const std::int8_t *here = spin + (replica * side + row) * side,
                              *below = spin + (replica * side + (row + 1) % side) * side;
            for (int at = 0; at < side - 1; ++at) bonds += here[at] * (below[at] + here[at + 1]), total += here[at];
            bonds += here[side - 1] * (below[side - 1] + here[0]), total += here[side - 1];
        }
        energy[replica] = -bonds, magnetisation[replica] = total;
    }
}

} // namespace

int main() {
    ml::tensor<std::int8_t, 3> spin(replicas, side, side);
    std::vector<int> energy(replicas), magnetisation(replicas), expected(replicas), expected_magnetisation(replicas);
    bench::fill_between(spin, 0, 2);
    for (auto& value : spin) value = std::int8_t(2 * value - 1);

    const auto ours = [&] { measure(energy, magnetisation, spin); };
    const auto peer = [&] { by_hand(expected.data(), expected_magnetisation.data(), spin.data()); };
    ours();
    peer();
    bench::require_close(energy, expected, 0);
    bench::require_close(magnetisation, expected_magnetisation, 0);
    bench::race(ours, peer);
}
