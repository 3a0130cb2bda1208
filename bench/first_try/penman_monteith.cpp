// Agronomy: the daily reference evapotranspiration of each cell of a weather grid, by the FAO's form of the
// Penman-Monteith equation.

#include "trial.hpp"

#include <cstdint>

namespace {

using Field = std::vector<double>;

constexpr auto saturation_pressure(auto celsius) { return 0.6108 * ml::exp(17.27 * celsius / (celsius + 237.3)); }

constexpr auto evapotranspiration =
    ml::kernel([](auto water, auto low, auto high, auto humidity, auto wind, auto radiation, auto altitude) {
        auto mean = (low + high) / 2;
        auto psychrometric = 0.0673645 * ml::pow(1 - 2.2184e-5 * altitude, 5.26);
        auto deficit = (saturation_pressure(low) + saturation_pressure(high)) / 2 * (1 - humidity);
        auto slope = 4098 * saturation_pressure(mean) / ((mean + 237.3) * (mean + 237.3));
        water = (0.408 * slope * radiation + psychrometric * 900 / (mean + 273) * wind * deficit) /
                (slope + psychrometric * (1 + 0.34 * wind));
    });

double saturation_by_hand(double celsius) { return 0.6108 * std::exp(17.27 * celsius / (celsius + 237.3)); }

void by_hand(Field& water, const Field& low, const Field& high, const Field& humidity, const Field& wind,
             const Field& radiation, const Field& altitude) {
    const std::int64_t cells = std::ssize(water);
#pragma omp parallel for simd
    for (std::int64_t c = 0; c < cells; ++c) {
        const double mean = (low[c] + high[c]) / 2;
        const double psychrometric = 0.0673645 * std::pow(1 - 2.2184e-5 * altitude[c], 5.26);
        const double deficit = (saturation_by_hand(low[c]) + saturation_by_hand(high[c])) / 2 * (1 - humidity[c]);
        const double slope = 4098 * saturation_by_hand(mean) / ((mean + 237.3) * (mean + 237.3));
        water[c] = (0.408 * slope * radiation[c] + psychrometric * 900 / (mean + 273) * wind[c] * deficit) /
                   (slope + psychrometric * (1 + 0.34 * wind[c]));
    }
}

} // namespace

int main() {
    const int cells = 1440 * 721;
    Field low(cells), high(cells), humidity(cells), wind(cells), radiation(cells), altitude(cells);
    Field water(cells), expected(cells);
    bench::fill_between(low, -5, 18);
    bench::fill_between(high, 18, 40);
    bench::fill_between(humidity, 0.2, 0.95);
    bench::fill_between(wind, 0.5, 8);
    bench::fill_between(radiation, 2, 20);
    bench::fill_between(altitude, 0, 3000);

    const auto ours = [&] { evapotranspiration(water, low, high, humidity, wind, radiation, altitude); };
    const auto peer = [&] { by_hand(expected, low, high, humidity, wind, radiation, altitude); };
    ours();
    peer();
    bench::require_close(water, expected, 1e-12);
    bench::race(ours, peer);
}
