// Epidemiology: the daily cases of an SEIR model of many districts, whose age groups mix by a contact matrix.

#include "trial.hpp"

#include <algorithm>
#include <cblas.h>

namespace {

using namespace ml::indices;

constexpr int districts = 3200, ages = 16, days = 120;
constexpr double onset = 0.25, recovery = 0.2;

constexpr auto spread = ml::kernel([](auto cases, auto seeded, auto contacts, auto transmission) {
    auto susceptible = ml::let(1 - seeded);
    auto exposed = ml::zeros_like(seeded);
    auto infectious = ml::let(seeded);
    ml::loop(0, cases.extent(0), [&](auto day) {
        auto force = transmission(i) * ml::sum(k, contacts(j, k) * infectious(i, k));
        auto infected = susceptible(i, j) * (1 - ml::exp(-force));
        infectious(i, j) += onset * exposed(i, j) - recovery * infectious(i, j);
        exposed(i, j) += infected - onset * exposed(i, j);
        susceptible(i, j) -= infected;
        cases(day, i) = ml::sum(j, infected);
    });
});

void by_hand(double* __restrict cases, const double* seeded, const double* contacts, const double* transmission) {
    constexpr int block = 64, size = block * ages;
#pragma omp parallel for
    for (int first = 0; first < districts; first += block) {
        double susceptible[size], exposed[size] = {}, infectious[size], met[size];
        std::copy_n(seeded + first * ages, size, infectious);
        for (int at = 0; at < size; ++at) susceptible[at] = 1 - infectious[at];
        for (int day = 0; day < days; ++day) {
            cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, block, ages, ages, 1, infectious, ages, contacts, ages,
                        0, met, ages);
            for (int district = 0; district < block; ++district) {
                const double rate = transmission[first + district];
                double total = 0;
#pragma omp simd reduction(+ : total)
                for (int age = 0; age < ages; ++age) {
                    const int at = district * ages + age;
                    const double infected = susceptible[at] * (1 - exp(-rate * met[at]));
                    infectious[at] += onset * exposed[at] - recovery * infectious[at];
                    exposed[at] += infected - onset * exposed[at];
                    susceptible[at] -= infected;
                    total += infected;
                }
                cases[day * districts + first + district] = total;
            }
        }
    }
}

} // namespace

int main() {
    ml::tensor<double, 2> seeded(districts, ages), contacts(ages, ages), cases(days, districts), expected = cases;
    std::vector<double> transmission(districts);
    bench::fill_between(seeded, 0, 1e-3);
    bench::fill_between(contacts, 0.1, 1.5);
    bench::fill_between(transmission, 0.02, 0.05);

    const auto ours = [&] {
        spread(cases, ml::view<ml::dynamic_extent, ages>(seeded), ml::view<ages, ages>(contacts), transmission);
    };
    const auto peer = [&] { by_hand(expected.data(), seeded.data(), contacts.data(), transmission.data()); };
    ours();
    peer();
    bench::require_close(cases, expected, 1e-10);
    bench::race(ours, peer);
}
