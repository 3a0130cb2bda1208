#pragma once

// Maps with a plain write, on one thread.

#include <memlet/host/map/chunks.hpp>
#include <memlet/host/map/guarded.hpp>
#include <memlet/host/map/loops.hpp>
#include <memlet/host/map/point.hpp>
#include <memlet/host/map/recurrence.hpp>
#include <memlet/host/map/row.hpp>
#include <memlet/host/map/settled_frame.hpp>
#include <memlet/host/map/stages.hpp>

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
    if constexpr (!has_rows<Map>() || Map::ordered != 0 || writes_in_tasklet<Map> || target::needs_data ||
                  target::array_type::is_tile || Map::role == map_role::border || Map::role >= map_role::in_cache ||
                  (Map::static_points >= 0 && Map::static_points < 1 << 20))
        return false;
    else
        return simd::streamable<typename target::type, lanes_of<Map>> && target::is_contiguous(Map::depth - 1) &&
               !reads_array<typename target::array_type>(typename Map::body{});
}

/// A store that straddles two cache lines costs double, so a row of at least `Least` points has its first ones written
/// apart.
template <int Lanes, int Least, class T>
MEMLET_INLINE std::int64_t points_before_alignment(T* first, std::int64_t length) {
    const auto address = reinterpret_cast<std::uintptr_t>(first);
    return length >= Least ? static_cast<std::int64_t>((0 - address) / sizeof(T) % Lanes) : 0;
}

/// Stores nothing, as the tasklet has done that.
template <class Map> struct written_target : cursor<typename Map::target, Map::depth - 1, lanes_of<Map>> {
    using written_target::cursor::cursor;

    template <bool> MEMLET_INLINE void store(const auto&... /*result*/) const {}
};

template <class Map>
using target_cursor = std::conditional_t<writes_in_tasklet<Map>, written_target<Map>,
                                         cursor<typename Map::target, Map::depth - 1, lanes_of<Map>>>;

/// For a row that is too short to repay more code, or whose functions take all the time.
template <class Map, class Frame>
MEMLET_INLINE void write_row(const Frame& frame, const box<Map::depth>& part, std::int64_t* point,
                             std::int64_t length) {
    constexpr int lanes = lanes_of<Map>;
    row<Map, Frame> values(frame, part, point);
    const target_cursor<Map> target(frame, point);
    if constexpr (runs_in_stages<Map>) {
        stages<Map>::run(values, length,
                         [&](auto full, std::int64_t along, int count, const auto& result)
                             MEMLET_INLINE_LAMBDA { target.template store<full>(frame, point, along, count, result); });
    } else {
        std::int64_t along = 0;
        for (; along + lanes <= length; along += lanes)
            target.template store<true>(frame, point, along, lanes, values.template result<true>(along));
        if constexpr (lanes > 1)
            if (const int count = static_cast<int>(length - along); count > 0)
                target.template store<false>(frame, point, along, count, values.template result<false>(along, count));
    }
}

/// For a tiny map, a border, a strip, or one whose points run one at a time.
template <class Map, class Frame> MEMLET_INLINE void write_box(const Frame& frame, const box<Map::depth>& part) {
    std::int64_t point[Map::depth + 1] = {};
    if constexpr (has_rows<Map>() || (Map::depth > 0 && is_recurrence<Map>(typename Map::body{}) &&
                                      !has_further_writes(typename Map::body{}))) {
        constexpr int inner = Map::depth - 1;
        odometer<typename Map::counts, 0, inner> rows;
        for (bool more = rows.start(frame, part, point); more; more = rows.next(frame, part, point)) {
            point[inner] = part.begin[inner];
            const std::int64_t end = end_of<Map, inner>(frame, part, point);
            if constexpr (!has_rows<Map>())
                run_in_order<Map>(frame, point, end);
            else if (end > point[inner])
                write_row<Map>(frame, part, point, end - point[inner]);
        }
    } else {
        for_each_point<Map, 0, Map::depth>(
            frame, part, point, [&]() MEMLET_INLINE_LAMBDA { run_point<Map>(typename Map::body{}, frame, point); });
    }
}

/// In a short tasklet the loop's own instructions would count.
template <class Map> constexpr int vectors_in_an_iteration() {
    if constexpr (!has_rows<Map>())
        return 1;
    else if (Map::unrolling > 0)
        return Map::unrolling;
    else
        return is_short<Map>(typename Map::body{}) ? 4 : 1;
}

template <class Map> using unrolled_vectors = std::make_integer_sequence<int, vectors_in_an_iteration<Map>()>;

/// All of the row's loops stand in this one function, which is the cheapest form to compile.
template <class Map, class Frame, int... Vector>
MEMLET_NOINLINE void write_part(const Frame& shared, const box<Map::depth>& given, [[maybe_unused]] bool streams,
                                std::integer_sequence<int, Vector...> /*unrolled*/) {
    // Copies, because any store might otherwise have changed them, for all that the compiler knows.
    Frame copy = shared;
    const box<Map::depth> part = box_between<Map::depth>(given.begin, given.end, given.is_followed);
    const auto& frame = settled_for<Map>(copy);
    if constexpr (Map::role == map_role::prefetching)
        for (std::int64_t point[Map::depth] = {part.begin[0]}; point[0] < part.end[0]; point[0] += 8)
            fetch_later_chunks(typename Map::body{}, frame, point);
    if constexpr (is_guarded<Map>(typename Map::body{})) {
        write_chosen<Map>(frame, part);
    } else if constexpr (!has_rows<Map>() || Map::role == map_role::border || Map::role >= map_role::strip ||
                         runs_in_stages<Map>) {
        write_box<Map>(frame, part);
    } else {
        using place = typename Map::target;
        constexpr int inner = Map::depth - 1;
        constexpr int lanes = lanes_of<Map>;
        constexpr int vectors = sizeof...(Vector);
        std::int64_t point[Map::depth] = {};
        streams = streams && part.count(inner) >= std::int64_t{1024 / sizeof(typename place::type)};

        // With a loop of their own, the rows of a plane get their addresses by additions.
        constexpr int down = std::max(inner - 1, 0);
        odometer<typename Map::counts, 0, down> planes;
        odometer<typename Map::counts, down, inner> rows;
        for (bool is_left = planes.start(frame, part, point); is_left; is_left = planes.next(frame, part, point))
            for (bool more = rows.start(frame, part, point); more; more = rows.next(frame, part, point)) {
                point[inner] = part.begin[inner];
                const std::int64_t length = end_of<Map, inner>(frame, part, point) - point[inner];
                if (length <= 0) continue;
                row<Map, std::remove_cvref_t<decltype(frame)>> values(frame, part, point);
                const target_cursor<Map> target(frame, point);
                std::int64_t head = 0;
                // That takes one more vector, which counts for more the longer the tasklet is. A partial vector of
                // irregular reads goes lane by lane, which costs more than alignment saves.
                if constexpr (lanes > 1 && place::is_contiguous(inner) && !place::needs_data)
                    if (constexpr bool is_regular = !has_irregular_read<Map>(typename Map::body{});
                        is_regular || streams)
                        head = points_before_alignment<lanes, std::max(8, Map::body::cost / 2) * lanes>(target.first(),
                                                                                                        length);
                std::int64_t along = head;

                constexpr bool goes_by_runs = lanes > 1 && has_runs<Map>(typename Map::body{});
                [[maybe_unused]] constexpr std::size_t bytes = lanes * sizeof(typename place::type);
                if constexpr (can_stream<Map>() && !goes_by_runs) {
                    if (streams && reinterpret_cast<std::uintptr_t>(target.first() + head) % bytes == 0) {
                        // A cache line that is left half written may go to memory in two parts, which is several times
                        // slower.
                        constexpr int runs = bytes >= 64 ? 4 : 1;
                        const interleaving route = interleaver<Map, runs>::over(length - along);
                        for (std::int64_t iteration = 0; iteration < route.iterations; ++iteration)
                            MEMLET_ROLLED for (int n = 0; n < runs; ++n) {
                                const std::int64_t at = along + (iteration * route.step) + (n * route.gap);
                                simd::stream(target.first() + at, values.template result<true>(at));
                            }
                        along += route.iterations * runs * lanes;
                    }
                }
                if constexpr (goes_by_runs) {
                    std::int64_t begin = 0;
                    std::int64_t end = length;
                    values.narrow_to_runs(begin, end);
                    for (; along + lanes <= length; along += lanes) {
                        if constexpr (can_stream<Map>())
                            if (streams && reinterpret_cast<std::uintptr_t>(target.first() + along) % bytes == 0)
                                for (; along >= begin && along + lanes <= end; along += lanes)
                                    simd::stream(target.first() + along, values.template result<true, true>(along));
                        for (; along >= begin && along + lanes <= end; along += lanes)
                            target.template store<true>(frame, point, along, lanes,
                                                        values.template result<true, true>(along));
                        if (along + lanes > length) break;
                        target.template store<true>(frame, point, along, lanes, values.template result<true>(along));
                    }
                } else {
                    if constexpr (vectors > 1) {
                        const interleaving route = interleaver<Map, vectors>::over(length - along);
                        for (std::int64_t at = along; at < along + (route.iterations * route.step); at += route.step)
                            (target.template store<true>(frame, point, at + (Vector * route.gap), lanes,
                                                         values.template result<true>(at + (Vector * route.gap))),
                             ...);
                        along += route.iterations * vectors * lanes;
                    }
                    for (; along + lanes <= length; along += lanes)
                        target.template store<true>(frame, point, along, lanes, values.template result<true>(along));
                }
                // The tail and then the head, in one copy of the code.
                if constexpr (lanes > 1) {
                    int later = along < length ? static_cast<int>(head) : 0;
                    int count = static_cast<int>(along < length ? length - along : head);
                    MEMLET_ROLLED for (along = along < length ? along : 0; count > 0;
                                       along = 0, count = later, later = 0)
                        target.template store<false>(frame, point, along, count,
                                                     values.template result<false>(along, count));
                }
            }
    }
}

/// Whether all of a map's results fit in a few registers. Written only once all is read, they need no test for overlap.
template <class Map> constexpr bool fits_in_registers() {
    if constexpr (Map::depth != 1 || !has_rows<Map>() || has_further_writes(typename Map::body{}))
        return false;
    else
        return Map::static_points > 0 && Map::static_points <= 8 * lanes_of<Map>;
}

template <class Map, class Frame> MEMLET_INLINE void write_from_registers(const Frame& frame) {
    constexpr int lanes = lanes_of<Map>;
    constexpr int full_vectors = Map::static_points / lanes;
    constexpr int rest = Map::static_points % lanes;
    std::int64_t point[1] = {};
    row<Map, Frame> values(frame, whole_box(typename Map::counts{}, frame), point);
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
