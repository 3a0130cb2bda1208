#pragma once

#include "common.hpp"

namespace gallery {

/// Centres the columns of data in place, and returns their covariance matrix. data is samples x features.
inline constexpr auto covariance = ml::kernel([](auto features, auto samples, auto data) {
    data -= ml::mean(ml::axis<0>, data);
    return ml::map(i.in(0, features), j.in(0, features), ml::sum(k, data(k, i) * data(k, j)) / (samples - 1));
});

} // namespace gallery
