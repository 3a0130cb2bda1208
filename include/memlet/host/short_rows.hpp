#pragma once

// Maps whose rows turn out to have only a few points, as over N x 3 coordinates. Their vectors run down the columns.

#include <memlet/host/reduction/terms.hpp>
#include <memlet/host/row.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class Map> constexpr bool may_have_short_rows() {
    if constexpr (has_plain_columns<Map>()) {
        using length = count_of_axis<Map, Map::depth - 1>;
        return lanes_of<Map> > 1 && (!length::is_constant || length::constant < 4);
    } else {
        return false;
    }
}

template <class Map, class Frame> class short_rows {
    static constexpr int inner = Map::depth - 1;
    static constexpr int first_reduced = lowest(Map::reduced | bit(inner));
    /// The last axis of results outside the short one and any that are reduced, or else the reduced one.
    static constexpr int down = first_reduced > 0 ? first_reduced - 1 : 0;
    static constexpr int lanes = lanes_of<Map>;
    /// Reducing a row across its lanes costs more than a partly filled vector does.
    static constexpr int longest = has(Map::reduced, inner) ? 7 : std::min(lanes - 1, 4);

    /// Computes `lanes` points of a column; past `last`, that one again.
    struct machine {
        const Frame& frame;
        const std::int64_t* point;
        std::int64_t last;

        template <std::size_t, class Memlet> MEMLET_INLINE auto fetch(plan::read<Memlet> /*step*/) const {
            moving_point<inner> start(point, 0);
            const auto* const first = Memlet::address(frame, start.at);
            const std::int64_t stride = Memlet::stride(frame, start.at, down);
            if (Memlet::is_contiguous(down) && last == lanes - 1) return simd::load<lanes>(first);
            return simd::generate<typename Memlet::type, lanes>([&](int lane) MEMLET_INLINE_LAMBDA {
                return plan::load_element<typename Memlet::type>(first + (std::min<std::int64_t>(lane, last) * stride));
            });
        }

        template <class Op, class T, class... Packs> MEMLET_INLINE auto apply(const Packs&... operands) const {
            return simd::apply<Op, T>(operands...);
        }
    };

    template <class... Steps>
    MEMLET_INLINE static auto column_at(plan::tasklet<Steps...> /*body*/, const Frame& frame, const std::int64_t* point,
                                        std::int64_t count) {
        using evaluator = plan::evaluator<plan::tasklet<Steps...>>;
        typename evaluator::scalars invariants;
        evaluator::template run<plan::steps_along<down, false>>(invariants, plan::scalar_machine<Frame>{frame, point});
        plan::registers<simd::pack<typename Steps::type, lanes>...> values;
        [&]<std::size_t... At>(std::index_sequence<At...>) MEMLET_INLINE_LAMBDA {
            [[maybe_unused]] const bool done[] = {
                (has(Steps::axes, down) ||
                 (plan::get<At>(values) = simd::broadcast<lanes>(plan::get<At>(invariants)), true))...};
        }(std::index_sequence_for<Steps...>{});
        evaluator::template run<plan::steps_along<down, true>>(values, machine{frame, point, count - 1});
        return plan::get<sizeof...(Steps) - 1>(values);
    }

    /// Calls `body(count)` for each `lanes` rows, with `point` at the first.
    template <class Body>
    MEMLET_INLINE static void for_some_rows(std::int64_t begin, std::int64_t end, std::int64_t* point,
                                            const Body& body) {
        for (point[down] = begin; point[down] + lanes <= end; point[down] += lanes) body(std::int64_t{lanes});
        if (point[down] < end) body(end - point[down]);
    }

public:
    MEMLET_INLINE static bool suit(const box<Map::depth>& part) {
        return part.count(inner) <= longest && part.count(inner) > 0 && part.count(down) >= lanes;
    }

    MEMLET_NOINLINE static void write_box(const Frame& shared, const box<Map::depth> part) {
        const Frame frame = shared;
        std::int64_t point[Map::depth] = {};
        for_each_point<Map, 0, down>(frame, part, point, [&]() MEMLET_INLINE_LAMBDA {
            for_some_rows(part.begin[down], end_of<Map, down>(frame, part, point), point,
                          [&](std::int64_t count) MEMLET_INLINE_LAMBDA {
                              for (point[inner] = part.begin[inner]; point[inner] < part.end[inner]; ++point[inner])
                                  simd::store_strided(
                                      Map::target::address(frame, point), Map::target::stride(frame, point, down),
                                      column_at(typename Map::body{}, frame, point, count), static_cast<int>(count));
                          });
        });
    }

    template <bool Joins>
    MEMLET_NOINLINE static void reduce_box(const Frame& shared, const box<Map::depth> part,
                                           destination<Map, Joins> results) {
        const Frame frame = shared;
        std::int64_t point[Map::depth] = {};
        for_each_point<Map, 0, down>(frame, part, point, [&]() MEMLET_INLINE_LAMBDA {
            if constexpr (first_reduced > 0)
                reduce_rows(frame, part, point, results);
            else
                reduce_columns(frame, part, point, results);
        });
    }

private:
    template <bool Joins>
    MEMLET_INLINE static void reduce_rows(const Frame& frame, const box<Map::depth>& part, std::int64_t* point,
                                          destination<Map, Joins>& results) {
        using terms = terms_of<Map>;
        using wide = typename terms::wide;
        constexpr bool has_columns = !has(Map::reduced, inner);
        for_some_rows(
            part.begin[down], end_of<Map, down>(frame, part, point), point,
            [&](std::int64_t count) MEMLET_INLINE_LAMBDA {
                typename terms::values found[has_columns ? longest : 1];
                auto* next = found;
                for_each_point<Map, has_columns ? inner : Map::depth, Map::depth>(
                    frame, part, point, [&]() MEMLET_INLINE_LAMBDA {
                        auto sums = terms::neutral();
                        auto totals = simd::apply<ops::cast, wide>(sums);
                        std::int64_t taken = 0;
                        for_each_point<Map, first_reduced, has_columns ? inner : Map::depth>(
                            frame, part, point, [&]() MEMLET_INLINE_LAMBDA {
                                sums = terms::combined(sums, column_at(typename Map::body{}, frame, point, count));
                                if (!terms::is_blocked || Map::reduced == bit(inner) || ++taken % terms::block != 0)
                                    return;
                                totals = simd::apply<typename terms::combiner, wide>(
                                    totals, simd::apply<ops::cast, wide>(sums));
                                sums = terms::neutral();
                            });
                        *next++ =
                            taken < terms::block
                                ? sums
                                : simd::apply<ops::cast, typename terms::T>(simd::apply<typename terms::combiner, wide>(
                                      totals, simd::apply<ops::cast, wide>(sums)));
                    });
                if (!has_columns && !Map::accumulates && Map::target::is_contiguous(down) && results.next == nullptr &&
                    count == lanes)
                    return simd::store(Map::target::address(frame, point), found[0]);
                moving_point<inner> row(point, 0);
                for (int lane = 0; lane < count; ++lane, ++row.at[down]) {
                    next = found;
                    for_each_point<Map, has_columns ? inner : Map::depth, Map::depth>(
                        frame, part, row.at,
                        [&]() MEMLET_INLINE_LAMBDA { results.take(frame, row.at, simd::lane(*next++, lane)); });
                }
            });
    }

    /// A block of rows stays in cache while each column goes through it.
    template <bool Joins>
    MEMLET_INLINE static void reduce_columns(const Frame& frame, const box<Map::depth>& part, std::int64_t* point,
                                             destination<Map, Joins>& results) {
        using terms = terms_of<Map>;
        using wide = typename terms::wide;
        constexpr std::int64_t block = terms::block * lanes;
        wide totals[longest];
        std::fill_n(totals, longest, static_cast<wide>(terms::identity));
        const std::int64_t end = end_of<Map, down>(frame, part, point);
        for (std::int64_t begin = part.begin[down]; begin < end; begin += block) {
            wide* total = totals;
            for (point[inner] = part.begin[inner]; point[inner] < part.end[inner]; ++point[inner], ++total) {
                auto sums = terms::neutral();
                for_some_rows(begin, std::min(end, begin + block), point, [&](std::int64_t count) MEMLET_INLINE_LAMBDA {
                    const auto column = column_at(typename Map::body{}, frame, point, count);
                    sums = terms::combined(
                        sums,
                        count == lanes ? column : simd::keep_first(column, terms::neutral(), static_cast<int>(count)));
                });
                *total =
                    terms::combiner::apply(*total, static_cast<wide>(simd::reduce<typename terms::combiner>(sums)));
            }
        }
        const wide* total = totals;
        for (point[inner] = part.begin[inner]; point[inner] < part.end[inner]; ++point[inner])
            results.take(frame, point, static_cast<typename terms::T>(*total++));
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
