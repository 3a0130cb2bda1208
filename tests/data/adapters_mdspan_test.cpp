#include <memlet/data/adapt.hpp>

#include <doctest/doctest.h>

#include <concepts>
#include <cstddef>
#include <span>

namespace ml = memlet;
using ml::layout;
using ml::detail::array_like;

namespace {

// C++20 has no std::mdspan; these have the names that the standard gives its parts.
struct layout_right {
    template <class Extents> struct mapping {};
};
struct layout_left {
    template <class Extents> struct mapping {};
};
struct layout_stride {
    template <class Extents> struct mapping {};
};
struct layout_tiled {
    template <class Extents> struct mapping {};
};
struct layout_derived : layout_right {
    template <class Extents> struct mapping {};
};

template <class T> struct default_accessor {
    using offset_policy = default_accessor;
};
struct scaling_accessor : default_accessor<int> {};

/// The least that counts as an mdspan: rows x 3.
struct bare_span {
    int* elements;
    std::size_t rows;
    std::size_t strides[2];

    static constexpr std::size_t rank() { return 2; }
    static constexpr std::size_t static_extent(std::size_t axis) { return axis == 0 ? std::dynamic_extent : 3; }
    std::size_t extent(std::size_t axis) const { return axis == 0 ? rows : 3; }
    std::size_t stride(std::size_t axis) const { return strides[axis]; }
    int* const& data_handle() const { return elements; }
};

template <class Layout, class Accessor = default_accessor<int>> struct full_span : bare_span {
    struct extents_type {};
    using layout_type = Layout;
    using mapping_type = typename Layout::template mapping<extents_type>;
    using accessor_type = Accessor;

    static constexpr bool is_always_strided() { return !std::same_as<Layout, layout_tiled>; }
};

template <layout Layout, class Span> void check_view(std::size_t row_stride, std::size_t column_stride) {
    int elements[32] = {};
    Span span{};
    static_cast<bare_span&>(span) = {.elements = elements, .rows = 2, .strides = {row_stride, column_stride}};
    const auto v = ml::view(span);
    static_assert(std::same_as<decltype(v), const ml::array_view<int, 2, Layout, ml::detail::shape<-1, 3>>>);
    CHECK(v.size() == 6);
    CHECK(&v(1, 0) == elements + row_stride);
    CHECK(&v(0, 2) == elements + (2 * column_stride));
}

/// Its rows run backwards, so its first element is not the one at its handle.
struct flipped_span : bare_span {
    std::ptrdiff_t stride(std::size_t axis) const { return axis == 0 ? -3 : 1; }
    auto mapping() const {
        return [last = rows - 1](std::size_t row, std::size_t column) { return (3 * (last - row)) + column; };
    }
};

static_assert(!array_like<full_span<layout_tiled>>);
static_assert(!array_like<full_span<layout_right, scaling_accessor>>);
static_assert(!ml::detail::owns_elements<bare_span>);

} // namespace

TEST_CASE("the standard's packed layouts are known from the type") {
    check_view<layout::row_major, full_span<layout_right>>(3, 1);
    check_view<layout::column_major, full_span<layout_left>>(1, 2);
}

TEST_CASE("any other mdspan is asked for its strides") {
    check_view<layout::strided, bare_span>(10, 2);
    check_view<layout::strided, full_span<layout_stride>>(1, 7);
    check_view<layout::strided, full_span<layout_derived>>(8, 2);
}

TEST_CASE("a mapping may start at an offset") {
    int elements[6] = {};
    const auto v = ml::view(flipped_span{{elements, 2, {}}});
    CHECK(&v(0, 0) == elements + 3);
    CHECK(&v(1, 2) == elements + 2);
    CHECK(ml::view(flipped_span{{elements, 0, {}}}).data() == elements);
}
