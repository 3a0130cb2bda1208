#pragma once

// Maps whose points may write one element: they combine by atomics, or elect the last among them.

#include <memlet/cuda/map/map.hpp>

#include <cmath>
#include <concepts>
#include <cstdint>
#include <type_traits>

namespace memlet::detail::cuda {

template <class T> using word_for = std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>;

template <class Op, class T> MEMLET_DEVICE void combine_by_swapping(T* address, T term) {
    using word = word_for<T>;
    auto* const held = reinterpret_cast<word*>(address);
    for (word seen = thread::atomic_load(held);;) {
        const word wanted = from_bits<word>(apply<Op, T>(from_bits<T>(seen), term));
        const word found = wanted == seen ? seen : thread::compare_and_swap(held, seen, wanted);
        if (found == seen) break;
        seen = found;
    }
}

template <class Op, class T> MEMLET_DEVICE void combine_atomically(T* address, T term) {
    if constexpr (is_complex<T>) {
        auto* const parts = reinterpret_cast<typename T::value_type*>(address);
        combine_atomically<Op>(parts, term.real());
        combine_atomically<Op>(parts + 1, term.imag());
    } else if constexpr (std::same_as<Op, ops::subtract>) {
        combine_atomically<ops::add>(address, ops::negate::apply(term));
    } else if constexpr (std::same_as<Op, ops::add> && std::floating_point<T>) {
        // The atomic for floats flushes subnormals. Beside a larger term than this, they round away in any case.
        if (std::same_as<T, float> && std::fabs(term) < 0x1p-100F)
            combine_by_swapping<Op>(address, term);
        else
            thread::atomic_add(address, term);
    } else if constexpr (std::same_as<Op, ops::add>) {
        thread::atomic_add(reinterpret_cast<word_for<T>*>(address), static_cast<word_for<T>>(term));
    } else {
        combine_by_swapping<Op>(address, term);
    }
}

template <class Instruction> struct operation_of;
template <class Op, class T, bit_set Axes, int First, int Second>
struct operation_of<plan::operation<Op, T, Axes, First, Second>> {
    using type = Op;
    static constexpr int first = First, second = Second;
};

template <class Body> struct last_operation_of;
template <class... Instructions>
struct last_operation_of<plan::tasklet<Instructions...>>
    : operation_of<plan::type_at<sizeof...(Instructions) - 1, plan::types<Instructions...>>> {};

template <class Map, bit_set Fixed, bundling Bundling> struct atomic_scatter : single_phase {
    using points = shared_points<Map, 0, Fixed, Bundling <= bundling::none ? Bundling : bundling::narrow>;
    using operation = typename last_operation_of<typename Map::body>::type;
    static constexpr bool has_packets = false;

    template <class Frame> static std::int64_t wanted_threads(const Frame& frame, const nest_of<Map>& box) {
        return points::wanted_threads(frame, box);
    }

    template <int Phase, class Frame>
    MEMLET_DEVICE static void run(const Frame& frame, team threads, nest_of<Map>& at) {
        points::for_each(frame, threads, at, [](const auto& runner) MEMLET_INLINE_LAMBDA {
            const auto terms = evaluate<Map::term>(typename Map::body{}, runner);
            runner.template with_elements<typename Map::target>([&](int n, auto* address) MEMLET_INLINE_LAMBDA {
                if (n < runner.count) combine_atomically<operation>(address, terms.lanes[n]);
            });
        });
    }
};

/// Each element that is written gets a ballot in scratch memory. The phases clear it, find the greatest ordinal among
/// its points, and let that one write.
template <class Map, bit_set Fixed, class Target = typename Map::target> class elected_scatter;

template <class Map, bit_set Fixed, class Array, class... Subscripts>
class elected_scatter<Map, Fixed, plan::memlet<Array, Subscripts...>> {
    using loops = nest_of<Map>;
    using ballot = unsigned long long;

    /// From a ragged axis on, points have no ordinal that a thread could tell.
    static constexpr bit_set numbered = (Map::ordered & loops::ragged) == 0
                                            ? Map::ordered
                                            : Map::ordered & first_bits(lowest(Map::ordered & loops::ragged));
    using points = shared_points<Map, Map::ordered & ~numbered, Fixed, bundling::none>;

public:
    static constexpr int phases = 3, main_phase = 2;
    static constexpr bool has_packets = false;

    template <class Frame>
    MEMLET_HOST_DEVICE MEMLET_INLINE static bool is_split(const Frame& frame, int threads, std::int64_t scratch_bytes) {
        return threads > 1 && ballot_bytes(frame) <= scratch_bytes && scratch_bytes > 0 &&
               loops::template typical_points<numbered>(frame) > warp_size;
    }

    template <class Frame> static std::int64_t wanted_threads(const Frame& frame, const loops& box) {
        return points::wanted_threads(frame, box);
    }

    /// None for a few points in a huge target, which then go in order.
    template <class Frame> static std::int64_t wanted_scratch(const Frame& frame, int /*threads*/) {
        constexpr std::int64_t always_affordable = 1 << 26, most_for_each_point = 1 << 12;
        const std::int64_t bytes = ballot_bytes(frame);
        if constexpr (loops::from_data == 0)
            if (bytes > always_affordable &&
                bytes / most_for_each_point > loops::template typical_points<Map::all_axes>(frame))
                return 0;
        return bytes;
    }

    template <int Phase, class Frame> MEMLET_DEVICE static void run(const Frame& frame, team threads, loops& at) {
        if constexpr (Phase == main_phase)
            if (!is_split(frame, threads.size, frame.scratch_bytes))
                return plain_map<Map, Fixed, bundling::none>::template run<0>(frame, threads, at);
        points::for_each(frame, threads, at, [&]([[maybe_unused]] const auto& runner) MEMLET_INLINE_LAMBDA {
            with_element<typename Map::target>(frame, at.point, [&](auto* /*address*/) MEMLET_INLINE_LAMBDA {
                ballot* const held = reinterpret_cast<ballot*>(frame.scratch) + element_number(frame, at.point);
                const auto own = static_cast<ballot>(at.template ordinal<numbered>());
                if constexpr (Phase == 0)
                    thread::atomic_store(held, ballot{0});
                else if constexpr (Phase == 1)
                    combine_atomically<ops::max>(held, own);
                else if (*held == own)
                    write_result<Map>(runner);
            });
        });
    }

private:
    template <class Frame>
    MEMLET_HOST_DEVICE MEMLET_INLINE static std::int64_t ballot_bytes([[maybe_unused]] const Frame& frame) {
        std::int64_t bytes = sizeof(ballot);
        MEMLET_UNROLLED
        for (int axis = 0; axis < Array::rank; ++axis) bytes *= frame.arrays[Array::id].extents[axis];
        return bytes;
    }

    template <class Frame>
    MEMLET_DEVICE static std::int64_t element_number([[maybe_unused]] const Frame& frame,
                                                     [[maybe_unused]] const std::int64_t* point) {
        std::int64_t number = 0;
        [[maybe_unused]] int axis = 0;
        ((number = (number * frame.arrays[Array::id].extents[axis++]) + Subscripts::at(frame, point)), ...);
        return number;
    }
};

} // namespace memlet::detail::cuda
