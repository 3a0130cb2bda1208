#pragma once

// Extents and strides: what a type knows of them, and the checks on those that come from a user.

#include <memlet/support/config.hpp>
#include <memlet/support/error.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

namespace memlet::detail_for_any_isa {

inline constexpr std::int64_t dynamic_extent = -1;

/// One entry an axis: its extent, or `dynamic_extent` where only the running program knows it.
template <std::int64_t... Extent> struct shape {
    static constexpr std::size_t rank = sizeof...(Extent);
    static constexpr bool all_dynamic = ((Extent == dynamic_extent) && ...);

    MEMLET_HOST_DEVICE MEMLET_PER_ISA MEMLET_INLINE static constexpr std::int64_t at(std::size_t axis) {
        constexpr std::int64_t extents[] = {Extent..., dynamic_extent};
        return extents[axis];
    }
};

} // namespace memlet::detail_for_any_isa

namespace memlet::inline MEMLET_ISA {

using detail_for_any_isa::dynamic_extent;
using detail_for_any_isa::shape;

} // namespace memlet::inline MEMLET_ISA

namespace memlet::detail {

using detail_for_any_isa::dynamic_extent;
using detail_for_any_isa::shape;

template <class Axes> struct make_dynamic_shape;
template <std::size_t... Axis> struct make_dynamic_shape<std::index_sequence<Axis...>> {
    using type = shape<(static_cast<void>(Axis), dynamic_extent)...>;
};

template <std::size_t Rank> using dynamic_shape = typename make_dynamic_shape<std::make_index_sequence<Rank>>::type;

/// Whether every array of shape `From` also has shape `To`.
template <class From, class To> inline constexpr bool shape_implies = false;
template <std::int64_t... From, std::int64_t... To>
    requires(sizeof...(From) == sizeof...(To))
inline constexpr bool shape_implies<shape<From...>, shape<To...>> = ((To == dynamic_extent || To == From) && ...);

/// Extents or strides.
template <std::size_t Rank> using per_axis = std::array<std::int64_t, Rank>;

/// `{number_for(0), number_for(1), ...}`, with no loop left for the optimiser to unroll.
template <std::size_t Rank, class Function>
MEMLET_INLINE constexpr per_axis<Rank> for_each_axis(const Function& number_for) {
    return [&]<std::size_t... Axis>(std::index_sequence<Axis...>) MEMLET_INLINE_LAMBDA {
        return per_axis<Rank>{static_cast<std::int64_t>(number_for(Axis))...};
    }(std::make_index_sequence<Rank>{});
}

template <std::size_t Rank> MEMLET_INLINE constexpr per_axis<Rank> row_major_strides(const per_axis<Rank>& extents) {
    return for_each_axis<Rank>([&](std::size_t axis) MEMLET_INLINE_LAMBDA {
        std::int64_t stride = 1;
        for (std::size_t inner = axis + 1; inner != Rank; ++inner) stride *= extents[inner];
        return stride;
    });
}

template <std::size_t Rank> MEMLET_INLINE constexpr per_axis<Rank> column_major_strides(const per_axis<Rank>& extents) {
    return for_each_axis<Rank>([&](std::size_t axis) MEMLET_INLINE_LAMBDA {
        std::int64_t stride = 1;
        for (std::size_t inner = 0; inner != axis; ++inner) stride *= extents[inner];
        return stride;
    });
}

/// "(2, 3)", for messages.
MEMLET_COLD inline sentence parenthesised(std::span<const std::int64_t> numbers) {
    sentence list;
    list << "(";
    for (const std::int64_t& number : numbers) list << (&number == numbers.data() ? "" : ", ") << number;
    return list << ")";
}

// Takes its numbers by value, so that the caller's own stay in registers.
template <std::size_t Rank>
[[noreturn]] MEMLET_COLD void refuse_axes(const char* what, per_axis<Rank> numbers, const char* complaint) {
    throw error(sentence() << what << " " << parenthesised(numbers) << " " << complaint);
}

/// The number of elements. Extents of 0 do not excuse the others from fitting, since strides are products of those.
template <std::size_t Rank>
MEMLET_INLINE constexpr std::int64_t checked_size(const per_axis<Rank>& extents, std::int64_t element_bytes) {
    std::int64_t size = 1;
    std::int64_t bytes = element_bytes;
    for (const std::int64_t extent : extents) {
        if (extent < 0) refuse_axes("the extents", extents, "include a negative one");
        if (extent > 0 && __builtin_mul_overflow(bytes, extent, &bytes))
            refuse_axes("the extents", extents, "give a size in bytes that overflows 64 bits");
        size *= extent;
    }
    return size;
}

/// Checks that the distance between the lowest and the highest byte of a non-empty array fits in 64 bits.
template <std::size_t Rank>
MEMLET_INLINE constexpr void check_span(const per_axis<Rank>& extents, const per_axis<Rank>& strides,
                                        std::int64_t element_bytes) {
    std::int64_t span = element_bytes;
    for (std::size_t axis = 0; axis != Rank; ++axis) {
        const std::int64_t bytes_to_last = (extents[axis] - 1) * (strides[axis] < 0 ? -element_bytes : element_bytes);
        std::int64_t reach = 0;
        if (__builtin_mul_overflow(bytes_to_last, strides[axis], &reach) || __builtin_add_overflow(span, reach, &span))
            refuse_axes("the strides", strides, "give a span in bytes that overflows 64 bits");
    }
}

} // namespace memlet::detail
