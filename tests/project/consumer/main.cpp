// Uses each thing that the target memlet::memlet promises to bring.

#include <memlet/data/adapt.hpp>

#include <Eigen/Core>
#include <boost/hana/tuple.hpp>

#if defined(MEMLET_HAS_OPENBLAS)
#include <cblas.h>
#endif

int main() {
    const Eigen::Vector3d vector(1, 2, 3);
    const auto views = boost::hana::make_tuple(memlet::view(vector));
#if defined(MEMLET_HAS_OPENBLAS)
    if (openblas_get_num_threads() < 1 || cblas_ddot(3, vector.data(), 1, vector.data(), 1) != 14) return 1;
#endif
    return boost::hana::at_c<0>(views)(2) == 3 ? 0 : 1;
}
