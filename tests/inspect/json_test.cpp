// Saved graphs load back equal and run, and no text can do more than be refused.

#include "dice.hpp"
#include "inspect/subjects.hpp"
#include "passes/collisions.hpp"

#include <memlet/json.hpp>

#include <Eigen/Core>
#include <doctest/doctest.h>

#include <cmath>
#include <fstream>
#include <iterator>
#include <limits>
#include <numeric>
#include <utility>

template <> struct memlet::user_function<"sorted"> {
    static std::pair<float, int> apply(float a, double b, int c) { return {a, b < 0 ? c : 0}; }
};

namespace memlet::testing {
namespace {

using namespace indices;
using document = nlohmann::ordered_json;

std::string stored(const std::string& name) {
    std::ifstream file(MEMLET_SOURCE_DIR "/tests/inspect/stored/" + name + ".json");
    return {std::istreambuf_iterator<char>(file), {}};
}

template <class Action> std::string refusal_of(const Action& action) {
    try {
        action();
    } catch (const error& failure) {
        return failure.what();
    }
    return "accepted";
}

std::string refusal(const std::string& text) {
    return refusal_of([&] { graph_from_json(text); });
}

/// With its forms numbered afresh, and without what only refers to the program or to the list of constants.
graph normal_form(const graph& source) {
    graph g = compacted(source);
    for (array& entry : g.arrays) entry.name = none, entry.slot = entry.where == storage::table ? none : entry.slot;
    return g;
}

void check_equal(const subject& original, const subject& loaded) {
    const graph a = normal_form(original.g);
    const graph b = normal_form(loaded.g);
    CHECK((a.arrays == b.arrays && a.memlets.values() == b.memlets.values()));
    CHECK(
        (a.symbols.atoms.values() == b.symbols.atoms.values() && a.symbols.terms.values() == b.symbols.terms.values()));
    CHECK((a.checks == b.checks && a.sites == b.sites && a.hazards == b.hazards));
    CHECK((a.nodes == b.nodes));
    CHECK(explain(original) == explain(loaded));
}

TEST_CASE("random programs load back equal, and give the same values") {
    for_random_programs(setting("MEMLET_SWEEP_SAVED", 8) * 4, [](const random_program& source) {
        const subject original = shown(source.code, source.inputs[0]);
        const std::string text = json::write(original);
        INFO(text);
        const subject loaded = json::read(text);
        check_equal(original, loaded);
        CHECK(json::write(loaded) == text);
        const outcome wanted = interpret(original.g, source.inputs.back());
        const outcome found = interpret(loaded.g, source.inputs.back());
        CHECK(found.violation == "");
        REQUIRE(found.arrays.size() == wanted.arrays.size());
        for (std::size_t n = 0; n < found.arrays.size(); ++n)
            CHECK(std::ranges::equal(found.arrays[n].elements, wanted.arrays[n].elements,
                                     [](double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); }));
    });
}

TEST_CASE("a graph loads though a pass has hidden why one of its maps may run in place") {
    const subject original = shown(traced<vector, matrix>([](auto x, auto a) {
        loop(0, a.extent(0) - 1, [&](auto r) {
            x(r) = 1 + memlet::sum(j.in(0, r), x(j) * a(j, 0));
            a(r, i) = x(r) + a(a.extent(0) - 1, i);
        });
    }));
    INFO(explain(original));
    REQUIRE(doubt_about(original.g) == "a node may read what it has overwritten");
    const outcome found = interpret(json::read(json::write(original)).g, {{{3}, {0, 0, 0}}, {{3, 1}, {0, 0, 10}}});
    CHECK(found.arrays.at(0).elements == std::vector<double>{1, 12, 0});
    CHECK(found.arrays.at(1).elements == std::vector<double>{11, 22, 10});
}

TEST_CASE("calls of the user's code load back equal, and refuse to run") {
    const subject mixed = shown(traced<vector>([](auto x) {
        auto [first, second] = call<"sorted">(x, 0.5, 3);
        x = first + second;
    }));
    check_equal(mixed, json::read(json::write(mixed)));

    const subject observed = shown(traced<vector, any_callable>([](auto x, auto look) { x = 1, look(x); }));
    check_equal(observed, json::read(json::write(observed)));
    std::vector<float> x(2);
    const saved_graph loaded = graph_from_json(json::write(observed));
    CHECK(contains(refusal_of([&] { loaded.run(x, ignores_all{}); }), "only compiled code can call a callable"));
    CHECK(contains(refusal_of([&] { loaded.run(x, 0); }), "only compiled code can call a callable"));
    CHECK(x[0] == 0);
}

TEST_CASE("names and extreme numbers survive, also through a tool that sorts keys and indents") {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    static constexpr std::int64_t odd = (std::int64_t{1} << 62) + 1;
    const program code = traced<array_parameter<dtype::float64, 0, true, 4>, integer>([](auto y, auto n) {
        y = table(std::array{-0.0, infinity, 5e-324, std::numeric_limits<double>::quiet_NaN()});
        y(1) *= -0.1;
        return n + odd;
    });
    const std::string text = json::write(shown(with(code, awkward_names)));
    const nlohmann::json sorted = nlohmann::json::parse(text);
    CHECK(sorted["arrays"][0]["name"] == "a\"\\N<b>&amp;");
    CHECK(sorted["arrays"][1]["name"] == "größe \uFFFD\uFFFD");
    CHECK(contains(text, '"' + std::to_string(odd) + '"'));

    std::string resaved = "\xef\xbb\xbf";
    for (const char letter : sorted.dump(4, ' ', true)) (letter == '\n' ? resaved += '\r' : resaved) += letter;
    const saved_graph loaded = graph_from_json(resaved);
    CHECK(loaded == graph_from_json(text));
    CHECK(loaded != graph_from_json(json::write(shown(code))));
    std::array<double, 4> y{};
    CHECK(loaded.run<std::int64_t>(y, 2) == odd + 2);
    CHECK((y[0] == 0 && std::signbit(y[0]) && y[1] == -infinity && y[2] == 5e-324 && std::isnan(y[3])));
}

// The files in stored/ were saved in version 1. They must load for ever, so they are never written again.

TEST_CASE("a stored network runs") {
    // auto h = ml::relu(ml::conv(x, w, {.pad = 1})); return ml::einsum<"ncp,cf->nfp">(h, v);
    tensor<float, 3> x(2, 2, 5);
    tensor<float, 3> w(3, 2, 3);
    Eigen::MatrixXf v(3, 4);
    dice random(1);
    for (const std::span<float> all : {std::span<float>(x), std::span<float>(w), std::span<float>(v.data(), 12)})
        for (float& element : all) element = static_cast<float>(random.between(-4, 4));
    const auto y = graph_from_json(stored("network")).run<tensor<float, 3>>(x, w, v);
    REQUIRE(y.size() == 40);
    for (int at = 0; at < 40; ++at) {
        const int image = at / 20, filter = at / 5 % 4, position = at % 5;
        float wanted = 0;
        for (int channel = 0; channel < 3; ++channel) {
            float sum = 0;
            for (int tap = 0; tap < 6; ++tap)
                if (const int from = position + (tap % 3) - 1; from >= 0 && from < 5)
                    sum += x(image, tap / 3, from) * w(channel, tap / 3, tap % 3);
            wanted += std::max(sum, 0.0F) * v(channel, filter);
        }
        CHECK(y(image, filter, position) == wanted);
    }
}

TEST_CASE("a stored kernel with control flow runs, and checks its arguments as a call does") {
    // count(bin(i)) += x(i) * ml::table(std::array{1.0, 0.5})(i % 2);
    // ml::loop(0, steps, [&](auto r) { ml::when(r % 2 == 0, [&] { x(i) = x(i - 1) + x(i); }); });
    // auto rest = ml::let(ml::sum(count)); ml::loop_while([&] { return rest > 1; }, [&] { rest /= 2; });
    // return std::tuple(rest, x - ml::max_of(x) + bin);
    const saved_graph loaded = graph_from_json(stored("control"));
    const auto run = [&](auto&&... arguments) { return loaded.run<double, tensor<double, 1>>(arguments...); };
    std::vector<double> count(2), x{1, 2, 4};
    std::vector<int> bin{1, 0, 1};
    const auto [rest, lowered] = run(count, view(x.data() + 2, {3}, {-1}), bin, 3);
    CHECK(count == std::vector<double>{1, 5});
    CHECK(x == std::vector<double>{9, 10, 4});
    CHECK(rest == 0.75);
    CHECK(std::ranges::equal(lowered, std::array{-5.0, 0.0, 0.0}));
    CHECK(contains(loaded.explain(), "repeat while"));
    CHECK(contains(loaded.graphviz(), "count[0:2]"));

    const auto cause = [&](auto&&... arguments) { return refusal_of([&] { run(arguments...); }); };
    CHECK(contains(cause(count, x, bin), "takes 4 arrays and scalars, not 3"));
    CHECK(contains(cause(count, x, bin, 3.0), "argument 4 must be int64 of rank 0, not float64 of rank 0"));
    CHECK(contains(cause(count, std::as_const(x), bin, 3), "argument 2 is written, but is const"));
    CHECK(contains(cause(x, x, bin, 3), "argument 1 is written, but overlaps argument 2"));
    CHECK(contains(cause(count, x, std::vector<int>(4), 3), "(extent 4)"));
    CHECK(contains(cause(count, x, std::vector<int>{0, 1, 2}, 3), "subscript 2 is outside axis 0 of argument 1"));
    CHECK(contains(refusal_of([&] { loaded.run(count, x, bin, 3); }), "returns: float64 of rank 0, float64 of rank 1"));
    CHECK(count == std::vector<double>{1, 5});
}

std::vector<numbers> arrays_in(const document& saved) {
    std::vector<numbers> arrays;
    for (const document& entry : saved) arrays.push_back({entry["extents"], entry["elements"]});
    return arrays;
}

// Random programs, chosen so that each pass and each word of the format occurs. The arrays that a call leaves come from
// plain C++, or from the program before any pass.
TEST_CASE("graphs of version 1 run to the same values, also when they are saved again") {
    const document calls = document::parse(stored("version_1/calls"));
    REQUIRE(calls.size() == 52);
    for (const auto& call : calls.items()) {
        INFO(call.key());
        const subject loaded = json::read(stored("version_1/" + call.key()));
        const subject again = json::read(json::write(loaded));
        check_equal(loaded, again);
        const std::vector<numbers> wanted = arrays_in(call.value()["left"]);
        const outcome found = interpret(again.g, arrays_in(call.value()["arguments"]));
        REQUIRE(found.arrays.size() == wanted.size());
        for (std::size_t n = 0; n < wanted.size(); ++n)
            CHECK((found.arrays[n].extents == wanted[n].extents && found.arrays[n].elements == wanted[n].elements));
    }
}

TEST_CASE("a hint that is not known is passed over") {
    document later = document::parse(graph_from_json(stored("control")).json());
    CHECK(later["version"] == 2);
    later["nodes"][0]["hints"] = {{"mapping", "sideways"}, {"colour", 3}};
    CHECK(graph_from_json(later.dump()) == graph_from_json(stored("control")));
}

TEST_CASE("the words of version 1 keep their meaning") {
    std::string operations;
    for (const ops::description& about : ops::registry::descriptions)
        append(operations, " ", about.name + ("/" + std::to_string(about.arity)));
    const document words = document::parse(stored("words"));
    for (const std::string word : words["operations"]) CHECK(contains(" " + operations + " ", " " + word + " "));
    for (const std::string word : words["failures"]) CHECK(std::ranges::count(json::failure_words, word) == 1);
    for (int code = 0; code < ops::registry::size; ++code)
        for (int other = 0; other < code; ++other)
            if (ops::about(code).arity == ops::about(other).arity)
                REQUIRE(std::string_view(ops::about(code).name) != ops::about(other).name);
}

TEST_CASE("a text that is no JSON, or too much of it, is refused with the place") {
    CHECK(contains(refusal(""), "line 1, column 1"));
    CHECK(contains(refusal("{\"arrays\": [\n{\"name\": x"), "at /arrays/0/name: parse error at line 2, column 10"));
    CHECK(contains(refusal(R"({"a": [1, {"b": 1, "b": 2}]})"), "at /a/1/b: this key is given twice"));
    CHECK(contains(refusal(std::string(1000000, '[')), "nested at most 16 deep"));
    CHECK(contains(refusal(std::string((1 << 25) + 1, ' ')), "at most 32 MiB"));
    std::string zeros = "[";
    for (int n = 0; n < 1 << 20; ++n) zeros += "0,";
    CHECK(contains(refusal(zeros), "at /1048575: a file may hold at most 2^20 values"));
    CHECK(contains(refusal(stored("control") + '\0' + "x"), "zero byte"));
    CHECK(contains(refusal("\xff\xfe{"), "UTF-16"));
    CHECK(refusal('"' + std::string(100000, 'a')).size() < 300);
    CHECK(contains(refusal("{}"), "no graph of memlet's"));
}

TEST_CASE("a graph that is wrong is refused with the place") {
    const auto with_value = [](const std::string& path, const document& value) {
        document changed = document::parse(stored("control"));
        changed[document::json_pointer(path)] = value;
        return refusal(changed.dump());
    };
    CHECK(contains(with_value("/version", 3), "at /version: the file has version 3"));
    CHECK(contains(with_value("/arrays/1/type", "float80"), "at /arrays/1/type: 'float80' is not known"));
    CHECK(contains(with_value("/arrays/1/writen", true), "at /arrays/1: 'writen' does not belong here"));
    CHECK(contains(with_value("/arrays/0/written", false), "a read-only array is written"));
    CHECK(contains(with_value("/atoms/0/array", 99), "at /atoms/0/array: 99 is not from 0 to "));
    CHECK(contains(with_value("/nodes/0/counts/0", 1.5), "at /nodes/0/counts/0: expected an integer"));
    CHECK(contains(with_value("/nodes/0/depth", 1), "at /nodes/0: a node has the wrong depth"));

    // Each atom doubles the size of the last when it is written out.
    document doubling = document::parse(stored("control"));
    for (int n = 0; n < 100; ++n) {
        const document last = document::array({{{"atom", doubling["atoms"].size() - 1}}});
        doubling["atoms"].push_back({{"kind", "product"}, {"a", last}, {"b", last}});
    }
    CHECK(contains(refusal(doubling.dump()), "with all their atoms written out"));
}

void collect_parts(document& whole, std::vector<document*>& parts) {
    parts.push_back(&whole);
    if (whole.is_structured())
        for (document& part : whole) collect_parts(part, parts);
}

/// Mostly keeps the kind of what it changes, so that the text gets far into the reader.
void mutate(document& whole, dice& random) {
    std::vector<document*> parts;
    for (const char* section : {"arrays", "atoms", "sites", "checks", "nodes"}) collect_parts(whole[section], parts);
    document& part = *random.pick(parts);
    const document* like = random.pick(parts);
    for (int tries = random.one_in(8) ? 0 : 50; tries > 0 && like->type() != part.type(); --tries)
        like = random.pick(parts);
    const auto any_item = [&] { return std::next(part.begin(), random.below(static_cast<int>(part.size()))); };
    if (part.is_number() && random.one_in(2))
        part = random.one_in(4) ? random.pick<std::int64_t>({INT64_MIN, INT64_MAX, INT32_MAX, 1LL << 32, 64})
                                : random.between(-2, 13);
    else if (part.is_structured() && !part.empty() && random.one_in(3))
        part.erase(any_item());
    else if (part.is_array() && !part.empty() && random.one_in(2))
        part.push_back(document(*any_item()));
    else if (part.is_object() && like->is_object() && random.one_in(2))
        part.update(document(*like));
    else
        part = document(*like);
}

// A file may hold any constant in a subscript, and an overflow would not compile here.
static_assert(memlet::detail::memlet_entry{0, {{{INT64_MAX, 1}}, 1}}.hash() == std::uint64_t{INT64_MAX} + 31);

TEST_CASE("a damaged file is refused, or can be shown and run") {
    dice random(static_cast<std::uint64_t>(setting("MEMLET_SWEEP_SEED", 1)));
    int loaded = 0;
    int refused = 0;
    for_random_programs(setting("MEMLET_SWEEP_SAVED", 8), [&](const random_program& source) {
        const document original = document::parse(json::write(shown(source.code, source.inputs[0])));
        for (int round = 0; round < 40; ++round) {
            document changed = original;
            for (int n = random.between(1, 2); n > 0; --n) mutate(changed, random);
            std::string text = changed.dump();
            if (round % 10 == 0)
                text[static_cast<std::size_t>(random.below(static_cast<int>(text.size())))] ^=
                    static_cast<char>(1 << random.below(8));
            INFO(text);
            std::optional<subject> accepted;
            if (const std::string cause = refusal_of([&] { accepted = json::read(text); }); !accepted) {
                CHECK(cause.starts_with("memlet: cannot load the graph: "));
                ++refused;
                continue;
            }
            ++loaded;
            CHECK(explain(json::read(json::write(*accepted))) == explain(*accepted));
            CHECK(graphviz(*accepted).ends_with("}\n"));
            std::vector<interpreted_array> zeros;
            for (const array& entry : accepted->g.arrays) {
                if (entry.where != storage::argument) break;
                zeros.push_back({std::vector<std::int64_t>(static_cast<std::size_t>(entry.rank()), 3), {}});
                if (zeros.size() <= source.inputs[0].size() &&
                    source.inputs[0][zeros.size() - 1].extents.size() == zeros.back().extents.size())
                    zeros.back().extents = source.inputs[0][zeros.size() - 1].extents;
                zeros.back().elements.resize(std::accumulate(zeros.back().extents.begin(), zeros.back().extents.end(),
                                                             std::size_t{1}, std::multiplies{}));
            }
            try {
                refusal_of([&] { interpreter(accepted->g, std::move(zeros), false, 20000); });
            } catch (const std::logic_error& violation) {
                CHECK(*violation.what() != '\0'); // a saved graph passes it on as an ml::error
            }
        }
    });
    CHECK(loaded > refused / 20);
    CHECK(refused > loaded / 20);
}

} // namespace
} // namespace memlet::testing
