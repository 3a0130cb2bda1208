#pragma once

// Maps with a combining write, on one thread. Their loops are: parallel axes, reduced axes, and perhaps one more
// parallel axis for the vectors to run along.

#include <memlet/host/loops.hpp>
#include <memlet/host/row.hpp>

#include <complex>
#include <concepts>
#include <cstdint>
#include <type_traits>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class Map, class Frame> class reducer {
    using T = typename Map::body::result;
    using combiner = typename Map::combiner;
    static constexpr int inner = Map::depth - 1;
    static constexpr int lanes = lanes_of<Map>;
    static constexpr int first_reduced = lowest(Map::reduced);
    using values = simd::pack<T, lanes>;
    static constexpr T identity = ops::identity_of<T>(ops::code<combiner>);

    // Long sums stay accurate because no lane takes more than a block of terms before it joins a total in double.
    static constexpr bool is_blocked = std::same_as<combiner, ops::add> && !std::integral<T>;
    static constexpr std::int64_t block = 128;

public:
    using wide =
        std::conditional_t<!is_blocked, T, std::conditional_t<complex_number<T>, std::complex<double>, double>>;

    /// Results go to the map's target; or, if `partial` is not null, there, one after another in loop order. With
    /// `Joins` they are combined with the `wide` totals that are there.
    template <bool Joins = false>
    MEMLET_INLINE static void reduce_box(const Frame& frame, const box<Map::depth>& part,
                                         std::conditional_t<Joins, wide, T>* partial) {
        // With no terms to add, its target need not even exist.
        if (Map::accumulates && partial == nullptr &&
            points_on(part, Map::reduced & ~ragged_axes(typename Map::counts{})) == 0)
            return;
        std::int64_t point[Map::depth] = {};
        for_each_point<Map, 0, first_reduced>(frame, part, point, [&]() MEMLET_INLINE_LAMBDA {
            if constexpr (has(Map::reduced, inner)) {
                const T result = reduce_along_rows(frame, part, point);
                if constexpr (Joins)
                    plan::store_element(partial,
                                        combiner::apply(plan::load_element<wide>(partial), static_cast<wide>(result))),
                        ++partial;
                else if (partial != nullptr)
                    plan::store_element(partial++, result);
                else
                    write(frame, point, result);
            } else {
                for (std::int64_t from = part.begin[inner]; from < part.end[inner]; from += strip) {
                    const std::int64_t length = part.end[inner] - from < strip ? part.end[inner] - from : strip;
                    reduce_across_rows<Joins>(frame, part, point, from, length, partial);
                    if (partial != nullptr) partial += length;
                }
            }
        });
    }

    /// Combines, in order, the partial results of `parts` boxes that differ only in their reduced axes.
    template <class Partial>
    static void combine_partials(const Frame& frame, box<Map::depth> all, const Partial* partials, int parts,
                                 std::int64_t spacing) {
        std::int64_t point[Map::depth] = {};
        const auto finish = [&] {
            auto total = static_cast<wide>(plan::load_element<Partial>(partials));
            for (int part = 1; part < parts; ++part)
                total =
                    combiner::apply(total, static_cast<wide>(plan::load_element<Partial>(partials + (part * spacing))));
            write(frame, point, static_cast<T>(total));
            ++partials;
        };
        for_each_point<Map, 0, first_reduced>(frame, all, point, [&] {
            for_each_point<Map, has(Map::reduced, inner) ? Map::depth : inner, Map::depth>(frame, all, point, finish);
        });
    }

private:
    MEMLET_INLINE static values combined(const values& a) { return a; }
    MEMLET_INLINE static values combined(const values& a, const values& b) { return simd::apply<combiner, T>(a, b); }
    MEMLET_INLINE static values combined(const values& a, const values& b, const values& c, const values& d) {
        return combined(combined(a, b), combined(c, d));
    }

    MEMLET_INLINE static void write(const Frame& frame, const std::int64_t* point, T result) {
        T* const address = Map::target::address(frame, point);
        if constexpr (Map::accumulates) result = combiner::apply(plan::load_element<T>(address), result);
        plan::store_element(address, result);
    }

    /// The vectors run along a reduced axis.
    MEMLET_INLINE static T reduce_along_rows(const Frame& frame, const box<Map::depth>& part, std::int64_t* point) {
        if constexpr (first_reduced == inner && has_sparse_rows<Map>(typename Map::body{})) {
            // Each branch on a length from data is a guess that often fails, so a short row gets just one.
            point[inner] = part.begin[inner];
            const std::int64_t length = end_of<Map, inner>(frame, part, point) - point[inner];
            if (length <= block) [[likely]] {
                T result = identity;
                for (const std::int64_t end = point[inner] + length; point[inner] < end; ++point[inner])
                    result = combiner::apply(result, plan::evaluator<typename Map::body>::result_at(frame, point));
                return result;
            }
        }
        // Independent chains hide the latency of the combiner; a long tasklet hides it anyway.
        constexpr bool is_short =
            has_sparse_rows<Map>(typename Map::body{}) ||
            (count_of_axis<Map, inner>::is_constant && count_of_axis<Map, inner>::constant < 4 * lanes);
        constexpr int chains = Map::body::cost <= short_tasklet && !is_short ? 4 : 1;
        constexpr std::int64_t step = std::int64_t{chains} * lanes;
        const values neutral = simd::broadcast<lanes>(identity);
        values a = neutral, b = neutral, c = neutral, d = neutral;
        const auto gathered = [&]() MEMLET_INLINE_LAMBDA {
            return simd::reduce<combiner>(chains == 1 ? a : combined(a, b, c, d));
        };
        wide total{};
        std::int64_t terms = 0;
        const auto count_terms = [&](std::int64_t more) MEMLET_INLINE_LAMBDA {
            if constexpr (is_blocked) {
                terms += more;
                if (terms < block) return;
                total += static_cast<wide>(gathered());
                a = b = c = d = neutral;
                terms = 0;
            }
        };

        for_each_point<Map, first_reduced, inner>(frame, part, point, [&]() MEMLET_INLINE_LAMBDA {
            point[inner] = part.begin[inner];
            const std::int64_t length = end_of<Map, inner>(frame, part, point) - point[inner];
            if (length <= 0) return;
            row<Map, Frame> source(frame, part, point);
            std::int64_t along = 0;
            while (along + step <= length) {
                const std::int64_t left = (length - along) / step;
                const std::int64_t steps = is_blocked && left > block ? block : left;
                for (const std::int64_t stop = along + (steps * step); along < stop; along += step) {
                    a = combined(a, source.template result<true>(along));
                    if constexpr (chains == 4) {
                        b = combined(b, source.template result<true>(along + lanes));
                        c = combined(c, source.template result<true>(along + (2 * lanes)));
                        d = combined(d, source.template result<true>(along + (3 * lanes)));
                    }
                }
                count_terms(steps);
            }
            for (; chains > 1 && along + lanes <= length; along += lanes)
                a = combined(a, source.template result<true>(along));
            if (lanes > 1 && along < length) {
                const int count = static_cast<int>(length - along);
                a = combined(a, simd::keep_first(source.template result<false>(along, count), neutral, count));
            }
            count_terms(chains);
        });
        if constexpr (is_blocked)
            return total == wide{} ? gathered() : static_cast<T>(total + static_cast<wide>(gathered()));
        else
            return gathered();
    }

    /// How many results are accumulated at a time when the vectors run along a parallel axis; they stay in L1.
    static constexpr std::int64_t strip = [] {
        using count = count_of_axis<Map, inner>;
        constexpr std::int64_t most = 16384 / sizeof(T);
        return count::is_constant && count::constant < most ? ((count::constant / lanes) + 1) * lanes : most;
    }();

    /// The vectors run along a parallel axis, from `from` for `length` points.
    template <bool Joins, class Partial>
    MEMLET_INLINE static void reduce_across_rows(const Frame& frame, const box<Map::depth>& part, std::int64_t* point,
                                                 std::int64_t from, std::int64_t length, Partial* partial) {
        values sums[strip / lanes];
        simd::pack<wide, lanes> totals[is_blocked ? strip / lanes : 1];
        const std::int64_t vectors = (length + lanes - 1) / lanes;
        for (std::int64_t n = 0; n < vectors; ++n) sums[n] = simd::broadcast<lanes>(identity);
        std::int64_t steps = 0;
        const auto with_total = [&](std::int64_t n) MEMLET_INLINE_LAMBDA {
            const auto widened = simd::apply<ops::cast, wide>(sums[n]);
            return is_blocked && steps > block ? simd::apply<combiner, wide>(totals[n], widened) : widened;
        };

        const auto add_rows = [&](auto&&... source) MEMLET_INLINE_LAMBDA {
            if (is_blocked && steps > 0 && steps % block == 0) {
                for (std::int64_t n = 0; n < vectors; ++n) {
                    totals[n] = with_total(n);
                    sums[n] = simd::broadcast<lanes>(identity);
                }
            }
            ++steps;
            values* sum = sums;
            for_each_vector<lanes>(0, length, [&](auto full, std::int64_t along, int count) MEMLET_INLINE_LAMBDA {
                *sum = combined(*sum, combined(source.template result<full>(along, count)...));
                ++sum;
            });
        };

        constexpr int down = inner - 1;
        using source_row = row<Map, Frame>;
        point[inner] = from;
        for_each_point<Map, first_reduced, down>(frame, part, point, [&]() MEMLET_INLINE_LAMBDA {
            point[down] = part.begin[down];
            const std::int64_t end = end_of<Map, down>(frame, part, point);
            // Four rows at once keep four streams in flight, and load and store the sums a quarter as often.
            if constexpr (Map::body::cost <= short_tasklet) {
                for (; point[down] + 4 <= end; point[down] += 4) {
                    moving_point<inner> starts[] = {{point, 0}, {point, 0}, {point, 0}, {point, 0}};
                    starts[1].at[down] += 1, starts[2].at[down] += 2, starts[3].at[down] += 3;
                    add_rows(source_row(frame, part, starts[0].at), source_row(frame, part, starts[1].at),
                             source_row(frame, part, starts[2].at), source_row(frame, part, starts[3].at));
                }
            }
            for (; point[down] < end; ++point[down]) add_rows(source_row(frame, part, point));
        });

        if constexpr (Joins) {
            for_each_vector<lanes>(0, length, [&](auto full, std::int64_t along, int count) MEMLET_INLINE_LAMBDA {
                wide* const held = partial + along;
                const auto joined = simd::apply<combiner, wide>(
                    full ? simd::load<lanes>(held) : simd::load_first<lanes>(held, count), with_total(along / lanes));
                full ? simd::store(held, joined) : simd::store_first(held, joined, count);
            });
        } else {
            for (std::int64_t n = 0; is_blocked && steps > block && n < vectors; ++n)
                sums[n] = simd::apply<ops::cast, T>(with_total(n));
            write_row(frame, point, sums, length, partial);
        }
    }

    MEMLET_INLINE static void write_row(const Frame& frame, std::int64_t* point, const values* sums,
                                        std::int64_t length, T* partial) {
        const cursor<typename Map::target, inner, lanes> target(frame, point);
        for_each_vector<lanes>(0, length, [&](auto full, std::int64_t along, int count) MEMLET_INLINE_LAMBDA {
            values result = sums[along / lanes];
            if (partial != nullptr) return simd::store_first(partial + along, result, count);
            if constexpr (Map::accumulates)
                result = combined(target.template load<full>(frame, point, along, count), result);
            target.template store<full>(frame, point, along, count, result);
        });
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
