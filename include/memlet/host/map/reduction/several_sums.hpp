#pragma once

// A map with several combining writes, or with one that is wider than its terms, on one thread. Each lane takes a
// block of terms in their own type, and then adds that to a wide total.

#include <memlet/host/map/reduction/terms.hpp>
#include <memlet/host/map/settled_frame.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA {

/// The combining write at `Position` of a map's tasklet.
template <class Map, std::size_t Position> struct one_sum {
    using instruction = plan::type_at<static_cast<int>(Position), typename Map::body::instructions>;
    using target = typename instruction::target;
    using combiner = typename instruction::combiner;
    using T = typename instruction::type;
    using result = typename target::type;
    static constexpr int lanes = lanes_of<Map>;
    static constexpr bool is_real = std::same_as<combiner, ops::add> && !std::integral<T>;
    static constexpr bool is_blocked = is_real || !std::same_as<T, result>;
    using wide =
        std::conditional_t<!is_real, result, std::conditional_t<complex_number<T>, std::complex<double>, double>>;
    using terms = simd::pack<T, lanes>;
    using totals = simd::pack<wide, lanes>;

    /// Only -0 leaves every real as it is when it is added, -0 included.
    template <class U> MEMLET_INLINE static simd::pack<U, lanes> neutral() {
        if constexpr (Map::accumulates && std::floating_point<U> && is_real)
            return simd::broadcast<lanes>(-U{0});
        else
            return simd::broadcast<lanes>(ops::identity_of<U>(ops::code<combiner>));
    }

    template <bool Full, class Row> MEMLET_INLINE static void add(terms& block, const Row& source, int count) {
        const terms term = source.template value<Position>();
        block = simd::apply<combiner, T>(block, Full ? term : simd::keep_first(term, neutral<T>(), count));
    }

    MEMLET_INLINE static totals joined(const totals& total, const terms& block) {
        return simd::apply<combiner, wide>(total, simd::apply<ops::cast, wide>(block));
    }

    MEMLET_INLINE static void end_block(totals& total, terms& block, bool is_first) {
        if constexpr (is_blocked) {
            total = is_first ? simd::apply<ops::cast, wide>(block) : joined(total, block);
            block = neutral<T>();
        }
    }

    MEMLET_INLINE static simd::pack<result, lanes> finished(const totals& total, const terms& block, bool has_total) {
        if (is_blocked && has_total) return simd::apply<ops::cast, result>(joined(total, block));
        return simd::apply<ops::cast, result>(block);
    }

    template <class Frame>
    MEMLET_INLINE static void write(const Frame& frame, const std::int64_t* point, result value) {
        result* const address = target::address(frame, point);
        if constexpr (Map::accumulates) value = combiner::apply(plan::load_element<result>(address), value);
        plan::store_element(address, static_cast<result>(value));
    }

    template <class Frame>
    MEMLET_INLINE static void write(const Frame& frame, std::int64_t* point, std::int64_t along, int count,
                                    simd::pack<result, lanes> values) {
        const cursor<target, Map::depth - 1, lanes> place(frame, point);
        if constexpr (Map::accumulates)
            values = simd::apply<combiner, result>(place.template load<false>(frame, point, along, count), values);
        place.template store<false>(frame, point, along, count, values);
    }
};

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
    template <std::size_t Which> using sum = one_sum<Map, Map::body::size - sizeof...(N) + Which>;
    static constexpr int inner = Map::depth - 1;
    static constexpr int first_reduced = lowest(Map::reduced);
    static constexpr int lanes = lanes_of<Map>;
    static constexpr std::int64_t block = (sum<N>::is_real || ...) ? 32 : max_narrow_terms;

    using blocks = plan::registers<typename sum<N>::terms...>;
    using totals = plan::registers<typename sum<N>::totals...>;

    /// How many results are accumulated at a time, if the vectors run along those; they stay in L1.
    static constexpr std::int64_t strip = std::max<std::int64_t>(8192 / sizeof(blocks), 1) * lanes;

public:
    /// Those of one point, where threads divide the terms.
    using results = plan::registers<typename sum<N>::result...>;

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
            using wide = typename sum<Which>::wide;
            auto total = static_cast<wide>(plan::get<Which>(plan::load_element<results>(next)));
            for (int part = 1; part < parts; ++part)
                total = static_cast<wide>(sum<Which>::combiner::apply(
                    total, static_cast<wide>(plan::get<Which>(plan::load_element<results>(next + (part * spacing))))));
            sum<Which>::write(frame, point, static_cast<typename sum<Which>::result>(total));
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

    MEMLET_INLINE static blocks no_terms() { return {{sum<N>::template neutral<typename sum<N>::T>()}...}; }

    template <bool Full, bool InRun = false, class Row>
    MEMLET_INLINE static void add(blocks& sums, Row& source, std::int64_t along, int count) {
        source.template result<Full, InRun>(along, count);
        (sum<N>::template add<Full>(plan::get<N>(sums), source, count), ...);
    }

    template <class Frame>
    MEMLET_INLINE static void along_row(const Frame& frame, const box<Map::depth>& part, std::int64_t* point,
                                        results*& next) {
        blocks sums = no_terms();
        totals total{};
        bool has_total = false;
        std::int64_t room = block;
        odometer<typename Map::counts, first_reduced, inner> rows;
        for (bool more = rows.start(frame, part, point); more; more = rows.next(frame, part, point)) {
            point[inner] = part.begin[inner];
            const std::int64_t length = end_of<Map, inner>(frame, part, point) - point[inner];
            if (length <= 0) continue;
            row<Map, Frame> source(frame, part, point);
            for (std::int64_t along = 0; along < length;) {
                if (room == 0) {
                    (sum<N>::end_block(plan::get<N>(total), plan::get<N>(sums), !has_total), ...);
                    has_total = true, room = block;
                }
                const std::int64_t vectors = std::min((length - along) / lanes, room);
                for (const std::int64_t stop = along + (vectors * lanes); along < stop; along += lanes)
                    add<true>(sums, source, along, lanes);
                room -= vectors;
                if constexpr (lanes > 1) {
                    if (room == 0 || along == length) continue;
                    add<false>(sums, source, along, static_cast<int>(length - along));
                    along = length, --room;
                }
            }
        }
        const results found{{simd::reduce<typename sum<N>::combiner>(
            sum<N>::finished(plan::get<N>(total), plan::get<N>(sums), has_total))}...};
        if (next != nullptr) [[unlikely]]
            plan::store_element(next++, found);
        else
            (sum<N>::write(frame, point, plan::get<N>(found)), ...);
    }

    template <class Frame>
    MEMLET_INLINE static void across_rows(const Frame& frame, const box<Map::depth>& part, std::int64_t* point,
                                          std::int64_t length, results*& next) {
        blocks sums[strip / lanes];
        totals total[strip / lanes];
        const std::int64_t vectors = (length + lanes - 1) / lanes;
        for (std::int64_t n = 0; n < vectors; ++n) sums[n] = no_terms();
        std::int64_t taken = 0;
        odometer<typename Map::counts, first_reduced, inner> rows;
        for (bool more = rows.start(frame, part, point); more; more = rows.next(frame, part, point), ++taken) {
            for (std::int64_t n = 0; taken > 0 && taken % block == 0 && n < vectors; ++n)
                (sum<N>::end_block(plan::get<N>(total[n]), plan::get<N>(sums[n]), taken == block), ...);
            row<Map, Frame> source(frame, part, point);
            blocks* held = sums;
            std::int64_t along = 0;
            if constexpr (lanes > 1 && has_runs<Map>(typename Map::body{}))
                if (source.is_one_run(length))
                    for (; along + lanes <= length; along += lanes) add<true, true>(*held++, source, along, lanes);
            for (; along + lanes <= length; along += lanes) add<true>(*held++, source, along, lanes);
            if constexpr (lanes > 1)
                if (along < length) add<false>(*held, source, along, static_cast<int>(length - along));
        }
        for (std::int64_t n = 0; n < vectors; ++n) {
            const auto count = static_cast<int>(std::min<std::int64_t>(length - (n * lanes), lanes));
            const plan::registers<simd::pack<typename sum<N>::result, lanes>...> found{
                {sum<N>::finished(plan::get<N>(total[n]), plan::get<N>(sums[n]), taken > block)}...};
            if (next == nullptr) {
                (sum<N>::write(frame, point, n * lanes, count, plan::get<N>(found)), ...);
                continue;
            }
            MEMLET_ROLLED for (int lane = 0; lane < count; ++lane)
                plan::store_element(next++, results{{simd::lane(plan::get<N>(found), lane)}...});
        }
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
