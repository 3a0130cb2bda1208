#include "guarded_pages.hpp"
#include "lanes.hpp"

namespace simd_test {
namespace {

using memlet::testing::guarded_pages;

template <class T> bool is_same_value(T a, T b) { return is_identical(read_value<T>(&a, 0), read_value<T>(&b, 0)); }
template <class T> const T* random_samples(std::size_t operand) { return samples<T>(operand) + (sample_count / 2) + 1; }

template <class T, int Lanes> void check_memory(const guarded_pages& page) {
    static_assert(std::is_trivial_v<simd::pack<T, Lanes>>);
    const T* const values = random_samples<T>(0);
    const T* const others = random_samples<T>(1);
    const auto whole = simd::load<Lanes>(values);
    int wrong = 0;
    const auto check_pack = [&](simd::pack<T, Lanes> a, int count, const T* rest) MEMLET_NOINLINE {
        for (int n = 0; n < Lanes; ++n)
            wrong += !is_same_value(simd::lane(a, n), n < count ? values[n] : (rest ? rest[n] : T(0)));
    };
    for (int count = 1; count <= Lanes; ++count) {
        check_pack(simd::keep_first(whole, simd::load<Lanes>(others), count), count, others);
        for (const int stride : {1, 3, -2}) {
            const int span = ((count - 1) * std::abs(stride)) + 1;
            for (T* const lowest : {page.begin<T>(), page.end<T>() - span}) {
                T* const first = stride < 0 ? lowest + span - 1 : lowest;
                page.clear();
                if (stride == 1)
                    simd::store_first(first, whole, count);
                else
                    simd::store_strided(first, stride, whole, count);
                check_pack(stride == 1 ? simd::load_first<Lanes>(first, count)
                                       : simd::load_strided<Lanes>(first, stride, count),
                           count, nullptr);
                for (int n = 0; n < count; ++n)
                    wrong += !is_same_value(std::exchange(first[n * stride], T(0)), values[n]);
                wrong += std::any_of(page.begin<char>(), page.end<char>(), [](char byte) { return byte != 0; });
            }
        }
    }
    CHECK_MESSAGE(wrong == 0, std::string(name_of(detail::dtype_of<T>)), " in ", Lanes, " lanes");
}

template <class Op, class T, int Lanes> void check_reduction() {
    int wrong = 0;
    for (std::size_t start = 0; start + Lanes <= sample_count; start += 7) {
        T tree[static_cast<std::size_t>(Lanes)];
        std::copy_n(samples<T>(2) + start, Lanes, tree);
        const T actual = simd::reduce<Op>(simd::load<Lanes>(tree));
        for (int half = Lanes / 2; half > 0; half /= 2)
            for (int n = 0; n < half; ++n) tree[n] = ops::apply<Op, T>(tree[n], tree[n + half]);
        wrong += actual != tree[0] && !is_same_value(actual, tree[0]);
    }
    CHECK_MESSAGE(wrong == 0, std::string(Op::about.name), " in ", Lanes, " lanes");
}

} // namespace

TEST_CASE("partial and strided loads and stores touch only their own elements") {
    const guarded_pages page;
    for_each_type([&]<class T>(std::type_identity<T>) { check_memory<T, lanes_for<T>>(page); });
    check_memory<bool, 1>(page);
    check_memory<bool, 8>(page);
    check_memory<std::int16_t, 4>(page);
    check_memory<float, 1>(page);
    check_memory<float, 2>(page);
    check_memory<double, 16>(page);
}

TEST_CASE("a store with stride 0 leaves the last lane") {
    int last = 0;
    simd::store_strided(&last, 0, simd::generate<int, 8>([](int n) { return 10 * n; }), 6);
    CHECK(last == 50);
}

TEST_CASE("broadcast keeps every value") {
    for_each_type([]<class T>(std::type_identity<T>) {
        int wrong = 0;
        for (std::size_t n = 0; n < edge_count; ++n) {
            const T value = samples<T>(0)[n];
            wrong += !is_same_value(simd::lane(simd::broadcast<4>(value), static_cast<int>(n % 4)), value);
        }
        CHECK(wrong == 0);
    });
}

TEST_CASE("iota counts and wraps") {
    constexpr std::int64_t highest = std::numeric_limits<std::int64_t>::max();
    CHECK(simd::lane(simd::iota<1>(5, 3), 0) == 5);
    CHECK(simd::lane(simd::iota<64>(5, -3), 63) == -184);
    CHECK(simd::lane(simd::iota<4>(highest, 1), 1) == -highest - 1);
    CHECK(simd::lane(simd::iota<4>(0, highest), 2) == -2);
}

TEST_CASE_TEMPLATE("reductions follow a fixed tree", T, float, double, std::int32_t, std::uint64_t) {
    check_reduction<ops::add, T, lanes_for<T>>();
    check_reduction<ops::multiply, T, lanes_for<T>>();
    check_reduction<ops::min, T, lanes_for<T>>();
    check_reduction<ops::max, T, lanes_for<T>>();
    check_reduction<ops::add, T, 1>();
    check_reduction<ops::max, T, 2>();
}

TEST_CASE("reductions serve narrow and complex types") {
    check_reduction<ops::min, std::int8_t, lanes_for<std::int8_t>>();
    check_reduction<ops::max, std::uint16_t, 8>();
    check_reduction<ops::add, std::complex<float>, 4>();
}

TEST_CASE_TEMPLATE("one lane decides a reduction, wherever it is", Width, std::integral_constant<int, 1>,
                   std::integral_constant<int, 4>, std::integral_constant<int, 16>) {
    constexpr int lanes = Width::value;
    CHECK(simd::reduce<ops::logical_and>(simd::broadcast<lanes>(true)));
    CHECK_FALSE(simd::reduce<ops::logical_or>(simd::broadcast<lanes>(false)));
    for (int odd = 0; odd < lanes; ++odd) {
        CHECK(simd::reduce<ops::logical_or>(simd::generate<bool, lanes>([odd](int n) { return n == odd; })));
        CHECK_FALSE(simd::reduce<ops::logical_and>(simd::generate<bool, lanes>([odd](int n) { return n != odd; })));
        const auto one_nan = simd::generate<float, lanes>([odd](int n) { return n == odd ? std::nanf("") : 1.0F; });
        CHECK(std::isnan(simd::reduce<ops::max>(one_nan)));
        CHECK(std::isnan(simd::reduce<ops::min>(one_nan)));
    }
}

} // namespace simd_test
