#pragma once

// What is compiled with -ffast-math. Reals cross over only in memory.

#include <cstdint>
#include <vector>

/// Operations on one real, and on two.
// clang-format off
#define UNARY_OPERATIONS(X)                                                                                            \
    X(isnan) X(isinf) X(isfinite) X(relu) X(sqrt) X(floor) X(ceil) X(round) X(rint) X(exp) X(log) X(tanh) X(sigmoid)   \
    X(erf) X(sin) X(cos) X(exp2) X(expm1) X(log10) X(log1p) X(sinh) X(asinh) X(acos) X(erfc) X(cbrt)
// clang-format on
#define BINARY_OPERATIONS(X)                                                                                           \
    X(min) X(max) X(fmin) X(fmax) X(equal) X(not_equal) X(less) X(greater_equal) X(divide) X(pow) X(atan2) X(hypot)

namespace fast_math {

enum class operation : std::uint8_t {
#define ENUMERATOR(name) name,
    UNARY_OPERATIONS(ENUMERATOR) BINARY_OPERATIONS(ENUMERATOR)
#undef ENUMERATOR
        to_int,
    over_first // each of `a` by the first of `b`
};

/// The size is a multiple of 64.
template <class T>
std::vector<T> apply(operation wanted, bool on_vectors, const std::vector<T>& a, const std::vector<T>& b);

/// Each of `a` divided by `divisor`.
std::vector<int> quotients(const std::vector<int>& a, int divisor);

struct summary {
    float least, greatest, sum;
    std::int64_t first_least, first_greatest;
};
void summarise(const std::vector<float>& x, summary& found);

} // namespace fast_math
