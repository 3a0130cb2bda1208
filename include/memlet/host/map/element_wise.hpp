#pragma once

// Maps with a plain write, on one thread.

#include <memlet/host/map/chunks.hpp>
#include <memlet/host/map/loops.hpp>
#include <memlet/host/map/recurrence.hpp>
#include <memlet/host/map/row.hpp>

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <type_traits>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class Array, class Instruction> inline constexpr bool instruction_reads = false;
template <class Array, class... Subscripts>
inline constexpr bool instruction_reads<Array, plan::read<plan::memlet<Array, Subscripts...>>> = true;

template <class Array, class... Instructions> constexpr bool reads_array(plan::tasklet<Instructions...>) {
    bool found = false;
    for (const bool reads : {instruction_reads<Array, Instructions>...}) found = found || reads;
    return found;
}

template <class Map> constexpr bool has_rows() {
    return Map::depth > 0 && Map::reduced == 0 && !has(Map::ordered, Map::depth > 0 ? Map::depth - 1 : 0);
}

/// Whether a map could write past the caches, were its output too large for them.
template <class Map> constexpr bool can_stream() {
    using target = typename Map::target;
    if constexpr (!has_rows<Map>() || Map::ordered != 0 || target::needs_data || target::array_type::is_tile ||
                  (Map::static_points >= 0 && Map::static_points < 1 << 20))
        return false;
    else
        return simd::streamable<typename target::type, lanes_of<Map>> && target::is_contiguous(Map::depth - 1) &&
               !reads_array<typename target::array_type>(typename Map::body{});
}

/// A store that straddles two cache lines costs double, so a long row has its first points written apart.
template <class Map, class Frame>
MEMLET_INLINE std::int64_t points_before_alignment([[maybe_unused]] const Frame& frame,
                                                   [[maybe_unused]] const std::int64_t* point,
                                                   [[maybe_unused]] std::int64_t length) {
    constexpr int lanes = lanes_of<Map>;
    using target = typename Map::target;
    if constexpr (lanes > 1 && target::is_contiguous(Map::depth - 1) && !target::needs_data) {
        const auto address = reinterpret_cast<std::uintptr_t>(target::address(frame, point));
        // That takes one more vector, which counts for more the longer the tasklet is.
        if (length >= std::max(8, Map::body::cost / 2) * lanes)
            return static_cast<std::int64_t>((0 - address) / sizeof(typename target::type) % lanes);
    }
    return 0;
}

template <class Map, class Frame>
MEMLET_INLINE void write_row(const Frame& frame, const box<Map::depth>& part, std::int64_t* point, std::int64_t length,
                             [[maybe_unused]] bool streams) {
    constexpr int lanes = lanes_of<Map>;
    row<Map, Frame> values(frame, part, point);
    const cursor<typename Map::target, Map::depth - 1, lanes> target(frame, point);
    const auto write = [&](auto full, std::int64_t along, int count) MEMLET_INLINE_LAMBDA {
        target.template store<full>(frame, point, along, count, values.template result<full>(along, count));
    };
    // A partial vector of irregular reads goes lane by lane, which costs more than alignment saves.
    constexpr bool is_regular = !has_irregular_read<Map>(typename Map::body{});
    const std::int64_t head = is_regular || streams ? points_before_alignment<Map>(frame, point, length) : 0;
    std::int64_t along = head;
    if constexpr (can_stream<Map>()) {
        auto* const first = Map::target::address(frame, point);
        if (streams && reinterpret_cast<std::uintptr_t>(first + head) % (lanes * sizeof(*first)) == 0) {
            // A cache line that is left half written may go to memory in two parts, which is several times slower.
            constexpr int vectors = lanes * sizeof(*first) >= 64 ? 4 : 1;
            const interleaving route = interleaving_for<Map, vectors>(length - along);
            for (std::int64_t iteration = 0; iteration < route.iterations; ++iteration)
                MEMLET_ROLLED for (int n = 0; n < vectors; ++n) {
                    const std::int64_t at = along + (iteration * route.step) + (n * route.gap);
                    simd::stream(first + at, values.template result<true>(at));
                }
            along += route.iterations * vectors * lanes;
        }
    }
    // In a short tasklet the loop's own instructions would count.
    constexpr bool is_short = Map::body::cost <= short_tasklet && is_regular;
    if constexpr (lanes > 1 && has_runs<Map>(typename Map::body{})) {
        std::int64_t begin = 0;
        std::int64_t end = length;
        values.narrow_to_runs(begin, end);
        while (along + lanes <= length) {
            for (; along >= begin && along + lanes <= end; along += lanes)
                target.template store<true>(frame, point, along, lanes, values.template result<true, true>(along));
            if (along + lanes > length) break;
            write(std::true_type{}, along, lanes);
            along += lanes;
        }
    } else {
        if constexpr (constexpr int vectors = Map::unrolling > 0 ? Map::unrolling : is_short ? 4 : 1; vectors > 1) {
            const interleaving route = interleaving_for<Map, vectors>(length - along);
            [&]<int... N>(std::integer_sequence<int, N...>) MEMLET_INLINE_LAMBDA {
                for (std::int64_t at = along; at < along + (route.iterations * route.step); at += route.step)
                    (write(std::true_type{}, at + (N * route.gap), lanes), ...);
            }(std::make_integer_sequence<int, vectors>{});
            along += route.iterations * vectors * lanes;
        }
        for (; along + lanes <= length; along += lanes) write(std::true_type{}, along, lanes);
    }
    // The tail and then the head, in one copy of the code.
    if constexpr (lanes > 1) {
        std::int64_t later = along < length ? head : 0;
        std::int64_t count = along < length ? length - along : head;
        MEMLET_ROLLED for (along = along < length ? along : 0; count > 0; along = 0, count = std::exchange(later, 0))
            write(std::false_type{}, along, static_cast<int>(count));
    }
}

/// With `streams`, the caller must call `simd::finish_streaming` afterwards.
template <class Map, class Frame>
MEMLET_INLINE void write_box(const Frame& frame, const box<Map::depth>& part, [[maybe_unused]] bool streams) {
    std::int64_t point[Map::depth + 1] = {};
    constexpr bool is_chunk = Map::mapping == loop_mapping::prefetching;
    if constexpr (has_rows<Map>()) {
        constexpr int inner = Map::depth - 1;
        if constexpr (is_chunk)
            for (point[0] = part.begin[0]; point[0] < part.end[0]; point[0] += 8)
                fetch_later_chunks(typename Map::body{}, frame, point);
        for_each_point<Map, 0, inner>(frame, part, point, [&]() MEMLET_INLINE_LAMBDA {
            point[inner] = part.begin[inner];
            const std::int64_t length = end_of<Map, inner>(frame, part, point) - point[inner];
            if (length > 0) write_row<Map>(frame, part, point, length, streams);
        });
    } else if constexpr (Map::depth > 0 && is_recurrence<Map>(typename Map::body{})) {
        constexpr int inner = Map::depth - 1;
        for_each_point<Map, 0, inner>(frame, part, point, [&]() MEMLET_INLINE_LAMBDA {
            point[inner] = part.begin[inner];
            run_in_order<Map>(frame, point, end_of<Map, inner>(frame, part, point));
        });
    } else {
        for_each_point<Map, 0, Map::depth>(frame, part, point, [&]() MEMLET_INLINE_LAMBDA {
            if constexpr (is_chunk) fetch_later_chunks(typename Map::body{}, frame, point);
            plan::run_point<Map>(frame, point);
        });
    }
}

/// Whether all of a map's results fit in a few registers. Written only once all is read, they need no test for overlap.
template <class Map> constexpr bool fits_in_registers() {
    if constexpr (Map::depth != 1 || !has_rows<Map>())
        return false;
    else
        return Map::static_points > 0 && Map::static_points <= 8 * lanes_of<Map>;
}

template <class Map, class Frame> MEMLET_INLINE void write_from_registers(const Frame& frame) {
    constexpr int lanes = lanes_of<Map>;
    constexpr int full_vectors = Map::static_points / lanes;
    constexpr int rest = Map::static_points % lanes;
    std::int64_t point[1] = {};
    row<Map, Frame> values(frame, whole_box<Map>(frame), point);
    const cursor<typename Map::target, 0, lanes> target(frame, point);
    [&]<int... N>(std::integer_sequence<int, N...>) MEMLET_INLINE_LAMBDA {
        const simd::pack<typename Map::body::result, lanes> results[] = {
            values.template result<(N < full_vectors)>(N * lanes, N < full_vectors ? lanes : rest)...};
        (target.template store<(N < full_vectors)>(frame, point, N * lanes, N < full_vectors ? lanes : rest,
                                                   results[N]),
         ...);
    }(std::make_integer_sequence<int, full_vectors + (rest > 0 ? 1 : 0)>{});
}

} // namespace memlet::detail::host::inline MEMLET_ISA
