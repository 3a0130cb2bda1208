#pragma once

// Interleaved data in a tasklet: x(i, 0), x(i, 1) and x(i, 2) are likely to be all of a row, and y(2 j) and y(2 j + 1)
// are neighbours. The call's strides have the last word.

#include <memlet/host/map/runs.hpp>
#include <memlet/plan/types.hpp>

#include <cstdint>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA {

/// A read or write that is regular along a row, but not contiguous.
struct channel {
    int array = none;
    bool writes = false;
    std::int64_t place = 0;       // the constant in its contiguous subscript
    bool is_constant = false;     // there is no more to that
    const void* others = nullptr; // the same for memlets that differ in nothing else
    bool skips_rows = false;      // as x(i, 0, 1) does, so that its stride is more than one row
};

template <class... Parts> inline constexpr char identity_of = 0;

template <bool IsContiguous, class Subscript> struct without_place {
    using type = Subscript;
};
template <std::int64_t Constant, class... Terms> struct without_place<true, plan::affine<Constant, Terms...>> {
    using type = plan::affine<0, Terms...>;
};

template <int Axis, class Array, class... Subscripts, int... N>
constexpr channel channel_in(plan::memlet<Array, Subscripts...> place, bool writes, std::integer_sequence<int, N...>) {
    if constexpr (Array::unit_axis == none || !has(place.axes, Axis) || has(place.nonlinear, Axis) ||
                  place.is_contiguous(Axis)) {
        return {};
    } else {
        using unit = plan::type_at<Array::unit_axis, plan::types<Subscripts...>>;
        constexpr int next = Array::unit_axis == 0 ? 1 : Array::unit_axis - 1;
        return {Array::id,
                writes,
                unit::constant,
                unit::is_constant,
                &identity_of<typename without_place<N == Array::unit_axis, Subscripts>::type...>,
                !has(unit::axes, Axis) && ((N == next && !has(Subscripts::axes, Axis)) || ...)};
    }
}

template <int Axis, class Instruction> inline constexpr channel channel_of{};
template <int Axis, class Memlet>
inline constexpr channel channel_of<Axis, plan::read<Memlet>> =
    channel_in<Axis>(Memlet{}, false, std::make_integer_sequence<int, Memlet::array_type::rank>{});
template <int Axis, class Memlet, int Operand>
inline constexpr channel channel_of<Axis, plan::write<Memlet, Operand>> =
    channel_in<Axis>(Memlet{}, true, std::make_integer_sequence<int, Memlet::array_type::rank>{});

struct interleaving_guess {
    int channels = 0;        // the likely stride; 0 if there is none
    bool is_last = false;    // of the adjacent writes that fill that stride
    bool skips_rows = false; // those writes are neighbours, but their stride is longer
};

/// One for each instruction.
template <int Axis, class... Instructions> constexpr auto guess_interleaving() {
    constexpr int size = sizeof...(Instructions);
    const channel all[] = {channel_of<Axis, Instructions>...};
    small_list<interleaving_guess, size> guesses;
    for (int n = 0; n < size; ++n) {
        if (all[n].array == none) continue;
        if (!all[n].writes) {
            for (const channel& other : all)
                if (!all[n].skips_rows && other.array == all[n].array && other.is_constant && other.place > 0 &&
                    other.place < max_step_in_run && other.place >= guesses[n].channels)
                    guesses[n].channels = static_cast<int>(other.place) + 1;
            continue;
        }
        int last = n;
        while (last + 1 < size && all[last + 1].writes && all[last + 1].array == all[n].array &&
               all[last + 1].others == all[n].others && all[last + 1].place == all[last].place + 1)
            ++last;
        for (int member = n; member <= last && last > n; ++member)
            guesses[member] = {last - n + 1, member == last, all[n].skips_rows};
        n = last;
    }
    return guesses;
}

} // namespace memlet::detail::host::inline MEMLET_ISA
