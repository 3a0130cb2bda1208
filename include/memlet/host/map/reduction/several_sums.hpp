#pragma once

// A map with several combining writes, or with one that is wider than its terms or seeks a position, on one thread.

#include <memlet/host/map/reduction/accumulators.hpp>
#include <memlet/host/map/settled_frame.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class Instruction> inline constexpr bool is_combining_write = false;
template <class Memlet, int Operand, class Op, class T>
inline constexpr bool is_combining_write<plan::combining_write<Memlet, Operand, Op, T>> = true;

/// Those writes end the tasklet.
template <class... Instructions> constexpr std::size_t sums_in(plan::tasklet<Instructions...> /*body*/) {
    std::size_t count = 0;
    for (const bool is_sum : {is_combining_write<Instructions>...}) count += is_sum ? 1 : 0;
    return count;
}

template <class Map, class = std::make_index_sequence<sums_in(typename Map::body{})>> class several_sums;

template <class Map, std::size_t... N> class several_sums<Map, std::index_sequence<N...>> {
    static constexpr std::size_t first_sum = Map::body::size - sizeof...(N);
    template <std::size_t Which>
    using write_of = typename plan::evaluator<typename Map::body>::template instruction<first_sum + Which>;
    template <std::size_t Which> using sum = accumulator<Map, write_of<Which>>;
    static constexpr int inner = Map::depth - 1;
    static constexpr int first_reduced = lowest(Map::reduced);
    static constexpr int lanes = lanes_of<Map>;
    static constexpr int block = std::min({sum<N>::max_terms...});

    using blocks = plan::registers<typename sum<N>::block...>;
    using totals = plan::registers<typename sum<N>::total...>;

    /// How many results are accumulated at a time, if the vectors run along those; they stay in L1.
    static constexpr std::int64_t strip = std::max<std::int64_t>(8192 / sizeof(blocks), 1) * lanes;

    /// A few sums of a short tasklet would wait for each other's additions, or for their way through memory.
    static constexpr bool is_brief = Map::body::cost <= short_tasklet && !has_gather<Map>(typename Map::body{});
    static constexpr bool has_two_chains = is_brief && sizeof...(N) < 4 && (sum<N>::has_chains && ...);

public:
    /// Those of one point, where threads divide the terms.
    using results = plan::registers<typename sum<N>::partial...>;

    template <class Frame>
    MEMLET_NOINLINE static void reduce_part(const Frame& shared, const box<Map::depth>& given, results* next) {
        Frame copy = shared;
        const box<Map::depth> part = box_between<Map::depth>(given.begin, given.end);
        const auto& frame = settled_for<Map>(copy);
        if (next == nullptr && leaves_targets(part)) return;
        std::int64_t point[Map::depth] = {};
        odometer<typename Map::counts, 0, first_reduced> outer;
        for (bool more = outer.start(frame, part, point); more; more = outer.next(frame, part, point)) {
            if constexpr (has(Map::reduced, inner))
                along_row(frame, part, point, next);
            else
                for (point[inner] = part.begin[inner]; point[inner] < part.end[inner]; point[inner] += strip)
                    across_rows(frame, part, point, std::min(part.end[inner] - point[inner], strip), next);
        }
    }

    /// A `result_combiner`.
    template <class Frame>
    static void combine(const void* erased, const void* partial, int parts, std::int64_t spacing) {
        const Frame& frame = *static_cast<const Frame*>(erased);
        const auto* next = static_cast<const results*>(partial);
        const box<Map::depth> all = whole_box(typename Map::counts{}, frame);
        if (leaves_targets(all)) return;
        std::int64_t point[Map::depth] = {};
        const auto finish = [&]<std::size_t Which>(std::index_sequence<Which>) {
            const auto part = [&](int n) {
                return plan::get<Which>(plan::load_element<results>(next + (n * spacing)));
            };
            write<Which>(frame, point, sum<Which>::of_parts(part, parts));
        };
        for_each_point<Map, 0, first_reduced>(frame, all, point, [&] {
            for_each_point<Map, has(Map::reduced, inner) ? Map::depth : inner, Map::depth>(frame, all, point, [&] {
                (finish(std::index_sequence<N>{}), ...);
                ++next;
            });
        });
    }

private:
    /// With no terms to add, they need not even exist.
    MEMLET_INLINE static bool leaves_targets(const box<Map::depth>& part) {
        return Map::accumulates && points_on(part, Map::reduced & ~ragged_axes(typename Map::counts{})) == 0;
    }

    template <std::size_t Which, class Frame, class T>
    MEMLET_INLINE static void write(const Frame& frame, const std::int64_t* point, T value) {
        T* const address = sum<Which>::target::address(frame, point);
        if constexpr (Map::accumulates)
            value = static_cast<T>(write_of<Which>::combiner::apply(plan::load_element<T>(address), value));
        plan::store_element(address, value);
    }

    template <std::size_t Which, class Frame, class T>
    MEMLET_INLINE static void write(const Frame& frame, std::int64_t* point, std::int64_t along, int count,
                                    simd::pack<T, lanes> values) {
        const cursor<typename sum<Which>::target, inner, lanes> place(frame, point);
        if constexpr (Map::accumulates)
            values = simd::apply<typename write_of<Which>::combiner, T>(
                place.template load<false>(frame, point, along, count), values);
        if (sizeof(values) > vector_bytes && count == lanes)
            place.template store<true>(frame, point, along, count, values);
        else
            place.template store<false>(frame, point, along, count, values);
    }

    MEMLET_INLINE static blocks no_terms() { return {{sum<N>::no_terms()}...}; }

    /// Adds the terms that a row has just computed.
    template <bool Full, class Row> MEMLET_INLINE static void take(blocks& sums, Row& source, int step, int count) {
        (sum<N>::template add<Full>(plan::get<N>(sums), source.template value<first_sum + N>(), step, count), ...);
    }

    template <bool Full, bool InRun = false, class Row>
    MEMLET_INLINE static void add(blocks& sums, Row& source, std::int64_t along, int step, int count = lanes) {
        source.template result<Full, InRun>(along, count);
        take<Full>(sums, source, step, count);
    }

    /// Returns the step after the last.
    template <class Row>
    MEMLET_INLINE static int add_vectors(blocks& sums, Row& source, std::int64_t& along, int step, int end) {
        if constexpr (has_two_chains) {
            blocks others = no_terms();
            for (; step + 2 <= end; step += 2, along += 2 * lanes)
                add<true>(sums, source, along, step), add<true>(others, source, along + lanes, step);
            (sum<N>::template add<true>(plan::get<N>(sums), plan::get<N>(others), step, lanes), ...);
        }
        for (; step < end; ++step, along += lanes) add<true>(sums, source, along, step);
        return step;
    }

    template <class Frame>
    MEMLET_INLINE static void along_row(const Frame& frame, const box<Map::depth>& part, std::int64_t* point,
                                        results*& next) {
        blocks sums = no_terms();
        totals total;
        block_start start{ops::nowhere, false};
        int step = 0;
        const auto make_room = [&](std::int64_t along) MEMLET_INLINE_LAMBDA {
            if (step < block) return;
            (sum<N>::end_block(plan::get<N>(total), plan::get<N>(sums), start), ...);
            start = {point[inner] + along, true}, step = 0;
        };
        odometer<typename Map::counts, first_reduced, inner> rows;
        for (bool more = rows.start(frame, part, point); more; more = rows.next(frame, part, point)) {
            point[inner] = part.begin[inner];
            const std::int64_t length = end_of<Map, inner>(frame, part, point) - point[inner];
            if (length <= 0) continue;
            start.first = point[inner];
            row<Map, Frame> source(frame, part, point);
            if constexpr (runs_in_stages<Map>) {
                stages<Map>::run(source, length,
                                 [&](auto full, std::int64_t along, int count, const auto&) MEMLET_INLINE_LAMBDA {
                                     make_room(along);
                                     take<full>(sums, source, step++, count);
                                 });
            } else {
                for (std::int64_t along = 0; along < length;) {
                    make_room(along);
                    const auto vectors =
                        static_cast<int>(std::min<std::int64_t>((length - along) / lanes, block - step));
                    step = add_vectors(sums, source, along, step, step + vectors);
                    if constexpr (lanes > 1) {
                        if (step == block || along == length) continue;
                        add<false>(sums, source, along, step++, static_cast<int>(length - along));
                        along = length;
                    }
                }
            }
        }
        const results found{{sum<N>::of_row(plan::get<N>(total), plan::get<N>(sums), start, step)}...};
        if (next != nullptr) [[unlikely]]
            plan::store_element(next++, found);
        else
            (write<N>(frame, point, sum<N>::result_of(plan::get<N>(found))), ...);
    }

    /// Takes some rows of terms, from the one at `point` down. Several go only as one run, and it says if they did.
    template <class Frame, int... Row>
    MEMLET_INLINE static bool add_rows(const Frame& frame, const box<Map::depth>& part, const std::int64_t* point,
                                       std::int64_t length, blocks* sums, int step,
                                       std::integer_sequence<int, Row...>) {
        moving_point<inner> starts[] = {(static_cast<void>(Row), moving_point<inner>(point, 0))...};
        ((starts[Row].at[inner - 1] += Row), ...);
        row<Map, Frame> sources[] = {row<Map, Frame>(frame, part, starts[Row].at)...};
        constexpr bool is_one = sizeof...(Row) == 1, may_leave_runs = lanes > 1 && has_runs<Map>(typename Map::body{});
        if constexpr (runs_in_stages<Map>) {
            stages<Map>::run(sources[0], length,
                             [&](auto full, std::int64_t, int count, const auto&)
                                 MEMLET_INLINE_LAMBDA { take<full>(*sums++, sources[0], step, count); });
        } else {
            std::int64_t along = 0;
            if (!may_leave_runs || (sources[Row].is_one_run(length) && ...)) {
                for (; along + lanes <= length; along += lanes) {
                    blocks held = *sums;
                    (add<true, may_leave_runs>(held, sources[Row], along, step + Row), ...);
                    *sums++ = held;
                }
            } else if constexpr (!is_one) {
                return false;
            }
            if constexpr (is_one && may_leave_runs)
                for (; along + lanes <= length; along += lanes) add<true>(*sums++, sources[0], along, step);
            if constexpr (lanes > 1)
                if (along < length)
                    (add<false>(*sums, sources[Row], along, step + Row, static_cast<int>(length - along)), ...);
        }
        return true;
    }

    template <class Frame>
    MEMLET_INLINE static void across_rows(const Frame& frame, const box<Map::depth>& part, std::int64_t* point,
                                          std::int64_t length, results*& next) {
        constexpr int down = inner - 1, most_rows = is_brief ? 4 : 1;
        blocks sums[strip / lanes];
        totals total[strip / lanes];
        const std::int64_t vectors = (length + lanes - 1) / lanes;
        for (std::int64_t n = 0; n < vectors; ++n) sums[n] = no_terms();
        block_start start{ops::nowhere, false};
        int step = 0;
        odometer<typename Map::counts, first_reduced, down> planes;
        for (bool more = planes.start(frame, part, point); more; more = planes.next(frame, part, point)) {
            const std::int64_t end = end_of<Map, down>(frame, part, point);
            for (point[down] = part.begin[down]; point[down] < end;) {
                if (step == block) {
                    for (std::int64_t n = 0; n < vectors; ++n)
                        (sum<N>::end_block(plan::get<N>(total[n]), plan::get<N>(sums[n]), start), ...);
                    start.has_total = true, step = 0;
                }
                if (step == 0) start.first = point[down];
                int rows = 1;
                if constexpr (most_rows > 1)
                    if (end - point[down] >= most_rows && block - step >= most_rows &&
                        add_rows(frame, part, point, length, sums, step, std::make_integer_sequence<int, most_rows>{}))
                        rows = most_rows;
                if (rows == 1) add_rows(frame, part, point, length, sums, step, std::integer_sequence<int, 0>{});
                point[down] += rows, step += rows;
            }
        }
        for (std::int64_t n = 0; n < vectors; ++n) {
            const auto count = static_cast<int>(std::min<std::int64_t>(length - (n * lanes), lanes));
            const plan::registers<simd::pack<typename sum<N>::result, lanes>...> found{
                {sum<N>::finished(plan::get<N>(total[n]), plan::get<N>(sums[n]), start)}...};
            if (next == nullptr) {
                (write<N>(frame, point, n * lanes, count, plan::get<N>(found)), ...);
                continue;
            }
            MEMLET_ROLLED for (int lane = 0; lane < count; ++lane) plan::store_element(
                next++, results{{sum<N>::of_lane(plan::get<N>(sums[n]), plan::get<N>(found), lane)}...});
        }
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
