#pragma once

// A routine is a node of the numerical library. It enters the graph as a user's node does, by a name that starts with
// "ml::". Its code depends on no rank or layout, so a program compiles it once for each element type.

#include <memlet/ops/convert.hpp>
#include <memlet/support/limits.hpp>

#include <cstddef>
#include <cstdint>

namespace memlet::detail::library {

struct strided_array {
    void* data = nullptr;
    int rank = 0;
    std::int64_t extents[max_rank]{};
    std::int64_t strides[max_rank]{}; // in elements

    constexpr std::int64_t size() const {
        std::int64_t product = 1;
        for (int axis = 0; axis < rank; ++axis) product = extents[axis] == 0 ? 0 : product;
        for (int axis = 0; axis < rank; ++axis) product *= extents[axis];
        return product;
    }
};

/// While its scratch memory is sized, the arrays have only their extents.
struct routine_call {
    const char* name = "";
    strided_array results[4]{}, operands[2]{};
    double numbers[4]{}; // the operands of rank 0: the line of the call, and then the routine's options
    int threads = 1;
    std::byte* scratch = nullptr;

    /// Otherwise it is not run.
    constexpr bool has_results() const {
        for (const strided_array& result : results)
            if (result.rank > 0 && result.size() != 0) return true;
        return false;
    }
    constexpr std::int64_t line() const { return ops::convert<std::int64_t>(numbers[0]); }
    constexpr int option(int which) const { return ops::convert<int>(numbers[1 + which]); }
};

} // namespace memlet::detail::library
