#pragma once

// Reductions whose vectors run along a parallel axis, inside the reduced ones.

#include <memlet/host/map/reduction/terms.hpp>

#include <algorithm>
#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class Map, class Frame> class across_rows : terms_of<Map> {
    using terms = terms_of<Map>;
    using terms::combined, terms::is_blocked, terms::lanes, terms::neutral;
    using typename terms::combiner, typename terms::T, typename terms::values, typename terms::wide;
    static constexpr int inner = Map::depth - 1;
    static constexpr int first_reduced = lowest(Map::reduced);

public:
    template <bool Joins>
    MEMLET_INLINE static void reduce_box(const Frame& frame, const box<Map::depth>& part,
                                         destination<Map, Joins> results) {
        std::int64_t point[Map::depth] = {};
        for_each_point<Map, 0, first_reduced>(frame, part, point, [&]() MEMLET_INLINE_LAMBDA {
            if constexpr (!Joins && may_have_few_rows)
                if (results.next == nullptr && reduced_in_registers(frame, part, point)) return;
            const std::int64_t most = Joins ? part.count(inner) : strip;
            for (point[inner] = part.begin[inner]; point[inner] < part.end[inner]; point[inner] += most) {
                const std::int64_t length = std::min(part.end[inner] - point[inner], most);
                if constexpr (Joins)
                    add_to_totals(frame, part, point, length, results.next);
                else
                    reduce_strip(frame, part, point, length, results.next);
                if (results.next != nullptr) results.next += length;
            }
        });
    }

private:
    /// How many results are accumulated at a time; they stay in L1.
    static constexpr std::int64_t strip = [] {
        using count = count_of_axis<Map, inner>;
        constexpr std::int64_t most = 16384 / sizeof(T);
        return count::is_constant && count::constant < most ? ((count::constant / lanes) + 1) * lanes : most;
    }();

    /// A total in double adds nothing to the error of floats, so their blocks may as well be short.
    static constexpr std::int64_t block = sizeof(wide) > sizeof(T) ? 16 : terms::block;

    static constexpr int few_rows = 3;
    static constexpr bool may_have_few_rows =
        first_reduced == inner - 1 && Map::body::cost <= short_tasklet &&
        !has_irregular_read<Map>(typename Map::body{}) &&
        (!count_of_axis<Map, inner - 1>::is_constant || count_of_axis<Map, inner - 1>::constant <= few_rows);

    /// With only a few rows of terms, clearing a strip and writing it out would take as long as adding them.
    MEMLET_INLINE static bool reduced_in_registers(const Frame& frame, const box<Map::depth>& part,
                                                   std::int64_t* point) {
        constexpr int down = inner - 1;
        const std::int64_t end = end_of<Map, down>(frame, part, point);
        if (end <= part.begin[down] || end - part.begin[down] > few_rows || part.count(inner) <= 0) return false;
        point[inner] = part.begin[inner];
        const cursor<typename Map::target, inner, lanes> target(frame, point);
        using source = row<Map, Frame>;
        typename source::state rows[few_rows];
        auto* next = rows;
        MEMLET_ROLLED for (point[down] = part.begin[down]; point[down] < end; ++point[down]) source(frame, part, point)
            .save(*next++);
        for_each_vector<lanes>(
            0, part.count(inner), [&](auto full, std::int64_t along, int count) MEMLET_INLINE_LAMBDA {
                values sum = neutral();
                next = rows;
                MEMLET_ROLLED for (point[down] = part.begin[down]; point[down] < end; ++point[down]) sum =
                    combined(sum, source(frame, *next++, point).template result<full>(along, count));
                if constexpr (Map::accumulates)
                    sum = combined(target.template load<full>(frame, point, along, count), sum);
                target.template store<full>(frame, point, along, count, sum);
            });
        return true;
    }

    /// Calls `add_rows` with all the rows of terms. Four at once keep four streams in flight, and load and store the
    /// sums a quarter as often.
    template <class AddRows>
    MEMLET_INLINE static void for_some_rows(const Frame& frame, const box<Map::depth>& part, std::int64_t* point,
                                            const AddRows& add_rows) {
        constexpr int down = inner - 1;
        using source = row<Map, Frame>;
        for_each_point<Map, first_reduced, down>(frame, part, point, [&]() MEMLET_INLINE_LAMBDA {
            point[down] = part.begin[down];
            const std::int64_t end = end_of<Map, down>(frame, part, point);
            if constexpr (Map::unrolling == 0 ? Map::body::cost <= short_tasklet : Map::unrolling >= 4) {
                for (; point[down] + 4 <= end; point[down] += 4) {
                    moving_point<inner> starts[] = {{point, 0}, {point, 0}, {point, 0}, {point, 0}};
                    starts[1].at[down] += 1, starts[2].at[down] += 2, starts[3].at[down] += 3;
                    add_rows(source(frame, part, starts[0].at), source(frame, part, starts[1].at),
                             source(frame, part, starts[2].at), source(frame, part, starts[3].at));
                }
            }
            for (; point[down] < end; ++point[down]) add_rows(source(frame, part, point));
        });
    }

    MEMLET_INLINE static void add_to_totals(const Frame& frame, const box<Map::depth>& part, std::int64_t* point,
                                            std::int64_t length, wide* totals) {
        for_some_rows(frame, part, point, [&](auto&&... source) MEMLET_INLINE_LAMBDA {
            for_each_vector<lanes>(0, length, [&](auto full, std::int64_t along, int count) MEMLET_INLINE_LAMBDA {
                wide* const held = totals + along;
                const auto joined = simd::apply<combiner, wide>(
                    full ? simd::load<lanes>(held) : simd::load_first_repeating<lanes>(held, count),
                    simd::apply<ops::cast, wide>(combined(source.template result<full>(along, count)...)));
                full ? simd::store(held, joined) : simd::store_first(held, joined, count);
            });
        });
    }

    MEMLET_INLINE static void reduce_strip(const Frame& frame, const box<Map::depth>& part, std::int64_t* point,
                                           std::int64_t length, T* partial) {
        values sums[strip / lanes];
        simd::pack<wide, lanes> totals[is_blocked ? strip / lanes : 1];
        const std::int64_t vectors = (length + lanes - 1) / lanes;
        for (std::int64_t n = 0; n < vectors; ++n) sums[n] = neutral();
        std::int64_t steps = 0;
        const auto with_total = [&](std::int64_t n) MEMLET_INLINE_LAMBDA {
            const auto widened = simd::apply<ops::cast, wide>(sums[n]);
            const auto* const total = totals + (is_blocked ? n : 0); // nvcc would warn of totals[n], as yet unset
            return is_blocked && steps > block ? simd::apply<combiner, wide>(*total, widened) : widened;
        };
        for_some_rows(frame, part, point, [&](auto&&... source) MEMLET_INLINE_LAMBDA {
            if (is_blocked && steps > 0 && steps % block == 0) {
                for (std::int64_t n = 0; n < vectors; ++n) {
                    totals[n] = with_total(n);
                    sums[n] = neutral();
                }
            }
            ++steps;
            values* sum = sums;
            for_each_vector<lanes>(0, length, [&](auto full, std::int64_t along, int count) MEMLET_INLINE_LAMBDA {
                *sum = combined(*sum, combined(source.template result<full>(along, count)...));
                ++sum;
            });
        });
        for (std::int64_t n = 0; is_blocked && steps > block && n < vectors; ++n)
            sums[n] = simd::apply<ops::cast, T>(with_total(n));
        write_strip(frame, point, sums, length, partial);
    }

    MEMLET_INLINE static void write_strip(const Frame& frame, std::int64_t* point, const values* sums,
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
