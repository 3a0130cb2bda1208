// Speech recognition: the score of the best path through a hidden Markov model, for each of many utterances.

#include "trial.hpp"

#include <algorithm>

namespace {

using namespace ml::indices;

constexpr int utterances = 64, frames = 200, states = 64, symbols = 256;

constexpr auto decode = ml::kernel([](auto best, auto heard, auto transition, auto emission) {
    auto score = ml::zeros<float>(heard.extent(0), transition.extent(0));
    ml::loop(0, heard.extent(1),
             [&](auto t) { score(n, j) = ml::max_of(i, score(n, i) + transition(i, j)) + emission(heard(n, t), j); });
    best(n) = ml::max_of(j, score(n, j));
});

void by_hand(float* __restrict best, const int* heard, const float* transition, const float* emission) {
#pragma omp parallel for
    for (int utterance = 0; utterance < utterances; ++utterance) {
        float score[states] = {}, next[states];
        for (int frame = 0; frame < frames; ++frame) {
            std::fill_n(next, states, -INFINITY);
            for (int from = 0; from < states; ++from)
#pragma omp simd
                for (int to = 0; to < states; ++to) {
                    const float path = score[from] + transition[from * states + to], held = next[to];
                    next[to] = path > held ? path : held;
                }
            const float* emitted = emission + heard[utterance * frames + frame] * states;
            for (int to = 0; to < states; ++to) score[to] = next[to] + emitted[to];
        }
        best[utterance] = *std::max_element(score, score + states);
    }
}

} // namespace

int main() {
    ml::tensor<int, 2> heard(utterances, frames);
    ml::tensor<float, 2> transition(states, states), emission(symbols, states);
    std::vector<float> best(utterances), expected(utterances);
    bench::fill_between(heard, 0, symbols);
    bench::fill_between(transition, -8, 0);
    bench::fill_between(emission, -8, 0);

    const auto ours = [&] { decode(best, heard, transition, emission); };
    const auto peer = [&] { by_hand(expected.data(), heard.data(), transition.data(), emission.data()); };
    ours();
    peer();
    bench::require_close(best, expected, 1e-6);
    bench::race(ours, peer);
}
