#include "lanes.hpp"

#include <Eigen/Core>

namespace simd_test {

TEST_CASE("every conversion matches the scalar one") {
    for_each_type([]<class From>(std::type_identity<From>) {
        for_each_type([]<class To>(std::type_identity<To>) {
            check_lanes<ops::cast, To, lanes_for<From, To>>(samples<From>(0));
        });
    });
}

TEST_CASE_TEMPLATE("conversions match in packs of any width", Width, std::integral_constant<int, 1>,
                   std::integral_constant<int, 2>, std::integral_constant<int, 4>, std::integral_constant<int, 16>) {
    check_lanes<ops::cast, double, Width::value>(samples<float>(0));
    check_lanes<ops::cast, std::uint8_t, Width::value>(samples<double>(0));
    check_lanes<ops::cast, std::int64_t, Width::value>(samples<float>(0));
    check_lanes<ops::cast, float, Width::value>(samples<std::int64_t>(1));
    check_lanes<ops::cast, float, Width::value>(samples<std::uint64_t>(1));
    check_lanes<ops::cast, Eigen::half, Width::value>(samples<float>(0));
    check_lanes<ops::cast, float, Width::value>(samples<Eigen::half>(0));
    check_lanes<ops::cast, bool, Width::value>(samples<std::int16_t>(0));
    check_lanes<ops::cast, float, Width::value>(samples<bool>(0));
}

TEST_CASE_TEMPLATE("two registers of 64-bit integers narrow into one", From, std::int64_t, std::uint64_t) {
    check_lanes<ops::cast, float, lanes_for<float>>(samples<From>(1));
    check_lanes<ops::cast, std::int32_t, lanes_for<float>>(samples<From>(1));
}

TEST_CASE("every half, and every tie between two, converts without the processor's help") {
    constexpr int lanes = 2; // No instruction takes so few.
    int wrong = 0;
    for (int bits = 0; bits < 0x10000; ++bits) {
        const auto half = Eigen::numext::bit_cast<Eigen::half>(static_cast<std::uint16_t>(bits));
        const auto next = Eigen::numext::bit_cast<Eigen::half>(static_cast<std::uint16_t>(bits + 1));
        const auto exact = static_cast<float>(half);
        wrong += !is_identical(simd::lane(simd::apply<ops::cast, float>(simd::broadcast<lanes>(half)), 1), exact);
        const float tie = (exact + static_cast<float>(next)) / 2;
        for (const float x : {exact, tie, std::nextafter(tie, 0.0F), std::nextafter(tie, 2 * tie)}) {
            const Eigen::half rounded = simd::lane(simd::apply<ops::cast, Eigen::half>(simd::broadcast<lanes>(x)), 1);
            wrong += !is_identical(static_cast<float>(rounded), static_cast<float>(Eigen::half(x)));
        }
    }
    CHECK(wrong == 0);
}

TEST_CASE("NaN with a full payload stays NaN as bfloat16") {
    constexpr int lanes = lanes_for<float>;
    const auto full = simd::broadcast<lanes>(std::bit_cast<float>(0x7fffffffU));
    CHECK(std::isnan(static_cast<float>(simd::lane(simd::apply<ops::cast, Eigen::bfloat16>(full), lanes - 1))));
}

} // namespace simd_test
