#pragma once

// Builds .npy files byte by byte, from the format's specification and with none of the library's code.

#include <doctest/doctest.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <iterator>
#include <random>
#include <string>

namespace npy_files {

/// Each word as `width` bytes, in the order '<' or '>'.
inline std::string words(char order, int width, std::initializer_list<std::uint64_t> values) {
    std::string bytes;
    for (const std::uint64_t value : values)
        for (int k = 0; k < width; ++k) bytes += static_cast<char>(value >> (8 * (order == '<' ? k : width - 1 - k)));
    return bytes;
}

inline std::string dictionary(const std::string& descr, const std::string& shape, const std::string& order = "False") {
    return "{'descr': '" + descr + "', 'fortran_order': " + order + ", 'shape': " + shape + ", }";
}

inline std::string npy(std::string header, const std::string& data, int version = 1, std::size_t alignment = 64) {
    const int length_bytes = version == 1 ? 2 : 4;
    while ((8 + length_bytes + header.size() + 1) % alignment != 0) header += ' ';
    header += '\n';
    return "\x93NUMPY" + std::string{static_cast<char>(version), 0} + words('<', length_bytes, {header.size()}) +
           header + data;
}

/// A folder that lasts for one test case.
struct scratch {
    std::filesystem::path folder =
        std::filesystem::temp_directory_path() / ("memlet-test-" + std::to_string(std::random_device{}()));
    std::filesystem::path file = folder / "array.npy";

    scratch() { std::filesystem::create_directory(folder); }
    scratch(const scratch&) = delete;
    scratch& operator=(const scratch&) = delete;
    ~scratch() { std::filesystem::remove_all(folder); }

    const std::filesystem::path& holding(const std::string& bytes) const {
        std::ofstream(file, std::ios::binary) << bytes;
        return file;
    }

    std::string contents() const {
        std::ifstream in(file, std::ios::binary);
        return {std::istreambuf_iterator<char>(in), {}};
    }

    std::ptrdiff_t file_count() const { return std::distance(std::filesystem::directory_iterator(folder), {}); }
};

} // namespace npy_files
