#pragma once

// Writes the elements of any view to a file, in row-major order.

#include <memlet/data/cursor.hpp>
#include <memlet/data/files.hpp>
#include <memlet/data/view.hpp>
#include <memlet/support/dtype.hpp>

#include <algorithm>
#include <cstddef>

namespace memlet::detail {

template <number Stored, class T, std::size_t Rank>
void write_elements(output_file& file, const array_view<const T, Rank, layout::strided>& array) {
    auto left = static_cast<std::size_t>(array.size());
    if (dtype_of<Stored> == dtype_of<T> && is_packed_row_major(array)) {
        file.write(array.data(), left * sizeof(T));
        return;
    }
    constexpr std::size_t chunk_size = 16384 / sizeof(Stored);
    Stored chunk[chunk_size];
    row_major_cursor<const T, Rank> cursor(array);
    while (left > 0) {
        const std::size_t count = std::min(left, chunk_size);
        for (std::size_t k = 0; k < count; ++k) chunk[k] = static_cast<Stored>(cursor.next());
        file.write(chunk, count * sizeof(Stored));
        left -= count;
    }
}

} // namespace memlet::detail
