// Uses each thing that the target memlet::memlet promises to bring.

#include <memlet/memlet.hpp>

#include <Eigen/Core>
#include <boost/hana/tuple.hpp>

#if defined(MEMLET_HAS_OPENBLAS)
#include <cblas.h>
#endif

namespace ml = memlet;
using namespace ml::indices;

constexpr auto dense =
    ml::kernel([](auto y, auto x, auto w, auto bias) { y(i, j) = ml::relu(ml::sum(k, x(i, k) * w(k, j)) + bias(j)); });

int main() {
    // Large enough to need the GEMM back end and the threads at run time too.
    constexpr int size = 300;
    const Eigen::MatrixXf ones = Eigen::MatrixXf::Ones(size, size);
    Eigen::MatrixXf y(size, size);
    dense(y, ones, ones, ones.col(0));
    if (!(y.array() == size + 1).all()) return 1;

    const Eigen::Vector3d vector(1, 2, 3);
    const auto views = boost::hana::make_tuple(ml::view(vector));
#if defined(MEMLET_HAS_OPENBLAS)
    if (openblas_get_num_threads() < 1 || cblas_ddot(3, vector.data(), 1, vector.data(), 1) != 14) return 1;
#endif
    return boost::hana::at_c<0>(views)(2) == 3 ? 0 : 1;
}
