// Crystallography: the intensity of each X-ray reflection, by direct summation over atoms with isotropic thermal
// motion.

#include "trial.hpp"

#include <cstdint>
#include <numbers>

namespace {

using namespace ml::indices;
using Vector = std::vector<float>;

constexpr float pi = std::numbers::pi_v<float>;

struct Atoms {
    Vector x, y, z, electrons, b_factor;
};

// `miller` has a row for each of h, k and l, and `resolution` holds the squares of sin(theta) / lambda.
constexpr auto intensities =
    ml::kernel([](auto intensity, auto miller, auto resolution, auto x, auto y, auto z, auto electrons, auto b_factor) {
        auto phase = 2 * pi * (miller(0, i) * x(j) + miller(1, i) * y(j) + miller(2, i) * z(j));
        auto amplitude = electrons(j) * ml::exp(-b_factor(j) * resolution(i));
        auto real = ml::sum(j, amplitude * ml::cos(phase));
        auto imaginary = ml::sum(j, amplitude * ml::sin(phase));
        intensity(i) = real * real + imaginary * imaginary;
    });

void by_hand(Vector& intensity, const ml::tensor<int, 2>& miller, const Vector& resolution, const Atoms& atoms) {
    const std::int64_t reflections = std::ssize(intensity), count = std::ssize(atoms.x);
#pragma omp parallel for
    for (std::int64_t r = 0; r < reflections; ++r) {
        const float along_x = 2 * pi * miller(0, r), along_y = 2 * pi * miller(1, r), along_z = 2 * pi * miller(2, r);
        const float decay = -resolution[r];
        const float *x = atoms.x.data(), *y = atoms.y.data(), *z = atoms.z.data();
        const float *electrons = atoms.electrons.data(), *b_factor = atoms.b_factor.data();
        float real = 0, imaginary = 0;
#pragma omp simd reduction(+ : real, imaginary)
        for (std::int64_t a = 0; a < count; ++a) {
            const float phase = along_x * x[a] + along_y * y[a] + along_z * z[a];
            const float amplitude = electrons[a] * std::exp(decay * b_factor[a]);
            // GCC merges a sine and a cosine of one angle into a call that it cannot vectorise.
            real += amplitude * std::sin(phase + pi / 2);
            imaginary += amplitude * std::sin(phase);
        }
        intensity[r] = real * real + imaginary * imaginary;
    }
}

} // namespace

int main() {
    const int reflections = 4000, count = 1500;
    Atoms atoms{Vector(count), Vector(count), Vector(count), Vector(count), Vector(count)};
    ml::tensor<int, 2> miller(3, reflections);
    Vector resolution(reflections), intensity(reflections), expected(reflections);
    for (Vector* coordinate : {&atoms.x, &atoms.y, &atoms.z}) bench::fill_between(*coordinate, 0, 1);
    bench::fill_between(atoms.electrons, 6, 8);
    bench::fill_between(atoms.b_factor, 10, 40);
    bench::fill_between(miller, -20, 20);
    bench::fill_between(resolution, 0.001, 0.06);

    const auto ours = [&] {
        intensities(intensity, miller, resolution, atoms.x, atoms.y, atoms.z, atoms.electrons, atoms.b_factor);
    };
    const auto peer = [&] { by_hand(expected, miller, resolution, atoms); };
    ours();
    peer();
    bench::require_close(intensity, expected, 1e-3, 1e3);
    bench::race(ours, peer);
}
