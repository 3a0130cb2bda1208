#pragma once

// Reductions whose vectors run along a reduced axis.

#include <memlet/host/map/reduction/terms.hpp>

#include <algorithm>
#include <cstdint>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA {

/// Rows that are reduced together, sharing in registers what they all read.
inline constexpr int rows_in_a_block = 4;

/// Whether, as in a matrix-vector product, neighbouring rows have a whole row of input in common.
template <class Map, class... Instructions> constexpr bool shares_a_row(plan::tasklet<Instructions...> body) {
    constexpr int inner = Map::depth - 1;
    if constexpr (inner < 1 || Map::reduced != bit(inner)) {
        return false;
    } else {
        constexpr bit_set last_two = bit(inner) | bit(inner - 1);
        using rows = count_of_axis<Map, inner - 1>;
        using length = count_of_axis<Map, inner>;
        return is_short<Map>(body) && Map::unrolling == 0 && length::axes == 0 &&
               !(rows::is_constant && rows::constant < rows_in_a_block) &&
               std::max({(Instructions::operands.size == 0 && (Instructions::axes & last_two) == bit(inner))...});
    }
}

template <class Map> inline constexpr bool reduces_in_blocks = shares_a_row<Map>(typename Map::body{});

template <class Map, class Frame> class along_rows : terms_of<Map> {
    using terms = terms_of<Map>;
    using terms::combined, terms::is_blocked, terms::lanes, terms::neutral;
    using typename terms::combiner, typename terms::T, typename terms::values;
    static constexpr std::int64_t block = pairwise_sum<Map>::block;
    static constexpr int inner = Map::depth - 1;
    static constexpr int first_reduced = lowest(Map::reduced);

public:
    template <bool Joins>
    MEMLET_INLINE static void reduce_box(const Frame& frame, const box<Map::depth>& part,
                                         destination<Map, Joins> results) {
        if (results.stays_as_it_is(part)) return;
        std::int64_t point[Map::depth] = {};
        odometer<typename Map::counts, 0, reduces_in_blocks<Map> || ends_together ? first_reduced - 1 : first_reduced>
            outer;
        for (bool more = outer.start(frame, part, point); more; more = outer.next(frame, part, point)) {
            if constexpr (reduces_in_blocks<Map>) {
                const std::int64_t end = end_of<Map, inner - 1>(frame, part, point);
                point[inner] = part.begin[inner];
                for (point[inner - 1] = part.begin[inner - 1]; point[inner - 1] < end;) {
                    const std::int64_t rows = std::min<std::int64_t>(end - point[inner - 1], rows_in_a_block);
                    T found[rows_in_a_block];
                    reduce_block(frame, part, point, rows, found, std::make_integer_sequence<int, rows_in_a_block>{});
                    for (int n = 0; n < rows; ++n, ++point[inner - 1]) results.take(frame, point, found[n]);
                }
            } else if constexpr (ends_together) {
                constexpr int down = first_reduced - 1;
                const std::int64_t end = end_of<Map, down>(frame, part, point);
                for (std::int64_t first = part.begin[down]; first < end; first += lanes) {
                    const auto rows = static_cast<int>(std::min<std::int64_t>(end - first, lanes));
                    values sums[lanes];
                    T found[lanes];
                    MEMLET_ROLLED for (int n = 0; n < rows; ++n) {
                        point[down] = first + n;
                        sums[n] = sum_in_lanes(frame, part, point, chain_numbers{});
                    }
                    simd::reduce_rows<combiner>(sums, rows, found);
                    MEMLET_ROLLED for (int n = 0; n < rows; ++n) {
                        point[down] = first + n;
                        results.take(frame, point, found[n]);
                    }
                }
            } else if constexpr (is_serial<Map>) {
                results.take(frame, point, reduce_one_by_one(frame, part, point));
            } else {
                results.take(frame, point, reduce_one(frame, part, point));
            }
        }
    }

    /// Independent chains hide the latency of the combiner; a long tasklet hides it anyway.
    static constexpr int chains = [] {
        using length = count_of_axis<Map, inner>;
        const bool has_few_vectors = length::is_constant && length::constant < 4 * lanes;
        return Map::unrolling > 0 ? Map::unrolling : is_short<Map>(typename Map::body{}) && !has_few_vectors ? 4 : 1;
    }();

    MEMLET_INLINE static T reduce_one(const Frame& frame, const box<Map::depth>& part, std::int64_t* point) {
        // Each branch on a length from data is a guess that often fails, so a short row gets just one.
        if constexpr (first_reduced == inner && has_sparse_rows<Map>(typename Map::body{}))
            if (end_of<Map, inner>(frame, part, point) - part.begin[inner] <= terms::block) [[likely]]
                return reduce_one_by_one(frame, part, point);
        return simd::reduce<combiner>(sum_in_lanes(frame, part, point, chain_numbers{}));
    }

private:
    using chain_numbers = std::make_integer_sequence<int, chains>;

    /// Whether as many results as there are lanes are reduced across their lanes at once.
    static constexpr bool ends_together =
        first_reduced > 0 && simd::integer_or_real<T>&& lanes >= 4 && lanes <= 16 && Map::static_points < 0;

    template <int... Chain>
    MEMLET_INLINE static values sum_in_lanes(const Frame& frame, const box<Map::depth>& part, std::int64_t* point,
                                             std::integer_sequence<int, Chain...> /*chains*/) {
        values sums[] = {(static_cast<void>(Chain), neutral())...};
        pairwise_sum<Map> total;
        std::int64_t taken = 0;
        const auto count_terms = [&]([[maybe_unused]] std::int64_t more) MEMLET_INLINE_LAMBDA {
            if constexpr (is_blocked) {
                taken += more;
                if (taken < block) return;
                total.add(combined(sums[Chain]...));
                ((sums[Chain] = neutral()), ...);
                taken = 0;
            }
        };

        odometer<typename Map::counts, first_reduced, inner> rows;
        for (bool more = rows.start(frame, part, point); more; more = rows.next(frame, part, point)) {
            point[inner] = part.begin[inner];
            const std::int64_t length = end_of<Map, inner>(frame, part, point) - point[inner];
            if (length <= 0) continue;
            row<Map, Frame> source(frame, part, point);
            if constexpr (runs_in_stages<Map>) {
                stages<Map>::run(
                    source, length, [&](auto full, std::int64_t, int count, const values& term) MEMLET_INLINE_LAMBDA {
                        sums[0] = combined(sums[0], full ? term : simd::keep_first(term, neutral(), count));
                        count_terms(1);
                    });
            } else {
                const interleaving route = interleaver<Map, chains>::over(length);
                std::int64_t along = 0;
                for (std::int64_t left = route.iterations; left > 0;) {
                    const std::int64_t iterations = is_blocked && left > block ? block : left;
                    for (const std::int64_t stop = along + (iterations * route.step); along < stop; along += route.step)
                        ((sums[Chain] =
                              combined(sums[Chain], source.template result<true>(along + (Chain * route.gap)))),
                         ...);
                    count_terms(iterations);
                    left -= iterations;
                }
                along = route.iterations * chains * lanes;
                for (; chains > 1 && along + lanes <= length; along += lanes)
                    sums[0] = combined(sums[0], source.template result<true>(along));
                if (lanes > 1 && along < length) {
                    const int count = static_cast<int>(length - along);
                    sums[0] = combined(sums[0],
                                       simd::keep_first(source.template result<false>(along, count), neutral(), count));
                }
                count_terms(chains);
            }
        }
        return total.finished(combined(sums[Chain]...));
    }

    MEMLET_INLINE static T reduce_one_by_one(const Frame& frame, const box<Map::depth>& part, std::int64_t* point) {
        T result = terms::identity;
        const std::int64_t end = end_of<Map, inner>(frame, part, point);
        for (point[inner] = part.begin[inner]; point[inner] < end; ++point[inner])
            result = combiner::apply(result, plan::evaluator<typename Map::body>::result_at(frame, point));
        return result;
    }

    /// A short block repeats its last row, so that every row runs the same code.
    template <int... Row>
    MEMLET_INLINE static void reduce_block(const Frame& frame, const box<Map::depth>& part, const std::int64_t* point,
                                           std::int64_t rows, T* found, std::integer_sequence<int, Row...> /*rows*/) {
        const std::int64_t length = part.count(inner);
        ((found[Row] = terms::identity), ...);
        if (length <= 0) return;
        moving_point<inner> starts[] = {(static_cast<void>(Row), moving_point<inner>(point, 0))...};
        ((starts[Row].at[inner - 1] += std::min<std::int64_t>(Row, rows - 1)), ...);
        row<Map, Frame> sources[] = {row<Map, Frame>(frame, part, starts[Row].at)...};
        values sums[] = {(static_cast<void>(Row), neutral())...};
        pairwise_sum<Map> totals[rows_in_a_block];
        std::int64_t along = 0;
        for (const std::int64_t full = length / lanes * lanes;;) {
            const std::int64_t stop = is_blocked ? std::min(full, along + (block * lanes)) : full;
            for (; along < stop; along += lanes)
                ((sums[Row] = combined(sums[Row], sources[Row].template result<true>(along))), ...);
            if (along == full) break;
            if constexpr (is_blocked) ((totals[Row].add(sums[Row]), sums[Row] = neutral()), ...);
        }
        if (const int count = static_cast<int>(length - along); lanes > 1 && count > 0)
            ((sums[Row] = combined(
                  sums[Row], simd::keep_first(sources[Row].template result<false>(along, count), neutral(), count))),
             ...);
        ((found[Row] = simd::reduce<combiner>(totals[Row].finished(sums[Row]))), ...);
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
