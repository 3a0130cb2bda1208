// An LSTM with diagonal weights that predicts a sequence of bits, as GradBench defines it.

#include "side.hpp"

using namespace gradients;

constexpr auto objective = ml::kernel([](auto weights, auto extra, auto start, auto sequence) {
    auto bits = sequence.extent(1);
    auto steps = sequence.extent(0) - 1;
    auto state = ml::let(start);
    auto total = ml::let(sequence.constant(0.0));
    ml::loop(0, steps, [&](auto t) {
        auto x = ml::let(sequence(t, ml::whole) * extra(0, ml::whole));
        ml::loop(0, weights.extent(0) / 2, [&](auto layer) {
            auto hidden = state(2 * layer, ml::whole);
            auto cell = state(2 * layer + 1, ml::whole);
            const auto gate = [&](int which, auto input) {
                const auto part = ml::slice(which * bits, (which + 1) * bits);
                return input * weights(2 * layer, part) + weights(2 * layer + 1, part);
            };
            cell = cell * ml::sigmoid(gate(0, x)) + ml::sigmoid(gate(1, hidden)) * ml::tanh(gate(3, hidden));
            hidden = ml::sigmoid(gate(2, x)) * ml::tanh(cell);
            x = hidden;
        });
        auto y = x * extra(1, ml::whole) + extra(2, ml::whole);
        total += ml::sum(sequence(t + 1, ml::whole) * (y - ml::log(ml::sum(ml::exp(y)) + 2)));
    });
    return -total / (steps * bits);
});

int main(int /*argc*/, char** argv) {
    const folder in{argv[1]};
    return serve<0, 1>(in, objective, in.load<double, 2>("weights"), in.load<double, 2>("extra"),
                       in.load<double, 2>("start"), in.load<double, 2>("sequence"));
}
