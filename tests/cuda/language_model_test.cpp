#include "cuda/support.hpp"
#include "examples/tiny_model.hpp"
#include "language_model/sequence.hpp"

#include <span>
#include <vector>

namespace {

struct cache_on_device {
    ml::cuda::tensor<float, 3> keys, values;
};

} // namespace

MEMLET_STRUCT(cache_on_device, keys, values);

TEST_CASE("the language model reads a prompt, and then a token at a time") {
    using namespace tiny_model;
    constexpr int capacity = 11;
    const lm::weights model = random_model();
    const std::vector<int> tokens = some_tokens(capacity);
    const std::vector<values> expected = by_loops(model, tokens);
    const lm::rotation_table rotation = lm::rotations(settings, capacity);
    const auto empty = [] { return ml::cuda::tensor<float, 3>(shared_heads, capacity, width); };
    cache_on_device caches[] = {{empty(), empty()}, {empty(), empty()}};
    std::int64_t done = 0;
    for (const int count : {9, 1, 1}) {
        CAPTURE(done);
        auto x = lm::embed.on(gpu())(std::span(tokens).subspan(done, count), model.embed_tokens);
        for (int depth = 0; depth < 2; ++depth)
            lm::decoder_layer.on(gpu())(x, caches[depth], model.layers[depth], rotation, done, settings.epsilon);
        done += count;
        CHECK(fetched(lm::predict.on(gpu())(x, model.norm, model.embed_tokens, settings.epsilon)) ==
              expected[done - 1].within(1e-4));
    }
}
