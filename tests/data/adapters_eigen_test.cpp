#include <memlet/data/adapt.hpp>

#include <Eigen/Core>
#include <doctest/doctest.h>
#include <unsupported/Eigen/CXX11/Tensor>

#include <array>
#include <complex>
#include <concepts>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace ml = memlet;
using ml::layout;
using ml::detail::array_like;
using ml::detail::lazy_eigen_expression;
using ml::detail::owns_elements;

namespace {

using row_matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// Checks the type of `view(x)`, and that it finds each element where Eigen does.
template <class T, layout Layout, std::int64_t... Extent> void check_view(auto&& x) {
    const auto v = ml::view(x);
    static_assert(
        std::same_as<decltype(v), const ml::array_view<T, sizeof...(Extent), Layout, ml::detail::shape<Extent...>>>);
    REQUIRE(v.size() == x.size());
    if constexpr (sizeof...(Extent) == 1) {
        for (Eigen::Index i = 0; i < x.size(); ++i) CHECK(v(i) == x(i));
    } else {
        REQUIRE(v.extent(0) == x.rows());
        for (Eigen::Index i = 0; i < x.rows(); ++i)
            for (Eigen::Index j = 0; j < x.cols(); ++j) CHECK(v(i, j) == x(i, j));
    }
}

template <class Matrix> Matrix numbered(Eigen::Index rows, Eigen::Index cols) {
    Matrix matrix(rows, cols);
    for (Eigen::Index k = 0; k < matrix.size(); ++k) matrix.data()[k] = static_cast<float>(k + 1);
    return matrix;
}

struct subclass : Eigen::Vector3f {};

} // namespace

TEST_CASE("Eigen matrices keep their order, static extents and constness") {
    auto columns = numbered<Eigen::MatrixXf>(4, 5);
    auto rows = numbered<row_matrix>(4, 5);
    check_view<float, layout::column_major, -1, -1>(columns);
    check_view<const float, layout::row_major, -1, -1>(std::as_const(rows));
    check_view<float, layout::column_major, 3, -1>(numbered<Eigen::Array3Xf>(3, 2));
    check_view<float, layout::column_major, 2, 2>(numbered<Eigen::Matrix2f>(2, 2));
    check_view<float, layout::column_major, -1, -1>(Eigen::MatrixXf(0, 3));

    ml::view(columns)(1, 2) = -1;
    CHECK(columns(1, 2) == -1);
}

TEST_CASE("Eigen vectors have rank 1") {
    check_view<float, layout::row_major, -1>(numbered<Eigen::VectorXf>(5, 1));
    check_view<float, layout::row_major, 3>(numbered<Eigen::RowVector3f>(1, 3));
    check_view<float, layout::row_major, -1>(numbered<Eigen::VectorXf>(5, 1).tail(2));
    check_view<float, layout::row_major, 3>(subclass{{1, 2, 3}});
    check_view<float, layout::column_major, -1, -1>(numbered<Eigen::MatrixXf>(5, 1));
}

TEST_CASE("parts of an Eigen matrix are viewed in place") {
    auto columns = numbered<Eigen::MatrixXf>(4, 5);
    auto rows = numbered<row_matrix>(4, 5);
    check_view<float, layout::column_major, -1, -1>(columns.block(1, 2, 2, 3));
    check_view<float, layout::row_major, 2, 3>(rows.block<2, 3>(1, 2));
    check_view<float, layout::row_major, -1, -1>(columns.bottomRows(2).transpose());
    check_view<const float, layout::row_major, -1, -1>(std::as_const(columns).transpose());
    check_view<float, layout::column_major, -1, -1>(columns.array());
    check_view<float, layout::column_major, -1, -1>(columns.reshaped(2, 10));
    check_view<float, layout::row_major, -1>(columns.col(1));
    check_view<float, layout::strided, -1>(columns.row(1));
    check_view<float, layout::strided, -1>(rows.col(1).transpose());
    check_view<float, layout::strided, -1>(columns.diagonal());
    check_view<const float, layout::strided, -1>(std::as_const(rows).diagonal(1));
    CHECK(ml::view(columns.block(1, 2, 2, 3)).data() == &columns(1, 2));
}

TEST_CASE("Eigen maps and references keep their strides") {
    auto matrix = numbered<Eigen::MatrixXf>(4, 5);
    using any_stride = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
    check_view<const float, layout::row_major, -1, -1>(Eigen::Map<const row_matrix>(matrix.data(), 2, 3));
    check_view<float, layout::strided, -1, -1>(Eigen::Map<row_matrix, 0, any_stride>(matrix.data(), 2, 3, {7, 2}));
    check_view<float, layout::strided, 4>(Eigen::Map<Eigen::Vector4f, 0, Eigen::InnerStride<3>>(matrix.data()));
    check_view<float, layout::column_major, -1, -1>(Eigen::Ref<Eigen::MatrixXf>(matrix.topRows(2)));
    check_view<const float, layout::row_major, -1>(Eigen::Ref<const Eigen::VectorXf>(matrix.col(2)));
}

TEST_CASE("the parts of a complex Eigen matrix are strided arrays of reals") {
    auto matrix = numbered<Eigen::MatrixXcf>(3, 4);
    matrix *= std::complex<float>(1, -2);
    check_view<float, layout::strided, -1, -1>(matrix.real());
    check_view<float, layout::strided, -1, -1>(matrix.topRows(2).imag());
    const auto frozen = matrix.imag();
    check_view<const float, layout::strided, -1, -1>(frozen);
    check_view<float, layout::strided, -1>(Eigen::VectorXcf().imag());
}

TEST_CASE("Eigen tensors are viewed in either order") {
    Eigen::Tensor<int, 3> columns(2, 3, 4);
    Eigen::TensorFixedSize<int, Eigen::Sizes<2, 3, 4>, Eigen::RowMajor> fixed;
    const Eigen::TensorMap<const Eigen::Tensor<int, 2, Eigen::RowMajor>> map(columns.data(), 6, 4);
    Eigen::Tensor<double, 0> scalar;

    static_assert(std::same_as<decltype(ml::view(columns)), ml::array_view<int, 3, layout::column_major>>);
    static_assert(std::same_as<decltype(ml::view(fixed))::shape_type, ml::detail::shape<2, 3, 4>>);
    static_assert(std::same_as<decltype(ml::view(map)), ml::array_view<const int, 2>>);
    CHECK(&ml::view(columns)(1, 0, 2) == &columns(1, 0, 2));
    CHECK(&ml::view(fixed)(1, 0, 2) == &fixed(1, 0, 2));
    CHECK(&ml::view(map)(4, 1) == &map(4, 1));
    CHECK(&ml::view(scalar)() == scalar.data());
    CHECK(ml::view(columns).extent(2) == 4);

    static_assert(owns_elements<decltype(columns)> && owns_elements<decltype(fixed)> && !owns_elements<decltype(map)>);
    static_assert(!array_like<decltype(columns + columns)> && !array_like<Eigen::TensorRef<Eigen::Tensor<int, 3>>>);
}

TEST_CASE("sequences of Eigen's fixed-size types gain their axes") {
    using ml::detail::shape;
    std::vector<Eigen::Vector3d> points(4);
    static_assert(std::same_as<decltype(ml::view(points)), ml::array_view<double, 2, layout::row_major, shape<-1, 3>>>);
    CHECK(&ml::view(points)(3, 1) == &points[3].y());
    const std::span<const Eigen::Vector3d> some(points.data() + 1, 2);
    static_assert(std::same_as<decltype(ml::view(some))::element_type, const double>);
    CHECK(&ml::view(some)(1, 2) == &points[2].z());

    using columns = Eigen::Matrix<float, 2, 4>;
    std::vector<std::array<columns, 3>, Eigen::aligned_allocator<std::array<columns, 3>>> nested(2);
    static_assert(std::same_as<decltype(ml::view(nested))::shape_type, shape<-1, 3, 2, 4>>);
    CHECK(&ml::view(nested)(1, 2, 1, 2) == &nested[1][2](1, 2));

    const Eigen::Array<int, 2, 3, Eigen::RowMajor> rows[5] = {};
    static_assert(
        std::same_as<decltype(ml::view(rows)), ml::array_view<const int, 3, layout::row_major, shape<5, 2, 3>>>);
    CHECK(&ml::view(rows)(4, 0, 2) == &rows[4](0, 2));

    static_assert(!array_like<std::vector<Eigen::VectorXd>> && !array_like<std::vector<Eigen::Map<Eigen::Vector2f>>>);
    static_assert(!array_like<std::vector<Eigen::Matrix<float, Eigen::Dynamic, 1, 0, 4, 1>>>);
}

namespace {

template <class X>
concept only_lazy = lazy_eigen_expression<X> && !array_like<X>;

using matrix_ref = Eigen::MatrixXf&;
static_assert(only_lazy<decltype(std::declval<matrix_ref>() + std::declval<matrix_ref>())>);
static_assert(only_lazy<decltype(std::declval<matrix_ref>() * std::declval<matrix_ref>())>);
static_assert(only_lazy<decltype(std::declval<matrix_ref>().reverse())&>);
static_assert(only_lazy<decltype(Eigen::MatrixXf::Ones(2, 2).col(0))>);
static_assert(!lazy_eigen_expression<matrix_ref> && !lazy_eigen_expression<float> && !lazy_eigen_expression<int[2]>);
static_assert(!array_like<Eigen::Matrix<long double, 2, 2>>);
static_assert(owns_elements<Eigen::MatrixXf> && owns_elements<Eigen::Array3f> && owns_elements<subclass>);
static_assert(!owns_elements<Eigen::Map<row_matrix>> && !owns_elements<Eigen::Block<row_matrix>>);

} // namespace
