#pragma once

// Scatters that add to an array of `float` or of a half type. An element takes its first few terms directly, and any
// further ones in a total in `double`, which joins it at the end. So the error does not grow with the number of terms,
// and neither time nor memory with the size of the array.

#include <memlet/analysis/scattered_sums.hpp>
#include <memlet/host/map/element_wise.hpp>

#include <algorithm>
#include <bit>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class Map>
concept adds_up = requires { Map::added_term; };

/// Counts the terms of each row. Rows share counters, so a count may be too high, but is never too low.
class term_counts {
public:
    explicit term_counts(double rows) {
        constexpr double rows_for_a_counter = 32;
        const auto size = std::bit_ceil(static_cast<std::size_t>(std::min(rows / rows_for_a_counter, 0x1p26)));
        if (size > sizeof(few_)) many_.resize(size), counts_ = many_.data(), last_ = size - 1;
    }
    term_counts(const term_counts&) = delete;
    term_counts& operator=(const term_counts&) = delete;

    /// Counts one more term for the row that starts at an element, unless it has had its share.
    MEMLET_INLINE bool take(std::size_t element) {
        std::uint8_t& count = counts_[(element ^ (element >> 11)) & last_];
        if (count == max_plain_terms) return false;
        ++count;
        return true;
    }

private:
    std::uint8_t few_[1024] = {};
    std::vector<std::uint8_t> many_;
    std::uint8_t* counts_ = few_;
    std::size_t last_ = sizeof(few_) - 1;
};

/// A hash table of totals, by the address of a row. Its lookups set the pace, so it is flat.
template <class T> class row_totals {
public:
    using wide = std::conditional_t<complex_number<T>, std::complex<double>, double>;

    explicit row_totals(std::int64_t length) : length_(static_cast<std::size_t>(length)) {}

    MEMLET_INLINE wide* of(T* row) {
        if (!table_.empty())
            if (const entry& found = place_of(row); found.row == row) [[likely]]
                return &totals_[found.first];
        return start(row);
    }

    void add_to_rows() const {
        for (const entry& found : table_) {
            for (std::size_t n = 0; n < length_ && found.row != nullptr; ++n) {
                T* const element = found.row + n;
                const wide sum = ops::convert<wide>(plan::load_element<T>(element)) + totals_[found.first + n];
                plan::store_element(element, ops::convert<T>(sum));
            }
        }
    }

private:
    struct entry {
        T* row = nullptr;
        std::size_t first = 0;
    };

    /// The entry of a row, or the free one that it would take.
    MEMLET_INLINE entry& place_of(const T* row) {
        constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
        const std::size_t last = table_.size() - 1;
        auto at = static_cast<std::size_t>((reinterpret_cast<std::uintptr_t>(row) * golden_ratio) >> 32) & last;
        while (table_[at].row != row && table_[at].row != nullptr) at = (at + 1) & last;
        return table_[at];
    }

    MEMLET_NOINLINE wide* start(T* row) {
        if (4 * ++rows_ > table_.size()) {
            std::vector<entry> old(std::max<std::size_t>(2 * table_.size(), 64));
            old.swap(table_);
            for (const entry& moved : old)
                if (moved.row != nullptr) place_of(moved.row) = moved;
        }
        const std::size_t first = totals_.size();
        totals_.resize(first + length_, -wide{});
        place_of(row) = {row, first};
        return &totals_[first];
    }

    std::size_t length_;
    std::size_t rows_ = 0;
    std::vector<entry> table_;
    std::vector<wide> totals_;
};

template <adds_up Map, class Frame> MEMLET_NOINLINE void add_up_box(const Frame& shared, const box<Map::depth> part) {
    Frame copy = shared;
    const auto& frame = settled_for<Map>(copy);
    using target = typename Map::target;
    using T = typename target::type;
    using wide = typename row_totals<T>::wide;
    constexpr int inner = Map::depth - 1;
    // Where the last axis runs along elements of their own, a whole row counts as one.
    constexpr bool by_rows = has_rows<Map>() && target::is_contiguous(inner) && count_of_axis<Map, inner>::axes == 0;
    constexpr int outer = by_rows ? inner : Map::depth;
    const std::int64_t length = by_rows ? part.count(inner) : 1;
    if (length <= 0) return;
    const bool is_short = Map::is_rectangular && points_on(part, Map::ordered) <= plain_terms_in(dtype_of<T>);
    term_counts counts(half_number<T> || is_short ? 0 : points_on(part, first_bits(outer)));
    row_totals<T> totals(length);
    std::int64_t point[Map::depth + 1] = {};
    for_each_point<Map, 0, outer>(frame, part, point, [&]() MEMLET_INLINE_LAMBDA {
        if constexpr (by_rows) point[inner] = part.begin[inner];
        T* const row = target::address(frame, point);
        if (is_short || (!half_number<T> && counts.take(reinterpret_cast<std::uintptr_t>(row) / sizeof(T)))) {
            if constexpr (by_rows)
                return write_row<Map>(frame, part, point, length);
            else
                return plan::store_element(row, plan::evaluator<typename Map::body>::result_at(frame, point));
        }
        wide* const total = totals.of(row);
        for (std::int64_t n = 0; n < length; ++n) {
            const auto term =
                ops::convert<wide>(plan::evaluator<typename Map::body>::template instruction_at<Map::added_term>(
                    frame, moving_point<inner>(point, n).at));
            total[n] += Map::is_negated ? -term : term;
        }
    });
    totals.add_to_rows();
}

} // namespace memlet::detail::host::inline MEMLET_ISA
