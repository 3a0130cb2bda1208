#pragma once

// What a map's types say about its rows: how wide its vectors are, and how they go along.

#include <memlet/host/isa.hpp>
#include <memlet/host/map/index_values.hpp>
#include <memlet/host/map/loops.hpp>
#include <memlet/host/map/merged_axes.hpp>
#include <memlet/host/map/runs.hpp>
#include <memlet/host/simd/simd.hpp>
#include <memlet/plan/types.hpp>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace memlet::detail::host::inline MEMLET_ISA {

inline constexpr int short_tasklet = 12;

template <class Instruction> inline constexpr bool is_index_instruction = false;
template <class Affine> inline constexpr bool is_index_instruction<plan::symbolic<Affine>> = true;

template <class Instruction> inline constexpr bool is_regular_instruction = true;
template <class Memlet> inline constexpr bool is_regular_instruction<plan::read<Memlet>> = Memlet::nonlinear == 0;
template <class Memlet, int Operand> inline constexpr bool is_regular_instruction<plan::write<Memlet, Operand>> = false;
template <class Memlet, int Operand, class Op, class T>
inline constexpr bool is_regular_instruction<plan::combining_write<Memlet, Operand, Op, T>> = false;
template <class Affine> inline constexpr bool is_regular_instruction<plan::symbolic<Affine>> = Affine::nonlinear == 0;

/// The memlet that an instruction writes, or void.
template <class Instruction> struct output_in {
    using type = void;
};
template <class Memlet, int Operand> struct output_in<plan::write<Memlet, Operand>> {
    using type = Memlet;
};
template <class Memlet, int Operand, class Op, class T>
struct output_in<plan::combining_write<Memlet, Operand, Op, T>> : output_in<plan::write<Memlet, Operand>> {};

template <class Instruction> inline constexpr int array_written_by = none;
template <class Instruction>
    requires(!std::is_void_v<typename output_in<Instruction>::type>)
inline constexpr int array_written_by<Instruction> = output_in<Instruction>::type::array_type::id;

/// Whether a map's own write is the last instruction of its tasklet.
template <class Map> inline constexpr bool writes_in_tasklet = array_written_by<typename Map::body::last> != none;

/// The constant in the subscript that runs along `Axis`; and for any other instruction, the array `none`.
struct offset_in_row {
    int array = none;
    std::int64_t constant = 0;
};
template <int Axis, class Instruction> inline constexpr offset_in_row offset_of{};
template <int Axis, class Array, class... Subscripts>
    requires(has(plan::memlet<Array, Subscripts...>::axes, Axis))
inline constexpr offset_in_row offset_of<Axis, plan::read<plan::memlet<Array, Subscripts...>>>{
    Array::id, (0 ^ ... ^ (has(Subscripts::axes, Axis) ? Subscripts::constant : 0))};

/// Whether it reads neighbours along its rows, which are then unlikely to be short.
template <class Map, class... Instructions> constexpr bool is_stencil_along_rows(plan::tasklet<Instructions...>) {
    const offset_in_row offsets[] = {offset_of<Map::depth - 1, Instructions>...};
    for (const offset_in_row& one : offsets)
        for (const offset_in_row* other = offsets; one.array != none && other != &one; ++other)
            if (other->array == one.array && other->constant != one.constant) return true;
    return false;
}

/// Whether its vectors could run down its columns, should its rows be short. Rows that can be merged have a better way.
template <class Map> constexpr bool has_plain_columns() {
    if constexpr (Map::depth < 2 || Map::ordered != 0 || Map::innermost == mapping_kind::vector ||
                  Map::static_points >= 0) {
        return false;
    } else {
        const bool is_regular = []<class... Instructions>(plan::tasklet<Instructions...>) {
            // Index values cost vectors of their own, which only a long tasklet repays.
            return std::min({is_regular_instruction<Instructions>...}) &&
                   (Map::body::cost > short_tasklet ||
                    !std::max({(is_index_instruction<Instructions> && Instructions::axes != 0)...}));
        }(typename Map::body{});
        // All points of a vector must have the same terms.
        const bool is_even = (ragged_axes(typename Map::counts{}) & (Map::reduced | bit(Map::depth - 1))) == 0;
        const bool may_be_short =
            count_of_axis<Map, Map::depth - 1>::is_constant || !is_stencil_along_rows<Map>(typename Map::body{});
        return is_regular && is_even && may_be_short && Map::target::nonlinear == 0 &&
               !plan::may_merge<Map>(typename Map::body{}, Map::depth - 2) &&
               (lowest(Map::reduced | bit(Map::depth - 1)) > 0 || (Map::reduced == 1 && Map::depth == 2));
    }
}

template <class Instruction> inline constexpr bool narrows_index = false;
template <class T, bit_set Axes, int Operand>
inline constexpr bool narrows_index<plan::operation<ops::cast, T, Axes, Operand>> = sizeof(T) == 4 || sizeof(T) == 2;

/// The lanes that count its steps need two bytes.
template <class Instruction> inline constexpr bool seeks_position = false;
template <class Memlet, int Operand, class Extreme, class T>
inline constexpr bool seeks_position<plan::combining_write<Memlet, Operand, ops::position_of<Extreme>, T>> = true;

/// As many lanes as the widest varying type allows, but no more than rows known while compiling need, if it must keep
/// to those. An index that is only used as a float or an int is as wide as those.
template <class Map, class... Instructions> constexpr int lanes_for(plan::tasklet<Instructions...>) {
    constexpr int axis = Map::depth - 1;
    const int sizes[] = {(has(Instructions::axes, axis) ? simd::lane_bytes<typename Instructions::type> : 0)...};
    const bool is_index[] = {is_index_instruction<Instructions>...};
    int widest = std::max({simd::lane_bytes<typename Map::body::result>, (seeks_position<Instructions> ? 2 : 1)...});
    for (std::size_t n = 0; n < sizeof...(Instructions); ++n)
        widest = !is_index[n] && sizes[n] > widest ? sizes[n] : widest;
    for (const operand_list& operands :
         {(narrows_index<Instructions>
               ? operand_list{}
               : as_run_in_row<axis, Instructions, plan::types<Instructions...>>::type::operands)...})
        for (const int operand : operands) widest = sizes[operand] > widest ? sizes[operand] : widest;
    int lanes = vector_bytes == 0 ? 1 : vector_bytes / widest;
    if (Map::most_lanes > 0 && lanes > Map::most_lanes) lanes = Map::most_lanes;
    using count = count_of_axis<Map, axis>;
    if (Map::static_points < 0 && plan::may_merge<Map>(typename Map::body{}, axis - 1)) return lanes;
    if (count::is_constant && count::constant < 4) return has_plain_columns<Map>() ? lanes : 1;
    if constexpr (count::is_constant)
        while (lanes / 2 >= count::constant) lanes /= 2;
    return lanes;
}

template <int Axis, class Instruction> inline constexpr bool is_gather = false;
template <int Axis, class Memlet>
inline constexpr bool is_gather<Axis, plan::read<Memlet>> =
    has(Memlet::nonlinear, Axis) && run_of<Axis, Memlet>::step == 0;

template <int Axis, class Instruction> inline constexpr bool is_irregular_read = false;
template <int Axis, class Memlet>
inline constexpr bool is_irregular_read<Axis, plan::read<Memlet>> = has(Memlet::nonlinear, Axis);

template <class Map, class... Instructions> constexpr bool has_gather(plan::tasklet<Instructions...>) {
    return std::max({is_gather<Map::depth - 1, Instructions>...});
}

/// Whether its only irregular reads are, like those of a periodic array, contiguous for most of a row.
template <class Map, class... Instructions> constexpr bool has_runs(plan::tasklet<Instructions...> body) {
    return std::max({is_irregular_read<Map::depth - 1, Instructions>...}) && !has_gather<Map>(body);
}

template <class Map, class... Instructions> constexpr bool has_irregular_read(plan::tasklet<Instructions...>) {
    return std::max({is_irregular_read<Map::depth - 1, Instructions>...});
}

template <int Axis, class Instruction> inline constexpr bool goes_lane_by_lane = is_irregular_read<Axis, Instruction>;
template <int Axis, class Affine>
inline constexpr bool goes_lane_by_lane<Axis, plan::symbolic<Affine>> = has(Affine::nonlinear, Axis);

/// Whether a tasklet is too short to hide the latency of its loop, which is then unrolled.
template <class Map, class... Instructions> constexpr bool is_short(plan::tasklet<Instructions...>) {
    return Map::body::cost <= short_tasklet && !std::max({goes_lane_by_lane<Map::depth - 1, Instructions>...});
}

/// Rows whose lengths are read from data tend to be short, and a gather leaves little for vectors to gain.
template <class Map, class... Instructions> constexpr bool has_sparse_rows(plan::tasklet<Instructions...> body) {
    return has_gather<Map>(body) && count_of_axis<Map, Map::depth - 1>::needs_data && Map::body::cost <= short_tasklet;
}

template <class Map> inline constexpr bool is_serial = Map::innermost == mapping_kind::serial;

template <class Map>
inline constexpr int lanes_of =
    has_sparse_rows<Map>(typename Map::body{}) || is_serial<Map> ? 1 : lanes_for<Map>(typename Map::body{});

template <class Instruction> inline constexpr bool passes_nan_quietly = std::floating_point<typename Instruction::type>;
template <class Op, class T, bit_set Axes, int... Operands>
inline constexpr bool passes_nan_quietly<plan::operation<Op, T, Axes, Operands...>> =
    std::floating_point<T> && (std::same_as<Op, ops::add> || std::same_as<Op, ops::subtract> ||
                               std::same_as<Op, ops::multiply> || std::same_as<Op, ops::divide>);

/// Whether a NaN that it reads raises no exception, as it would in a comparison or a conversion.
template <class Map>
inline constexpr bool is_plain_arithmetic = []<class... Instructions>(plan::tasklet<Instructions...>) {
    if constexpr (Map::reduced != 0)
        if (!std::same_as<typename Map::combiner, ops::add>) return false;
    return std::min({(!has(Instructions::axes, Map::depth - 1) || passes_nan_quietly<Instructions>)...});
}(typename Map::body{});

/// How an unrolled loop goes over a row: each iteration takes vectors `gap` points apart, and then moves on by `step`.
struct interleaving {
    std::int64_t iterations, step, gap;
};

/// One core gets more from memory in several streams than in one, so the vectors of an iteration are spread over a long
/// row.
template <std::int64_t Lanes, std::int64_t Size, int Vectors, std::int64_t LongBytes> struct row_interleaver {
    MEMLET_INLINE static interleaving over(std::int64_t length) {
        if (LongBytes == 0 || length < LongBytes / Size) return {length / (Vectors * Lanes), Vectors * Lanes, Lanes};
        // An odd number of cache lines keeps the streams in different sets of the cache.
        constexpr std::int64_t line = std::max<std::int64_t>(64 / Size, Lanes);
        const std::int64_t gap = (((length / (Vectors * line)) - 1) | 1) * line;
        return {gap / Lanes, Lanes, gap};
    }
};

/// From how many bytes on a row is spread; 0 for never.
template <class Map, class... Instructions> constexpr int bytes_to_spread(plan::tasklet<Instructions...> /*body*/) {
    int streams = 0;
    for (const bool is_stream : {(Instructions::operands.size == 0 && has(Instructions::axes, Map::depth - 1))...})
        streams += is_stream ? 1 : 0;
    // From the L2 cache one stream is faster, and a map's only row is likely to be there unless it is very long.
    return streams > 3 ? 0 : Map::depth == 1 ? 256 << 10 : 8 << 10;
}

template <class Map, int Vectors>
using interleaver = row_interleaver<lanes_of<Map>, sizeof(typename Map::body::result), Vectors,
                                    Vectors == 1 ? 0 : bytes_to_spread<Map>(typename Map::body{})>;

} // namespace memlet::detail::host::inline MEMLET_ISA
