#pragma once

// Sorts keys, and perhaps their positions with them. Equal keys stay in the order of their positions.

#include <memlet/host/routines/lanes.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <type_traits>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA::routines {

/// One line in each lane, by Batcher's merge exchange (Knuth's algorithm 5.2.2 M), which never branches on the keys.
/// `positions` may be null.
template <class Key>
MEMLET_NOINLINE void sort_across_lines(lanes<Key>* keys, lanes<Key>* positions, std::int64_t length) {
    const auto merge = [length](const auto& exchange) MEMLET_INLINE_LAMBDA {
        const auto top = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(length)) / 2);
        for (std::int64_t run = top; run > 0; run /= 2)
            for (std::int64_t span = 2 * top, first = 0, distance = run; span > run;
                 first = run, span /= 2, distance = span - run)
                for (std::int64_t start = first; start < length - distance; start += 2 * run)
                    for (std::int64_t n = start; n < std::min(start + run, length - distance); ++n)
                        exchange(n, n + distance);
    };
    if (positions == nullptr)
        return merge([keys](std::int64_t a, std::int64_t b) MEMLET_INLINE_LAMBDA {
            const lanes<Key> x = keys[a], y = keys[b];
            keys[a] = simd::apply<ops::min, Key>(x, y), keys[b] = simd::apply<ops::max, Key>(x, y);
        });
    merge([keys, positions](std::int64_t a, std::int64_t b) MEMLET_INLINE_LAMBDA {
        const mask_of<Key> swaps = (keys[b] < keys[a]) | ((keys[b] == keys[a]) & (positions[b] < positions[a]));
        swap_where(swaps, keys[a], keys[b]), swap_where(swaps, positions[a], positions[b]);
    });
}

template <class Key> struct placed_key {
    Key key;
    std::int64_t position;

    bool operator<(const placed_key& other) const {
        return key < other.key || (key == other.key && position < other.position);
    }
};

template <std::integral Key> Key key_in(Key item) { return item; }
template <class Key> Key key_in(const placed_key<Key>& item) { return item.key; }

/// One line, whose items come in the order of their positions. Returns which of the two arrays has the result.
template <class Item> MEMLET_NOINLINE Item* sort_line(Item* items, Item* spare, std::int64_t length) {
    using bits = std::make_unsigned_t<decltype(key_in(*items))>;
    constexpr int digits = sizeof(bits);
    if (length < 32 * digits) return std::sort(items, items + length), items;
    // A radix sort, by bytes from the lowest up.
    const auto digit = [](const Item& item, int which) MEMLET_INLINE_LAMBDA {
        return (static_cast<std::size_t>(static_cast<bits>(key_in(item)) >> (8 * which)) & 255U) ^
               (which == digits - 1 ? 128U : 0U);
    };
    std::array<std::int64_t, 256> counts[digits]{};
    for (std::int64_t n = 0; n < length; ++n) MEMLET_UNROLLED_ON_HOST(8)
    for (int which = 0; which < digits; ++which) ++counts[which][digit(items[n], which)];
    for (int which = 0; which < digits; ++which) {
        auto& places = counts[which];
        if (places[digit(items[0], which)] == length) continue;
        std::exclusive_scan(places.begin(), places.end(), places.begin(), std::int64_t{0});
        for (std::int64_t n = 0; n < length; ++n) spare[places[digit(items[n], which)]++] = items[n];
        std::swap(items, spare);
    }
    return items;
}

} // namespace memlet::detail::host::inline MEMLET_ISA::routines
