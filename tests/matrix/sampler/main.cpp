// One kernel of each kind, against plain loops. No extent is a multiple of a vector's length.

#include <memlet/memlet.hpp>

#include <Eigen/Core>

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdio>
#include <vector>

namespace {

namespace ml = memlet;
using namespace ml::indices;

int wrong = 0;

void expect(const char* what, double found, double expected, double tolerance = 1e-5) {
    if (std::abs(found - expected) <= tolerance * (1 + std::abs(expected))) return;
    if (++wrong <= 20) std::printf("%s: %.9g, not %.9g\n", what, found, expected);
}

/// Its elements are eighths from -1 to 1, so that sums of their products are exact in any order.
template <class T, class... Extents> auto varied(Extents... extents) {
    static unsigned state = 1;
    ml::tensor<T, sizeof...(Extents)> array(extents...);
    for (T& element : array) {
        state = state * 1664525U + 1013904223U;
        element = static_cast<T>(static_cast<float>((state >> 16U) % 17) / 8 - 1);
    }
    return array;
}

void check_maps() {
    constexpr int size = 100'003; // enough for threads
    const auto x = varied<float>(size);
    const auto small = varied<Eigen::half>(size);
    ml::tensor<float, 1> real(size);
    ml::tensor<Eigen::half, 1> half(size);
    ml::tensor<std::complex<float>, 1> complex(size);
    ml::kernel([](auto y, auto h, auto z, auto a, auto b) {
        y = ml::where(a > 0, ml::log(a + 2), ml::exp(a));
        h = b * b + b;
        z = ml::complex(a, a + 1) * ml::conj(ml::complex(a + 2, a));
    })(real, half, complex, x, small);
    for (int at = 0; at < size; ++at) {
        const double a = x(at), b = static_cast<float>(small(at));
        const auto z = std::complex(a, a + 1) * std::complex(a + 2, -a);
        expect("exp and log", real(at), a > 0 ? std::log(a + 2) : std::exp(a));
        expect("half", static_cast<float>(half(at)), b * b + b, 0);
        expect("real part", complex(at).real(), z.real(), 0);
        expect("imaginary part", complex(at).imag(), z.imag(), 0);
    }
}

void check_reductions() {
    constexpr int rows = 301, columns = 67;
    const auto x = varied<double>(rows, columns);
    ml::tensor<double, 1> sums(columns);
    ml::tensor<int, 1> places(rows);
    const double squares = ml::kernel([](auto down, auto best, auto a) {
        down(j) = ml::sum(i, a(i, j));
        best(i) = ml::argmax(j, a(i, j));
        return ml::sum(a * a);
    })(sums, places, x);
    std::vector<double> plain_sums(columns);
    double plain_squares = 0;
    for (int r = 0; r < rows; ++r) {
        expect("argmax", places(r), static_cast<double>(std::max_element(&x(r, 0), &x(r, 0) + columns) - &x(r, 0)), 0);
        for (int c = 0; c < columns; ++c) plain_sums[c] += x(r, c), plain_squares += x(r, c) * x(r, c);
    }
    for (int c = 0; c < columns; ++c) expect("sum of a column", sums(c), plain_sums[c], 0);
    expect("sum of all", squares, plain_squares, 0);
}

void check_stencil() {
    constexpr int size = 203, steps = 5;
    auto grid = varied<float>(size, size);
    auto plain = grid;
    ml::kernel([](auto a, auto iterations) {
        ml::loop(0, iterations, [&](auto) { a(i, j) = (a(i - 1, j) + a(i + 1, j) + a(i, j - 1) + a(i, j + 1)) / 4; });
    })(grid, steps);
    for (int step = 0; step < steps; ++step) {
        const auto old = plain;
        for (int r = 1; r + 1 < size; ++r)
            for (int c = 1; c + 1 < size; ++c)
                plain(r, c) = (old(r - 1, c) + old(r + 1, c) + old(r, c - 1) + old(r, c + 1)) / 4;
    }
    for (int at = 0; at < size * size; ++at) expect("stencil", grid.data()[at], plain.data()[at], 0);
}

void check_gather_and_scatter() {
    constexpr int size = 1001, bins = 13;
    const auto x = varied<float>(size), table = varied<float>(bins);
    std::vector<int> bin(size);
    for (int at = 0; at < size; ++at) bin[at] = at * at % bins;
    std::vector<float> gathered(size), totals(bins), plain_totals(bins);
    ml::kernel([](auto y, auto total, auto place, auto values, auto a) {
        y(i) = values(place(i));
        total(place(i)) += a(i);
    })(gathered, totals, bin, table, x);
    for (int at = 0; at < size; ++at) {
        expect("gather", gathered[at], table(bin[at]), 0);
        plain_totals[bin[at]] += x(at);
    }
    for (int at = 0; at < bins; ++at) expect("scatter", totals[at], plain_totals[at], 0);
}

void check_products() {
    constexpr int batch = 3, rows = 131, columns = 127, terms = 139;
    const auto a = varied<float>(rows, terms), b = varied<float>(terms, columns);
    const auto stack = varied<float>(terms, batch, columns);
    ml::tensor<float, 2> product(rows, columns);
    ml::tensor<float, 3> contraction(batch, rows, columns);
    ml::kernel([](auto y, auto z, auto left, auto right, auto many) {
        y = ml::matmul(left, right);
        z = ml::einsum<"ik,kbj->bij">(left, many);
    })(product, contraction, a, b, stack);
    for (int r = 0; r < rows; ++r)
        for (int c = 0; c < columns; ++c) {
            float sum = 0, sums[batch] = {};
            for (int term = 0; term < terms; ++term) {
                sum += a(r, term) * b(term, c);
                for (int item = 0; item < batch; ++item) sums[item] += a(r, term) * stack(term, item, c);
            }
            expect("matmul", product(r, c), sum, 0);
            for (int item = 0; item < batch; ++item) expect("einsum", contraction(item, r, c), sums[item], 0);
        }
}

void check_convolution() {
    constexpr int channels = 19, filters = 21, size = 13;
    const auto x = varied<float>(1, channels, size, size), w = varied<float>(filters, channels, 3, 3);
    ml::tensor<float, 4> y(1, filters, size, size);
    ml::kernel([](auto out, auto in, auto taps) { out = ml::conv(in, taps, {.pad = 1}); })(y, x, w);
    for (int filter = 0; filter < filters; ++filter)
        for (int pixel = 0; pixel < size * size; ++pixel) {
            double sum = 0;
            for (int tap = 0; tap < channels * 9; ++tap) {
                const int r = pixel / size + tap / 3 % 3 - 1, c = pixel % size + tap % 3 - 1;
                if (r >= 0 && r < size && c >= 0 && c < size)
                    sum += x(0, tap / 9, r, c) * w(filter, tap / 9, tap / 3 % 3, tap % 3);
            }
            expect("convolution", y(0, filter, pixel / size, pixel % size), sum, 1e-4);
        }
}

void check_statement() {
    constexpr int rows = 37, columns = 29;
    const Eigen::MatrixXd x = Eigen::MatrixXd::Random(columns, rows + 2);
    Eigen::MatrixXd y(rows, columns);
    ml::view(y) = ml::relu(ml::view(x.leftCols(rows).transpose())) * 2;
    for (int r = 0; r < rows; ++r)
        for (int c = 0; c < columns; ++c) expect("statement", y(r, c), std::max(x(c, r), 0.0) * 2, 0);
}

void print_configuration() {
    // Eigen 5 calls itself 3.5.
    std::printf("Eigen %s", EIGEN_MAJOR_VERSION == 4 ? "3.4" : "5");
#if defined(MEMLET_HAS_OPENBLAS)
    std::printf(", OpenBLAS ON");
#else
    std::printf(", OpenBLAS OFF");
#endif
#if defined(_OPENMP)
    std::printf(", OpenMP ON");
#else
    std::printf(", OpenMP OFF");
#endif
}

} // namespace

int main() {
    check_maps();
    check_reductions();
    check_stencil();
    check_gather_and_scatter();
    check_products();
    check_convolution();
    check_statement();
    print_configuration();
    std::printf(": %d wrong\n", wrong);
    return wrong == 0 ? 0 : 1;
}
