#pragma once

// The whole library, and its CUDA back end. Needs nvcc; kernels with matrix products also need cuBLAS and cuBLASLt.

#include <memlet/support/hide_macros.inc>

#include <memlet/cuda/device/tensor.hpp>
#include <memlet/cuda/device/view.hpp>
#include <memlet/cuda/executor.hpp>
#include <memlet/kernel/device_kernel.hpp>
#include <memlet/memlet.hpp>

#include <cuda_runtime_api.h>

#include <cstddef>
#include <type_traits>
#include <utility>

namespace memlet::inline MEMLET_ISA {
namespace detail::cuda {

struct assigning {
    constexpr void operator()(auto to, auto from) const { to = from; }
};

template <class X> auto addresses_of(X& array) {
    if constexpr (device_array<X>)
        return device_addresses(device_view(array));
    else
        return as_view(array);
}

/// Whether two views are one run of bytes each, laid out alike and apart.
template <class To, class From> bool are_plain_to_copy(const To& to, const From& from) {
    for (std::size_t axis = 0; axis != To::rank; ++axis)
        if (to.extent(axis) != from.extent(axis)) return false;
    using any_layout = array_view<const typename To::element_type, To::rank, layout::strided>;
    const std::less_equal<const void*> precedes;
    return to.size() > 0 && is_packed_row_major(any_layout(to)) && is_packed_row_major(any_layout(from)) &&
           (precedes(to.data() + to.size(), from.data()) || precedes(from.data() + from.size(), to.data()));
}

} // namespace detail::cuda

namespace cuda {

/// For `kernel::on`: runs on a stream of the current device.
struct executor {
    cudaStream_t stream = nullptr;
    bool tf32 = false; // lets products of floats round their operands to 11 bits, for speed

    template <class Body, class... Options>
    friend auto placed_on(const executor& where, const kernel<Body, Options...>& /*kernel*/) {
        return detail::device_kernel<detail::cuda::executor, Body, Options...>({where.stream, where.tf32});
    }

    /// Waits for the stream. Throws `error` if a kernel on it has failed, or has met a bad subscript or bound.
    void wait() const { detail::cuda::wait_for_stream(stream); }

    /// Does `to = from` in the order of the stream, wherever each lies. It waits if either is in pageable memory.
    template <class To, class From>
        requires(detail::array_like<To> || detail::device_array<To>) &&
                (detail::array_like<From> || detail::device_array<From>)
    void copy(To&& to, const From& from) const {
        namespace back_end = detail::cuda;
        const auto target = back_end::addresses_of(to);
        const auto source = back_end::addresses_of(from);
        using T = typename decltype(target)::element_type;
        if constexpr (std::is_same_v<const T, const typename decltype(source)::element_type> && !std::is_const_v<T> &&
                      target.rank == source.rank) {
            if (back_end::are_plain_to_copy(target, source))
                return back_end::copy_bytes(stream, target.data(), source.data(),
                                            static_cast<std::size_t>(target.size()) * sizeof(T));
        }
        placed_on(*this, kernel<back_end::assigning>())(std::forward<To>(to), from);
    }
};

} // namespace cuda
} // namespace memlet::inline MEMLET_ISA

#define MEMLET_INCLUDES_CUDA
#include <memlet/numerical/pairings.inc>

#include <memlet/support/restore_macros.inc>
