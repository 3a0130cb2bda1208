#pragma once

// The lines of an array along one axis, as transforms and sorting take them.

#include <memlet/host/routines/scratch.hpp>

#include <cstddef>
#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA::routines {

inline std::int64_t count_lines(const strided_array& array, int axis) {
    std::int64_t count = 1;
    for (int n = 0; n < array.rank; ++n) count *= n == axis ? 1 : array.extents[n];
    return count;
}

/// Goes through their first elements in row-major order.
template <class T> class line_cursor {
public:
    line_cursor(const strided_array& array, int axis, std::int64_t line) : first_(static_cast<T*>(array.data)) {
        for (int n = array.rank - 1; n >= 0; --n) {
            if (n == axis) continue;
            axes_[rank_] = {array.extents[n], array.strides[n], line % array.extents[n]};
            offset_ += axes_[rank_++].position * array.strides[n];
            line /= array.extents[n];
        }
    }

    T* next() {
        T* const found = first_ + offset_;
        for (int n = 0; n < rank_; ++n) {
            offset_ += axes_[n].stride;
            if (++axes_[n].position < axes_[n].extent) break;
            offset_ -= axes_[n].extent * axes_[n].stride, axes_[n].position = 0;
        }
        return found;
    }

private:
    struct axis_state {
        std::int64_t extent, stride, position;
    };

    T* first_;
    std::int64_t offset_ = 0;
    axis_state axes_[max_rank]{};
    int rank_ = 0;
};

/// One line for each lane. Lanes beyond `count` repeat the last.
template <class T, int Lanes> struct line_group {
    T* first[static_cast<std::size_t>(Lanes)];
    std::int64_t stride;
    int count;
    bool are_adjacent = true;

    line_group(line_cursor<T>& cursor, std::int64_t step, int taken) : stride(step), count(taken) {
        for (int n = 0; n < Lanes; ++n) {
            first[n] = n == 0 || n < count ? cursor.next() : first[n - 1];
            are_adjacent = are_adjacent && first[n] - first[0] == n;
        }
    }

    /// Reals with a stride of 1, as complex numbers.
    template <class Real>
    explicit line_group(const line_group<Real, Lanes>& reals) : stride(1), count(reals.count), are_adjacent(false) {
        for (int n = 0; n < Lanes; ++n) first[n] = reinterpret_cast<T*>(reals.first[n]);
    }

    line_group every_other(int start) const {
        line_group half = *this;
        for (T*& line : half.first) line += start * stride;
        return half.stride *= 2, half;
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA::routines
