#pragma once

// A device has no 64-bit integers but as pairs, so a clamped or periodic subscript costs it three times as much as in
// 32 bits. Where a map has such, the call finds out whether 32 will do.

#include <memlet/cuda/map/nest.hpp>

#include <algorithm>
#include <cstdint>
#include <initializer_list>

namespace memlet::detail::cuda {

/// Gives a bound on the magnitude of a value, from bounds on its parts. The sum of two that fit has 32 bits too.
class magnitude_arithmetic {
public:
    bool fits = true; // all that it has seen

    MEMLET_HOST_DEVICE std::int64_t add(std::int64_t a, std::int64_t b) { return noted(noted(a) + noted(b)); }
    MEMLET_HOST_DEVICE std::int64_t multiply(std::int64_t a, std::int64_t b) { return noted(noted(a) * noted(b)); }

    MEMLET_HOST_DEVICE std::int64_t atom(atom_kind kind, std::int64_t a, std::int64_t b) {
        const std::int64_t most = greater(noted(a), noted(b));
        if (kind == atom_kind::product) return multiply(a, b);
        if (kind == atom_kind::span) return add(a, b);
        if (kind >= atom_kind::bit_and && kind <= atom_kind::bit_xor) return add(most, most);
        return kind == atom_kind::shift_left ? multiply(a, std::int64_t{1} << lesser<std::int64_t>(noted(b), 31))
                                             : greater<std::int64_t>(most, 1);
    }

    MEMLET_HOST_DEVICE std::int64_t noted(std::int64_t value) {
        const bool is_short = value > -(1 << 30) && value < (1 << 30);
        fits = fits && is_short;
        return is_short ? greater(value, -value) : 0;
    }
};

/// For an instruction, a memlet or an affine expression.
template <class Part> struct indices_of {
    static constexpr bool are_costly = false;
    template <class Frame> static void measure(const Frame&, const std::int64_t*, magnitude_arithmetic&) {}
};

template <std::int64_t Constant, class... Terms> struct indices_of<plan::affine<Constant, Terms...>> {
    using expression = plan::affine<Constant, Terms...>;
    static constexpr bool are_costly = expression::in_atoms != 0 && !expression::needs_data;

    /// `counts` bound the axes. What needs data stays in 64 bits.
    template <class Frame>
    static void measure([[maybe_unused]] const Frame& frame, [[maybe_unused]] const std::int64_t* counts,
                        [[maybe_unused]] magnitude_arithmetic& sizes) {
        if constexpr (!expression::needs_data) sizes.noted(expression::value(frame, counts, sizes));
    }
};

template <class Array, class... Subscripts> struct indices_of<plan::memlet<Array, Subscripts...>> {
    static constexpr bool are_costly = (indices_of<Subscripts>::are_costly || ...);

    template <class Frame>
    static void measure(const Frame& frame, [[maybe_unused]] const std::int64_t* counts, magnitude_arithmetic& sizes) {
        (indices_of<Subscripts>::measure(frame, counts, sizes), ...);
        const auto& bound = frame.arrays[Array::id];
        std::int64_t reach = 0;
        for (int axis = 0; axis < Array::rank; ++axis)
            reach = sizes.add(reach, sizes.multiply(bound.extents[axis], bound.strides[axis]));
    }
};

template <class Affine> struct indices_of<plan::symbolic<Affine>> : indices_of<Affine> {};
template <class Memlet> struct indices_of<plan::read<Memlet>> : indices_of<Memlet> {};
template <class Memlet, int Operand> struct indices_of<plan::write<Memlet, Operand>> : indices_of<Memlet> {};

template <class Map, class Body = typename Map::body> struct short_indices;

template <class Map, class... Instructions> struct short_indices<Map, plan::tasklet<Instructions...>> {
    static constexpr bool pay = nest_of<Map>::is_box && std::max({indices_of<typename Map::target>::are_costly,
                                                                  indices_of<Instructions>::are_costly...});

    template <class Frame> static bool fit(const Frame& frame) {
        magnitude_arithmetic sizes;
        const auto box = nest_of<Map>::of(frame);
        indices_of<typename Map::target>::measure(frame, box.counts, sizes);
        [[maybe_unused]] const bool done[] = {(indices_of<Instructions>::measure(frame, box.counts, sizes), true)...};
        return nest_of<Map>::is_box && sizes.fits;
    }
};

} // namespace memlet::detail::cuda
