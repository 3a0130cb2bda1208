#include <memlet/host/gemm/libraries.hpp>

#include <doctest/doctest.h>

#include <complex>
#include <cstdint>

namespace {

namespace host = memlet::detail::host;
using std::int64_t;

/// For a product whose three matrices have the same strides.
template <class T> int64_t scratch_bytes(int64_t m, int64_t n, int64_t k, int64_t row_stride, int64_t column_stride) {
    const host::matrix<const T> input{nullptr, row_stride, column_stride};
    return host::gemm_scratch_bytes<T>({m, n, k, 0, input, input, 0, {nullptr, row_stride, column_stride}});
}

} // namespace

TEST_CASE("dense operands need no scratch memory") {
    CHECK(scratch_bytes<float>(4096, 4096, 4096, 4096, 1) == 0);
    CHECK(scratch_bytes<double>(30, 20, 10, 1, 64) == 0);
    CHECK(scratch_bytes<float>(65536, 32769, 64, 32769, 1) == 0);
    CHECK(scratch_bytes<double>(1, 1, 500, 3, 2) == 0);
    CHECK(scratch_bytes<double>(int64_t{1} << 33, 2, 2, 2, 1) == 0);
    CHECK(scratch_bytes<float>(4, 4, 0, -1, 7) == 0);
}

TEST_CASE("scratch memory is bounded, however large the operands") {
    constexpr int64_t huge = int64_t{1} << 24;
    for (const int64_t bytes : {scratch_bytes<std::complex<double>>(huge, huge, huge, 2 * huge, 2),
                                scratch_bytes<double>(2, 2, 2, int64_t{1} << 31, 1),
                                scratch_bytes<std::complex<float>>(huge, huge, huge, -huge, 1)}) {
        CHECK(bytes > 0);
        CHECK(bytes <= 28 << 20);
    }
}
