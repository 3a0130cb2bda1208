#pragma once

// Reductions over rows whose lengths come from data, as in a sparse matrix. Such rows tend to be short, so what it
// costs to start one matters: each way to run them is a function of its own, with all the registers to itself.

#include <memlet/host/map/reduction/along_rows.hpp>
#include <memlet/host/map/settled_frame.hpp>

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class Map> constexpr bool reduces_sparse_rows() {
    if constexpr (constexpr int inner = Map::depth - 1; inner < 1 || Map::reduced != bit(inner))
        return false;
    else
        return has_sparse_rows<Map>(typename Map::body{}) && has(count_of_axis<Map, inner>::axes, inner - 1);
}

template <class Map> class sparse_rows {
    using terms = terms_of<Map>;
    using T = typename terms::T;
    using results_type = destination<Map, false>;
    static constexpr int inner = Map::depth - 1;
    static constexpr int down = inner - 1;

public:
    template <class Frame>
    MEMLET_NOINLINE static void reduce_box(const Frame& shared, const box<Map::depth> part, results_type results) {
        Frame copy = shared;
        const auto& frame = settled_for<Map>(copy);
        std::int64_t point[Map::depth] = {};
        for_each_point<Map, 0, down>(frame, part, point, [&]() MEMLET_INLINE_LAMBDA {
            const std::int64_t end = end_of<Map, down>(frame, part, point);
            for (point[down] = part.begin[down]; point[down] < end;) {
                const std::int64_t stop = point[down] + std::min(end - point[down], batch_rows);
                const bool is_listed = stop - point[down] >= sampled_rows && are_short_and_erratic(frame, point);
                while (point[down] < stop) {
                    const moving_point<inner> first(point, -point[inner]);
                    point[down] = is_listed ? reduce_from_list(shared, first, stop, results)
                                            : reduce_in_turn(shared, first, stop, results);
                    if (point[down] == stop) break;
                    using long_rows = along_rows<Map, std::decay_t<decltype(frame)>>;
                    results.take(frame, point, long_rows::reduce_one(frame, part, point));
                    ++point[down];
                }
            }
        });
    }

private:
    static constexpr std::int64_t batch_rows = 256; // so that a byte can number them
    static constexpr int sampled_rows = 12;
    static constexpr std::int64_t longest_on_average = 5;
    static constexpr int longest_listed = 16;
    static constexpr std::uint8_t in_order[longest_listed] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

    template <class Frame>
    MEMLET_INLINE static std::int64_t length_of(const Frame& frame, const std::int64_t* point, std::int64_t row) {
        return count_of_axis<Map, inner>::at(frame, moving_point<down>(point, row).at);
    }

    template <class Frame> MEMLET_INLINE static T with_term(T sum, const Frame& frame, const std::int64_t* point) {
        return terms::combiner::apply(sum, plan::evaluator<typename Map::body>::result_at(frame, point));
    }

    template <class Frame>
    MEMLET_INLINE static bool are_short_and_erratic(const Frame& frame, const std::int64_t* point) {
        int changes = 0;
        std::int64_t total = 0;
        std::int64_t last = 0;
        MEMLET_ROLLED for (int row = 0; row < sampled_rows; ++row) {
            const std::int64_t length = std::clamp<std::int64_t>(length_of(frame, point, row), 0, terms::block);
            changes += length != last ? 1 : 0;
            total += last = length;
        }
        return 2 * changes > sampled_rows && total <= longest_on_average * sampled_rows;
    }

    /// Returns the row at which it has stopped: `stop`, or one so long that its sum must be taken in blocks.
    template <class Frame>
    MEMLET_NOINLINE static std::int64_t reduce_in_turn(const Frame& shared, const moving_point<inner>& first,
                                                       std::int64_t stop, results_type& all_results) {
        Frame copy = shared;
        const auto& frame = settled_for<Map>(copy);
        results_type results = all_results;
        moving_point<inner> term = first;
        for (; term.at[down] < stop; ++term.at[down]) {
            const std::int64_t length = length_of(frame, term.at, 0);
            if (length > terms::block) [[unlikely]]
                break;
            T sum = terms::identity;
            for (term.at[inner] = 0; term.at[inner] < length; ++term.at[inner]) sum = with_term(sum, frame, term.at);
            results.take(frame, term.at, sum);
        }
        all_results = results;
        return term.at[down];
    }

    /// Likewise, up to a row too long to list. Where lengths follow no pattern, a loop over each row would end on a
    /// mispredicted branch, so the terms of all are listed first and then taken in one loop.
    template <class Frame>
    MEMLET_NOINLINE static std::int64_t reduce_from_list(const Frame& shared, const moving_point<inner>& first,
                                                         std::int64_t stop, results_type& all_results) {
        Frame copy = shared;
        const auto& frame = settled_for<Map>(copy);
        moving_point<inner> term = first;
        const std::int64_t first_row = term.at[down];
        std::uint8_t row_of[batch_rows * longest_listed];
        std::uint8_t term_of[batch_rows * longest_listed];
        T sums[batch_rows];
        std::int64_t count = 0;
        std::int64_t rows = 0;
        for (; rows < stop - first_row; ++rows) {
            const std::int64_t length = std::max<std::int64_t>(length_of(frame, term.at, rows), 0);
            if (length > longest_listed) [[unlikely]]
                break;
            // Always as many, to need no branch. The next row overwrites those past the end.
            std::memset(row_of + count, static_cast<int>(rows), longest_listed);
            std::memcpy(term_of + count, in_order, longest_listed);
            sums[rows] = terms::identity;
            count += length;
        }
        for (std::int64_t n = 0; n < count; ++n) {
            term.at[down] = first_row + row_of[n];
            term.at[inner] = term_of[n];
            sums[row_of[n]] = with_term(sums[row_of[n]], frame, term.at);
        }
        results_type results = all_results;
        for (std::int64_t row = 0; row < rows; ++row) {
            term.at[down] = first_row + row;
            results.take(frame, term.at, sums[row]);
        }
        all_results = results;
        return first_row + rows;
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
