#pragma once

#include "common.hpp"

namespace gallery {

/// Multiplies every row of a by c4, in place. a is nr x nq x np and c4 is np x np.
inline constexpr auto doitgen = ml::kernel([](auto nr, auto nq, auto np, auto a, auto c4) {
    auto rows = ml::reshape(a, nr * nq, np);
    a = ml::reshape(ml::matmul(rows, c4), nr, nq, np);
});

} // namespace gallery
