// Lattice field theory: each site's sum of its neighbours' colour vectors, carried along complex 3 x 3 links.

#include "trial.hpp"

#include <array>
#include <complex>
#include <span>

namespace {

using namespace ml::indices;

constexpr int sites = 32768, directions = 4;
using number = std::complex<double>;
using vector = std::array<number, 3>;
using links = std::array<std::array<vector, 3>, directions>;

constexpr auto hop = ml::kernel([](auto out, auto link, auto field, auto neighbour) {
    out(n, i) = ml::sum(m, j, link(n, m, i, j) * field(neighbour(n, m), j));
});

void by_hand(vector* __restrict out, const links* link, const vector* field,
             const std::array<int, directions>* neighbour) {
#pragma omp parallel for
    for (int site = 0; site < sites; ++site) {
        double real[3] = {}, imag[3] = {};
        for (int way = 0; way < directions; ++way)
            for (int row = 0; row < 3; ++row)
                for (int column = 0; column < 3; ++column) {
                    const number &a = link[site][way][row][column], &b = field[neighbour[site][way]][column];
                    real[row] += a.real() * b.real() - a.imag() * b.imag();
                    imag[row] += a.real() * b.imag() + a.imag() * b.real();
                }
        for (int row = 0; row < 3; ++row) out[site][row] = {real[row], imag[row]};
    }
}

template <class T> std::span<double> parts_of(std::vector<T>& array) {
    return {reinterpret_cast<double*>(array.data()), array.size() * sizeof(T) / sizeof(double)};
}

} // namespace

int main() {
    std::vector<links> link(sites);
    std::vector<vector> field(sites), out(sites), expected(sites);
    std::vector<std::array<int, directions>> neighbour(sites);
    for (auto parts : {parts_of(link), parts_of(field)}) bench::fill_between(parts, -1, 1);
    for (int site = 0; site < sites; ++site)
        for (int way = 0; way < directions; ++way) neighbour[site][way] = (site + (1 << (4 * way))) % sites;

    const auto ours = [&] { hop(out, link, field, neighbour); };
    const auto peer = [&] { by_hand(expected.data(), link.data(), field.data(), neighbour.data()); };
    ours();
    peer();
    bench::require_close(parts_of(out), parts_of(expected), 1e-12);
    bench::race(ours, peer);
}
