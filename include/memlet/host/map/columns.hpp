#pragma once

// Vectors that run down a column. Long runs of single lanes are out of line, or they would be most of what a map takes
// to compile.

#include <memlet/host/simd/simd.hpp>

#include <algorithm>
#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA {

template <int Lanes, class T>
MEMLET_NOINLINE simd::pack<T, Lanes> gather_column(const T* first, std::int64_t stride, std::int64_t count) {
    if (count == Lanes)
        return simd::gather<Lanes>([&](int lane) MEMLET_INLINE_LAMBDA { return first + (lane * stride); });
    return simd::gather<Lanes>(
        [&](int lane) MEMLET_INLINE_LAMBDA { return first + (std::min<std::int64_t>(lane, count - 1) * stride); });
}

/// Past the last of `count` elements, that one again. If it `is_packed`, what lies between them may be read too.
template <int Lanes, class T>
MEMLET_INLINE simd::pack<T, Lanes> load_column(const T* first, std::int64_t stride, std::int64_t count,
                                               [[maybe_unused]] bool is_packed) {
    if constexpr (sizeof(T) > 4) { // A few wide elements are loaded faster one by one than they are shuffled.
        if (count == Lanes)
            return simd::gather<Lanes>([&](int lane) MEMLET_INLINE_LAMBDA { return first + (lane * stride); });
    } else if constexpr (sizeof(T) == 4 && Lanes >= 4) {
        if (is_packed && count == Lanes) [[likely]] {
            if (stride == 3) return simd::load_every<3, Lanes>(first);
            if (stride == 2) return simd::load_every<2, Lanes>(first);
            if (stride == 4) return simd::load_every<4, Lanes>(first);
        }
    }
    return gather_column<Lanes>(first, stride, count);
}

template <int Lanes, class Part, class T, class... Vectors>
MEMLET_NOINLINE void scatter_column(T* first, std::int64_t stride, std::int64_t count, Vectors... parts) {
    const simd::pack<T, Lanes> values{Part{parts}...};
    if (count == Lanes)
        simd::store_strided(first, stride, values, Lanes);
    else
        simd::store_strided(first, stride, values, static_cast<int>(count));
}

template <class T, int Lanes>
MEMLET_INLINE void store_column(T* first, std::int64_t stride, simd::pack<T, Lanes> values, std::int64_t count) {
    // Passed whole, both parts would go through the stack in pieces, which a wide load must wait for.
    if constexpr (complex_number<T>)
        scatter_column<Lanes, decltype(values.real)>(first, stride, count, values.real.lanes, values.imaginary.lanes);
    else
        scatter_column<Lanes, decltype(values)>(first, stride, count, values.lanes);
}

} // namespace memlet::detail::host::inline MEMLET_ISA
