#pragma once

#include "common.hpp"

namespace gallery {

/// Fourth-order horizontal diffusion with limited fluxes. out and coeff are I x J x K; in is (I + 4) x (J + 4) x K.
inline constexpr auto hdiff = ml::kernel([](auto in, auto out, auto coeff) {
    auto limited = [](auto flux, auto slope) { return ml::where(flux * slope > 0, 0, flux); };
    auto lap =
        ml::map(i, j, k, 4 * in(i, j, k) - (in(i + 1, j, k) + in(i - 1, j, k) + in(i, j + 1, k) + in(i, j - 1, k)));
    auto flux_i = ml::map(i, j, k, limited(lap(i + 1, j, k) - lap(i, j, k), in(i + 1, j, k) - in(i, j, k)));
    auto flux_j = ml::map(i, j, k, limited(lap(i, j + 1, k) - lap(i, j, k), in(i, j + 1, k) - in(i, j, k)));
    auto outflow = ml::map(i, j, k, flux_i(i, j, k) - flux_i(i - 1, j, k) + flux_j(i, j, k) - flux_j(i, j - 1, k));
    out(i, j, k) = in(i + 2, j + 2, k) - coeff(i, j, k) * outflow(i + 2, j + 2, k);
});

} // namespace gallery
