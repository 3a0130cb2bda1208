#include "lanes.hpp"

namespace simd_test {
namespace {

/// The result type, if the type rules let `Op` compute in T.
template <class Op, class T>
constexpr ops::signature signature_on = [] {
    const ops::typed operand{detail::dtype_of<T>, false};
    const ops::typed operands[] = {operand, operand, operand};
    return ops::signature_of(Op::about.typing, operands, Op::about.arity);
}();

template <class Op, class T, int Lanes> void check_operation() {
    constexpr ops::signature signature = signature_on<Op, T>;
    if constexpr (signature.computed == detail::dtype_of<T> && ops::covers(Op::about.defined, signature.computed)) {
        using result = detail::type_of<signature.result.type>;
        // The compiler may fuse the parts of a complex product either way, which shows near overflow.
        constexpr bool may_fuse = detail::complex_number<T> && std::same_as<Op, ops::multiply>;
        if constexpr (std::same_as<Op, ops::where>)
            check_lanes<Op, result, Lanes>(samples<bool>(2), samples<T>(0), samples<T>(1));
        else if constexpr (Op::about.arity == 1)
            check_lanes<Op, result, Lanes>(samples<T>(0));
        else if constexpr (Op::about.arity == 2)
            check_lanes<Op, result, Lanes, may_fuse ? sample_count / 2 : 0>(samples<T>(0), samples<T>(1));
        else
            check_lanes<Op, result, Lanes>(samples<T>(0), samples<T>(1), samples<T>(2));
    }
}

template <class T, int Lanes, class... Op> void check_operations() { (check_operation<Op, T, Lanes>(), ...); }

template <class T, int... Code> void check_all_but_cast(std::integer_sequence<int, Code...> /*codes*/) {
    static_assert(ops::code<ops::cast> == 0);
    check_operations<T, lanes_for<T>, ops::operation_with<Code + 1>...>();
}

} // namespace

TEST_CASE("every operation matches the scalar one, in every type it can compute in") {
    for_each_type([]<class T>(std::type_identity<T>) {
        check_all_but_cast<T>(std::make_integer_sequence<int, ops::registry::size - 1>{});
    });
}

TEST_CASE_TEMPLATE("packs of any width match the scalar operations", Width, std::integral_constant<int, 1>,
                   std::integral_constant<int, 2>, std::integral_constant<int, 4>, std::integral_constant<int, 32>) {
    check_operations<float, Width::value, ops::add, ops::max, ops::relu, ops::less, ops::where, ops::sqrt, ops::floor,
                     ops::ceil, ops::round, ops::nearbyint, ops::fma, ops::exp, ops::sin, ops::tan>();
    check_operations<std::complex<float>, Width::value, ops::subtract, ops::divide, ops::abs, ops::where>();
    check_operations<std::int32_t, Width::value, ops::multiply, ops::floor_div, ops::shift_right>();
    check_operations<std::uint8_t, Width::value, ops::min, ops::where>();
    check_operations<bool, Width::value, ops::logical_not, ops::bit_xor, ops::where>();
}

TEST_CASE_TEMPLATE("integer division is right beside a multiple of the divisor", T, std::int32_t, std::uint32_t,
                   std::int64_t, std::uint64_t) {
    std::vector<T> dividends, divisors;
    std::mt19937_64 random(1);
    for (std::size_t n = 0; n < sample_count; ++n) {
        // Neighbours are of one size, so that whole packs lie on either side of what a double holds.
        const auto any = static_cast<T>(static_cast<T>(random()) >> (n / 64 % (4 * sizeof(T))));
        const auto divisor = static_cast<T>((any >> (random() % (8 * sizeof(T)))) | 1);
        dividends.push_back(static_cast<T>(static_cast<std::uint64_t>(any / divisor * divisor) + (n % 3) - 1));
        divisors.push_back(divisor);
    }
    check_lanes<ops::divide, T, lanes_for<T>>(dividends.data(), divisors.data());
    check_lanes<ops::modulo, T, lanes_for<T>>(dividends.data(), divisors.data());
}

TEST_CASE_TEMPLATE("remainders of reals are exact beside a multiple of the divisor", T, float, double) {
    std::vector<T> dividends, divisors;
    std::mt19937_64 random(1);
    const auto either_sign = [&](T x) { return random() % 2 == 0 ? x : -x; };
    for (std::size_t n = 0; n < sample_count; ++n) {
        const T divisor = std::ldexp(std::uniform_real_distribution<T>(1, 2)(random), int(random() % 120) - 60);
        // Some of the quotients are too large to be exact.
        const T multiple = divisor * T(random() >> (63 - (n % (std::numeric_limits<T>::digits + 4))));
        dividends.push_back(either_sign(std::nextafter(multiple, multiple * T(n % 3))));
        divisors.push_back(either_sign(divisor));
    }
    check_lanes<ops::fmod, T, lanes_for<T>>(dividends.data(), divisors.data());
    check_lanes<ops::mod, T, lanes_for<T>>(dividends.data(), divisors.data());
    check_lanes<ops::floor_div, T, lanes_for<T>>(dividends.data(), divisors.data());
}

TEST_CASE("a comparison in one width selects in another") {
    constexpr int lanes = lanes_for<double>;
    const float* const a = samples<float>(0);
    const float* const b = samples<float>(1);
    const double* const wide = samples<double>(2);
    for (std::size_t n = 0; n < sample_count; n += lanes) {
        const auto is_less = simd::apply<ops::less, bool>(simd::load<lanes>(a + n), simd::load<lanes>(b + n));
        simd::store(results<double>(0) + n, simd::apply<ops::where, double>(is_less, simd::load<lanes>(wide + n),
                                                                            simd::broadcast<lanes>(-0.0)));
    }
    for (std::size_t n = 0; n < sample_count; ++n) results<double>(1)[n] = a[n] < b[n] ? wide[n] : -0.0;
    check_results({"where", detail::dtype::float32, detail::dtype::float64, lanes}, results<double>(0),
                  results<double>(1), read_value<double>);
}

} // namespace simd_test
