#pragma once

#include "lang/support.hpp"

#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>
#include <string>

using namespace ml::indices;
using namespace support;

inline std::string text_of(const std::filesystem::path& file) {
    std::ostringstream text;
    text << std::ifstream(file).rdbuf();
    return text.str();
}

/// Takes what a sample prints, and gives it a folder of its own for the files that it writes.
class sample_surroundings {
public:
    sample_surroundings() {
        std::filesystem::remove_all(folder_);
        std::filesystem::create_directory(folder_);
        std::filesystem::current_path(folder_);
    }
    sample_surroundings(const sample_surroundings&) = delete;
    sample_surroundings& operator=(const sample_surroundings&) = delete;
    ~sample_surroundings() {
        stop_listening();
        std::filesystem::current_path(folder_before_);
    }

    /// doctest prints to the same stream, so ask this before the first check.
    doctest::String printed() {
        stop_listening();
        return printed_.str().c_str();
    }

private:
    void stop_listening() { std::cout.rdbuf(buffer_before_); }

    std::filesystem::path folder_before_ = std::filesystem::current_path();
    std::filesystem::path folder_ = MEMLET_BLOCKS_DIR "/files";
    std::ostringstream printed_;
    std::streambuf* buffer_before_ = std::cout.rdbuf(printed_.rdbuf());
};

/// Arguments for the kernel `dense`, and the result that it must give.
struct dense_layer {
    matrix X = sample(1, 3, 4), W = sample(2, 4, 5), Y{3, 5};
    floats b = sample(3, 5);

    values expected() const {
        return tabulate(3, 5, [&](int r, int c) {
            return std::max(0.0, total(4, [&](int t) { return X(r, t) * W(t, c); }) + b(c));
        });
    }
};

inline values blurred(const matrix& in) {
    return tabulate(in.extent(0), in.extent(1),
                    [&](int r, int c) {
                        const bool is_edge = r == 0 || c == 0 || r + 1 == in.extent(0) || c + 1 == in.extent(1);
                        return is_edge ? 0 : total(9, [&](int t) { return in(r - 1 + (t / 3), c - 1 + (t % 3)); }) / 9;
                    })
        .within(1e-5);
}
