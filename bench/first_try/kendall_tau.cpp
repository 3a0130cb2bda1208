// Statistics: Kendall's rank correlation of each of many variables with one response.

#include "trial.hpp"

namespace {

using namespace ml::indices;

constexpr auto correlate = ml::kernel([](auto tau, auto x, auto y) {
    auto product = (x(k, i) - x(k, j.in(0, i))) * (y(i) - y(j));
    auto count = y.extent(0);
    tau(k) = ml::sum(i, ml::sum(j, ml::where(product > 0, 1, 0) - ml::where(product < 0, 1, 0))) /
             (0.5 * count * (count - 1));
});

void by_hand(double* __restrict tau, const float* x, const float* y, int variables, int count) {
#pragma omp parallel for
    for (int variable = 0; variable < variables; ++variable) {
        const float* row = x + variable * count;
        int balance = 0;
        for (int later = 1; later < count; ++later) {
#pragma omp simd reduction(+ : balance)
            for (int earlier = 0; earlier < later; ++earlier) {
                const float product = (row[later] - row[earlier]) * (y[later] - y[earlier]);
                balance += int(product > 0) - int(product < 0);
            }
        }
        tau[variable] = balance / (0.5 * count * (count - 1));
    }
}

} // namespace

int main() {
    const int variables = 100, count = 1000;
    ml::tensor<float, 2> x(variables, count);
    std::vector<float> y(count);
    std::vector<double> tau(variables), expected(variables);
    bench::fill_between(x, -1, 1);
    bench::fill_between(y, -1, 1);

    const auto ours = [&] { correlate(tau, x, y); };
    const auto peer = [&] { by_hand(expected.data(), x.data(), y.data(), variables, count); };
    ours();
    peer();
    bench::require_close(tau, expected, 1e-12);
    bench::race(ours, peer);
}
