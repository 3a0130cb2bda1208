#include "lanes.hpp"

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
    check_lanes<ops::cast, Eigen::half, Width::value>(samples<float>(0));
    check_lanes<ops::cast, float, Width::value>(samples<Eigen::half>(0));
    check_lanes<ops::cast, bool, Width::value>(samples<std::int16_t>(0));
    check_lanes<ops::cast, float, Width::value>(samples<bool>(0));
}

TEST_CASE("NaN with a full payload stays NaN as bfloat16") {
    constexpr int lanes = lanes_for<float>;
    const auto full = simd::broadcast<lanes>(std::bit_cast<float>(0x7fffffffU));
    CHECK(std::isnan(static_cast<float>(simd::lane(simd::apply<ops::cast, Eigen::bfloat16>(full), lanes - 1))));
}

} // namespace simd_test
