#include "products.hpp"

#include <memlet/host/gemm/eigen.hpp>

namespace gemm_test {

using host::products::on_eigen;

// Eigen's kernels are slow to compile, and what surrounds them is the same for the other two types.
TEST_CASE_TEMPLATE("Eigen multiplies any layouts", T, float, std::complex<double>) {
    check_small_products<on_eigen, T>();
    check_large_products<on_eigen, T>();
}

TEST_CASE("Eigen multiplies split products") { check_split_products<on_eigen, float>(); }

TEST_CASE("long float sums on Eigen stay accurate") { check_long_sums<on_eigen>(); }

} // namespace gemm_test
