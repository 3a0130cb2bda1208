// What a node says of its axes.

#include "passes/traced.hpp"

#include <doctest/doctest.h>

#include <string>
#include <utility>
#include <vector>

namespace memlet::testing {
namespace {

using namespace indices;
using axes = std::vector<std::pair<iterator_kind, mapping_kind>>;

axes axes_of(const node& entry) {
    axes all;
    for (int id = 0; id < entry.counts.size; ++id) all.emplace_back(entry.axis(id).iterator, entry.axis(id).mapping);
    return all;
}

TEST_CASE("an axis has an extent and an iterator, and no mapping unless a pass gives it one") {
    const graph g = lowered(traced<vector, matrix>([](auto y, auto a) { y(i) = sum(k, a(i, k)); }));
    CHECK(axes_of(g.nodes[0]) == axes{{iterator_kind::parallel, mapping_kind::automatic},
                                      {iterator_kind::reduction, mapping_kind::automatic}});
    CHECK(g.nodes[0].axis(1).extent == g.arrays[1].extents[1]);
}

TEST_CASE("vectors go along the axis that a schedule puts innermost, also once the axes are renumbered") {
    program code = traced<matrix, matrix>([](auto y, auto x) { y(i, j) = 2 * x(i, j); });
    decltype(order(j, i))::add_to(code.asked);
    const graph g = compacted(optimised(code));
    const node& map = g.nodes[0];
    CHECK(map.axis(map.axis_at(0)).mapping == mapping_kind::automatic);
    CHECK(map.axis(map.axis_at(1)).mapping == mapping_kind::vector);
    CHECK(map.axis(map.axis_at(1)).extent == g.arrays[0].extents[0]);
    CHECK(explanation(g).find("in vectors") != std::string::npos);
}

TEST_CASE("a loop is serial until a pass finds its iterations independent") {
    const program code = traced<matrix>([](auto a) {
        loop(0, a.extent(0), [&](auto row) { loop(1, a.extent(1), [&](auto at) { a(row, at) *= a(row, at - 1); }); });
    });
    CHECK(axes_of(lowered(code).nodes[0]) == axes{{iterator_kind::sequential, mapping_kind::serial}});
    const graph g = optimised(code);
    CHECK(std::ranges::any_of(g.nodes, [](const node& entry) {
        return entry.is_scope() && axes_of(entry) == axes{{iterator_kind::parallel, mapping_kind::thread}};
    }));
}

TEST_CASE("the threads of a device share the sequential axis of a scan") {
    program code = traced<vector, vector>([](auto y, auto x) { y(i) = scan(i, std::plus<>{}, x(i)); });
    const auto has_axis = [&code](mapping_kind mapping) {
        const graph g = optimised(code);
        return std::ranges::any_of(
            g.nodes, [&](const node& entry) { return axes_of(entry) == axes{{iterator_kind::sequential, mapping}}; });
    };
    CHECK(!has_axis(mapping_kind::thread));
    code.asked.target = device_target();
    CHECK(has_axis(mapping_kind::thread));
}

} // namespace
} // namespace memlet::testing
