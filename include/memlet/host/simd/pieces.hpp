#pragma once

// A few adjacent elements for each lane, such as the coordinates of a point, wherever those pieces lie. Each takes one
// load or store, and shuffles turn them into a pack for each place.

#include <memlet/host/simd/memory.hpp>

#include <cstdint>
#include <type_traits>

namespace memlet::detail::host::inline MEMLET_ISA::simd {

inline constexpr int max_piece = 4;

template <class T, int Lanes>
concept moves_in_pieces =
    integer_or_real<T> && sizeof(T) >= 4 && Lanes >= max_piece && sizeof(T) * Lanes <= vector_bytes;

/// The pieces of `Count` lanes from `first` on, each filled up to `Room` elements.
template <int Width, int Room, int Count, class Address>
MEMLET_INLINE auto pieces_from(const Address& address_of, int first) {
    using T = std::remove_cvref_t<decltype(*address_of(0))>;
    if constexpr (Count == 1 && Width == Room) {
        return load<Room>(address_of(first));
    } else if constexpr (Count == 1) {
        return load_first<Room>(address_of(first), Width);
    } else if constexpr (Room * sizeof(T) == 8 && Count == 2) { // GCC would move such halves element by element.
        const auto whole = gather<2>(
            [&](int n) MEMLET_INLINE_LAMBDA { return reinterpret_cast<const double*>(address_of(first + n)); });
        return __builtin_bit_cast(pack<T, 2 * Room>, whole);
    } else {
        return from_halves(pieces_from<Width, Room, Count / 2>(address_of, first),
                           pieces_from<Width, Room, Count / 2>(address_of, first + (Count / 2)));
    }
}

/// Lane n of `places[c]` becomes `address_of(n)[c]`, for each c below `Width`.
template <int Width, class T, int Lanes, class Address>
    requires moves_in_pieces<T, Lanes>
MEMLET_INLINE void load_pieces(const Address& address_of, pack<T, Lanes>* places) {
    constexpr int room = Width > 2 ? 4 : 2, count = Lanes / room;
    const pack<T, Lanes> a = pieces_from<Width, room, count>(address_of, 0),
                         b = pieces_from<Width, room, count>(address_of, count);
    const pack<T, Lanes> even = every_other<0>(a, b), odd = every_other<1>(a, b);
    if constexpr (room == 2) {
        places[0] = even, places[1] = odd;
    } else {
        const pack<T, Lanes> c = pieces_from<Width, room, count>(address_of, 2 * count),
                             d = pieces_from<Width, room, count>(address_of, 3 * count);
        const pack<T, Lanes> later_even = every_other<0>(c, d), later_odd = every_other<1>(c, d);
        places[0] = every_other<0>(even, later_even), places[1] = every_other<0>(odd, later_odd);
        places[2] = every_other<1>(even, later_even);
        if constexpr (Width == 4) places[3] = every_other<1>(odd, later_odd);
    }
}

/// Stores the pieces of a pack `stride` elements apart.
template <int Width, class T, int Lanes>
MEMLET_INLINE void spread_pieces(T* first, std::int64_t stride, pack<T, Lanes> pieces) {
    if constexpr (Lanes == Width) {
        store(first, pieces);
    } else {
        spread_pieces<Width>(first, stride, half_to_store<0>(pieces));
        spread_pieces<Width>(first + (Lanes / Width / 2 * stride), stride, half_to_store<1>(pieces));
    }
}

/// `first[n * stride + c]` becomes lane n of `places[c]`, for each c below `Count`.
template <int Count, class T, int Lanes>
    requires moves_in_pieces<T, Lanes>
MEMLET_INLINE void store_pieces(T* first, std::int64_t stride, const pack<T, Lanes>* places) {
    constexpr int width = Count >= 4 ? 4 : Count >= 2 ? 2 : 1;
    if constexpr (width == 4) {
        const std::int64_t quarter = Lanes / 4 * stride;
        const auto even = zipped<0, Lanes>(places[0], places[2]), odd = zipped<0, Lanes>(places[1], places[3]);
        spread_pieces<4>(first, stride, zipped<0, Lanes>(even, odd));
        spread_pieces<4>(first + quarter, stride, zipped<1, Lanes>(even, odd));
        const auto later_even = zipped<1, Lanes>(places[0], places[2]),
                   later_odd = zipped<1, Lanes>(places[1], places[3]);
        spread_pieces<4>(first + (2 * quarter), stride, zipped<0, Lanes>(later_even, later_odd));
        spread_pieces<4>(first + (3 * quarter), stride, zipped<1, Lanes>(later_even, later_odd));
    } else if constexpr (width == 2) {
        spread_pieces<2>(first, stride, zipped<0, Lanes>(places[0], places[1]));
        spread_pieces<2>(first + (Lanes / 2 * stride), stride, zipped<1, Lanes>(places[0], places[1]));
    } else {
        store_strided(first, stride, places[0], Lanes);
    }
    if constexpr (Count > width) store_pieces<Count - width>(first + width, stride, places + width);
}

} // namespace memlet::detail::host::inline MEMLET_ISA::simd
