#include "npbench/loops/stencils.hpp"
#include "comparison.hpp"

#include <gallery/jacobi_2d.hpp>

#include <memory>
#include <vector>

namespace bench {
namespace {

sides jacobi_out_of_cache() {
    static constexpr int steps = 17;
    struct grids {
        ml::tensor<double, 2> a, b;
    };
    ml::tensor<double, 2> start(4000, 4000);
    fill_randomly(start);
    const auto d = std::make_shared<grids>(grids{start, start});
    grids expected = *d;
    gallery::jacobi_2d(steps, d->a, d->b);
    npbench::loops::jacobi_2d(steps, expected.a, expected.b);
    require_close(d->a, expected.a, 1e-12);
    require_close(d->b, expected.b, 1e-12);
    return {timed([d] { gallery::jacobi_2d(steps, d->a, d->b); }),
            timed([d] { npbench::loops::jacobi_2d(steps, d->a, d->b); })};
}

} // namespace

void add_stencils(std::vector<comparison>& rows) {
    rows.push_back({"stencil: jacobi_2d, 4000^2, 32 sweeps", "OpenMP loops", 2, 2, jacobi_out_of_cache});
}

} // namespace bench
