// Recovers a hidden map of wave speeds from what receivers around it have recorded, by descending the gradient of a
// simulation of 2,000 steps.
//
//   seismic [ITERATIONS [PICTURE.ppm]]
//
// The picture shows the true map on the left, and the recovered one on the right.

#include "seismic/picture.hpp"
#include "seismic/survey.hpp"

#include <memlet/grad.hpp>

#include <sys/resource.h>

#include <cstdio>
#include <exception>
#include <string>

namespace {

namespace ml = memlet;
using namespace ml::indices;

constexpr ml::index<"shot"> s;

/// What each receiver hears of each shot at each step.
constexpr auto record = ml::kernel([](auto speed, auto survey) {
    auto shots = survey.sources.extent(0);
    auto u = ml::zeros<float>(shots, speed.extent(0), speed.extent(1));
    auto before = ml::zeros_like(u);
    auto traces = ml::zeros<float>(survey.wavelet.extent(0), shots, survey.receivers.extent(0));
    auto stiffness = speed * speed;
    ml::loop(0, survey.wavelet.extent(0), [&](auto t) {
        auto bend = u(s, i - 1, j) + u(s, i + 1, j) + u(s, i, j - 1) + u(s, i, j + 1) - 4 * u(s, i, j);
        auto next =
            ml::map(s, i, j, u(s, i, j) + survey.kept(i, j) * (u(s, i, j) - before(s, i, j)) + stiffness(i, j) * bend);
        auto now = ml::let(next);
        before = u;
        u = now;
        u(s, survey.sources(s, 0), survey.sources(s, 1)) += survey.wavelet(t);
        traces(t, s, k) = u(s, survey.receivers(k, 0), survey.receivers(k, 1));
    });
    return traces;
});

constexpr auto misfit = ml::kernel([](auto speed, auto survey, auto heard) {
    auto error = record(speed, survey) - heard;
    return ml::sum(error * error) / ml::sum(heard * heard);
});

/// One step of Adam, with one scale for the whole map. It leaves the ground outside the receivers as it is.
constexpr auto descend =
    ml::kernel([](auto speed, auto mean, auto square, auto slope, auto is_unknown, auto iteration) {
        auto inside = ml::where(is_unknown, slope, 0);
        mean += 0.2 * (inside - mean);
        square(0) += 0.1 * (ml::max_of(inside * inside) - square(0));
        speed -= 1e-3 * mean / (1 - ml::pow(0.8, iteration)) / ml::sqrt(square(0) / (1 - ml::pow(0.9, iteration)));
    });

constexpr auto distance = ml::kernel([](auto a, auto b) { return ml::sqrt(ml::sum((a - b) * (a - b))); });

void invert(int iterations, const std::string& picture) {
    const seismic::Survey survey = seismic::make_survey();
    const seismic::map truth = seismic::hidden_speeds();
    const auto heard = record(truth, survey);
    const auto is_unknown = seismic::between_the_receivers();

    seismic::map speed(seismic::size, seismic::size), mean(seismic::size, seismic::size);
    ml::view(speed) = seismic::background;
    ml::tensor<float, 1> square(1);
    const float at_first = distance(speed, truth);
    for (int iteration = 1; iteration <= iterations; ++iteration) {
        const auto [value, slope] = ml::value_and_grad(misfit)(speed, survey, heard);
        descend(speed, mean, square, slope, is_unknown, iteration);
        std::printf("iteration %3d of %d  misfit %.2e  error of the map %3.0f%%\n", iteration, iterations, value,
                    100 * distance(speed, truth) / at_first);
        std::fflush(stdout);
    }
    seismic::write_picture(picture, truth, speed);
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    std::printf("It took %ld MB at most. The picture is %s.\n", usage.ru_maxrss / 1024, picture.c_str());
}

} // namespace

int main(int argc, char** argv) {
    const std::string count = argc > 1 ? argv[1] : "50";
    if (argc > 3 || count.empty() || count.size() > 6 || count.find_first_not_of("0123456789") != std::string::npos) {
        std::fprintf(stderr, "usage: seismic [ITERATIONS [PICTURE.ppm]]\n");
        return 2;
    }
    try {
        invert(std::stoi(count), argc > 2 ? argv[2] : "seismic.ppm");
    } catch (const std::exception& failure) {
        std::fprintf(stderr, "seismic: %s\n", failure.what());
        return 1;
    }
}
