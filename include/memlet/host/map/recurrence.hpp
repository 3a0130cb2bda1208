#pragma once

// Rows whose points run one after another. What a point reads of the one before it stays in a register.

#include <memlet/host/isa.hpp>
#include <memlet/plan/evaluate.hpp>

#include <cstddef>
#include <cstdint>
#include <initializer_list>

namespace memlet::detail::host::inline MEMLET_ISA {

/// Whether `Read` is what `Written` was one step earlier along `Axis`.
template <int Axis, class Read, class Written> inline constexpr bool lags_a_step = false;

template <int Axis, std::int64_t Read, std::int64_t Written, std::int64_t... Coefficient, class... Symbol>
inline constexpr bool lags_a_step<Axis, plan::affine<Read, plan::term<Coefficient, Symbol>...>,
                                  plan::affine<Written, plan::term<Coefficient, Symbol>...>> =
    !has((bit_set{0} | ... | (Symbol::axes & ~Symbol::bare)), Axis) &&
    wrapping_add(Read, (std::int64_t{0} + ... + (Symbol::bare == bit(Axis) ? Coefficient : 0))) == Written;

template <int Axis, class Array, class... Read, class... Written>
inline constexpr bool lags_a_step<Axis, plan::memlet<Array, Read...>, plan::memlet<Array, Written...>> =
    (lags_a_step<Axis, Read, Written> && ...) && !(Written::needs_data || ...);

template <class Map, class Frame> struct recurrence_machine : plan::scalar_machine<Frame> {
    typename Map::body::result previous;

    using plan::scalar_machine<Frame>::fetch;

    template <std::size_t At, class Memlet> MEMLET_INLINE auto fetch(plan::read<Memlet> step) const {
        if constexpr (lags_a_step<Map::depth - 1, Memlet, typename Map::target>)
            return previous;
        else
            return plan::scalar_machine<Frame>::template fetch<At>(step);
    }
};

/// Runs the points from where `point` stands up to `end` on the last axis.
template <class Map, class Frame>
MEMLET_INLINE void run_in_order(const Frame& frame, std::int64_t* point, std::int64_t end) {
    using evaluator = plan::evaluator<typename Map::body>;
    constexpr int inner = Map::depth - 1;
    if (point[inner] >= end) return;
    auto result = evaluator::result_at(frame, point);
    plan::store_element(Map::target::address(frame, point), result);
    while (++point[inner] < end) {
        typename evaluator::scalars values;
        evaluator::template run<plan::every_instruction>(values,
                                                         recurrence_machine<Map, Frame>{{frame, point}, result});
        result = plan::get<Map::body::size - 1>(values);
        plan::store_element(Map::target::address(frame, point), result);
    }
}

template <class Map, class Instruction> inline constexpr bool reads_previous = false;
template <class Map, class Memlet>
inline constexpr bool reads_previous<Map, plan::read<Memlet>> =
    lags_a_step<(Map::depth > 0 ? Map::depth - 1 : 0), Memlet, typename Map::target>;

template <class Map, class... Instructions> constexpr bool is_recurrence(plan::tasklet<Instructions...>) {
    bool found = false;
    for (const bool reads : {reads_previous<Map, Instructions>...}) found = found || reads;
    return found;
}

} // namespace memlet::detail::host::inline MEMLET_ISA
