// Continues a sequence of tokens with the likeliest ones, and prints each on a line. language_model/complete.py turns
// text into tokens and back.
//
//   language_model FOLDER COUNT STOP [LOGITS] < tokens
//
// It ends after COUNT tokens or the token STOP. The logits of each step go to the safetensors file LOGITS.

#include "language_model/checkpoint.hpp"
#include "language_model/sequence.hpp"

#include <memlet/safetensors.hpp>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <iostream>
#include <iterator>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace {

/// Returns the logits of each step.
auto complete(const std::filesystem::path& folder, std::vector<int> tokens, int count, int stop) {
    const auto settings = language_model::load_settings(folder);
    const auto weights = language_model::load_weights(folder);
    const auto prompt_length = std::ssize(tokens);
    language_model::sequence text(weights, settings, prompt_length + count);

    std::vector<memlet::tensor<float, 1>> logits;
    std::chrono::duration<double, std::milli> reading{}, writing{};
    do {
        const auto start = std::chrono::steady_clock::now();
        logits.push_back(text.read(tokens));
        (logits.size() == 1 ? reading : writing) += std::chrono::steady_clock::now() - start;
        tokens = {static_cast<int>(std::ranges::max_element(logits.back()) - logits.back().begin())};
        std::cout << tokens[0] << '\n' << std::flush;
    } while (std::ssize(logits) < count && tokens[0] != stop);
    std::fprintf(stderr, "%td tokens of prompt in %.0f ms, and %td more in %.0f ms\n", prompt_length, reading.count(),
                 std::ssize(logits) - 1, writing.count());
    return logits;
}

} // namespace

int main(int argc, char** argv) {
    try {
        if (argc != 4 && argc != 5) throw std::invalid_argument("the arguments are FOLDER COUNT STOP [LOGITS]");
        std::vector<int> prompt(std::istream_iterator<int>(std::cin), {});
        if (prompt.empty() || !std::cin.eof()) throw std::invalid_argument("the input must be one or more integers");
        const int count = std::stoi(argv[2]);
        if (count < 1) throw std::invalid_argument("the count must be at least 1");
        const auto logits = complete(argv[1], std::move(prompt), count, std::stoi(argv[3]));
        if (argc == 5) memlet::save_safetensors(argv[4], logits);
        return 0;
    } catch (const std::exception& failure) {
        std::fprintf(stderr, "language_model: %s\n", failure.what());
        return 2;
    }
}
