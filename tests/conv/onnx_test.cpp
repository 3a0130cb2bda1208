// ONNX's own tests of Conv, as conv.tsv lists them, and of ConvTranspose. $MEMLET_ONNX_DATA is the folder
// `backend/test/data` of the onnx package; by default it is where Debian's libonnx-testdata puts that.

#include "cases.hpp"
#include "conv/layer.hpp"

#include <doctest/doctest.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>
#include <string_view>

namespace conv_tests {
namespace {

std::filesystem::path onnx_data() {
    const char* const named = std::getenv("MEMLET_ONNX_DATA");
    return named != nullptr ? named : "/usr/share/libonnx-testdata/data";
}

std::string contents_of(const std::filesystem::path& file) {
    std::ifstream stream(file, std::ios::binary);
    REQUIRE(stream.is_open());
    return {std::istreambuf_iterator<char>(stream), {}};
}

/// The fields of a protocol buffer that have this number, and a length.
std::vector<std::string> fields_of(std::string_view message, std::uint64_t number) {
    const auto next_integer = [&message] {
        std::uint64_t value = 0;
        for (int shift = 0;; shift += 7) {
            const auto byte = static_cast<unsigned char>(message.at(0));
            message.remove_prefix(1);
            value |= std::uint64_t{byte & 127U} << shift;
            if (byte < 128) return value;
        }
    };
    std::vector<std::string> found;
    while (!message.empty()) {
        const std::uint64_t key = next_integer();
        const std::uint64_t value = next_integer();
        if (key % 8 == 0) continue;
        REQUIRE(key % 8 == 2);
        if (key / 8 == number) found.emplace_back(message.substr(0, value));
        message = message.substr(value);
    }
    return found;
}

std::vector<double> elements_of(const std::string& tensor) {
    constexpr int raw_data = 9;
    const std::string bytes = fields_of(tensor, raw_data).at(0);
    std::vector<float> elements(bytes.size() / sizeof(float));
    std::memcpy(elements.data(), bytes.data(), bytes.size());
    return {elements.begin(), elements.end()};
}

template <std::size_t Rank> void fill(strided_array<float, Rank>& array, const std::vector<double>& elements) {
    std::size_t next = 0;
    array.for_each_position([&](const auto& at) { array[at] = static_cast<float>(elements.at(next++)); });
    REQUIRE(next == elements.size());
}

/// Missing spatial axes, which come first, get `filler`.
template <std::size_t Size> std::array<int64_t, Size> numbers_in(std::string text, int64_t filler) {
    std::ranges::replace_if(text, [](char letter) { return letter == 'x' || letter == ','; }, ' ');
    std::istringstream words(text);
    std::vector<int64_t> numbers(std::istream_iterator<int64_t>(words), {});
    numbers.insert(numbers.begin() + (Size - 3), Size - numbers.size(), filler);
    std::array<int64_t, Size> all{};
    std::ranges::copy(numbers, all.begin());
    return all;
}

TEST_CASE("ONNX's stored outputs" * doctest::skip(cases_are_absent() || !std::filesystem::is_directory(onnx_data()))) {
    std::ifstream lines(cases_folder() / "conv.tsv");
    std::string line;
    std::getline(lines, line);
    int rows = 0;
    for (; std::getline(lines, line); ++rows) {
        std::istringstream words(line);
        const std::vector<std::string> row(std::istream_iterator<std::string>(words), {});
        INFO(row.at(0));
        const std::filesystem::path data = onnx_data() / row[0] / "test_data_set_0";
        constexpr int graph = 7, initializer = 5;
        std::vector<std::string> stored =
            fields_of(fields_of(contents_of(data / "../model.onnx"), graph).at(0), initializer);
        if (row.at(13) != "initializer") stored = {contents_of(data / row[13])};

        for (const order layout : {order::channels_first, order::channels_last}) {
            layer<float, 3> given{numbers_in<3>(row[6], 1),
                                  numbers_in<3>(row[8], 0),
                                  numbers_in<3>(row[9], 0),
                                  numbers_in<3>(row[7], 1),
                                  std::stoll(row[11]),
                                  {},
                                  {},
                                  {},
                                  {}};
            dice random(1);
            given.allocate(numbers_in<5>(row[3], 1), numbers_in<5>(row[4], 1), random, {layout, layout, layout});
            REQUIRE(given.y.extents == numbers_in<5>(row[12], 1));
            fill(given.x, elements_of(contents_of(data / "input_0.pb")));
            fill(given.w, elements_of(stored.at(0)));
            fill(given.bias, row[5] == "1" ? elements_of(stored.at(1)) : std::vector<double>(given.bias.memory.size()));
            const std::vector<double> expected = elements_of(contents_of(data / "output_0.pb"));
            for (const std::string expansion : expansions) {
                INFO(expansion);
                convolve(given, expansion);
                CHECK(given.difference_from(expected, 1e-5) == "");
            }
        }
    }
    CHECK(rows > 30);
}

TEST_CASE("ONNX's stored outputs of ConvTranspose" * doctest::skip(!std::filesystem::is_directory(onnx_data()))) {
    struct stored_case {
        const char *name, *input, *filters, *output, *stride, *pad, *pad_end, *output_pad, *dilation;
    };
    for (const stored_case& row : std::initializer_list<stored_case>{
             {"node/test_convtranspose", "1x1x3x3", "1x2x3x3", "1x2x5x5", "", "", "", "", ""},
             {"node/test_convtranspose_1d", "1x1x3", "1x2x3", "1x2x5", "", "", "", "", ""},
             {"node/test_convtranspose_3d", "1x1x3x4x5", "1x2x3x3x3", "1x2x5x6x7", "", "", "", "", ""},
             {"node/test_convtranspose_autopad_same", "1x1x3x3", "1x2x3x3", "1x2x6x6", "2,2", "", "1,1", "", ""},
             {"node/test_convtranspose_dilations", "1x1x3x3", "1x1x2x2", "1x1x5x5", "", "", "", "", "2,2"},
             {"node/test_convtranspose_pad", "1x1x3x3", "1x2x3x3", "1x2x10x8", "3,2", "", "", "1,1", ""},
             {"node/test_convtranspose_pads", "1x1x3x3", "1x2x3x3", "1x2x7x3", "3,2", "1,2", "1,2", "", ""},
             {"pytorch-converted/test_ConvTranspose2d", "1x3x7x6", "3x4x3x3", "1x4x20x12", "3,2", "1,1", "1,1", "1,1",
              ""}}) {
        INFO(row.name);
        const std::filesystem::path data = onnx_data() / row.name / "test_data_set_0";
        constexpr int graph = 7, initializer = 5;
        std::vector<std::string> stored =
            fields_of(fields_of(contents_of(data / "../model.onnx"), graph).at(0), initializer);
        if (stored.empty()) stored = {contents_of(data / "input_1.pb")};

        layer<float, 3> given{numbers_in<3>(row.stride, 1),
                              numbers_in<3>(row.pad, 0),
                              numbers_in<3>(row.pad_end, 0),
                              numbers_in<3>(row.dilation, 1),
                              1,
                              {},
                              {},
                              {},
                              {}};
        dice random(1);
        given.allocate(numbers_in<5>(row.output, 1), numbers_in<5>(row.filters, 1), random, {});
        REQUIRE(given.y.extents == numbers_in<5>(row.input, 1));
        given.bias = {{given.x.extents[1]}, order::channels_first, random};
        fill(given.y, elements_of(contents_of(data / "input_0.pb")));
        fill(given.w, elements_of(stored[0]));
        fill(given.bias, stored.size() > 1 ? elements_of(stored[1]) : std::vector<double>(given.bias.memory.size()));
        convolve_transposed(given, numbers_in<3>(row.output_pad, 0));
        given.y = given.x;
        CHECK(given.difference_from(elements_of(contents_of(data / "output_0.pb")), 1e-5) == "");
    }
}

} // namespace
} // namespace conv_tests
