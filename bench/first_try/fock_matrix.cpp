// Quantum chemistry: the closed-shell Fock matrix, from the core Hamiltonian, the density and the stored two-electron
// integrals.

#include "trial.hpp"

#include <algorithm>
#include <cstdint>

namespace {

using namespace ml::indices;
using Matrix = ml::tensor<double, 2>;

constexpr auto fock_matrix = ml::kernel([](auto fock, auto core, auto integrals, auto density) {
    auto coulomb = ml::sum(k, l, integrals(i, j, k, l) * density(k, l));
    auto exchange = ml::sum(k, l, integrals(i, k, j, l) * density(k, l));
    fock(i, j) = core(i, j) + 2 * coulomb - exchange;
});

// Each row of integrals is read once, and serves both terms.
void by_hand(Matrix& fock, const Matrix& core, const ml::tensor<double, 4>& integrals, const Matrix& density) {
    const std::int64_t size = core.extent(0);
#pragma omp parallel for
    for (std::int64_t a = 0; a < size; ++a) {
        double* __restrict out = &fock(a, 0);
        std::copy_n(&core(a, 0), size, out);
        for (std::int64_t b = 0; b < size; ++b)
            for (std::int64_t c = 0; c < size; ++c) {
                const double *row = &integrals(a, b, c, 0), *of_b = &density(b, 0), *of_c = &density(c, 0);
                double coulomb = 0, exchange = 0;
#pragma omp simd reduction(+ : coulomb, exchange)
                for (std::int64_t d = 0; d < size; ++d) {
                    coulomb += row[d] * of_c[d];
                    exchange += row[d] * of_b[d];
                }
                out[b] += 2 * coulomb;
                out[c] -= exchange;
            }
    }
}

} // namespace

int main() {
    const int orbitals = 66;
    ml::tensor<double, 4> integrals(orbitals, orbitals, orbitals, orbitals);
    Matrix core(orbitals, orbitals), density(orbitals, orbitals), fock(orbitals, orbitals),
        expected(orbitals, orbitals);
    bench::fill_between(integrals, -0.1, 0.1);
    bench::fill_randomly(core);
    bench::fill_randomly(density);

    const auto ours = [&] { fock_matrix(fock, core, integrals, density); };
    const auto peer = [&] { by_hand(expected, core, integrals, density); };
    ours();
    peer();
    bench::require_close(fock, expected, 1e-11);
    bench::race(ours, peer);
}
