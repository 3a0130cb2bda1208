#pragma once

// Reductions whose vectors run along a reduced axis.

#include <memlet/host/map/reduction/terms.hpp>

#include <algorithm>
#include <cstdint>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA {

/// Rows that are reduced together, sharing in registers what they all read.
inline constexpr int rows_in_a_block = 4;

template <int Axis, int Lanes, class Instruction> inline constexpr bool has_vector_form = true;
template <int Axis, int Lanes, class Memlet>
    requires(has(Memlet::nonlinear, Axis))
inline constexpr bool has_vector_form<Axis, Lanes, plan::read<Memlet>> =
    in_blocks<Axis, Lanes, Memlet>::exists || upsampled<Axis, Lanes, Memlet>::exists;
template <int Axis, int Lanes, class Affine>
    requires(has(Affine::nonlinear, Axis))
inline constexpr bool has_vector_form<Axis, Lanes, plan::symbolic<Affine>> = in_blocks<Axis, Lanes, Affine>::exists;

/// Whether, as in a matrix-vector product, neighbouring rows have a whole row of input in common.
template <class Map, class... Instructions> constexpr bool shares_a_row(plan::tasklet<Instructions...> /*body*/) {
    constexpr int inner = Map::depth - 1;
    constexpr int down = lowest(Map::reduced | bit(inner + 1)) - 1;
    if constexpr (down < 0 || !has(Map::reduced, inner) || (ragged_axes(typename Map::counts{}) & Map::reduced) != 0) {
        return false;
    } else {
        constexpr bit_set both = bit(inner) | bit(down);
        using rows = count_of_axis<Map, down>;
        const bool has_plain_reads = std::min({has_vector_form<inner, lanes_of<Map>, Instructions>...});
        return Map::body::cost <= 3 * short_tasklet && has_plain_reads && Map::unrolling == 0 &&
               (Map::reduced == bit(inner) || Map::static_points < 0) && !runs_in_stages<Map> &&
               !(rows::is_constant && rows::constant < rows_in_a_block) &&
               std::max({(Instructions::operands.size == 0 && (Instructions::axes & both) == bit(inner))...});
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
                constexpr int down = first_reduced - 1;
                const std::int64_t begin = part.begin[down], end = end_of<Map, down>(frame, part, point);
                // One core gets more from memory in a few long streams than in many short ones.
                const bool spreads = results.next == nullptr && axis_ahead<Map> == none && end - begin >= 64;
                const std::int64_t gap = spreads ? (end - begin + rows_in_a_block - 1) / rows_in_a_block : 1;
                for (std::int64_t first = begin; first < (spreads ? begin + gap : end);
                     first += spreads ? 1 : rows_in_a_block) {
                    T found[rows_in_a_block];
                    point[down] = first;
                    constexpr std::make_integer_sequence<int, rows_in_a_block> rows;
                    if (has_static_pieces && part.begin[inner] == 0 && part.end[inner] == piece::constant)
                        reduce_block<has_static_pieces>(frame, part, point, gap, end - 1, found, rows);
                    else
                        reduce_block<false>(frame, part, point, gap, end - 1, found, rows);
                    for (int n = 0; n < rows_in_a_block && point[down] < end; ++n, point[down] += gap)
                        results.take(frame, point, found[n]);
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
    /// Short pieces of a known length, as the blocks of quantised weights are, become straight code.
    using piece = count_of_axis<Map, inner>;
    static constexpr bool has_static_pieces = first_reduced != inner && piece::is_constant && piece::constant <= 256;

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

    /// The rows are `gap` apart. A short block repeats the `last`, so that every row runs the same code.
    template <bool IsStatic, int... Row>
    MEMLET_INLINE static void reduce_block(const Frame& frame, const box<Map::depth>& part, std::int64_t* point,
                                           std::int64_t gap, std::int64_t last, T* found,
                                           std::integer_sequence<int, Row...> /*rows*/) {
        constexpr int down = first_reduced - 1;
        const std::int64_t length = IsStatic ? piece::constant : part.count(inner);
        values sums[] = {(static_cast<void>(Row), neutral())...};
        pairwise_sum<Map> totals[rows_in_a_block];
        std::int64_t room = terms::block * lanes;
        odometer<typename Map::counts, first_reduced, inner> pieces;
        for (bool more = length > 0 && pieces.start(frame, part, point); more; more = pieces.next(frame, part, point)) {
            point[inner] = IsStatic ? 0 : part.begin[inner];
            moving_point<inner> starts[] = {(static_cast<void>(Row), moving_point<inner>(point, 0))...};
            ((starts[Row].at[down] = std::min(point[down] + (Row * gap), last)), ...);
            row<Map, Frame> sources[] = {row<Map, Frame>(frame, part, starts[Row].at)...};
            std::int64_t along = 0;
            for (const std::int64_t full = length / lanes * lanes;;) {
                const std::int64_t stop = is_blocked && !IsStatic ? std::min(full, along + room) : full;
                room -= stop - along;
                for (; along < stop; along += lanes)
                    ((sums[Row] = combined(sums[Row], sources[Row].template result<true>(along))), ...);
                if constexpr (is_blocked)
                    if (room <= 0) [[unlikely]]
                        ((totals[Row].add(sums[Row]), sums[Row] = neutral()), ...), room = terms::block * lanes;
                if (along == full) break;
            }
            if (const int count = static_cast<int>(length - along); lanes > 1 && count > 0) {
                ((sums[Row] = combined(sums[Row], simd::keep_first(sources[Row].template result<false>(along, count),
                                                                   neutral(), count))),
                 ...);
                room -= lanes;
            }
        }
        ((found[Row] = simd::reduce<combiner>(totals[Row].finished(sums[Row]))), ...);
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
