#include "comparison.hpp"

#include <gallery/adi.hpp>
#include <gallery/cholesky.hpp>
#include <gallery/plain/solvers.hpp>
#include <gallery/trisolv.hpp>
#include <gallery/vadv.hpp>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <tuple>
#include <vector>

namespace bench {
namespace {

namespace plain = gallery::plain;

/// Each call starts from the same value of the argument `Output`, which both sides pay to restore.
template <std::size_t Output, class Kernel, class Loops, class Inputs>
sides against_loops(const Kernel& kernel, Loops* loops, const Inputs& inputs) {
    const auto arguments = std::make_shared<Inputs>(inputs);
    const auto start = std::make_shared<std::tuple_element_t<Output, Inputs>>(std::get<Output>(inputs));
    const auto from_start = [=](const auto& work) {
        std::ranges::copy(*start, std::get<Output>(*arguments).begin());
        std::apply(work, *arguments);
    };
    from_start(loops);
    const auto expected = std::get<Output>(*arguments);
    from_start(kernel);
    require_close(std::get<Output>(*arguments), expected, 1e-9, std::abs(std::ranges::max(expected)));
    return {timed([=] { from_start(kernel); }), timed([=] { from_start(loops); })};
}

/// A BLAS with threads of its own could fight with OpenMP's for the cores.
sides maps_between_products() {
    static constexpr int size = 512;
    static constexpr int trips = 20;
    static constexpr auto steps = ml::kernel([](auto y, auto x, auto w, auto count, auto maps, auto products) {
        ml::loop(0, count, [&](auto) {
            ml::when(maps, [&] { x = ml::tanh(y + x); });
            ml::when(products, [&] { y = ml::matmul(x, w); });
        });
    });
    struct data {
        ml::tensor<float, 2> y{size, size}, x{size, size}, w{size, size};
    };
    const auto d = std::make_shared<data>();
    fill_randomly(d->x);
    for (int at = 0; at < size; ++at) d->w(at, at) = 2;
    auto expected = d->x;
    for (float& element : expected) element = 2 * std::tanh(element);
    steps(d->y, d->x, d->w, 1, true, true);
    require_close(d->y, expected, 1e-5);
    return {timed([d] { steps(d->y, d->x, d->w, trips, true, true); }), timed([d] {
                steps(d->y, d->x, d->w, trips, true, false);
                steps(d->y, d->x, d->w, trips, false, true);
            })};
}

} // namespace

void add_control(std::vector<comparison>& rows) {
    rows.push_back({"control: vadv, 112 x 112 x 80", "plain loops", 0, 1,
                    [] { return against_loops<0>(gallery::vadv, plain::vadv, plain::vadv_inputs(112, 112, 80)); }});
    rows.push_back({"control: adi, 200^2, 20 steps", "plain loops", 0, 1,
                    [] { return against_loops<2>(gallery::adi, plain::adi, plain::adi_inputs(20, 200)); }});
    rows.push_back({"control: cholesky, 300^2", "plain loops", 0, 1,
                    [] { return against_loops<0>(gallery::cholesky, plain::cholesky, plain::cholesky_inputs(300)); }});
    rows.push_back({"control: trisolv, 5000^2", "plain loops", 0, 1,
                    [] { return against_loops<1>(gallery::trisolv, plain::trisolv, plain::trisolv_inputs(5000)); }});
    rows.push_back({"control: a map, then a GEMM, 512^2", "the two alone", 0, 2, maps_between_products});
}

} // namespace bench
