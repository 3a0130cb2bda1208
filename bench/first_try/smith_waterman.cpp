// Sequencing: the best local alignment score of each read against one reference, with affine gaps, in 16 bits.

#include "trial.hpp"

#include <algorithm>
#include <cstdint>

namespace {

using namespace ml::indices;
using Score = std::int16_t;

constexpr Score match = 2, mismatch = -4, gap_open = 6, gap_extend = 1;

// `reads` has a row for each position, and a column for each read.
constexpr auto align = ml::kernel([](auto best, auto reads, auto reference) {
    auto score = ml::zeros<Score>(reference.extent(0), best.extent(0));
    auto insertion = ml::zeros_like(score);
    best = 0;
    ml::loop(0, reads.extent(0), [&](auto r) {
        auto corner = ml::zeros_like(best), left = ml::zeros_like(best), deletion = ml::zeros_like(best);
        ml::loop(0, reference.extent(0), [&](auto c) {
            insertion(c, n) = ml::max(insertion(c, n) - gap_extend, score(c, n) - gap_open);
            deletion(n) = ml::max(deletion(n) - gap_extend, left(n) - gap_open);
            auto paired = corner(n) + ml::where(reads(r, n) == reference(c), match, mismatch);
            left(n) = ml::max(ml::max(paired, 0), ml::max(insertion(c, n), deletion(n)));
            corner(n) = score(c, n);
            score(c, n) = left(n);
            best(n) = ml::max(best(n), left(n));
        });
    });
});

Score larger(Score a, Score b) { return a > b ? a : b; }

void by_hand(std::vector<Score>& best, const ml::tensor<std::uint8_t, 2>& reads,
             const std::vector<std::uint8_t>& reference) {
    constexpr std::int64_t block = 32;
    const std::int64_t length = reads.extent(0), total = reads.extent(1), width = std::ssize(reference);
#pragma omp parallel for
    for (std::int64_t first = 0; first < total; first += block) {
        const std::int64_t count = std::min(block, total - first);
        std::vector<Score> state(2 * block * width);
        Score top[block] = {};
        for (std::int64_t r = 0; r < length; ++r) {
            Score base[block] = {}, corner[block] = {}, left[block] = {}, deletion[block] = {};
            std::copy_n(&reads(r, first), count, base);
            for (std::int64_t c = 0; c < width; ++c) {
                Score *score = &state[2 * block * c], *insertion = score + block;
                const Score wanted = reference[c];
#pragma omp simd
                for (int at = 0; at < block; ++at) {
                    insertion[at] = larger(insertion[at] - gap_extend, score[at] - gap_open);
                    deletion[at] = larger(deletion[at] - gap_extend, left[at] - gap_open);
                    const Score paired = corner[at] + (base[at] == wanted ? match : mismatch);
                    left[at] = larger(larger(paired, 0), larger(insertion[at], deletion[at]));
                    corner[at] = score[at];
                    score[at] = left[at];
                    top[at] = larger(top[at], left[at]);
                }
            }
        }
        std::copy_n(top, count, &best[first]);
    }
}

} // namespace

int main() {
    const int count = 2000, length = 100;
    ml::tensor<std::uint8_t, 2> reads(length, count);
    std::vector<std::uint8_t> reference(300);
    std::vector<Score> best(count), expected(count);
    bench::fill_between(reads, 0, 4);
    bench::fill_between(reference, 0, 4);

    const auto ours = [&] { align(best, reads, reference); };
    const auto peer = [&] { by_hand(expected, reads, reference); };
    ours();
    peer();
    bench::require_close(best, expected, 0);
    bench::race(ours, peer);
}
