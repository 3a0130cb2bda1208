#pragma once

// Constant arrays.

#include <memlet/lang/expression.hpp>

#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>

namespace memlet::inline MEMLET_ISA {
namespace detail {
namespace tags {

template <number T, std::int64_t... Extents>
struct table : leaf<expression_traits{{dtype_of<T>, false}, sizeof...(Extents)}> {
    std::array<T, static_cast<std::size_t>((Extents * ...))> elements{};

    constexpr int record(program& code, const id_list& /*operands*/) const {
        constant_table constants{dtype_of<T>, {{affine{Extents}...}, sizeof...(Extents)}, {}};
        const auto add_real = [&constants](double part) { constants.words.push(std::bit_cast<std::int64_t>(part)); };
        for (const T& element : elements) {
            if constexpr (complex_number<T>)
                add_real(ops::convert<double>(element.real())), add_real(ops::convert<double>(element.imag()));
            else if constexpr (std::integral<T>)
                constants.words.push(ops::convert<std::int64_t>(element));
            else
                add_real(ops::convert<double>(element));
        }
        return code.table(constants);
    }
};

} // namespace tags

template <class Rows, std::int64_t... Extents> struct table_for {};

template <number T, std::int64_t... Extents>
    requires(!half_number<T> && sizeof...(Extents) <= max_rank)
struct table_for<T, Extents...> {
    using type = tags::table<T, Extents...>;
};

template <class Row, std::size_t Size, std::int64_t... Extents>
struct table_for<std::array<Row, Size>, Extents...> : table_for<std::remove_const_t<Row>, Extents..., Size> {};

template <class Rows, class T> constexpr void flatten(const Rows& rows, T*& next) {
    if constexpr (number<Rows>)
        *next++ = rows;
    else
        for (const auto& row : rows) flatten(row, next);
}

} // namespace detail

/// A constant array, with one axis for each level of nesting.
template <class Row, std::size_t Size>
    requires requires { typename detail::table_for<std::array<Row, Size>>::type; }
constexpr auto table(const std::array<Row, Size>& rows) {
    typename detail::table_for<std::array<Row, Size>>::type tag;
    auto* next = tag.elements.data();
    detail::flatten(rows, next);
    return detail::make_expr({}, tag);
}

} // namespace memlet::inline MEMLET_ISA
