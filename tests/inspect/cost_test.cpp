// What `cost` says, against what the interpreter does.

#include "dice.hpp"
#include "inspect/subjects.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <sstream>

namespace memlet::testing {
namespace {

using namespace indices;

/// Counts what a run of a node does. As a back end keeps in a register what an axis does not change, and as the tiles
/// of a group may overlap, an operation or access counts once for each point of the axes that it depends on.
class tally final : public interpreter_observer {
public:
    struct counts {
        std::int64_t flops = 0, bytes = 0, terms = 0;
    };
    std::map<int, counts> of_node;

    explicit tally(const graph& g) : g_(g) {}

    void begins(int /*position*/) override { seen_.clear(); }
    void turns_to(int position) override { position_ = position; }

    void applies(int id, int operation, dtype operands, const std::int64_t* point) override {
        const node& map = g_.nodes[position_];
        if (map.kind != node_kind::map) {
            of_node[position_].terms += id == none ? 1 : 0;
        } else if (const bit_set axes = id == none || map.body[id].combiner != none ? map.all_axes() : axes_of(map, id);
                   (axes != 0 || map.counts.size == 0) && is_new({id}, axes, point)) {
            of_node[position_].flops += flops_of(operation, operands);
        }
    }

    void touches(const memlet_entry& place, std::size_t /*offset*/, bool writes, const std::int64_t* point) override {
        const node& map = g_.nodes[position_];
        const array& data = g_.arrays[place.array];
        if (!map.writes() || data.by_value) return;
        // The running total of a reduction is no traffic.
        const auto is_total = [&](const instruction& entry) {
            return entry.kind == instruction_kind::write && entry.combiner != none && place == g_.memlets[entry.code];
        };
        if (!writes && map.combiner != none && !map.accumulates &&
            (place == g_.memlets[map.write] || std::ranges::any_of(map.body, is_total)))
            return;
        std::vector<std::int64_t> key{-2 - int{writes}, place.array};
        for (const affine& expr : place.subscripts) key.insert(key.end(), {expr.constant, expr.terms});
        if (is_new(key, place.axes, point)) of_node[position_].bytes += size_of(data.type);
    }

private:
    bit_set axes_of(const node& map, int id) const {
        const instruction& entry = map.body[id];
        bit_set axes = entry.axes;
        if (entry.kind == instruction_kind::read && g_.array_of(entry.code) == g_.target_of(map)) axes |= map.ordered;
        for (const int operand : entry.operands)
            if (operand != none && map.ordered != 0) axes |= axes_of(map, operand);
        return axes;
    }

    bool is_new(std::vector<std::int64_t> key, bit_set axes, const std::int64_t* point) {
        const loop_counts& loops = g_.nodes[position_].counts;
        key.push_back(position_);
        for (int axis = loops.size - 1; axis >= 0; --axis)
            if (has(axes, axis)) axes |= g_.symbols.variables(loops[axis]), key.push_back(point[axis]);
        return seen_.insert(key).second;
    }

    const graph& g_;
    int position_ = 0;
    std::set<std::vector<std::int64_t>> seen_;
};

struct compared_node {
    node source;
    node_cost said;
    tally::counts done;
};

struct comparison {
    kernel_cost cost;
    std::vector<compared_node> nodes; // none if the arguments are refused
    tally::counts done;
};

template <class T> const void* stored_as(std::vector<std::int64_t>& memory, const numbers& given) {
    memory.resize(given.elements.size() + 1);
    auto* next = reinterpret_cast<std::byte*>(memory.data());
    for (const double element : given.elements) {
        const T value = ops::convert<T>(element);
        std::memcpy(next, &value, sizeof(T));
        next += sizeof(T);
    }
    return memory.data();
}

/// With `reads_data`, the cost sees the integer arguments.
comparison compared(const program& code, const std::vector<numbers>& arguments, bool reads_data = true) {
    const subject about = shown(code, arguments);
    tally counted(about.g);
    const outcome run = interpret(about.g, arguments, &counted);
    REQUIRE(run.violation == "");
    if (run.refused) return {};

    std::vector<std::vector<std::int64_t>> memory(2 * arguments.size());
    std::vector<strided_data> data;
    for (const numbers& given : arguments) {
        std::vector<std::int64_t>& strides = memory[2 * data.size()];
        strides.assign(given.extents.size(), 1);
        for (auto axis = std::ssize(strides) - 2; axis >= 0; --axis)
            strides[axis] = strides[axis + 1] * given.extents[axis + 1];
        const void* elements = nullptr;
        visit_dtype(about.g.arrays[static_cast<int>(data.size())].type, [&]<class T>(std::type_identity<T>) {
            if constexpr (std::integral<T>) elements = stored_as<T>(memory[(2 * data.size()) + 1], given);
        });
        data.push_back({elements, given.extents.data(), strides.data()});
    }

    comparison found{cost_of_call(about, reads_data ? data.data() : nullptr, 0), {}, {}};
    for (int n = 0; n < about.g.nodes.size(); ++n) {
        if (!about.g.nodes[n].writes()) continue;
        const tally::counts done = counted.of_node[n];
        found.nodes.push_back({about.g.nodes[n], found.cost.nodes.at(found.nodes.size()), done});
        found.done.flops += done.flops, found.done.bytes += done.bytes, found.done.terms += done.terms;
    }
    REQUIRE(found.nodes.size() == found.cost.nodes.size());
    return found;
}

numbers ones(std::vector<std::int64_t> extents) {
    std::size_t size = 1;
    for (const std::int64_t extent : extents) size *= static_cast<std::size_t>(extent);
    return {std::move(extents), std::vector<double>(size, 1)};
}

void check_exact(const comparison& found, std::int64_t flops, std::int64_t bytes) {
    CHECK(found.cost.basis == certainty::exact);
    CHECK(found.done.flops == flops);
    CHECK(found.cost.flops == flops);
    CHECK(found.done.bytes == bytes);
    CHECK(found.cost.bytes == bytes);
}

using integers = array_parameter<dtype::int32, 0, false, -1>;

TEST_CASE("each kind of node has its name, its numbers and its formulas") {
    const program code = traced<vector, vector, matrix, integers>([](auto y, auto x, auto a, auto bin) {
        x(i) = sum(k, a(i, k) * a(i, k));
        y(bin(i)) += x(i);
        x(0) = y(1) * y(2);
    });
    const comparison found = compared(
        with(code, argument_names<"y", "x", "a", "bin">, without<"privatise_scatters">, without<"form_groups">),
        {ones({3}), ones({5}), ones({5, 7}), ones({5})});
    check_exact(found, (2 * 35) + 5 + 1, 4 * ((35 + 5) + (4 * 5) + 3));
    REQUIRE(found.nodes.size() == 3);
    CHECK(found.cost.nodes[0].name == "reduction x");
    CHECK(found.cost.nodes[0].flops_formula == "2*x.extent(0)*a.extent(1)");
    CHECK(found.cost.nodes[1].name == "map y");
    CHECK(found.cost.nodes[1].bytes_formula == "16*x.extent(0)");
    CHECK(found.cost.nodes[2].name == "tasklet x");
    CHECK(found.cost.nodes[2].line == found.cost.nodes[0].line + 2);
    CHECK(found.cost.flops_formula == "2*x.extent(0)*a.extent(1) + x.extent(0) + 1");
}

TEST_CASE("a copy moves bytes, and a temporary takes workspace") {
    const program code = traced<vector, vector>([](auto y, auto x) { y = x + 1; });
    const comparison found = compared(with(code, no_passes, awkward_names), {ones({6}), ones({6})});
    check_exact(found, 6, 4 * 4 * 6);
    REQUIRE(found.nodes.size() == 2);
    CHECK(found.cost.nodes[0].workspace_bytes == 24);
    CHECK(found.cost.nodes[1].workspace_bytes == 0);
    CHECK(found.cost.workspace_formula == "4*a\"\\N<b>&amp;.extent(0)");
    std::ostringstream table;
    table << found.cost;
    CHECK(contains(table.str(), "    0     48          0  copy a\"\\N<b>&amp; (line "));
    CHECK(contains(table.str(), "\ntotal\n  flops      a\"\\N<b>&amp;.extent(0)\n"));
}

TEST_CASE("a triangle in a loop is a polynomial, which also serves where walking would take too long") {
    const program code =
        with(traced<matrix>([](auto a) {
                 loop(0, a.extent(0), [&](auto r) { a(r, 0) = max_of(j.in(0, r), k.in(0, j + 1), a(j, k)); });
             }),
             argument_names<"a">, no_passes);
    const comparison found = compared(code, {ones({9, 9})});
    CHECK(found.done.flops == 8 * 9 * 10 / 6);
    CHECK(found.cost.flops == found.done.flops);
    CHECK(found.cost.flops_formula == "a.extent(0)^3/6 - a.extent(0)/6");
    constexpr std::int64_t n = 100'000;
    CHECK(cost_of_call(shown(code, {{{n, n}, {}}}), nullptr, 0).flops == (n - 1) * n * (n + 1) / 6);
}

TEST_CASE("a recurrence does all its arithmetic at each point") {
    const program code = traced<vector, vector>(
        [](auto y, auto x) { loop(0, x.extent(0), [&](auto r) { y(0) = y(0) * y(0) + x(r); }); });
    const comparison found = compared(code, {ones({1}), ones({5})});
    CHECK(found.done.flops == 2 * 5);
    CHECK(found.cost.flops == 2 * 5);
}

TEST_CASE("a library node takes two flops for each term that the interpreter adds") {
    const comparison product =
        compared(traced<matrix, matrix, matrix>([](auto c, auto a, auto b) { c = matmul(a, b); }),
                 {ones({5, 7}), ones({5, 6}), ones({6, 7})});
    CHECK(product.cost.nodes.at(0).name == "gemm arg1");
    CHECK(product.done.terms == 5 * 6 * 7);
    CHECK(product.cost.flops == 2 * product.done.terms);
    CHECK(product.cost.bytes == product.done.bytes);

    const comparison layer = compared(traced<cube, cube, cube>([](auto y, auto x, auto w) { y = conv(x, w); }),
                                      {ones({2, 4, 6}), ones({2, 3, 8}), ones({4, 3, 3})});
    CHECK(layer.cost.nodes.at(0).name == "conv arg1");
    CHECK(layer.done.terms == 2 * 4 * 6 * 3 * 3);
    CHECK(layer.cost.flops == 2 * layer.done.terms);
    CHECK(layer.cost.bytes == layer.done.bytes);
}

TEST_CASE("sparse rows are counted from their bounds, or else bounded by the array that they lie in") {
    const program code = traced<vector, integers, vector>(
        [](auto y, auto start, auto x) { y(i) = sum(p.in(start(i), start(i + 1)), x(p)); });
    const std::vector<numbers> arguments = {ones({3}), {{4}, {0, 2, 2, 7}}, ones({9})};
    check_exact(compared(code, arguments), 7, 4 * (7 + 3 + (2 * 3)));
    const comparison blind = compared(code, arguments, false);
    CHECK(blind.cost.basis == certainty::at_most);
    CHECK(blind.cost.flops == 3 * 9);
    CHECK(blind.cost.flops_formula == "<= arg3.extent(0)*min(arg1.extent(0), arg2.extent(0) - 1)");
}

TEST_CASE("a branch on data is taken, and a loop without a bound is given for one iteration") {
    const auto branching = [](auto y, auto x) { when(x(0) > 1, [&] { y *= sum(x); }); };
    const comparison skipped = compared(traced<vector, vector>(branching), {ones({4}), ones({5})});
    const comparison taken = compared(traced<vector, vector>(branching), {ones({4}), {{5}, {2, 0, 0, 0, 0}}});
    CHECK(skipped.done.flops == 0);
    CHECK(skipped.cost.basis == certainty::at_most);
    CHECK(skipped.cost.flops == taken.done.flops);
    CHECK(taken.done.flops > 0);

    const comparison repeated =
        compared(traced<vector>([](auto x) { loop_while([&] { return x(0) < 8; }, [&] { x *= 2; }); }), {ones({5})});
    CHECK(repeated.cost.basis == certainty::per_trip);
    CHECK(3 * repeated.cost.flops == repeated.done.flops);
    CHECK(contains(repeated.cost.flops_formula, "trips(line "));
}

TEST_CASE("the maps of random programs cost what the interpreter counts, or at most that") {
    std::map<certainty, int> maps;
    for_random_programs(setting("MEMLET_COST_SEEDS", 120), [&](const random_program& source) {
        const program& code = source.code;
        for (const std::vector<numbers>& arguments : source.inputs) {
            for (const auto& [map, said, done] : compared(code, arguments).nodes) {
                if (map.kind != node_kind::map) continue;
                INFO(said.name, " in\n", plan_text(shown(code, arguments)));
                // The members of a group share their traffic.
                const std::int64_t bytes = map.tiled_axes.size > 0 ? said.bytes : done.bytes;
                maps[said.basis] += done.flops > 0 ? 1 : 0;
                if (said.basis == certainty::exact) {
                    CHECK(said.flops == done.flops);
                    CHECK(said.bytes == bytes);
                } else if (said.basis == certainty::at_most) {
                    CHECK(said.flops >= done.flops);
                    CHECK(said.bytes >= bytes);
                } else {
                    CHECK((said.flops > 0 || done.flops == 0));
                    CHECK((said.bytes > 0 || bytes == 0));
                }
            }
        }
    });
    CHECK(maps[certainty::exact] > 1000);
    CHECK(maps[certainty::at_most] > 20);
    CHECK(maps[certainty::per_trip] > 20);
}

} // namespace
} // namespace memlet::testing
