#pragma once

// One argument of a random program, held twice: for the kernel and for the plain loops.

#include "dice.hpp"
#include "guarded_pages.hpp"
#include "programs/plain.hpp"

#include <memlet/memlet.hpp>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <span>
#include <string>

namespace memlet::testing {

template <class T, layout Layout, std::int64_t... StaticExtents> class argument {
    static constexpr std::size_t rank = sizeof...(StaticExtents);

public:
    plain::matrix expected;

    /// Leaves gaps between rows, and in a strided array between elements too, which then run backwards. Its first or
    /// its last element lies right beside a page that faults.
    argument(dice& random, plain::extent rows, plain::extent columns = 1) : expected(rows, columns) {
        const plain::extent gap = random.below(3);
        if constexpr (Layout == layout::strided) {
            row_stride_ = (2 * columns) + gap, column_stride_ = -2;
            origin_ = 2 * std::max<plain::extent>(columns - 1, 0);
        } else if constexpr (Layout == layout::row_major && rank == 2) {
            row_stride_ = columns + gap;
        } else {
            column_stride_ = rows + gap;
        }
        const plain::extent span =
            rows * columns == 0 ? 0 : 1 + ((rows - 1) * row_stride_) + ((columns - 1) * std::abs(column_stride_));
        pages_.emplace(static_cast<std::size_t>(span + margin) * sizeof(T));
        memory_ = {pages_->begin<T>(), pages_->end<T>()};
        std::ranges::fill(memory_, untouched);
        if (span == 0) origin_ = 0;
#if defined(MEMLET_TEST_TIMED) // A partial vector beside such a page is slow, which is not what a timing is to show.
        origin_ += margin / 2;
#else
        if (random.one_in(2)) origin_ += std::ssize(memory_) - span;
#endif
        for (plain::extent row = 0; row < rows; ++row)
            for (plain::extent column = 0; column < columns; ++column)
                expected(row, column) = at(row, column) = static_cast<T>(random.between(-3, 3));
    }

    array_view<T, rank, Layout, detail::shape<StaticExtents...>> view() {
        if constexpr (rank == 1)
            return {memory_.data() + origin_, {expected.rows}, {row_stride_}};
        else
            return {memory_.data() + origin_, {expected.rows, expected.columns}, {row_stride_, column_stride_}};
    }

    /// Empty if the kernel left what the loops did, and nothing in the gaps.
    std::string first_difference() {
        for (plain::extent row = 0; row < expected.rows; ++row)
            for (plain::extent column = 0; column < expected.columns; ++column)
                if (at(row, column) != expected(row, column))
                    return std::to_string(at(row, column)) + " instead of " + std::to_string(expected(row, column)) +
                           " at " + std::to_string(row) + ", " + std::to_string(column);
        const auto outside = std::ranges::count(memory_, untouched) - std::ranges::count(expected.elements, untouched);
        return outside == std::ssize(memory_) - std::ssize(expected.elements) ? "" : "a write outside the array";
    }

private:
    static constexpr T untouched = 101;
    static constexpr plain::extent margin = 67;

    T& at(plain::extent row, plain::extent column) {
        return memory_[static_cast<std::size_t>(origin_ + (row * row_stride_) + (column * column_stride_))];
    }

    std::optional<guarded_pages> pages_;
    std::span<T> memory_;
    plain::extent origin_ = 0, row_stride_ = 1, column_stride_ = 1;
};

} // namespace memlet::testing
