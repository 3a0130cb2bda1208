#pragma once

// Reductions whose vectors run along a parallel axis, inside the reduced ones.

#include <memlet/host/map/reduction/terms.hpp>

#include <algorithm>
#include <cstdint>
#include <utility>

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
        if (results.stays_as_it_is(part)) return;
        std::int64_t point[Map::depth] = {};
        odometer<typename Map::counts, 0, first_reduced> outer;
        for (bool more = outer.start(frame, part, point); more; more = outer.next(frame, part, point)) {
            if constexpr (!Joins && may_have_few_rows)
                if (results.next == nullptr && reduced_in_registers(frame, part, point)) continue;
            const std::int64_t most = Joins ? part.count(inner) : strip;
            for (point[inner] = part.begin[inner]; point[inner] < part.end[inner]; point[inner] += most) {
                const std::int64_t length = std::min(part.end[inner] - point[inner], most);
                reduce_strip<Joins>(frame, part, point, length, results.next);
                if (results.next != nullptr) results.next += length;
            }
        }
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
        first_reduced == inner - 1 && is_short<Map>(typename Map::body{}) &&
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

    /// Four rows at once keep four streams in flight, and load and store the sums a quarter as often.
    static constexpr bool takes_four_rows =
        Map::unrolling == 0 ? is_short<Map>(typename Map::body{}) : Map::unrolling >= 4;

    template <bool Full, class Pack>
    MEMLET_INLINE static void add_vector(wide* totals, std::int64_t along, int count, const Pack& term) {
        wide* const held = totals + along;
        const auto joined =
            simd::apply<combiner, wide>(Full ? simd::load<lanes>(held) : simd::load_first_repeating<lanes>(held, count),
                                        simd::apply<ops::cast, wide>(term));
        Full ? simd::store(held, joined) : simd::store_first(held, joined, count);
    }

    template <bool Full>
    MEMLET_INLINE static void add_vector(values* sums, std::int64_t along, int /*count*/, const values& term) {
        values& sum = sums[static_cast<std::uint64_t>(along) / lanes];
        sum = combined(sum, term);
    }

    /// Adds some rows of terms, from the one at `point` down, to a strip of sums or totals.
    template <class Sum, int... Row>
    MEMLET_INLINE static void add_rows(const Frame& frame, const box<Map::depth>& part, const std::int64_t* point,
                                       std::int64_t length, Sum* sums, std::integer_sequence<int, Row...> /*rows*/) {
        moving_point<inner> starts[] = {(static_cast<void>(Row), moving_point<inner>(point, 0))...};
        ((starts[Row].at[inner - 1] += Row), ...);
        row<Map, Frame> sources[] = {row<Map, Frame>(frame, part, starts[Row].at)...};
        std::int64_t along = 0;
        for (; along + lanes <= length; along += lanes)
            add_vector<true>(sums, along, lanes, combined(sources[Row].template result<true>(along)...));
        if constexpr (lanes > 1)
            if (const int count = static_cast<int>(length - along); count > 0)
                add_vector<false>(sums, along, count, combined(sources[Row].template result<false>(along, count)...));
    }

    /// With `Joins`, `results` are the totals that it adds to. Otherwise they are null or take the place of the target.
    template <bool Joins, class Result>
    MEMLET_INLINE static void reduce_strip(const Frame& frame, const box<Map::depth>& part, std::int64_t* point,
                                           std::int64_t length, Result* results) {
        constexpr int down = inner - 1;
        constexpr bool has_totals = is_blocked && !Joins;
        values sums[Joins ? 1 : strip / lanes];
        simd::pack<wide, lanes> totals[has_totals ? strip / lanes : 1];
        const std::int64_t vectors = Joins ? 0 : (length + lanes - 1) / lanes;
        for (std::int64_t n = 0; n < vectors; ++n) sums[n] = neutral();
        std::int64_t steps = 0;
        const auto with_total = [&](std::int64_t n) MEMLET_INLINE_LAMBDA {
            const auto widened = simd::apply<ops::cast, wide>(sums[n]);
            const auto* const total = totals + (has_totals ? n : 0); // nvcc would warn of totals[n], as yet unset
            return has_totals && steps > block ? simd::apply<combiner, wide>(*total, widened) : widened;
        };
        auto* const added_to = std::get<Joins ? 1 : 0>(std::pair<values*, Result*>{sums, results});
        odometer<typename Map::counts, first_reduced, down> planes;
        for (bool more = planes.start(frame, part, point); more; more = planes.next(frame, part, point)) {
            const std::int64_t end = end_of<Map, down>(frame, part, point);
            for (point[down] = part.begin[down]; point[down] < end;) {
                if (has_totals && steps > 0 && steps % block == 0) {
                    for (std::int64_t n = 0; n < vectors; ++n) {
                        totals[n] = with_total(n);
                        sums[n] = neutral();
                    }
                }
                ++steps;
                if constexpr (takes_four_rows) {
                    if (point[down] + 4 <= end) {
                        add_rows(frame, part, point, length, added_to, std::make_integer_sequence<int, 4>{});
                        point[down] += 4;
                        continue;
                    }
                }
                add_rows(frame, part, point, length, added_to, std::make_integer_sequence<int, 1>{});
                ++point[down];
            }
        }
        if constexpr (!Joins) {
            for (std::int64_t n = 0; is_blocked && steps > block && n < vectors; ++n)
                sums[n] = simd::apply<ops::cast, T>(with_total(n));
            write_strip(frame, point, sums, length, results);
        }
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
