#pragma once

// Visits the elements of a view one at a time, for code that takes them in chunks of its own choosing.

#include <memlet/data/shape.hpp>
#include <memlet/data/view.hpp>

#include <cstddef>
#include <cstdint>

namespace memlet::detail {

template <class T, std::size_t Rank> class row_major_cursor {
public:
    explicit row_major_cursor(const array_view<T, Rank, layout::strided>& array) : array_(array) {}

    /// The current element; the cursor moves on.
    T& next() {
        T& element = array_.data()[offset_];
        for (std::size_t axis = Rank; axis-- != 0;) {
            if (++position_[axis] < array_.extent(axis)) {
                offset_ += array_.stride(axis);
                break;
            }
            position_[axis] = 0;
            offset_ -= (array_.extent(axis) - 1) * array_.stride(axis);
        }
        return element;
    }

private:
    array_view<T, Rank, layout::strided> array_;
    per_axis<Rank> position_{};
    std::int64_t offset_ = 0;
};

/// Whether the cursor would walk straight through memory.
template <class T, std::size_t Rank> bool is_packed_row_major(const array_view<T, Rank, layout::strided>& array) {
    std::int64_t inner_size = 1;
    for (std::size_t axis = Rank; axis-- != 0;) {
        if (array.extent(axis) > 1 && array.stride(axis) != inner_size) return false;
        inner_size *= array.extent(axis);
    }
    return true;
}

} // namespace memlet::detail
