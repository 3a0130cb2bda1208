#pragma once

// Small matrices of a batch, one in each lane, and the factorisations that work on all lanes alike. No lane's result
// depends on the others.

#include <memlet/host/linalg/matrix.hpp>

#include <algorithm>
#include <cstdint>
#include <limits>

namespace memlet::detail::host::inline MEMLET_ISA::routines {

/// Where `count` matrices lie, from the first. Further lanes repeat the last.
template <class T> struct lane_places {
    std::int64_t offsets[lanes_of<T>];

    MEMLET_INLINE lane_places(matrix<T> batch, int count) {
        for (int n = 0; n < lanes_of<T>; ++n) offsets[n] = std::min(n, count - 1) * batch.batch_stride;
    }

    MEMLET_INLINE lanes<T> load(const T* first) const {
        return simd::gather<lanes_of<T>>([&](int n) MEMLET_INLINE_LAMBDA { return first + offsets[n]; });
    }
};

template <class T> struct lane_matrix {
    lanes<T>* data;
    int rows, columns;

    lane_matrix(arena& memory, std::int64_t height, std::int64_t width)
        : data(memory.take<lanes<T>>(height, width)), rows(static_cast<int>(height)), columns(static_cast<int>(width)) {
    }

    MEMLET_INLINE lanes<T>& operator()(int row, int column) const { return data[(row * columns) + column]; }

    void fill(lanes<T> diagonal) const {
        for (int row = 0; row < rows; ++row)
            for (int column = 0; column < columns; ++column)
                (*this)(row, column) = row == column ? diagonal : lanes<T>{};
    }

    /// Takes `count` matrices into the columns from `offset` on. Returns which are finite.
    mask_of<T> load(matrix<T> from, int count, part which = part::whole, int offset = 0) const {
        mask_of<T> good = simd::broadcast<lanes_of<T>>(true);
        const lane_places<T> places(from, count);
        for (int column = 0; column < from.columns; ++column) {
            const row_range kept(which, column, rows);
            for (int row = 0; row < rows; ++row) {
                lanes<T> values = all(T(row == column ? 1 : 0));
                if (row >= kept.begin && row < kept.end) values = places.load(&from(row, column));
                good = good & is_finite(values), (*this)(row, offset + column) = values;
            }
        }
        return good;
    }

    void store(matrix<T> to, int count, part which = part::whole, int offset = 0) const {
        for (int column = 0; column < to.columns; ++column) {
            const row_range kept(which, column, to.rows);
            for (int row = 0; row < to.rows; ++row)
                simd::store_strided(&to(row, column), to.batch_stride,
                                    row >= kept.begin && row < kept.end ? (*this)(row, offset + column)
                                                                        : all(T(row == column ? 1 : 0)),
                                    count);
        }
    }

    void swap_columns_where(mask_of<T> condition, int first, int second) const {
        for (int row = 0; row < rows; ++row) swap_where(condition, (*this)(row, first), (*this)(row, second));
    }
};

template <class T> struct lane_steps {
    using real = real_of<T>;
    using reals = lanes<real>;
    using mask = mask_of<T>;
    using block = lane_matrix<T>;
    static constexpr real epsilon = std::numeric_limits<real>::epsilon();

    MEMLET_INLINE static reals nonzero(reals a) { return choose(a == reals{}, all(real{1}), a); }

    /// In the lower triangle. Returns which were positive definite.
    static mask cholesky(block a) {
        mask good = simd::broadcast<lanes_of<T>>(true);
        for (int step = 0; step < a.rows; ++step) {
            reals pivot{};
            for (int row = step; row < a.rows; ++row) {
                lanes<T> rest = a(row, step);
                for (int n = 0; n < step; ++n) rest = rest - (a(row, n) * conjugate(a(step, n)));
                if (row == step) {
                    good = good & is_finite(rest) & (reals{} < real_part(rest));
                    pivot = root(choose(good, real_part(rest), all(real{1})));
                }
                a(row, step) = row == step ? from_real<T>(pivot) : over(rest, pivot);
            }
        }
        return good;
    }

    /// Takes `count` steps, with partial pivoting. Columns from `width` on are only exchanged. Returns the sign of the
    /// permutation.
    static reals lu(block a, int count, int width) {
        reals sign = all(real{1});
        for (int step = 0; step < count; ++step) {
            reals largest = rough_size(a(step, step)), best{};
            for (int row = step + 1; row < a.rows; ++row) {
                const reals size = rough_size(a(row, step));
                best = choose(largest < size, all(static_cast<real>(row)), best), largest = larger(largest, size);
            }
            sign = choose(best == reals{}, sign, -sign);
            for (int row = step + 1; row < a.rows; ++row) {
                const mask is_best = best == all(static_cast<real>(row));
                if (!simd::any_lane(is_best)) continue;
                for (int column = 0; column < a.columns; ++column) swap_where(is_best, a(step, column), a(row, column));
            }
            const lanes<T> pivot = choose(largest == reals{}, all(T{1}), a(step, step));
            for (int row = step + 1; row < a.rows; ++row) {
                const lanes<T> factor = a(row, step) = a(row, step) / pivot;
                for (int column = step + 1; column < width; ++column)
                    a(row, column) = a(row, column) - (factor * a(step, column));
            }
        }
        return sign;
    }

    /// After `lu`: whether a pivot is no more than the rounding of the terms that were taken from it.
    static mask is_singular(block a) {
        mask found{};
        for (int n = 0; n < a.rows; ++n) {
            reals terms{};
            for (int step = 0; step < n; ++step) terms = terms + (rough_size(a(n, step)) * rough_size(a(step, n)));
            found = found | (rough_size(a(n, n)) <= terms * all(epsilon));
        }
        return found;
    }

    /// Solves with one triangle of the first square of `a`, for the columns that follow it.
    static void substitute(block a, bool is_lower) {
        for (int done = 0; done < a.rows; ++done) {
            const int row = is_lower ? done : a.rows - 1 - done, first = is_lower ? 0 : row + 1;
            for (int column = a.rows; column < a.columns; ++column) {
                lanes<T> rest = a(row, column);
                for (int n = first; n < first + done; ++n) rest = rest - (a(row, n) * a(n, column));
                a(row, column) = rest / a(row, row);
            }
        }
    }

    /// By Householder's reflections, with LAPACK's signs. `a` becomes R, and the square `q` Q. `v` is a column to work
    /// in.
    static void qr(block a, block q, block v) {
        q.fill(all(T{1}));
        for (int step = 0; step < std::min(a.rows, a.columns); ++step) {
            reals scale{}, below{};
            for (int row = step; row < a.rows; ++row) scale = larger(scale, rough_size(a(row, step)));
            scale = nonzero(scale);
            for (int row = step; row < a.rows; ++row) v(row, 0) = over(a(row, step), scale);
            for (int row = step + 1; row < a.rows; ++row) below = below + squared_size(v(row, 0));
            const lanes<T> top = v(step, 0);
            const mask is_done = (below == reals{}) & (top == conjugate(top));
            const reals length = root(below + squared_size(top));
            const reals beta = choose(is_done, all(real{2}), choose(real_part(top) < reals{}, length, -length));
            const lanes<T> gap = top - from_real<T>(beta), tau = choose(is_done, lanes<T>{}, over(-gap, beta));
            v(step, 0) = all(T{1});
            for (int row = step + 1; row < a.rows; ++row) v(row, 0) = v(row, 0) / gap, a(row, step) = lanes<T>{};
            a(step, step) = choose(is_done, a(step, step), from_real<T>(beta * scale));
            for (int column = step + 1; column < a.columns; ++column) {
                lanes<T> total{};
                for (int row = step; row < a.rows; ++row) total = total + (conjugate(v(row, 0)) * a(row, column));
                total = total * conjugate(tau);
                for (int row = step; row < a.rows; ++row) a(row, column) = a(row, column) - (total * v(row, 0));
            }
            for (int row = 0; row < q.rows; ++row) {
                lanes<T> total{};
                for (int n = step; n < a.rows; ++n) total = total + (q(row, n) * v(n, 0));
                total = total * tau;
                for (int n = step; n < a.rows; ++n) q(row, n) = q(row, n) - (total * conjugate(v(n, 0)));
            }
        }
    }

    /// Jacobi's rotation, which makes a Hermitian matrix of two rows diagonal. It changes nothing in idle lanes.
    struct rotation {
        reals cosine, shift; // by which the diagonal elements move apart
        lanes<T> sine;

        MEMLET_INLINE rotation(reals first, reals second, lanes<T> between, reals size, mask is_needed) {
            const reals one = all(real{1}), half = all(real{0.5}), safe = choose(is_needed, size, one);
            const reals ratio = choose(is_needed, (second * half) - (first * half), reals{}) / safe;
            const reals tangent = choose(is_needed, choose(ratio < reals{}, -one, one), reals{}) /
                                  (magnitude(ratio) + root(one + (ratio * ratio)));
            cosine = one / root(one + (tangent * tangent)), shift = tangent * size;
            sine = times(over(between, safe), tangent * cosine);
        }

        MEMLET_INLINE void turn_columns(block a, int first, int second) const {
            for (int row = 0; row < a.rows; ++row) {
                const lanes<T> x = a(row, first), y = a(row, second);
                a(row, first) = times(x, cosine) - (y * conjugate(sine)),
                       a(row, second) = (x * sine) + times(y, cosine);
            }
        }
    };

    /// Calls `turn(first, second)`, which returns the lanes that it changed, until it changes none. Returns those that
    /// are still changing after more sweeps than any matrix should need.
    template <class Turn> static mask sweep_pairs(int count, const Turn& turn) {
        mask changed{};
        for (int sweep = 0; sweep < 60 && (sweep == 0 || simd::any_lane(changed)); ++sweep) {
            changed = mask{};
            for (int first = 0; first < count; ++first)
                for (int second = first + 1; second < count; ++second) changed = changed | turn(first, second);
        }
        return changed;
    }

    /// Orders a column of values, and the columns of two matrices with it.
    static void sort(lane_matrix<real> values, bool ascending, block some, block others) {
        for (int last = values.rows - 1; last > 0; --last) {
            for (int n = 0; n < last; ++n) {
                const mask swaps = ascending ? values(n + 1, 0) < values(n, 0) : values(n, 0) < values(n + 1, 0);
                swap_where(swaps, values(n, 0), values(n + 1, 0));
                some.swap_columns_where(swaps, n, n + 1), others.swap_columns_where(swaps, n, n + 1);
            }
        }
    }

    /// Reads the lower triangle. `vectors` may have no rows. Returns which did not converge.
    static mask eigh(block a, lane_matrix<real> values, block vectors) {
        reals largest{};
        for (int row = 0; row < a.rows; ++row) {
            values(row, 0) = real_part(a(row, row)), largest = larger(largest, magnitude(values(row, 0)));
            for (int n = 0; n < row; ++n)
                a(n, row) = conjugate(a(row, n)), largest = larger(largest, rough_size(a(row, n)));
        }
        vectors.fill(all(T{1}));
        const mask failed = sweep_pairs(a.rows, [&](int first, int second) {
            const reals size = magnitude(a(first, second));
            const reals beside =
                larger(root(magnitude(values(first, 0))) * root(magnitude(values(second, 0))), largest * all(epsilon));
            const mask is_needed = beside * all(epsilon / 2) < size;
            if (!simd::any_lane(is_needed)) return is_needed;
            const rotation turn(values(first, 0), values(second, 0), a(first, second), size, is_needed);
            const lanes<T> left = choose(is_needed, lanes<T>{}, a(first, second));
            turn.turn_columns(a, first, second), turn.turn_columns(vectors, first, second);
            values(first, 0) = values(first, 0) - turn.shift, values(second, 0) = values(second, 0) + turn.shift;
            for (int n = 0; n < a.rows; ++n)
                if (n != first && n != second)
                    a(first, n) = conjugate(a(n, first)), a(second, n) = conjugate(a(n, second));
            a(first, second) = left, a(second, first) = conjugate(left);
            return is_needed;
        });
        a.rows = 0;
        sort(values, true, vectors, a);
        return failed;
    }

    /// `a` has no more columns than rows, and `u` and `v` are square. Rotations make the columns orthogonal, and their
    /// QR factorisation then gives a complete `u` even if some are 0. Returns which did not converge.
    static mask svd(block a, block u, lane_matrix<real> values, block v, block column) {
        reals scale{};
        for (int n = 0; n < a.rows * a.columns; ++n) scale = larger(scale, rough_size(a.data[n]));
        scale = nonzero(scale);
        for (int n = 0; n < a.rows * a.columns; ++n) a.data[n] = over(a.data[n], scale);
        const auto length_of = [&](int which) {
            reals total{};
            for (int row = 0; row < a.rows; ++row) total = total + squared_size(a(row, which));
            return total;
        };
        v.fill(all(T{1}));
        const reals tolerance = all(epsilon * std::sqrt(static_cast<real>(a.rows))),
                    negligible = all(epsilon * epsilon / 64);
        const mask failed = sweep_pairs(a.columns, [&](int first, int second) {
            const reals x = length_of(first), y = length_of(second);
            lanes<T> between{};
            for (int row = 0; row < a.rows; ++row) between = between + (conjugate(a(row, first)) * a(row, second));
            const reals size = magnitude(between);
            const mask is_needed = (root(x * y) * tolerance < size) & (negligible < x) & (negligible < y);
            if (!simd::any_lane(is_needed)) return is_needed;
            const rotation turn(x, y, between, size, is_needed);
            turn.turn_columns(a, first, second), turn.turn_columns(v, first, second);
            return is_needed;
        });
        for (int n = 0; n < a.columns; ++n) values(n, 0) = root(length_of(n)) * scale;
        sort(values, false, a, v);
        qr(a, u, column);
        for (int n = 0; n < a.columns; ++n)
            for (int row = 0; row < u.rows; ++row)
                u(row, n) = choose(real_part(a(n, n)) < reals{}, -u(row, n), u(row, n));
        return failed;
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA::routines
