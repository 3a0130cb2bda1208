#pragma once

// Functions of complex numbers for device code, with the branch cuts and special values of C99. libcu++ has them in
// their textbook forms, which cancel or overflow: its asinh of 1e-9f is 0, and its tan of the float nearest to pi/2 is
// infinite. The inverse functions and tanh follow W. Kahan, "Branch cuts for complex elementary functions" (1987).

#include <memlet/support/config.hpp>

#include <cuda/std/complex>
#include <cuda/std/limits>

#include <cmath>
#include <concepts>

namespace memlet::detail::cuda::complex_math {

using ::cuda::std::complex;

template <std::floating_point T> struct constants {
    using limits = ::cuda::std::numeric_limits<T>;

    static constexpr T epsilon = limits::epsilon();
    static constexpr T ln2 = static_cast<T>(0.693147180559945309417);
    static constexpr T ln10 = static_cast<T>(2.302585092994045684018);
    static constexpr T half_pi = static_cast<T>(1.570796326794896619231);
    /// Between these, sums and hypotenuses neither overflow nor lose bits to subnormals.
    static constexpr T tiny = limits::min() / epsilon, huge = limits::max() / 4;
    /// Up to this, the real exponential is finite.
    static constexpr T largest_exponent = (limits::max_exponent - 1) * ln2;
};

template <class T> MEMLET_DEVICE T larger_part(complex<T> z) {
    return std::fmax(std::fabs(z.real()), std::fabs(z.imag()));
}

/// A power of two that brings a number between `tiny` and `huge`. Its square root is exact.
template <class T> MEMLET_DEVICE T scale_for(complex<T> z) {
    using limit = constants<T>;
    const T size = larger_part(z);
    return size > limit::huge ? T{0.25} : size < limit::tiny ? 1 / (limit::epsilon * limit::epsilon) : T{1};
}

template <class T> MEMLET_DEVICE complex<T> swapped(complex<T> z) { return {z.imag(), z.real()}; }
template <class T> MEMLET_DEVICE complex<T> times_i(complex<T> z) { return {-z.imag(), z.real()}; }

/// libcu++ scales only the divisor.
template <class T> MEMLET_DEVICE complex<T> divide(complex<T> z, complex<T> w) {
    const T scale = scale_for(z);
    return z * scale / w * (1 / scale);
}

template <class T> MEMLET_DEVICE complex<T> sqrt(complex<T> z) {
    const T x = z.real(), y = z.imag();
    if (std::isinf(y)) return {std::fabs(y), y};
    if (x == 0 && y == 0) return {0, y};
    const T scale = scale_for(z);
    const T larger = std::sqrt((std::fabs(x * scale) + std::hypot(x * scale, y * scale)) / 2) / std::sqrt(scale);
    const T smaller = std::fabs(y) / (2 * larger);
    return x >= 0 ? complex<T>{larger, std::copysign(smaller, y)} : complex<T>{smaller, std::copysign(larger, y)};
}

template <class T> MEMLET_DEVICE T log_of_abs(complex<T> z) {
    const T a = larger_part(z), b = std::fabs(z.real()) == a ? z.imag() : z.real();
    if (a > T{0.5} && a < 2) {
        // The squares with their rounding errors. The compiler cannot fuse an fma into the sum, as it could a product.
        const T aa = std::fma(a, a, T{0}), bb = std::fma(b, b, T{0});
        return std::log1p((aa - 1) + bb + (std::fma(a, a, -aa) + std::fma(b, b, -bb))) / 2;
    }
    const T scale = scale_for(z);
    const T scaled = std::log(std::hypot(z.real() * scale, z.imag() * scale));
    return scale == 1 ? scaled : scaled - std::log(scale);
}

template <class T> MEMLET_DEVICE complex<T> log(complex<T> z) {
    return {log_of_abs(z), std::atan2(z.imag(), z.real())};
}
template <class T> MEMLET_DEVICE complex<T> log10(complex<T> z) { return complex_math::log(z) / T{constants<T>::ln10}; }

/// e^x (cos y, sin y) times `factor`, which can be finite where e^x is not.
template <class T> MEMLET_DEVICE complex<T> large_exp(T x, T y, T factor) {
    const T root = std::exp(x / 4);
    return {std::cos(y) * root * factor * root * root * root, std::sin(y) * root * factor * root * root * root};
}

template <class T> MEMLET_DEVICE bool needs_large_exp(T x, T y) {
    return x > constants<T>::largest_exponent && y != 0 && std::isfinite(y);
}

template <class T> MEMLET_DEVICE complex<T> exp(complex<T> z) {
    return needs_large_exp(z.real(), z.imag()) ? large_exp(z.real(), z.imag(), T{1}) : ::cuda::std::exp(z);
}

template <class T> MEMLET_DEVICE complex<T> pow(complex<T> z, complex<T> w) {
    return complex_math::exp(w * complex_math::log(z));
}

template <class T> MEMLET_DEVICE complex<T> sinh(complex<T> z) {
    const T x = z.real(), y = z.imag();
    if (y == 0) return {std::sinh(x), y};
    if (!needs_large_exp(std::fabs(x), y)) return ::cuda::std::sinh(z);
    const complex<T> half = large_exp(std::fabs(x), y, T{0.5});
    return {x < 0 ? -half.real() : half.real(), half.imag()};
}

template <class T> MEMLET_DEVICE complex<T> cosh(complex<T> z) {
    const T x = z.real(), y = z.imag();
    if (y == 0) return {std::cosh(x), y * std::copysign(T{1}, x)};
    if (!needs_large_exp(std::fabs(x), y)) return ::cuda::std::cosh(z);
    const complex<T> half = large_exp(std::fabs(x), y, T{0.5});
    return {half.real(), x < 0 ? -half.imag() : half.imag()};
}

template <class T> MEMLET_DEVICE complex<T> tanh(complex<T> z) {
    const T x = z.real(), y = z.imag();
    if (std::isinf(x) && !std::isfinite(y)) return {std::copysign(T{1}, x), std::copysign(T{0}, y)};
    if (y == 0) return {std::tanh(x), y};
    const T t = std::tan(y);
    if (x == 0) return {x, t};
    const T secant_squared = 1 + (t * t);
    // The real part has reached 1 by now, and the square of sinh would soon overflow.
    if (std::fabs(x) > 20 && std::isfinite(y))
        return {std::copysign(T{1}, x), 4 * t / secant_squared * std::exp(-2 * std::fabs(x))};
    const T s = std::sinh(x);
    const T divisor = 1 + (secant_squared * s * s);
    return {secant_squared * std::sqrt(1 + (s * s)) * s / divisor, t / divisor};
}

template <class T> MEMLET_DEVICE complex<T> sin(complex<T> z) { return swapped(complex_math::sinh(swapped(z))); }
template <class T> MEMLET_DEVICE complex<T> cos(complex<T> z) { return complex_math::cosh(times_i(z)); }
template <class T> MEMLET_DEVICE complex<T> tan(complex<T> z) { return swapped(complex_math::tanh(swapped(z))); }

/// What asin, acos and acosh share. The real part of asin is the angle of (`adjacent`, x), and its imaginary part has
/// the size `height`.
template <class T> struct arc {
    T adjacent, height;
};

template <class T> MEMLET_DEVICE arc<T> arc_of(complex<T> z) {
    const T x = std::fabs(z.real()), y = std::fabs(z.imag());
    if (x == 0) return {1, std::asinh(y)};
    if (larger_part(z) > 1 / constants<T>::epsilon) return {y, log_of_abs(z) + constants<T>::ln2};
    // In this quadrant no term is negative, so nothing cancels.
    const complex<T> below = complex_math::sqrt(complex<T>{1 - x, y}), above = complex_math::sqrt(complex<T>{1 + x, y});
    return {(below.real() * above.real()) + (below.imag() * above.imag()),
            std::asinh((below.real() * above.imag()) + (below.imag() * above.real()))};
}

template <class T> MEMLET_DEVICE complex<T> asin(complex<T> z) {
    const arc<T> found = arc_of(z);
    return {std::atan2(z.real(), found.adjacent), std::copysign(found.height, z.imag())};
}

template <class T> MEMLET_DEVICE complex<T> acos(complex<T> z) {
    const arc<T> found = arc_of(z);
    return {std::atan2(found.adjacent, z.real()), -std::copysign(found.height, z.imag())};
}

template <class T> MEMLET_DEVICE complex<T> acosh(complex<T> z) {
    const arc<T> found = arc_of(z);
    return {found.height, std::copysign(std::atan2(found.adjacent, z.real()), z.imag())};
}

template <class T> MEMLET_DEVICE complex<T> atanh(complex<T> z) {
    using limit = constants<T>;
    const T x = std::fabs(z.real()), y = std::fabs(z.imag());
    T real = 0;
    T imag = std::isnan(y) ? y : limit::half_pi;
    if (larger_part(z) > 1 / limit::epsilon) {
        const T half = std::hypot(x / 2, y / 2);
        if (!std::isinf(half)) real = x / 4 / half / half;
        if (std::isnan(half)) imag = half;
    } else {
        imag = std::atan2(2 * y, ((1 - x) * (1 + x)) - (y * y)) / 2;
        // Beside the pole, the square of y could underflow.
        if (x == 1 && y < limit::epsilon)
            real = (limit::ln2 - std::log(y)) / 2;
        else if (x != 0)
            real = std::log1p(4 * x / (((1 - x) * (1 - x)) + (y * y))) / 4;
    }
    return {std::copysign(real, z.real()), std::copysign(imag, z.imag())};
}

template <class T> MEMLET_DEVICE complex<T> asinh(complex<T> z) { return swapped(complex_math::asin(swapped(z))); }
template <class T> MEMLET_DEVICE complex<T> atan(complex<T> z) { return swapped(complex_math::atanh(swapped(z))); }

} // namespace memlet::detail::cuda::complex_math
