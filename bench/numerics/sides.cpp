// memlet's side of each benchmark of the numerical library, and the peers that are written in C++. compare.py calls
// them.

#include <memlet/fft.hpp>
#include <memlet/linalg.hpp>
#include <memlet/random.hpp>
#include <memlet/sort.hpp>

#include <Eigen/LU>
#include <fftw3.h>
#include <omp.h>

#include <algorithm>
#include <complex>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

namespace ml = memlet;
namespace lapack = ml::detail::host::lapack; // only its declarations
using namespace ml::indices;
using std::int64_t;

extern "C" void dgesv_(lapack::size n, lapack::size sides, double* a, lapack::size lda, void* pivots, double* b,
                       lapack::size ldb, lapack::status);

namespace {

using complex = std::complex<double>;
using side = std::function<void()>;

/// The arrays of a case, of which the first is the operand, and its sizes.
struct problem {
    void* const* arrays;
    int64_t count, size, other;

    template <class T = double> T* at(int which) const { return static_cast<T*>(arrays[which]); }
    template <class T = double, class... Extents> auto view(int which, Extents... extents) const {
        return ml::view(at<T>(which), {extents...});
    }
    /// LAPACK's layout.
    auto square(int which) const {
        return ml::array_view<double, 2, ml::layout::column_major>(at(which), {size, size}, {1, size});
    }
};

template <class Body, class... Arguments> side prepared(Body body, Arguments... arguments) {
    return [run = std::make_shared<decltype(ml::kernel(body).prepare(std::move(arguments)...))>(
                ml::kernel(body).prepare(std::move(arguments)...))] { (*run)(); };
}

template <class T> side transform(const problem& p) {
    return prepared([](auto x, auto y) { y = ml::fft(x); }, p.view<T>(0, p.count, p.size),
                    p.view<T>(1, p.count, p.size));
}

side with_memlet(std::string_view name, const problem& p) {
    if (name == "fft") return transform<complex>(p);
#if !defined(MEMLET_HAS_FFTW)
    const auto rows = [&]<class T>(int which, T /*type*/, int64_t length) { return p.view<T>(which, p.count, length); };
    if (name == "cholesky")
        return prepared([](auto a, auto lower) { lower = ml::cholesky(a); }, p.square(0), p.square(1));
    if (name == "solve")
        return prepared([](auto a, auto x, auto b) { x = ml::solve(a, b); }, p.square(0), p.view(1, p.size),
                        p.view(2, p.size));
    if (name == "qr")
        return prepared(
            [](auto a, auto basis, auto rest) {
                const auto [u, r] = ml::qr(a);
                basis = u, rest = r;
            },
            p.square(0), p.square(1), p.square(2));
    if (name == "eigh")
        return prepared(
            [](auto a, auto values, auto vectors) {
                const auto [w, v] = ml::eigh(a);
                values = w, vectors = v;
            },
            p.square(0), p.view(1, p.size), p.square(2));
    if (name == "svd")
        return prepared(
            [](auto a, auto values, auto left, auto right) {
                const auto [u, s, vh] = ml::svd(a);
                values = s, left = u, right = vh;
            },
            p.square(0), p.view(1, p.size), p.square(2), p.square(3));
    if (name == "solves")
        return prepared([](auto a, auto x, auto b) { x = ml::solve(a, b); }, p.view(0, p.count, p.size, p.size),
                        rows(1, 0.0, p.size), rows(2, 0.0, p.size));
    if (name == "fft_float") return transform<std::complex<float>>(p);
    if (name == "fft2")
        return prepared([](auto x, auto y) { y = ml::fft(ml::axis<0, 1>, x); }, rows(0, complex{}, p.size),
                        rows(1, complex{}, p.size));
    if (name == "rfft")
        return prepared([](auto x, auto y) { y = ml::rfft(x); }, rows(0, 0.0, p.size),
                        rows(1, complex{}, (p.size / 2) + 1));
    if (name == "irfft")
        return prepared([](auto x, auto y) { y = ml::irfft(x); }, rows(0, complex{}, (p.size / 2) + 1),
                        rows(1, 0.0, p.size));
    if (name == "sort")
        return prepared([](auto x, auto y) { y = ml::sort(x); }, rows(0, 0.0F, p.size), rows(1, 0.0F, p.size));
    if (name == "argsort")
        return prepared([](auto x, auto y) { y = ml::argsort(x); }, rows(0, 0.0F, p.size), rows(1, int64_t{}, p.size));
    if (name == "top_k")
        return prepared(
            [](auto x, auto values, auto places) {
                const auto [v, at] = ml::top_k(x, values.extent(1));
                values = v, places = at;
            },
            rows(0, 0.0F, p.size), rows(1, 0.0F, p.other), rows(2, int64_t{}, p.other));
    if (name == "normal_float")
        return prepared([](auto y) { y(i, j) = ml::normal<float>(1, i, j); }, rows(1, 0.0F, p.size));
    if (name == "normal") return prepared([](auto y) { y(i, j) = ml::normal<double>(1, i, j); }, rows(1, 0.0, p.size));
#endif
    return {};
}

template <int Size> void solve_with_eigen(const problem& p) {
    using vector = Eigen::Matrix<double, Size, 1>;
    using matrix = Eigen::Matrix<double, Size, Size, Eigen::RowMajor>;
#pragma omp parallel for
    for (int64_t item = 0; item < p.count; ++item)
        vector::Map(p.at(1) + (item * Size)) =
            matrix::Map(p.at(0) + (item * Size * Size)).partialPivLu().solve(vector::Map(p.at(2) + (item * Size)));
}

/// LAPACK overwrites its operand, so it works on a copy. Its workspace is there already.
side with_library(std::string_view name, const problem& p) {
    if (name == "solves") {
        constexpr void (*by_size[])(const problem&) = {solve_with_eigen<3>, solve_with_eigen<4>, solve_with_eigen<5>,
                                                       solve_with_eigen<6>, solve_with_eigen<7>, solve_with_eigen<8>};
        return [p, solve = by_size[p.size - 3]] { solve(p); };
    }
    if (name == "fft") {
        fftw_init_threads(), fftw_plan_with_nthreads(omp_get_max_threads());
        const std::shared_ptr<fftw_plan_s> plan(fftw_plan_dft_1d(static_cast<int>(p.size), p.at<fftw_complex>(0),
                                                                 p.at<fftw_complex>(1), FFTW_FORWARD, FFTW_ESTIMATE),
                                                fftw_destroy_plan);
        return [plan] { fftw_execute(plan.get()); };
    }
    const int64_t size = p.size, room = (5 * size * size) + (100 * size);
    return [p, name, size, room, copy = std::vector<double>(size * size), work = std::vector<double>(room),
            integers = std::vector<int64_t>(8 * size)]() mutable {
        double* const a = name == "cholesky" || name == "qr" ? p.at(1) : name == "eigh" ? p.at(2) : copy.data();
        std::copy_n(p.at(0), size * size, a);
        int64_t status = 0;
        if (name == "cholesky") lapack::potrf('L', size, a, size, status);
        if (name == "eigh")
            lapack::syevd('V', 'L', size, a, size, p.at(1), work.data(), room, integers.data(), 8 * size, status);
        if (name == "svd")
            lapack::gesdd('A', size, size, a, size, p.at(1), p.at(2), size, p.at(3), size, work.data(), room,
                          integers.data(), status);
        if (name == "qr") {
            lapack::geqrf(size, size, a, size, copy.data(), work.data(), room, status);
            for (int64_t column = 0; column < size; ++column)
                std::copy_n(a + (column * size), column + 1, p.at(2) + (column * size));
            lapack::orgqr(size, size, size, a, size, copy.data(), work.data(), room, status);
        }
        if (name == "solve")
            std::copy_n(p.at(2), size, p.at(1)), dgesv_(size, 1, a, size, integers.data(), p.at(1), size, status);
    };
}

side sides[2];

} // namespace

#pragma GCC visibility push(default)
/// Side 0 is memlet's. The name and the list of arrays must outlive its runs.
extern "C" void prepare(int which, const char* name, void* const* arrays, int64_t count, int64_t size, int64_t other) {
    sides[which] = (which == 0 ? with_memlet : with_library)(name, {arrays, count, size, other});
}

extern "C" void run(int which) { sides[which](); }
#pragma GCC visibility pop
