// The convolutions that derivatives and ml::conv_transpose are made of, against plain loops.

#include "conv/layer.hpp"
#include "cuda/support.hpp"

#include <memlet/grad.hpp>

namespace {

TEST_CASE("the gradients of seeded random convolutions") {
    constexpr auto gradients =
        ml::vjp<0, 1>(ml::kernel([](auto x, auto w, auto stride, auto pad, auto end, auto dilation, auto groups) {
            return ml::conv(x, w,
                            {.stride = stride, .pad = pad, .pad_end = end, .dilation = dilation, .groups = groups});
        }));
    for (int seed = 1; seed <= ml::testing::setting("MEMLET_SWEEP_LAYERS", 30); ++seed) {
        CAPTURE(seed);
        auto given = conv_tests::random_layer<float, 1>(seed, 8'000);
        conv_tests::dice random(1);
        given.y.fill(random);
        const auto found =
            gradients.on(support::gpu())(given.x.view(), given.w.view(), given.stride[0], given.pad[0],
                                         given.pad_end[0], given.dilation[0], given.groups, given.y.view());
        // The operands have few bits, so no sum rounds.
        support::values expected[2];
        for (int n = 0; auto& gradient : given.expected_gradients()) {
            gradient.for_each_position([&](const auto& at) { expected[n].all.push_back(gradient[at]); });
            ++n;
        }
        CHECK(support::fetched(std::get<1>(found)) == expected[0]);
        CHECK(support::fetched(std::get<2>(found)) == expected[1]);
    }
}

} // namespace
