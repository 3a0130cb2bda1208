// Compiled once for each set of flags, with PATH as the name of its function.

#include "paths.hpp"

#ifndef PATH
#define PATH baseline
#endif

void mixing::PATH(outcome& out, const ml::tensor<float, 2>& x, ml::array_view<float, 2> twice) {
    ml::tensor<float, 2> y(x.extent(0), x.extent(1));
    out.sums = layer(y, x, x);
    out.product = y;
    out.plan = layer.explain(y, x, x);
    twice = twice + twice;
}
