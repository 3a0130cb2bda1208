// The pages on looking into kernels, exporting them and extending memlet.

#include "docs/support.hpp"

#include <memlet/json.hpp>
#include <memlet/sdfg.hpp>
#include <memlet/verilog.hpp>
#if defined(MEMLET_TEST_HAS_PAPI)
#include <memlet/papi.hpp>
#endif

#include <gallery/atax.hpp>
#include <gallery/jacobi_2d.hpp>
#include <gallery/plain/vector_products.hpp>

#include <user_functions_1.inc>
#include <user_functions_2.inc>
#include <user_nodes_1.inc>
#include <user_nodes_2.inc>
#include <user_rewrites_1.inc>
#include <user_rewrites_2.inc>

TEST_CASE("your own function, node and rewrite") {
    CHECK(loss(vector_of({1, 5}), vector_of({0, 0})) == 8.5);
    auto places = vector_of<double>({0, 0.75});
    auto hits = vector_of<int>({5, 5});
    advance(places, hits, vector_of({0.5, 0.5}));
    CHECK(elements(places) == values{0.5, 0.75});
    CHECK(elements(hits) == values{5, 6});
    const double identity[2][2] = {{1, 0}, {0, 1}};
    CHECK(log_determinant(identity, 2.0) == doctest::Approx(std::log(9)));
    CHECK(growth.with(ml::rewrite<use_log1p>)(std::vector{1e-20}) == 1e-20);

    const double table[2][2] = {{1, 4}, {3, 2}};
    const double weights[2] = {10, 100};
    CHECK(weighted_peaks(table, weights) == 430);
    CHECK(ml::graph_from_json(weighted_peaks.json(table, weights)).run<double>(table, weights) == 430);
    CHECK(elements(product.with(ml::rewrite<transpose_once>)(table, identity)) == values{1, 3, 4, 2});
}

TEST_CASE_FIXTURE(sample_surroundings, "looking inside a kernel") {
    floats y(2), x(3), b(2);
    matrix a(2, 3);
#include <inspect_1.inc>
    CHECK(printed() == doctest::Contains("a(i, k)"));
    CHECK(text_of("dense.dot").starts_with("digraph"));
}

TEST_CASE_FIXTURE(sample_surroundings, "costs and profiles") {
    constexpr auto dense = ml::kernel([](auto y, auto x, auto w, auto b) { y = (x * w) + b; });
    floats y(2), x(2), w(2), b(2);
#include <profiling_1.inc>
    CHECK(printed() == doctest::Contains("flops"));
    CHECK(text_of("trace.json").find("traceEvents") != std::string::npos);
    CHECK(text_of("roofline.svg").find("<svg") != std::string::npos);
}

TEST_CASE_FIXTURE(sample_surroundings, "saved graphs") {
#include <saved_graphs_1.inc>
    CHECK(printed() == doctest::Contains("digraph"));
    CHECK(total == 3);
}

TEST_CASE_FIXTURE(sample_surroundings, "exports") {
    {
        floats y(3), x(5);
        matrix a(3, 5);
#include <export_1.inc>
    }
    std::vector<std::int16_t> y(4), x(4);
#include <export_2.inc>
    CHECK(printed() == "");
    CHECK(text_of("product.sdfg").find("\"a_n1\"") != std::string::npos);
    CHECK(text_of("amplify.sv").find(text_of(MEMLET_BLOCKS_DIR "/export_2.txt")) != std::string::npos);
}

TEST_CASE_FIXTURE(sample_surroundings, "gallery") {
    {
#include <gallery_1.inc>
    }
#include <gallery_2.inc>
    CHECK(printed() == doctest::Contains("loop"));
    CHECK(elements(found) == elements(expected).within(1e-9));
}

#if defined(MEMLET_TEST_HAS_PAPI)
TEST_CASE_FIXTURE(sample_surroundings, "hardware counters") {
    constexpr auto smooth = ml::kernel([](auto out, auto in) {
        auto row = ml::named<"row">(ml::map(i, in(i - 1) + in(i + 1)));
#line 12 // the sample asks for it
        out(i) = row(i - 1) + row(i + 1);
    });
    constexpr auto blur = smooth.with(ml::stored<"row">);
    floats out(9), in(9);
#include <profiling_2.inc>
    CHECK(printed() == doctest::Contains("PAPI_L2_DCM"));
}
#endif
