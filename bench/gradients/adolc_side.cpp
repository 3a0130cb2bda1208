// The objectives that are scalar loops, in ADOL-C. The tape is recorded once and kept in memory; only its two sweeps
// are timed.

#include "protocol.hpp"

#include <adolc/adolc.h>

#include <cstddef>
#include <cstdint>
#include <iostream>
#include <string>
#include <vector>

namespace {

using namespace gradients;
using std::int64_t;

/// The differentiated arguments, one after another.
struct inputs {
    std::vector<double> values;
    std::vector<std::size_t> ends;

    template <std::size_t Rank> std::vector<adouble> add(const ml::tensor<double, Rank>& array) {
        std::vector<adouble> active(static_cast<std::size_t>(array.size()));
        for (int64_t n = 0; n < array.size(); ++n) active[n] <<= array.data()[n];
        values.insert(values.end(), array.begin(), array.end());
        ends.push_back(values.size());
        return active;
    }
};

adouble sigmoid(const adouble& x) { return 1 / (1 + exp(-x)); }

adouble lstm(const folder& in, inputs& all) {
    const std::vector<adouble> weights = all.add(in.load<double, 2>("weights")),
                               extra = all.add(in.load<double, 2>("extra"));
    const auto start = in.load<double, 2>("start"), sequence = in.load<double, 2>("sequence");
    const int64_t bits = sequence.extent(1), steps = sequence.extent(0) - 1;
    std::vector<adouble> state(start.begin(), start.end());
    adouble total = 0;
    for (int64_t t = 0; t < steps; ++t) {
        adouble sum = 2;
        double ones = 0;
        for (int64_t b = 0; b < bits; ++b) {
            adouble x = sequence(t, b) * extra[b];
            for (int64_t layer = 0; 2 * layer < start.extent(0); ++layer) {
                adouble &hidden = state[(2 * layer * bits) + b], &cell = state[(((2 * layer) + 1) * bits) + b];
                const auto gate = [&](int which, const adouble& input) -> adouble {
                    const int64_t at = (((8 * layer) + which) * bits) + b;
                    return (input * weights[at]) + weights[at + (4 * bits)];
                };
                cell = (cell * sigmoid(gate(0, x))) + (sigmoid(gate(1, hidden)) * tanh(gate(3, hidden)));
                hidden = sigmoid(gate(2, x)) * tanh(cell);
                x = hidden;
            }
            const adouble y = (x * extra[bits + b]) + extra[(2 * bits) + b];
            sum += exp(y), total += sequence(t + 1, b) * y, ones += sequence(t + 1, b);
        }
        total -= ones * log(sum);
    }
    return -total / static_cast<double>(steps * bits);
}

adouble trisolv(const folder& in, inputs& all) {
    const std::vector<adouble> lower = all.add(in.load<double, 2>("lower"));
    std::vector<adouble> x = all.add(in.load<double, 1>("b"));
    adouble total = 0;
    for (std::size_t r = 0; r < x.size(); ++r) {
        for (std::size_t c = 0; c < r; ++c) x[r] -= lower[(r * x.size()) + c] * x[c];
        x[r] /= lower[(r * x.size()) + r];
        total += x[r] * x[r];
    }
    return total;
}

adouble nbody(const folder& in, inputs& all) {
    std::vector<adouble> pos = all.add(in.load<double, 2>("places")), vel = all.add(in.load<double, 2>("speeds"));
    const auto mass = in.load<double, 2>("mass");
    for (int step = 0; step < 20; ++step) {
        for (int64_t a = 0; a < mass.size(); ++a) {
            for (int64_t b = 0; b < a; ++b) {
                adouble offset[3], r2 = 0.01;
                for (int k = 0; k < 3; ++k)
                    offset[k] = pos[(3 * b) + k] - pos[(3 * a) + k], r2 += offset[k] * offset[k];
                const adouble pull = 0.01 / (r2 * sqrt(r2)), on_a = mass(b, 0) * pull, on_b = mass(a, 0) * pull;
                for (int k = 0; k < 3; ++k) vel[(3 * a) + k] += on_a * offset[k], vel[(3 * b) + k] -= on_b * offset[k];
            }
        }
        for (std::size_t n = 0; n < pos.size(); ++n) pos[n] += 0.01 * vel[n];
    }
    adouble total = 0;
    for (const adouble& x : pos) total += x * x;
    return total;
}

} // namespace

int main(int /*argc*/, char** argv) {
    const folder in{argv[1]};
    const std::string name = argv[2];
    constexpr unsigned room = 1U << 28U;
    inputs all;
    double value = 0;
    trace_on(1, 0, room, room, room / 4, room);
    (name == "lstm" ? lstm : name == "trisolv" ? trisolv : nbody)(in, all) >>= value;
    trace_off();
    std::vector<double> slopes(all.values.size());
    const auto both = [&] { return gradient(1, static_cast<int>(slopes.size()), all.values.data(), slopes.data()); };
    for (std::string request; std::cin >> request;) {
        if (request == "gradient") answer_with_time(both);
        if (request != "save") continue;
        both();
        const auto second = slopes.begin() + static_cast<std::ptrdiff_t>(all.ends[0]);
        in.save(value, std::vector(slopes.begin(), second), std::vector(second, slopes.end()));
    }
}
