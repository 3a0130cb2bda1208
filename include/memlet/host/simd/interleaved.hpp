#pragma once

// Elements that lie a small, known step apart, as one channel of a pixel does. Whole vectors go to and from memory, and
// shuffles do the rest.

#include <memlet/host/simd/memory.hpp>

#include <cstdint>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA::simd {

/// A few wide elements are moved faster one by one.
constexpr bool is_short_step(std::int64_t step, int lanes) {
    return step == -1 || (step >= 2 && step <= 10 && (step == 2 || 2 * step <= lanes + 4));
}

template <class T, int Lanes, std::int64_t Step>
concept shuffles_steps = vector_backed<T, Lanes> && !std::same_as<T, bool> && sizeof(T) * Lanes <= vector_bytes &&
                         is_short_step(Step, Lanes);

/// The last vector steps back, to end with the last element.
template <int Step, int Lanes, int Vector = Step - 1, class T> MEMLET_INLINE pack<T, Lanes> pick_every(const T* first) {
    constexpr int start = Vector * Lanes - (Vector == Step - 1 ? Step - 1 : 0);
    const auto elements = load<Lanes>(first + start);
    if constexpr (Vector == 1)
        return shuffle<Lanes>(load<Lanes>(first), elements,
                              [](int n) { return n * Step < Lanes ? n * Step : Lanes + ((n * Step - start) % Lanes); });
    else
        return shuffle<Lanes>(pick_every<Step, Lanes, Vector - 1>(first), elements,
                              [](int n) { return n * Step / Lanes == Vector ? Lanes + (n * Step) - start : n; });
}

/// Lane n is `first[n * Step]`. It may read what lies between those.
template <std::int64_t Step, int Lanes, class T> MEMLET_INLINE pack<T, Lanes> load_every(const T* first) {
    if constexpr (Step == 1) {
        return load<Lanes>(first);
    } else if constexpr (!shuffles_steps<T, Lanes, Step>) {
        return gather<Lanes>([first](int n) MEMLET_INLINE_LAMBDA { return first + (n * Step); });
    } else if constexpr (Step == -1) {
        const auto backwards = load<Lanes>(first - (Lanes - 1));
        return shuffle<Lanes>(backwards, backwards, [](int n) { return Lanes - 1 - n; });
    } else {
        return pick_every<Step, Lanes>(first);
    }
}

/// Vector `Vector` of memory, as far as it comes from the channels up to `Channel`.
template <int Channels, int Vector, int Channel = Channels - 1, class T, int Lanes>
MEMLET_INLINE pack<T, Lanes> interleaved(const pack<T, Lanes>* channels) {
    if constexpr (Channel == 1)
        return shuffle<Lanes>(channels[0], channels[1], [](int n) {
            const int place = (Vector * Lanes) + n;
            return (place / Channels) + (place % Channels == 1 ? Lanes : 0);
        });
    else
        return shuffle<Lanes>(interleaved<Channels, Vector, Channel - 1>(channels), channels[Channel], [](int n) {
            const int place = (Vector * Lanes) + n;
            return place % Channels == Channel ? Lanes + (place / Channels) : n;
        });
}

/// `first[n * Channels + c]` becomes lane n of `channels[c]`.
template <int Channels, class T, int Lanes>
    requires shuffles_steps<T, Lanes, Channels>
MEMLET_INLINE void store_interleaved(T* first, const pack<T, Lanes>* channels) {
    [&]<int... Vector>(std::integer_sequence<int, Vector...>) MEMLET_INLINE_LAMBDA {
        (store(first + (Vector * Lanes), interleaved<Channels, Vector>(channels)), ...);
    }(std::make_integer_sequence<int, Channels>{});
}

} // namespace memlet::detail::host::inline MEMLET_ISA::simd
