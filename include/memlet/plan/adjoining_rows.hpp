#pragma once

// Rows that follow each other without a gap in every array of a map can run as one long row.

#include <memlet/plan/types.hpp>

#include <algorithm>
#include <cstdint>

namespace memlet::detail::plan {

template <class Memlet> constexpr bool may_merge_in(read<Memlet> /*instruction*/, bit_set axes) {
    return (Memlet::axes & axes) == 0 || ((Memlet::axes & axes) == axes && Memlet::in_atoms == 0);
}
template <class Memlet, int Operand> constexpr bool may_merge_in(write<Memlet, Operand> /*instruction*/, bit_set axes) {
    return may_merge_in(read<Memlet>{}, axes);
}
template <class Memlet, int Operand, class Op, class T>
constexpr bool may_merge_in(combining_write<Memlet, Operand, Op, T> /*instruction*/, bit_set axes) {
    return (Memlet::axes & axes) == 0;
}
template <class Instruction> constexpr bool may_merge_in(Instruction /*instruction*/, bit_set axes) {
    return Instruction::operands.size > 0 || (Instruction::axes & axes) == 0;
}

/// Whether only the strides can rule out merging the axes from `outer` inwards.
template <class Map, class... Instructions> constexpr bool may_merge(tasklet<Instructions...>, int outer) {
    if (outer < 0 || !Map::is_rectangular || Map::ordered != 0 || Map::keeps_its_loops) return false;
    const bit_set axes = Map::all_axes & ~first_bits(outer);
    return ((Map::reduced & axes) == axes || Map::reduced == 0) && may_merge_in(read<typename Map::target>{}, axes) &&
           std::min({may_merge_in(Instructions{}, axes)...});
}

template <class Instruction> struct memlet_in {
    using type = memlet<array<0, int, 0, none>>; // which stays where it is
};
template <class Memlet> struct memlet_in<read<Memlet>> {
    using type = Memlet;
};
template <class Memlet, int Operand> struct memlet_in<write<Memlet, Operand>> : memlet_in<read<Memlet>> {};

template <class... Memlets> struct row_test {
    /// For rows that are `length` long along the axis `inner`, follow each other along `outer`, and `may_merge`.
    template <class Frame>
    MEMLET_INLINE static bool adjoin(const Frame& frame, int outer, int inner, std::int64_t length) {
        bool all = true;
        [[maybe_unused]] const bool asked[] = {
            (all = all && (Memlets::in_atoms != 0 ||
                           Memlets::stride(frame, nullptr, outer) ==
                               wrapping_multiply(Memlets::stride(frame, nullptr, inner), length)))...};
        return all;
    }
};

template <class Target, class... Instructions>
row_test<Target, typename memlet_in<Instructions>::type...> row_test_for(Target, tasklet<Instructions...>);

template <class Map> using rows_of = decltype(row_test_for(typename Map::target{}, typename Map::body{}));

} // namespace memlet::detail::plan
