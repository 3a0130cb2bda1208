#pragma once

// Maps whose rows turn out to have only a few points, as over N x 3 coordinates. Their vectors run down the columns.

#include <memlet/host/map/columns.hpp>
#include <memlet/host/map/element_wise.hpp>
#include <memlet/host/map/packed_rows.hpp>
#include <memlet/host/map/reduction/terms.hpp>
#include <memlet/host/map/row.hpp>
#include <memlet/host/map/settled_frame.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class Map> constexpr bool may_have_short_rows() {
    if constexpr (has_plain_columns<Map>() && !may_pack_rows<Map>(typename Map::body{})) {
        using length = count_of_axis<Map, Map::depth - 1>;
        return lanes_of<Map> > 1 && (!length::is_constant || length::constant < 4);
    } else {
        return false;
    }
}

/// A row of so few points takes longer to set up than they do one by one.
inline constexpr std::int64_t max_points_alone = 3;

/// For the maps that have no other way with such rows. A longer tasklet gains even by a vector that is nearly empty.
template <class Map> constexpr bool may_run_by_points() {
    if constexpr (Map::depth < 2 || !has_rows<Map>() || may_have_short_rows<Map>() ||
                  Map::innermost == mapping_kind::vector)
        return false;
    else
        return Map::is_rectangular && !count_of_axis<Map, Map::depth - 1>::is_constant &&
               Map::body::cost <= short_tasklet && lanes_of<Map> > 1;
}

template <class Map, class Frame> MEMLET_PLANNING void write_points(const Frame& shared, const box<Map::depth> part) {
    Frame copy = shared;
    const auto& frame = settled_for<Map>(copy);
    std::int64_t point[Map::depth] = {};
    odometer<typename Map::counts, 0, Map::depth> all;
    for (bool more = all.start(frame, part, point); more; more = all.next(frame, part, point))
        run_point<Map>(typename Map::body{}, frame, point);
}

template <class Map> class short_rows {
    static constexpr int inner = Map::depth - 1;
    static constexpr int first_reduced = lowest(Map::reduced | bit(inner));
    /// The last axis of results outside the short one and any that are reduced, or else the reduced one.
    static constexpr int down = first_reduced > 0 ? first_reduced - 1 : 0;
    /// Where that is short too, as in a batch of small matrices, the vectors run along the one before it.
    static constexpr int far = down > 0 && Map::is_rectangular ? down - 1 : down;
    /// The short axis, unless that is reduced.
    static constexpr int first_kept = has(Map::reduced, inner) ? Map::depth : inner;
    static constexpr int lanes = lanes_of<Map>;
    /// Reducing a row across its lanes costs more than a partly filled vector does.
    static constexpr int longest = has(Map::reduced, inner) ? 7 : std::min(lanes - 1, 4);

    using part_type = box<Map::depth>;

    /// The points of one vector.
    struct column {
        bool is_far;
        std::int64_t count;
        std::int64_t row_length;

        template <class Memlet, class Frame>
        MEMLET_INLINE std::int64_t stride_of(const Frame& frame, std::int64_t* point) const {
            if constexpr (far != down)
                if (is_far) return Memlet::stride(frame, point, far);
            return Memlet::stride(frame, point, down);
        }
    };

    template <bool Varying> struct instructions_down {
        template <std::size_t, class Instruction>
        static constexpr bool includes = ((Instruction::axes & (bit(down) | bit(far))) != 0) == Varying;
    };

    /// Computes `lanes` points of a column; past its last, that one again.
    template <class Frame> struct machine {
        using arithmetic = vector_arithmetic;

        const Frame& frame;
        const std::int64_t* point;
        column along;

        template <std::size_t, class Memlet> MEMLET_INLINE auto fetch(plan::read<Memlet> /*instruction*/) const {
            moving_point<inner> start(point, 0);
            const auto* const first = Memlet::address(frame, start.at);
            const std::int64_t stride = along.template stride_of<Memlet>(frame, start.at);
            if constexpr (!has(Memlet::axes, far) || !has(Memlet::axes, down))
                if (stride == 0) return simd::broadcast<lanes>(plan::load_element<typename Memlet::type>(first));
            if (Memlet::is_contiguous(down) && stride == 1 && along.count == lanes) return simd::load<lanes>(first);
            return load_column<lanes>(first, stride, along.count,
                                      Memlet::is_contiguous(inner) && stride == along.row_length);
        }

        template <std::size_t, class Affine> MEMLET_INLINE auto fetch(plan::symbolic<Affine> /*instruction*/) const {
            moving_point<inner> next(point, 0);
            along.is_far ? ++next.at[far] : ++next.at[down];
            const std::int64_t first = Affine::at(frame, point);
            const std::int64_t step = wrapping_add(Affine::at(frame, next.at), wrapping_multiply(first, -1));
            const auto count = static_cast<int>(along.count);
            return count == lanes ? simd::iota<lanes>(first, step)
                                  : simd::iota_repeating<lanes>(first, step, count, count - 1);
        }
    };

    template <class... Instructions, class Frame>
    MEMLET_INLINE static auto column_at(plan::tasklet<Instructions...> /*body*/, const Frame& frame,
                                        const std::int64_t* point, column along) {
        using evaluator = plan::evaluator<plan::tasklet<Instructions...>>;
        typename evaluator::scalars invariants;
        evaluator::template run<instructions_down<false>>(invariants, plan::scalar_machine<Frame>{frame, point});
        plan::registers<simd::pack<typename Instructions::type, lanes>...> values;
        [&]<std::size_t... At>(std::index_sequence<At...>) MEMLET_INLINE_LAMBDA {
            [[maybe_unused]] const bool done[] = {
                (instructions_down<true>::template includes<At, Instructions> ||
                 (plan::get<At>(values) = simd::broadcast<lanes>(plan::get<At>(invariants)), true))...};
        }(std::index_sequence_for<Instructions...>{});
        evaluator::template run<instructions_down<true>>(values, machine<Frame>{frame, point, along});
        return plan::get<sizeof...(Instructions) - 1>(values);
    }

    /// Goes through a box `lanes` rows at a time, as an `odometer` does, with `point` at the first.
    class column_walk {
    public:
        template <class Frame>
        MEMLET_INLINE bool start(const Frame& frame, const part_type& part, std::int64_t* point) {
            is_far_ = far != down && part.count(down) < lanes;
            return (far == down || part.count(far) > 0) && outer_.start(frame, part, point) &&
                   enter(frame, part, point);
        }

        template <class Frame> MEMLET_INLINE bool next(const Frame& frame, const part_type& part, std::int64_t* point) {
            point[down] += is_far_ ? 1 : lanes;
            if (point[down] < end_) [[likely]]
                return true;
            point[down] = part.begin[down];
            if constexpr (far != down) {
                point[far] += is_far_ ? lanes : 1;
                if (point[far] < part.end[far]) return true;
            }
            return outer_.next(frame, part, point) && enter(frame, part, point);
        }

        MEMLET_INLINE column at(const part_type& part, const std::int64_t* point) const {
            const std::int64_t left = is_far_ ? part.end[far] - point[far] : end_ - point[down];
            return {is_far_, left < lanes ? left : lanes, part.count(inner)};
        }

    private:
        template <class Frame>
        MEMLET_INLINE bool enter(const Frame& frame, const part_type& part, std::int64_t* point) {
            do {
                point[far] = part.begin[far], point[down] = part.begin[down];
                end_ = end_of<Map, down>(frame, part, point);
                if (point[down] < end_) return true;
            } while (outer_.next(frame, part, point));
            return false;
        }

        odometer<typename Map::counts, 0, far> outer_;
        bool is_far_ = false;
        std::int64_t end_ = 0;
    };

    template <class Frame, class Values>
    MEMLET_INLINE static void write_column(const Frame& frame, std::int64_t* point, column along,
                                           const Values& values) {
        using target = typename Map::target;
        if (target::is_contiguous(down) && !along.is_far && along.count == lanes)
            simd::store(target::address(frame, point), values);
        else
            store_column(target::address(frame, point), along.template stride_of<target>(frame, point), values,
                         along.count);
    }

public:
    /// Results that go to a buffer must come `in_order`.
    MEMLET_INLINE static bool suit(const part_type& part, bool in_order) {
        return part.count(inner) <= longest && points_on(part, Map::reduced | bit(inner)) > 0 &&
               (part.count(down) >= lanes || (!in_order && part.count(far) >= lanes));
    }

    template <class Frame> MEMLET_NOINLINE static void write_box(const Frame& shared, const part_type part) {
        Frame copy = shared;
        const auto& frame = settled_for<Map>(copy);
        std::int64_t point[Map::depth] = {};
        column_walk columns;
        for (bool more = columns.start(frame, part, point); more; more = columns.next(frame, part, point)) {
            const column along = columns.at(part, point);
            for (point[inner] = part.begin[inner]; point[inner] < part.end[inner]; ++point[inner])
                write_column(frame, point, along, column_at(typename Map::body{}, frame, point, along));
        }
    }

    template <bool Joins, class Frame>
    MEMLET_NOINLINE static void reduce_box(const Frame& shared, const part_type part, destination<Map, Joins> results) {
        Frame copy = shared;
        const auto& frame = settled_for<Map>(copy);
        std::int64_t point[Map::depth] = {};
        if constexpr (first_reduced > 0)
            reduce_rows(frame, part, point, results);
        else
            reduce_columns(frame, part, point, results);
    }

private:
    template <class Frame>
    MEMLET_INLINE static auto reduce_column(const Frame& frame, const part_type& part, std::int64_t* point,
                                            column along) {
        using terms = terms_of<Map>;
        using wide = typename terms::wide;
        auto sums = terms::neutral();
        auto totals = simd::apply<ops::cast, wide>(sums);
        std::int64_t taken = 0;
        odometer<typename Map::counts, first_reduced, first_kept> term;
        for (bool more = term.start(frame, part, point); more; more = term.next(frame, part, point)) {
            sums = terms::combined(sums, column_at(typename Map::body{}, frame, point, along));
            if (!terms::is_blocked || Map::reduced == bit(inner) || ++taken % terms::block != 0) continue;
            totals = simd::apply<typename terms::combiner, wide>(totals, simd::apply<ops::cast, wide>(sums));
            sums = terms::neutral();
        }
        if (taken < terms::block) return sums;
        return simd::apply<ops::cast, typename terms::T>(
            simd::apply<typename terms::combiner, wide>(totals, simd::apply<ops::cast, wide>(sums)));
    }

    template <bool Joins, class Frame>
    MEMLET_INLINE static void reduce_rows(const Frame& frame, const part_type& part, std::int64_t* point,
                                          destination<Map, Joins>& results) {
        using terms = terms_of<Map>;
        const bool is_written = !Joins && !Map::accumulates && results.next == nullptr;
        column_walk columns;
        odometer<typename Map::counts, first_kept, Map::depth> kept;
        for (bool more = columns.start(frame, part, point); more; more = columns.next(frame, part, point)) {
            const column along = columns.at(part, point);
            typename terms::values found[first_kept == inner ? longest : 1];
            auto* next = found;
            for (bool left = kept.start(frame, part, point); left; left = kept.next(frame, part, point)) {
                const auto sums = reduce_column(frame, part, point, along);
                if (is_written)
                    write_column(frame, point, along, sums);
                else
                    *next++ = sums;
            }
            moving_point<inner> row(point, 0);
            for (int lane = 0; !is_written && lane < along.count; ++lane) {
                next = found;
                for (bool left = kept.start(frame, part, row.at); left; left = kept.next(frame, part, row.at))
                    results.take(frame, row.at, simd::lane(*next++, lane));
                along.is_far ? ++row.at[far] : ++row.at[down];
            }
        }
    }

    /// A block of rows stays in cache while each column goes through it.
    template <bool Joins, class Frame>
    MEMLET_INLINE static void reduce_columns(const Frame& frame, const part_type& part, std::int64_t* point,
                                             destination<Map, Joins>& results) {
        using terms = terms_of<Map>;
        using wide = typename terms::wide;
        constexpr std::int64_t block = terms::block * lanes;
        wide totals[longest];
        std::fill_n(totals, longest, static_cast<wide>(terms::identity));
        for (part_type rows = part; rows.begin[down] < part.end[down]; rows.begin[down] += block) {
            rows.end[down] = std::min(part.end[down], rows.begin[down] + block);
            wide* total = totals;
            for (point[inner] = part.begin[inner]; point[inner] < part.end[inner]; ++point[inner], ++total) {
                auto sums = terms::neutral();
                column_walk columns;
                for (bool more = columns.start(frame, rows, point); more; more = columns.next(frame, rows, point)) {
                    const column along = columns.at(rows, point);
                    const auto found = column_at(typename Map::body{}, frame, point, along);
                    const int count = static_cast<int>(along.count);
                    sums = terms::combined(sums,
                                           count == lanes ? found : simd::keep_first(found, terms::neutral(), count));
                }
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
