// The contraction engine on seeded random shapes and strides, against plain loops.

#include <memlet/host/gemm/engine.hpp>

#include <doctest/doctest.h>
#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <cstring>
#include <limits>
#include <numeric>
#include <random>
#include <vector>

namespace {

namespace engine = memlet::detail::host::engine;
namespace ops = memlet::detail::ops;
using std::int64_t;

enum class role { batch, m, n, k };

struct test_axis {
    role plays;
    int64_t count;
    engine::offsets strides = {};
};

/// Lays an array out over its axes in a random order, with gaps, reversals and, for an input, repetition. Returns how
/// many elements it spans, and sets where its origin is among them.
int64_t lay_out(std::vector<test_axis>& axes, engine::operand array, role absent, std::mt19937& random,
                int64_t& origin) {
    std::vector<test_axis*> order;
    for (test_axis& along : axes)
        if (along.plays != absent) order.push_back(&along);
    std::shuffle(order.begin(), order.end(), random);
    const bool is_odd = random() % 3 == 0;
    int64_t span = is_odd && random() % 4 == 0 ? 2 : 1;
    origin = 0;
    for (test_axis* along : order) {
        const auto whim = is_odd ? random() % 6 : 5;
        if (whim == 0 && absent != role::k) continue;
        along->strides.*array = whim == 1 ? -span : span;
        if (whim == 1) origin += span * std::max<int64_t>(along->count - 1, 0);
        span = (span * std::max<int64_t>(along->count, 1)) + (whim == 2 ? 3 : 0);
    }
    return span;
}

template <class Body>
void at_each_point(const std::vector<test_axis>& axes, bool of_k, engine::offsets at, const Body& body,
                   std::size_t n = 0) {
    const auto next_axis = [&](std::size_t from) {
        while (from < axes.size() && (axes[from].plays == role::k) != of_k) ++from;
        return from;
    };
    n = next_axis(n);
    if (n == axes.size()) return body(at);
    const test_axis along = axes[n];
    if (next_axis(n + 1) == axes.size())
        for (int64_t position = 0; position < along.count; ++position, at.add(along.strides, 1)) body(at);
    else
        for (int64_t position = 0; position < along.count; ++position, at.add(along.strides, 1))
            at_each_point(axes, of_k, at, body, n + 1);
}

/// Small whole numbers, whose sums are exact in any order.
template <class T> std::vector<T> whole_numbers(int64_t count, std::mt19937& random) {
    std::vector<T> values(static_cast<std::size_t>(count));
    for (T& value : values) {
        const auto drawn = static_cast<int>(random() % 7);
        if constexpr (memlet::detail::complex_number<T>)
            value = T(static_cast<float>(drawn - 3), static_cast<float>(random() % 7) - 3);
        else
            value = static_cast<T>(drawn - 3);
    }
    return values;
}

/// Returns whether it kept within the scratch memory that it asked for.
template <class Ring>
bool run(const std::vector<test_axis>& axes, const engine::operands<typename Ring::result>& data, int threads) {
    engine::shape all;
    engine::axes* const groups[] = {&all.batch, &all.m, &all.n, &all.k};
    for (const test_axis& along : axes) all.add(*groups[static_cast<int>(along.plays)], {along.count, along.strides});
    struct alignas(64) line {
        std::uint64_t words[8];
    };
    const int64_t bytes = engine::scratch_bytes(all, engine::circumstances_of<Ring>(), threads);
    std::vector<line> scratch(static_cast<std::size_t>(bytes / 64) + 1);
    std::memset(scratch.data(), 0xff, scratch.size() * sizeof(line));
    auto with_kernels = data;
    engine::expect_batch<Ring>(with_kernels);
    engine::multiply<Ring>(all, engine::circumstances_of<Ring>(), with_kernels,
                           reinterpret_cast<std::byte*>(scratch.data()), threads);
    return scratch.back().words[0] == ~std::uint64_t{0} && bytes <= threads * (int64_t{3} << 19);
}

template <class T> engine::source source_at(const T* data) {
    return {reinterpret_cast<const std::byte*>(data), sizeof(T)};
}

template <class T, bool IsMinPlus = false> bool is_right(std::vector<test_axis> axes, unsigned seed) {
    std::mt19937 random(seed);
    engine::offsets origin;
    const auto a = whole_numbers<T>(lay_out(axes, &engine::offsets::a, role::n, random, origin.a), random);
    const auto b = whole_numbers<T>(lay_out(axes, &engine::offsets::b, role::m, random, origin.b), random);
    auto c = whole_numbers<T>(lay_out(axes, &engine::offsets::c, role::k, random, origin.c), random);
    const T alpha = IsMinPlus ? T{1} : whole_numbers<T>(1, random)[0];
    const T beta = random() % 2 == 0 ? T{0} : IsMinPlus ? T{1} : whole_numbers<T>(1, random)[0];
    auto expected = c;
    at_each_point(axes, false, origin, [&](engine::offsets result) {
        T sum = IsMinPlus ? std::numeric_limits<T>::infinity() : T{0};
        at_each_point(axes, true, result, [&](engine::offsets at) {
            if constexpr (IsMinPlus)
                sum = std::min(sum, a.data()[at.a] + b.data()[at.b]);
            else
                sum += a.data()[at.a] * b.data()[at.b];
        });
        T& wanted = expected.data()[result.c];
        if constexpr (IsMinPlus)
            wanted = beta == T{0} ? sum : std::min(wanted, sum);
        else
            wanted = (alpha * sum) + (beta * wanted);
        if constexpr (!std::integral<T>)
            if (beta == T{0}) c.data()[result.c] = std::numeric_limits<float>::quiet_NaN();
    });
    using ring = std::conditional_t<IsMinPlus, engine::ring<T, ops::min, ops::add>, engine::ring<T>>;
    return run<ring>(axes,
                     {source_at(a.data() + origin.a), source_at(b.data() + origin.b), c.data() + origin.c, alpha, beta},
                     1 + static_cast<int>(random() % 6)) &&
           c == expected;
}

/// Bytes of any value, or if they `are_extreme` the farthest from 0. The seed says which are signed.
template <class Ring> bool are_bytes_right(std::vector<test_axis> axes, unsigned seed, bool are_extreme = false) {
    std::mt19937 random(seed);
    engine::offsets origin;
    const bool a_is_unsigned = seed % 2 == 0, b_is_unsigned = seed / 2 % 2 == 0;
    const auto bytes = [&](int64_t count, bool is_unsigned) {
        std::vector<std::uint8_t> values(static_cast<std::size_t>(count), is_unsigned ? 255 : 128);
        if (!are_extreme) std::ranges::generate(values, [&] { return static_cast<std::uint8_t>(random()); });
        return values;
    };
    const auto value_of = [](int byte, bool is_unsigned) { return is_unsigned || byte < 128 ? byte : byte - 256; };
    const auto a = bytes(lay_out(axes, &engine::offsets::a, role::n, random, origin.a), a_is_unsigned);
    const auto b = bytes(lay_out(axes, &engine::offsets::b, role::m, random, origin.b), b_is_unsigned);
    auto c = whole_numbers<int64_t>(lay_out(axes, &engine::offsets::c, role::k, random, origin.c), random);
    const auto factors = whole_numbers<int64_t>(2, random);
    auto expected = c;
    at_each_point(axes, false, origin, [&](engine::offsets result) {
        int64_t sum = 0;
        at_each_point(axes, true, result, [&](engine::offsets at) {
            sum += int64_t{value_of(a.data()[at.a], a_is_unsigned)} * value_of(b.data()[at.b], b_is_unsigned);
        });
        expected.data()[result.c] = ((factors[0] | 1) * sum) + (factors[1] * c.data()[result.c]);
    });
    engine::operands<int64_t> data{source_at(a.data() + origin.a), source_at(b.data() + origin.b), c.data() + origin.c,
                                   factors[0] | 1, factors[1]};
    data.a.is_unsigned = a_is_unsigned, data.b.is_unsigned = b_is_unsigned;
    return run<Ring>(axes, data, 1 + static_cast<int>(random() % 6)) && c == expected;
}

/// Up to 7 axes, of which some are long enough to need several boxes.
std::vector<test_axis> random_axes(unsigned seed, int64_t room) {
    constexpr int64_t counts[] = {1,  2,  3,  4,  5,  7,  8,   9,   15,  16,   17,
                                  24, 31, 33, 48, 49, 65, 100, 400, 530, 1030, 3100};
    std::mt19937 random(seed);
    std::vector<test_axis> axes;
    for (auto left = 1 + (random() % 7); left > 0; --left) {
        const int64_t count = random() % 60 == 0 ? 0 : counts[random() % std::size(counts)];
        if (count > room) continue;
        room /= std::max<int64_t>(count, 1);
        axes.push_back({static_cast<role>(random() % 10 == 0 ? 0 : 1 + (random() % 3)), count});
    }
    return axes;
}

} // namespace

TEST_CASE("the engine on random axes and strides") {
    for (unsigned seed = 0; seed < 600; ++seed) {
        INFO("seed ", seed);
        const auto axes = random_axes(seed, seed % 10 == 0 ? 2'000'000 : 60'000);
        REQUIRE(is_right<float>(axes, seed));
        REQUIRE((seed % 4 == 0   ? is_right<double>(axes, seed + 1)
                 : seed % 4 == 1 ? is_right<std::complex<double>>(axes, seed)
                 : seed % 4 == 2 ? is_right<int64_t>(axes, seed)
                                 : is_right<double, true>(axes, seed)));
    }
}

TEST_CASE("the engine with several boxes on every side") {
    for (unsigned seed = 0; seed < 6; ++seed) {
        CHECK(is_right<double>({{role::m, 70}, {role::n, 530}, {role::k, 401}}, seed));
        CHECK(is_right<double>({{role::m, 11}, {role::m, 50}, {role::n, 7}, {role::n, 9}, {role::k, 23}, {role::k, 47}},
                               seed));
        CHECK(is_right<float>({{role::m, 3}, {role::n, 5}, {role::k, 140'001}}, seed));
    }
}

#if defined(__SSE2__) && MEMLET_VECTOR_BYTES > 0
TEST_CASE("the engine on bytes, with the dot instructions") {
    using ring = engine::ring<int64_t, ops::add, ops::multiply, std::int32_t>;
    for (unsigned seed = 0; seed < 600; ++seed) {
        INFO("seed ", seed);
        REQUIRE(are_bytes_right<ring>(random_axes(seed, seed % 9 == 0 ? 2'000'000 : 60'000), seed));
    }
    for (unsigned seed = 0; seed < 12; ++seed) {
        INFO("seed ", seed);
        CHECK(are_bytes_right<ring>({{role::m, 9}, {role::n, 530}, {role::k, 2051}}, seed));
        CHECK(are_bytes_right<ring>({{role::m, 150}, {role::n, 7}, {role::n, 9}, {role::k, 23}, {role::k, 97}}, seed));
        CHECK(are_bytes_right<ring>({{role::m, 3}, {role::n, 5}, {role::k, 140'001}}, seed, true));
    }
}
#endif

TEST_CASE("long sums of floats in the engine stay accurate") {
    constexpr int64_t terms = 20'000'000;
    const float tenth = 0.1F;
    float c[6] = {};
    CHECK(run<engine::ring<float>>({{role::m, 2, {0, 0, 3}}, {role::n, 3, {0, 0, 1}}, {role::k, terms}},
                                   {source_at(&tenth), source_at(&tenth), c, 1, 0}, 2));
    for (const float sum : c) CHECK(std::abs((sum / (double{tenth} * double{tenth} * terms)) - 1) < 2e-5);
}

TEST_CASE("the engine with strides past 32 bits") {
    constexpr int64_t far = int64_t{1} << 32;
    constexpr std::size_t bytes = (far + 64) * sizeof(float);
    void* const memory =
        mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) {
        MESSAGE("there is too little address space for this test");
        return;
    }
    // The 2 x 2 matrices A, B and C each have one row at either end.
    auto* const data = static_cast<float*>(memory);
    std::iota(data, data + 4, 1.F);
    std::iota(data + far, data + far + 4, 5.F);
    CHECK(run<engine::ring<float>>({{role::m, 2, {far, 0, far}}, {role::n, 2, {0, 1, 1}}, {role::k, 2, {1, far, 0}}},
                                   {source_at(data), source_at(data + 2), data + 4, 1, 0}, 1));
    CHECK(std::vector{data[4], data[5], data[far + 4], data[far + 5]} == std::vector<float>{17, 20, 57, 68});
    munmap(memory, bytes);
}
