#pragma once

// The peer called "loops" is what a careful programmer writes without memlet: OpenMP where it pays at preset M, BLAS
// for products, and neither intrinsics nor tiling. Each function takes and returns what the gallery's kernel does.

#include <memlet/data/tensor.hpp>

#include <complex>
#include <cstdint>

namespace bench::npbench::loops {

using std::int64_t;
using complex = std::complex<double>;
using vector = memlet::tensor<double, 1>;
using matrix = memlet::tensor<double, 2>;
using field = memlet::tensor<double, 3>;

/// A result: allocated in the timed call, as memlet's are, and not zeroed.
template <class T = double, class... Extents> memlet::tensor<T, sizeof...(Extents)> fresh(Extents... extents) {
    return {memlet::detail::uninitialised{}, {int64_t{extents}...}};
}

/// Declared static, so that only the first call, which is not timed, allocates.
template <class T = double> class temporary {
public:
    T* of_size(int64_t size) {
        if (elements_.size() < size) elements_ = memlet::tensor<T, 1>(size);
        return elements_.data();
    }

private:
    memlet::tensor<T, 1> elements_;
};

} // namespace bench::npbench::loops
