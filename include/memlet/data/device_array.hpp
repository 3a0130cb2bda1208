#pragma once

// How the rest of the library knows an array in device memory. Such a type has a friend `device_view`, which gives a
// view whose friend `device_addresses` is an array_view that the host must not read through.

#include <memlet/support/isa.hpp>

namespace memlet::detail {

/// `X` may be a reference.
template <class X>
concept device_array = requires(X& x) { device_view(x); };

template <class X> inline constexpr bool owns_device_elements = false;

} // namespace memlet::detail
