// Finance: the implied volatilities of European calls, by Newton's method from the point of inflection.

#include "trial.hpp"

namespace {

using namespace ml::indices;

constexpr double root_half = 0.7071067811865476, normal_peak = 0.3989422804014327, tolerance = 1e-9;

constexpr auto implied = ml::kernel([](auto vol, auto price, auto forward, auto strike, auto years) {
    auto moneyness = ml::log(forward(i) / strike(i));
    auto root = ml::sqrt(years(i));
    vol(i) = ml::sqrt(2 * ml::abs(moneyness)) / root + 0.01;
    auto step = ml::let(i, vol.constant(1.0));
    ml::loop_while([&] { return ml::abs(step) > tolerance; },
                   [&] {
                       auto spread = vol(i) * root;
                       auto d = moneyness / spread + spread / 2;
                       auto value = 0.5 * (forward(i) * ml::erfc(-d * root_half) -
                                           strike(i) * ml::erfc((spread - d) * root_half));
                       step = (value - price(i)) / (forward(i) * root * normal_peak * ml::exp(-d * d / 2));
                       vol(i) -= step;
                   });
});

inline double call_value(double forward, double strike, double d, double spread) {
    return 0.5 * (forward * erfc(-d * root_half) - strike * erfc((spread - d) * root_half));
}

// `count` is a multiple of the block, which iterates until all its options have converged.
void by_hand(double* __restrict vol, const double* price, const double* forward, const double* strike,
             const double* years, int count) {
    constexpr int block = 16;
#pragma omp parallel for
    for (int first = 0; first < count; first += block) {
        double moneyness[block], root[block];
#pragma omp simd
        for (int lane = 0; lane < block; ++lane) {
            const int at = first + lane;
            moneyness[lane] = log(forward[at] / strike[at]);
            root[lane] = std::sqrt(years[at]);
            vol[at] = std::sqrt(2 * std::abs(moneyness[lane])) / root[lane] + 0.01;
        }
        for (int unsettled = 1; unsettled != 0;) {
            unsettled = 0;
#pragma omp simd reduction(| : unsettled)
            for (int lane = 0; lane < block; ++lane) {
                const int at = first + lane;
                const double spread = vol[at] * root[lane], d = moneyness[lane] / spread + spread / 2;
                const double step = (call_value(forward[at], strike[at], d, spread) - price[at]) /
                                    (forward[at] * root[lane] * normal_peak * exp(-d * d / 2));
                vol[at] -= step;
                unsettled |= std::abs(step) > tolerance;
            }
        }
    }
}

} // namespace

int main() {
    const int count = 1 << 17;
    std::vector<double> price(count), forward(count), strike(count), years(count), vol(count), expected(count);
    bench::fill_between(forward, 95, 105);
    bench::fill_between(strike, 80, 120);
    bench::fill_between(years, 0.25, 2);
    bench::fill_between(vol, 0.15, 0.6);
    for (int at = 0; at < count; ++at) {
        const double spread = vol[at] * std::sqrt(years[at]);
        price[at] =
            call_value(forward[at], strike[at], std::log(forward[at] / strike[at]) / spread + spread / 2, spread);
    }

    const auto ours = [&] { implied(vol, price, forward, strike, years); };
    const auto peer = [&] {
        by_hand(expected.data(), price.data(), forward.data(), strike.data(), years.data(), count);
    };
    ours();
    peer();
    bench::require_close(vol, expected, 1e-8);
    bench::race(ours, peer);
}
