// A library node of the user's own: Cholesky's factorisation, through Eigen.

#include <memlet/memlet.hpp>

#include <Eigen/Cholesky>

#include <cmath>
#include <iostream>
#include <stdexcept>
#include <tuple>

namespace ml = memlet;
using namespace ml::indices;

template <> struct ml::user_node<"cholesky"> {
    static constexpr auto extents(auto a) { return std::tuple(a.extent(0), a.extent(0)); }
    static constexpr auto flops(auto a) { return a.extent(0) * a.extent(0) * a.extent(0) / 3; }

    static void run(auto lower, auto a) {
        if (a.extent(0) != a.extent(1)) throw std::invalid_argument("the matrix is not square");
        Eigen::MatrixXd work(a.extent(0), a.extent(1));
        ml::view(work) = a;
        const Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>> factors(work);
        if (factors.info() != Eigen::Success) throw std::invalid_argument("the matrix is not positive definite");
        work.triangularView<Eigen::StrictlyUpper>().setZero();
        lower = ml::view(work);
    }
};

/// The logarithm of the determinant of x'x + ridge I.
constexpr auto log_determinant = ml::kernel([](auto x, auto ridge) {
    auto gram = ml::map(i, j, ml::sum(k, x(k, i) * x(k, j)) + ml::where(i == j, ridge, 0));
    auto lower = ml::call<"cholesky">(gram);
    return 2 * ml::sum(i, ml::log(lower(i, i)));
});

int main() {
    const double x[3][2] = {{1, 2}, {0, 1}, {1, 0}};
    std::cout << "determinant " << std::exp(log_determinant(x, 1.0)) << '\n';
}
