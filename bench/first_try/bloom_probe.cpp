// Databases: which keys of a column may be in a join's other table, by three probes of its Bloom filter.

#include "trial.hpp"

#include <cstdint>

namespace {

using namespace ml::indices;

constexpr int address_bits = 22;
constexpr std::uint32_t salts[] = {0x9E3779B1, 0x85EBCA6B, 0xC2B2AE35};

constexpr auto probe = ml::kernel([](auto found, auto key, auto words) {
    auto is_set = [&](std::uint32_t salt) {
        auto bit = (key(i) * salt) >> (32 - address_bits);
        return ((words(bit >> 5) >> (bit & 31)) & 1) != 0;
    };
    found(i) = is_set(salts[0]) && is_set(salts[1]) && is_set(salts[2]);
});

void by_hand(std::uint8_t* __restrict found, const std::uint32_t* key, const std::uint32_t* words, int keys) {
#pragma omp parallel for simd
    for (int at = 0; at < keys; ++at) {
        std::uint32_t all = 1;
        for (const std::uint32_t salt : salts) {
            const std::uint32_t bit = key[at] * salt >> (32 - address_bits);
            all &= words[int(bit >> 5)] >> (bit & 31);
        }
        found[at] = std::uint8_t(all);
    }
}

} // namespace

int main() {
    const int keys = 4000000;
    std::vector<std::uint32_t> key(keys), words(1 << (address_bits - 5));
    std::vector<std::uint8_t> found(keys), expected(keys);
    bench::fill_between(key, 0, 0x1p32);
    bench::fill_between(words, 0, 0x1p32);

    const auto ours = [&] { probe(found, key, words); };
    const auto peer = [&] { by_hand(expected.data(), key.data(), words.data(), keys); };
    ours();
    peer();
    bench::require_close(found, expected, 0);
    bench::race(ours, peer);
}
