#if defined(MEMLET_HAS_OPENBLAS)

#include "products.hpp"

#if defined(CBLAS_H) || defined(BLASFUNC)
#error "cblas.h has leaked out of the library"
#endif

#include <cblas.h>

#include <atomic>
#include <thread>

#if defined(_OPENMP)
#include <omp.h>
#endif

namespace gemm_test {

using host::products::on_openblas;

TEST_CASE_TEMPLATE("OpenBLAS multiplies any layouts", T, float, double, std::complex<float>, std::complex<double>) {
    check_small_products<on_openblas, T>();
    check_large_products<on_openblas, T>();
}

TEST_CASE_TEMPLATE("sizes past BLAS's integers are split", T, double, std::complex<float>) {
    check_split_products<on_openblas, T>();
}

TEST_CASE("long float sums on OpenBLAS stay accurate") { check_long_sums<on_openblas>(); }

TEST_CASE("a user may call cblas beside the library") {
    const double m[] = {1, 2, 3, 4};
    std::vector<double> c(4);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, 2, 2, 2, 1, m, 2, m, 2, 0, c.data(), 2);
    host::gemm<double>({2, 2, 2, 1, {m, 2, 1}, {m, 2, 1}, 1, {c.data(), 2, 1}}, nullptr, 1);
    CHECK(c == std::vector<double>{14, 20, 30, 44});
}

TEST_CASE("threads may multiply at the same time, and leave OpenBLAS's thread count alone") {
    const int before = openblas_get_num_threads();
    std::atomic<int> wrong = 0;
    // Without a lock, the serial build gets about one of these products in a hundred wrong, and only in long runs.
    const auto multiply_many = [&wrong](double value) {
        for (const int64_t size : {8, 24}) {
            const std::vector<double> a(static_cast<std::size_t>(size * size), value);
            std::vector<double> c(a.size());
            for (int n = 0; n < 400'000 / size; ++n) {
                host::gemm<double>(
                    {size, size, size, 1, {a.data(), size, 1}, {a.data(), 1, size}, 0, {c.data(), size, 1}}, nullptr,
                    1);
                wrong += std::count(c.begin(), c.end(), static_cast<double>(size) * value * value) != size * size;
            }
        }
    };
    std::thread other(multiply_many, 2);
    multiply_many(3);
    other.join();
    CHECK(wrong == 0);
    CHECK(openblas_get_num_threads() == before);
}

#if defined(_OPENMP)
TEST_CASE("a product finishes when OpenMP withholds threads, and leaves the settings alone") {
    const int team = omp_get_max_threads();
    const int dynamic = omp_get_dynamic();
    const int levels = omp_get_max_active_levels();
    const int wanted = omp_get_num_procs() + 2;
    problem p{200, 200, 200};
    p.threads = wanted;
    omp_set_num_threads(wanted);

    omp_set_dynamic(1);
    CHECK(is_right<on_openblas, double>(p));
    CHECK(omp_get_dynamic() != 0);
    omp_set_dynamic(dynamic);

    omp_set_max_active_levels(0);
    CHECK(is_right<on_openblas, double>(p));
    omp_set_max_active_levels(levels);

    p.threads = 1;
    CHECK(is_right<on_openblas, double>(p));
    CHECK(omp_get_max_threads() == wanted);
    omp_set_num_threads(team);
}

TEST_CASE("products run inside a user's parallel region") {
    for (const int team : {1, 3}) {
        std::atomic<int> wrong = 0;
#pragma omp parallel num_threads(team)
        wrong += !is_right<on_openblas, float>({120, 120, 120});
        CHECK(wrong == 0);
    }
}
#endif

} // namespace gemm_test

#endif
