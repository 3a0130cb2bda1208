#include "engine_avx2.hpp"

#include <memlet/memlet.hpp>

namespace bench {

namespace ml = memlet;

template <class T> void multiply_with_avx2(ml::tensor<T, 2>& c, const ml::tensor<T, 2>& a, const ml::tensor<T, 2>& b) {
    ml::kernel([](auto z, auto x, auto y) { z = ml::matmul(x, y); }).with(ml::expansion<"engine">)(c, a, b);
}

template void multiply_with_avx2(ml::tensor<float, 2>&, const ml::tensor<float, 2>&, const ml::tensor<float, 2>&);
template void multiply_with_avx2(ml::tensor<double, 2>&, const ml::tensor<double, 2>&, const ml::tensor<double, 2>&);

} // namespace bench
