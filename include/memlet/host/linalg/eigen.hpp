#pragma once

// Factorisations of one matrix on Eigen, where there is no LAPACK. lapack.hpp describes the members.

#include <memlet/host/linalg/matrix.hpp>

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <Eigen/QR>
#include <Eigen/SVD>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

namespace memlet::detail::host::inline MEMLET_ISA::routines {

template <class T> class on_eigen {
    using real = real_of<T>;
    using dense = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
    using reference = Eigen::Ref<dense>;

    static auto mapped(matrix<T> a) {
        return Eigen::Map<dense, 0, Eigen::OuterStride<>>(a.data, a.rows, a.columns,
                                                          Eigen::OuterStride<>(a.column_stride));
    }

    template <int Half, class Matrix> static void solve_in(const Matrix& a, bool has_ones, matrix<T> b) {
        if (has_ones)
            a.template triangularView<Half | Eigen::UnitDiag>().solveInPlace(mapped(b));
        else
            a.template triangularView<Half>().solveInPlace(mapped(b));
    }

    /// Eigen squares the elements, which may then overflow or vanish. So each column is brought near 1 by a power of
    /// two, which changes only the upper triangle of the factors.
    template <class Factorise> static void with_columns_scaled(matrix<T> a, const Factorise& factorise) {
        reference whole = mapped(a);
        Eigen::Matrix<real, Eigen::Dynamic, 1> scales(a.columns);
        for (Eigen::Index n = 0; n < a.columns; ++n) {
            const real largest = std::max(whole.col(n).cwiseAbs().maxCoeff(), std::numeric_limits<real>::min());
            scales[n] = std::scalbn(real{1}, std::ilogb(largest));
            whole.col(n) *= 1 / scales[n];
        }
        factorise(whole);
        for (Eigen::Index n = 0; n < a.columns; ++n)
            whole.col(n).head(std::min<Eigen::Index>(n + 1, a.rows)) *= scales[n];
    }

    static void eliminate(reference& whole, std::int64_t* pivots) {
        const Eigen::Index rows = whole.rows(), columns = whole.cols();
        if (rows == columns) {
            // Row n went to `places[n]`. That comes apart into exchanges.
            const Eigen::VectorXi places = Eigen::PartialPivLU<reference>(whole).permutationP().indices();
            Eigen::VectorXi held = places, holder(rows);
            for (int n = 0; n < rows; ++n) holder[places[n]] = n;
            for (int n = 0; n < rows; ++n)
                pivots[n] = holder[n], held[holder[n]] = held[n], holder[held[n]] = holder[n];
            return;
        }
        // Eigen's own takes only squares.
        for (Eigen::Index n = 0; n < std::min(rows, columns); ++n) {
            const Eigen::Index below = rows - n - 1, right = columns - n - 1;
            Eigen::Index best = 0;
            const real size = whole.col(n).tail(below + 1).cwiseAbs().maxCoeff(&best);
            whole.row(n).swap(whole.row(pivots[n] = n + best));
            for (Eigen::Index row = n + 1; row < rows && size != 0; ++row) whole(row, n) /= whole(n, n);
            whole.bottomRightCorner(below, right).noalias() -= whole.col(n).tail(below) * whole.row(n).tail(right);
        }
    }

public:
    template <class Work> static void with_threads(int /*threads*/, const Work& work) { work(); }

    static bool cholesky(matrix<T> a, bool lower) {
        reference whole = mapped(a);
        return (lower ? Eigen::LLT<reference, Eigen::Lower>(whole).info()
                      : Eigen::LLT<reference, Eigen::Upper>(whole).info()) == Eigen::Success;
    }

    static void lu(matrix<T> a, std::int64_t* pivots) {
        with_columns_scaled(a, [pivots](reference& whole) { eliminate(whole, pivots); });
    }

    static void solve_triangular(matrix<T> a, part which, matrix<T> b) {
        const auto solve = [&](const auto& whole) {
            is_lower(which) ? solve_in<Eigen::Lower>(whole, is_strict(which), b)
                            : solve_in<Eigen::Upper>(whole, is_strict(which), b);
        };
        if (a.row_stride == 1) return solve(mapped(a));
        const auto other = mapped(a.transposed());
        solve(other.transpose());
    }

    class qr {
    public:
        qr(arena& memory, matrix<T> a)
            : a_(a), count_(std::min(a.rows, a.columns)), factors_(dense_matrix<T>(memory, count_, 1)) {}

        void find_r() const {
            with_columns_scaled(a_, [this](reference& whole) {
                mapped(factors_) = Eigen::HouseholderQR<reference>(whole).hCoeffs().conjugate();
            });
        }
        void find_q() const {
            const dense reflectors = mapped(a_).leftCols(count_);
            const Eigen::Matrix<T, Eigen::Dynamic, 1> factors = mapped(factors_);
            dense q = dense::Identity(a_.rows, count_);
            q.applyOnTheLeft(Eigen::householderSequence(reflectors, factors));
            mapped(a_).leftCols(count_) = q;
        }

    private:
        matrix<T> a_;
        std::int64_t count_;
        matrix<T> factors_;
    };

    class eigh {
    public:
        eigh(arena& /*memory*/, matrix<T> a, real* values, bool wants_vectors)
            : a_(a), values_(values), wants_vectors_(wants_vectors) {}

        bool operator()() const {
            const Eigen::SelfAdjointEigenSolver<dense> found(mapped(a_), wants_vectors_ ? Eigen::ComputeEigenvectors
                                                                                        : Eigen::EigenvaluesOnly);
            if (found.info() != Eigen::Success) return false;
            std::copy_n(found.eigenvalues().data(), a_.rows, values_);
            if (wants_vectors_) mapped(a_) = found.eigenvectors();
            return true;
        }

    private:
        matrix<T> a_;
        real* values_;
        bool wants_vectors_;
    };

    class svd {
    public:
        svd(arena& /*memory*/, matrix<T> a, matrix<T> u, real* values, matrix<T> vh)
            : a_(a), u_(u), vh_(vh), values_(values) {}

        bool operator()() const {
            const bool is_full = u_.columns == a_.rows && vh_.rows == a_.columns;
            const auto found = singular_values(a_,
                                               u_.is_empty() ? 0
                                               : is_full     ? Eigen::ComputeFullU | Eigen::ComputeFullV
                                                             : thin,
                                               values_);
            if (!u_.is_empty()) mapped(u_) = found.matrixU(), mapped(vh_) = found.matrixV().adjoint();
            return found.info() == Eigen::Success;
        }

    private:
        matrix<T> a_, u_, vh_;
        real* values_;
    };

    class lstsq {
    public:
        lstsq(arena& /*memory*/, matrix<T> a, matrix<T> b, real* values, real cutoff)
            : a_(a), b_(b), values_(values), cutoff_(cutoff) {}

        bool operator()(std::int64_t& rank) const {
            auto found = singular_values(a_, thin, values_);
            rank = found.setThreshold(cutoff_).rank();
            const dense given = mapped(b_).topRows(a_.rows), solution = found.solve(given);
            mapped(b_).topRows(a_.columns) = solution;
            return found.info() == Eigen::Success;
        }

    private:
        matrix<T> a_, b_;
        real* values_;
        real cutoff_;
    };

private:
    static constexpr int thin = Eigen::ComputeThinU | Eigen::ComputeThinV;

    /// By Jacobi's method. Eigen 3.4's divide and conquer is faster, but is known to fail on some matrices.
    static Eigen::JacobiSVD<dense> singular_values(matrix<T> a, int wanted, real* values) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations" // Eigen 5 prefers options in the type
        Eigen::JacobiSVD<dense> found(mapped(a), static_cast<unsigned>(wanted));
#pragma GCC diagnostic pop
        std::copy_n(found.singularValues().data(), found.singularValues().size(), values);
        return found;
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA::routines
