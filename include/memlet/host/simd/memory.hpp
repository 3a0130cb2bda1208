#pragma once

// Loads and stores. They assume neither alignment nor that the memory was written as the type that is read.

#include <memlet/host/simd/neon.hpp>
#include <memlet/host/simd/pack.hpp>
#include <memlet/host/simd/x86.hpp>

#include <cstdint>
#include <cstring>

namespace memlet::detail::host::inline MEMLET_ISA::simd {

template <class T, int Lanes> struct __attribute__((packed, may_alias)) in_memory {
    vector<T, Lanes> lanes;
};

/// In memory a bool is a byte, 0 or 1.
template <class T, int Lanes>
concept stored_as_bytes = std::same_as<T, bool> && Lanes > 1;

template <int Lanes> MEMLET_INLINE pack<bool, Lanes> from_bytes(pack<std::uint8_t, Lanes> bytes) {
    return {reinterpret_cast<vector<bool, Lanes>>(static_convert<mask_lane<Lanes>>(bytes).lanes > 0)};
}

template <int Lanes> MEMLET_INLINE pack<std::uint8_t, Lanes> to_bytes(pack<bool, Lanes> a) {
    // The product has a copy of the bits for each byte, one place further on each time.
    if constexpr (Lanes == 4 && has_native<signs_of_lanes, pack<bool, Lanes>>)
        return __builtin_bit_cast(pack<std::uint8_t, Lanes>,
                                  (static_cast<std::uint32_t>(native(signs_of_lanes{}, a)) * 0x00204081U) &
                                      0x01010101U);
    else
        return {bits_as<std::uint8_t>(mask_for<std::uint8_t>(a)).lanes & 1};
}

template <int First, class T, int Lanes> MEMLET_INLINE pack<T, Lanes> every_other(pack<T, Lanes> a, pack<T, Lanes> b) {
    if constexpr (has_native<every_other_lane<First>, pack<T, Lanes>, pack<T, Lanes>>)
        return native(every_other_lane<First>{}, a, b);
    else
        return shuffle<Lanes>(a, b, [](int n) { return (2 * n) + First; });
}

/// In each half: every other lane of that half of `a`, then of `b`.
template <int First, class T, int Lanes>
MEMLET_INLINE pack<T, Lanes> every_other_in_halves(pack<T, Lanes> a, pack<T, Lanes> b) {
    return shuffle<Lanes>(a, b, [](int n) {
        constexpr int half = Lanes / 2;
        const int picked = (2 * (n % half)) + First;
        return (n / half * half) + (picked % half) + (picked / half * Lanes);
    });
}

/// In each stretch of `Width` lanes: half 0 or half 1 of `a` and of `b`, lane by lane in turn.
template <int Half, int Width, class T, int Lanes>
MEMLET_INLINE pack<T, Lanes> zipped(pack<T, Lanes> a, pack<T, Lanes> b) {
    return shuffle<Lanes>(
        a, b, [](int n) { return (n / Width * Width) + (Half * Width / 2) + (n % Width / 2) + (n % 2 * Lanes); });
}

/// Like `joined`, but in a way that lets the second half come straight from memory.
template <class T, int Lanes> MEMLET_INLINE pack<T, 2 * Lanes> from_halves(pack<T, Lanes> low, pack<T, Lanes> high) {
#if defined(__AVX__)
    if constexpr (sizeof(low) == 16 && vector_bytes >= 32)
        return __builtin_bit_cast(pack<T, 2 * Lanes>,
                                  _mm256_set_m128(__builtin_bit_cast(__m128, high), __builtin_bit_cast(__m128, low)));
    else
#endif
        return joined(low, high);
}

/// Half 0 or half 1 of a vector, in a way that lets it go straight to memory.
template <int Which, class T, int Lanes> MEMLET_INLINE pack<T, Lanes / 2> half_to_store(pack<T, Lanes> a) {
#if defined(__AVX__)
    if constexpr (Which == 1 && sizeof(a) == 32)
        return __builtin_bit_cast(pack<T, Lanes / 2>, _mm256_extractf128_ps(__builtin_bit_cast(__m256, a), 1));
    else
#endif
        return shuffle<Lanes / 2>(a, a, [](int n) { return n + (Which * Lanes / 2); });
}

/// From two packs in which real and imaginary parts alternate, as they do in memory.
template <class Real, int Lanes>
MEMLET_INLINE pack<std::complex<Real>, Lanes> from_pairs(pack<Real, Lanes> first, pack<Real, Lanes> second) {
    return {every_other<0>(first, second), every_other<1>(first, second)};
}

/// Half 0 or half 1 of the parts, in the order of memory.
template <int Half, class Real, int Lanes> MEMLET_INLINE pack<Real, Lanes> to_pairs(pack<std::complex<Real>, Lanes> a) {
    return shuffle<Lanes>(a.real, a.imaginary, [](int n) {
        const int place = n + (Half * Lanes);
        return (place / 2) + (place % 2 * Lanes);
    });
}

/// Shuffles across the halves of such a vector are slow, so loads and stores of 16 bytes do that part.
template <class T, int Lanes>
concept paired_in_halves = complex_number<T> && vector_bytes == 32 && sizeof(T) * Lanes == 64;

template <int Lanes, class T> MEMLET_INLINE pack<T, Lanes> load(const T* from) {
    if constexpr (stored_as_bytes<T, Lanes>) {
        return from_bytes(load<Lanes>(reinterpret_cast<const std::uint8_t*>(from)));
    } else if constexpr (vector_backed<T, Lanes>) {
        return {reinterpret_cast<const in_memory<T, Lanes>*>(from)->lanes};
    } else if constexpr (paired_in_halves<T, Lanes>) {
        constexpr int half = Lanes / 2;
        const auto* const parts = reinterpret_cast<const typename T::value_type*>(from);
        const auto a = from_halves(load<half>(parts), load<half>(parts + (2 * half)));
        const auto b = from_halves(load<half>(parts + half), load<half>(parts + (3 * half)));
        return {every_other_in_halves<0>(a, b), every_other_in_halves<1>(a, b)};
    } else if constexpr (complex_number<T>) {
        const auto* const parts = reinterpret_cast<const typename T::value_type*>(from);
        return from_pairs(load<Lanes>(parts), load<Lanes>(parts + Lanes));
    } else {
        lane_type<T, 1> value;
        std::memcpy(&value, static_cast<const void*>(from), sizeof(T));
        return {{value}};
    }
}

/// Keeps a loaded pack in a register. On x86, GCC would rather load it again in each instruction that uses it.
template <class T, int Lanes> MEMLET_INLINE pack<T, Lanes> loaded_once(pack<T, Lanes> a) {
#if defined(__AVX__) && !defined(__clang__) && !defined(__CUDACC__)
#if defined(__AVX512F__)
    if constexpr (vector_backed<T, Lanes> && sizeof(a) == 64) asm("" : "+v"(a.lanes));
#endif
    if constexpr (vector_backed<T, Lanes> && sizeof(a) == 32) asm("" : "+v"(a.lanes));
#endif
    return a;
}

/// Hides where a pointer came from. In a loop, GCC would otherwise keep one for each lane, most of them in memory.
template <class T> MEMLET_INLINE T* opaque(T* pointer) {
#if defined(__GNUC__) && !defined(__clang__) && !defined(__CUDACC__)
    asm("" : "+r"(pointer));
#endif
    return pointer;
}

template <class T, int Lanes> MEMLET_INLINE void store(T* to, pack<T, Lanes> a) {
    if constexpr (stored_as_bytes<T, Lanes>) {
        store(reinterpret_cast<std::uint8_t*>(to), to_bytes(a));
    } else if constexpr (vector_backed<T, Lanes>) {
        reinterpret_cast<in_memory<T, Lanes>*>(to)->lanes = a.lanes;
    } else if constexpr (paired_in_halves<T, Lanes>) {
        constexpr int half = Lanes / 2;
        auto* const parts = reinterpret_cast<typename T::value_type*>(to);
        const auto first = zipped<0, half>(a.real, a.imaginary);
        const auto second = zipped<1, half>(a.real, a.imaginary);
        store(parts, half_to_store<0>(first));
        store(parts + half, half_to_store<0>(second));
        store(parts + (2 * half), half_to_store<1>(first));
        store(parts + (3 * half), half_to_store<1>(second));
    } else if constexpr (complex_number<T>) {
        auto* const parts = reinterpret_cast<typename T::value_type*>(to);
        store(parts, to_pairs<0>(a));
        store(parts + Lanes, to_pairs<1>(a));
    } else {
        const lane_type<T, 1> value = a.lanes[0];
        std::memcpy(static_cast<void*>(to), &value, sizeof(T));
    }
}

/// A copy of a pack in the order of memory, so that the pack itself can stay in registers.
template <class T, int Lanes> struct spilled {
    T elements[static_cast<std::size_t>(Lanes)];

    MEMLET_INLINE explicit spilled(pack<T, Lanes> a) { store(elements, a); }
};

/// The parts of `Count` complex numbers from lane `first` on, in the order of memory.
template <int Count, class Real, class Address>
MEMLET_INLINE pack<Real, 2 * Count> gather_pairs(const Address& address_of, int first) {
    if constexpr (Count == 1)
        return load<2>(reinterpret_cast<const Real*>(address_of(first)));
    else
        return from_halves(gather_pairs<Count / 2, Real>(address_of, first),
                           gather_pairs<Count / 2, Real>(address_of, first + (Count / 2)));
}

/// Lane n is what `address_of(n)` points to.
template <int Lanes, class Address> MEMLET_INLINE auto gather(const Address& address_of) {
    using T = std::remove_cvref_t<decltype(*address_of(0))>;
    if constexpr (complex_number<T> && Lanes > 1)
        return from_pairs(gather_pairs<Lanes / 2, typename T::value_type>(address_of, 0),
                          gather_pairs<Lanes / 2, typename T::value_type>(address_of, Lanes / 2));
    else
        return generate<T, Lanes>([&](int n) MEMLET_INLINE_LAMBDA { return lane(load<1>(address_of(n)), 0); });
}

/// Reads `count` elements, 1 <= count <= Lanes; the other lanes are zero.
template <int Lanes, class T> MEMLET_INLINE pack<T, Lanes> load_strided(const T* from, std::int64_t stride, int count) {
    if constexpr (stored_as_bytes<T, Lanes>)
        return from_bytes(load_strided<Lanes>(reinterpret_cast<const std::uint8_t*>(from), stride, count));
    else if (complex_number<T> && count == Lanes)
        return gather<Lanes>([=](int n) MEMLET_INLINE_LAMBDA { return from + (n * stride); });
    else
        return generate<T, Lanes>([=](int n) MEMLET_INLINE_LAMBDA {
            return lane(n == 0 || n < count ? load<1>(from + (n * stride)) : pack<T, 1>{}, 0);
        });
}

/// Writes `count` elements in lane order, 1 <= count <= Lanes.
template <class T, int Lanes>
MEMLET_INLINE void store_strided(T* to, std::int64_t stride, pack<T, Lanes> a, int count) {
    [&]<int... N>(std::integer_sequence<int, N...>) MEMLET_INLINE_LAMBDA {
        if constexpr (complex_number<T> && Lanes > 1) {
            const spilled<T, Lanes> pairs(a);
            static_cast<void>(
                (((N == 0 || N < count) &&
                  (std::memcpy(static_cast<void*>(to + (N * stride)), pairs.elements + N, sizeof(T)), true)) &&
                 ...));
        } else {
            static_cast<void>(
                (((N == 0 || N < count) && (store(to + (N * stride), broadcast<1>(lane(a, N))), true)) && ...));
        }
    }(std::make_integer_sequence<int, Lanes>{});
}

/// Writes the first `count % Lanes` lanes, with one store for each bit of that number.
template <class T, int Lanes> MEMLET_INLINE void store_remainder(T* to, pack<T, Lanes> a, int count) {
    if constexpr (Lanes > 1) {
        pack<T, Lanes / 2> rest = low_half(a);
        if ((count & (Lanes / 2)) != 0) {
            store(to, rest);
            to += Lanes / 2;
            rest = high_half(a);
        }
        store_remainder(to, rest, count);
    }
}

/// Reads `count` adjacent elements, 1 <= count <= Lanes; the other lanes are zero.
template <int Lanes, class T> MEMLET_INLINE pack<T, Lanes> load_first(const T* from, int count) {
    if constexpr (stored_as_bytes<T, Lanes>) {
        return from_bytes(load_first<Lanes>(reinterpret_cast<const std::uint8_t*>(from), count));
    } else if constexpr (complex_number<T> && Lanes > 1) {
        const auto* const parts = reinterpret_cast<const typename T::value_type*>(from);
        if (2 * count <= Lanes) return from_pairs(load_first<Lanes>(parts, 2 * count), pack<T, Lanes>{}.real);
        return from_pairs(load<Lanes>(parts), load_first<Lanes>(parts + Lanes, (2 * count) - Lanes));
    } else if constexpr (has_native<masked_load<T, Lanes>, const void*, int>) {
        return native(masked_load<T, Lanes>{}, static_cast<const void*>(from), count);
    } else if constexpr (Lanes <= 8) {
        return load_strided<Lanes>(from, 1, count);
    } else { // A branch a lane would be too much code.
        pack<T, Lanes> a{};
        std::memcpy(&a, static_cast<const void*>(from), sizeof(T) * (static_cast<unsigned>(count - 1) % Lanes + 1));
        return a;
    }
}

/// The first `count` lanes of `a`, which was read at `from`, and then the first again. Whatever is computed from
/// the copies raises no floating-point exception that the first does not.
template <class T, int Lanes> MEMLET_INLINE pack<T, Lanes> repeating_first(pack<T, Lanes> a, const T* from, int count) {
    return keep_first(a, broadcast<Lanes>(lane(load<1>(from), 0)), count);
}

template <int Lanes, class T> MEMLET_INLINE pack<T, Lanes> load_first_repeating(const T* from, int count) {
    return repeating_first(load_first<Lanes>(from, count), from, count);
}

/// Writes `count` adjacent elements, 1 <= count <= Lanes.
template <class T, int Lanes> MEMLET_INLINE void store_first(T* to, pack<T, Lanes> a, int count) {
    if constexpr (stored_as_bytes<T, Lanes>) {
        store_first(reinterpret_cast<std::uint8_t*>(to), to_bytes(a), count);
    } else if constexpr (complex_number<T> && Lanes > 1) {
        auto* const parts = reinterpret_cast<typename T::value_type*>(to);
        const bool is_long = 2 * count > Lanes;
        if (is_long) store(parts, to_pairs<0>(a));
        const int done = is_long ? Lanes : 0;
        store_first(parts + done, is_long ? to_pairs<1>(a) : to_pairs<0>(a), (2 * count) - done);
    } else if constexpr (has_native<masked_store, void*, pack<T, Lanes>, int>) {
        native(masked_store{}, static_cast<void*>(to), a, count);
    } else if (Lanes == 1 || count == Lanes) {
        store(to, a);
    } else {
        store_remainder(to, a, count);
    }
}

} // namespace memlet::detail::host::inline MEMLET_ISA::simd
