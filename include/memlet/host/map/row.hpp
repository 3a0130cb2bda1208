#pragma once

// A map along its innermost axis, a vector at a time. What does not depend on that axis is computed once for the row.

#include <memlet/host/isa.hpp>
#include <memlet/host/map/channels.hpp>
#include <memlet/host/map/cursor.hpp>
#include <memlet/host/map/index_values.hpp>
#include <memlet/host/map/lanes.hpp>
#include <memlet/host/map/loops.hpp>
#include <memlet/host/map/pieces.hpp>
#include <memlet/host/simd/simd.hpp>
#include <memlet/plan/evaluate.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA {

/// A map that, while it runs on one box, fetches what it reads for the next box along `Axis`.
template <class Map, int Axis> struct looking_ahead : Map {};

template <class Map> inline constexpr int axis_ahead = none;
template <class Map, int Axis> inline constexpr int axis_ahead<looking_ahead<Map, Axis>> = Axis;

/// Whether an instruction reads new, adjacent elements of a full-size array at every point.
template <class Map, class Instruction> constexpr bool streams_from_memory(Instruction /*instruction*/) {
    return false;
}
template <class Map, class Memlet> constexpr bool streams_from_memory(plan::read<Memlet> /*instruction*/) {
    return Memlet::axes == Map::all_axes && Memlet::nonlinear == 0 && !Memlet::needs_data &&
           Memlet::is_contiguous(Map::depth - 1) && !Memlet::array_type::is_tile;
}

template <class Instruction> inline constexpr int array_read_by = none;
template <class Memlet> inline constexpr int array_read_by<plan::read<Memlet>> = Memlet::array_type::id;

struct vector_arithmetic {
    template <class First, class Registers, class... Op, std::size_t... At, class... Packs>
    MEMLET_INLINE static void call(Registers& values, plan::types<plan::result_slot<Op, At>...> /*results*/,
                                   const Packs&... operands) {
        simd::apply_for_several<First, Op...>(std::tie(plan::get<At>(values)...), operands...);
    }

    template <class Op, class T, class... Packs> MEMLET_INLINE static auto apply(const Packs&... operands) {
        return simd::apply<Op, T>(operands...);
    }
};

template <bool IsNeeded, int Lanes, class Pack, class T>
MEMLET_INLINE void spread([[maybe_unused]] Pack& lanes, [[maybe_unused]] const T& value) {
    if constexpr (IsNeeded) lanes = simd::broadcast<Lanes>(value);
}

template <class Map, class Frame, class Tasklet = typename Map::body,
          class Positions = std::make_index_sequence<Tasklet::size>>
class row;

template <class Map, class Frame, class... Instructions, std::size_t... Position>
class row<Map, Frame, plan::tasklet<Instructions...>, std::index_sequence<Position...>> {
    static constexpr int axis = Map::depth - 1;
    template <class Instruction>
    using as_run = typename as_run_in_row<axis, Instruction, plan::types<Instructions...>>::type;
    using evaluator = plan::evaluator<plan::tasklet<as_run<Instructions>...>>;
    static constexpr int lanes = lanes_of<Map>;
    static constexpr auto guesses = guess_interleaving<axis, Instructions...>();
    static constexpr auto pieces =
        find_pieces<Map>(plan::tasklet<Instructions...>{}, std::index_sequence<Position...>{});

public:
    /// The row must not be empty, or its invariant reads could be out of bounds.
    MEMLET_INLINE row(const Frame& frame, [[maybe_unused]] const box<Map::depth>& part, std::int64_t* start)
        : frame_(frame), start_(start) {
        typename evaluator::scalars invariants;
        evaluator::template run<plan::instructions_along<axis, false>>(invariants,
                                                                       plan::scalar_machine<Frame>{frame, start});
        // The tests in front leave the optimiser no empty calls to inline.
        MEMLET_FOR_EACH(static_cast<void>(is_spread<Position, Instructions> &&
                                          (spread<is_spread<Position, Instructions>, lanes>(
                                               MEMLET_CELL(values_, Position), MEMLET_CELL(invariants, Position)),
                                           true)),
                        !std::is_same_v<std::remove_cvref_t<decltype(MEMLET_CELL(cursors_, Position))>, no_cursor> &&
                            (MEMLET_CELL(cursors_, Position).aim(frame, start), true));
        if constexpr (has_irregular_read<Map>(plan::tasklet<Instructions...>{})) {
            const std::int64_t length = end_of<Map, axis>(frame, part, start) - start[axis];
            [[maybe_unused]] const bool found[] = {(array_written_by<Instructions> == none &&
                                                    plan::get<Position>(cursors_).find_run(frame, start, length))...};
        }
        if constexpr (constexpr int ahead = axis_ahead<Map>; ahead != none) {
            const std::int64_t steps = part.is_followed ? part.count(ahead) : 0;
            [[maybe_unused]] const bool looked[] = {
                plan::get<Position>(cursors_).template look_ahead<is_prefetched<Position>>(frame, start, ahead,
                                                                                           steps)...};
        }
    }

    /// The tasklet's result for `count` points, from `along` steps into the row.
    template <bool Full, bool InRun = false> MEMLET_INLINE auto result(std::int64_t along, int count = lanes) {
        evaluator::template run<plan::instructions_along<axis, true>>(values_,
                                                                      machine<Full, InRun>{*this, along, count});
        return plan::get<sizeof...(Instructions) - 1>(values_);
    }

    template <bool Full, std::size_t... At>
    MEMLET_INLINE void run_only(std::index_sequence<At...> instructions, std::int64_t along, int count) {
        evaluator::run_only(values_, machine<Full, false>{*this, along, count}, instructions);
    }

    /// What an instruction has given last.
    template <std::size_t At> MEMLET_INLINE auto& value() { return plan::get<At>(values_); }

    /// Narrows a stretch of the row to where `InRun` may be claimed.
    MEMLET_INLINE void narrow_to_runs(std::int64_t& begin, std::int64_t& end) const {
        const auto narrow = [&]<class Cursor>(const Cursor& reader) MEMLET_INLINE_LAMBDA {
            if constexpr (!std::is_same_v<Cursor, no_cursor>)
                if constexpr (Cursor::has_run) reader.narrow_to_run(begin, end);
            return true;
        };
        [[maybe_unused]] const bool done[] = {narrow(plan::get<Position>(cursors_))...};
    }

    MEMLET_INLINE bool is_one_run(std::int64_t length) const {
        std::int64_t begin = 0, end = length;
        narrow_to_runs(begin, end);
        return begin == 0 && end == length;
    }

private:
    /// One read stands for its neighbours in the same array.
    template <std::size_t At>
    static constexpr bool is_prefetched = [] {
        const int arrays[] = {(streams_from_memory<Map>(Instructions{}) ? array_read_by<Instructions> : none)...};
        bool is_first = axis_ahead<Map> != none && arrays[At] != none;
        for (std::size_t n = 0; n != At; ++n) is_first = is_first && arrays[n] != arrays[At];
        return is_first;
    }();

    template <bool Full, bool InRun> struct machine {
        using arithmetic = vector_arithmetic;

        row& owner;
        std::int64_t along;
        int count;

        template <std::size_t At, class Memlet>
            requires(Full && (pieces.items[At].width > 0 || pieces.items[At].is_loaded))
        MEMLET_INLINE auto fetch(plan::read<Memlet>) const {
            if constexpr (pieces.items[At].width > 0)
                load_piece<At, typename Memlet::type>(std::make_index_sequence<pieces.items[At].width>{});
            return plan::get<At>(owner.values_);
        }

        template <std::size_t At, class T, std::size_t... N>
        MEMLET_INLINE void load_piece(std::index_sequence<N...> /*places*/) const {
            constexpr piece own = pieces.items[At];
            using last =
                typename plan::memlet_in<typename evaluator::template instruction<own.reads[own.width - 1]>>::type;
            simd::pack<T, lanes> places[own.width];
            plan::get<own.reads[0]>(owner.cursors_)
                .template load_pieces<own.width, last>(owner.frame_, owner.start_, along, places);
            ((plan::get<own.reads[own.reads[N] == none ? 0 : N]>(owner.values_) = places[own.reads[N] == none ? 0 : N]),
             ...);
        }

        template <std::size_t At, class Memlet> MEMLET_INLINE auto fetch(plan::read<Memlet>) const {
            // A reduction is over before memory could deliver more than the start of each row.
            if constexpr (Full && is_prefetched<At>)
                plan::get<At>(owner.cursors_).prefetch(Map::reduced == 0 ? along : along >> 1);
            // Element-wise maps gain nothing by it, and a stencil would run out of registers for the addresses.
            if constexpr (!Full && Map::reduced != 0)
                if (along == 0) plan::get<At>(owner.cursors_).fetch_next_rows();
            const auto loaded =
                plan::get<At>(owner.cursors_)
                    .template load<Full, InRun, is_plain_arithmetic<Map>>(owner.frame_, owner.start_, along, count);
            if constexpr (vector_uses.items[At] > 1)
                return simd::loaded_once(loaded);
            else
                return loaded;
        }

        template <std::size_t At, class Affine> MEMLET_INLINE auto fetch(plan::symbolic<Affine>) const {
            using T = typename evaluator::template instruction<At>::type;
            [[maybe_unused]] const auto at_lane = [this](int lane) MEMLET_INLINE_LAMBDA {
                return Affine::at(owner.frame_, moving_point<axis>(owner.start_, along + lane).at);
            };
            // Its readers count for themselves. GCC 12 crashes on a masked addition whose result is not used.
            if constexpr (vector_uses.items[At] == 0)
                return simd::pack<T, lanes>{};
            else if constexpr (!has(Affine::nonlinear, axis))
                return counted_from<T, lanes, Full>(at_lane(0),
                                                    wrapping_add(at_lane(1), wrapping_multiply(at_lane(0), -1)), count);
            else if constexpr (Full && !in_blocks<axis, lanes, Affine>::exists)
                return simd::generate<T, lanes>(at_lane);
            else if (Full && in_blocks<axis, lanes, Affine>::is_in_one_block(
                                 owner.frame_, moving_point<axis>(owner.start_, along).at))
                return counted_from<T, lanes, Full>(at_lane(0), in_blocks<axis, lanes, Affine>::step, count);
            else
                return generate_in_loop<T, lanes>(count, at_lane);
        }

        template <std::size_t At, class Op, class Index, class Bound, bool IsSwapped>
        MEMLET_INLINE auto fetch(compared_index<Op, Index, Bound, IsSwapped> /*instruction*/) const {
            return plan::get<At>(owner.cursors_).template load<Full, InRun>(along, count);
        }

        template <std::size_t At, class Memlet, class Pack>
        MEMLET_INLINE void store(Memlet /*target*/, const Pack& values) const {
            constexpr interleaving_guess guess = guesses.items[At];
            using T = typename Memlet::type;
            if constexpr (!simd::shuffles_steps<T, lanes, guess.channels> &&
                          (guess.channels == 0 || !simd::moves_in_pieces<T, lanes>))
                plan::get<At>(owner.cursors_).template store<Full>(owner.frame_, owner.start_, along, count, values);
            else if constexpr (guess.is_last)
                store_channels<At + 1 - guess.channels>(std::make_index_sequence<guess.channels>{});
        }

        template <std::size_t First, std::size_t... N>
        MEMLET_INLINE void store_channels(std::index_sequence<N...> /*channels*/) const {
            constexpr int channels = sizeof...(N);
            const auto& first = plan::get<First>(owner.cursors_);
            const std::remove_cvref_t<decltype(plan::get<First>(owner.values_))> all[] = {
                plan::get<First + N>(owner.values_)...};
            using T = typename evaluator::template instruction<First>::type;
            if constexpr (simd::is_short_step(channels, lanes) &&
                          !(guesses.items[First].skips_rows && simd::moves_in_pieces<T, lanes>)) {
                if (Full && first.stride() == channels) [[likely]]
                    return simd::store_interleaved<channels>(first.first() + (along * channels), all);
            } else if constexpr (Full) {
                return simd::store_pieces<channels>(first.first() + (along * first.stride()), first.stride(), all);
            }
            MEMLET_ROLLED for (int n = 0; n < channels; ++n) first.scatter(n, along, count, all[n]);
        }
    };

    /// How often vector code needs each instruction.
    static constexpr auto vector_uses = [] {
        const operand_list operands[] = {
            (has(Instructions::axes, axis) ? as_run<Instructions>::operands : operand_list{})...};
        small_list<int, sizeof...(Instructions)> uses;
        uses[sizeof...(Instructions) - 1] = 1;
        for (const operand_list& of_instruction : operands)
            for (const int operand : of_instruction) ++uses[operand];
        return uses;
    }();

    template <std::size_t At, class Instruction>
    static constexpr bool is_spread = !has(Instruction::axes, axis) && (vector_uses.items[At] > 0);

    template <std::size_t At, class Instruction>
    using value_of = std::conditional_t<has(Instruction::axes, axis) || (vector_uses.items[At] > 0),
                                        simd::pack<typename Instruction::type, lanes>, no_cursor>;

    const Frame& frame_;
    const std::int64_t* start_;
    plan::registers<value_of<Position, Instructions>...> values_;
    plan::registers<typename cursor_for<as_run<Instructions>, axis, lanes, guesses.items[Position].channels>::type...>
        cursors_;
};

/// Calls `body(full, along, count)` for each vector of a row; `full` is a std::bool_constant. The tail runs the very
/// same vector code, so an element's result does not depend on where it stands.
template <int Lanes, class Body>
MEMLET_INLINE void for_each_vector(std::int64_t from, std::int64_t length, const Body& body) {
    std::int64_t along = from;
    for (; along + Lanes <= length; along += Lanes) body(std::true_type{}, along, Lanes);
    if constexpr (Lanes > 1)
        if (along < length) body(std::false_type{}, along, static_cast<int>(length - along));
}

} // namespace memlet::detail::host::inline MEMLET_ISA
