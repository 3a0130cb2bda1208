// What a profile counts and times on the host.

#include "lang/support.hpp"

#include <chrono>
#include <sstream>
#include <thread>

using namespace ml::indices;
using namespace support;

/// Takes at least two milliseconds.
template <> struct ml::user_node<"nap"> {
    static constexpr auto extents(auto x) { return std::tuple(x.extent(0)); }
    static constexpr auto flops(auto x) { return 7 * x.extent(0); }

    static void run(auto result, auto x) {
        if (x(0) < 0) throw ml::error("woken");
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
        for (int64_t n = 0; n < x.extent(0); ++n) result(n) = x(n);
    }
};

namespace {

const ml::node_profile& row_named(const ml::kernel_profile& profile, std::string_view start) {
    const auto found =
        std::ranges::find_if(profile.nodes, [&](const auto& row) { return row.name.starts_with(start); });
    REQUIRE_MESSAGE(found != profile.nodes.end(), start, " is not in\n", profile);
    return *found;
}

constexpr auto napping = ml::kernel([](auto x, auto limit) {
                             ml::loop_while([&] { return x(0) < limit; }, [&] { x = 2 * ml::call<"nap">(x); });
                         }).with(ml::argument_names<"x">);

} // namespace

TEST_CASE("a profile runs the kernel, and holds each node against the roofline") {
    constexpr auto dense = ml::kernel(
        [](auto y, auto x, auto w, auto bias) { y(i, j) = ml::relu(ml::sum(k, x(i, k) * w(k, j)) + bias(j)); });
    matrix y(30, 50);
    const matrix x = sample(1, 30, 40);
    const matrix w = sample(2, 40, 50);
    const floats bias = sample(3, 50);
    const ml::kernel_profile profile = dense.profile(y, x, w, bias);
    CHECK(elements(y) == tabulate(30, 50, [&](int r, int c) {
              return std::max(total(40, [&](int t) { return x(r, t) * w(t, c); }) + bias(c), 0.0);
          }));
    REQUIRE(profile.nodes.size() == 1);
    const ml::node_profile& row = profile.nodes[0];
    CHECK(row.name == "group: gemm arg1, map arg1");
    CHECK(row.calls == 1);
    CHECK(row.flops == ((2 * 40) + 2) * 30 * 50);
    CHECK(row.bytes == 4 * ((30 * 40) + (40 * 50) + 50 + (30 * 50)));
    const double least = std::max(static_cast<double>(row.flops) / profile.roof.float_flops,
                                  static_cast<double>(row.bytes) / profile.roof.bytes);
    CHECK(row.roofline_share / (least / row.seconds) == doctest::Approx(1));
    // No processor is so slow or so fast, but work that the compiler had dropped would be.
    for (const double rate : {profile.roof.float_flops, profile.roof.double_flops, profile.roof.bytes})
        CHECK((rate > 1e5 && rate < 1e15));
    CHECK_ERROR(dense.profile(y, x, x, bias), "must agree");
}

TEST_CASE("the iterations of a loop on data are counted, and its time leaves out that of its nodes") {
    floats x = vector_of({1, 3, 5});
    const ml::kernel_profile profile = napping.profile(x, 20.0);
    CHECK(elements(x) == values{32, 96, 160});
    const ml::node_profile& nap = row_named(profile, "nap");
    CHECK(nap.calls == 5);
    CHECK(nap.flops == 5 * 7 * 3);
    CHECK(nap.basis == ml::certainty::exact);
    CHECK(nap.seconds >= 0.01);
    CHECK(nap.depth > row_named(profile, "loop_while").depth);
    CHECK(row_named(profile, "loop_while").calls == 1);
    CHECK(row_named(profile, "loop_while").flops == 0);
    CHECK(row_named(profile, "map x").bytes == 5 * 2 * 3 * 4);
    double seconds = 0;
    for (const ml::node_profile& row : profile.nodes) seconds += row.seconds;
    CHECK(seconds <= profile.seconds + 1e-9);

    const ml::kernel_profile idle = napping.profile(x, 20.0);
    CHECK(row_named(idle, "nap").calls == 0);
    CHECK(row_named(idle, "nap").flops == 0);
    CHECK(std::isnan(row_named(idle, "nap").roofline_share));
    x(0) = -1;
    CHECK_ERROR(napping.profile(x, 20.0), "woken");
}

TEST_CASE("a loop that threads share is one row, with the iterations of all threads") {
    constexpr auto halve = ml::kernel([](auto y, auto x) {
        ml::parallel(0, x.extent(0), [&](auto r) {
            auto rest = ml::let(x(r));
            ml::loop_while([&] { return rest > 1; }, [&] { rest *= 0.5; });
            y(r) = rest;
        });
    });
    constexpr int size = 30'000;
    floats x(size + 1);
    for (int n = 0; n < size; ++n) x(n) = std::ldexp(1.0F, n % 5);
    // The arguments overlap, so the call goes by way of a copy.
    const ml::kernel_profile profile =
        halve.on(ml::host{.threads = 3}).profile(ml::view(x.data() + 1, {size}), ml::view(x.data(), {size}));
    CHECK(elements(x) == tabulate(size + 1, [](int) { return 1; }));
    INFO(profile);
    REQUIRE(profile.nodes.size() == 1);
    CHECK(profile.nodes[0].name.starts_with("parallel loop: "));
    CHECK(profile.nodes[0].flops == size / 5 * (0 + 1 + 2 + 3 + 4));
    CHECK(profile.nodes[0].basis == ml::certainty::exact);
}

TEST_CASE("a stencil's neighbours count once, and the trace of a long loop is cut short") {
    constexpr auto smooth = ml::kernel([](auto x, auto steps) {
                                ml::loop(0, steps, [&](auto) { x(i) = x(i - 1) + x(i + 1); });
                            }).with(ml::no_passes);
    floats x(12);
    const ml::kernel_profile profile = smooth.profile(x, 10'003);
    CHECK(row_named(profile, "map").calls == 10'003);
    CHECK(row_named(profile, "map").bytes == 10'003 * 2 * 10 * 4);

    const std::string trace = profile.chrome_trace();
    CHECK(trace.find(R"("runs left out": 6})") != std::string::npos);
    CHECK(std::ranges::count(trace, '\n') == 2 + 1 + 1 + (2 * 10'000));
    CHECK(trace.find(R"("name": "loop")") < trace.find(R"("name": "map)"));
}
