#pragma once

// Writes any view as a .npy file. The order is always row-major, the one that every reader of the format knows.

#include <memlet/data/cursor.hpp>
#include <memlet/data/npy_descr.hpp>
#include <memlet/data/npy_file.hpp>
#include <memlet/data/npy_header.hpp>
#include <memlet/data/shape.hpp>
#include <memlet/data/view.hpp>
#include <memlet/support/dtype.hpp>

#include <algorithm>
#include <cstddef>
#include <string>

namespace memlet::detail {

template <class T, std::size_t Rank>
void write_npy(output_file& file, const array_view<const T, Rank, layout::strided>& array) {
    using stored = type_of<npy_stored_type(dtype_of<T>)>;
    const auto extents = for_each_axis<Rank>([&](std::size_t axis) { return array.extent(axis); });
    const std::string header = format_npy_header(dtype_of<stored>, extents);
    file.write(header.data(), header.size());

    auto left = static_cast<std::size_t>(array.size());
    if (dtype_of<stored> == dtype_of<T> && is_packed_row_major(array)) {
        file.write(array.data(), left * sizeof(T));
        return;
    }
    constexpr std::size_t chunk_size = 16384 / sizeof(stored);
    stored chunk[chunk_size];
    row_major_cursor<const T, Rank> cursor(array);
    while (left > 0) {
        const std::size_t count = std::min(left, chunk_size);
        for (std::size_t k = 0; k < count; ++k) chunk[k] = static_cast<stored>(cursor.next());
        file.write(chunk, count * sizeof(stored));
        left -= count;
    }
}

} // namespace memlet::detail
