#pragma once

// A product over any axes as a batch of column-major matrices, where its strides allow that.

#include <memlet/cuda/device/copy.hpp>
#include <memlet/support/containers.hpp>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <optional>

namespace memlet::detail::cuda::blas {

enum operand : std::uint8_t { a, b, c };
enum role : std::uint8_t { batch, m, n, k };

struct product_axis {
    std::int64_t count = 1;
    std::int64_t strides[3] = {}; // of A, B and C, in elements
};

/// One operand as cuBLAS takes it.
struct matrices {
    bool is_transposed = false;
    std::int64_t leading = 1, batch_stride = 0;

    auto operator<=>(const matrices&) const = default;
};

class shape {
public:
    /// The axes of each role end up in the order of C's memory, and those of k in that of A's.
    void add(role of, const product_axis& axis) {
        counts_[of] *= axis.count;
        if (axis.count == 1) return;
        axes_[of].push(axis);
        std::ranges::sort(axes_[of], {},
                          [&](const product_axis& each) { return std::abs(each.strides[of == k ? a : c]); });
    }

    std::int64_t count(role of) const { return counts_[of]; }
    bool has_results() const { return counts_[batch] > 0 && counts_[m] > 0 && counts_[n] > 0; }

    /// The stride of a role whose axes continue each other.
    std::int64_t stride(operand which, role of) const { return axes_[of].size == 0 ? 1 : axes_[of][0].strides[which]; }

    /// C' = B' A'. The caller swaps the data of A and B.
    void transpose() {
        std::swap(axes_[m], axes_[n]), std::swap(counts_[m], counts_[n]);
        for (auto& axes : axes_)
            for (product_axis& axis : axes) std::swap(axis.strides[a], axis.strides[b]);
    }

    /// cuBLAS takes no negative strides, and no rows that overlap. All products of a batch may share A or B.
    std::optional<matrices> matrices_of(operand which) const {
        const role rows = which == b ? k : m;
        const role columns = which == a ? k : n;
        if (!merges(which, rows) || !merges(which, columns) || !merges(which, batch) ||
            stride(which, batch) < (which == c ? 1 : 0))
            return {};
        for (const bool is_transposed : {false, true}) {
            const role inner = is_transposed ? columns : rows;
            const role outer = is_transposed ? rows : columns;
            const std::int64_t leading = counts_[outer] == 1 ? counts_[inner] : stride(which, outer);
            if (stride(which, inner) == 1 && leading >= counts_[inner])
                return matrices{is_transposed, leading, counts_[batch] == 1 ? 0 : stride(which, batch)};
        }
        return {};
    }

    /// Where the axes of m or n do not continue each other, the outer ones can be a batch that shares the other
    /// operand. That saves copies, but leaves more tiles part empty.
    void choose_batch() {
        constexpr std::int64_t tile = 64;
        constexpr double multiply_adds_for_a_copy = 128;
        if (counts_[batch] > 1 || axes_[m].size + axes_[n].size < 2) return;
        const shape whole = *this;
        const double work = whole.elements_of(c) * static_cast<double>(counts_[k]);
        double least = whole.copied_elements() * multiply_adds_for_a_copy;
        for (const role of : {m, n}) {
            for (int inner = 1; inner < whole.axes_[of].size && least > 0; ++inner) {
                shape split = whole;
                split.axes_[of] = {}, split.counts_[of] = 1;
                for (int axis = 0; axis < whole.axes_[of].size; ++axis)
                    split.add(axis < inner ? of : batch, whole.axes_[of][axis]);
                const double waste =
                    static_cast<double>(-split.counts_[of] & (tile - 1)) / static_cast<double>(split.counts_[of]);
                const double cost = (split.copied_elements() * multiply_adds_for_a_copy) + (waste * work);
                if (cost < least) least = cost, *this = split;
            }
        }
    }

    struct packing {
        copied_axes axes; // from where it lay
        std::int64_t elements = 1;
    };

    /// Gives an operand the strides of a copy with no gaps. Its densest axis stays near the inside.
    packing pack(operand which) {
        role inner = which == b ? k : m;
        role outer = which == a ? k : n;
        if (least_stride(which, outer) < least_stride(which, inner)) std::swap(inner, outer);
        packing made;
        checked_arithmetic arithmetic;
        for (const role of : {inner, outer, batch}) {
            if (of == batch && which != c && is_shared(which)) continue;
            for (product_axis& axis : axes_[of]) {
                made.axes.push({axis.count, axis.strides[which], made.elements});
                axis.strides[which] = made.elements;
                made.elements = arithmetic.multiply(made.elements, axis.count);
            }
        }
        arithmetic.multiply(made.elements, 4 * max_element_bytes);
        if (arithmetic.overflowed) plan::refuse_overflow();
        return made;
    }

    /// Leaves one term, in the place of any number.
    void drop_terms() { axes_[k] = {}, counts_[k] = 1; }

private:
    bool is_shared(operand which) const { return least_stride(which, batch) == INT64_MAX; }

    double elements_of(operand which) const {
        return static_cast<double>(counts_[which == b ? k : m]) * static_cast<double>(counts_[which == a ? k : n]) *
               static_cast<double>(is_shared(which) ? 1 : counts_[batch]);
    }

    double copied_elements() const {
        double sum = 0;
        for (const operand which : {a, b, c}) sum += matrices_of(which) ? 0 : elements_of(which);
        return sum;
    }

    bool merges(operand which, role of) const {
        for (int n = 1; n < axes_[of].size; ++n)
            if (axes_[of][n].strides[which] !=
                wrapping_multiply(axes_[of][n - 1].strides[which], axes_[of][n - 1].count))
                return false;
        return true;
    }

    std::int64_t least_stride(operand which, role of) const {
        std::int64_t least = INT64_MAX;
        for (const product_axis& axis : axes_[of])
            if (axis.strides[which] != 0) least = std::min(least, std::abs(axis.strides[which]));
        return least;
    }

    small_list<product_axis, max_axes> axes_[4];
    std::int64_t counts_[4] = {1, 1, 1, 1};
};

} // namespace memlet::detail::cuda::blas
