// The table, the trace and the picture, for a call whose times are made up.

#include "inspect/subjects.hpp"

#include <doctest/doctest.h>

#include <sstream>

namespace memlet::testing {
namespace {

using namespace indices;

constexpr int first_line = __LINE__ + 5;

/// A loop of 10 ms holds two runs of a map of 3 ms each. A tasklet follows, and the call takes 20 ms.
kernel_profile made_up() {
    const program code = traced<vector, vector>([](auto y, auto x) {
        loop(0, x.constant(2), [&](auto r) { y(i) = x(i) * y(i) + x(r); });
        x(0) = y(0);
    });
    const subject about = shown(with(code, awkward_names, without<"move_loops_inward">, without<"loops_to_maps">),
                                {{{1'500'000}, {}}, {{1'500'000}, {}}});
    REQUIRE(about.g.nodes.size() == 3);
    run_log log;
    for (int n = 0; n < 3; ++n) log.nodes.push({}), log.nodes.back().is_timed = true;
    profile_maker maker(about, nullptr, log, nullptr);
    constexpr std::int64_t ms = 1'000'000;
    log.open(0, 1 * ms);
    log.open(1, 1 * ms), log.close(1, 4 * ms);
    log.open(1, 5 * ms), log.close(1, 8 * ms);
    log.close(0, 11 * ms);
    log.open(2, 11 * ms), log.close(2, 12 * ms);
    log.time = 20 * ms;
    log.nodes[1].counts = {{"<\"ü\\>", {40, 2}, ""}, {"B", {}, "it is \"off\""}};
    return maker.finish({100e9, 50e9, 24e9});
}

const std::string first_name = R"(a"\N<b>&amp;)";
const std::string second_name = "größe \uFFFD\uFFFD";

std::string table_of(const kernel_profile& profile) {
    std::ostringstream text;
    text << profile;
    return text.str();
}

TEST_CASE("the table counts each moment once") {
    kernel_profile profile = made_up();
    const std::string line = " (line " + std::to_string(first_line) + ")\n";
    // The map has 2 flops and 12 bytes for each of 3,000,000 points.
    CHECK(table_of(profile) == "calls       ms  % time  GFLOP/s   GB/s  % roof  node\n"
                               "    1   4.0000    20.0        -      -       -  loop" +
                                   line + "    2   6.0000    30.0     1.00   6.00    25.0    map " + first_name + line +
                                   "    1   1.0000     5.0    0.000  0.000   0.000  copy " + second_name + " (line " +
                                   std::to_string(first_line + 1) +
                                   ")\n"
                                   "    1   9.0000    45.0        -      -       -  the rest of the call\n"
                                   "       20.0000   100.0                          total\n"
                                   "roofline: 100 GFLOP/s in float, 50.0 in double, 24.0 GB/s from memory\n\n"
                                   "map " +
                                   first_name + line +
                                   "  <\"ü\\>: 42 (by thread: 40, 2)\n"
                                   "  B: unavailable: it is \"off\"\n");
    profile.nodes[1].basis = certainty::at_most;
    CHECK(contains(table_of(profile), "<=1.00  <=6.00  <=25.0"));
    profile.nodes[1].basis = certainty::per_trip;
    CHECK(contains(table_of(profile), "  ?      ?       ?    map"));
}

TEST_CASE("the trace has an event for each run, in microseconds") {
    const std::string trace = made_up().chrome_trace();
    INFO(trace);
    const std::string map = R"({"name": "map a\"\\N<b>&amp;", "ph": "X", "pid": 1, "tid": 1, )";
    CHECK(contains(trace, R"("ts": 0.000, "dur": 20000.000)"));
    CHECK(contains(trace, map + R"("ts": 5000.000, "dur": 3000.000})"));
    CHECK(trace.find(R"("ts": 1000.000, "dur": 10000.000)") < trace.find(map + R"("ts": 1000.000, "dur": 3000.000)"));
    CHECK(contains(trace, R"("<\"ü\\> in all calls, by thread": [40, 2])"));
}

TEST_CASE("a JSON parser gets the names back" * doctest::skip(!is_installed("python3"))) {
    const std::string names =
        output_of("python3 -X utf8 -c 'import json, sys\n"
                  "for event in json.load(sys.stdin)[\"traceEvents\"]: print(event[\"name\"])' <$file",
                  made_up().chrome_trace());
    CHECK(names == "call\nloop\nmap " + first_name + "\nmap " + first_name + "\ncopy " + second_name + "\n");
}

TEST_CASE("the picture puts a node at its intensity and rate, and lists one that has no flops") {
    const std::string picture = made_up().roofline_svg();
    INFO(picture);
    // 1/6 of a flop a byte lies on a scale from 0.1 to 10, and 1 GFLOP/s on one from 0.1 to 1000.
    CHECK(contains(picture, R"(<circle cx="156.5" cy="325.0")"));
    CHECK(picture.find("<circle") == picture.rfind("<circle"));
    CHECK(contains(picture, R"(>map a"\N&lt;b&gt;&amp;amp; (line)"));
    CHECK(contains(picture, ">copy " + second_name));
    CHECK(!contains(kernel_profile().roofline_svg(), "nan"));
}

TEST_CASE("an XML parser gets the names back" * doctest::skip(!is_installed("xmllint"))) {
    const std::string text = output_of("xmllint --xpath 'string(/*)' $file", made_up().roofline_svg());
    CHECK(contains(text, "\nmap " + first_name + " (line"));
    CHECK(contains(text, "\ncopy " + second_name + " (line"));
}

} // namespace
} // namespace memlet::testing
