#include "examples/tiny_model.hpp"
#include "language_model/sequence.hpp"

#include <span>
#include <vector>

using namespace tiny_model;

TEST_CASE("the logits are the same however the tokens are divided among calls") {
    const lm::weights model = random_model();
    const std::vector<int> tokens = some_tokens(70);
    const std::vector<values> expected = by_loops(model, tokens);

    for (const auto& counts : {std::vector{70}, {1, 1, 1}, {37, 1, 1, 30, 1}}) {
        lm::sequence text(model, settings, 70);
        int done = 0;
        for (const int count : counts) {
            CAPTURE(done);
            const floats logits = text.read(std::span(tokens).subspan(done, count));
            done += count;
            CHECK(elements(logits) == expected[done - 1].within(1e-4));
        }
    }
}

TEST_CASE("threads keep their own tokens through weights that are too large to stay packed") {
    const lm::weights model = random_model(6700);
    const std::vector<int> tokens = some_tokens(120);
    const floats logits = lm::sequence(model, settings, 120).read(tokens);
    CHECK(elements(logits) == by_loops(model, tokens).back().within(1e-3));
}

TEST_CASE("an unknown token and a full cache throw") {
    const lm::weights model = random_model();
    lm::sequence text(model, settings, 2);
    CHECK_ERROR(text.read(std::vector{vocabulary}), "subscript 29 is outside axis 0 of embedding.weight");
    CHECK_ERROR(text.read(std::vector{1, 2, 3}), "(extent 2)");
}
