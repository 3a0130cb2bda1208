#pragma once

// Reads whose lanes lie far apart, but which are neighbours of each other: the coordinates of a gathered point, the two
// ends of an interpolation, or the entries of a matrix in a batch. Up to four are loaded as one piece for each lane.

#include <memlet/host/map/channels.hpp>
#include <memlet/host/map/lanes.hpp>
#include <memlet/host/map/lookup.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA {

/// A part of a subscript without the lines that its checks would name.
template <class Part> struct unlabelled {
    using type = Part;
};
template <class Part> using unlabelled_t = typename unlabelled<Part>::type;
template <class Label, class Position, class Extent> struct unlabelled<plan::inside<Label, Position, Extent>> {
    using type = plan::inside<void, unlabelled_t<Position>, Extent>;
};
template <std::int64_t Constant, std::int64_t... Coefficient, class... Symbol>
struct unlabelled<plan::affine<Constant, plan::term<Coefficient, Symbol>...>> {
    using type = plan::affine<Constant, plan::term<Coefficient, unlabelled_t<Symbol>>...>;
};

/// A subscript as a constant and the `rest`. If it is checked, what lies between two that pass does too.
template <class Subscript> struct place_in_row {
    static constexpr std::int64_t constant = Subscript::constant;
    using rest = unlabelled_t<typename without_place<true, Subscript>::type>;
};
template <class Label, class Position, class Extent>
struct place_in_row<plan::affine<0, plan::term<1, plan::inside<Label, Position, Extent>>>> {
    static constexpr std::int64_t constant = Position::constant;
    using rest = plan::inside<void, typename without_place<true, unlabelled_t<Position>>::type, Extent>;
};

struct neighbour {
    const void* row = nullptr; // the same for reads that differ only in `place`; null for other instructions
    std::int64_t place = 0;
    int array = none;
};

template <int Axis, int Lanes, class Array, class... Subscripts, int... N>
constexpr neighbour neighbour_in(plan::memlet<Array, Subscripts...> place, int channels,
                                 std::integer_sequence<int, N...>) {
    using T = typename Array::type;
    constexpr std::int64_t step = run_of<Axis, decltype(place)>::step;
    if constexpr (Array::unit_axis == none || !has(place.axes, Axis) || !simd::moves_in_pieces<T, Lanes> ||
                  (step != 0 && (has(place.nonlinear, Axis) || step == 1 || simd::shuffles_steps<T, Lanes, step>))) {
        return {};
    } else {
        using unit = place_in_row<plan::type_at<Array::unit_axis, plan::types<Subscripts...>>>;
        if (simd::is_short_step(channels, Lanes) || unit::constant < -max_lookup_offset ||
            unit::constant > max_lookup_offset)
            return {};
        return {
            &identity_of<Array,
                         std::conditional_t<N == Array::unit_axis, typename unit::rest, unlabelled_t<Subscripts>>...>,
            unit::constant, Array::id};
    }
}

template <int Axis, int Lanes, class Instruction>
constexpr neighbour neighbour_in(Instruction /*other*/, int /*channels*/) {
    return {};
}
template <int Axis, int Lanes, class Memlet>
constexpr neighbour neighbour_in(plan::read<Memlet> /*read*/, int channels) {
    return neighbour_in<Axis, Lanes>(Memlet{}, channels, std::make_integer_sequence<int, Memlet::array_type::rank>{});
}

/// For one instruction. The first of a piece in the tasklet loads it.
struct piece {
    int reads[simd::max_piece] = {}; // the instruction for each element; `none` in a gap
    int width = 0;                   // 0 unless this one loads it
    bool is_loaded = false;          // by an earlier one
};

template <class Map, class... Instructions, std::size_t... Position>
constexpr auto find_pieces(plan::tasklet<Instructions...> /*body*/, std::index_sequence<Position...>) {
    constexpr int size = sizeof...(Instructions), axis = Map::depth - 1;
    small_list<piece, size> pieces;
    if constexpr (lanes_of<Map> >= simd::max_piece) {
        constexpr auto guesses = guess_interleaving<axis, Instructions...>();
        neighbour all[] = {neighbour_in<axis, lanes_of<Map>>(Instructions{}, guesses[Position].channels)...};
        for (const int written : {Map::target::array_type::id, array_written_by<Instructions>...})
            for (int n = 0; n < size && written != none; ++n)
                if (all[n].array == written) all[n] = {};
        for (int n = 0; n < size;) {
            if (all[n].array == none) {
                ++n;
                continue;
            }
            // Pieces are cut from the start of the row.
            const neighbour own = all[n];
            std::int64_t least = own.place;
            for (int other = n; other < size; ++other)
                if (all[other].row == own.row && all[other].place < least) least = all[other].place;
            piece found{{none, none, none, none}};
            int first = none;
            for (int other = n; other < size; ++other) {
                if (all[other].row != own.row || all[other].place - least >= simd::max_piece) continue;
                const auto place = static_cast<int>(std::exchange(all[other], {}).place - least);
                if (found.reads[place] != none) continue;
                found.reads[place] = other, found.width = std::max(found.width, place + 1);
                if (first == none) first = other;
            }
            for (int place = 0; place < found.width && found.width > 1; ++place)
                if (found.reads[place] != none) pieces[found.reads[place]].is_loaded = true;
            if (found.width > 1) pieces[first] = found;
        }
    }
    return pieces;
}

} // namespace memlet::detail::host::inline MEMLET_ISA
