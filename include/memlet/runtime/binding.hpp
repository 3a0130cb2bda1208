#pragma once

// Puts the caller's arrays and scalars into a frame, and makes the arrays that a kernel returns.

#include <memlet/data/adapt.hpp>
#include <memlet/data/tensor.hpp>
#include <memlet/plan/evaluate.hpp>
#include <memlet/runtime/workspace.hpp>

#include <array>
#include <bit>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace memlet::detail::runtime {

template <class T, std::size_t Rank, layout Layout, class Shape, class Frame>
MEMLET_INLINE void bind(Frame& frame, int id, const array_view<T, Rank, Layout, Shape>& view) {
    auto& bound = frame.arrays[id];
    // The graph never writes an argument that is const.
    bound.data = const_cast<std::remove_const_t<T>*>(view.data());
    for (std::size_t axis = 0; axis != Rank; ++axis) {
        bound.extents[axis] = view.extent(axis);
        bound.strides[axis] = view.stride(axis);
    }
}

template <number T, class Frame> MEMLET_INLINE void bind(Frame& frame, int id, const T& scalar) {
    // A bool in a subscript or a range is read as a whole integer.
    if constexpr (std::is_same_v<T, bool>) frame.scalars[id][0] = 0;
    plan::store_element(frame.scalars[id], ops::convert<type_of<ops::weak_number(dtype_of<T>).type>>(scalar));
}

/// The elements of a table, from their words.
template <class T, std::int64_t... Words>
inline constexpr auto table_elements = [] {
    constexpr std::int64_t words[] = {Words..., 0};
    std::array<T, sizeof...(Words) / (complex_number<T> ? 2 : 1)> elements{};
    for (std::size_t n = 0; n != elements.size(); ++n) {
        if constexpr (complex_number<T>)
            elements[n] = ops::convert<T>(
                std::complex<double>(std::bit_cast<double>(words[2 * n]), std::bit_cast<double>(words[(2 * n) + 1])));
        else if constexpr (std::is_integral_v<T>)
            elements[n] = ops::convert<T>(words[n]);
        else
            elements[n] = ops::convert<T>(std::bit_cast<double>(words[n]));
    }
    return elements;
}();

template <class Array, class Extents, std::int64_t... Words, class Frame>
MEMLET_INLINE void bind_table(plan::table<Array, Extents, Words...>, Frame& frame) {
    checked_arithmetic arithmetic;
    set_extents<Array>(Extents{}, frame, arithmetic);
    pack<Array>(frame, arithmetic);
    // The graph never writes a table.
    frame.arrays[Array::id].data =
        const_cast<typename Array::type*>(table_elements<typename Array::type, Words...>.data());
}

template <class... Tables, class Frame>
MEMLET_INLINE void bind_tables(plan::types<Tables...>, [[maybe_unused]] Frame& frame) {
    (bind_table(Tables{}, frame), ...);
}

/// Gives the results their extents and strides, but no memory.
template <class... Arrays, class... Extents, int... Slot, class Frame>
void lay_out_results(plan::types<plan::allocation<Arrays, Extents, Slot>...>, [[maybe_unused]] Frame& frame) {
    checked_arithmetic arithmetic;
    ((set_extents<Arrays>(Extents{}, frame, arithmetic), pack<Arrays>(frame, arithmetic)), ...);
    if (arithmetic.overflowed) plan::refuse_overflow();
}

/// Makes a result with unset elements. It must be bound once it has stopped moving.
template <class Array, class Extents, int Slot, class Frame>
MEMLET_INLINE tensor<typename Array::type, Array::rank> make_result(plan::allocation<Array, Extents, Slot>,
                                                                    Frame& frame) {
    checked_arithmetic arithmetic;
    set_extents<Array>(Extents{}, frame, arithmetic);
    if (arithmetic.overflowed) plan::refuse_overflow();
    std::array<std::int64_t, Array::rank> extents{};
    for (std::size_t axis = 0; axis != extents.size(); ++axis) extents[axis] = frame.arrays[Array::id].extents[axis];
    return {uninitialised{}, extents};
}

} // namespace memlet::detail::runtime
