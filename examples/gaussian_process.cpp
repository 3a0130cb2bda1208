// Draws noisy samples from a Gaussian process, and recovers its three hyperparameters by descending the gradient of the
// marginal likelihood, which passes through a Cholesky factorisation.

#include <memlet/grad.hpp>
#include <memlet/linalg.hpp>
#include <memlet/random.hpp>

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <exception>
#include <stdexcept>

namespace {

namespace ml = memlet;
using namespace ml::indices;

/// `theta` holds the logarithms of the length scale, the amplitude and the noise.
constexpr auto covariance = ml::kernel([](auto theta, auto x) {
    auto apart = (x(i) - x(j)) * ml::exp(-theta(0));
    return ml::map(i, j, ml::exp(2 * theta(1) - apart * apart / 2) + ml::where(i == j, ml::exp(2 * theta(2)), 0));
});

constexpr auto draw = ml::kernel([](auto x, auto y, auto theta) {
    x(i) = 50 * ml::uniform<double>(1, i);
    y(i) = ml::sum(j, ml::cholesky(covariance(theta, x))(i, j) * ml::normal<double>(2, j));
});

/// The negative logarithm of the likelihood, for each sample and up to a constant.
constexpr auto surprise = ml::kernel([](auto theta, auto x, auto y) {
    auto lower = ml::cholesky(covariance(theta, x));
    auto whitened = ml::solve_triangular(lower, y, {.lower = true});
    return ml::mean(i, whitened(i) * whitened(i) / 2 + ml::log(lower(i, i)));
});

void fit() {
    const std::array truth{std::log(0.7), std::log(1.5), std::log(0.2)};
    ml::tensor<double, 1> x(500), y(500);
    draw(x, y, truth);

    std::array<double, 3> theta{}, speed{};
    double steepness = 1;
    for (int step = 0; step < 300 && steepness > 1e-4; ++step) {
        const auto [value, slope] = ml::value_and_grad(surprise)(theta, x, y);
        steepness = std::hypot(slope(0), slope(1), slope(2));
        if (step % 10 == 0) std::printf("step %2d  surprise %.5f  slope %.1e\n", step, value, steepness);
        for (std::size_t at = 0; at < 3; ++at) theta[at] += speed[at] = (0.5 * speed[at]) - (0.4 * slope(at));
    }

    bool is_close = steepness <= 1e-4;
    for (std::size_t at = 0; const char* name : {"length scale", "amplitude", "noise"}) {
        std::printf("%-12s %.3f, drawn with %.3f\n", name, std::exp(theta[at]), std::exp(truth[at]));
        // So few samples leave each uncertain by about a tenth.
        is_close = is_close && std::abs(theta[at] - truth[at]) < 0.2;
        ++at;
    }
    if (!is_close) throw std::runtime_error("the fit has failed");
}

} // namespace

int main() {
    try {
        fit();
    } catch (const std::exception& failure) {
        std::fprintf(stderr, "gaussian_process: %s\n", failure.what());
        return 1;
    }
}
