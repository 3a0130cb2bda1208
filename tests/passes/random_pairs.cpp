// Products over pairs of rows and keys, under masks and over bands, and products of weights with scales.

#include "dice.hpp"
#include "passes/random_program.hpp"
#include "passes/traced.hpp"

#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

namespace memlet::testing {
namespace {

using namespace indices;
using integers = array_parameter<dtype::int32, 0, false, -1>;
using byte_matrix = array_parameter<dtype::int8, 1, false, -1, -1>;

/// A kernel's body can capture nothing.
struct {
    int range, ending, group;
    float hidden;
} drawn;

void finish(auto out, auto score, auto value, auto keys) {
    const auto e = exp(score - max_of(keys, score));
    const auto item = value(n / drawn.group, j, k);
    switch (drawn.ending) {
    case 0: out(n, i, k) = sum(keys, e / sum(keys, e) * item); break;
    case 1: out(i, n, k) = sum(keys, item * e) / sum(keys, e); break;
    case 2: out(n, i, k) += sum(keys, score * item); break;
    default: out(n, i, k) = sum(keys, (score - min_of(keys, score)) * item) + max_of(keys, score);
    }
}

/// Under `exp`, the scores are so far apart that each weight is exactly 0 or 1.
constexpr auto pairs = [](auto out, auto query, auto key, auto value, auto lengths, auto at, auto window) {
    const auto turned = map(n, i, l, query(n, i, l) - query(n, i, query.extent(2) - 1 - l) / 2);
    const auto dot = sum(l, turned(n, i, l) * key(n / drawn.group, j, l));
    const auto score = dot * (drawn.ending < 2 ? 16384 : 1) + (drawn.ending < 2 ? 128 : 0) * cast<float>(j);
    const auto last = key.extent(1);
    switch (drawn.range) {
    case 0: return finish(out, score, value, j);
    case 1: return finish(out, where(j <= at + i, score, drawn.hidden), value, j);
    case 2: return finish(out, where(j > i + 5 || abs(i - j) > window, drawn.hidden, score), value, j);
    case 3: return finish(out, where(j < lengths(n) && j % 3 != 1 && j >= i - window, score, drawn.hidden), value, j);
    case 4: return finish(out, where(j >= lengths(n) && j > i, score, drawn.hidden), value, j);
    case 5: return finish(out, score, value, j.in(0, min(last, at + i + 1)));
    case 6: return finish(out, score, value, j.in(max(0, i - window), min(last, at + i)));
    default: return finish(out, score, value, j.in(min(i / 2, last), last));
    }
};

constexpr auto scaled = [](auto y, auto x, auto w, auto scale, auto block) {
    switch (drawn.ending) {
    case 0: y(i, j) = sum(k, x(i, k) * (w(j, k) * scale(j, k / 16))); break;
    case 1: y(i, j) += sum(k, (x(i, k) + 1) * (((w(j, k / 2) >> (k % 2 * 2)) & 3) - 1) * scale(j, k / 32)); break;
    case 2:
        y(i, j) = sum(l.in(0, x.extent(1) / 8), scale(j, l) * sum(k.in(0, 8), x(i, 8 * l + k) * w(j, 8 * l + k)));
        break;
    case 4: y(i, j) = sum(k, x(i, k) * (w(j, k) * scale(j, k / block) + w(j, k % block))); break;
    case 5: y(i, j) += sum(k, x(i, k) * (((w(j, k / 2) >> (k % 2 * 2)) & 3) * scale(j, k / block))); break;
    case 6:
        y(i, j) = sum(l.in(0, x.extent(1) / 8),
                      scale(j, l) * sum(k.in(0, 8), x(i, 8 * l + k) * (w(j, 8 * l + k) - scale(j, l))));
        break;
    case 7:
        y(i, j) = sum(k, x(i, k) * (((w(j, k / 4) >> (k % 4 * 2)) & 3) * scale(j, k / 64) + w(j, k % 64 / 4)));
        break;
    default: y(i, j) = sum(k, w(j, k % 16) * scale(j, 0) * x(i, k));
    }
};

numbers filled(dice& random, std::vector<std::int64_t> extents) {
    std::int64_t size = 1;
    for (const std::int64_t extent : extents) size *= extent;
    numbers made{std::move(extents), {}};
    while (size-- > 0) made.elements.push_back(random.between(-2, 2));
    return made;
}

} // namespace

random_program make_random_pairs(int seed) {
    constexpr float infinity = std::numeric_limits<float>::infinity();
    dice random(seed);
    drawn = {random.below(8), random.below(4), random.between(1, 2), 0};
    constexpr float hidden[] = {-infinity, -infinity, -0x1p30F, 0, 1};
    drawn.hidden = hidden[drawn.ending < 2 ? random.below(3) : 3 + random.below(4) / 3];
    std::vector<std::vector<numbers>> inputs;
    for (const int rows : {random.between(49, 52), random.below(4)}) {
        const int items = random.between(1, 2), keys = rows > 4 && random.below(4) == 0 ? 51 : random.below(6);
        const int groups = (items + drawn.group - 1) / drawn.group, columns = random.below(8) == 0 ? 0 : 1;
        numbers value = filled(random, {groups, keys, columns});
        if (!value.elements.empty() && random.below(3) == 0) value.elements[random.below(keys)] = infinity;
        numbers lengths = filled(random, {items});
        for (double& length : lengths.elements) length = random.between(-1, keys);
        inputs.push_back(
            {drawn.ending == 1 ? filled(random, {rows, items, columns}) : filled(random, {items, rows, columns}),
             filled(random, {items, rows, 1}), filled(random, {groups, keys, 1}), value, lengths,
             numbers{{}, {1.0 * random.between(-2, 3)}}, numbers{{}, {1.0 * random.between(-1, 20)}}});
    }
    return {traced<cube, cube, cube, cube, integers, integer, integer>(pairs), std::move(inputs)};
}

random_program make_random_scaled_weights(int seed) {
    dice random(seed);
    drawn.ending = random.below(8);
    const bool has_block = drawn.ending == 4 || drawn.ending == 5;
    std::vector<std::vector<numbers>> inputs;
    for (const int rows : {random.below(5), 5}) {
        constexpr double blocks[] = {32, 64, 64, 24, 25, 1e18, 0, -100};
        const int columns = random.below(4) == 0 && !has_block ? 17 : random.below(3);
        const int terms = 8 * random.below(drawn.ending == 7 ? 20 : has_block ? 12 : 5);
        inputs.push_back({filled(random, {rows, columns}), filled(random, {rows, terms}),
                          filled(random, {columns, drawn.ending == 3                        ? 16
                                                   : drawn.ending == 7                      ? terms / 4
                                                   : drawn.ending == 1 || drawn.ending == 5 ? terms / 2
                                                                                            : terms}),
                          filled(random, {columns, 4}), numbers{{}, {blocks[random.below(8)]}}});
    }
    return {traced<matrix, matrix, byte_matrix, matrix, integer>(scaled), std::move(inputs)};
}

} // namespace memlet::testing
