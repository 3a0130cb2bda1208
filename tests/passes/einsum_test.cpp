// einsum's subscripts, values and orders, traced at run time so that hundreds cost no compiling.

#include "cases.hpp"
#include "passes/traced.hpp"

#include <doctest/doctest.h>

#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace memlet::testing {
namespace {

using shape = std::vector<std::int64_t>;

std::vector<std::string> split(const std::string& text, char separator) {
    std::vector<std::string> parts(1);
    for (const char letter : text) letter == separator ? parts.emplace_back() : parts.back() += letter;
    return parts;
}

/// As in "2x3;scalar".
std::vector<shape> shapes_in(const std::string& text) {
    std::vector<shape> shapes;
    for (const std::string& one : split(text, ';')) {
        shapes.emplace_back();
        for (const std::string& extent : split(one, 'x'))
            if (one != "scalar") shapes.back().push_back(std::stoll(extent));
    }
    return shapes;
}

std::vector<std::vector<std::string>> rows_of(const std::string& file) {
    std::ifstream lines(cases_folder() / file);
    std::vector<std::vector<std::string>> rows;
    for (std::string line; std::getline(lines, line);) rows.push_back(split(line, '\t'));
    REQUIRE(rows.size() > 20);
    rows.erase(rows.begin());
    return rows;
}

std::vector<numbers> operands_of(const std::vector<shape>& shapes) {
    std::vector<numbers> operands;
    unsigned state = 1;
    for (const shape& extents : shapes) {
        std::int64_t size = 1;
        for (const std::int64_t extent : extents) size *= extent;
        for (operands.push_back({extents, {}}); size > 0; --size)
            operands.back().elements.push_back(
                static_cast<double>(((state = (state * 1664525U) + 1013904223U) >> 16U) % 7U) - 3);
    }
    return operands;
}

/// One loop over all labels. The axes of an ellipsis are labelled with digits, counted from its end.
numbers plain_einsum(std::string text, const std::vector<numbers>& operands) {
    std::erase(text, ' ');
    const auto spell = [](std::string term, std::size_t axes) {
        const std::size_t dots = term.find("...");
        return dots == std::string::npos ? term : term.replace(dots, 3, std::string("0123456789").substr(10 - axes));
    };
    const std::size_t arrow = text.find("->");
    std::vector<std::string> terms = split(text.substr(0, arrow), ',');
    std::map<char, std::int64_t> extents;
    std::map<char, int> uses;
    for (std::size_t n = 0; n < terms.size(); ++n) {
        terms[n] = spell(terms[n], operands[n].extents.size() + 3 - terms[n].size());
        for (std::size_t axis = 0; axis < terms[n].size(); ++axis)
            if (const char label = terms[n][axis]; uses[label]++ == 0 || extents[label] == 1)
                extents[label] = operands[n].extents[axis];
    }
    std::string output;
    for (const auto& [label, count] : uses)
        if (label <= '9' || (count == 1 && arrow == std::string::npos)) output += label;
    if (arrow != std::string::npos) output = spell(text.substr(arrow + 2), output.size());

    std::int64_t at[128] = {};
    const auto offset = [&](const std::string& labels, const shape& own) {
        std::int64_t sum = 0;
        for (std::size_t axis = 0; axis < own.size(); ++axis)
            sum = (sum * own[axis]) + (own[axis] == 1 ? 0 : at[int{labels[axis]}]);
        return static_cast<std::size_t>(sum);
    };
    numbers result{{}, {0}};
    for (const char label : output)
        result.elements.resize(result.elements.size() * result.extents.emplace_back(extents[label]));
    for (bool has_more = std::ranges::none_of(extents, [](auto entry) { return entry.second == 0; }); has_more;) {
        double term = 1;
        for (std::size_t n = 0; n < terms.size(); ++n)
            term *= operands[n].elements[offset(terms[n], operands[n].extents)];
        result.elements[offset(output, result.extents)] += term;
        has_more = std::ranges::any_of(extents, [&](auto entry) {
            return (at[int{entry.first}] = (at[int{entry.first}] + 1) % entry.second) != 0;
        });
    }
    return result;
}

einsum_text text_of(const std::string& text, const std::vector<shape>& shapes) {
    list<int> ranks;
    for (const shape& extents : shapes) ranks.push(static_cast<int>(extents.size()));
    return {text, ranks};
}

/// Extents of 1 are always static, so that they broadcast.
program einsum_program(const std::string& text, const std::vector<shape>& shapes, bool is_static) {
    program code;
    list<int> operands;
    for (const shape& extents : shapes) {
        declaration entry{
            {.where = storage::argument, .type = dtype::float64, .extents = {}, .number = code.arrays.size() + 1}};
        for (const std::int64_t extent : extents) entry.traits.extents.push({is_static || extent == 1 ? extent : none});
        entry.traits.unit_axis = entry.traits.rank() - 1;
        operands.push(code.read(code.arrays.push(entry)));
    }
    const einsum_text read = text_of(text, shapes);
    REQUIRE(read.diagnosed == type_diagnostic::none);
    code.define(storage::result, einsum_writer(code, read, operands).write(), 1);
    return code;
}

/// Returns the shape of the result.
shape check_values(const std::string& text, const std::string& shapes) {
    INFO(text, " of ", shapes);
    const std::vector<numbers> operands = operands_of(shapes_in(shapes));
    const numbers expected = plain_einsum(text, operands);
    for (const bool is_static : {false, true}) {
        const graph g = compacted(optimised(einsum_program(text, shapes_in(shapes), is_static)));
        REQUIRE(violation_in(g) == "");
        const outcome found = interpret(g, operands);
        REQUIRE((found.violation.empty() && !found.refused));
        CHECK(found.arrays.back().extents == expected.extents);
        CHECK(found.arrays.back().elements == expected.elements);
    }
    return expected.extents;
}

bool is_refused_for_its_extents(const std::string& text, const std::vector<shape>& shapes) {
    const graph open = lowered(einsum_program(text, shapes, false));
    return lowered(einsum_program(text, shapes, true)).diagnosed.kind == diagnostic_kind::extents_differ &&
           interpret(open, operands_of(shapes)).refused;
}

/// A multiplication at each point of each node, and an addition if it sums.
double cost_of(const graph& g) {
    double cost = 0;
    for (const node& entry : g.nodes) {
        double points = entry.reduced == 0 ? 1 : 2;
        for (const affine& count : entry.counts) points *= static_cast<double>(count.constant);
        cost += entry.writes() ? points : 0;
    }
    return cost;
}

int count_of_kind(const graph& g, int tag) {
    return static_cast<int>(std::ranges::count(g.nodes, tag, &node::library_tag));
}

TEST_CASE("einsum gives the values of plain loops") {
    CHECK(check_values("Zq,qa", "2x3;3x4") == shape{2, 4});
    CHECK(check_values("aq,qZ", "2x3;3x4") == shape{4, 2});
    CHECK(check_values(" p...p , ...s ", "3x2x3;5x1x4") == shape{5, 2, 4});
    CHECK(check_values("rs,,st,tr->", "2x3;scalar;3x4;4x2").empty());
    CHECK(check_values("uv,vw->wu", "3x0;0x2") == shape{2, 3});
    CHECK(check_values("x,x,xy->y", "1;1;4x2") == shape{2});
    CHECK(check_values("ab,bc,cd,de,ef,fg,gh,hi,ij,jk,kl,lm,mn->an",
                       "2x2;2x2;2x3;3x2;2x1;1x2;2x2;2x2;2x3;3x2;2x2;2x2;2x3") == shape{2, 3});
    CHECK(is_refused_for_its_extents("pq,qr", shapes_in("2x3;4x2")));
    CHECK(is_refused_for_its_extents("pp,p", shapes_in("1x3;3")));
}

TEST_CASE("chains are put in order while compiling where that can be done, and else at the call") {
    using namespace indices;
    const auto chain = [](auto a, auto b, auto c) { return matmul(matmul(a, b), c); };
    const graph with_vector = graph_of<matrix, matrix, vector>(chain);
    CHECK(count_of(with_vector, node_kind::library) == 0);
    CHECK(std::ranges::all_of(with_vector.nodes, [](const node& entry) { return entry.counts.size <= 2; }));
    CHECK(count_of_kind(graph_of<matrix, matrix, matrix>(chain), library::network::tag) == 1);

    using tall = array_parameter<dtype::float32, 1, true, 300, 20>;
    using wide = array_parameter<dtype::float32, 1, true, 20, 300>;
    const auto by_indices = [](auto a, auto b, auto c) { return map(i, l, sum(j, k, a(i, j) * b(j, k) * c(k, l))); };
    for (const graph& g : {graph_of<tall, wide, tall>(chain), graph_of<tall, wide, tall>(by_indices)}) {
        CHECK(count_of_kind(g, library::gemm::tag) == 2);
        CHECK(cost_of(g) == 2 * (2 * 20 * 300 * 20));
    }
}

TEST_CASE("a transform of small blocks goes one axis after the other, however many blocks there are") {
    using namespace indices;
    using basis = array_parameter<dtype::float32, 1, true, 8, 8>;
    const program code = traced<matrix, basis>([](auto image, auto d) {
        const auto blocks = sum(i, j, d(p, i) * d(q, j) * (image((8 * m) + i, (8 * n) + j) - 1));
        return map(m.in(0, image.extent(0) / 8), n.in(0, image.extent(1) / 8), p, q, blocks);
    });
    const graph g = optimised(code);
    for (const node& entry : g.nodes) CHECK(detail::count_of(entry.reduced) <= 1);
    for (const int across : {0, 2}) {
        const std::vector<numbers> operands = operands_of({{8, std::int64_t{8} * across}, {8, 8}});
        std::vector<double> expected(std::size_t{64} * across);
        for (int at = 0; at < 64 * across; ++at)
            for (int term = 0; term < 64; ++term)
                expected[at] += operands[1].elements[(at / 8 % 8 * 8) + (term / 8)] *
                                operands[1].elements[(at % 8 * 8) + (term % 8)] *
                                (operands[0].elements[(term / 8 * 8 * across) + (at / 64 * 8) + (term % 8)] - 1);
        const outcome found = interpret(g, operands);
        INFO(across, " blocks: ", found.violation);
        REQUIRE((found.violation.empty() && !found.refused));
        CHECK(found.arrays.back().elements == expected);
    }
}

TEST_CASE("a GEMM takes its operands as they lie") {
    using bytes = array_parameter<dtype::int8, 1, true, -1, -1>;
    using halves = array_parameter<dtype::float16, 1, true, -1, -1>;
    using complexes = array_parameter<dtype::complex64, 1, true, -1, -1>;
    using namespace indices;
    const auto turned = [](auto c, auto a, auto b) { c = transpose(matmul(transpose(a), transpose(b))); };
    for (const graph& g :
         {graph_of<matrix, matrix, matrix>(turned), graph_of<matrix, halves, by_columns>(turned),
          graph_of<cube, cube, cube>([](auto c, auto a, auto b) { c += einsum<"kbi,jkb->jib">(a, b); }),
          graph_of<matrix, cube, cube>([](auto c, auto a, auto b) { c = einsum<"pqi,qjp->ij">(a, b); }),
          graph_of<complexes>([](auto z) { return matmul(conj(transpose(z)), z); }),
          graph_of<bytes>([](auto a) { return map(i, j, sum(k, a(i, k) * a(k, j))); }),
          graph_of<matrix>([](auto a) { return map(i, j, min_of(k, a(i, k) + a(k, j))); })}) {
        INFO(listing(g));
        CHECK(g.nodes.size() == 1);
        CHECK(count_of_kind(g, library::gemm::tag) == 1);
    }
}

TEST_CASE("a GEMM tells what it touches, and takes substitutions all at once") {
    graph g = graph_of<matrix, matrix>([](auto c, auto a) { c = matmul(a(slice(1, end), whole), transpose(a)); });
    const node product = g.nodes[0];
    const std::string before = listing(g);
    CHECK(before.find("A = arg2(i + 1, k), B = arg2(j, k), alpha = 1, beta = 0, C = arg1(i, j)") != std::string::npos);
    CHECK((reads(g, product, 1) && !reads(g, product, 0)));
    substitution exchange;
    exchange.bind(0, g.symbols.variable(1));
    exchange.bind(1, g.symbols.variable(0));
    g.nodes[0] = rewritten(g, product, exchange, stay);
    CHECK(listing(g).find("A = arg2(j + 1, k), B = arg2(i, k), alpha = 1, beta = 0, C = arg1(j, i)") !=
          std::string::npos);

    const graph update =
        graph_of<matrix, matrix, real_scalar>([](auto c, auto a, auto beta) { c = matmul(a, a) + beta * c; });
    CHECK(reads(update, update.nodes[0], 0));
}

TEST_CASE("attention is one group, with no full-size temporary") {
    using namespace indices;
    const graph g = graph_of<cube, cube, cube, cube>([](auto out, auto query, auto key, auto value) {
        auto score = sum(l, query(n, i, l) * key(n, j, l)) * 0.125;
        auto e = exp(score - max_of(j, score));
        out(n, i, l) = sum(j, e / sum(j, e) * value(n, j, l));
    });
    INFO(listing(g));
    CHECK(count_of(g, node_kind::group) == 1);
    CHECK(count_of_kind(g, library::gemm::tag) == 2);
    CHECK(count_of(compacted(g), storage::transient) == 0);
}

TEST_CASE("the outside einsums give the values of plain loops, in NumPy's shapes" * doctest::skip(cases_are_absent())) {
    for (const auto& row : rows_of("einsum.tsv")) CHECK(check_values(row[1], row[3]) == shapes_in(row[4])[0]);
}

TEST_CASE("the outside invalid einsums are refused for their causes" * doctest::skip(cases_are_absent())) {
    const std::pair<const char*, type_diagnostic> causes[] = {{"operands than", type_diagnostic::einsum_operand_count},
                                                              {"more labels", type_diagnostic::einsum_too_many_letters},
                                                              {"on a scalar", type_diagnostic::einsum_too_many_letters},
                                                              {"fewer labels", type_diagnostic::einsum_too_few_letters},
                                                              {"dot", type_diagnostic::einsum_dots},
                                                              {"two ellipses", type_diagnostic::einsum_dots},
                                                              {"not a letter", type_diagnostic::einsum_not_a_letter},
                                                              {"digit", type_diagnostic::einsum_not_a_letter},
                                                              {"not in any", type_diagnostic::einsum_unknown_output},
                                                              {"repeated", type_diagnostic::einsum_repeated_output},
                                                              {"missing", type_diagnostic::einsum_lost_ellipsis},
                                                              {"arrow", type_diagnostic::einsum_arrow},
                                                              {"comma", type_diagnostic::einsum_comma_in_output}};
    for (const auto& row : rows_of("einsum_invalid.tsv")) {
        INFO(row[0], ": ", row[2]);
        const auto* const cause =
            std::ranges::find_if(causes, [&](auto entry) { return row[2].find(entry.first) != std::string::npos; });
        if (cause == std::end(causes))
            CHECK(is_refused_for_its_extents(row[0], shapes_in(row[1])));
        else
            CHECK(text_of(row[0], shapes_in(row[1])).diagnosed == cause->second);
    }
}

TEST_CASE("orders cost what the outside optimal ones do" * doctest::skip(cases_are_absent())) {
    for (const auto& row : rows_of("einsum_paths.tsv")) {
        INFO(row[1]);
        library::labelled_product product;
        for (const std::string& size : split(row[2], ',')) product.extents[size[0] - 'a'] = std::stod(size.substr(2));
        const std::size_t arrow = row[1].find("->");
        for (const char letter : row[1].substr(arrow + 2)) product.output |= bit(letter - 'a');
        std::vector<shape> shapes;
        for (const std::string& term : split(row[1].substr(0, arrow), ',')) {
            shapes.emplace_back();
            product.operands.push(0);
            for (const char letter : term) {
                product.operands[product.operands.size - 1] |= bit(letter - 'a');
                shapes.back().push_back(static_cast<std::int64_t>(product.extents[letter - 'a']));
            }
        }
        CHECK(library::best_order(product).cost == std::stod(row[3]));
        // Plans may do better, by summing an operand's own labels first. What has no sum fuses into one map.
        if (std::ssize(split(row[2], ',')) > detail::count_of(product.output))
            CHECK(cost_of(optimised(einsum_program(row[1], shapes, true))) <= std::stod(row[3]));
    }
}

} // namespace
} // namespace memlet::testing
