// The shape of exported SDFGs. `run-dace` checks their values.

#include "export/exports.hpp"
#include "export/operations.hpp"

#include <Eigen/Core>
#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

namespace {

namespace ml = memlet;
using namespace ml::indices;
using namespace ml::testing;
using document = nlohmann::json;

std::vector<document> nodes_of_type(const document& sdfg, const std::string& type) {
    std::vector<document> found;
    for (const document& state : sdfg.at("nodes"))
        for (const document& entry : state.at("nodes"))
            if (entry.at("type") == type) found.push_back(entry.at("attributes"));
    return found;
}

/// Whether one end of an edge is a connector that its node has, or else an access to the array of its memlet.
bool is_attached(const document& state, const document& edge, const std::string& end, const char* connectors) {
    const document& attributes = state.at("nodes").at(std::stoul(edge.at(end).get<std::string>())).at("attributes");
    const document& name = edge.at(end + "_connector");
    if (!name.is_null()) return attributes.at(connectors).contains(name.get<std::string>());
    return attributes.value("data", "") == edge.at("attributes").at("data").at("attributes").value("data", "");
}

} // namespace

TEST_CASE("an SDFG has symbolic extents, a map for each kind of axis, and a combiner on every edge of a sum") {
    constexpr auto product = ml::kernel([](auto a, auto x, auto scale) {
                                 return ml::map(i, scale * ml::sum(k, a(i, k) * x(k)));
                             }).with(ml::argument_names<"a", "x", "scale">, ml::tile<4>(i));
    const document sdfg =
        document::parse(ml::to_sdfg(product, ml::tensor<double, 2>(3, 5), std::vector<double>(5), 2.0));
    const document& arrays = sdfg.at("attributes").at("_arrays");
    CHECK(arrays.at("a_").at("attributes").at("shape") == document::array({"a_n0", "a_n1"}));
    CHECK(arrays.at("__return").at("attributes").at("shape") == document::array({"a_n0"}));
    CHECK(arrays.at("scale_").at("type") == "Scalar");

    int sums = 0;
    for (const document& state : sdfg.at("nodes")) {
        int combining = 0;
        for (const document& edge : state.at("edges"))
            combining +=
                edge.at("attributes").at("data").at("attributes").value("wcr", "") == "lambda a, b: a + b" ? 1 : 0;
        if (combining == 0) continue;
        ++sums;
        CHECK(combining == 3);
        CHECK(state.at("nodes").at(1).at("attributes").at("params") == document::array({"k_"}));
        CHECK(state.at("nodes").at(1).at("attributes").at("schedule") == "Sequential");
    }
    CHECK(sums == 1);
}

TEST_CASE("random programs give strict JSON whose edges all end at their nodes") {
    int loose_ends = 0;
    int edges = 0;
    for_random_programs(4, [&](const random_program& source) {
        const document sdfg = document::parse(sdfg_of(source.code, source.inputs.front()));
        for (const document& state : sdfg.at("nodes")) {
            for (const document& edge : state.at("edges")) {
                ++edges;
                loose_ends += is_attached(state, edge, "src", "out_connectors") &&
                                      is_attached(state, edge, "dst", "in_connectors")
                                  ? 0
                                  : 1;
            }
        }
    });
    CHECK(edges > 100);
    CHECK(loose_ends == 0);
}

TEST_CASE("results sort in the order that they are returned in, which is how DaCe orders them") {
    const operation_sweep sweep = every_operation_on(dtype::int8, number_kind::integer);
    const document sdfg = document::parse(sdfg_of(sweep.code));
    std::vector<std::string> found;
    for (const auto& [name, array] : sdfg.at("attributes").at("_arrays").items())
        if (name.starts_with("__return")) found.push_back(array.at("attributes").at("location").at("name"));
    REQUIRE(found.size() == sweep.results.size());
    for (std::size_t n = 0; n < found.size(); ++n) CHECK(found[n] == "result" + std::to_string(n + 1));
}

TEST_CASE("names stay text in an SDFG, and never reach its code") {
    const program code = traced<vector, vector>([](auto y, auto x) {
        constexpr ml::index<"<\"λ\\>"> odd;
        y(odd) = ml::max_of(j, x(j)) - x(odd);
    });
    const document sdfg = document::parse(sdfg_of(with(code, awkward_names)));
    const document& arrays = sdfg.at("attributes").at("_arrays");
    CHECK(arrays.at("a_N_b_amp_").at("attributes").at("location").at("name") == "a\"\\N<b>&amp;");
    CHECK(arrays.at("gr_e_").at("attributes").at("location").at("name") == "größe \xef\xbf\xbd\xef\xbf\xbd");
    CHECK(nodes_of_type(sdfg, "MapEntry").back().at("params") == document::array({"n_"}));
    for (const document& tasklet : nodes_of_type(sdfg, "Tasklet"))
        CHECK(tasklet.at("code").at("string_data").get<std::string>().find_first_of("\\\xc3\xce\xef") ==
              std::string::npos);
}

TEST_CASE("what DaCe cannot compute is refused with the cause") {
    const auto refusal = [](const program& code) { return refusal_of([&] { return sdfg_of(code); }); };
    CHECK(contains(refusal(traced<vector>([](auto y) { y = ml::call<"say \"twice\"">(y); })),
                   R"(ml::user_function "say \"twice\"")"));
    CHECK(contains(refusal(traced<vector>([](auto y) { y = ml::call<"same">(y); })), "ml::user_node \"same\""));
    CHECK(contains(refusal(traced<vector, any_callable>([](auto y, auto look) { look(y); })), "callable argument"));
    CHECK(contains(refusal(traced<vector>([](auto y) { y = ml::cast<Eigen::bfloat16>(y); })), "no bfloat16"));
}
