#pragma once

// Calls a kernel's body in the interpreter, on numbers and arrays of their own types, before the passes and after them.

#include "passes/interpret.hpp"
#include "passes/traced.hpp"

#include <iosfwd>
#include <string>
#include <vector>

namespace memlet::testing {

/// Holds every 64-bit integer and every double.
using exact_number = long double;

/// What a call left in the arguments that it wrote, and then what it returned; or why it was refused.
struct exact_outcome {
    std::vector<exact_number> values;
    diagnostic_kind refusal = diagnostic_kind::none;

    friend bool operator==(const exact_outcome& a, const exact_outcome& b);
    friend std::ostream& operator<<(std::ostream& out, const exact_outcome& shown);
};

inline exact_outcome gives(std::initializer_list<exact_number> values) { return {values}; }
inline exact_outcome refused(diagnostic_kind kind) { return {{}, kind}; }

/// Fails the test if the passes change the outcome.
exact_outcome run_exactly(const program& code, const std::vector<interpreted_array>& arguments);

template <class X> interpreted_array interpreted(const X& argument) {
    if constexpr (number<X>) {
        return {{}, {any_number::of(ops::convert<type_of<ops::weak_number(dtype_of<X>).type>>(argument))}};
    } else {
        const auto all = view(argument);
        interpreted_array result;
        for (std::size_t axis = 0; axis < all.rank; ++axis) result.extents.push_back(all.extent(axis));
        for (std::int64_t n = 0; n < all.size(); ++n) result.elements.push_back(any_number::of(all.data()[n]));
        return result;
    }
}

/// The arrays are row-major and have no gaps.
template <class Body, class... Arguments> exact_outcome call(Body body, const Arguments&... arguments) {
    return run_exactly(traced<parameter_of<Arguments&>...>(body), {interpreted(arguments)...});
}

} // namespace memlet::testing
