#pragma once

// Views of Eigen's dense objects and tensors.

#include <memlet/data/adapters.hpp>
#include <memlet/data/shape.hpp>
#include <memlet/data/view.hpp>
#include <memlet/support/config.hpp>
#include <memlet/support/dtype.hpp>
#include <memlet/support/eigen_names.hpp>
#include <memlet/support/limits.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace memlet::detail {

// Deduction finds the base even where it is not `DenseBase<X>`, as for `v.head(n)` or a user's subclass.
template <class Derived> void takes_eigen_dense(const Eigen::DenseBase<Derived>*);
template <class Derived> void takes_eigen_plain(const Eigen::PlainObjectBase<Derived>*);

template <class X>
concept eigen_dense = requires(const X* x) { detail::takes_eigen_dense(x); } && element<typename X::Scalar>;

template <class X>
concept eigen_direct = eigen_dense<X> && ((X::Flags & eigen_direct_access) != 0) && requires(X& x) { x.data(); };

/// An Eigen expression whose elements are not in memory, such as `A + B`.
template <class X>
concept lazy_eigen_expression = eigen_dense<std::remove_cvref_t<X>> && !eigen_direct<std::remove_cvref_t<X>>;

template <eigen_direct X> struct adapter<X> {
    static constexpr bool owning = requires(const X* x) { detail::takes_eigen_plain(x); };

    MEMLET_INLINE static auto view(auto& x) {
        constexpr layout order = X::IsRowMajor ? layout::row_major : layout::column_major;
        constexpr layout kind = int{X::InnerStrideAtCompileTime} == 1 ? order : layout::strided;
        if constexpr (X::IsVectorAtCompileTime != 0) {
            return trusted_view<kind, shape<X::SizeAtCompileTime>>(first_element(x), {x.size()}, {x.innerStride()});
        } else {
            return trusted_view<kind, shape<X::RowsAtCompileTime, X::ColsAtCompileTime>>(
                first_element(x), {x.rows(), x.cols()}, {x.rowStride(), x.colStride()});
        }
    }

private:
    MEMLET_INLINE static auto first_element(auto& x) -> decltype(x.data()) {
        // For `real()` and `imag()`, Eigen's data() does not compile on a block, and needs an element to exist.
        if constexpr (requires { x.functor(); }) {
            return x.size() == 0 ? nullptr : &x.const_cast_derived().coeffRef(0, 0);
        } else {
            return x.data();
        }
    }
};

/// Tensor, TensorFixedSize and TensorMap, recognised by their members because their header is slow to compile.
template <class X>
concept eigen_tensor = requires(X& x) {
    typename X::Dimensions;
    x.dimension(0);
    X::Layout;
    requires X::RawAccess != 0;
    requires X::NumIndices <= max_rank;
    requires element<std::remove_pointer_t<decltype(x.data())>>;
};

template <class Dimensions, std::size_t Rank> struct eigen_tensor_shape {
    using type = dynamic_shape<Rank>;
};
template <template <std::ptrdiff_t...> class Sizes, std::ptrdiff_t... Extent, std::size_t Rank>
struct eigen_tensor_shape<Sizes<Extent...>, Rank> {
    using type = shape<Extent...>;
};

template <eigen_tensor X> struct adapter<X> {
    // A map cannot exist without a pointer.
    static constexpr bool owning = std::is_default_constructible_v<X>;

    MEMLET_INLINE static auto view(auto& x) {
        constexpr auto rank = static_cast<std::size_t>(X::NumIndices);
        constexpr layout order = int{X::Layout} == eigen_row_major ? layout::row_major : layout::column_major;
        using shape_type = typename eigen_tensor_shape<std::remove_cv_t<typename X::Dimensions>, rank>::type;
        const auto extents = for_each_axis<rank>(
            [&](auto axis) { return shape_type::all_dynamic ? x.dimension(axis) : shape_type::at(axis); });
        return packed_view<order, shape_type>(x.data(), extents);
    }
};

} // namespace memlet::detail
