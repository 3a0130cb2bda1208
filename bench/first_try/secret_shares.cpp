// Cryptography: Shamir's shares of many secrets, which are polynomials evaluated modulo a prime.

#include "trial.hpp"

#include <algorithm>
#include <cstdint>

namespace {

using namespace ml::indices;

constexpr int secrets = 65536, degree = 8, holders = 16, prime = 65521;

constexpr auto deal = ml::kernel([](auto share, auto coefficient) {
    share = 0;
    ml::loop(0, coefficient.extent(0), [&](auto power) {
        share(i, j) = (share(i, j) * ml::cast<std::uint32_t>(i + 1) + coefficient(power, j)) % prime;
    });
});

void by_hand(std::uint32_t* __restrict share, const std::uint32_t* coefficient) {
    constexpr int block = 256;
#pragma omp parallel for
    for (int first = 0; first < secrets; first += block)
        for (std::uint32_t holder = 0; holder < holders; ++holder) {
            std::uint32_t* to = share + holder * secrets + first;
            std::uint32_t value[block] = {};
            for (int power = 0; power < degree; ++power) {
                const std::uint32_t* from = coefficient + power * secrets + first;
#pragma omp simd
                for (int at = 0; at < block; ++at) value[at] = (value[at] * (holder + 1) + from[at]) % prime;
            }
            std::copy_n(value, block, to);
        }
}

} // namespace

int main() {
    ml::tensor<std::uint32_t, 2> coefficient(degree, secrets), share(holders, secrets), expected = share;
    bench::fill_between(coefficient, 0, prime);

    const auto ours = [&] { deal(share, coefficient); };
    const auto peer = [&] { by_hand(expected.data(), coefficient.data()); };
    ours();
    peer();
    bench::require_close(share, expected, 0);
    bench::race(ours, peer);
}
