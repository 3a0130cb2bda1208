#pragma once

// Calls of derivatives through the interpreter, so that a test compiles no plan.

#include "lang/support.hpp"
#include "passes/traced.hpp"

#include <memlet/grad.hpp>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <vector>

namespace memlet::testing {

template <int Rank> struct reals : numbers {
    using parameter = std::conditional_t<Rank == 1, array_parameter<dtype::float64, 0, true, -1>,
                                         std::conditional_t<Rank == 2, array_parameter<dtype::float64, 1, true, -1, -1>,
                                                            array_parameter<dtype::float64, 2, true, -1, -1, -1>>>;
};
struct integers : numbers {
    using parameter = array_parameter<dtype::int32, 0, true, -1>;
};
struct count : numbers {
    using parameter = integer;
    explicit count(double value) : numbers{{}, {value}} {}
};
struct scalar : numbers {
    using parameter = real_scalar;
    explicit scalar(double value) : numbers{{}, {value}} {}
};

inline reals<1> row(std::initializer_list<double> elements) { return {{{std::ssize(elements)}, elements}}; }
inline reals<2> rows(std::int64_t how_many, std::initializer_list<double> elements) {
    return {{{how_many, how_many == 0 ? 0 : std::ssize(elements) / how_many}, elements}};
}

/// Between 0.1 and 0.9, and all different.
numbers uneven(std::vector<std::int64_t> extents, int seed);
template <class... Extents> reals<sizeof...(Extents)> some(int seed, Extents... extents) {
    return {uneven({extents...}, seed)};
}

/// All results, one after another. Fails the test if the passes change them.
support::values results_of(const program& code, const std::vector<numbers>& arguments);

/// The derivatives by all elements of the first argument, from central differences of a kernel that returns a number.
support::values slopes_of(const program& code, std::vector<numbers> arguments);

template <class... Arguments, class Body, class... Options> program program_of(kernel<Body, Options...> /*kernel*/) {
    program code;
    (Options::add_to(code.asked), ...);
    kernel_source<Body, typename Arguments::parameter...>::trace(code);
    return code;
}

template <class Kernel, class... Arguments> support::values run(Kernel kernel, const Arguments&... arguments) {
    return results_of(program_of<Arguments...>(kernel), {arguments...});
}

/// The gradient of a body by its first two arguments.
template <class Body, class... Arguments> support::values both(Body body, const Arguments&... arguments) {
    return run(grad<0, 1>(kernel(body)), arguments...);
}

template <class Body, class... Arguments> support::values gradient(Body body, const Arguments&... arguments) {
    return run(grad(kernel(body)), arguments...);
}

template <class Body, class... Arguments> support::values slopes(Body body, const Arguments&... arguments) {
    return slopes_of(program_of<Arguments...>(kernel(body)), {arguments...});
}

/// Both modes against finite differences.
void check_modes(const program& value, const program& reverse, const program& forward, std::vector<numbers> arguments);

template <class Body, class First, class... Rest>
void check_derivative(Body body, const First& first, const Rest&... rest) {
    check_modes(program_of<First, Rest...>(kernel(body)), program_of<First, Rest...>(grad(kernel(body))),
                program_of<First, Rest..., First>(jvp(kernel(body))), {first, rest...});
}

} // namespace memlet::testing
