#include "profile/counted_kernels.hpp"

#include <doctest/doctest.h>

namespace ml = memlet;
using namespace ml::indices;

template <> struct ml::user_function<"tick"> {
    static float apply(float x) { return ++counted::ticks, x; }
};

template <> struct ml::user_node<"five"> {
    static constexpr auto extents(auto x) { return std::tuple(x.extent(0)); }
    static constexpr auto flops(auto x) { return x.extent(0); }
    static void run(auto /*result*/, auto /*x*/) { counted::ticks += 5; }
};

namespace counted {

const int line_of_the_sum = __LINE__ + 5;

ml::kernel_profile profile(const ml::papi& wanted, int most_threads, int iterations, bool fails) {
    constexpr auto ticking = ml::kernel([](auto y, auto total, auto x, auto from, auto steps) {
        ml::loop(0, steps, [&](auto) { y(i) = ml::call<"tick">(x(from(i))); });
        total(0) = ml::sum(i, ml::call<"tick">(y(i)));
        total(1) = ml::call<"tick">(x(0));
        total = ml::call<"five">(total);
    });
    std::vector<float> y(size);
    std::vector<float> total(2);
    const std::vector<float> x(1);
    std::vector<int> from(size);
    from.back() = fails ? 1 : 0;
    return ticking.with(ml::no_passes, ml::argument_names<"y", "total">, ml::vector_width<1>)
        .on(ml::host{.threads = most_threads})
        .profile(wanted, y, total, x, from, iterations);
}

const ml::node_profile& row(const ml::kernel_profile& profile, std::string_view name) {
    const auto found = std::ranges::find_if(profile.nodes, [&](const auto& own) { return own.name.starts_with(name); });
    REQUIRE_MESSAGE(found != profile.nodes.end(), name, " is not in\n", profile);
    return *found;
}

} // namespace counted
