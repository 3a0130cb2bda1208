#pragma once

// A frame for the loops of one map. What its subscripts take from counters and integer locals is worked out once, not
// for each row: a compiler can move neither a division nor a load past the map's stores.

#include <memlet/host/isa.hpp>
#include <memlet/plan/types.hpp>
#include <memlet/support/config.hpp>

#include <algorithm>
#include <cstdint>
#include <type_traits>

namespace memlet::detail::host::inline MEMLET_ISA {

/// Finds the outermost invariant atoms in an affine expression, memlet, instruction or list of them.
template <class Part> struct settler {
    static constexpr bool has_work = false;
};

template <class Part, class Frame> MEMLET_INLINE bool settle([[maybe_unused]] Frame& frame) {
    if constexpr (settler<Part>::has_work) settler<Part>::run(frame);
    return true;
}

template <class... Parts> struct settler_of_all {
    static constexpr bool has_work = std::max({false, settler<Parts>::has_work...});

    template <class Frame> MEMLET_INLINE static void run(Frame& frame) {
        [[maybe_unused]] const bool done[] = {
            settle<std::conditional_t<settler<Parts>::has_work, Parts, void>>(frame)...};
    }
};

template <atom_kind Kind, class A, class B, int Slot> struct settler<plan::atom<Kind, A, B, Slot>> {
    static constexpr bool has_work = true;

    template <class Frame> MEMLET_INLINE static void run(Frame& frame) {
        wrapping_arithmetic arithmetic;
        frame.symbols[Slot] = plan::atom<Kind, A, B, Slot>::value(frame, nullptr, arithmetic);
    }
};

template <atom_kind Kind, class A, class B> struct settler<plan::atom<Kind, A, B, -1>> : settler_of_all<A, B> {};
template <class Memlet> struct settler<plan::load<Memlet>> : settler<Memlet> {};
template <class Label, class Position, class Extent>
struct settler<plan::inside<Label, Position, Extent>> : settler_of_all<Position, Extent> {};
template <std::int64_t Constant, std::int64_t... Coefficient, class... Symbol>
struct settler<plan::affine<Constant, plan::term<Coefficient, Symbol>...>> : settler_of_all<Symbol...> {};
template <class Array, class... Subscripts>
struct settler<plan::memlet<Array, Subscripts...>> : settler_of_all<Subscripts...> {};
template <class Memlet> struct settler<plan::read<Memlet>> : settler<Memlet> {};
template <class Memlet, int Operand> struct settler<plan::write<Memlet, Operand>> : settler<Memlet> {};
template <class Memlet, int Operand, class Op, class T>
struct settler<plan::combining_write<Memlet, Operand, Op, T>> : settler<Memlet> {};
template <class Affine> struct settler<plan::symbolic<Affine>> : settler<Affine> {};

/// Counts that are not ragged come to the loops in a box.
template <class... Counts, class... Instructions, class Target, class Write>
struct settler<plan::map<plan::types<Counts...>, plan::tasklet<Instructions...>, Target, Write>>
    : settler_of_all<Target, std::conditional_t<Counts::axes != 0, Counts, void>..., Instructions...> {};

/// It refers to the frame, as GCC would keep a copy of another type in memory.
template <class Frame> struct settled_frame {
    static constexpr bool is_settled = true;
    const decltype(Frame::arrays)& arrays;
    const decltype(Frame::scalars)& scalars;
    const decltype(Frame::symbols)& symbols;
    const decltype(Frame::counters)& counters;
    const naming* names;
};

/// `copy` is the caller's own, which the compiler knows that no store changes.
template <class Map, class Frame> MEMLET_INLINE decltype(auto) settled_for(Frame& copy) {
    // Only a map whose points run in order can change an integer that it loads.
    using parts = settler<typename Map::plain>;
    if constexpr (parts::has_work && (Map::ordered == 0 || Map::target::array_type::rank > 0)) {
        parts::run(copy);
        return settled_frame<Frame>{copy.arrays, copy.scalars, copy.symbols, copy.counters, copy.names};
    } else {
        return static_cast<const Frame&>(copy);
    }
}

} // namespace memlet::detail::host::inline MEMLET_ISA
