#pragma once

// Each function of linear algebra for one matrix at a time: copies, checks, and the calls of `Library`, which is
// `on_lapack` or `on_eigen`. A worker is called with the number of a matrix and the threads that it may use.

#include <memlet/host/linalg/many_sides.hpp>
#include <memlet/host/linalg/matrix.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA::routines {

/// What a function makes of its LU factorisation.
enum class lu_use : std::uint8_t { solve, inv, adjugate, det, slogdet, factors };

template <class T, class Library> struct one_at_a_time {
    using real = real_of<T>;

    /// Whether the library can work on it where it is.
    static bool is_dense(matrix<T> a) {
        return a.row_stride == 1 && a.column_stride >= a.rows && a.column_stride <= std::numeric_limits<int>::max();
    }

    static real size_of(T value) { return std::abs(std::real(value)) + std::abs(std::imag(value)); }

    /// What all workers start with.
    struct worker {
        const routine_call& call;
        matrix<T> given = matrices_in<T>(call.operands[0]);
        std::int64_t rows = given.rows, columns = given.columns, few = std::min(rows, columns);

        template <class U = T> matrix<U> result(int which, std::int64_t item, int core = 2) const {
            return matrices_in<U>(call.results[which], core)[item];
        }

        /// Then they need no copy.
        bool has_sides_in_lanes() const { return goes_across_sides<T>(rows, result(0, 0).columns); }
        matrix<T> room_for_sides(arena& memory) const {
            return dense_matrix<T>(memory, rows, has_sides_in_lanes() ? 0 : result(0, 0).columns);
        }
        matrix<T> given_sides(std::int64_t item) const { return matrices_in<T>(call.operands[1])[item]; }
    };

    struct cholesky : worker {
        matrix<T> copy;

        cholesky(const routine_call& asked, arena& memory)
            : worker{asked}, copy(dense_matrix<T>(memory, this->rows, this->rows)) {}

        matrix_flaw operator()(std::int64_t item, int threads) const {
            const matrix<T> target = this->result(0, item);
            const matrix<T> a = is_dense(target) || is_dense(target.transposed()) ? target : copy;
            if (!copy_matrix(a, this->given[item], part::lower, threads, true)) return matrix_flaw::not_finite;
            bool is_definite = false;
            Library::with_threads(
                threads, [&] { is_definite = Library::cholesky(is_dense(a) ? a : a.transposed(), is_dense(a)); });
            // An overflow on the way leaves a NaN, which not every LAPACK notices.
            if (!is_definite || !are_finite(&a(a.rows - 1, a.rows - 1), 1)) return matrix_flaw::indefinite;
            if (a.data != target.data) copy_matrix(target, a, part::whole, threads);
            return matrix_flaw::none;
        }
    };

    struct triangular : worker {
        part which;
        matrix<T> copy, sides;

        triangular(const routine_call& asked, arena& memory)
            : worker{asked}, which(triangle(asked.option(0) != 0, asked.option(1) != 0)),
              copy(dense_matrix<T>(memory, this->rows, this->rows)), sides(this->room_for_sides(memory)) {}

        matrix_flaw operator()(std::int64_t item, int threads) const {
            matrix<T> a = this->given[item];
            if (!is_dense(a) && !is_dense(a.transposed())) copy_matrix(copy, a, which, threads), a = copy;
            const part stored = is_dense(a) ? which : triangle(!is_lower(which), is_strict(which));
            for (std::int64_t line = 0; line < a.rows; ++line)
                if (const row_range kept(stored, line, a.rows);
                    !are_finite((is_dense(a) ? &a(0, line) : &a(line, 0)) + kept.begin, kept.end - kept.begin))
                    return matrix_flaw::not_finite;
            for (std::int64_t n = 0; n < a.rows && !is_strict(which); ++n)
                if (a(n, n) == T{}) return matrix_flaw::singular;
            if (this->has_sides_in_lanes()) {
                solve_many_sides(this->result(0, item), a, {which}, this->given_sides(item), nullptr, threads);
                return matrix_flaw::none;
            }
            copy_matrix(sides, this->given_sides(item), part::whole, threads);
            Library::with_threads(threads, [&] { Library::solve_triangular(a, which, sides); });
            copy_matrix(this->result(0, item), sides, part::whole, threads);
            return matrix_flaw::none;
        }
    };

    struct lu : worker {
        lu_use use;
        matrix<T> a, sides;
        std::int64_t *pivots, *order;

        lu(const routine_call& asked, arena& memory, lu_use wanted)
            : worker{asked}, use(wanted), a(dense_matrix<T>(memory, this->rows, this->columns)),
              sides(use <= lu_use::adjugate ? this->room_for_sides(memory) : matrix<T>{}),
              pivots(memory.take<std::int64_t>(this->few)), order(memory.take<std::int64_t>(this->rows)) {}

        matrix_flaw operator()(std::int64_t item, int threads) const {
            if (!copy_matrix(a, this->given[item], part::whole, threads, true)) return matrix_flaw::not_finite;
            if (!a.is_empty()) Library::with_threads(threads, [&] { Library::lu(a, pivots); });
            if (use == lu_use::factors) return write_factors(item, threads), matrix_flaw::none;
            if (use <= lu_use::inv && is_singular()) return matrix_flaw::singular;
            if (use == lu_use::adjugate) replace_zero_pivots();
            pivot_product<T> determinant;
            for (std::int64_t n = 0; n < a.rows && use >= lu_use::adjugate; ++n)
                determinant.multiply(pivots[n] == n ? a(n, n) : -a(n, n));
            if (use >= lu_use::det) {
                this->result(0, item, 0)(0, 0) = use == lu_use::det ? determinant.value() : determinant.sign();
                if (use == lu_use::slogdet) this->template result<real>(1, item, 0)(0, 0) = determinant.logarithm();
                return matrix_flaw::none;
            }
            if (this->has_sides_in_lanes()) {
                const matrix<T> x = this->result(0, item);
                if (use != lu_use::solve) fill_matrix(x, determinant.value());
                find_order();
                solve_many_sides(x, a, {part::strictly_lower, part::upper},
                                 use == lu_use::solve ? this->given_sides(item) : x, order, threads);
                return matrix_flaw::none;
            }
            if (use == lu_use::solve)
                copy_matrix(sides, this->given_sides(item), part::whole, threads);
            else
                fill_matrix(sides, determinant.value());
            for (std::int64_t column = 0; column < sides.columns; ++column)
                for (std::int64_t n = 0; n < a.rows; ++n) std::swap(sides(n, column), sides(pivots[n], column));
            Library::with_threads(threads, [&] {
                Library::solve_triangular(a, part::strictly_lower, sides);
                Library::solve_triangular(a, part::upper, sides);
            });
            copy_matrix(this->result(0, item), sides, part::whole, threads);
            return matrix_flaw::none;
        }

    private:
        real largest_pivot() const {
            real largest = 0;
            for (std::int64_t n = 0; n < a.rows; ++n) largest = std::max(largest, size_of(a(n, n)));
            return largest;
        }

        /// Whether a pivot is no more than the rounding of the terms that were taken from it.
        bool is_singular() const {
            constexpr real epsilon = std::numeric_limits<real>::epsilon();
            const real suspect = largest_pivot() * std::sqrt(epsilon);
            for (std::int64_t n = 0; n < a.rows; ++n) {
                if (size_of(a(n, n)) > suspect) continue;
                real terms = 0;
                for (std::int64_t step = 0; step < n; ++step) terms += size_of(a(n, step)) * size_of(a(step, n));
                if (size_of(a(n, n)) <= epsilon * terms) return true;
            }
            return false;
        }

        /// The adjugate is continuous, so that of a singular matrix is that of a close neighbour.
        void replace_zero_pivots() const {
            constexpr real epsilon = std::numeric_limits<real>::epsilon();
            const real largest = largest_pivot();
            for (std::int64_t n = 0; n < a.rows; ++n)
                if (a(n, n) == T{}) a(n, n) = (largest > 0 ? largest : 1) * epsilon;
        }

        void find_order() const {
            std::iota(order, order + a.rows, 0);
            for (std::int64_t n = 0; n < this->few; ++n) std::swap(order[n], order[pivots[n]]);
        }

        void write_factors(std::int64_t item, int threads) const {
            find_order();
            const matrix<T> permutation = this->result(0, item);
            fill_matrix(permutation, T{});
            for (std::int64_t n = 0; n < a.rows; ++n) permutation(order[n], n) = T{1};
            copy_matrix(this->result(1, item), a.corner(a.rows, this->few), part::strictly_lower, threads);
            copy_matrix(this->result(2, item), a.corner(this->few, a.columns), part::upper, threads);
        }
    };

    struct qr : worker {
        matrix<T> a;
        typename Library::qr steps;

        qr(const routine_call& asked, arena& memory)
            : worker{asked}, a(dense_matrix<T>(memory, this->rows, this->columns)), steps(memory, a) {}

        matrix_flaw operator()(std::int64_t item, int threads) const {
            if (!copy_matrix(a, this->given[item], part::whole, threads, true)) return matrix_flaw::not_finite;
            Library::with_threads(threads, [&] { steps.find_r(); });
            copy_matrix(this->result(1, item), a.corner(this->few, a.columns), part::upper, threads);
            Library::with_threads(threads, [&] { steps.find_q(); });
            copy_matrix(this->result(0, item), a.corner(a.rows, this->few), part::whole, threads);
            return matrix_flaw::none;
        }
    };

    struct eigh : worker {
        matrix<T> a;
        matrix<real> values;
        typename Library::eigh solver;

        eigh(const routine_call& asked, arena& memory)
            : worker{asked}, a(dense_matrix<T>(memory, this->rows, this->rows)),
              values(dense_matrix<real>(memory, this->rows, 1)),
              solver(memory, a, values.data, !this->result(1, 0).is_empty()) {}

        matrix_flaw operator()(std::int64_t item, int threads) const {
            if (!copy_matrix(a, this->given[item], part::lower, threads, true)) return matrix_flaw::not_finite;
            bool has_converged = false;
            Library::with_threads(threads, [&] { has_converged = solver(); });
            if (!has_converged) return matrix_flaw::unconverged;
            copy_matrix(this->template result<real>(0, item, 1), values, part::whole, 1);
            copy_matrix(this->result(1, item), a, part::whole, threads);
            return matrix_flaw::none;
        }
    };

    struct svd : worker {
        matrix<T> a, u, vh;
        matrix<real> values;
        typename Library::svd solver;

        svd(const routine_call& asked, arena& memory)
            : worker{asked}, a(dense_matrix<T>(memory, this->rows, this->columns)),
              u(dense_matrix<T>(memory, this->rows, this->result(1, 0).columns)),
              vh(dense_matrix<T>(memory, this->result(2, 0).rows, this->columns)),
              values(dense_matrix<real>(memory, this->few, 1)), solver(memory, a, u, values.data, vh) {}

        matrix_flaw operator()(std::int64_t item, int threads) const {
            if (!copy_matrix(a, this->given[item], part::whole, threads, true)) return matrix_flaw::not_finite;
            bool has_converged = true;
            if (a.is_empty())
                fill_matrix(u, T{1}), fill_matrix(vh, T{1});
            else
                Library::with_threads(threads, [&] { has_converged = solver(); });
            if (!has_converged) return matrix_flaw::unconverged;
            copy_matrix(this->template result<real>(0, item, 1), values, part::whole, 1);
            copy_matrix(this->result(1, item), u, part::whole, threads);
            copy_matrix(this->result(2, item), vh, part::whole, threads);
            return matrix_flaw::none;
        }
    };

    /// The singular values that count as 0, relative to the largest.
    static real cutoff_of(const routine_call& call) {
        const matrix<T> a = matrices_in<T>(call.operands[0]);
        const double usual = call.numbers[2] * static_cast<double>(std::max(a.rows, a.columns));
        return static_cast<real>(call.numbers[1] >= 0 ? call.numbers[1] : usual);
    }

    struct lstsq : worker {
        std::int64_t count;
        matrix<T> a, sides;
        matrix<real> values;
        typename Library::lstsq solver;

        lstsq(const routine_call& asked, arena& memory)
            : worker{asked}, count(this->result(0, 0).columns), a(dense_matrix<T>(memory, this->rows, this->columns)),
              sides(dense_matrix<T>(memory, std::max(this->rows, this->columns), std::max<std::int64_t>(count, 1))),
              values(dense_matrix<real>(memory, this->few, 1)),
              solver(memory, a, sides, values.data, cutoff_of(asked)) {}

        matrix_flaw operator()(std::int64_t item, int threads) const {
            if (!copy_matrix(a, this->given[item], part::whole, threads, true)) return matrix_flaw::not_finite;
            fill_matrix(sides, T{});
            if (!copy_matrix(sides.corner(a.rows, count), this->given_sides(item), part::whole, threads, true))
                return matrix_flaw::not_finite;
            bool has_converged = true;
            std::int64_t rank = 0;
            if (!a.is_empty()) Library::with_threads(threads, [&] { has_converged = solver(rank); });
            if (!has_converged) return matrix_flaw::unconverged;
            copy_matrix(this->result(0, item), sides.corner(a.columns, count), part::whole, threads);
            this->template result<std::int64_t>(1, item, 0)(0, 0) = rank;
            copy_matrix(this->template result<real>(2, item, 1), values, part::whole, 1);
            return matrix_flaw::none;
        }
    };
};

} // namespace memlet::detail::host::inline MEMLET_ISA::routines
