// Gradients of attention, and of other sums over pairs, run by tiles: their workspace is linear, and their values are
// those of plain loops.

#include "autodiff/derived_call.hpp"

#include <memlet/inspect/interpreter_memory.hpp>
#include <memlet/library/einsum/network.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

namespace memlet::testing {
namespace {

using namespace indices;
using shapes = std::vector<std::vector<std::int64_t>>;

/// Evaluates the extents of a graph's arrays, without making room for them.
class sizes_at_call : interpreter_memory {
public:
    sizes_at_call(const graph& g, const shapes& arguments)
        : interpreter_memory(hollow(g), bare(arguments), false, 1000) {}

    std::int64_t size_of(const detail::array& entry) {
        std::int64_t size = 1;
        for (const affine extent : entry.extents) size *= value_of(extent);
        return size;
    }

private:
    static graph hollow(graph g) {
        g.checks = {};
        for (detail::array& entry : g.arrays) entry.extents = {};
        return g;
    }

    static std::vector<interpreted_array> bare(const shapes& arguments) {
        std::vector<interpreted_array> all;
        for (const auto& extents : arguments) all.push_back({extents, {}});
        return all;
    }
};

/// `shapes_at` gives those of the arguments for a length of the sequence.
void check_linear_workspace(const program& code, shapes (*shapes_at)(std::int64_t)) {
    const graph g = optimised(code);
    INFO(listing(g));
    const auto elements = [&](std::int64_t length) {
        sizes_at_call sizes(g, shapes_at(length));
        std::int64_t all = 0;
        for (const detail::array& entry : g.arrays) all += entry.where == storage::transient ? sizes.size_of(entry) : 0;
        return all;
    };
    CHECK(elements(1 << 17) < 9 * elements(1 << 14));
    CHECK(std::ranges::none_of(g.nodes, [](const node& entry) { return library::network::is(entry); }));
}

class product_counter : public interpreter_observer {
public:
    std::int64_t products = 0;

    void begins(int /*position*/) override {}
    void turns_to(int /*position*/) override {}
    void applies(int /*id*/, int operation, dtype /*operands*/, const std::int64_t* /*point*/) override {
        products += operation == ops::code<ops::multiply> ? 1 : 0;
    }
    void touches(const memlet_entry& /*place*/, std::size_t /*offset*/, bool /*writes*/,
                 const std::int64_t* /*point*/) override {}
};

/// The gradient of the sum of the squares of attention, by plain loops.
class attention_loops {
public:
    bool is_causal = false, has_heads_first = true;

    support::values gradient(const numbers& query, const numbers& key, const numbers& value) const {
        std::vector<double> d_query(query.elements.size()), d_key(key.elements.size()), d_value(value.elements.size());
        const std::int64_t heads = query.extents[has_heads_first ? 0 : 1];
        const std::int64_t group = heads / key.extents[has_heads_first ? 0 : 1];
        for (std::int64_t head = 0; head < heads; ++head) {
            for (std::int64_t row = 0; row < length_of(query); ++row) {
                const std::int64_t keys = is_causal ? std::min(row + 1, length_of(key)) : length_of(key);
                const auto each = [&](const numbers& array, auto visit) {
                    for (std::int64_t other = 0; other < keys; ++other)
                        for (std::int64_t at = 0; at < array.extents[2]; ++at)
                            visit(static_cast<std::size_t>(other), static_cast<std::size_t>(at),
                                  start_of(array, head / group, other) + static_cast<std::size_t>(at));
                };
                const std::size_t own = start_of(query, head, row);
                std::vector<double> weight(static_cast<std::size_t>(keys)), d_weight(weight.size());
                std::vector<double> out(static_cast<std::size_t>(value.extents[2]));
                each(key, [&](auto other, auto at, auto place) {
                    weight[other] += query.elements[own + at] * key.elements[place];
                });
                double total = 0, mean = 0;
                for (double& score : weight) total += score = std::exp(score);
                for (double& share : weight) share /= total;
                each(value, [&](auto other, auto at, auto place) { out[at] += weight[other] * value.elements[place]; });
                each(value, [&](auto other, auto at, auto place) {
                    d_value[place] += 2 * out[at] * weight[other];
                    d_weight[other] += 2 * out[at] * value.elements[place];
                    mean += 2 * out[at] * value.elements[place] * weight[other];
                });
                each(key, [&](auto other, auto at, auto place) {
                    const double d_score = weight[other] * (d_weight[other] - mean);
                    d_query[own + at] += d_score * key.elements[place];
                    d_key[place] += d_score * query.elements[own + at];
                });
            }
        }
        support::values all;
        for (const auto* part : {&d_query, &d_key, &d_value}) all.all.insert(all.all.end(), part->begin(), part->end());
        return all.within(1e-11);
    }

private:
    std::int64_t length_of(const numbers& array) const { return array.extents[has_heads_first ? 1 : 0]; }

    std::size_t start_of(const numbers& array, std::int64_t head, std::int64_t row) const {
        const std::int64_t line = has_heads_first ? (head * array.extents[1]) + row : (row * array.extents[1]) + head;
        return static_cast<std::size_t>(line * array.extents[2]);
    }
};

constexpr auto softmax(auto score) {
    const auto e = exp(score - max_of(j, score));
    return e / sum(j, e);
}

constexpr auto causal = kernel([](auto query, auto key, auto value) {
    const auto score = where(j <= i, sum(k, query(n, i, k) * key(n, j, k)), -1e30);
    const auto out = map(n, i, l, sum(j, softmax(score) * value(n, j, l)));
    return sum(out * out);
});

constexpr auto grouped = kernel([](auto query, auto key, auto value) {
    const auto score = sum(k, query(i, n, k) * key(j, n / 2, k));
    const auto e = exp(score - stop_gradient(max_of(j, score)));
    const auto out = map(i, n, l, sum(j, e * value(j, n / 2, l)) / sum(j, e));
    return sum(out * out);
});

template <class Kernel> program gradient_of(Kernel objective) {
    return program_of<reals<3>, reals<3>, reals<3>>(grad<0, 1, 2>(objective));
}

shapes heads_first(std::int64_t length) { return {{4, length, 64}, {4, length, 64}, {4, length, 32}}; }

TEST_CASE("the gradient of causal attention has a linear workspace") {
    const program code = gradient_of(causal);
    check_linear_workspace(code, heads_first);
    check_linear_workspace(program_of<reals<3>, reals<3>, reals<3>>(grad<2>(causal)), heads_first);
    // The last has enough tiles for each partial total to take several.
    for (const auto& sizes : shapes{{2, 0, 3}, {2, 3, 0}, {2, 50, 50}, {1, 200, 5}}) {
        const std::int64_t heads = sizes[0], rows = sizes[1], keys = sizes[2];
        const std::vector<numbers> given{some(1, heads, rows, 2), some(2, heads, keys, 2), some(3, heads, keys, 1)};
        CHECK(results_of(code, given) == attention_loops{.is_causal = true}.gradient(given[0], given[1], given[2]));
    }
}

TEST_CASE("so has that of attention over a range of keys, which sums over its rows by GEMMs") {
    constexpr auto ranged = kernel([](auto query, auto key, auto value) {
        const auto seen = j.in(0, i + 1);
        const auto score = sum(k, query(n, i, k) * key(n, j, k));
        const auto e = exp(score - max_of(seen, score));
        const auto out = map(n, i, l, sum(seen, e * value(n, j, l)) / sum(seen, e));
        return sum(out * out);
    });
    const program code = gradient_of(ranged);
    check_linear_workspace(code, heads_first);
    CHECK(count_of(optimised(code), node_kind::library) == 7);
    for (const auto& sizes : shapes{{2, 0}, {2, 50}, {1, 200}}) {
        std::vector<numbers> given{some(1, sizes[0], sizes[1], 2), some(2, sizes[0], sizes[1], 2),
                                   some(3, sizes[0], sizes[1], 3)};
        CHECK(results_of(code, given) == attention_loops{.is_causal = true}.gradient(given[0], given[1], given[2]));
        // No zero of a GEMM may meet it.
        if (sizes[1] == 50) given[0].elements[60] = HUGE_VAL, results_of(code, given);
    }

    constexpr auto windowed = kernel([](auto x) {
        const auto seen = j.in(max(0, i - 4), i + 1);
        const auto score = sum(k, x(n, i, k) * x(n, j, k)) / 2;
        const auto e = exp(score - max_of(seen, score));
        const auto out = map(n, i, l, sum(seen, e / sum(seen, e) * x(n, j, l)));
        return sum(out * out);
    });
    const program of_window = program_of<reals<3>>(grad(windowed));
    check_linear_workspace(of_window, [](std::int64_t length) { return shapes{{4, length, 64}}; });
    const std::vector<numbers> given{some(1, 1, 53, 2)};
    CHECK(results_of(of_window, given) == slopes_of(program_of<reals<3>>(windowed), given));
}

/// `body` takes two sequences, of which the first is the longer.
template <class Body> void check_gradient_of_pairs(Body body) {
    const program code = program_of<reals<3>, reals<3>>(grad(kernel(body)));
    check_linear_workspace(program_of<reals<3>, reals<3>>(grad<0, 1>(kernel(body))),
                           [](std::int64_t length) { return shapes{{4, 2 * length, 64}, {4, length, 64}}; });
    const std::vector<numbers> given{some(1, 2, 7, 2), some(2, 2, 4, 2)};
    CHECK(results_of(code, given) == slopes_of(program_of<reals<3>, reals<3>>(kernel(body)), given));
}

constexpr auto squares_of_attention(auto score, auto value, auto seen) {
    const auto e = exp(score - max_of(seen, score));
    const auto out = map(n, i, l, sum(seen, e * value) / sum(seen, e));
    return sum(out * out);
}

TEST_CASE("the gradient of attention has a linear workspace with cached keys, shared keys, and learned biases") {
    check_gradient_of_pairs([](auto x, auto y) {
        const auto seen = j.in(0, i + 1 + x.extent(1) - y.extent(1));
        return squares_of_attention(sum(k, y(n, i, k) * x(n, j, k)), x(n, j, l), seen);
    });
    check_gradient_of_pairs([](auto x, auto y) {
        return squares_of_attention(sum(k, y(n, i, k) * x(0, j, k)) + x(1, i - j, 0), y(n, j, l), j.in(0, i + 1));
    });
    check_gradient_of_pairs([](auto x, auto y) {
        const auto score = sum(k, y(n, i, k) * y(n, j, k)) + x(0, i - j + y.extent(1) - 1, 0);
        return squares_of_attention(score, y(n, j, l), j.in(0, y.extent(1)));
    });

    constexpr auto nearby = kernel([](auto bias, auto x) {
        return squares_of_attention(sum(k, x(n, i, k) * x(n, j, k)) + padded(bias, 0)(j - i + 1), x(n, j, l), j);
    });
    const program code = program_of<reals<1>, reals<3>>(grad(nearby));
    check_linear_workspace(code, [](std::int64_t length) { return shapes{{3}, {4, length, 64}}; });
    for (const int biases : {0, 3}) {
        const std::vector<numbers> given{some(1, biases), some(2, 2, 4, 2)};
        CHECK(results_of(code, given) == slopes_of(program_of<reals<1>, reals<3>>(nearby), given));
    }
}

TEST_CASE("it has one over a range that shrinks") {
    constexpr auto shrinking = kernel([](auto query, auto key, auto value) {
        return squares_of_attention(sum(k, query(n, i, k) * key(n, j, k)), value(n, j, l),
                                    j.in(0, query.extent(1) - i));
    });
    check_linear_workspace(gradient_of(shrinking), heads_first);
    using three = reals<3>;
    const std::vector<numbers> given{some(1, 1, 50, 1), some(2, 1, 52, 1), some(3, 1, 51, 1)};
    CHECK(results_of(program_of<three, three, three>(grad(shrinking)), given) ==
          slopes_of(program_of<three, three, three>(shrinking), given));
    check_gradient_of_pairs([](auto x, auto y) {
        return squares_of_attention(sum(k, y(n, i, k) * x(n, j, k)), y(n, j, l), j.in(0, y.extent(1) - i));
    });
}

/// `body` takes the biases of two heads, a sequence, and a bucket for each distance.
template <class Body> void check_gradient_with_buckets(Body body) {
    check_linear_workspace(program_of<reals<2>, reals<3>, integers>(grad<0, 1>(kernel(body))),
                           [](std::int64_t length) { return shapes{{2, 32}, {2, length, 64}, {2 * length}}; });
    const program code = program_of<reals<2>, reals<3>, integers>(grad(kernel(body)));
    std::vector<numbers> given{some(1, 2, 3), some(2, 2, 50, 1), {{100}, {}}};
    for (int distance = 0; distance < 100; ++distance) given[2].elements.push_back(distance / 7 % 3);
    CHECK(results_of(code, given) == slopes_of(program_of<reals<2>, reals<3>, integers>(kernel(body)), given));
    given[2].elements[1] = 3;
    CHECK(interpret(optimised(code), given).refused == interpret(lowered(code), given).refused);
}

TEST_CASE("it has one with a bias that is looked up for each distance") {
    check_gradient_with_buckets([](auto bias, auto x, auto bucket) {
        const auto score = sum(k, x(n, i, k) * x(n, j, k)) + bias(0, bucket(i - j + x.extent(1)));
        return squares_of_attention(score, x(n, j, l), j);
    });
    check_gradient_with_buckets([](auto bias, auto x, auto bucket) {
        const auto score = sum(k, x(n, i, k) * x(n, j, k)) + bias(n, bucket(i - j));
        return squares_of_attention(score, x(n, j, l), j.in(0, i + 1));
    });
    check_gradient_with_buckets([](auto bias, auto x, auto bucket) {
        const auto row = i.in(0, x.extent(1));
        const auto score = sum(k, x(n, row, k) * x(n, j, k)) + bias(n, bucket(i - j + x.extent(1)));
        return squares_of_attention(where(j <= i, score, -HUGE_VAL), x(n, j, l), j.in(0, x.extent(1)));
    });
}

TEST_CASE("a scatter of products over a band runs as GEMMs") {
    constexpr auto spread = kernel([](auto a, auto b) {
        auto y = let(b);
        y(i + k.in(-min(i, 150), 1), l) += a(i, i + k) * b(i, l);
        return y;
    });
    constexpr int size = 200;
    reals<2> a = some(1, size, size), b = some(2, size, 2);
    b.elements[301] = HUGE_VAL;
    const auto plain = [&](int key, int at) {
        return b.elements.begin()[(2 * key) + at] + support::total(std::min(151, size - key), [&](int later) {
                   return a.elements.begin()[((key + later) * size) + key] *
                          b.elements.begin()[(2 * (key + later)) + at];
               });
    };
    CHECK(run(spread, a, b) == support::tabulate(size, 2, plain).within(1e-12));
    CHECK(count_of(optimised(program_of<reals<2>, reals<2>>(spread)), node_kind::library) == 1);
}

TEST_CASE("so does one whose ragged factor has a further axis") {
    constexpr auto total = kernel(
        [](auto y, auto a, auto b) { return sum(i, n, b(i, n) * sum(k.in(0, i + 1), l, y(k, l, n) * a(i, k, l))); });
    const program code = program_of<reals<3>, reals<3>, reals<2>>(grad(total));
    CHECK(count_of(optimised(code), node_kind::library) == 1);
    for (const int inner : {2, 7}) {
        const std::vector<numbers> given{some(1, 4, inner, 3), some(2, 4, 4, inner), some(3, 4, 3)};
        CHECK(results_of(code, given) == slopes_of(program_of<reals<3>, reals<3>, reals<2>>(total), given));
    }
}

TEST_CASE("the gradient of a sum over a triangle of pairs has a linear workspace") {
    constexpr auto energy = kernel([](auto x) {
        const auto offset = x(i, k) - x(j, k);
        return sum(i, sum(j.in(0, i), 1 / sqrt(1 + sum(k, offset * offset))));
    });
    const program code = program_of<reals<2>>(grad(energy));
    check_linear_workspace(code, [](std::int64_t length) { return shapes{{length, 5}}; });
    const std::vector<numbers> given{some(1, 50, 1)};
    CHECK(results_of(code, given) == slopes_of(program_of<reals<2>>(energy), given));
}

TEST_CASE("the gradient of attention leaves out hidden keys, unless they would count") {
    const program code = gradient_of(causal);
    const auto products = [&](std::int64_t keys) {
        product_counter counter;
        interpret(optimised(code), {some(1, 1, 50, 2), some(2, 1, keys, 2), some(3, 1, keys, 1)}, &counter);
        return counter.products;
    };
    CHECK(products(200) == products(60));

    // The passes must keep what the source gives, also where it is NaN.
    for (const double odd : {std::numeric_limits<double>::infinity(), 1e308, 1e12, -1e31}) {
        for (const std::size_t argument : {0U, 1U, 2U}) {
            for (const bool is_last : {false, true}) {
                CAPTURE(odd);
                CAPTURE(argument);
                std::vector<numbers> given{some(1, 1, 4, 2), some(2, 1, 7, 2), some(3, 1, 7, 1)};
                (is_last ? given[argument].elements.back() : given[argument].elements.front()) = odd;
                results_of(code, given);
            }
        }
    }
}

TEST_CASE("an infinite key or query reaches no gradient through the pairs that a mask hides") {
    constexpr auto masked = kernel([](auto query, auto key, auto value) {
        const auto score = where(j <= i, sum(k, query(n, i, k) * key(n, j, k)), -HUGE_VAL);
        const auto out = map(n, i, l, sum(j, softmax(score) * value(n, j, l)));
        return sum(out * out);
    });
    const program code = program_of<reals<3>, reals<3>, reals<3>>(grad<0, 1>(masked));
    check_linear_workspace(code, heads_first);
    CHECK(count_of(optimised(code), node_kind::library) == 6);
    program on_device = code;
    on_device.asked.target = device_target();
    // A row in the first tile, one in the second, and a key that no query sees.
    for (const auto& [argument, row] : {std::pair{0U, 10U}, {0U, 50U}, {1U, 10U}, {1U, 50U}, {1U, 58U}}) {
        std::vector<numbers> given{some(1, 1, 55, 2), some(2, 1, 60, 2), some(3, 1, 60, 1)};
        given[argument].elements[2 * row] = HUGE_VAL;
        support::values expected = attention_loops{.is_causal = true}.gradient(given[0], given[1], given[2]);
        expected.all.resize(2 * (55 + 60));
        REQUIRE(std::isfinite(expected.all.front()));
        CHECK(results_of(code, given) == expected);
        if (row == 10) CHECK(results_of(on_device, given) == expected);
    }
}

TEST_CASE("an infinite factor counts where its pair is chosen, by indices or by data") {
    const auto by_indices = [](auto x) { return sum(i, j, where(j <= i, sum(k, x(0, i, k) * x(1, j, k)), 0)); };
    const auto by_data = [](auto x) {
        return sum(i, j, where(x(0, i, 0) >= x(0, j, 0), sum(k, x(0, i, k) * x(1, j, k)), 0));
    };
    const reals<3> x{{{2, 3, 2}, {1, 2, 3, 4, 5, 6, 7, 8, HUGE_VAL, 10, 11, 12}}};
    const support::values expected{7, 8, HUGE_VAL, 18, HUGE_VAL, 30, 9, 12, 8, 10, 5, 6};
    CHECK(gradient(by_indices, x) == expected);
    CHECK(gradient(by_data, x) == expected);
    // The second derivative of these bilinear forms does not depend on `x`.
    const reals<3> along{{{2, 3, 2}, {0, 0, 0, 0, 0, 0, 1, 1, HUGE_VAL, 1, 1, 1}}};
    support::values curvature = run(jvp(grad(kernel(by_indices))), x, along);
    curvature.all.erase(curvature.all.begin(), curvature.all.begin() + 12);
    CHECK(curvature == support::values{1, 1, HUGE_VAL, 2, HUGE_VAL, 3, 0, 0, 0, 0, 0, 0});
}

TEST_CASE("what only hidden pairs need gets 0, even where its derivative is infinite") {
    const auto unseen_key = [](auto y, auto x) {
        const auto key = let(sqrt(y));
        return sum(i, j, where(j <= i, sum(k, x(i, k) * key(j, k)), 0));
    };
    CHECK(gradient(unseen_key, rows(3, {1, 4, 0}), rows(2, {2, 4})) == support::values{3, 1, 0});
    const auto strictly_earlier = [](auto y) {
        const auto key = let(sqrt(y));
        return sum(i.in(0, y.extent(0)), j, where(j < i, key(j) + i, 0));
    };
    CHECK(gradient(strictly_earlier, row({1, 4, 0})) == support::values{1, 0.25, 0});
    const auto shared_by_heads = [](auto prior, auto x) {
        const auto bias = let(log(prior));
        const auto score = map(n, i, j, x(n, i) * x(n, j) + bias(i, j));
        return sum(n, i, j, where(j <= i, score(n, i, j), 0));
    };
    CHECK(gradient(shared_by_heads, rows(2, {1, 0, 2, 4}), some(1, 3, 2)) == support::values{3, 0, 1.5, 0.75});
}

TEST_CASE("a masked loss leaves the products of attention over a range GEMMs, and keeps its hidden rows out") {
    constexpr auto loss = kernel([](auto query, auto key, auto value, auto length) {
        const auto seen = j.in(0, i + 1);
        const auto e = exp(sum(k, query(n, i, k) * key(n, j, k)));
        const auto out = map(n, i.in(0, query.extent(1)), l, sum(seen, e * value(n, j, l)) / sum(seen, e));
        return sum(n, i, l, where(i < length, out(n, i, l) * out(n, i, l), 0));
    });
    const program code = program_of<reals<3>, reals<3>, reals<3>, count>(grad<0, 1, 2>(loss));
    CHECK(count_of(optimised(code), node_kind::library) == 7);
    for (const double last : {0.5, HUGE_VAL}) {
        std::vector<numbers> given{some(1, 1, 50, 2), some(2, 1, 50, 2), some(3, 1, 50, 2), count(49)};
        for (std::size_t argument = 0; argument < 3; ++argument) given[argument].elements.back() = last;
        support::values expected = attention_loops{.is_causal = true}.gradient(some(1, 1, 49, 2), given[1], given[2]);
        expected.all.insert(expected.all.begin() + 98, 2, 0.0);
        CHECK(results_of(code, given) == expected);
    }
}

TEST_CASE("the gradient of attention with grouped heads, which lie inside the rows") {
    const program code = gradient_of(grouped);
    check_linear_workspace(
        code, [](std::int64_t length) { return shapes{{length, 4, 64}, {length, 2, 64}, {length, 2, 64}}; });
    const std::vector<numbers> given{some(1, 50, 4, 2), some(2, 5, 2, 2), some(3, 5, 2, 3)};
    CHECK(results_of(code, given) == attention_loops{.has_heads_first = false}.gradient(given[0], given[1], given[2]));
}

TEST_CASE("the gradient of attention whose heads all share their keys") {
    constexpr auto shared = kernel([](auto query, auto key, auto value) {
        const auto dot = sum(k, query(n, i, k) * key(0, j, k));
        const auto score = where(j > i, -std::numeric_limits<double>::infinity(), dot);
        const auto out = map(n, i, l, sum(j, softmax(score) * value(0, j, l)));
        return sum(out * out);
    });
    const program code = gradient_of(shared);
    check_linear_workspace(code, heads_first);
    const std::vector<numbers> given{some(1, 3, 50, 2), some(2, 1, 9, 2), some(3, 1, 9, 2)};
    CHECK(results_of(code, given) == attention_loops{.is_causal = true}.gradient(given[0], given[1], given[2]));
}

TEST_CASE("attention with projections has a linear workspace, and so has its gradient") {
    constexpr auto layer = kernel([](auto x, auto w_query, auto w_key, auto w_value) {
        const auto score = matmul(matmul(x, w_query), transpose(matmul(x, w_key)));
        const auto e = exp(score - max_of(keep<1>, score));
        const auto out = matmul(e / sum(keep<1>, e), matmul(x, w_value));
        return sum(out * out);
    });
    const auto sizes = [](std::int64_t length) { return shapes{{length, 64}, {64, 32}, {64, 32}, {64, 16}}; };
    using two = reals<2>;
    check_linear_workspace(program_of<two, two, two, two>(layer), sizes);
    const program code = program_of<two, two, two, two>(grad(layer));
    check_linear_workspace(code, sizes);
    const std::vector<numbers> given{some(1, 5, 3), some(2, 3, 2), some(3, 3, 2), some(4, 3, 2)};
    CHECK(results_of(code, given) == slopes_of(program_of<two, two, two, two>(layer), given));
}

TEST_CASE("layers of attention in a loop have a gradient with a linear workspace") {
    constexpr auto layers = kernel([](auto start) {
        auto x = let(start);
        loop(0, x.constant(2), [&](auto) {
            const auto score = where(j <= i, sum(k, x(n, i, k) * x(n, j, k)), -1e30);
            x += map(n, i, l, sum(j, softmax(score) * x(n, j, l)));
        });
        return sum(x * x);
    });
    const program code = program_of<reals<3>>(grad(layers));
    check_linear_workspace(code, [](std::int64_t length) { return shapes{{4, length, 64}}; });
    const std::vector<numbers> given{some(1, 2, 4, 2)};
    CHECK(results_of(code, given) == slopes_of(program_of<reals<3>>(layers), given));
}

TEST_CASE("the gradient of forces between all points in space has a linear workspace") {
    struct points {
        using parameter [[maybe_unused]] = array_parameter<dtype::float64, 1, true, -1, 3>;
    };
    constexpr auto strain = kernel([](auto x) {
        const auto offset = x(j, k) - x(i, k);
        const auto force = map(i, k, sum(j, offset / (sum(k, offset * offset) + 1)));
        return sum(force * force);
    });
    const program code = program_of<points>(grad(strain));
    check_linear_workspace(code, [](std::int64_t length) { return shapes{{length, 3}}; });
    const std::vector<numbers> given{some(1, 6, 3)};
    CHECK(results_of(code, given) == slopes_of(program_of<points>(strain), given));
}

TEST_CASE("the gradient of a kernel matrix times a vector has a linear workspace") {
    constexpr auto smoothed = kernel([](auto x, auto y, auto weight) {
        const auto offset = x(i, k) - y(j, k);
        return sum(i, sum(j, exp(-sum(k, offset * offset)) * weight(j)));
    });
    const program code = program_of<reals<2>, reals<2>, reals<1>>(grad<0, 1, 2>(smoothed));
    check_linear_workspace(code,
                           [](std::int64_t length) { return shapes{{length, 20}, {length / 2, 20}, {length / 2}}; });

    constexpr std::size_t rows = 100, keys = 3;
    const numbers x = uneven({rows, 2}, 1), y = uneven({keys, 2}, 2), weight = uneven({keys}, 3);
    support::values expected;
    expected.all.resize((2 * rows) + (3 * keys));
    for (std::size_t row = 0; row < rows; ++row) {
        for (std::size_t key = 0; key < keys; ++key) {
            const auto offset = [&](std::size_t at) { return x.elements[(2 * row) + at] - y.elements[(2 * key) + at]; };
            const double near = std::exp(-(offset(0) * offset(0)) - (offset(1) * offset(1)));
            expected.all[(2 * (rows + keys)) + key] += near;
            for (const std::size_t at : {0U, 1U}) {
                expected.all[(2 * row) + at] -= 2 * offset(at) * near * weight.elements[key];
                expected.all[(2 * (rows + key)) + at] += 2 * offset(at) * near * weight.elements[key];
            }
        }
    }
    CHECK(results_of(code, {x, y, weight}) == expected.within(1e-12));
}

} // namespace
} // namespace memlet::testing
