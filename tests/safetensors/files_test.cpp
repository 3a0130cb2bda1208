// Files are built byte by byte, from the format's specification and with none of the library's code.

#include "npy/files.hpp"

#include <memlet/safetensors.hpp>

#include <Eigen/Core>
#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

#include <sys/resource.h>

#include <array>
#include <cmath>
#include <csignal>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <memory>
#include <new>
#include <random>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace ml = memlet;
using npy_files::scratch;
using npy_files::words;

namespace {

struct linear {
    ml::tensor<float, 2> weight;
    std::vector<float> bias;
};

struct network {
    std::vector<linear> layers;
    std::int32_t step = 0;
};

struct atom {
    float position[2];
    std::int8_t kind;
};

struct mixed {
    std::int8_t odd[3];
    std::vector<atom> atoms;
    std::tuple<double, Eigen::MatrixXf> pair;
};

} // namespace

MEMLET_STRUCT(linear, weight, bias);
MEMLET_STRUCT(network, layers, step);
MEMLET_STRUCT(atom, position, kind);
MEMLET_STRUCT(mixed, odd, atoms, pair);

namespace {

struct stored {
    std::string name, type, shape, bytes;
};

std::string raw_file(std::string header, const std::string& data, std::size_t past_alignment = 0) {
    while (header.size() % 8 != past_alignment) header += ' ';
    return words('<', 8, {header.size()}) + header + data;
}

std::string file_of(const std::vector<stored>& tensors, std::size_t past_alignment = 0) {
    std::string header = R"({"__metadata__":{"format":"pt"})";
    std::string data;
    for (const auto& [name, type, shape, bytes] : tensors) {
        header.append(",\"").append(name).append(R"(":{"dtype":")").append(type).append(R"(","shape":[)").append(shape);
        header += R"(],"data_offsets":[)" + std::to_string(data.size()) + ",";
        data += bytes;
        header += std::to_string(data.size()) + "]}";
    }
    return raw_file(header + "}", data, past_alignment);
}

const std::string one_two = words('<', 4, {0x3f800000, 0x40000000});
const std::string bf16_one_to_four = words('<', 2, {0x3f80, 0x4000, 0x4040, 0x4080});

std::vector<stored> two_layers() {
    return {{"net.layers.1.weight", "F32", "1,2", one_two},
            {"net.layers.1.bias", "F16", "1", words('<', 2, {0xc000})},
            {"net.layers.0.weight", "BF16", "2,2", bf16_one_to_four},
            {"net.layers.0.bias", "I8", "2", words('<', 1, {0xff, 7})},
            {"net.step", "I64", "", words('<', 8, {1000})}};
}

template <class Range> std::vector<float> all_of(const Range& range) { return {range.begin(), range.end()}; }

using floats = std::vector<float>;

template <class Call> doctest::String error_of(const Call& call) {
    try {
        call();
    } catch (const ml::error& error) {
        return error.what();
    }
    return "nothing was thrown";
}

/// As on a disk that is full after 1000 bytes of any file.
template <class Call> doctest::String error_on_small_disk(const Call& call) {
    rlimit usual{};
    REQUIRE(getrlimit(RLIMIT_FSIZE, &usual) == 0);
    const rlimit tight{1000, usual.rlim_max};
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    REQUIRE(setrlimit(RLIMIT_FSIZE, &tight) == 0);
    auto cause = error_of(call);
    REQUIRE(setrlimit(RLIMIT_FSIZE, &usual) == 0);
    static_cast<void>(std::signal(SIGXFSZ, handler));
    return cause;
}

using named = std::map<std::string, floats>;
using files = std::map<std::string, std::string>;

files files_in(const std::filesystem::path& folder) {
    files found;
    for (const auto& each : std::filesystem::directory_iterator(folder)) {
        std::ifstream in(each.path(), std::ios::binary);
        found[each.path().filename()] = {std::istreambuf_iterator<char>(in), {}};
    }
    return found;
}

} // namespace

#define CHECK_ERROR(text, ...) CHECK(error_of([&] { __VA_ARGS__; }) == doctest::Contains(text))

TEST_CASE_FIXTURE(scratch, "names, types, shapes and metadata are listed") {
    const ml::safetensors all(holding(file_of({{"b", "F32", "2,1", one_two},
                                               {R"(a\u00e9)", "F4", "2", "x"},
                                               {"c", "F99", "5", "y"},
                                               {"d", "U8", "0,3", ""}})));
    REQUIRE(all.entries().size() == 4);
    CHECK(all.entries()[0].name == "a\xc3\xa9");
    CHECK(all.entries()[0].type == "F4");
    CHECK(all.at("b").shape == std::vector<std::int64_t>{2, 1});
    CHECK(all.at("c").bytes == "y");
    CHECK(all.metadata() == std::map<std::string, std::string>{{"format", "pt"}});
    CHECK(all.contains("d"));
    CHECK_FALSE(all.contains("__metadata__"));
    CHECK(all.view<std::uint8_t, 2>("d").extent(1) == 3);
    CHECK_ERROR("'c' holds F99, which memlet cannot convert", all.load<float, 1>("c"));
}

TEST_CASE_FIXTURE(scratch, "a view lies in the file, unless the file has not aligned it") {
    for (const std::size_t past_alignment : {0, 3}) {
        const ml::safetensors one(holding(file_of({{"w", "F32", "2,1", one_two}}, past_alignment)));
        const auto w = one.view<float, 2>("w");
        CHECK(floats{w(0, 0), w(1, 0)} == floats{1, 2});
        CHECK(reinterpret_cast<std::uintptr_t>(w.data()) % 4 == 0);
        CHECK((static_cast<const void*>(w.data()) == one.at("w").bytes.data()) == (past_alignment == 0));
        CHECK(one.view<float, 2>("w").data() == w.data());
    }
}

TEST_CASE_FIXTURE(scratch, "a struct is filled by its names, and converted") {
    const ml::safetensors weights(holding(file_of(two_layers())));
    network net;
    weights.load("net", net);
    REQUIRE(net.layers.size() == 2);
    CHECK(all_of(net.layers[0].weight) == floats{1, 2, 3, 4});
    CHECK(net.layers[0].bias == floats{-1, 7});
    CHECK(net.layers[1].weight.extent(1) == 2);
    CHECK(net.layers[1].bias == floats{-2});
    CHECK(net.step == 1000);

    std::array<linear, 2> two;
    weights.load("net.layers.", two);
    CHECK(all_of(two[1].weight) == floats{1, 2});

    Eigen::MatrixXf by_columns;
    weights.load("net.layers.0.weight", by_columns);
    CHECK(all_of(by_columns.reshaped()) == floats{1, 3, 2, 4});
}

TEST_CASE_FIXTURE(scratch, "floats of 8 bits") {
    const std::string bytes = words('<', 1, {0x01, 0x38, 0xfc, 0x7e, 0x7f});
    const ml::safetensors small(holding(file_of({{"a", "F8_E4M3", "5", bytes}, {"b", "F8_E5M2", "5", bytes}})));
    const auto a = small.load<float, 1>("a"), b = small.load<float, 1>("b");
    CHECK(floats{a(0), a(1), a(2), a(3)} == floats{0x1p-9, 1, -384, 448});
    CHECK(floats{b(0), b(1), b(2)} == floats{0x1p-16, 0.5, -INFINITY});
    CHECK((std::isnan(a(4)) && std::isnan(b(3)) && std::isnan(b(4))));
}

TEST_CASE_FIXTURE(scratch, "a wrong name, shape or type is named") {
    const ml::safetensors weights(holding(file_of(two_layers())));
    const std::string weight = "net.layers.0.weight";
    CHECK_ERROR("array.npy': it has no tensor named 'layers.0.weight'; the nearest name is 'net.layers.0.weight'",
                network net;
                weights.load("", net));
    CHECK_ERROR("'net.layers.0.weight' has shape (2, 2), but rank 1 was asked for", weights.load<float, 1>(weight));
    CHECK_ERROR("but rank 3 was asked for", weights.view<Eigen::bfloat16, 3>(weight));
    CHECK_ERROR("has shape (2, 2), but shape (2, 3) was asked for", ml::tensor<float, 2> w(2, 3);
                weights.load(weight, w));
    CHECK_ERROR("holds BF16, not float32; load converts", weights.view<float, 2>(weight));
    CHECK_ERROR("holds BF16, which cannot become int32", weights.load<std::int32_t, 2>(weight));
    CHECK_ERROR("holds 1000, which does not fit in int8", weights.load<std::int8_t, 0>("net.step"));
    CHECK_ERROR("more items below 'net.layers' than the 1", network net; net.layers.resize(1);
                weights.load("net", net));

    const scratch other;
    const ml::safetensors odd(other.holding(
        file_of({{"layers.99999999999999.bias", "F32", "2", one_two}, {"flags", "BOOL", "2", words('<', 1, {1, 2})}})));
    CHECK_ERROR("no tensor named 'layers.0.weight'", network net; odd.load("", net));
    CHECK_ERROR("neither 0 nor 1", odd.view<bool, 1>("flags"));
}

TEST_CASE_FIXTURE(scratch, "a load that throws leaves its target as it was") {
    const std::pair<stored, const char*> last_tensors[] = {
        {{"net.stop", "I32", "", words('<', 4, {1})}, "no tensor named 'net.step'"},
        {{"net.step", "I32", "2", words('<', 4, {1, 2})}, "has shape (2)"},
        {{"net.step", "F32", "", words('<', 4, {0})}, "cannot become int32"},
        {{"net.step", "I64", "", words('<', 8, {0x100000000})}, "does not fit"}};
    for (const auto& last : last_tensors) {
        auto tensors = two_layers();
        tensors.back() = last.first;
        const scratch own;
        const ml::safetensors wrong(own.holding(file_of(tensors)));
        network empty;
        CHECK_ERROR(last.second, wrong.load("net", empty));
        CHECK(empty.layers.empty());
        network sized{{{{}, {8, 9}}, {}}, 5};
        CHECK_ERROR(last.second, wrong.load("net", sized));
        CHECK(sized.layers[0].weight.size() == 0);
        CHECK(sized.layers[0].bias == floats{8, 9});
        CHECK(sized.step == 5);
    }
    const ml::safetensors uneven(holding(file_of({{"position", "F32", "1,2", one_two}, {"kind", "I8", "2", "\7\7"}})));
    std::vector<atom> atoms;
    CHECK_ERROR("'kind' has shape (2)", uneven.load("", atoms));
    CHECK(atoms.empty());
}

template <class T> struct no_memory : std::allocator<T> {
    template <class U> struct rebind {
        using other = no_memory<U>;
    };
    static T* allocate(std::size_t /*count*/) { throw std::bad_alloc(); }
};

TEST_CASE_FIXTURE(scratch, "so does one that runs out of memory") {
    const ml::safetensors file(holding(file_of({{"0", "F32", "2", one_two},
                                                {"1.0", "F32", "2", one_two},
                                                {"2", "F32", "1,2", one_two},
                                                {"3", "F32", "2", one_two}})));
    std::tuple<floats, std::vector<floats>, ml::tensor<float, 2>, std::vector<float, no_memory<float>>> target{
        {8, 9}, {}, ml::tensor<float, 2>(0, 7), {}};
    CHECK_THROWS_AS(file.load("", target), std::bad_alloc);
    CHECK(std::get<0>(target) == floats{8, 9});
    CHECK(std::get<1>(target).empty());
    CHECK(std::get<2>(target).extent(1) == 7);
}

TEST_CASE_FIXTURE(scratch, "a broken file is refused with its cause") {
    const auto with = [](const std::string& shape, const std::string& offsets) {
        return R"({"dtype":"U8","shape":)" + shape + R"(,"data_offsets":)" + offsets + "}";
    };
    const std::string first = R"({"a":)" + with("[2]", "[0,2]");
    const std::pair<std::string, const char*> cases[] = {
        {"", "truncated: it has only 0 bytes"},
        {words('<', 8, {100'000'001}) + "{}", "its header is oversized"},
        {words('<', 8, {~std::uint64_t{0}}) + "{}", "its header is oversized"},
        {words('<', 8, {3}) + "{}", "truncated: its header takes 3 bytes, but 2 follow"},
        {"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"},
        {"PK\3\4 and so on", "zip archive"},
        {raw_file("[]", ""), "its header is no JSON object"},
        {raw_file(R"({"a":)", ""), "its header is malformed"},
        {raw_file(R"({"a":)" + std::string(100000, '['), ""), "nested at most 16 deep"},
        {raw_file(first + R"(,"a":1})", "xy"), "at /a: this key is given twice"},
        {raw_file(R"({"__metadata__":{"a":1}})", ""), "must map strings to strings"},
        {raw_file(R"({"a":1})", ""), "'a' needs \"dtype\""},
        {raw_file(R"({"a":)" + with("[-2]", "[0,2]") + "}", "xy"), "'a' needs \"shape\""},
        {raw_file(R"({"a":)" + with("[2]", "[2,0]") + "}", "xy"), "must be a start and an end"},
        {raw_file(R"({"a":)" + with("[3]", "[0,2]") + "}", "xy"), "does not take the 2 bytes"},
        {raw_file(R"({"a":)" + with("[0,4294967296,4294967296]", "[0,0]") + "}", ""), "overflows 64 bits"},
        {raw_file(first + "}", "x"), "truncated: 'a' ends at byte 2 of the data, which has 1"},
        {raw_file(first + "}", "xyz"), "1 bytes follow the last tensor"},
        {raw_file(first + R"(,"b":)" + with("[2]", "[1,3]") + "}", "xyz"), "the bytes of 'b' overlap"},
        {raw_file(first + R"(,"b":)" + with("[1]", "[3,4]") + "}", "wxyz"), "before 'b' belong to no tensor"},
    };
    for (const auto& each : cases) CHECK_ERROR(each.second, ml::safetensors{holding(each.first)});
    CHECK_ERROR("not a regular file", ml::safetensors{folder});
}

TEST_CASE_FIXTURE(scratch, "a damaged header either loads or throws ml::error") {
    const std::string sound = file_of(two_layers());
    std::mt19937 random(1); // NOLINT(cert-msc32-c,cert-msc51-cpp)
    int refused = 0;
    constexpr int rounds = 500;
    for (int round = 0; round < rounds; ++round) {
        std::string damaged = sound;
        damaged[random() % damaged.size()] = "0129,[]{}\":.-e\xff"[random() % 16];
        network net;
        refused += int{error_of([&] { ml::safetensors(holding(damaged)).load("net", net); }) != "nothing was thrown"};
    }
    CHECK(refused > rounds / 2);
    CHECK(refused < rounds);
}

TEST_CASE_FIXTURE(scratch, "shards are found by their index") {
    const auto tensors = two_layers();
    std::ofstream(folder / "1.safetensors") << file_of({tensors[0], tensors[1]});
    std::ofstream(folder / "2.safetensors") << file_of({tensors[2], tensors[3]});
    const auto index = [&](const std::string& last_shard) {
        const auto path = folder / "model.safetensors.index.json";
        std::ofstream(path) << "\xef\xbb\xbf" << R"({"metadata": {"total_size": 20}, "weight_map": {
            "net.layers.1.weight": "1.safetensors", "net.layers.1.bias": "1.safetensors",
            "net.layers.0.weight": "2.safetensors", "net.layers.0.bias": ")"
                            << last_shard << "\"}}\r\n";
        return ml::safetensors(path);
    };
    const ml::safetensors shards = index("2.safetensors");
    std::vector<linear> layers;
    shards.load("net.layers", layers);
    CHECK(all_of(layers.at(0).weight) == floats{1, 2, 3, 4});
    CHECK(layers.at(1).bias == floats{-2});
    CHECK(shards.metadata() == std::map<std::string, std::string>{{"format", "pt"}, {"total_size", "20"}});

    CHECK_ERROR("puts 'net.layers.0.bias' in '1.safetensors', which lacks it", index("1.safetensors"));
    CHECK_ERROR("3.safetensors': No such file", index("3.safetensors"));
    CHECK_ERROR("does not lie in the folder of the index", index("a/../../2.safetensors"));
    std::ofstream(folder / "config.json") << R"({"hidden_size": 576})";
    CHECK_ERROR("it is no index", ml::safetensors{folder / "config.json"});
}

TEST_CASE_FIXTURE(scratch, "a saved file has the bytes that the format asks for, and loads again") {
    mixed given{{1, 2, 3}, {{{1, 2}, 5}, {{2, 1}, 6}}, {2, Eigen::MatrixXf(2, 2)}};
    std::get<1>(given.pair) << 1, 2, 1, 2;
    ml::save_safetensors(file, given, {{"by", "me"}});
    const std::string header = R"({"__metadata__":{"by":"me"},)"
                               R"("atoms.kind":{"data_offsets":[40,42],"dtype":"I8","shape":[2]},)"
                               R"("atoms.position":{"data_offsets":[8,24],"dtype":"F32","shape":[2,2]},)"
                               R"("odd":{"data_offsets":[42,45],"dtype":"I8","shape":[3]},)"
                               R"("pair.0":{"data_offsets":[0,8],"dtype":"F64","shape":[]},)"
                               R"("pair.1":{"data_offsets":[24,40],"dtype":"F32","shape":[2,2]}})";
    CHECK(contents() ==
          raw_file(header, words('<', 8, {0x4000000000000000}) + one_two + words('<', 4, {0x40000000, 0x3f800000}) +
                               one_two + one_two + "\5\6\1\2\3"));

    mixed again{};
    ml::safetensors(file).load("", again);
    REQUIRE(again.atoms.size() == 2);
    CHECK(again.atoms[1].position[0] == 2);
    CHECK(again.atoms[1].kind == 6);
    CHECK(again.odd[2] == 3);
    CHECK(again.pair == given.pair);
}

TEST_CASE_FIXTURE(scratch, "an array of structs also loads from numbered items") {
    const ml::safetensors items(holding(file_of({{"0.position", "F32", "2", one_two}, {"0.kind", "I8", "1", "\7"}})));
    std::vector<atom> atoms;
    items.load("", atoms);
    REQUIRE(atoms.size() == 1);
    CHECK(atoms[0].position[1] == 2);
    CHECK(atoms[0].kind == 7);
}

TEST_CASE_FIXTURE(scratch, "a failed save leaves the old file, and a mapped file outlasts a new one") {
    const std::string old = file_of({{"w", "F32", "2", one_two}});
    const ml::safetensors before(holding(old));
    CHECK_ERROR("must be UTF-8", ml::save_safetensors(file, named{{"\xff", {}}}));
    CHECK_ERROR("reserves the name", ml::save_safetensors(file, named{{"__metadata__", {}}}));
    CHECK_ERROR("two tensors are named 'a.b.c'",
                ml::save_safetensors(file, std::map<std::string, named>{{"a", {{"b.c", {}}}}, {"a.b", {{"c", {}}}}}));

    const auto cause = error_on_small_disk([&] { ml::save_safetensors(file, named{{"w", floats(10000)}}); });
    CHECK(cause == doctest::Contains("cannot save"));
    CHECK(contents() == old);
    CHECK(file_count() == 1);

    ml::save_safetensors(file, named{{"w", {7}}});
    CHECK(before.view<float, 1>("w")(1) == 2);
    CHECK(ml::safetensors(file).load<float, 1>("w")(0) == 7);
}

TEST_CASE_FIXTURE(scratch, "shards are saved with their index, and replace those of an earlier save") {
    const auto whole = folder / "model.safetensors";
    const files others{{"model-0000x-of-00002.safetensors", "a"}, {"other-00001-of-00002.safetensors", "b"}};
    for (const auto& [name, bytes] : others) std::ofstream(folder / name) << bytes;
    const named given{{"a", {1}}, {"b", {2}}, {"c", {3, 4, 5}}, {"d", {1, 2}}};
    CHECK(ml::save_sharded_safetensors(whole, given, 28) == whole);
    CHECK(file_count() == 3);
    ml::save_sharded_safetensors(whole, given, 1);
    CHECK(file_count() == 7);

    const auto index = ml::save_sharded_safetensors(whole, given, 8, {{"by", "me"}});
    CHECK(index == folder / "model.safetensors.index.json");
    CHECK(file_count() == 6);
    const files saved = files_in(folder);
    CHECK(nlohmann::json::parse(saved.at(index.filename())) == nlohmann::json::parse(R"({
        "metadata": {"by": "me", "total_size": 28},
        "weight_map": {"a": "model-00001-of-00003.safetensors", "b": "model-00001-of-00003.safetensors",
                       "c": "model-00002-of-00003.safetensors", "d": "model-00003-of-00003.safetensors"}})"));
    CHECK(saved.at("model-00003-of-00003.safetensors") ==
          raw_file(R"({"__metadata__":{"by":"me"},"d":{"data_offsets":[0,8],"dtype":"F32","shape":[2]}})", one_two));
    CHECK(all_of(ml::safetensors(index).load<float, 1>("c")) == floats{3, 4, 5});

    const named last_too_large{{"a", {7, 7}}, {"b", {7, 7}}, {"c", floats(300)}};
    CHECK(error_on_small_disk([&] { ml::save_sharded_safetensors(whole, last_too_large, 8); }) ==
          doctest::Contains("00003-of-00003.safetensors': File too large"));
    CHECK_ERROR("must be positive", ml::save_sharded_safetensors(whole, given, 0));
    CHECK_ERROR("not that of its index", ml::save_sharded_safetensors(index, given, 8));
    CHECK(files_in(folder) == saved);

    ml::save_sharded_safetensors(whole, given, 1000);
    std::filesystem::remove(whole);
    CHECK(files_in(folder) == others);
}
