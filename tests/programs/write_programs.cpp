// write_programs FIRST LAST FILE: writes a test case for each seed, which holds a random kernel against plain loops.
// With a fourth word, `timed`, each case times the two instead; bench/cliffs uses that.

#include "programs/expressions.hpp"

#include <cstdlib>
#include <fstream>
#include <iostream>

namespace memlet::testing {
namespace {

class program_writer : expression_writer {
public:
    explicit program_writer(int seed) : expression_writer(seed), seed_(seed) {
        for (int left = random.between(1, 2); left > 0; --left) {
            if (random.one_in(3)) write_local();
            if (random.one_in(5))
                write_matmul();
            else
                write_assignment();
        }
        const spelled returned = value("", random.one_in(3) ? 2 : 0);
        kernel_body += "    return " + returned.kernel + ";\n";
        plain_body += "    return " + returned.plain + ";\n";
        for (const char index : text("ijk")) {
            const bool is_static = seed % 8 == 6 || (seed % 8 == 1 && index == 'j');
            const text extent = is_static ? random.pick({"1", "3", "4", "8", "16", "19"}) : "-1";
            static_extents_ += fill("$0static_$1 = $2", {index == 'i' ? "" : ", ", {index}, extent});
        }
    }

    text test_case(bool is_timed) const {
        const auto for_arguments = [&](const text& pattern) {
            text result;
            for (const named_array& array : arrays)
                if (!array.layout.empty())
                    result += fill(pattern, {array.name, array.type, each(array.indices, "static_$0"), array.layout,
                                             each(array.indices, "n$0")});
            return result;
        };
        const text definitions = fill(R"(
constexpr auto kernel_$0 = ml::kernel([]($1[[maybe_unused]] auto s) {
$2});

double loops_$0($3[[maybe_unused]] double s,
                [[maybe_unused]] extent ni, [[maybe_unused]] extent nj, [[maybe_unused]] extent nk) {
$4}
)",
                                      {std::to_string(seed_), for_arguments("auto $0, "), kernel_body,
                                       for_arguments("matrix& $0, "), plain_body});
        if (is_timed)
            return definitions +
                   fill(R"(
TEST_CASE("random program $0") {
    dice random($0);
    constexpr extent $5;
    for (const auto& size : timed::sizes_for({static_i, static_j, static_k})) {
        const extent ni = size[0], nj = size[1], nk = size[2];
$1        const auto ours = [&] { return double(kernel_$0.on(ml::host{.threads = 1})($2-2)); };
        const auto loops = [&] { return loops_$0($3-2, ni, nj, nk); };
        REQUIRE(ours() == loops());
$4        timed::report($0, size, ours, loops);
    }
}
)",
                        {std::to_string(seed_),
                         for_arguments("        argument<$1, ml::layout::$3, $2> $0(random, $4);\n"),
                         for_arguments("$0.view(), "), for_arguments("$0.expected, "),
                         for_arguments("        REQUIRE($0.first_difference() == \"\");\n"), static_extents_});
        return definitions +
               fill(R"(
TEST_CASE("random program $0 does what its plain loops do") {
    dice random($0);
    constexpr extent $6;
    for (const auto& size : plain::sizes_for($0, {static_i, static_j, static_k})) {
        const extent ni = size[0], nj = size[1], nk = size[2];
        INFO("extents ", ni, ", ", nj, ", ", nk);
$1        CHECK(double(kernel_$0$2($3-2)) == loops_$0($4-2, ni, nj, nk));
$5    }
}
)",
                    {std::to_string(seed_), for_arguments("        argument<$1, ml::layout::$3, $2> $0(random, $4);\n"),
                     seed_ % 7 == 0 ? ".with(ml::no_passes)" : "", for_arguments("$0.view(), "),
                     for_arguments("$0.expected, "), for_arguments("        CHECK($0.first_difference() == \"\");\n"),
                     static_extents_});
    }

private:
    text some_indices() { return random.pick({"ij", "ij", "ij", "ij", "ik", "jk", "i", "j"}); }

    /// A value that later statements reuse, or a local that they may assign to.
    void write_local() {
        const text indices = some_indices();
        const spelled start = value(indices, 2);
        const text name = "t" + std::to_string(arrays.size());
        const bool is_place = random.one_in(2);
        kernel_body += fill(is_place ? "    [[maybe_unused]] auto $0 = ml::let(ml::map($1, ml::cast<double>($2)));\n"
                                     : "    [[maybe_unused]] auto $0 = ml::map($1, $2);\n",
                            {name, each(indices, "$0"), start.kernel});
        plain_body += fill("    matrix $0{$1};\n    $2$0($3) = $4;\n",
                           {name, each(indices, "n$0"), loops(indices), each(indices, "$0"), start.plain});
        arrays.push_back({name, indices, "double", "", start.bound, is_place});
    }

    void write_assignment() {
        const std::size_t target = array_over(some_indices(), true);
        const text indices = arrays[target].indices;
        spelled source = within(4e6, value(indices, random.between(2, 3)));
        const text along{some_index(indices)};
        text subscripts = each(indices, "$0");
        text guard;
        if (random.one_in(4)) {
            // A stencil narrows the statement to the interior.
            const named_array input = arrays[array_over(indices, false)];
            const auto shifted = [&](const text& offset) {
                text place = each(input.indices, "$0");
                const text both = fill("$0($1)", {input.name, place.insert(place.find(along) + 1, offset)});
                return within(1e6, {both, both, input.bound});
            };
            const spelled difference = combine("($0 - $1)", shifted(" + 1"), shifted(" - 1"), 2 * shifted("").bound);
            source = combine("$0 + $1", source, difference, source.bound + difference.bound);
            guard = fill("if ($0 >= 1 && $0 < n$0 - 1) ", {along});
        } else if (random.one_in(6)) {
            subscripts.insert(subscripts.find(along) + 1, ".in(1, ml::end, 2)");
            guard = fill("if ($0 % 2 == 1) ", {along});
        }
        named_array& array = arrays[target];
        const text operation = array.bound < 1e6 ? random.pick({"=", "=", "+=", "-="}) : "=";
        if (array.type.starts_with("std::int")) source.kernel = fill("ml::cast<$0>($1)", {array.type, source.kernel});
        kernel_body += fill("    $0($1) $2 $3;\n", {array.name, subscripts, operation, source.kernel});
        write_plain_update(array, guard, operation, source);
    }

    /// In whole arrays, with a scale on either side.
    void write_matmul() {
        const std::size_t target = array_over("ij", true);
        const auto operand = [&](const text& indices) {
            const named_array array = arrays[array_over(indices, false)];
            return within(12, {array.indices == indices ? array.name : "ml::transpose(" + array.name + ")",
                               fill("$0($1)", {array.name, each(array.indices, "$0")}), array.bound});
        };
        const text indices = arrays[target].indices;
        const spelled a = operand(indices.substr(0, 1) + "k");
        const spelled b = operand("k" + indices.substr(1));
        spelled product = reduce("sum", indices, "k", combine("$0 * $1", a, b, a.bound * b.bound));
        product.kernel = fill("ml::matmul($0, $1)", {a.kernel, b.kernel});
        named_array& array = arrays[target];
        const spelled old = within(1e6, {array.name, fill("$0($1)", {array.name, each(indices, "$0")}), array.bound});
        spelled source = combine(random.pick({"s * $0 + 3 * $1", "$1 - $0", "@relu($0 + $1)"}), product, old,
                                 (2 * product.bound) + (3 * old.bound));
        if (array.type.starts_with("std::int")) source.kernel = fill("ml::cast<$0>($1)", {array.type, source.kernel});
        kernel_body += fill("    $0 = $1;\n", {array.name, source.kernel});
        write_plain_update(array, "", "=", source);
    }

    /// A statement reads before it writes, so the loops write to a copy.
    void write_plain_update(named_array& array, const text& guard, const text& operation, const spelled& source) {
        plain_body +=
            fill("    {\n        matrix next = $0;\n        $1$2next($3) $4 $5;\n        $0 = next;\n    }\n",
                 {array.name, loops(array.indices), guard, each(array.indices, "$0"), operation, source.plain});
        array.bound = operation == "=" ? std::max(array.bound, source.bound) : array.bound + source.bound;
    }

    int seed_;
    text static_extents_;
};

constexpr const char* preamble = R"(// Generated by write_programs.

#include "programs/argument.hpp"
#include "programs/timed.hpp"

#include <doctest/doctest.h>

namespace {

namespace ml = memlet;
using namespace ml::indices;
using ml::testing::argument;
using ml::testing::dice;
using plain::extent;
using plain::matrix;
)";

} // namespace
} // namespace memlet::testing

int main(int count, char** words) {
    const bool is_timed = count == 5 && std::string(words[4]) == "timed";
    if (count != 4 && !is_timed) {
        std::cerr << "usage: write_programs FIRST LAST FILE [timed]\n";
        return 2;
    }
    std::ofstream file(words[3]);
    file << memlet::testing::preamble;
    for (int seed = std::atoi(words[1]); seed <= std::atoi(words[2]); ++seed)
        file << memlet::testing::program_writer(seed).test_case(is_timed);
    file << "\n} // namespace\n";
    return file.flush() ? 0 : 1;
}
