// Mistakes in derivatives.

#include "mistakes.hpp"

#include <memlet/grad.hpp>

#include <tuple>

template <> struct ml::user_function<"opaque"> {
    static float apply(float x) { return x; }
};

template <> struct ml::user_function<"forgetful"> {
    static float apply(float x, float y) { return x + y; }
    static constexpr auto gradient(auto cotangent, auto /*result*/, auto /*x*/, auto /*y*/) { return cotangent; }
};

constexpr auto total = ml::kernel([](auto x) { return ml::sum(x); });
constexpr auto twice = ml::kernel([](auto x) { return 2 * x; });

void derivatives() {
    // error: a derivative is for arguments that the kernel has
    MISTAKE(ml::grad<1>(total)(u));
    // error: each with a real number in it
    MISTAKE(ml::grad(twice)(integers));
    // error: ml::grad needs a kernel that returns one real number
    MISTAKE(ml::grad(twice)(u));
    // error: must be shaped like the result
    MISTAKE(ml::vjp(twice)(u, matrix));
    // error: a differentiated kernel returns its results
    MISTAKE(ml::jvp(ml::kernel([](auto) {}))(u, u));
    // error: returns one value for each operand
    MISTAKE(ml::grad(ml::kernel([](auto x) { return ml::sum(ml::call<"forgetful">(x, x)); }))(u));
    ml::grad(ml::kernel([](auto x) {
        auto y = ml::let(x);
        // error: this has no derivative
        MISTAKE(y = ml::call<"opaque">(y));
        return ml::sum(y);
    }))(u);
    // error: a derivative takes and gives whole arrays and numbers
    MISTAKE(ml::kernel([](auto y) { y(i) = ml::grad(twice)(y(i)); })(u));
}
