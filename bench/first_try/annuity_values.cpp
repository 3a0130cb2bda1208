// Insurance: the present value of a life annuity for each policy, from a table of mortality and its own interest.

#include "trial.hpp"

#include <algorithm>

namespace {

using namespace ml::indices;

constexpr int policies = 100000, years = 40, ages = 120;

constexpr auto value_of = ml::kernel([](auto value, auto age, auto loading, auto interest, auto mortality) {
    auto factor = (1 - ml::min(loading(i) * mortality(age(i) + k.in(0, years)), 1)) / (1 + interest(i));
    value(i) = ml::sum(k, ml::scan(k, std::multiplies<>{}, factor));
});

void by_hand(double* __restrict value, const int* age, const double* loading, const double* interest,
             const double* mortality) {
    constexpr int block = 32;
#pragma omp parallel for
    for (int first = 0; first < policies; first += block) {
        double discount[block], worth[block], total[block] = {};
        for (int at = 0; at < block; ++at) discount[at] = 1 / (1 + interest[first + at]), worth[at] = 1;
        for (int year = 0; year < years; ++year)
#pragma omp simd
            for (int at = 0; at < block; ++at) {
                const double risk = loading[first + at] * mortality[age[first + at] + year];
                worth[at] *= (1 - (risk < 1 ? risk : 1)) * discount[at];
                total[at] += worth[at];
            }
        std::copy_n(total, block, value + first);
    }
}

} // namespace

int main() {
    std::vector<int> age(policies);
    std::vector<double> loading(policies), interest(policies), mortality(ages), value(policies), expected(policies);
    bench::fill_between(age, 30, ages - years);
    bench::fill_between(loading, 0.8, 1.5);
    bench::fill_between(interest, 0.01, 0.05);
    for (int at = 0; at < ages; ++at) mortality[at] = 3e-5 * std::exp(0.088 * at);

    const auto ours = [&] { value_of(value, age, loading, interest, mortality); };
    const auto peer = [&] { by_hand(expected.data(), age.data(), loading.data(), interest.data(), mortality.data()); };
    ours();
    peer();
    bench::require_close(value, expected, 1e-12);
    bench::race(ours, peer);
}
