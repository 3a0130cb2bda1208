// Information retrieval: a query's distance to each of many vectors, which are stored as codes of their parts.

#include "trial.hpp"

#include <cstdint>

namespace {

using namespace ml::indices;

constexpr int items = 500000, parts = 16, words = 256, width = 8;

constexpr auto search = ml::kernel([](auto distance, auto code, auto book, auto query) {
    auto d = book(m, l, k) - query(m, k);
    auto table = ml::map(m, l, ml::sum(k, d * d));
    distance(i) = ml::sum(m, table(m, code(i, m)));
});

void by_hand(float* __restrict distance, const std::uint8_t* code, const float* book, const float* query) {
    float table[parts][words];
    for (int part = 0; part < parts; ++part)
        for (int word = 0; word < words; ++word) {
            float total = 0;
            for (int at = 0; at < width; ++at) {
                const float d = book[(part * words + word) * width + at] - query[part * width + at];
                total += d * d;
            }
            table[part][word] = total;
        }
#pragma omp parallel for
    for (std::int64_t item = 0; item < items; ++item) {
        float total = 0;
        for (int part = 0; part < parts; ++part) total += table[part][code[item * parts + part]];
        distance[item] = total;
    }
}

} // namespace

int main() {
    ml::tensor<std::uint8_t, 2> code(items, parts);
    ml::tensor<float, 3> book(parts, words, width);
    ml::tensor<float, 2> query(parts, width);
    std::vector<float> distance(items), expected(items);
    bench::fill_between(code, 0, words);
    bench::fill_between(book, -1, 1);
    bench::fill_between(query, -1, 1);

    const auto ours = [&] { search(distance, code, book, query); };
    const auto peer = [&] { by_hand(expected.data(), code.data(), book.data(), query.data()); };
    ours();
    peer();
    bench::require_close(distance, expected, 1e-5);
    bench::race(ours, peer);
}
