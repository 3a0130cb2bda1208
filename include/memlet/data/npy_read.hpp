#pragma once

// Checks a .npy header against the file and the request, then reads the elements.

#include <memlet/data/cursor.hpp>
#include <memlet/data/files.hpp>
#include <memlet/data/npy_header.hpp>
#include <memlet/data/shape.hpp>
#include <memlet/data/stored_elements.hpp>
#include <memlet/data/tensor.hpp>
#include <memlet/data/view.hpp>
#include <memlet/support/dtype.hpp>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

namespace memlet::detail {

/// After this, the tensor to allocate has exactly as many elements as the file really holds.
inline void check_npy_request(const input_file& file, const npy_header& header, dtype wanted, std::size_t rank) {
    const dtype stored = header.element.type;
    const std::string stored_name(name_of(stored));
    const std::string shape_text = std::string("shape ") + parenthesised(header.extents).text();
    if (header.extents.size() != rank)
        file.refuse("it has rank " + std::to_string(header.extents.size()) + ", with " + shape_text + ", but rank " +
                    std::to_string(rank) + " was asked for");
    if (kind_of(stored) > kind_of(wanted))
        file.refuse("it holds " + stored_name + ", which cannot become " + std::string(name_of(wanted)) +
                    " without loss");

    std::int64_t widest_bytes = std::max(size_of(stored), size_of(wanted));
    std::uint64_t needed = static_cast<std::uint64_t>(size_of(stored));
    for (const std::int64_t extent : header.extents) {
        if (extent > 0 && __builtin_mul_overflow(widest_bytes, extent, &widest_bytes))
            file.refuse(shape_text + " gives a size in bytes that overflows 64 bits");
        needed *= static_cast<std::uint64_t>(extent);
    }
    if (needed != file.remaining())
        file.refuse(std::string(needed > file.remaining() ? "it is truncated: " : "it is oversized: ") + shape_text +
                    " of " + stored_name + " takes " + std::to_string(needed) + " bytes, but " +
                    std::to_string(file.remaining()) + " follow the header");
}

/// A view whose row-major order is the order of the elements in the file.
template <class T, std::size_t Rank>
array_view<T, Rank, layout::strided> in_file_order(tensor<T, Rank>& target, bool fortran_order) {
    const auto source_of = [&](std::size_t axis) { return fortran_order ? Rank - 1 - axis : axis; };
    return {trusted{}, target.data(),
            for_each_axis<Rank>([&](std::size_t axis) { return target.extent(source_of(axis)); }),
            for_each_axis<Rank>([&](std::size_t axis) { return target.stride(source_of(axis)); })};
}

/// Goes through a small buffer, so that converting or transposing never holds a second copy of the array.
template <class Stored, class T, std::size_t Rank>
void read_converting(input_file& file, bool swapped, const array_view<T, Rank, layout::strided>& target) {
    constexpr std::uint64_t chunk_bytes = std::uint64_t{1} << 16;
    std::vector<char> chunk;
    row_major_cursor<T, Rank> cursor(target);
    while (file.remaining() > 0) {
        chunk.resize(std::min(chunk_bytes, file.remaining()));
        file.read(chunk.data(), chunk.size());
        for (std::size_t at = 0; at < chunk.size(); at += sizeof(Stored)) {
            const auto value = decode_element<Stored>(&chunk[at], swapped);
            if constexpr (kind_of(dtype_of<Stored>) == number_kind::integer) {
                if (!integer_fits<T>(value))
                    file.refuse("it holds " + std::to_string(value) + ", which does not fit in " +
                                std::string(name_of(dtype_of<T>)));
            }
            cursor.next() = convert_element<T>(value);
        }
    }
}

template <class T, std::size_t Rank> tensor<T, Rank> read_npy(input_file& file) {
    const npy_header header = read_npy_header(file);
    check_npy_request(file, header, dtype_of<T>, Rank);

    tensor<T, Rank> result(uninitialised{}, for_each_axis<Rank>([&](std::size_t k) { return header.extents[k]; }));
    const auto target = in_file_order(result, header.fortran_order);
    const npy_element stored = header.element;
    if (stored.type == dtype_of<T> && !stored.swapped && !std::same_as<T, bool> && is_packed_row_major(target)) {
        file.read(result.data(), file.remaining());
    } else {
        visit_dtype(stored.type, [&]<class Stored>(std::type_identity<Stored>) {
            if constexpr (kind_of(dtype_of<Stored>) <= kind_of(dtype_of<T>))
                read_converting<Stored>(file, stored.swapped, target);
        });
    }
    return result;
}

} // namespace memlet::detail
