#pragma once

// The scalar operations on the lanes of packs: for what has no vector code, and for the rare arguments that it leaves.

#include <memlet/host/simd/lane_bits.hpp>
#include <memlet/host/simd/memory.hpp>
#include <memlet/host/simd/pack.hpp>
#include <memlet/ops/registry.hpp>

#include <array>
#include <cstddef>
#include <tuple>

namespace memlet::detail::host::inline MEMLET_ISA::simd {

template <class Op, class Result, int Lanes, class... T>
MEMLET_NOINLINE pack<Result, Lanes> apply_in_loop(pack<T, Lanes>... operands) {
    Result results[static_cast<std::size_t>(Lanes)];
    for (int n = 0; n < Lanes; ++n) results[n] = ops::apply<Op, Result>(lane(operands, n)...);
    return load<Lanes>(results);
}

/// One call of `Function` for each lane, from which each of `Ops` picks a result. It goes through plain arrays, so that
/// the compiler may vectorise the loop.
template <class Function, class... Ops, int Lanes, class... Results, class... T>
MEMLET_INLINE void apply_for_several(std::tuple<pack<Results, Lanes>&...> results, pack<T, Lanes>... operands) {
    [&](const spilled<T, Lanes>&... given) MEMLET_INLINE_LAMBDA {
        [&](std::array<Results, Lanes>... found) MEMLET_INLINE_LAMBDA {
            for (std::size_t n = 0; n < Lanes; ++n) {
                const auto all = Function::apply(given.elements[n]...);
                ((found[n] = Ops::among(all)), ...);
            }
            results = std::tuple(load<Lanes>(found.data())...);
        }(std::array<Results, Lanes>{}...);
    }(spilled<T, Lanes>(operands)...);
}

template <class Op, class Result, int Lanes, class... T>
MEMLET_COLD void redo_lanes(Result* results, std::uint64_t which, const T*... operands) {
    for (int n = 0; n < Lanes; ++n)
        if (((which >> n) & 1U) != 0) results[n] = ops::apply<Op, Result>(operands[n]...);
}

/// `result`, but with the scalar operation's value in the lanes that are `doubtful`. The others stay as they are, so
/// no lane depends on its neighbours.
template <class Op, class Result, int Lanes, class... T>
MEMLET_INLINE pack<Result, Lanes> redone_where(pack<bool, Lanes> doubtful, pack<Result, Lanes> result,
                                               pack<T, Lanes>... operands) {
    if (__builtin_expect(!any_lane(doubtful), 1)) return result;
    spilled<Result, Lanes> results(result);
    redo_lanes<Op, Result, Lanes>(results.elements, lane_bits(doubtful),
                                  static_cast<const T*>(spilled<T, Lanes>(operands).elements)...);
    return load<Lanes>(results.elements);
}

} // namespace memlet::detail::host::inline MEMLET_ISA::simd
