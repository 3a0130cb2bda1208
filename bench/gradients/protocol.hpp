#pragma once

// How a C++ side takes its arguments from compare.py, and answers.

#include <memlet/npy.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <filesystem>
#include <iostream>
#include <string>
#include <type_traits>
#include <vector>

namespace gradients {

namespace ml = memlet;

struct folder {
    std::filesystem::path path;

    template <class T, std::size_t Rank> ml::tensor<T, Rank> load(const std::string& name) const {
        return ml::load_npy<T, Rank>(path / (name + ".npy"));
    }

    template <class... Results> void save(const Results&... results) const {
        int count = 0;
        const auto save_one = [&]<class Result>(const Result& result) {
            const std::filesystem::path file = path / ("result" + std::to_string(count++) + ".npy");
            if constexpr (std::is_arithmetic_v<Result>)
                ml::save_npy(file, std::vector<Result>{result});
            else
                ml::save_npy(file, result);
        };
        (save_one(results), ...);
        std::cout << count << '\n' << std::flush;
    }
};

/// Prints the median of the calls that fit in a tenth of a second, or the time of one.
template <class Work> void answer_with_time(const Work& work) {
    using clock = std::chrono::steady_clock;
    std::vector<double> seconds;
    for (const auto begin = clock::now(); clock::now() - begin < std::chrono::milliseconds(100);) {
        const auto start = clock::now();
        const auto result = work();
        __asm__ volatile("" : : "g"(&result) : "memory");
        seconds.push_back(std::chrono::duration<double>(clock::now() - start).count());
    }
    std::ranges::sort(seconds);
    std::cout << seconds[seconds.size() / 2] << '\n' << std::flush;
}

} // namespace gradients
