#pragma once

// The arrays of the plain loops, and seeded values for them.
//
// For each kernel, `<name>_inputs(sizes...)` makes a tuple of its arguments. The function `<name>` takes an array for
// each one that the kernel returns, and then those arguments.

#include <memlet/data/tensor.hpp>

#include <complex>
#include <cstdint>
#include <limits>
#include <random>

namespace gallery::plain {

using std::int64_t;
using complex = std::complex<double>;
using vector = memlet::tensor<double, 1>;
using matrix = memlet::tensor<double, 2>;
using field = memlet::tensor<double, 3>;

/// Values spread evenly from `low` to `high`. The seed tells arrays apart.
struct uniform {
    unsigned seed;
    double low = -1;
    double high = 1;

    template <class T = double, class... Extents>
    memlet::tensor<T, sizeof...(Extents)> array(Extents... extents) const {
        memlet::tensor<T, sizeof...(Extents)> result(extents...);
        // The standard fixes the engine's output, but not that of its distributions.
        std::mt19937 engine(seed);
        for (T& element : result)
            element = static_cast<T>(low + (high - low) * static_cast<double>(engine()) * 0x1p-32);
        return result;
    }
};

/// An output in which any element that is skipped, or read too early, shows.
template <class T = double, class... Extents> memlet::tensor<T, sizeof...(Extents)> unwritten(Extents... extents) {
    memlet::tensor<T, sizeof...(Extents)> result(extents...);
    for (T& element : result) {
        if constexpr (std::numeric_limits<T>::is_integer)
            element = std::numeric_limits<T>::max();
        else
            element = std::numeric_limits<float>::quiet_NaN();
    }
    return result;
}

} // namespace gallery::plain
