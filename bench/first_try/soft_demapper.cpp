// Telecommunications: the max-log likelihood ratios of the four bits of each symbol of a 16-point constellation.

#include "trial.hpp"

#include <array>
#include <complex>

namespace {

using namespace ml::indices;

constexpr int points = 16, bits = 4;
constexpr float far = 1e30F;
using Complex = std::complex<float>;

constexpr auto demap = ml::kernel([](auto ratio, auto received, auto constellation, auto precision) {
    auto error = received(i) - constellation(m);
    auto distance = ml::real(error) * ml::real(error) + ml::imag(error) * ml::imag(error);
    auto is_one = ((m >> k) & 1) == 1;
    ratio(i, k) =
        precision * (ml::min_of(m, ml::where(is_one, distance, far)) - ml::min_of(m, ml::where(is_one, far, distance)));
});

inline float least(float a, float b) { return a < b ? a : b; }

void by_hand(float* __restrict ratio, const Complex* received, const Complex* constellation, float precision,
             std::int64_t symbols) {
    const auto* parts = reinterpret_cast<const float*>(received);
    const auto* ideal = reinterpret_cast<const float*>(constellation);
#pragma omp parallel for
    for (std::int64_t at = 0; at < symbols; ++at) {
        float nearest[2][bits] = {{far, far, far, far}, {far, far, far, far}};
#pragma GCC unroll 16
        for (int point = 0; point < points; ++point) {
            const float re = parts[2 * at] - ideal[2 * point], im = parts[2 * at + 1] - ideal[2 * point + 1];
#pragma GCC unroll 4
            for (int bit = 0; bit < bits; ++bit)
                nearest[point >> bit & 1][bit] = least(nearest[point >> bit & 1][bit], re * re + im * im);
        }
#pragma GCC unroll 4
        for (int bit = 0; bit < bits; ++bit) ratio[bits * at + bit] = precision * (nearest[1][bit] - nearest[0][bit]);
    }
}

} // namespace

int main() {
    const int symbols = 600000;
    std::array<Complex, points> constellation;
    for (int point = 0; point < points; ++point)
        constellation[point] = std::polar(point < 4 ? 0.4F : 1.1F, float(point) * (point < 4 ? 1.571F : 0.524F));
    std::vector<float> parts(2 * symbols);
    bench::fill_between(parts, -1.3, 1.3);
    std::vector<Complex> received(symbols);
    for (int at = 0; at < symbols; ++at) received[at] = {parts[2 * at], parts[2 * at + 1]};
    ml::tensor<float, 2> ratio(symbols, bits), expected = ratio;

    const auto ours = [&] { demap(ml::view<ml::dynamic_extent, bits>(ratio), received, constellation, 8.0F); };
    const auto peer = [&] { by_hand(expected.data(), received.data(), constellation.data(), 8, symbols); };
    ours();
    peer();
    bench::require_close(ratio, expected, 1e-4);
    bench::race(ours, peer);
}
