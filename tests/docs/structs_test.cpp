// The pages on structs and on safetensors files.

#include "docs/support.hpp"

#include <tuple>
#include <vector>

#include <structs_1.inc>

TEST_CASE("structs") {
    matrix X = matrix_of(1, 2, {1, 2}), W = matrix_of(2, 1, {4, 6}), dW = matrix_of(2, 1, {2, 4}), Y(1, 1);
    floats b = vector_of({1}), db = vector_of({6});
#include <structs_2.inc>
#include <structs_3.inc>
#include <structs_4.inc>
    CHECK(Y(0, 0) == 9);
    CHECK(atoms[99].position[1] == 0.02);
    CHECK(values{W(0, 0), W(1, 0), b(0)} == values{3, 4, -2});
    CHECK(values{copy.w(1, 0), copy.slope} == values{6, 0.5});
}

#include <safetensors_1.inc>

TEST_CASE_FIXTURE(sample_surroundings, "safetensors") {
    const Network trained{{{matrix_of(1, 2, {1, 2}), vector_of({3})}}, 4};
#include <safetensors_2.inc>
    CHECK(printed() == "layers.0.bias F32\nlayers.0.weight F32\nscale F32\n");
    CHECK(values{net.layers.at(0).weight(0, 0), w(0, 1), b(0), net.scale} == values{1, 2, 3, 4});
    const int max_shard_bytes = 4;
#include <safetensors_3.inc>
    CHECK(index == "model.safetensors.index.json");
    CHECK(ml::safetensors("model-00001-of-00003.safetensors").contains("layers.0.weight"));
}
