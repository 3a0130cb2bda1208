#pragma once

// Random choices that are the same with every compiler and standard library.

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <vector>

namespace memlet::testing {

class dice {
public:
    explicit dice(std::uint64_t seed) : state_(seed * 0xd1342543de82ef95) {}

    /// From 0 up to but not including `count`.
    int below(int count) {
        std::uint64_t bits = state_ += 0x9e3779b97f4a7c15; // SplitMix64
        bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
        bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
        return static_cast<int>((bits ^ (bits >> 31)) % static_cast<std::uint64_t>(count));
    }

    int between(int first, int last) { return first + below(last - first + 1); }
    bool one_in(int count) { return below(count) == 0; }

    template <class T> T pick(std::initializer_list<T> among) {
        return among.begin()[below(static_cast<int>(among.size()))];
    }
    template <class T> T pick(const std::vector<T>& among) {
        return among[static_cast<std::size_t>(below(static_cast<int>(among.size())))];
    }

private:
    std::uint64_t state_;
};

/// Lets an environment variable lengthen or move a sweep.
inline int setting(const char* variable, int otherwise) {
    const char* const text = std::getenv(variable);
    return text == nullptr ? otherwise : std::atoi(text);
}

} // namespace memlet::testing
