#pragma once

// The LU factorisation of `lane_steps`, for real matrices so small that they stay in registers. In memory, each of its
// few steps would wait for the one before.

#include <memlet/host/linalg/lane_matrix.hpp>

#include <cstddef>
#include <cstdint>
#include <limits>

namespace memlet::detail::host::inline MEMLET_ISA::routines {

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name.
#define MEMLET_EACH(n) MEMLET_UNROLLED_ON_HOST(4) for (std::size_t n = 0; n < Size; ++n)

template <class T, std::size_t Size> class tiny_lu {
public:
    mask_of<T> are_finite = simd::broadcast<lanes_of<T>>(true);
    lanes<T> sign = all(T{1}); // of the permutation

    MEMLET_INLINE tiny_lu(matrix<T> given, int count) : count_(count) {
        const lane_places<T> places(given, count);
        MEMLET_EACH(row) {
            MEMLET_EACH(column) {
                a_[row][column] = places.load(&given(static_cast<int>(row), static_cast<int>(column)));
                are_finite = are_finite & is_finite(a_[row][column]);
            }
        }
        // Each exchange brings up a larger pivot.
        MEMLET_EACH(step) {
            MEMLET_EACH(row) {
                if (row <= step) continue;
                const mask_of<T> swaps = swaps_[step][row] = magnitude(a_[step][step]) < magnitude(a_[row][step]);
                sign = choose(swaps, -sign, sign);
                MEMLET_EACH(column) { swap_where(swaps, a_[step][column], a_[row][column]); }
            }
            MEMLET_EACH(row) {
                if (row <= step) continue;
                a_[row][step] = a_[row][step] / lane_steps<T>::nonzero(a_[step][step]);
                MEMLET_EACH(column) {
                    if (column > step) a_[row][column] = a_[row][column] - (a_[row][step] * a_[step][column]);
                }
            }
        }
    }

    MEMLET_INLINE void write_pivots(lane_matrix<T> to) const {
        MEMLET_EACH(n) { to(static_cast<int>(n), static_cast<int>(n)) = a_[n][n]; }
    }

    MEMLET_INLINE mask_of<T> is_singular() const {
        mask_of<T> found{};
        MEMLET_EACH(n) {
            lanes<T> terms{};
            MEMLET_EACH(step) {
                if (step < n) terms = terms + magnitude(a_[n][step] * a_[step][n]);
            }
            found = found | (magnitude(a_[n][n]) <= terms * all(std::numeric_limits<T>::epsilon()));
        }
        return found;
    }

    /// Without `b`, for the identity.
    MEMLET_INLINE void solve(matrix<T> x, matrix<T> b) const {
        const lane_places<T> places(b, count_);
        for (std::int64_t column = 0; column < x.columns; ++column) {
            lanes<T> own[Size];
            MEMLET_EACH(n) {
                const auto row = static_cast<int>(n);
                own[n] = b.data == nullptr ? all(T(row == column ? 1 : 0)) : places.load(&b(row, column));
            }
            MEMLET_EACH(step) {
                MEMLET_EACH(row) {
                    if (row > step) swap_where(swaps_[step][row], own[step], own[row]);
                }
            }
            MEMLET_EACH(row) {
                MEMLET_EACH(n) {
                    if (n < row) own[row] = own[row] - (a_[row][n] * own[n]);
                }
            }
            MEMLET_EACH(done) {
                const std::size_t row = Size - 1 - done;
                MEMLET_EACH(n) {
                    if (n > row) own[row] = own[row] - (a_[row][n] * own[n]);
                }
                own[row] = own[row] / a_[row][row];
                simd::store_strided(&x(static_cast<int>(row), column), x.batch_stride, own[row], count_);
            }
        }
    }

private:
    lanes<T> a_[Size][Size];
    mask_of<T> swaps_[Size][Size];
    int count_;
};

#undef MEMLET_EACH

} // namespace memlet::detail::host::inline MEMLET_ISA::routines
