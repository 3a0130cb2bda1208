// Econometrics: the Gaussian log-likelihood of each asset's returns under a GARCH(1, 1) model of its own, less the
// constant term.

#include "trial.hpp"

#include <algorithm>
#include <cstdint>

namespace {

using Vector = std::vector<double>;

// `returns` has a row for each day, and a column for each asset.
constexpr auto log_likelihood = ml::kernel([](auto likelihood, auto returns, auto omega, auto alpha, auto beta) {
    ml::parallel(0, returns.extent(1), [&](auto asset) {
        auto variance = ml::let(omega(asset) / (1 - alpha(asset) - beta(asset)));
        auto total = ml::let(returns.constant(0.0));
        ml::loop(0, returns.extent(0), [&](auto day) {
            auto square = returns(day, asset) * returns(day, asset);
            total += ml::log(variance) + square / variance;
            variance = omega(asset) + alpha(asset) * square + beta(asset) * variance;
        });
        likelihood(asset) = -0.5 * total;
    });
});

void by_hand(Vector& likelihood, const ml::tensor<double, 2>& returns, const Vector& omega, const Vector& alpha,
             const Vector& beta) {
    constexpr std::int64_t block = 512;
    const std::int64_t days = returns.extent(0), assets = returns.extent(1);
#pragma omp parallel for
    for (std::int64_t first = 0; first < assets; first += block) {
        const std::int64_t count = std::min(block, assets - first);
        const double *w = &omega[first], *a = &alpha[first], *b = &beta[first];
        double variance[block], total[block] = {};
        for (std::int64_t c = 0; c < count; ++c) variance[c] = w[c] / (1 - a[c] - b[c]);
        for (std::int64_t day = 0; day < days; ++day) {
            const double* row = &returns(day, first);
#pragma omp simd
            for (std::int64_t c = 0; c < count; ++c) {
                const double square = row[c] * row[c];
                total[c] += std::log(variance[c]) + square / variance[c];
                variance[c] = w[c] + a[c] * square + b[c] * variance[c];
            }
        }
        for (std::int64_t c = 0; c < count; ++c) likelihood[first + c] = -0.5 * total[c];
    }
}

} // namespace

int main() {
    const int days = 1260, assets = 3000;
    ml::tensor<double, 2> returns(days, assets);
    Vector omega(assets), alpha(assets), beta(assets), likelihood(assets), expected(assets);
    bench::fill_between(returns, -0.03, 0.03);
    bench::fill_between(omega, 1e-6, 1e-5);
    bench::fill_between(alpha, 0.03, 0.1);
    bench::fill_between(beta, 0.8, 0.89);

    const auto ours = [&] { log_likelihood(likelihood, returns, omega, alpha, beta); };
    const auto peer = [&] { by_hand(expected, returns, omega, alpha, beta); };
    ours();
    peer();
    bench::require_close(likelihood, expected, 1e-11);
    bench::race(ours, peer);
}
