#pragma once

#include "common.hpp"

namespace gallery {

/// Returns a sparse M x N matrix times x. Row i holds the entries of col and val from start(i) up to start(i + 1).
inline constexpr auto spmv = ml::kernel([](auto start, auto col, auto val, auto x) {
    auto rows = start.extent(0) - 1;
    return ml::map(i.in(0, rows), ml::sum(p.in(start(i), start(i + 1)), val(p) * x(col(p))));
});

} // namespace gallery
