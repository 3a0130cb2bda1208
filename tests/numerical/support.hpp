#pragma once

// Most tests here trace at run time. The interpreter then calls the host's own routines, in double.

#include "autodiff/derived_call.hpp"

#include <memlet/fft.hpp>
#include <memlet/json.hpp>
#include <memlet/linalg.hpp>
#include <memlet/random.hpp>
#include <memlet/sort.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

namespace memlet::testing {

/// Between -1 and 1, with no pattern.
template <class... Extents> reals<sizeof...(Extents)> noise(unsigned seed, Extents... extents) {
    reals<sizeof...(Extents)> made = some(0, extents...);
    for (double& element : made.elements)
        element = (static_cast<double>(seed = (seed * 1664525U) + 1013904223U) / 0x1p31) - 1;
    return made;
}

/// The arrays that a kernel returns.
template <class Kernel, class... Arguments>
std::vector<numbers> arrays_from(Kernel kernel, const Arguments&... arguments) {
    const outcome found = interpret(optimised(program_of<Arguments...>(kernel)), {arguments...});
    REQUIRE(found.violation == "");
    REQUIRE(!found.refused);
    return {found.arrays.begin() + sizeof...(Arguments), found.arrays.end()};
}

template <class Kernel, class... Arguments> bool is_refused(Kernel kernel, const Arguments&... arguments) {
    return interpret(optimised(program_of<Arguments...>(kernel)), {arguments...}).refused;
}

/// Whether all results of a kernel, each a difference of what should be equal, are near 0.
template <class Kernel, class... Arguments> bool vanishes(Kernel kernel, const Arguments&... arguments) {
    return std::ranges::all_of(arrays_from(kernel, arguments...), [](const numbers& result) {
        return std::ranges::all_of(result.elements, [](double element) { return std::abs(element) < 1e-10; });
    });
}

} // namespace memlet::testing
