// The log-posterior of a Gaussian mixture, as GradBench defines it, but for its constant terms.

#include "side.hpp"

using namespace gradients;

constexpr auto log_sum_exp(auto index, auto x) {
    auto top = ml::max_of(index, x);
    return top + ml::log(ml::sum(index, ml::exp(x - top)));
}

constexpr auto objective = ml::kernel([](auto alpha, auto mu, auto diagonal, auto lower, auto x) {
    constexpr double gamma = 1, freedom = 2;
    auto d = x.extent(1);
    auto factor = ml::zeros<double>(mu.extent(0), d, d);
    factor(k, i, i) = ml::exp(diagonal(k, i));
    factor(k, i, j.in(0, i)) = lower(k, j * (2 * d - j - 1) / 2 + i - j - 1);
    auto whitened = ml::sum(j, factor(k, i, j) * (x(n, j) - mu(k, j)));
    auto each = alpha(k) + ml::sum(i, diagonal(k, i)) - 0.5 * ml::sum(i, whitened * whitened);
    auto prior = freedom * ml::sum(diagonal) - 0.5 * gamma * gamma * ml::sum(factor * factor);
    return ml::sum(n, log_sum_exp(k, each)) - x.extent(0) * log_sum_exp(k, alpha(k)) + prior;
});

int main(int /*argc*/, char** argv) {
    const folder in{argv[1]};
    return serve<0, 1, 2, 3>(in, objective, in.load<double, 1>("alpha"), in.load<double, 2>("mu"),
                             in.load<double, 2>("diagonal"), in.load<double, 2>("lower"), in.load<double, 2>("x"));
}
