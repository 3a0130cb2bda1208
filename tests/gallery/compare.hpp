#pragma once

// Runs a kernel of the gallery beside its plain loops.

#include <gallery/plain/arrays.hpp>

#include <memlet/memlet.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <tuple>
#include <type_traits>
#include <utility>

namespace plain = gallery::plain;
using plain::unwritten;

namespace compare {

inline constexpr double mismatch = std::numeric_limits<double>::infinity();

/// The largest error, relative to the largest element expected. NaN matches only NaN.
template <class T, std::size_t Rank>
double error_in(const memlet::tensor<T, Rank>& found, const memlet::tensor<T, Rank>& expected) {
    for (std::size_t axis = 0; axis < Rank; ++axis)
        if (found.extent(axis) != expected.extent(axis)) return mismatch;
    if constexpr (std::is_integral_v<T>) {
        return std::ranges::equal(found, expected) ? 0 : mismatch;
    } else {
        double error = 0;
        double scale = std::numeric_limits<double>::min();
        for (std::int64_t n = 0; n < expected.size(); ++n) {
            const T value = found.data()[n];
            const double magnitude = std::abs(expected.data()[n]);
            if (std::isnan(magnitude) && std::isnan(std::abs(value))) continue;
            const double difference = std::abs(value - expected.data()[n]);
            if (!std::isfinite(difference)) return mismatch;
            error = std::max(error, difference);
            scale = std::max(scale, magnitude);
        }
        return error / scale;
    }
}

template <class T>
    requires std::is_arithmetic_v<T>
double error_in(T found, T expected) {
    return found == expected ? 0 : mismatch;
}

template <class... X> double error_in(const std::tuple<X...>& found, const std::tuple<X...>& expected) {
    return [&]<std::size_t... N>(std::index_sequence<N...>) {
        return std::max({error_in(std::get<N>(found), std::get<N>(expected))...});
    }(std::index_sequence_for<X...>{});
}

/// The error in the arguments that `kernel` leaves behind, and in what it returns.
template <class Kernel, class Arguments, class... Results>
double error_of(const Kernel& kernel, Arguments arguments, const Arguments& expected, const Results&... results) {
    double error = 0;
    if constexpr (sizeof...(Results) == 0)
        std::apply(kernel, arguments);
    else
        error = error_in(std::tuple<Results...>(std::apply(kernel, arguments)), std::tuple{results...});
    return std::max(error, error_in(arguments, expected));
}

/// The CUDA emulator would take hours over the sizes that make the host use threads and tiles.
template <class Argument> bool is_too_large([[maybe_unused]] const Argument& argument) {
#if defined(__CUDACC__)
    if (!memlet::testing::emulation::is_linked()) return false;
    if constexpr (requires { argument.size(); }) return argument.size() > 5000;
    if constexpr (std::is_integral_v<Argument>) return argument > 200;
#endif
    return false;
}

/// With and without passes. `results` receive what the plain loops give for the values that the kernel returns.
template <class Kernel, class Loops, class Arguments, class... Results>
void check(int line, double tolerance, const Kernel& kernel, const Loops& loops, const Arguments& arguments,
           Results... results) {
    CAPTURE(line);
    if (std::apply([](const auto&... argument) { return (is_too_large(argument) || ...); }, arguments)) return;
    Arguments expected = arguments;
    std::apply([&](auto&... argument) { loops(results..., argument...); }, expected);
    const double error_with_passes = error_of(kernel, arguments, expected, results...);
    CHECK(error_with_passes <= tolerance);
#if defined(MEMLET_TEST_WITHOUT_PASSES)
    const double error_without_passes = error_of(kernel.with(memlet::no_passes), arguments, expected, results...);
    CHECK(error_without_passes <= tolerance);
#endif
}

} // namespace compare

/// Takes a kernel's name, the tolerance, its arguments as a tuple, and an array for each one that it returns.
#define CHECK_KERNEL(name, tolerance, ...) compare::check(__LINE__, tolerance, gallery::name, plain::name, __VA_ARGS__)
