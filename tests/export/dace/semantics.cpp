// The cases in which an SDFG could most easily mean something else than its kernel.

#include "dice.hpp"
#include "export/dace/cases.hpp"

#include <doctest/doctest.h>

#include <limits>

namespace {

namespace ml = memlet;
using namespace ml::indices;
using namespace ml::testing;
using std::int64_t;
using reals = std::vector<double>;
using integers = std::vector<int64_t>;

std::vector<exact_array> exact(const std::vector<numbers>& arrays) {
    std::vector<exact_array> all;
    for (const numbers& given : arrays) {
        all.push_back({"", given.extents, {}});
        for (const double element : given.elements) all.back().elements.push_back(exact_text(element));
    }
    return all;
}

} // namespace

TEST_CASE("operations") {
    for (const dtype type : {dtype::boolean, dtype::int8, dtype::int32, dtype::uint32, dtype::int64, dtype::uint64,
                             dtype::float32, dtype::float64, dtype::complex128}) {
        const bool is_exact = kind_of(type) <= number_kind::integer;
        const operation_sweep sweep = every_operation_on(type, is_exact ? number_kind::integer : number_kind::complex);
        dace_case("operations_" + std::string(name_of(type)), sdfg_of(sweep.code))
            .add_run(sweep.arguments, sweep.arguments, sweep.results);
    }
}

TEST_CASE("reductions") {
    constexpr double nan = std::numeric_limits<double>::quiet_NaN();
    constexpr int64_t most = std::numeric_limits<int64_t>::max();
    write_case("reductions", ml::kernel([](auto x, auto z) {
                   return std::tuple(ml::max_of(x), ml::min_of(x), ml::argmax(x), ml::any(x > 2), ml::all(x > 0),
                                     ml::max_of(x > 9), ml::sum(z), ml::prod(z), ml::min_of(z));
               }),
               std::tuple{reals{1, 3, 2}, integers{most, 3, -7}}, std::tuple{reals{1, nan, 2}, integers{5}},
               std::tuple{reals{nan, 1}, integers{}}, std::tuple{reals{}, integers{most, most}});
    write_case("long_sum", ml::kernel([](auto x, auto terms) { return ml::sum(i.in(0, terms), x(i % 2)); }),
               std::tuple{std::vector{1.0F, 1.0F}, 20'000'000});
}

TEST_CASE("subscripts") {
    write_case("subscripts", ml::kernel([](auto y, auto x, auto at, auto shift) {
                   y(at(i)) += ml::periodic(x)(i - shift) + ml::clamped(x)(i + shift) +
                               ml::table(std::array{0.5, -1e300})(i % 2);
                   y = y + y(ml::slice(ml::end - 1, -1, -1));
               }),
               std::tuple{reals{1, 2, 3}, reals{4, 5}, integers{2, 0, 2}, int64_t{3}},
               std::tuple{reals{1, 2}, reals{4, 5, 6}, integers{1}, int64_t{-1} << 40},
               std::tuple{reals{1, 2, 3}, reals{4, 5}, integers{2, 3, 0}, int64_t{3}});
}

TEST_CASE("a result whose extent needs a division") {
    constexpr auto halve = ml::kernel([](auto x) { return x(ml::slice(0, ml::end, 2)) + 1; });
    const std::tuple five{reals{1, 2, 3, 4, 5}};
    dace_case written("pinned_result", ml::to_sdfg(halve, std::get<0>(five)));
    written.add_call(halve, five);
    written.add_call(halve, std::tuple{reals{1, 2, 3, 4, 5, 6}});
    written.add_run({{"", {2}, {"1", "2"}}}, {}, {});
}

TEST_CASE("a range that DaCe cannot count") {
    constexpr auto count = ml::kernel([](auto terms) { return ml::sum(i.in(0, terms), i); });
    dace_case written("huge_range", ml::to_sdfg(count, 0));
    written.add_call(count, std::tuple{100'000});
    written.add_run({{"", {}, {"2147483648"}}}, {}, {});
}

TEST_CASE("names") {
    constexpr auto twice = ml::kernel([](auto y, auto x, auto scale) {
        constexpr ml::index<"lambda"> keyword;
        y(keyword) = ml::named<"\"); abort(); //\\">(x(keyword) * scale);
    });
    std::tuple arguments{reals{0, 0}, reals{1, 2}, 2};
    auto& [y, x, scale] = arguments;
    dace_case written("names",
                      ml::to_sdfg(twice.with(ml::argument_names<"a\"\\N<b>&amp;", "größe \xff\n", "N">), y, x, scale));
    const std::vector<std::string> identifiers{"a_N_b_amp_", "gr_e_", "N_"};
    written.add_call(twice, arguments, identifiers);
    x.push_back(3); // which no longer fits
    written.add_call(twice, arguments, identifiers);
}

TEST_CASE("random programs") {
    int count = 0;
    for_random_programs(setting("MEMLET_SWEEP_GRAPHS", 5), [&](const random_program& source) {
        const graph as_written = lowered(source.code);
        program code = source.code;
        for (int id = 0; id < static_cast<int>(source.inputs.front().size()); ++id)
            code.arrays[id].traits.number = id + 1;
        const std::string sdfg = sdfg_of(code, source.inputs.front());
        dace_case written("random_" + std::to_string(++count), sdfg);
        for (const std::vector<numbers>& inputs : source.inputs) {
            // The extents of a result may tie an SDFG to one call.
            if (sdfg_of(code, inputs) != sdfg) continue;
            const std::vector<exact_array> left = interpret_exactly(as_written, inputs);
            const auto first_result = left.begin() + std::min(std::ssize(left), std::ssize(inputs));
            written.add_run(exact(inputs), {left.begin(), first_result}, {first_result, left.end()});
        }
    });
}
