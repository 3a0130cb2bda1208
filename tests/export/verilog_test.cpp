// Exported modules compute what their kernels do, under back-pressure; other kernels are refused.

#include "dice.hpp"
#include "export/exports.hpp"
#include "export/simulation.hpp"

#include <gallery/fir.hpp>

#include <doctest/doctest.h>

namespace {

namespace ml = memlet;
using namespace ml::indices;
using namespace ml::testing;
using std::int16_t, std::int32_t, std::int64_t;

using ints = array_parameter<dtype::int32, 0, true, -1>;
using int_rows = array_parameter<dtype::int32, 1, true, -1, -1>;
using int_total = array_parameter<dtype::int64, none, true>;

template <class T> std::vector<T> random_elements(int seed, int count, int most) {
    dice random(static_cast<std::uint64_t>(seed));
    std::vector<T> elements(static_cast<std::size_t>(count));
    for (T& element : elements) element = static_cast<T>(random.between(-most, most));
    return elements;
}

template <class... Parameters, class Body> std::string why_refused(Body body) {
    return refusal_of([&] { return verilog_of<Parameters...>(std::vector<int64_t>(sizeof...(Parameters), 6), body); });
}

constexpr auto amplify = ml::kernel([](auto y, auto x, auto offset) {
    y(i) = ml::cast<int16_t>(ml::clamp((x(i) * ml::named<"GAIN">(3) >> ml::named<"wire">(1)) + offset, -32768, 32767));
});

} // namespace

TEST_CASE("an element-wise kernel is a module whose named constants are parameters") {
    const std::vector<int16_t> x = random_elements<int16_t>(1, 50, 32767);
    std::vector<int16_t> y(x.size());
    const std::string module = ml::to_verilog(amplify.with(ml::argument_names<"y", "x", "offset">), y, x, 0);
    CHECK(contains(module, "parameter logic signed [63:0] GAIN = 64'sd3,"));
    CHECK(contains(module, "input  logic signed [15:0] x_data,"));
    CHECK(contains(module, "input  logic y_ready"));

    amplify(y, x, -700);
    check_simulation(module, {{port_with("x", x)}, {port_with("y", y)}, "", ".offset_value(-64'sd700)"});
    for (std::size_t n = 0; n < x.size(); ++n)
        y[n] = static_cast<int16_t>(std::clamp((x[n] * -11 >> 3) + 5, -32768, 32767));
    check_simulation(module,
                     {{port_with("x", x)}, {port_with("y", y)}, ".GAIN(-11), .\\wire (3)", ".offset_value(64'd5)"});
}

TEST_CASE("the gallery's FIR filter is a pipeline with its taps on a port") {
    const std::vector<int16_t> samples = random_elements<int16_t>(2, 60, 32767);
    const std::vector<int16_t> taps{3, -32768, 1, 32767};
    std::vector<int64_t> out(samples.size());
    const std::string module = ml::to_verilog(gallery::fir, out, samples, taps);
    out.resize(static_cast<std::size_t>(gallery::fir(out, samples, taps)));
    REQUIRE(out.size() == 57);
    check_simulation(
        module, {{port_with("arg2", samples)}, {port_with("arg1", out)}, "", ".arg3_value(64'h7fff_0001_8000_0003)"});
}

TEST_CASE("a named table gives a parameter for each element, which is not folded even if it is 0 or 1") {
    const std::string module = verilog_of<ints, ints>({0, 0}, [](auto y, auto x) {
        auto recent = ml::let(ml::table(std::array{9, 8, 7}) + x.constant(0));
        ml::loop(0, x.extent(0), [&](auto t) {
            recent(k) = recent(k - 1);
            recent(0) = x(t);
            y(t) = ml::sum(recent * ml::named<"TAP">(ml::table(std::array{1, 0, -2}))) + t * ml::named<"RAMP">(0);
        });
    });
    std::vector<int32_t> x = random_elements<int32_t>(3, 40, 1000);
    const auto filtered = [&](int first, int second, int third, int ramp) {
        std::vector<int32_t> y;
        for (int t = 0, old = 9, older = 8; const int32_t sample : x) {
            y.push_back((first * sample) + (second * old) + (third * older) + (ramp * t++));
            older = std::exchange(old, sample);
        }
        return port_with("arg1", y);
    };
    check_simulation(module, {{port_with("arg2", x)}, {filtered(1, 0, -2, 0)}});
    check_simulation(module, {{port_with("arg2", x)}, {filtered(5, 6, -2, 3)}, ".TAP_0(5), .TAP_1(6), .RAMP(3)"});
}

TEST_CASE("every integer operation keeps its meaning at the edges of every type") {
    for (int type = 0; type <= static_cast<int>(dtype::uint64); ++type) {
        INFO(name_of(static_cast<dtype>(type)));
        const operation_sweep sweep = every_operation_on(static_cast<dtype>(type), number_kind::integer);
        test_bench bench;
        for (const exact_array& argument : sweep.arguments)
            bench.inputs.push_back(
                {"arg" + std::to_string(bench.inputs.size() + 1), static_cast<dtype>(type), argument.elements});
        for (std::size_t n = 0; n < sweep.results.size(); ++n)
            bench.outputs.push_back(
                {"result" + std::to_string(n + 1), sweep.result_types[n], sweep.results[n].elements});
        const std::string module = verilog_of(sweep.code, {1, 1});
        CHECK(contains(module, bench.outputs.back().name + "_valid"));
        check_simulation(module, bench);
    }
}

TEST_CASE("statements read before they write, and what a branch skips keeps its value") {
    const std::string module = verilog_of<ints, ints>({0, 0}, [](auto a, auto b) {
        auto old = a(i) + i;
        a(i) = ml::sum(k.in(0, 8), (b(i) >> k) & 1);
        ml::when(a(i) > 3, [&] { b(i) = old; });
    });
    const std::vector<int32_t> a = random_elements<int32_t>(4, 40, 1000);
    const std::vector<int32_t> b = random_elements<int32_t>(5, 40, 1000);
    std::vector<int32_t> new_a;
    std::vector<int32_t> new_b;
    for (std::size_t n = 0; n < a.size(); ++n) {
        new_a.push_back(std::popcount(static_cast<std::uint8_t>(b[n])));
        new_b.push_back(new_a[n] > 3 ? a[n] + static_cast<int>(n) : b[n]);
    }
    check_simulation(module, {{port_with("arg1", a), port_with("arg2", b)},
                              {port_with("arg1_out", new_a), port_with("arg2_out", new_b)}});
}

TEST_CASE("a pipeline may push to each of its streams at a rate of its own") {
    const std::string module = verilog_of<ints, ints, ints>({0, 0, 0}, [](auto records, auto sums, auto x) {
        auto best = ml::let(x.constant(-500));
        auto total = ml::let(x.constant(0));
        auto record_stream = ml::stream(records);
        auto sum_stream = ml::stream(sums);
        ml::pipeline(x.extent(0), ml::phase(0), ml::phase(0), [&](auto, auto t) {
            total += x(t);
            ml::when(x(t) > best, [&] { best = x(t), record_stream.push(x(t) + record_stream.size()); });
            ml::when(t % 3 == 2, [&] { sum_stream.push(total), total = 0; });
        });
    });
    const std::vector<int32_t> x = random_elements<int32_t>(6, 50, 1000);
    std::vector<int32_t> records;
    std::vector<int32_t> sums;
    for (int t = 0, best = -500, total = 0; const int32_t sample : x) {
        total += sample;
        if (sample > best) records.push_back((best = sample) + static_cast<int>(records.size()));
        if (t++ % 3 == 2) sums.push_back(std::exchange(total, 0));
    }
    check_simulation(module, {{port_with("arg3", x)}, {port_with("arg1", records), port_with("arg2", sums)}});
}

TEST_CASE("names stay text in a module") {
    const auto body = [](auto y, auto x, auto z) { y = x * ml::named<"`é\"\\">(2) + z * ml::named<"clk">(5); };
    using source = parameterised_source<decltype(body), int_rows, int_rows, int_rows>;
    program code;
    source::trace(code);
    code = with(code, ml::argument_names<"a\"\\N<b>*/", "größe \xff\nend", "gr e end">);
    const std::string module = verilog_of(code, {2, 2, 2}, named_constants_of<source::original>());
    CHECK(contains(module, R"(a_N_b_data, // "a\"\\N<b>*/")"));
    CHECK(contains(module, "gr_e_end_data, // \"größe \xef\xbf\xbd\xef\xbf\xbd"
                           "end\"\n"));
    CHECK(contains(module, R"(\n  = 64'sd2, // "`é\"\\")"));
    check_simulation(module,
                     {{port_with("gr_e_end", std::vector{1, 2, 3}), port_with("gr_e_end_2", std::vector{10, 20, 30})},
                      {port_with("a_N_b", std::vector{72, 144, 216})},
                      ".\\clk_2 (7)"});
}

TEST_CASE("maps that do not stream are refused with the reason") {
    CHECK(contains(why_refused<ints, ints>([](auto y, auto x) { y = ml::cast<int>(x * 0.5); }), "it uses float64"));
    CHECK(contains(why_refused<ints, ints>([](auto y, auto x) { y(i) = x(i) + x(i + 1); }),
                   "needs other elements of \"arg2\""));
    CHECK(contains(why_refused<ints, ints>([](auto y, auto x) { y = x - ml::sum(x); }),
                   "needs other elements of \"arg2\""));
    CHECK(contains(why_refused<int_rows, int_rows>([](auto y, auto x) { y(i, j) = x(j, i); }), "not element-wise"));
    CHECK(contains(why_refused<ints, ints>([](auto y, auto x) { y(i.in(0, 3)) = x(i); }), "not element-wise"));
    CHECK(
        contains(why_refused<ints, ints, ints>([](auto y, auto x, auto at) { y(i) = x(at(i)); }), "not element-wise"));
    CHECK(contains(why_refused<ints>([](auto x) { return ml::sum(x); }), "is a single number"));
    CHECK(contains(why_refused<ints, ints>([](auto y, auto x) { y *= 2, x *= 2; }), "may differ in length"));
    CHECK(contains(why_refused<ints>([](auto y) { y(i) = i; }), "reads no stream"));
    CHECK(contains(why_refused<ints, ints>([](auto y, auto x) { y = x + x.extent(0); }), "depends on the length of"));
    CHECK(contains(why_refused<int_rows>([](auto y) { y(i, j) += j; }), "where a row ends"));
    CHECK(contains(why_refused<ints, ints>([](auto y, auto c) { y += c(6); }), "outside"));
    CHECK(contains(
        why_refused<ints, ints>([](auto y, auto c) { ml::loop_while([&] { return c(0) > 0; }, [&] { y += 1; }); }),
        "ml::loop_while"));
    CHECK(contains(why_refused<ints>([](auto y) { y = y * ml::named<"K">(2) + ml::named<"K">(3); }),
                   "several values are named \"K\""));
    CHECK(contains(why_refused<ints>([](auto y) { ml::loop(y.constant(0), ml::named<"N">(2), [&](auto) { y *= 3; }); }),
                   "cannot be unrolled"));
    CHECK(contains(why_refused<ints>([](auto y) { ml::loop(y.constant(0), 1 << 30, [&](auto) { y *= 3; }); }),
                   "more than 262144"));
    CHECK(contains(why_refused<ints>([](auto y) { y = ml::call<"say \"twice\"">(y); }),
                   R"(ml::user_function "say \"twice\"")"));
}

TEST_CASE("loops that do not stream are refused with the reason") {
    const auto each_iteration = [](auto iteration) {
        using body = decltype(iteration);
        return why_refused<ints, ints>(
            [](auto y, auto x) { ml::loop(0, x.extent(0), [&](auto t) { body{}(y, x, t); }); });
    };
    CHECK(each_iteration([](auto y, auto x, auto t) { y(t) = x(t); }) == "");
    CHECK(contains(each_iteration([](auto y, auto x, auto t) { y(t) = x(t) + x(t / 2); }),
                   "may read only element t of \"arg2\""));
    CHECK(contains(refusal_of([] {
                       return verilog_of<ints, ints, ints>({6, 6, 3}, [](auto y, auto x, auto head) {
                           ml::loop(0, x.extent(0), [&](auto t) {
                               y(t) = x(t);
                               ml::when(t < 3, [&] { y(t) += head(t); });
                           });
                       });
                   }),
                   "\"arg3\" has no element for some iterations"));
    CHECK(contains(each_iteration([](auto y, auto x, auto t) { y(0) = x(t); }), "or write its element t"));
    CHECK(contains(each_iteration([](auto y, auto x, auto t) { ml::stream(y).push(x(t)); }),
                   "starts anew in each iteration"));
    CHECK(contains(
        why_refused<ints, ints>([](auto y, auto x) { ml::loop(0, x.extent(0) - 1, [&](auto t) { y(t) = x(t); }); }),
        "one iteration for each element"));
    CHECK(contains(why_refused<ints, ints>([](auto y, auto x) {
                       auto out = ml::stream(y);
                       ml::loop(0, x.extent(0), [&](auto t) { out.push(x(t) + k.in(0, 2)); });
                   }),
                   "more than once in an iteration"));
    CHECK(contains(why_refused<ints, int_total, ints>([](auto y, auto total, auto x) {
                       auto running = ml::let(x.constant(0));
                       ml::loop(0, x.extent(0), [&](auto t) { running += x(t), y(t) = running; });
                       total = running;
                   }),
                   "outside its loop"));
}
