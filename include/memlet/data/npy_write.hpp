#pragma once

// Writes any view as a .npy file. The order is always row-major, the one that every reader of the format knows.

#include <memlet/data/files.hpp>
#include <memlet/data/npy_descr.hpp>
#include <memlet/data/npy_header.hpp>
#include <memlet/data/shape.hpp>
#include <memlet/data/view.hpp>
#include <memlet/data/write_elements.hpp>
#include <memlet/support/dtype.hpp>

#include <cstddef>
#include <string>

namespace memlet::detail {

template <class T, std::size_t Rank>
void write_npy(output_file& file, const array_view<const T, Rank, layout::strided>& array) {
    using stored = type_of<npy_stored_type(dtype_of<T>)>;
    const auto extents = for_each_axis<Rank>([&](std::size_t axis) { return array.extent(axis); });
    const std::string header = format_npy_header(dtype_of<stored>, extents);
    file.write(header.data(), header.size());
    write_elements<stored>(file, array);
}

} // namespace memlet::detail
