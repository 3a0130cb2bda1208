#pragma once

// Fourier transforms with NumPy's conventions: along the last axis or those named, and with the inverse divided by the
// length. In a kernel each gives a value; outside one it runs at once, and gives a tensor.

#include <memlet/memlet.hpp>

#include <memlet/support/hide_macros.inc>

#include <memlet/numerical/fft.hpp>

namespace memlet::inline MEMLET_ISA {

// A `length` is that of the last axis named, in reals for those that take or give reals. The operand is cut short or
// filled up with zeros to suit it.
#define MEMLET_TRANSFORM(name, kind)                                                                                   \
    template <int First, int... Rest, detail::operand X>                                                               \
    constexpr auto name(detail::axis_choice<false, First, Rest...> /*axes*/, const X& x,                               \
                        detail::source_line line = detail::source_line::of_caller()) {                                 \
        return detail::numerical::transform<detail::numerical::transform_kind::kind, First, Rest...>(line, x);         \
    }                                                                                                                  \
    template <int First, int... Rest, detail::operand X, detail::operand Length>                                       \
    constexpr auto name(detail::axis_choice<false, First, Rest...> /*axes*/, const X& x, const Length& length,         \
                        detail::source_line line = detail::source_line::of_caller()) {                                 \
        return detail::numerical::transform<detail::numerical::transform_kind::kind, First, Rest...>(line, x, length); \
    }                                                                                                                  \
    template <detail::operand X>                                                                                       \
    constexpr auto name(const X& x, detail::source_line line = detail::source_line::of_caller()) {                     \
        return name(axis<-1>, x, line);                                                                                \
    }                                                                                                                  \
    template <detail::operand X, detail::operand Length>                                                               \
    constexpr auto name(const X& x, const Length& length,                                                              \
                        detail::source_line line = detail::source_line::of_caller()) {                                 \
        return name(axis<-1>, x, length, line);                                                                        \
    }

MEMLET_TRANSFORM(fft, forward)
MEMLET_TRANSFORM(ifft, inverse)
/// Of n reals, the first n / 2 + 1 frequencies.
MEMLET_TRANSFORM(rfft, from_reals)
/// Without a length, m frequencies give 2 (m - 1) reals.
MEMLET_TRANSFORM(irfft, to_reals)

#undef MEMLET_TRANSFORM

} // namespace memlet::inline MEMLET_ISA

#define MEMLET_INCLUDES_FFT
#include <memlet/numerical/pairings.inc>

#include <memlet/support/restore_macros.inc>
