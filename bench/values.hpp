#pragma once

// The data that both sides get, and the check that they agree.

#include <cmath>
#include <cstddef>
#include <iterator>
#include <random>
#include <stdexcept>
#include <string>
#include <type_traits>

namespace bench {

template <class Array> void fill_randomly(Array& array) {
    static std::mt19937 random(1);
    std::uniform_real_distribution<float> values(-2, 2);
    for (auto& element : array) element = std::remove_reference_t<decltype(element)>(values(random));
}

/// `tolerance` is relative to each expected value, or to `floor` where that is larger.
template <class Ours, class Expected>
void require_close(const Ours& ours, const Expected& expected, double tolerance, double floor = 1) {
    if (std::ssize(ours) != std::ssize(expected)) throw std::runtime_error("the results differ in size");
    for (std::ptrdiff_t at = 0; at < std::ssize(ours); ++at) {
        const double wanted = expected.data()[at];
        const double got = ours.data()[at];
        if (!(std::abs(got - wanted) <= tolerance * std::fmax(std::abs(wanted), floor)))
            throw std::runtime_error("element " + std::to_string(at) + " is " + std::to_string(got) + ", not " +
                                     std::to_string(wanted));
    }
}

} // namespace bench
