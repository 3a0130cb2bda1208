// Meteorology: a semi-Lagrangian step, in which each cell takes the tracer from where the wind came from.

#include "trial.hpp"

#include <algorithm>

namespace {

using namespace ml::indices;

constexpr int rows = 720, columns = 1440;

constexpr auto advect = ml::kernel([](auto out, auto tracer, auto u, auto v, auto dt) {
    auto x = ml::clamp(ml::cast<float>(j) - dt * u(i, j), 0, columns - 1.5F);
    auto y = ml::clamp(ml::cast<float>(i) - dt * v(i, j), 0, rows - 1.5F);
    auto column = ml::cast<int>(x);
    auto row = ml::cast<int>(y);
    auto blend = [](auto a, auto b, auto part) { return a + part * (b - a); };
    auto line = [&](auto at) { return blend(tracer(at, column), tracer(at, column + 1), x - column); };
    out(i, j) = blend(line(row), line(row + 1), y - row);
});

void by_hand(float* __restrict out, const float* tracer, const float* u, const float* v, float dt) {
    const auto blend = [](float a, float b, float part) { return a + part * (b - a); };
    const auto within = [](float value, float last) { return value < 0 ? 0 : value > last ? last : value; };
#pragma omp parallel for
    for (int line = 0; line < rows; ++line)
#pragma omp simd
        for (int at = 0; at < columns; ++at) {
            const float x = within(float(at) - dt * u[line * columns + at], columns - 1.5F),
                        y = within(float(line) - dt * v[line * columns + at], rows - 1.5F);
            const int column = int(x), row = int(y), from = row * columns + column;
            out[line * columns + at] =
                blend(blend(tracer[from], tracer[from + 1], x - float(column)),
                      blend(tracer[from + columns], tracer[from + columns + 1], x - float(column)), y - float(row));
        }
}

} // namespace

int main() {
    ml::tensor<float, 2> tracer(rows, columns), u = tracer, v = tracer, out = tracer, expected = tracer;
    bench::fill_between(tracer, 0, 1);
    bench::fill_between(u, 2, 6);
    bench::fill_between(v, -2, 2);

    const auto ours = [&] { advect(out, tracer, u, v, 0.5F); };
    const auto peer = [&] { by_hand(expected.data(), tracer.data(), u.data(), v.data(), 0.5F); };
    ours();
    peer();
    bench::require_close(out, expected, 1e-4);
    bench::race(ours, peer);
}
