// Mistakes in calls of the numerical library.

#include "mistakes.hpp"

#include <memlet/fft.hpp>
#include <memlet/grad.hpp>
#include <memlet/linalg.hpp>
#include <memlet/sort.hpp>

/// What makes a plan one for a device, with no need for the CUDA toolkit.
struct without_host_code {
    static constexpr auto diagnosed = ml::detail::type_diagnostic::none;
    static constexpr void add_to(ml::detail::schedule& asked) { asked.target.runs_host_code = false; }
};

/// No mistake: a gradient may make the very call that it belongs to.
template <> struct ml::user_node<"reversed"> {
    static constexpr auto extents(auto x) { return std::tuple(x.extent(0)); }
    static void run(auto y, auto x) { y = x(ml::slice(ml::end - 1, -1, -1)); }
    static constexpr auto gradient(auto cotangent, auto /*result*/, auto /*x*/) {
        return ml::call<"reversed">(cotangent);
    }
};
constexpr auto twice_reversed = ml::kernel([](auto x) {
    auto once = ml::call<"reversed">(x);
    return ml::call<"reversed">(once);
});
using its_result = decltype(twice_reversed(u));

void functions() {
    // error: linear algebra takes whole matrices
    MISTAKE(ml::cholesky(u));
    // error: the right side is a vector, a matrix, or a batch
    MISTAKE(ml::solve(matrix, 1.0F));
    // error: not defined for complex numbers
    MISTAKE(ml::rfft(complexes));
    // error: the array has no such axis
    MISTAKE(ml::sort(ml::axis<1>, u));
    // error: ml::searchsorted takes a sorted vector
    MISTAKE(ml::searchsorted(matrix, u));
    // error: transforms and sorting take arrays of 1 to 6 axes
    MISTAKE(ml::kernel([](auto y) { y(i) = ml::argsort(y(i)); })(u));
    ml::grad(ml::kernel([](auto a) {
        auto y = ml::let(a);
        // error: this has no derivative
        MISTAKE(y = ml::svdvals(a));
        return ml::sum(y);
    }))(matrix);
    ml::kernel([]([[maybe_unused]] auto y) {
        // error: this function has no implementation on a device
        MISTAKE(y = ml::fft(y));
    }).with(without_host_code{})(complexes);
}
