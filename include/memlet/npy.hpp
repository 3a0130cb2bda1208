#pragma once

// NumPy's .npy files, in and out.

#include <memlet/support/hide_macros.inc>

#include <memlet/data/adapt.hpp>
#include <memlet/data/files.hpp>
#include <memlet/data/npy_read.hpp>
#include <memlet/data/npy_write.hpp>
#include <memlet/data/tensor.hpp>
#include <memlet/support/dtype.hpp>

#include <cstddef>
#include <filesystem>
#include <type_traits>

namespace memlet::inline MEMLET_ISA {

/// Reads an array of rank `Rank`, converting its elements to `T` along bool -> integer -> real -> complex.
/// Throws `error` if that is not possible, if an integer does not fit, or if the file is not what it claims to be.
template <detail::number T, std::size_t Rank> tensor<T, Rank> load_npy(const std::filesystem::path& path) {
    detail::input_file file(path);
    return detail::read_npy<T, Rank>(file);
}

/// Writes an array of any strides. On failure it throws `error`, and a file already at `path` keeps its contents.
template <detail::array_like Array> void save_npy(const std::filesystem::path& path, const Array& array) {
    using view_type = decltype(detail::as_view(array));
    detail::output_file file(path);
    detail::write_npy<std::remove_const_t<typename view_type::element_type>, view_type::rank>(file,
                                                                                              detail::as_view(array));
    file.commit();
}

/// Stops the build, and says what to use.
template <class X>
    requires(!detail::array_like<X>)
auto save_npy(const std::filesystem::path& /*path*/, const X& /*refused*/) {
    detail::refuse_type<X, detail::in_argument<2>>();
}

} // namespace memlet::inline MEMLET_ISA

#include <memlet/support/restore_macros.inc>
