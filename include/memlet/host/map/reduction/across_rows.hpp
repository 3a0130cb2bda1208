#pragma once

// Reductions whose vectors run along a parallel axis, inside the reduced ones.

#include <memlet/host/map/reduction/terms.hpp>

#include <algorithm>
#include <cstdint>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA {

/// Whether an instruction takes no row from memory for just one term: it lacks a reduced axis, or slides along its row.
template <class Map, class Instruction> inline constexpr bool reads_from_cache = true;
template <class Map, class Array, class... Subscripts>
inline constexpr bool reads_from_cache<Map, plan::read<plan::memlet<Array, Subscripts...>>> = [] {
    using memlet = plan::memlet<Array, Subscripts...>;
    constexpr int inner = Map::depth - 1;
    const bool slides = ((has(Subscripts::axes, inner) && (Subscripts::unit_steps & Map::reduced) != 0) || ...);
    return !has(memlet::axes, inner) ||
           (!has(memlet::nonlinear, inner) && (slides || (Map::reduced & ~memlet::axes) != 0));
}();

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
            if constexpr (may_use_registers) {
                if (is_cached || suits_registers(frame, part, point)) {
                    reduce_in_registers(frame, part, point, results, std::make_integer_sequence<int, vectors>{});
                    continue;
                }
            }
            if constexpr (!is_cached) {
                const std::int64_t most = Joins ? part.count(inner) : strip;
                for (point[inner] = part.begin[inner]; point[inner] < part.end[inner]; point[inner] += most) {
                    const std::int64_t length = std::min(part.end[inner] - point[inner], most);
                    reduce_strip<Joins>(frame, part, point, length, results.next);
                    if (results.next != nullptr) results.next += length;
                }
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

    static constexpr bool is_cached =
        !runs_in_stages<Map> &&
        (Map::role == map_role::strip || []<class... Instructions>(plan::tasklet<Instructions...>) {
            return Map::unrolling == 0 && std::min({reads_from_cache<Map, Instructions>...});
        }(typename Map::body{}));
    static constexpr bool may_use_registers = is_cached || is_short<Map>(typename Map::body{});
    /// Of results that are held in registers at a time.
    static constexpr int vectors = Map::body::cost <= 2 * short_tasklet   ? 4
                                   : Map::body::cost <= 4 * short_tasklet ? 2
                                                                          : 1;

    /// With short rows or only a few, clearing sums in memory and writing them out would take as long as adding them.
    /// Long rows that are taken a part at a time would come from memory more slowly, though.
    MEMLET_INLINE static bool suits_registers(const Frame& frame, const box<Map::depth>& part,
                                              [[maybe_unused]] const std::int64_t* point) {
        if (part.count(inner) <= vectors * lanes) return true;
        if constexpr (first_reduced == inner - 1)
            return end_of<Map, inner - 1>(frame, part, point) - part.begin[inner - 1] <=
                   (part.count(inner) <= 4 * vectors * lanes ? 32 : 3);
        else
            return false;
    }

    template <bool Joins, int... Vector>
    MEMLET_INLINE static void reduce_in_registers(const Frame& frame, const box<Map::depth>& part, std::int64_t* point,
                                                  destination<Map, Joins>& results,
                                                  std::integer_sequence<int, Vector...> all) {
        for (point[inner] = part.begin[inner]; point[inner] < part.end[inner];) {
            const std::int64_t length = std::min<std::int64_t>(part.end[inner] - point[inner], vectors * lanes);
            if (length >= lanes)
                reduce_vectors<true>(frame, part, point, length, results, all);
            else if constexpr (lanes > 1)
                reduce_vectors<false>(frame, part, point, length, results, std::make_integer_sequence<int, 1>{});
            point[inner] += length;
            if (results.next != nullptr) results.next += length;
        }
    }

    /// Vectors that would pass the end step back, and find some results twice.
    template <bool Full, bool Joins, int... Vector>
    MEMLET_INLINE static void reduce_vectors(const Frame& frame, const box<Map::depth>& part, std::int64_t* point,
                                             std::int64_t length, destination<Map, Joins> results,
                                             std::integer_sequence<int, Vector...> /*vectors*/) {
        using wide_values = simd::pack<wide, lanes>;
        const int count = Full ? lanes : static_cast<int>(length);
        const std::int64_t starts[] = {(Vector == 0 ? 0 : std::min<std::int64_t>(Vector * lanes, length - lanes))...};
        values sums[] = {(static_cast<void>(Vector), neutral())...};
        wide_values totals[] = {simd::apply<ops::cast, wide>(sums[Vector])...};
        const auto with_total = [&](int n) MEMLET_INLINE_LAMBDA {
            return simd::apply<combiner, wide>(totals[n], simd::apply<ops::cast, wide>(sums[n]));
        };
        constexpr std::int64_t most = sizeof(wide) > sizeof(T) ? 32 : terms::block;
        std::int64_t taken = 0;
        odometer<typename Map::counts, first_reduced, inner> term;
        for (bool more = term.start(frame, part, point); more; more = term.next(frame, part, point), ++taken) {
            if constexpr (is_blocked)
                if (taken % most == 0 && taken > 0) [[unlikely]]
                    ((totals[Vector] = with_total(Vector), sums[Vector] = neutral()), ...);
            row<Map, Frame> source(frame, part, point);
            ((sums[Vector] = combined(sums[Vector], source.template result<Full>(starts[Vector], count))), ...);
        }
        if constexpr (Joins) {
            ((totals[Vector] = simd::apply<combiner, wide>(
                  with_total(Vector), simd::load_first_repeating<lanes>(results.next + starts[Vector], count))),
             ...);
            (simd::store_first(results.next + starts[Vector], totals[Vector], count), ...);
        } else {
            if (is_blocked && taken > most) ((sums[Vector] = simd::apply<ops::cast, T>(with_total(Vector))), ...);
            if (results.next != nullptr)
                return (simd::store_first(results.next + starts[Vector], sums[Vector], count), ...);
            const cursor<typename Map::target, inner, lanes> target(frame, point);
            if constexpr (Map::accumulates)
                ((sums[Vector] =
                      combined(target.template load<Full>(frame, point, starts[Vector], count), sums[Vector])),
                 ...);
            (target.template store<Full>(frame, point, starts[Vector], count, sums[Vector]), ...);
        }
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
        if constexpr (runs_in_stages<Map>) {
            for (row<Map, Frame>& source : sources)
                stages<Map>::run(source, length,
                                 [&](auto full, std::int64_t along, int count, const values& term)
                                     MEMLET_INLINE_LAMBDA { add_vector<full>(sums, along, count, term); });
        } else {
            std::int64_t along = 0;
            if constexpr (lanes > 1 && has_runs<Map>(typename Map::body{}))
                if ((sources[Row].is_one_run(length) && ...))
                    for (; along + lanes <= length; along += lanes)
                        add_vector<true>(sums, along, lanes,
                                         combined(sources[Row].template result<true, true>(along)...));
            for (; along + lanes <= length; along += lanes)
                add_vector<true>(sums, along, lanes, combined(sources[Row].template result<true>(along)...));
            if constexpr (lanes > 1)
                if (const int count = static_cast<int>(length - along); count > 0)
                    add_vector<false>(sums, along, count,
                                      combined(sources[Row].template result<false>(along, count)...));
        }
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
