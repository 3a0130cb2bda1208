#pragma once

#include <memlet/data/tensor.hpp>

namespace bench {

/// c = a * b on the engine, compiled without AVX-512.
template <class T>
void multiply_with_avx2(memlet::tensor<T, 2>& c, const memlet::tensor<T, 2>& a, const memlet::tensor<T, 2>& b);

} // namespace bench
