#include <memlet/ops/registry.hpp>

#include <doctest/doctest.h>

#include <string>
#include <vector>

namespace {

namespace detail = memlet::detail;
namespace ops = detail::ops;
using enum detail::dtype;

constexpr ops::typed array(detail::dtype type) { return {type, false}; }
constexpr ops::typed weak_integer{int64, true};
constexpr ops::typed weak_real{float64, true};
constexpr ops::typed weak_complex{complex128, true};

struct row {
    ops::description operation;
    std::vector<ops::typed> operands;
    detail::dtype computed;
    ops::typed result;
};

void check_rows(const std::vector<row>& rows) {
    for (const row& expected : rows) {
        const ops::description& about = expected.operation;
        const ops::signature actual = ops::signature_of(about.typing, expected.operands.data(), about.arity);
        INFO(std::string(about.name), " in row ", &expected - rows.data());
        CHECK(actual.computed == expected.computed);
        CHECK(actual.result == expected.result);
    }
}

} // namespace

TEST_CASE("arrays of built-in types combine as C++ combines them") {
    const auto for_each_built_in = [](const auto& visitor) {
        for (int code = 0; code <= static_cast<int>(float64); ++code)
            detail::visit_dtype(static_cast<detail::dtype>(code), [&]<class T>(std::type_identity<T>) {
                if constexpr (std::is_arithmetic_v<T>) visitor(T{});
            });
    };
    for_each_built_in([&]<class A>(A) {
        for_each_built_in([]<class B>(B) {
            using sum = std::common_type_t<decltype(+A{}), decltype(+B{})>;
            CHECK(ops::common(array(detail::dtype_of<A>), array(detail::dtype_of<B>)) == array(detail::dtype_of<sum>));
        });
    });
}

TEST_CASE("half types compute in float, and complex types keep the wider part") {
    check_rows({
        {ops::add::about, {array(float16), array(float16)}, float32, array(float32)},
        {ops::add::about, {array(bfloat16), array(int64)}, float32, array(float32)},
        {ops::max::about, {array(float16), array(float16)}, float32, array(float32)},
        {ops::multiply::about, {array(complex64), array(float32)}, complex64, array(complex64)},
        {ops::multiply::about, {array(complex64), array(float64)}, complex128, array(complex128)},
        {ops::multiply::about, {array(uint64), array(complex64)}, complex64, array(complex64)},
    });
}

TEST_CASE("weak numbers keep their kind and take the array's width") {
    check_rows({
        {ops::multiply::about, {weak_real, array(float32)}, float32, array(float32)},
        {ops::multiply::about, {array(float16), weak_real}, float32, array(float32)},
        {ops::multiply::about, {array(float32), weak_integer}, float32, array(float32)},
        {ops::multiply::about, {array(complex64), weak_real}, complex64, array(complex64)},
        {ops::multiply::about, {array(complex64), weak_complex}, complex64, array(complex64)},
        {ops::add::about, {array(uint32), weak_integer}, uint32, array(uint32)},
        {ops::add::about, {array(int8), weak_integer}, int32, array(int32)},
        {ops::fma::about, {weak_real, weak_integer, array(float32)}, float32, array(float32)},
        {ops::where::about, {array(boolean), weak_real, array(float32)}, float32, array(float32)},
    });
}

TEST_CASE("weak numbers are widest alone or beside a lower kind") {
    check_rows({
        {ops::add::about, {weak_integer, weak_integer}, int64, weak_integer},
        {ops::add::about, {weak_integer, weak_real}, float64, weak_real},
        {ops::sqrt::about, {weak_integer}, float64, weak_real},
        {ops::add::about, {array(boolean), weak_integer}, int64, array(int64)},
        {ops::multiply::about, {array(int16), weak_real}, float64, array(float64)},
        {ops::multiply::about, {array(float32), weak_complex}, complex128, array(complex128)},
    });
}

TEST_CASE("each family of operations has C++'s result type") {
    check_rows({
        {ops::negate::about, {array(uint8)}, int32, array(int32)},
        {ops::min::about, {array(uint8), array(uint8)}, uint8, array(uint8)},
        {ops::min::about, {array(uint8), array(int8)}, int32, array(int32)},
        {ops::where::about, {array(float64), array(int16), array(int16)}, int16, array(int16)},
        {ops::bit_and::about, {array(boolean), array(boolean)}, boolean, array(boolean)},
        {ops::shift_left::about, {array(int16), array(uint64)}, int32, array(int32)},
        {ops::less::about, {array(int32), array(float32)}, float32, array(boolean)},
        {ops::logical_and::about, {array(float32), array(int8)}, boolean, array(boolean)},
        {ops::exp::about, {array(int32)}, float64, array(float64)},
        {ops::isnan::about, {array(float16)}, float32, array(boolean)},
        {ops::abs::about, {array(complex64)}, complex64, array(float32)},
        {ops::complex::about, {array(float32), weak_integer}, float32, array(complex64)},
    });
}

TEST_CASE("integers sum in 64 bits") {
    CHECK(ops::accumulated(boolean) == int64);
    CHECK(ops::accumulated(int8) == int64);
    CHECK(ops::accumulated(uint32) == uint64);
    CHECK(ops::accumulated(bfloat16) == float32);
    CHECK(ops::accumulated(complex64) == complex64);
}

TEST_CASE("bits need integers, and order needs real numbers") {
    CHECK(ops::covers(ops::bit_or::about.defined, boolean));
    CHECK_FALSE(ops::covers(ops::modulo::about.defined, float32));
    CHECK_FALSE(ops::covers(ops::less::about.defined, complex64));
    CHECK(ops::covers(ops::equal::about.defined, complex64));
}
