// Cryptography: encryption with the block cipher Speck64/128 in counter mode, given its 27 round keys.

#include "trial.hpp"

#include <bit>
#include <cstdint>

namespace {

using namespace ml::indices;

constexpr int rounds = 27;

constexpr auto encrypt = ml::kernel([](auto out, auto text, auto keys, auto nonce) {
    auto x = ml::let(i, ml::cast<std::uint32_t>(nonce));
    auto y = ml::let(ml::cast<std::uint32_t>(i.in(0, text.extent(0))));
    ml::loop(0, keys.extent(0), [&](auto r) {
        x = (((x >> 8) | (x << 24)) + y) ^ keys(r);
        y = ((y << 3) | (y >> 29)) ^ x;
    });
    out(i, 0) = text(i, 0) ^ x;
    out(i, 1) = text(i, 1) ^ y;
});

// `blocks` is a multiple of the lanes.
void by_hand(std::uint32_t* __restrict out, const std::uint32_t* text, const std::uint32_t* keys, std::uint32_t nonce,
             std::int64_t blocks) {
    constexpr int lanes = 64;
#pragma omp parallel for
    for (std::int64_t first = 0; first < blocks; first += lanes) {
        std::uint32_t x[lanes], y[lanes];
        for (int lane = 0; lane < lanes; ++lane) x[lane] = nonce, y[lane] = std::uint32_t(first) + lane;
        for (int turn = 0; turn < rounds; ++turn) {
#pragma omp simd
            for (int lane = 0; lane < lanes; ++lane) {
                x[lane] = (std::rotr(x[lane], 8) + y[lane]) ^ keys[turn];
                y[lane] = std::rotl(y[lane], 3) ^ x[lane];
            }
        }
#pragma omp simd
        for (int lane = 0; lane < lanes; ++lane) {
            const std::int64_t at = 2 * (first + lane);
            out[at] = text[at] ^ x[lane];
            out[at + 1] = text[at + 1] ^ y[lane];
        }
    }
}

auto pairs(auto& words) { return ml::view<ml::dynamic_extent, 2>(words); }

} // namespace

int main() {
    const int blocks = 1 << 20;
    const std::uint32_t nonce = 0x3B726574;
    ml::tensor<std::uint32_t, 2> text(blocks, 2), out = text, expected = text;
    std::vector<std::uint32_t> keys(rounds);
    bench::fill_between(text, 0, 0x1p32);
    bench::fill_between(keys, 0, 0x1p32);

    const auto ours = [&] { encrypt(pairs(out), pairs(text), keys, nonce); };
    const auto peer = [&] { by_hand(expected.data(), text.data(), keys.data(), nonce, blocks); };
    ours();
    peer();
    bench::require_close(out, expected, 0);
    bench::race(ours, peer);
}
