#pragma once

// Short rows whose lengths come from data and follow no pattern. A loop over each would end on a mispredicted branch,
// so a batch of them is reduced in rounds: round n takes term n of every row that has one.

#include <memlet/host/reduction/terms.hpp>

#include <algorithm>
#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class Map> constexpr bool reduces_in_rounds() {
    if constexpr (constexpr int inner = Map::depth - 1; inner < 1 || Map::reduced != bit(inner))
        return false;
    else
        return has_sparse_rows<Map>(typename Map::body{}) && has(count_of_axis<Map, inner>::axes, inner - 1);
}

template <class Map> class sparse_batch {
    using terms = terms_of<Map>;
    static constexpr int inner = Map::depth - 1;
    static constexpr int down = inner - 1;

public:
    static constexpr int most_rows = 256;

    /// Whether the rows from `point` on are better reduced in rounds, judging by the first few.
    template <class Frame> MEMLET_INLINE static bool suits(const Frame& frame, const std::int64_t* point, int rows) {
        if (rows < sampled_rows) return false;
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

    template <class Frame> MEMLET_INLINE void reduce(const Frame& frame, const std::int64_t* point, int rows) {
        int unfinished[most_rows];
        int count = 0;
        for (int row = 0; row < rows; ++row) {
            lengths_[row] = length_of(frame, point, row);
            results_[row] = terms::identity;
            unfinished[count] = row;
            count += lengths_[row] > 0 && has_result(row) ? 1 : 0;
        }
        for (moving_point<inner> term(point, -point[inner]); count > 0;) {
            const std::int64_t next = term.at[inner] + 1;
            int kept = 0;
            for (int n = 0; n < count; ++n) {
                const int row = unfinished[n];
                term.at[down] = point[down] + row;
                results_[row] = terms::combiner::apply(results_[row],
                                                       plan::evaluator<typename Map::body>::result_at(frame, term.at));
                unfinished[kept] = row;
                kept += lengths_[row] > next ? 1 : 0;
            }
            count = kept;
            term.at[inner] = next;
        }
    }

    /// A long row is left out, as its sum must be taken in blocks.
    MEMLET_INLINE bool has_result(int row) const { return lengths_[row] <= terms::block; }
    MEMLET_INLINE auto result(int row) const { return results_[row]; }

private:
    static constexpr int sampled_rows = 12;
    static constexpr std::int64_t longest_on_average = 5;

    template <class Frame>
    MEMLET_INLINE static std::int64_t length_of(const Frame& frame, const std::int64_t* point, int row) {
        return count_of_axis<Map, inner>::at(frame, moving_point<down>(point, row).at);
    }

    std::int64_t lengths_[most_rows];
    typename terms::T results_[most_rows];
};

} // namespace memlet::detail::host::inline MEMLET_ISA
