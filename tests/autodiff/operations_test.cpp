// The derivative of each operation: against finite differences where it is smooth, and elsewhere against the values
// that PyTorch 2.9 gives.

#include "autodiff/derived_call.hpp"

#include <cmath>
#include <numbers>

namespace memlet::testing {
namespace {

using namespace indices;
using support::values;

constexpr double nan = std::numeric_limits<double>::quiet_NaN();
constexpr double inf = std::numeric_limits<double>::infinity();

/// Rows 0 and 1 of the argument are the operands. The result is weighted, and may be complex.
program program_for(int operation, bool is_complex, int mode) {
    program code;
    const auto x = reals<2>::parameter::declare(code, 1);
    const auto tangent = reals<2>::parameter::declare(code, 2);
    autodiff::request wanted(code, mode == 2);
    const int input = wanted.input(x.record(code));
    if (mode == 2) wanted.seed(tangent.record(code));
    const int index = i.record(code);
    const auto element = [&](int row) { return code.element(input, {{code.integer(row), index}, 2}); };
    id_list operands;
    for (int n = 0; n < ops::about(operation).arity; ++n)
        operands.push(is_complex ? code.apply<ops::complex>(element(n), element((n + 1) % 3)) : element(n));
    if (operation == ops::code<ops::acosh>) operands[0] = code.apply<ops::add>(operands[0], code.integer(1));
    const int weighted = code.apply<ops::multiply>(code.apply(operation, operands),
                                                   code.apply<ops::complex>(code.real(0.7), element(2)));
    const int value = wanted.output(code.reduce(reduction::sum, code.apply<ops::real>(weighted), {{index}, 1}));
    if (mode == 1) wanted.seed(code.integer(1));
    if (mode != 0) wanted.finish();
    if (mode != 1) code.define(storage::result, value, 0);
    if (mode != 0) code.define(storage::result, wanted.next_answer(), 0);
    return code;
}

TEST_CASE("every operation on reals and complex numbers agrees with finite differences") {
    int tried = 0;
    for (int operation = 0; operation < ops::registry::size; ++operation) {
        const ops::description& about = ops::about(operation);
        const ops::typed reals[] = {{dtype::float64}, {dtype::float64}, {dtype::float64}};
        if (about.defined == ops::domain::integers || about.typing == ops::rule::conversion ||
            operation == ops::code<ops::box_muller> || // its operands come from integers
            !autodiff::is_fractional(ops::signature_of(about, reals).result.type))
            continue;
        for (const bool is_complex : {false, true}) {
            if (is_complex && about.defined != ops::domain::all) continue;
            INFO(std::string(about.name), is_complex ? " of complex numbers" : "");
            const numbers x = uneven({3, 5}, operation);
            const values expected = slopes_of(program_for(operation, is_complex, 0), {x, x});
            CHECK(results_of(program_for(operation, is_complex, 1), {x, x}) == expected);
            const numbers along = uneven({3, 5}, 99);
            const double slope = support::total(15, [&](int n) { return expected.all.at(n) * along.elements.at(n); });
            CHECK(values{results_of(program_for(operation, is_complex, 2), {x, along}).all.at(1)} ==
                  values{slope}.within(1e-5));
            ++tried;
        }
    }
    CHECK(tried > 80);
}

TEST_CASE("kinks") {
    CHECK(gradient([](auto x) { return sum(relu(x)); }, row({-1, 0, 1, nan})) == values{0, 0, 1, 1});
    CHECK(gradient([](auto x) { return sum(abs(x)); }, row({-1, 0, 1, nan})) == values{-1, 0, 1, 0});
    CHECK(gradient([](auto x) { return sum(sqrt(x) + floor(x)); }, row({0, 4})) == values{inf, 0.25});
    CHECK(both([](auto a, auto b) { return sum(pow(a, b)); }, row({0, 0, 0, 2}), row({0, 1, 2, 0})) ==
          values{0, 1, 0, 0, 0, 0, 0, std::numbers::ln2}.within(1e-15));
    CHECK(both([](auto a, auto b) { return sum(copysign(a, b)); }, row({0, 2, -2}), row({-1, -1, -1})) ==
          values{0, -1, 1, 0, 0, 0});
    CHECK(both([](auto a, auto b) { return sum(abs(complex(a, b))); }, row({0, 3}), row({0, 4})) ==
          values{0, 0.6, 0, 0.8}.within(1e-15));
    CHECK(both([](auto a, auto b) { return sum(fmod(a, b) + 10 * mod(a, b)); }, row({5, -5}), row({3, 3})) ==
          values{11, 11, -11, 21});
    CHECK(gradient([](auto x) { return sum(lgamma(x)); }, row({0.1, 1, 30, -1.5})) ==
          values{-10.423754940411076, -0.5772156649015328, 3.384438132685525, 0.7031566406452433}.within(1e-14));
}

TEST_CASE("ties") {
    const auto a = row({1, 2, 3, nan}), b = row({2, 2, 2, 2});
    CHECK(both([](auto x, auto y) { return sum(max(x, y)); }, a, b) == values{0, 0.5, 1, 1, 1, 0.5, 0, 1});
    CHECK(both([](auto x, auto y) { return sum(min(x, y)); }, a, b) == values{1, 0.5, 0, 1, 0, 0.5, 1, 1});
    CHECK(both([](auto x, auto y) { return sum(fmax(x, y)); }, a, b) == values{0, 1, 1, 0, 1, 0, 0, 1});
    CHECK(run(grad<0, 1, 2>(kernel([](auto x, auto low, auto high) { return sum(clamp(x, low, high)); })),
              row({0, 1, 2, 3, 4}), scalar(1), scalar(3)) == values{0, 1, 1, 1, 0, 1, 1});
    CHECK(gradient([](auto x) { return max_of(x); }, row({1, 3, 3, 2})) == values{0, 0.5, 0.5, 0});
    CHECK(gradient([](auto x) { return 3 * sum(min_of(axis<1>, x)); }, rows(2, {1, 1, 1, 2, 0, 1})) ==
          values{1, 1, 1, 0, 3, 0});
    const auto product = [](auto x) { return prod(x); };
    CHECK(gradient(product, row({2, 0, 3})) == values{0, 6, 0});
    CHECK(gradient(product, row({0, 0, 3})) == values{0, 0, 0});
    CHECK(gradient([](auto x) { return sum(k, scan(k, std::multiplies<>{}, x(k))); }, row({2, 0, 3})) ==
          values{1, 8, 0});
}

TEST_CASE("what is not chosen contributes 0") {
    const auto x = row({-1, 0, 4});
    CHECK(gradient([](auto v) { return sum(where(v > 0, sqrt(v), 0)); }, x) == values{0, 0, 0.25});
    CHECK(run(jvp(kernel([](auto v) { return sum(where(v > 0, sqrt(v), 0)); })), x, row({1, 1, 1})) == values{2, 0.25});
    const auto stored = [](auto v) {
        auto roots = let(sqrt(v));
        when(v <= 0, [&] { roots = 0; });
        return sum(roots);
    };
    CHECK(gradient(stored, x) == values{0, 0, 0.25});
    CHECK(gradient([](auto a) { return sum(i, where(a(i, 0) > 0, sum(j, log(a(i, j))), 0)); }, rows(2, {0, 0, 1, 2})) ==
          values{0, 0, 1, 0.5});
    const auto valid_rows = [](auto w, auto a, auto length) {
        return sum(i, j, where(i < length, matmul(a, w)(i, j), 0));
    };
    CHECK(gradient(valid_rows, rows(2, {1, 2, 3, 4}), rows(2, {5, 6, nan, inf}), count(1)) == values{5, 5, 6, 6});
    CHECK(gradient(valid_rows, rows(2, {1, 2, 3, 4}), rows(2, {5, 6, nan, 1}), count(2)) == values{nan, nan, 7, 7});
}

TEST_CASE("empty extents") {
    CHECK(run(value_and_grad(kernel([](auto x) { return mean(x * x); })), row({})) == values{nan});
    CHECK(gradient([](auto w, auto x) { return sum(tanh(matmul(x, w))); }, some(1, 2, 2), some(2, 0, 2)) ==
          values{0, 0, 0, 0});
    CHECK(gradient([](auto x, auto v) { return sum(i, v(i) * padded(x, 0)(i + 1)) + max_of(x); }, row({}),
                   row({1, 2})) == values{});
    CHECK(gradient([](auto x) { return sum(i, x(i - 1) * x(i + 1)); }, row({1, 2})) == values{0, 0});
}

} // namespace
} // namespace memlet::testing
