#pragma once

// Runs a traced body through the interpreter, as it was lowered and as the passes leave it.

#include "passes/traced.hpp"

#include <doctest/doctest.h>

#include <cstddef>
#include <vector>

namespace memlet::testing {

using reals = array_parameter<dtype::float64, 0, true, -1>;
using grid = array_parameter<dtype::float64, 1, true, -1, -1>;
using positions = array_parameter<dtype::int32, 0, true, -1>;
using row = std::vector<double>;

inline numbers given(const row& elements) { return {{std::ssize(elements)}, elements}; }
inline numbers given(double number) { return {{}, {number}}; }

/// What the body leaves in its first argument; nothing if a check refuses the call.
inline row first_left_by(const program& code, const std::vector<numbers>& arguments) {
    const graph plain = lowered(code);
    REQUIRE(plain.diagnosed.kind == diagnostic_kind::none);
    const graph best = optimised(code);
    CHECK(violation_in(plain) == "");
    CHECK(violation_in(best) == "");
    const outcome before = interpret(plain, arguments);
    const outcome after = interpret(best, arguments);
    REQUIRE(before.violation == "");
    REQUIRE(after.violation == "");
    REQUIRE(before.refused == after.refused);
    if (before.refused) return {};
    CHECK(before.arrays[0].elements == after.arrays[0].elements);
    return after.arrays[0].elements;
}

template <class Function> row tabulated(std::size_t count, const Function& at) {
    row all;
    for (std::size_t n = 0; n < count; ++n) all.push_back(static_cast<double>(at(n)));
    return all;
}

} // namespace memlet::testing
