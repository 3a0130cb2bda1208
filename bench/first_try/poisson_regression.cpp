// Insurance pricing: the score and the Fisher information of a Poisson model of claim counts, which one Newton step
// needs.

#include "trial.hpp"

#include <cblas.h>

#include <algorithm>

namespace {

using namespace ml::indices;
using Vector = std::vector<double>;
using Matrix = ml::tensor<double, 2>;

constexpr auto newton_terms =
    ml::kernel([](auto score, auto information, auto x, auto beta, auto exposure, auto claims) {
        auto rate = exposure(n) * ml::exp(ml::sum(k, x(n, k) * beta(k)));
        score(i) = ml::sum(n, x(n, i) * (claims(n) - rate));
        information(i, j) = ml::sum(n, x(n, i) * rate * x(n, j));
    });

// Each thread takes blocks of policies through all the steps while they are in the cache.
void by_hand(Vector& score, Matrix& information, const Matrix& x, const Vector& beta, const Vector& exposure,
             const Vector& claims) {
    constexpr int block = 256;
    const int policies = x.extent(0), width = x.extent(1);
    double *first = score.data(), *second = information.data();
    std::ranges::fill(score, 0);
    std::ranges::fill(information, 0);
#pragma omp parallel reduction(+ : first[ : width], second[ : width * width])
    {
        Vector scaled(block * width);
        double root[block], error[block];
#pragma omp for
        for (int start = 0; start < policies; start += block) {
            const int count = std::min(block, policies - start);
            const double* rows = &x(start, 0);
            cblas_dgemv(CblasRowMajor, CblasNoTrans, count, width, 1, rows, width, beta.data(), 1, 0, root, 1);
#pragma omp simd
            for (int r = 0; r < count; ++r) {
                const double rate = exposure[start + r] * std::exp(root[r]);
                error[r] = claims[start + r] - rate;
                root[r] = std::sqrt(rate);
            }
            for (int r = 0; r < count; ++r)
#pragma omp simd
                for (int c = 0; c < width; ++c) scaled[r * width + c] = root[r] * rows[r * width + c];
            cblas_dgemv(CblasRowMajor, CblasTrans, count, width, 1, rows, width, error, 1, 1, first, 1);
            cblas_dsyrk(CblasRowMajor, CblasUpper, CblasTrans, width, count, 1, scaled.data(), width, 1, second, width);
        }
    }
    for (int r = 0; r < width; ++r)
        for (int c = 0; c < r; ++c) information(r, c) = information(c, r);
}

} // namespace

int main() {
    const int policies = 100'000, factors = 48;
    Matrix x(policies, factors), information(factors, factors), expected_information(factors, factors);
    Vector beta(factors), exposure(policies), claims(policies), score(factors), expected_score(factors);
    bench::fill_randomly(x);
    bench::fill_between(beta, -0.1, 0.1);
    bench::fill_between(exposure, 0.1, 1);
    bench::fill_between(claims, 0, 2);
    for (double& count : claims) count = std::floor(count);

    const auto ours = [&] { newton_terms(score, information, x, beta, exposure, claims); };
    const auto peer = [&] { by_hand(expected_score, expected_information, x, beta, exposure, claims); };
    ours();
    peer();
    bench::require_close(score, expected_score, 1e-9);
    bench::require_close(information, expected_information, 1e-9);
    bench::race(ours, peer);
}
