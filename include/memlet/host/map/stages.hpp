#pragma once

// A tasklet with several costly functions is one chain, so long that the processor cannot start on the next vector
// before it is nearly through. Each function therefore gets a short loop of its own, over a block of vectors.
//
//     for each vector: y = log(1 + exp(x))        for each vector of a block: t = exp(x)
//                                                 for each vector of the block: y = log(1 + t)

#include <memlet/host/map/row.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA {

inline constexpr int min_function_cost = ops::exp::about.cost;
/// Of all functions in a tasklet. The processor overlaps fewer by itself.
inline constexpr int min_staged_cost = 50;

template <class Map, class... Instructions> constexpr bool repays_stages(plan::tasklet<Instructions...> /*body*/) {
    int functions = 0, cost = 0;
    for (const int own : {(has(Instructions::axes, Map::depth - 1) ? Instructions::cost : 0)...})
        if (own >= min_function_cost) ++functions, cost += own;
    if (functions < 2 || cost < min_staged_cost || lanes_of<Map> == 1) return false;
    // The first stage reads ahead of all writes.
    const int written[] = {array_written_by<Instructions>...}, read[] = {array_read_by<Instructions>...};
    for (std::size_t n = 0; n < sizeof...(Instructions); ++n)
        for (std::size_t later = n; written[n] != none && later < sizeof...(Instructions); ++later)
            if (read[later] == written[n]) return false;
    return true;
}

template <class Map>
constexpr bool runs_in_stages = [] {
    if constexpr (Map::depth == 0 || Map::body::cost < min_staged_cost)
        return false;
    else
        return repays_stages<Map>(typename Map::body{});
}();

/// Only the first stage and the last touch memory, so a partial vector goes through the very code of the others.
template <int Size> struct stage_plan {
    int stage_of[Size] = {}; // `none` for an instruction that is the same along a row
    operand_list operands[Size] = {};
    int last = 1;

    constexpr auto running_in(int stage) const {
        small_list<int, Size> found;
        for (int n = 0; n < Size; ++n)
            if (stage_of[n] == stage) found.push(n);
        return found;
    }

    /// The values that wait in memory for a stage, or that it leaves there.
    constexpr auto passed(int stage, bool is_input) const {
        bool is_passed[Size] = {};
        for (int n = 0; n < Size; ++n)
            for (const int operand : operands[n])
                if (stage_of[operand] != none && stage_of[operand] != stage_of[n] &&
                    stage_of[is_input ? n : operand] == stage)
                    is_passed[operand] = true;
        if (stage == (is_input ? last : stage_of[Size - 1]) && stage_of[Size - 1] != last) is_passed[Size - 1] = true;
        small_list<int, Size> found;
        for (int n = 0; n < Size; ++n)
            if (is_passed[n]) found.push(n);
        return found;
    }
};

template <class Map, class... Instructions> constexpr auto plan_stages(plan::tasklet<Instructions...> body) {
    constexpr int size = sizeof...(Instructions);
    const bool varies[] = {has(Instructions::axes, Map::depth - 1)...};
    const int costs[] = {Instructions::cost...};
    stage_plan<size> made{{}, {Instructions::operands...}};
    bool follows_function[size] = {};
    for (int n = 0; n < size; ++n) {
        follows_function[n] = varies[n] && costs[n] >= min_function_cost;
        // The sine and the cosine of one angle have most of their work in common.
        for (int earlier = 0; follows_function[n] && earlier < n && made.stage_of[n] == 0; ++earlier)
            if (made.operands[earlier] == made.operands[n]) made.stage_of[n] = made.stage_of[earlier];
        if (follows_function[n] && made.stage_of[n] == 0) made.stage_of[n] = made.last++;
        for (const int operand : made.operands[n])
            follows_function[n] = follows_function[n] || follows_function[operand];
    }
    // The others wait for their first user, unless a function needs them and they need none.
    int needed_in[size] = {};
    for (int& stage : needed_in) stage = made.last;
    for (int n = size - 1; n >= 0; --n) {
        if (made.stage_of[n] == 0 && (follows_function[n] || needed_in[n] == made.last))
            made.stage_of[n] = needed_in[n];
        for (const int operand : made.operands[n]) needed_in[operand] = std::min(needed_in[operand], made.stage_of[n]);
        if (!varies[n]) made.stage_of[n] = none;
    }
    // Reads that are loaded together all go with the first stage.
    const auto pieces = find_pieces<Map>(body, std::index_sequence_for<Instructions...>{});
    for (int n = 0; n < size; ++n)
        if (pieces[n].width > 0 || pieces[n].is_loaded) made.stage_of[n] = 0;
    return made;
}

template <class Map, class = std::make_index_sequence<Map::body::size>> class stages;

template <class Map, std::size_t... Position> class stages<Map, std::index_sequence<Position...>> {
public:
    /// Calls `take(full, along, count, result)` for each vector of a row, as `for_each_vector` does.
    template <class Row, class Take> MEMLET_INLINE static void run(Row& source, std::int64_t length, const Take& take) {
        waiting held;
        for (std::int64_t first = 0; first < length; first += block * lanes) {
            const auto points = static_cast<int>(std::min<std::int64_t>(length - first, block * lanes));
            const int whole = points / lanes, rest = points % lanes;
            MEMLET_ROLLED for (int n = 0; n < whole; ++n) run_stage<0, true>(source, held, n, first, lanes);
            if (rest > 0) run_stage<0, false>(source, held, whole, first, rest);
            run_functions(source, held, whole + (rest > 0 ? 1 : 0), std::make_integer_sequence<int, last - 1>{});
            MEMLET_ROLLED for (int n = 0; n < whole; ++n) {
                run_stage<last, true>(source, held, n, first, lanes);
                take(std::true_type{}, first + (n * lanes), lanes, source.template value<result>());
            }
            if (rest == 0) continue;
            run_stage<last, false>(source, held, whole, first, rest);
            take(std::false_type{}, first + (whole * lanes), rest, source.template value<result>());
        }
    }

private:
    static constexpr int lanes = lanes_of<Map>;
    static constexpr int block = 16; // vectors
    static constexpr auto layout = plan_stages<Map>(typename Map::body{});
    static constexpr int last = layout.last;
    static constexpr std::size_t result = Map::body::size - 1;

    template <std::size_t At> struct vectors_of {
        simd::pack<typename plan::evaluator<typename Map::body>::template instruction<At>::type, lanes> at[block];
    };

    static constexpr auto waits = [] {
        small_list<bool, Map::body::size> found;
        for (int stage = 0; stage < last; ++stage)
            for (const int id : layout.passed(stage, false)) found[id] = true;
        return found;
    }();

    using waiting = plan::registers<std::conditional_t<waits.items[Position], vectors_of<Position>, no_cursor>...>;

    template <int Stage> struct parts {
        static constexpr auto inputs = layout.passed(Stage, true), outputs = layout.passed(Stage, false),
                              own = layout.running_in(Stage);
    };

    template <const auto& List, std::size_t... N> static constexpr auto as_sequence(std::index_sequence<N...>) {
        return std::index_sequence<static_cast<std::size_t>(List.items[N])...>{};
    }
    template <const auto& List>
    using sequence_of = decltype(as_sequence<List>(std::make_index_sequence<static_cast<std::size_t>(List.size)>{}));

    template <class Row, std::size_t... At>
    MEMLET_INLINE static void resume([[maybe_unused]] Row& source, [[maybe_unused]] const waiting& held,
                                     [[maybe_unused]] int n, std::index_sequence<At...>) {
        ((source.template value<At>() = plan::get<At>(held).at[n]), ...);
    }

    template <class Row, std::size_t... At>
    MEMLET_INLINE static void suspend([[maybe_unused]] Row& source, [[maybe_unused]] waiting& held,
                                      [[maybe_unused]] int n, std::index_sequence<At...>) {
        ((plan::get<At>(held).at[n] = source.template value<At>()), ...);
    }

    /// For vector `n` of the block that starts at `first`.
    template <int Stage, bool Full, class Row>
    MEMLET_INLINE static void run_stage(Row& source, waiting& held, int n, std::int64_t first, int count) {
        resume(source, held, n, sequence_of<parts<Stage>::inputs>{});
        source.template run_only<Full>(sequence_of<parts<Stage>::own>{}, first + (n * lanes), count);
        suspend(source, held, n, sequence_of<parts<Stage>::outputs>{});
    }

    template <int Stage, class Row> MEMLET_INLINE static void run_function(Row& source, waiting& held, int vectors) {
        MEMLET_ROLLED for (int n = 0; n < vectors; ++n) run_stage<Stage, true>(source, held, n, 0, lanes);
    }

    template <class Row, int... Stage>
    MEMLET_INLINE static void run_functions(Row& source, waiting& held, int vectors,
                                            std::integer_sequence<int, Stage...>) {
        (run_function<Stage + 1>(source, held, vectors), ...);
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
