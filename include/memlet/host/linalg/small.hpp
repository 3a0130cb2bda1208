#pragma once

// Each function of linear algebra for small matrices, with vectors across the batch. A worker is called with the first
// of up to a vector's worth of matrices, and their count.

#include <memlet/host/linalg/lane_matrix.hpp>
#include <memlet/host/linalg/large.hpp>
#include <memlet/host/linalg/tiny_lu.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA::routines {

template <class T> struct across_the_batch {
    using real = real_of<T>;
    using reals = lanes<real>;
    using steps = lane_steps<T>;
    using block = lane_matrix<T>;
    using worker = typename one_at_a_time<T, void>::worker;

    struct verdict {
        mask_of<T> is_finite, has_failed{};
        matrix_flaw failure = matrix_flaw::none;
    };

    struct cholesky : worker {
        block a;

        cholesky(const routine_call& asked, arena& memory) : worker{asked}, a(memory, this->rows, this->rows) {}

        verdict operator()(std::int64_t first, int count) const {
            const mask_of<T> good = a.load(this->given[first], count, part::lower), definite = steps::cholesky(a);
            a.store(this->result(0, first), count, part::lower);
            return {good, !definite, matrix_flaw::indefinite};
        }
    };

    struct triangular : worker {
        part which;
        block a;

        triangular(const routine_call& asked, arena& memory)
            : worker{asked}, which(triangle(asked.option(0) != 0, asked.option(1) != 0)),
              a(memory, this->rows, this->rows + this->result(0, 0).columns) {}

        verdict operator()(std::int64_t first, int count) const {
            verdict found{a.load(this->given[first], count, which), mask_of<T>{}, matrix_flaw::singular};
            a.load(this->given_sides(first), count, part::whole, a.rows);
            for (int n = 0; n < a.rows; ++n) found.has_failed = found.has_failed | (a(n, n) == lanes<T>{});
            steps::substitute(a, is_lower(which));
            a.store(this->result(0, first), count, part::whole, a.rows);
            return found;
        }
    };

    struct lu : worker {
        lu_use use;
        block a; // with the right sides, or with the number of each row, beside it

        lu(const routine_call& asked, arena& memory, lu_use wanted)
            : worker{asked}, use(wanted),
              a(memory, this->rows,
                this->columns + (use <= lu_use::adjugate ? this->result(0, 0).columns : int{use == lu_use::factors})) {}

        verdict operator()(std::int64_t first, int count) const {
            if constexpr (!complex_number<T>) {
                if (use != lu_use::adjugate && use != lu_use::factors && a.rows >= 2 && a.rows <= 4)
                    return a.rows == 2   ? in_registers<2>(first, count)
                           : a.rows == 3 ? in_registers<3>(first, count)
                                         : in_registers<4>(first, count);
            }
            const int width = static_cast<int>(this->columns);
            verdict found{a.load(this->given[first], count), mask_of<T>{}, matrix_flaw::singular};
            if (use == lu_use::solve) a.load(this->given_sides(first), count, part::whole, width);
            for (int row = 0; row < a.rows && (use == lu_use::inv || use == lu_use::adjugate); ++row)
                for (int n = 0; n < a.rows; ++n) a(row, width + n) = all(T(n == row ? 1 : 0));
            if (use == lu_use::factors) return write_factors(first, count), found;
            const reals sign = steps::lu(a, a.rows, a.columns);
            if (use >= lu_use::det) return write_determinants(first, count, sign), found;
            if (use == lu_use::adjugate)
                scale_by_determinants(sign);
            else
                found.has_failed = steps::is_singular(a);
            steps::substitute(a, false);
            a.store(this->result(0, first), count, part::whole, width);
            return found;
        }

    private:
        template <std::size_t Size> MEMLET_NOINLINE verdict in_registers(std::int64_t first, int count) const {
            const tiny_lu<T, Size> factors(this->given[first], count);
            if (use >= lu_use::det) {
                factors.write_pivots(a), write_determinants(first, count, factors.sign);
                return {factors.are_finite};
            }
            factors.solve(this->result(0, first), use == lu_use::solve ? this->given_sides(first) : matrix<T>{});
            return {factors.are_finite, factors.is_singular(), matrix_flaw::singular};
        }

        pivot_product<T> determinant(int lane, reals sign) const {
            pivot_product<T> product;
            product.multiply(simd::lane(sign, lane));
            for (int n = 0; n < a.rows; ++n) product.multiply(simd::lane(a(n, n), lane));
            return product;
        }

        /// That of the pivots, and the lanes in which it has stayed far from overflow and underflow.
        MEMLET_INLINE std::pair<lanes<T>, mask_of<T>> plain_product(reals sign) const {
            constexpr auto large = static_cast<real>(sizeof(real) == sizeof(float) ? 0x1p60 : 0x1p500);
            const auto is_moderate = [&](lanes<T> x) MEMLET_INLINE_LAMBDA {
                return (all(1 / large) < rough_size(x)) & (rough_size(x) < all(large));
            };
            lanes<T> product = from_real<T>(sign);
            mask_of<T> is_safe = simd::broadcast<lanes_of<T>>(true);
            for (int n = 0; n < a.rows; ++n) {
                is_safe = is_safe & is_moderate(a(n, n));
                product = product * choose(is_safe, a(n, n), all(T{1}));
                is_safe = is_safe & is_moderate(product);
            }
            return {product, is_safe};
        }

        lanes<T> determinants(reals sign) const {
            const auto [plain, is_safe] = plain_product(sign);
            if (!simd::any_lane(!is_safe)) return plain;
            T each[lanes_of<T>];
            for (int lane = 0; lane < lanes_of<T>; ++lane)
                each[lane] = simd::lane(is_safe, lane) ? simd::lane(plain, lane) : determinant(lane, sign).value();
            return simd::load<lanes_of<T>>(each);
        }

        void write_determinants(std::int64_t first, int count, reals sign) const {
            const matrix<T> values = this->result(0, first, 0);
            if (use == lu_use::det)
                return simd::store_strided(values.data, values.batch_stride, determinants(sign), count);
            const auto [plain, is_safe] = plain_product(sign);
            const reals size = magnitude(choose(is_safe, plain, all(T{1})));
            const matrix<real> logarithms = this->template result<real>(1, first, 0);
            simd::store_strided(values.data, values.batch_stride, over(plain, size), count);
            simd::store_strided(logarithms.data, logarithms.batch_stride, simd::apply<ops::log, real>(size), count);
            for (int lane = 0; lane < count && simd::any_lane(!is_safe); ++lane) {
                if (simd::lane(is_safe, lane)) continue;
                const pivot_product<T> product = determinant(lane, sign);
                values[lane](0, 0) = product.sign(), logarithms[lane](0, 0) = product.logarithm();
            }
        }

        /// The adjugate is continuous, so that of a singular matrix is that of a close neighbour.
        void scale_by_determinants(reals sign) const {
            reals largest{};
            for (int n = 0; n < a.rows; ++n) largest = larger(largest, rough_size(a(n, n)));
            const lanes<T> tiny = from_real<T>(steps::nonzero(largest) * all(steps::epsilon));
            for (int n = 0; n < a.rows; ++n) a(n, n) = choose(a(n, n) == lanes<T>{}, tiny, a(n, n));
            const lanes<T> factors = determinants(sign);
            for (int row = 0; row < a.rows; ++row)
                for (int n = a.rows; n < a.columns; ++n) a(row, n) = a(row, n) * factors;
        }

        void write_factors(std::int64_t first, int count) const {
            for (int row = 0; row < a.rows; ++row) a(row, a.columns - 1) = all(T(static_cast<real>(row)));
            steps::lu(a, static_cast<int>(this->few), a.columns - 1);
            const matrix<T> permutation = this->result(0, first);
            for (int row = 0; row < a.rows; ++row)
                for (int n = 0; n < a.rows; ++n)
                    simd::store_strided(
                        &permutation(row, n), permutation.batch_stride,
                        choose(a(n, a.columns - 1) == all(T(static_cast<real>(row))), all(T{1}), lanes<T>{}), count);
            a.store(this->result(1, first), count, part::strictly_lower);
            a.store(this->result(2, first), count, part::upper);
        }
    };

    struct qr : worker {
        block a, q, column;

        qr(const routine_call& asked, arena& memory)
            : worker{asked}, a(memory, this->rows, this->columns), q(memory, this->rows, this->rows),
              column(memory, this->rows, 1) {}

        verdict operator()(std::int64_t first, int count) const {
            const mask_of<T> good = a.load(this->given[first], count);
            steps::qr(a, q, column);
            q.store(this->result(0, first), count), a.store(this->result(1, first), count);
            return {good};
        }
    };

    struct eigh : worker {
        block a, vectors;
        lane_matrix<real> values;

        eigh(const routine_call& asked, arena& memory)
            : worker{asked}, a(memory, this->rows, this->rows),
              vectors(memory, this->result(1, 0).is_empty() ? 0 : this->rows, this->rows),
              values(memory, this->rows, 1) {}

        verdict operator()(std::int64_t first, int count) const {
            const mask_of<T> good = a.load(this->given[first], count, part::lower),
                             failed = steps::eigh(a, values, vectors);
            values.store(this->template result<real>(0, first, 1), count), vectors.store(this->result(1, first), count);
            return {good, failed, matrix_flaw::unconverged};
        }
    };

    /// A wide matrix is taken as its transpose. So `a` is `u` times the values times the adjoint of `v`, or the
    /// transpose of that.
    struct singular_values : worker {
        bool is_wide = this->rows < this->columns;
        block a, u, v, column;
        lane_matrix<real> values;

        singular_values(const routine_call& asked, arena& memory)
            : worker{asked}, a(memory, std::max(this->rows, this->columns), this->few), u(memory, a.rows, a.rows),
              v(memory, this->few, this->few), column(memory, a.rows, 1), values(memory, this->few, 1) {}

        /// Leaves the conjugate of `v`.
        verdict factorise(std::int64_t first, int count) const {
            const mask_of<T> good = a.load(is_wide ? this->given[first].transposed() : this->given[first], count);
            const mask_of<T> failed = steps::svd(a, u, values, v, column);
            for (int n = 0; n < v.rows * v.rows && complex_number<T>; ++n) v.data[n] = conjugate(v.data[n]);
            return {good, failed, matrix_flaw::unconverged};
        }
        block left() const { return is_wide ? v : u; }
        block right() const { return is_wide ? u : v; }
    };

    struct svd : singular_values {
        using singular_values::singular_values;

        verdict operator()(std::int64_t first, int count) const {
            const verdict found = this->factorise(first, count);
            this->values.store(this->template result<real>(0, first, 1), count);
            this->left().store(this->result(1, first), count);
            this->right().store(this->result(2, first).transposed(), count);
            return found;
        }
    };

    struct lstsq : singular_values {
        block sides, solution;

        lstsq(const routine_call& asked, arena& memory)
            : singular_values(asked, memory), sides(memory, this->rows, this->result(0, 0).columns),
              solution(memory, this->columns, sides.columns) {}

        verdict operator()(std::int64_t first, int count) const {
            verdict found = this->factorise(first, count);
            found.is_finite = found.is_finite & sides.load(this->given_sides(first), count);
            const block left = this->left(), right = this->right();
            const reals cutoff = all(one_at_a_time<T, void>::cutoff_of(this->call));
            reals rank{};
            solution.fill(lanes<T>{});
            for (int n = 0; n < this->few; ++n) {
                const reals value = this->values(n, 0);
                const mask_of<T> counts = this->values(0, 0) * cutoff < value;
                rank = rank + choose(counts, all(real{1}), reals{});
                for (int side = 0; side < sides.columns; ++side) {
                    lanes<T> share{};
                    for (int row = 0; row < sides.rows; ++row)
                        share = share + (conjugate(left(row, n)) * sides(row, side));
                    share = choose(counts, over(share, steps::nonzero(value)), lanes<T>{});
                    for (int row = 0; row < solution.rows; ++row)
                        solution(row, side) = solution(row, side) + (conjugate(right(row, n)) * share);
                }
            }
            solution.store(this->result(0, first), count);
            for (int lane = 0; lane < count; ++lane)
                this->template result<std::int64_t>(1, first + lane, 0)(0, 0) =
                    static_cast<std::int64_t>(simd::lane(rank, lane));
            this->values.store(this->template result<real>(2, first, 1), count);
            return found;
        }
    };
};

} // namespace memlet::detail::host::inline MEMLET_ISA::routines
