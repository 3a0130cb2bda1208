// Attention on halves in several spellings, and kernels that only look like it.

#include "dice.hpp"
#include "passes/random_program.hpp"
#include "passes/traced.hpp"

#include <Eigen/Core>

#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

namespace memlet::testing {
namespace {

using namespace indices;
using halves = array_parameter<dtype::float16, 2, true, -1, -1, -1>;

/// A kernel's body can capture nothing.
int mask_drawn = 0, ending_drawn = 0;

void finish(auto out, auto score, auto value) {
    const auto e = exp(score - max_of(j, score));
    const auto total = sum(j, e);
    switch (ending_drawn) {
    case 0: out(n, i, k) = sum(j, e / total * value(n, j, k)); break;
    case 1: out(i, n, k) = sum(j, value(n / 2, j, k) * e) * (1 / total); break;
    case 2: out(n, i, k) = sum(j, cast<Eigen::half>(e / total) * value(n, j, k)); break;
    case 3: out(n, i, k) = 2 * let(map(n, i, k, cast<Eigen::half>(sum(j, e * value(n, j, k)) / total)))(n, i, k); break;
    case 4: out(n, i, k) = sum(j, e / sum(j, e + e) * value(n, j, k)); break;
    default: out(n, i, k) = sum(j, e * value(n, j, k)) / total + total;
    }
}

/// The scores are so far apart that each weight is exactly 0 or 1.
constexpr auto attention = [](auto out, auto query, auto key, auto value, auto window) {
    constexpr float hidden = -std::numeric_limits<float>::infinity();
    const auto score = sum(l, query(n, i, l) * key(n, j, l)) / 0x1p-11 + 200 * j;
    switch (mask_drawn) {
    case 0: return finish(out, score, value);
    case 1: return finish(out, where(j <= i, score, hidden), value);
    case 2: return finish(out, where(j > i || j + window < i - 8, hidden, score), value);
    default: return finish(out, where((i + j) % 3 == 0, hidden, score), value);
    }
};

} // namespace

random_program make_random_attention(int seed) {
    dice random(seed);
    mask_drawn = random.below(4), ending_drawn = random.below(6);
    const auto drawn = [&](std::int64_t first, std::int64_t second, std::int64_t third) {
        numbers made{{first, second, third}, {}};
        for (std::int64_t at = 0; at < first * second * third; ++at) made.elements.push_back(random.between(-2, 2));
        return made;
    };
    std::vector<std::vector<numbers>> inputs;
    for (const int rows : {16, 3}) {
        const int keys = random.between(1, 6);
        const bool is_turned = ending_drawn == 1;
        inputs.push_back({is_turned ? drawn(rows, 2, 3) : drawn(2, rows, 3), drawn(2, rows, 2), drawn(2, keys, 2),
                          drawn(is_turned ? 1 : 2, keys, 3), numbers{{}, {1.0 * random.below(6)}}});
    }
    return {traced<halves, halves, halves, halves, integer>(attention), std::move(inputs)};
}

} // namespace memlet::testing
