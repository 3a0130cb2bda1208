#pragma once

#include "common.hpp"

#include <cstdint>

namespace gallery {

/// Returns the mean of data in each of `bins` equal rings between the least and the greatest radius; NaN for an empty
/// ring. data and radius have N elements.
inline constexpr auto azimint_hist = ml::kernel([](auto data, auto radius, auto bins) {
    auto least = ml::min_of(radius);
    auto bins_per_unit = bins / (ml::max_of(radius) - least);
    auto bin = ml::min(ml::cast<std::int64_t>((radius(i) - least) * bins_per_unit), bins - 1);
    auto count = ml::zeros<std::int64_t>(bins);
    auto total = ml::zeros<double>(bins);
    count(bin) += 1;
    total(bin) += data(i);
    return total / count;
});

} // namespace gallery
